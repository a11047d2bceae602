"""Removing deleted rows from the files of a PostgreSQL database."""

import time
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from muninn.model.errors import Forbidden, Unavailable
from muninn.store.migrate import table_names

_Connection = psycopg.Connection[Any]

_SAMPLED = """
    SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
        AND (atttypid = 'bytea'::regtype OR attname ~ '_digest$')
"""
_READERS = """
    SELECT 'a transaction that is still open' WHERE pg_snapshot_xmin(pg_current_snapshot()) <= %(now)s::xid8
    UNION ALL SELECT 'the session or standby with the process id ' || pid FROM pg_stat_activity
        WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
            AND age(backend_xmin) >= age(%(now)s::xid8::xid)
    UNION ALL SELECT 'the replication slot ' || slot_name FROM pg_replication_slots
        WHERE greatest(age(xmin), age(catalog_xmin)) >= age(%(now)s::xid8::xid)
"""
"""All that may still see a row that was deleted before the transaction `now`."""


def remove_dead_rows(url: str, patience: float) -> None:
    """Write Muninn's tables and the planner's statistics anew. It waits `patience` seconds for others, each time.

    If it returns, they hold nothing that was deleted before the call.
    """
    try:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("SELECT set_config('lock_timeout', %s, false)", [str(int(patience * 1000))])
            connection.execute("SET statement_timeout = 0")
            if connection.execute("SELECT 1 FROM pg_extension WHERE extname = 'citus'").fetchall():
                raise Unavailable(
                    "Citus keeps the rows on its workers, whose files this command cannot vouch for."
                )
            found = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
            tables = [name for (name,) in found if name in table_names()]
            for table in tables:
                _sample_again(connection, table)
            _wait_for_readers(connection, patience)
            for table in (*tables, "pg_statistic"):
                _rewrite(connection, table)
    except psycopg.errors.InsufficientPrivilege as error:
        raise _not_the_owner() from error
    except psycopg.OperationalError as error:
        cause = error.diag.message_primary or "the connection failed"
        raise Unavailable(f"The tables were not all written anew: {cause}. Run this again.") from error


def _sample_again(connection: _Connection, table: str) -> None:
    """Statistics hold sampled values. ANALYZE keeps those of an empty table, but restating a type drops them."""
    for column, type in connection.execute(_SAMPLED, [table]).fetchall():
        statement = SQL("ALTER TABLE {} ALTER {} TYPE {}")
        connection.execute(statement.format(Identifier(table), Identifier(column), SQL(type)))
    connection.execute(SQL("ANALYZE {}").format(Identifier(table)))


def _wait_for_readers(connection: _Connection, patience: float) -> None:
    """VACUUM FULL copies, without a word, the dead rows that anyone may still see."""
    ((now,),) = connection.execute("SELECT pg_current_xact_id()::text")
    deadline = time.monotonic() + patience
    while readers := connection.execute(_READERS, {"now": now}).fetchall():
        if time.monotonic() > deadline:
            raise Unavailable(
                f"PostgreSQL keeps the deleted rows for {readers[-1][0]}. End that, and run this again."
            )
        time.sleep(0.1)


def _rewrite(connection: _Connection, table: str) -> None:
    """VACUUM only warns of a table that the role may not vacuum, so its file must be seen to change."""
    file = "SELECT pg_relation_filenode(%s::regclass)"
    before = connection.execute(file, [table]).fetchall()
    connection.execute(SQL("VACUUM FULL {}").format(Identifier(table)))
    if connection.execute(file, [table]).fetchall() == before:
        raise _not_the_owner()


def _not_the_owner() -> Forbidden:
    return Forbidden(
        "This role may not write the tables and their statistics anew. Use the database's owner."
    )
