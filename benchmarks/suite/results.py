"""The file of results. Each part is one run, kept with its machine, and replaced only as a whole."""

import json
import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

PACKAGES = (
    "muninn-memory",
    "onnxruntime",
    "tokenizers",
    "numpy",
    "simsimd",
    "usearch",
    "apsw",
    "pydantic",
    "grpcio",
    "mcp",
)


def _processor():
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    return named[1] if named else platform.processor() or platform.machine()


def _commit():
    """The results of an earlier part do not make it dirty."""

    def git(*words):
        return subprocess.run(
            ["git", *words], capture_output=True, text=True, cwd=Path(__file__).parents[2]
        ).stdout

    return git("describe", "--always").strip() + (
        "-dirty" if git("status", "--porcelain", "src", "*.py") else ""
    )


def circumstances():
    return {
        "began": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _commit(),
        "load_before": round(os.getloadavg()[0], 2),
        "hardware": {
            "processor": _processor(),
            "cores": os.cpu_count(),
            "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
            "system": f"{platform.system()} {platform.machine()}",
        },
        "versions": {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}},
    }


def read(file):
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def merge(file, part, run):
    short = json.loads(
        json.dumps(read(file) | {part: run}), parse_float=lambda text: float(f"{float(text):.5g}")
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(short, indent=1) + "\n", encoding="utf-8")
