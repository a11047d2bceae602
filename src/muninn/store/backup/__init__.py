"""Copying a whole store to one file, and back, by each database's own means."""

import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from muninn.model.errors import Damaged, InvalidInput, MuninnError, NotFound
from muninn.model.receipts import BackedUp
from muninn.model.settings import StorageSettings
from muninn.store.backup import files, sqlite
from muninn.store.database import POSTGRES, stored_root
from muninn.store.drivers import open_database
from muninn.store.migrate import check_format, restoring

T = TypeVar("T")

_SCRATCH = "scratch"


def save(
    url: str, file: Path, settings: StorageSettings, verify: Callable[[str, bool], object], *, replace: bool
) -> BackedUp:
    """Write one moment of the store to `file`, which takes its name only once it is whole and on disk.

    `verify` is given the URL of a store with the backup's rows, and whether it is encrypted. If it raises, an
    earlier backup is not replaced.
    """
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
        checked, damage = True, None
        try:
            _verify(url, copy, settings, lambda same: verify(same, encrypted))
        except MuninnError as error:
            cause = str(error).replace(str(copy.with_name(_SCRATCH).resolve()), database.name)
            if file.exists():
                verdict = "could not be restored" if isinstance(error, Damaged) else "cannot be checked"
                error.args = (f"{file} was left as it is, since the new backup {verdict}. {cause}",)
                raise
            checked, damage = False, cause if isinstance(error, Damaged) else None
        files.publish(copy, file)
    size = file.stat().st_size
    return BackedUp(
        store=database.name, file=str(file), bytes=size, encrypted=encrypted, checked=checked, damage=damage
    )


def _verify(url: str, copy: Path, settings: StorageSettings, verify: Callable[[str], object]) -> None:
    """Opening a store may migrate it, which must happen neither to the backup nor to the store itself."""
    if url.startswith(POSTGRES):  # There is no spare database to restore to, so the source stands in.
        with closing(open_database(url, settings)) as database:
            check_format(database)
        verify(url)
    else:
        (scratch := copy.with_name(_SCRATCH)).touch(mode=0o600)
        shutil.copyfile(copy, scratch)
        verify(str(scratch))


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

    with restoring(url):
        return *postgres.load(file, url, settings, verify), None
