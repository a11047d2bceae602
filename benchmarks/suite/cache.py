"""The work folder's entries: each is built once, and again when what it was made from has changed."""

import hashlib
import shutil
import sys
import time
from pathlib import Path

STAMP = "stamp"


def note(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def digest(*inputs):
    """Of files, by their contents, and of anything else, by its repr."""
    found = hashlib.sha256()
    for each in inputs:
        found.update(each.read_bytes() if isinstance(each, Path) else repr(each).encode())
    return found.hexdigest()[:16]


def cached(folder, inputs, build):
    """`build` fills an empty folder. The stamp is written last, so an interrupted build is done again."""
    stamp, wanted = folder / STAMP, digest(*inputs)
    if not stamp.exists() or stamp.read_text() != wanted:
        note(f"building {folder.name}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        stamp.write_text(wanted)
    return folder
