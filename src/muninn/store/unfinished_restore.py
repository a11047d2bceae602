"""Keeping a PostgreSQL store shut until its restore has checked it and replayed its erasures.

A table marks the restore as begun. If the restore is killed it stays, so no node opens what is there, and the next
restore knows that it may start again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from muninn.model.errors import Conflict, Unavailable
from muninn.store.database import Database
from muninn.store.migrate import table_names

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
    """Around a restore, which must leave no tables if it fails."""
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
