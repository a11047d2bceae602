"""The part that million.py measures. Its store is slow to fill, so it is kept, and migrated like any other."""

import json
import subprocess
import sys
from types import SimpleNamespace

import million


def _options(data, memories):
    return SimpleNamespace(
        folder=data.work / "million", conversations=[*data.files.values()], memories=memories
    )


def fill(data, memories):
    options = _options(data, memories)
    options.folder.mkdir(parents=True, exist_ok=True)
    million.apart(million.build, options)


def measure(data, memories):
    options = _options(data, memories)
    with data.scratch() as scratch:
        command = [sys.executable, million.__file__, options.folder, *options.conversations]
        words = ["--memories", str(memories), "--no-rebuild", "--json", scratch / "report.json"]
        subprocess.run([*command, *words], check=True, stdout=sys.stderr)
        return json.loads((scratch / "report.json").read_text())
