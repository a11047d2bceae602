"""Bringing a database to the current format, through the numbered files in `migrations/`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from muninn.model.errors import Conflict, InvalidInput, Unavailable
from muninn.store.database import Database, Queries, Transaction

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def migrate(database: Database) -> None:
    """Apply what is missing, in one transaction. Safe when several processes start together."""

    def apply(transaction: Transaction) -> None:
        found = _format(database, transaction)
        for migration in MIGRATIONS[found:]:
            transaction.run_script(migration.read_text(encoding="utf-8"))
        transaction.query("UPDATE muninn SET format = :format", {"format": len(MIGRATIONS)})
        database.lay_out(transaction, is_new=found == 0)

    if _format(database, database) < len(MIGRATIONS):
        database.write(apply, tenant=None)


def check_format(database: Database) -> None:
    """Raise if another program has changed the format since this one opened the store."""
    admit_format(database, _format(database, database))


def admit_format(database: Database, found: int) -> None:
    """Raise unless `found` is this release's format.

    Every write checks it, so that a process that outlives an upgrade adds nothing in the old format.
    """
    if found < len(MIGRATIONS):
        raise Unavailable(
            f"{database.name} has lost its tables, or was put back to an older format. Restart."
        )
    if found > len(MIGRATIONS):
        raise Unavailable(
            f"A newer Muninn has migrated {database.name} to format {found}, so nothing was written. "
            "Upgrade this program, and restart it."
        )


def table_names() -> list[str]:
    return [
        name
        for file in MIGRATIONS
        for name in re.findall(r"CREATE TABLE (\w+)", file.read_text(encoding="utf-8"))
    ]


def tenant_tables() -> list[str]:
    """The tables with a `tenant` column."""
    script = "\n".join(file.read_text(encoding="utf-8") for file in MIGRATIONS)
    return re.findall(r"CREATE TABLE (\w+) [^;]*?[(,]\s*tenant\s+TEXT", re.sub("--.*", "", script))


def _format(database: Database, queries: Queries) -> int:
    if not database.is_initialised(queries):
        return 0
    found: int = queries.query("SELECT format FROM muninn", {})[0][0]
    if found > len(MIGRATIONS):
        raise InvalidInput(
            f"{database.name} was written by a newer Muninn (format {found}; this one reads up to "
            f"{len(MIGRATIONS)}), and was left as it is. Run: pip install --upgrade muninn-memory"
        )
    return found


# Keeping a PostgreSQL store shut until its restore has checked it and replayed its erasures.
#
# A table marks the restore as begun. If the restore is killed it stays, so no node opens what is there, and the next
# restore knows that it may start again.


if TYPE_CHECKING:
    from psycopg import Connection

_TABLES = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()"
_MARK = "muninn_restoring"
_IS_RESTORING = ContextVar("is_restoring", default=False)


def refuse_if_unfinished(database: Database) -> None:
    if not _IS_RESTORING.get() and (_MARK,) in map(tuple, database.query(_TABLES, {})):
        raise Unavailable(f"A restore of {database.name} has not finished. If it was killed, run it again.")


@contextmanager
def restoring(url: str) -> Iterator[None]:
    """Mark the database as being restored while the block runs. A restore that fails must leave no tables."""
    import psycopg

    try:
        with psycopg.connect(url, autocommit=True) as connection:
            _begin(connection)
            token, is_done = _IS_RESTORING.set(True), False
            try:
                yield
                is_done = True
            finally:
                _IS_RESTORING.reset(token)
                if is_done or "muninn" not in _tables(connection):
                    connection.execute(f"DROP TABLE IF EXISTS {_MARK}".encode())
    except psycopg.Error as error:
        raise Unavailable(
            f"The restore failed: {error.diag.message_primary or 'the connection was lost'}."
        ) from error


def _begin(connection: "Connection[Any]") -> None:
    statement = "SELECT pg_try_advisory_lock(hashtext(%s), hashtext(current_schema()))"
    ((is_locked,),) = connection.execute(statement, [_MARK])
    if is_locked is None:  # There is no such schema, which the restore explains.
        return
    if not is_locked:
        raise Conflict("Another restore to this database is running.")
    if _MARK in (found := _tables(connection)):
        if "muninn" in found:  # They came in one transaction, so none of these is another program's.
            connection.execute(f"DROP TABLE {', '.join(found.intersection(table_names()))}".encode())
    elif "muninn" not in found:
        connection.execute(f"CREATE TABLE {_MARK} ()".encode())


def _tables(connection: "Connection[Any]") -> set[str]:
    return {name for (name,) in connection.execute(_TABLES)}
