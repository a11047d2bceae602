"""Writing the files that commands are given. "-" is the standard output."""

import gzip
import sys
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
    from muninn.store.backup import files

    with files.staged(path) as staged:
        with staged.open("wb") as file:
            yield file
        files.publish(staged, path)
