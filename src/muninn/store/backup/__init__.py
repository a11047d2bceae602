"""Copying a whole store to one file, and back, by each database's own means."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from muninn.model.backups import BackedUp
from muninn.model.errors import InvalidInput, NotFound
from muninn.model.settings import StorageSettings
from muninn.store.backup import files, sqlite
from muninn.store.codec import stored_root
from muninn.store.database import POSTGRES, open_database

T = TypeVar("T")


def save(url: str, file: Path, settings: StorageSettings, *, replace: bool) -> BackedUp:
    """Write one moment of the store to `file`, which takes its name only once it is whole and on disk."""
    if not url.startswith(POSTGRES):
        sqlite.check_apart(source := sqlite.path_of(url), file)
        if not source.is_file():
            raise NotFound(f"There is no store at {source}.")
    if file.is_dir():
        raise InvalidInput(f"{file} is a folder. Name a file in it.")
    if file.exists() and not replace:
        raise InvalidInput(f"{file} exists. Choose another name, or add --replace.")
    if file.exists() and (not file.is_file() or sqlite.is_a_store(file)):
        raise InvalidInput(f"{file} is not a backup, and was left as it is. Choose another name.")
    database = open_database(url, settings)
    try:
        if not database.is_initialised(database):
            raise NotFound(f"There is no store at {database.name}.")
        encrypted = stored_root(database) is not None
    finally:
        database.close()
    with files.staged(file) as copy:
        if url.startswith(POSTGRES):
            from muninn.store.backup import postgres

            postgres.dump(url, copy, settings)
        else:
            sqlite.dump(source, copy)
        files.publish(copy, file)
    return BackedUp(store=database.name, file=str(file), bytes=file.stat().st_size, encrypted=encrypted)


def load(
    file: Path, url: str, settings: StorageSettings, verify: Callable[[str], T], *, replace: bool
) -> tuple[T, str, Path | None]:
    """Make `file` the store at `url`, unless `verify` raises when it is given the URL of the copy.

    Returns what `verify` did, the store's name, and where the store that was replaced is now.
    """
    if not file.is_file():
        raise NotFound(f"There is no backup at {file}.")
    if not url.startswith(POSTGRES):
        return sqlite.load(file, sqlite.path_of(url), verify, replace=replace)
    open_database(url, settings).close()  # it explains a missing extra
    from muninn.store.backup import postgres

    return *postgres.load(file, url, settings, verify), None
