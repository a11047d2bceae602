"""What a new process imports, which is most of what it waits for. benchmarks/startup.py has the times."""

import subprocess
import sys

from support import OWN_VECTORS

from muninn import Memory


def imported_by(program, *arguments):
    program += "\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program, *arguments], text=True).split())


def test_a_first_recall_imports_nothing_that_writes(tmp_path):
    with Memory(tmp_path / "memory.db", config=OWN_VECTORS) as memory:
        memory.remember("I like tea")
    program = "import gc, sys, muninn; assert muninn.Memory(sys.argv[1]).recall('tea') and gc.isenabled()"
    imported = imported_by(program, tmp_path / "memory.db")
    assert "muninn.operations.finding.recall" in imported
    unneeded = {
        "muninn.operations.writing.commit",
        "muninn.text.extraction",
        "cryptography",
        "huggingface_hub",
        "mcp",
    }
    assert imported & unneeded == set()


def test_a_client_imports_no_model_or_database():
    imported = imported_by("import muninn; muninn.Memory('http://127.0.0.1:1', api_key='k').recall")
    assert "muninn.api.remote" in imported
    assert imported & {"onnxruntime", "tokenizers", "huggingface_hub", "apsw"} == set()
