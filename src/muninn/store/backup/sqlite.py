"""A SQLite store's backup is a SQLite file, made by the backup API."""

import glob
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import apsw

from muninn.model.errors import Conflict, Damaged, InvalidInput, Unavailable
from muninn.store.backup import files
from muninn.store.database import Database

T = TypeVar("T")

_PATIENCE_MS = 30_000
"""How long to wait for SQLite's lock. A backup is in no hurry, and can outwait any ordinary write."""
_PARTS = ("", "-wal", "-shm", "-journal")
"""The endings of a database's files. A log left beside another database would be played into it."""
_REPLACED = ".replaced-"
_LOCKS = ("-gate", "-lock")


def path_of(url: str) -> Path:
    name = url.removeprefix("sqlite://").removeprefix("/") if url.startswith("sqlite://") else url
    if "://" in name or name == ":memory:" or not name.strip() or "\0" in name:
        raise InvalidInput(
            "Backup and restore work on the store itself. Give its file or its postgresql:// URL."
        )
    return Path(name).expanduser().resolve()


def check_apart(store: Path, backup: Path) -> None:
    if backup.resolve() in (Path(f"{store}{ending}") for ending in _PARTS + _LOCKS):
        raise InvalidInput(f"{backup} is one of the store's own files. The backup must be another.")


def is_a_store(file: Path) -> bool:
    """Whether Muninn has written to it. A backup that was only copied or restored from is not one."""
    return Path(f"{file}-lock").exists()


def clear_beside(database: Database) -> bool:
    """Delete what a killed backup or restore left beside a SQLite store. Returns whether no such copy is left.

    A store that a restore has set aside is one too, but only its owner may delete that.
    """
    if not (store := Path(database.name)).is_absolute():
        return True
    is_swept = files.sweep(store.parent)
    return is_swept and not any(store.parent.glob(f"{glob.escape(store.name)}{_REPLACED}*/*"))


def dump(store: Path, copy: Path) -> None:
    """Copy the database in one read transaction, which in WAL mode holds up no writer."""
    try:
        with (
            closing(apsw.Connection(str(store), flags=apsw.SQLITE_OPEN_READONLY)) as source,
            closing(apsw.Connection(str(copy))) as target,
        ):
            source.set_busy_timeout(_PATIENCE_MS)
            if not source.table_exists("main", "muninn"):
                source.execute("SELECT 1 FROM sqlite_schema").fetchall()  # raises if it is damaged
                raise _foreign(store)
            with target.backup("main", source, "main") as backup:
                backup.step()
            # With no WAL it is one file, and can be read on a read-only disk.
            target.execute("PRAGMA journal_mode = DELETE").fetchall()
            if (found := target.execute("PRAGMA quick_check(1)").get) != "ok":
                raise apsw.CorruptError(" ".join(found.split()))
    except apsw.NotADBError:
        raise _foreign(store) from None
    except apsw.CorruptError as error:
        raise Damaged(f"{store} is damaged ({error}), so it was not copied.") from error
    except apsw.Error as error:
        raise Unavailable(f"Cannot copy {store}: {error}.") from error


def load(
    backup: Path, store: Path, verify: Callable[[str], T], *, replace: bool
) -> tuple[T, str, Path | None]:
    check_apart(store, backup)
    _check_free(store, replace)
    with suppress(OSError):  # `staged` explains it
        store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.staged(store) as copy:
        dump(backup, copy)
        with closing(apsw.Connection(str(copy))) as connection:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
        verified = verify(str(copy))
        _check_free(store, replace)
        aside = _set_aside(store)
        files.publish(copy, store)
    return verified, str(store), aside


def _check_free(store: Path, replace: bool) -> None:
    if store.is_dir():
        raise InvalidInput(f"{store} is a folder. Name a file in it, such as {store / 'memory.db'}.")
    if not store.exists():
        return
    if store.stat().st_size and not replace:
        raise Conflict(f"{store} exists. Restore to another file, or add --replace to set this one aside.")
    # Each connection to a file in WAL mode holds a shared lock, even while it is idle.
    try:
        with closing(apsw.Connection(str(store), flags=apsw.SQLITE_OPEN_READWRITE)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK").fetchall()
    except apsw.BusyError:
        raise Conflict(f"{store} is in use. Stop every program that has it open, Litestream too.") from None
    except (apsw.CorruptError, apsw.NotADBError):
        pass  # the usual reason for a restore; a lock would have been met first
    except apsw.Error as error:
        raise Unavailable(f"Cannot use {store}: {error}.") from error


def _set_aside(store: Path) -> Path | None:
    """Move the old store's files out of the way. Litestream's folder goes too, since it describes the old file."""
    names = [*(f"{store.name}{ending}" for ending in _PARTS), f".{store.name}-litestream"]
    found = [path for name in names if (path := store.with_name(name)).exists()]
    if not any(path.stat().st_size for path in found):
        return None
    folder = Path(tempfile.mkdtemp(prefix=f"{store.name}{_REPLACED}", dir=store.parent))
    for path in found:
        path.rename(folder / path.name)
    return folder


def _foreign(file: Path) -> InvalidInput:
    return InvalidInput(
        f"{file} is not a backup of a SQLite store. One of PostgreSQL is restored to a postgresql:// URL."
    )
