"""The benchmark suite runs, on invented conversations and without the peers, and refuses a wrong result."""

import gzip
import json
import random
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
NAMES = ("Ana", "Bram", "Chen")
THINGS = (
    "violin",
    "greenhouse",
    "canoe",
    "telescope",
    "oven",
    "bicycle",
    "quilt",
    "beehive",
    "piano",
    "tent",
)
DEEDS = ("repaired", "painted", "sold", "borrowed", "cleaned", "photographed", "measured", "insured")


@pytest.fixture
def data(tmp_path):
    draw = random.Random(0)
    messages = [
        {
            "id": str(n),
            "speaker": draw.choice(NAMES),
            "text": f"We {deed} the old {thing} on day {n}. It took us all of a long afternoon. I like the {thing}.",
        }
        for n, (deed, thing) in enumerate(product(DEEDS, THINGS))
    ]
    questions = [
        {"text": f"When has {name} {deed} the {thing}?"}
        for name, deed, thing in product(NAMES, DEEDS, THINGS)
    ]
    with gzip.open(tmp_path / "recall-locomo.jsonl.gz", "wt") as file:
        json.dump({"messages": messages, "questions": questions}, file)
    return tmp_path


def run(data, *words):
    command = [sys.executable, BENCHMARKS / "run.py", data, data / "work", *words]
    subprocess.run(
        [*command, "--out", data, "--quick", "--sizes", "150", "200", "--peers"], check=True, timeout=600
    )
    return json.loads((data / "benchmarks" / "results.json").read_text())


def test_the_suite_runs_and_merges_its_parts(data):
    first = run(data, "operations:200", "--interfaces", "REST", "gRPC", "MCP, stdio")
    found = first["operations:200"]["results"]
    assert set(found["recall"]) == {"library", "REST", "gRPC", "MCP, stdio"}
    assert set(found["admin.export"]) == {"library", "REST", "gRPC"}

    both = run(data, "recall:200", "writes", "reference", "opening:200", "growth")
    assert both["operations:200"] == first["operations:200"]
    page = (data / "docs" / "results.md").read_text()
    assert "| Recall at 10,000: faster than mem0 | at least 100× |  | not measured |" in page
    hot = both["reference"]["results"]["hot"]["p99_ms"]
    assert f"| {hot:.3g} ms | {'met' if hot <= 0.13 else '**missed**'} |" in page
    assert {each.stem for each in (data / "docs" / "images").iterdir()} == {
        "recall-time",
        "writes",
        "interfaces",
    }


def test_the_hooks_benchmark_runs():
    sizes = "--memories", "100", "--rounds", "5", "--cold-rounds", "2"
    printed = subprocess.check_output([sys.executable, BENCHMARKS / "coding_agents.py", *sizes], text=True)
    assert printed.count("times `python -c pass`") == printed.count("30 prompts") == 2


def test_a_quick_wrong_reply_does_not_count(data, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from suite.data import Data
    from suite.matrix import perform, staged
    from suite.operations import OPERATIONS

    with staged(Data(data, data / "work"), 100) as scene:
        for operation in OPERATIONS:
            with pytest.raises(SystemExit, match="does not count"):
                perform(operation.case(scene), lambda request: (0, ""))
