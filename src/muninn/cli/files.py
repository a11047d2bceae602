"""Writing the files that commands are given. "-" is the standard output."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from muninn.model.errors import InvalidInput


def check_free(name: str, *, replace: bool) -> None:
    """Before the work. Even with `replace`, a slip must not overwrite a store."""
    if name != "-" and (path := Path(name).expanduser()).is_file():
        if path.suffix.lower() not in (".jsonl", ".ndjson", ".json", ".gz"):
            raise InvalidInput(f"{name} exists, and is not named as JSON. Choose another name.")
        if not replace:
            raise InvalidInput(f"{name} exists. Add --replace to replace it.")


@contextmanager
def replacing(name: str) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """A new file of mode 0600, gzipped if its name says so. It takes the name once it is whole and on disk."""
    path = Path(name).expanduser()
    if name == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
    else:
        with _staged(path.resolve()) as file:
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 6, file) as zipped:
                    yield zipped
            else:
                yield file


@contextmanager
def _staged(path: Path) -> Iterator[IO[bytes]]:
    if not path.parent.is_dir():
        raise InvalidInput(f"There is no folder {path.parent}.")
    descriptor, staged = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(staged).replace(path)
    finally:
        Path(staged).unlink(missing_ok=True)
