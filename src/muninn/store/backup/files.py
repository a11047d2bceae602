"""Files that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from muninn.model.errors import InvalidInput, Unavailable

_PREFIX, _SUFFIX = ".muninn-", ".partial"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """An empty file of mode 0600, in a private folder beside `target` that is deleted afterwards."""
    if not target.parent.is_dir():
        raise InvalidInput(f"There is no folder {target.parent}.")
    sweep(target.parent)
    try:
        with tempfile.TemporaryDirectory(_SUFFIX, _PREFIX, target.parent) as folder, _lock_of(Path(folder)):
            (file := Path(folder, "copy")).touch(mode=0o600)
            yield file
    except OSError as error:
        raise Unavailable(f"Cannot write {target}: {error.strerror}.") from error


def sweep(parent: Path) -> bool:
    """Delete what killed programs had staged in a folder. Returns whether nothing staged is left there."""
    is_clear = True
    for folder in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        try:
            with suppress(FileNotFoundError):
                # Its owner holds the lock before it adds anything else.
                if any(path.name != "lock" for path in folder.iterdir()):
                    with _lock_of(folder):
                        pass
                    shutil.rmtree(folder)
        except (Timeout, OSError):
            is_clear = False
    return is_clear


def _lock_of(folder: Path) -> FileLock:
    """The lock that shows a staging folder to be in use. The system releases it when its process dies."""
    return FileLock(folder / "lock", blocking=False)


def publish(file: Path, target: Path) -> None:
    _sync(file)
    file.replace(target)
    if os.name == "posix":
        _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
