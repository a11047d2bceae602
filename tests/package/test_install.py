"""Muninn as a user gets it: built, and installed with the newest libraries in an environment outside the checkout.

MUNINN_TEST_PYTHON names another Python for it, and MUNINN_TEST_INSTALL_FROM another source, as in `git+file://…`.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx2
import pytest
from mcp import StdioServerParameters
from support.mcp_clients import connected, said

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
KINDS = {
    ".npz",
    ".py",
    ".typed",
    ".json",
    ".onnx",
    ".txt",
    ".sql",
    ".lua",
    ".proto",
    ".binpb",
    ".html",
    ".css",
    ".js",
    ".svg",
}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def megabytes(folder):
    return int(run("du", "-sk", folder).split()[0]) * 1024 / 1e6


def build(target, source, into):
    run(sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", into, cwd=source)
    return next(into.iterdir())


def test_the_sdist_and_its_wheel_hold_the_package_and_nothing_else(tmp_path):
    files = [path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert [path for path in files if path.suffix not in KINDS] == []
    package = {path.relative_to(ROOT / "src").as_posix() for path in files}

    with tarfile.open(build("sdist", ROOT, tmp_path / "sdist")) as sdist:
        sdist.extractall(tmp_path / "source", filter="data")
        names = {name.partition("/")[2] for name in sdist.getnames()}
    around = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert names == around | {f"src/{name}" for name in package}

    with zipfile.ZipFile(build("wheel", next((tmp_path / "source").iterdir()), tmp_path / "wheel")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == package


def test_a_clean_install_is_small_and_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "PYTHONPYCACHEPREFIX"):
        monkeypatch.delenv(name, raising=False)
    programs = tmp_path / "venv/bin"
    source = os.environ.get("MUNINN_TEST_INSTALL_FROM") or build("wheel", ROOT, tmp_path / "wheel")
    run(os.environ.get("MUNINN_TEST_PYTHON", sys.executable), "-m", "venv", "venv")
    empty = megabytes("venv")
    run(programs / "pip", "install", source)
    added = megabytes("venv") - empty
    print(f"{added:.1f} MB, in an environment of {empty:.1f} MB")

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    assert "I moved to Lisbon" in run(programs / "python", "-c", example)
    assert "Nadia" in run(programs / "muninn", "demo")
    recalls_over_mcp(programs / "muninn")
    recalls_in_the_console(programs / "muninn")

    assert "torch" not in run(programs / "pip", "freeze")
    assert added < 300


def recalls_over_mcp(muninn):
    server = StdioServerParameters(
        command=str(muninn), args=["mcp", "--url", "memory.db"], env=dict(os.environ)
    )
    with connected(server) as agent:
        assert "I moved to Lisbon" in said(agent.found("Where do I live?"))


def recalls_in_the_console(muninn):
    command = [muninn, "ui", "--url", "memory.db", "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            link = urlsplit(json.loads(process.stdout.readline())["url"])
            with httpx2.Client(base_url=f"http://{link.netloc}", trust_env=False, timeout=60) as client:
                page = client.get(link.path).raise_for_status().text
                assets = re.findall(r'(?:src|href)="([\w./-]+\.(?:js|css))"', page)
                assert assets
                for asset in assets:
                    client.get(urljoin(link.path, asset)).raise_for_status()
                key = re.search(r"mnn_[\w-]+", link.fragment)[0]
                question = {"query": "Where do I live?"}
                found = client.post("/api/v1/call/recall", json=question, headers={"X-Api-Key": key})
                assert found.json()["hits"][0]["content"] == "I moved to Lisbon"
        finally:
            process.terminate()
