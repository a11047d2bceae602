"""What it costs to install Muninn and to start it, each against its floor.

    python benchmarks/startup.py [--rounds 15] [--memories 100] [--install]

Every figure is the median over new processes, which take turns so that noise falls on all alike. Bytecode is
cached, as it is after `pip install`. There are two bare scripts: one finds the model by its name, offline, with the
hub's library, and one is handed the paths of its files. `--install` also measures a new virtual environment.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common.script import parser_for

from muninn import Memory
from muninn.inference.onnx_files import DEFAULT_MODEL, find_model
from muninn.model.settings import EmbeddingSettings

QUERY = "What did we decide about the invoice last March?"
BARE = """
import sys, numpy, onnxruntime, tokenizers
_, query, words, graph, *model = sys.argv
if model:
    from huggingface_hub import hf_hub_download
    words, graph = (
        hf_hub_download(model[0], name, revision=model[1], local_files_only=True) for name in (words, graph)
    )
tokenizer = tokenizers.Tokenizer.from_file(words)
tokenizer.padding = None
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession(graph, options)
ids = numpy.array([tokenizer.compile().encode(query).ids])
feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
print(session.run(None, feed)[0].mean(axis=1)[0, 0])
"""
LIBRARY = """
import sys
from muninn import Memory
with Memory(sys.argv[1]) as memory:
    print(memory.recall(sys.argv[2])[0].content)
"""
GOALS = [
    ("muninn --help", "import typer", 3),
    ("first recall, library", "bare, by name", 2),
    ("first recall, command", "bare, by name", 2),
    ("first recall, library", "bare, by path", 2),
    ("first recall, command", "bare, by path", 2),
]


def programs(store: Path) -> dict[str, list[object]]:
    files = find_model(EmbeddingSettings())
    folder, bare = files.tokenizer.parent, [sys.executable, "-c", BARE, QUERY]
    command = Path(sys.executable).with_name("muninn")
    return {
        "import typer": [sys.executable, "-c", "import typer; print()"],
        "muninn --help": [command, "--help"],
        "bare, by name": [
            *bare,
            "tokenizer.json",
            files.onnx_file.relative_to(folder),
            DEFAULT_MODEL,
            folder.name,
        ],
        "bare, by path": [*bare, files.tokenizer, files.onnx_file],
        "first recall, library": [sys.executable, "-c", LIBRARY, store, QUERY],
        "first recall, command": [command, "recall", "--url", store, QUERY],
    }


def timed(program: list[object], environment: dict[str, str]) -> tuple[float, float, float]:
    """Seconds until the first line of output, until the exit, and of CPU."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    with subprocess.Popen(list(map(str, program)), env=environment, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        answered = time.perf_counter() - started
        process.stdout.read()
    if process.returncode:
        raise SystemExit(f"{program} failed.")
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return answered, time.perf_counter() - started, spent


def start_up(folder: Path, rounds: int, memories: int) -> None:
    with Memory(folder / "memory.db") as memory:
        memory.remember_many({"content": f"We decided to pay invoice {n} by card."} for n in range(memories))
        memory.recall(QUERY)
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "ORT_DISABLE_TELEMETRY": "1"}
    environment["PYTHONUNBUFFERED"] = "1"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    named = programs(folder / "memory.db")
    runs = [{name: timed(each, environment) for name, each in named.items()} for _ in range(rounds + 1)][1:]
    for clock, label in enumerate(("answer", "exit", "CPU")):
        median = {name: statistics.median(run[name][clock] for run in runs) * 1000 for name in named}
        for name, floor, goal in GOALS:
            print(
                f"{label:8}{name:23}{median[name]:5.0f} ms   {floor:15}{median[floor]:5.0f} ms   "
                f"{median[name] / median[floor]:.2f}x, goal {goal}x"
            )


def install_size(folder: Path) -> None:
    def megabytes() -> float:
        return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024 / 1e6

    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    empty = megabytes()
    subprocess.run([folder / "bin/pip", "install", "--quiet", Path(__file__).parents[1]], check=True)
    print(f"installed: {megabytes() - empty:.1f} MB on disk, in an environment of {empty:.1f} MB; goal 300")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--memories", type=int, default=100)
    parser.add_argument("--install", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder), arguments.rounds, arguments.memories)
        if arguments.install:
            install_size(Path(folder) / "venv")


if __name__ == "__main__":
    main()
