"""Starting contenders, and the environment that the peers run in."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from suite.cache import cached
from suite.contenders.peers import PEERS

HERE = Path(__file__).parent
REQUIREMENTS = HERE / "requirements.txt"
RECIPE = [REQUIREMENTS, HERE / "peers.py"]
"""What a peer's stores and scores depend on, besides the data."""
NO_TELEMETRY = {"MEM0_TELEMETRY": "False", "ANONYMIZED_TELEMETRY": "False", "HF_HUB_DISABLE_TELEMETRY": "1"}


def peers_python(work):
    def build(folder):
        python = folder / "bin" / "python"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", REQUIREMENTS], check=True)
        # mem0 lemmatises with this model, which is not on PyPI.
        if shutil.which("micromamba"):
            fetch = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "--channel", "conda-forge"]
            subprocess.run(
                [*fetch, "--prefix", folder / "spacy", "spacy-model-en_core_web_sm=3.8"], check=True
            )
            (packages,) = folder.glob("lib/*/site-packages")
            for part in (folder / "spacy").rglob("en_core_web_sm*.dist-info"):
                (packages / "spacy-model.pth").write_text(str(part.parent))
        else:
            subprocess.run([python, "-m", "spacy", "download", "en_core_web_sm"], check=True)
        subprocess.run([python, "-c", "import spacy; spacy.load('en_core_web_sm')"], check=True)

    return cached(work / "peers-env", [REQUIREMENTS, sys.version], build) / "bin" / "python"


class Contender:
    def __init__(self, name, process, log):
        self.name, self._process, self._log = name, process, log
        self.version = self._reply()

    def each(self, method, calls):
        """The seconds and the result of each call, given as a list of arguments."""
        print(json.dumps([method, calls], default=str), file=self._process.stdin, flush=True)
        return self._reply()

    def once(self, method, *arguments):
        return self.each(method, [arguments])[0][1]

    def fill(self, records, vectors):
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, vectors)
            self.once("fill", records, file.name)

    def _reply(self):
        if not (line := self._process.stdout.readline()):
            self._log.seek(0)
            raise SystemExit(f"{self.name} failed:\n{self._log.read()[-4000:]}")
        return json.loads(line)


@contextmanager
def started(name, folder, work):
    """The contender, on the store in `folder`."""
    python = peers_python(work) if name in PEERS else sys.executable
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [python, "-m", "suite.contenders.worker", name, folder],
            cwd=HERE.parents[1],
            env=os.environ | NO_TELEMETRY | {"MEM0_DIR": str(work / "mem0-home")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        yield Contender(name, process, log)
