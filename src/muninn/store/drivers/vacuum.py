"""Removing deleted rows from the files of a PostgreSQL database, and of its workers if it has Citus."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from muninn.model.errors import Forbidden, Unavailable
from muninn.store.migrate import table_names

_Connection = psycopg.Connection[Any]
_Server = Callable[[str], str]
"""Runs a statement on one server, and returns its one value as text; with no value, the empty text."""

_SAMPLED = """
    SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
        AND (atttypid = 'bytea'::regtype OR attname ~ '_digest$')
"""
_READER = """
    SELECT coalesce(
        (SELECT 'the replication slot ' || slot_name FROM pg_replication_slots
            WHERE greatest(age(xmin), age(catalog_xmin)) >= age('{now}'::xid8::xid) LIMIT 1),
        (SELECT 'the session or standby with the process id ' || pid FROM pg_stat_activity
            WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
                AND age(backend_xmin) >= age('{now}'::xid8::xid) LIMIT 1),
        (SELECT 'a transaction that is still open' WHERE pg_snapshot_xmin(pg_current_snapshot()) <= '{now}'::xid8),
        ''
    )
"""
"""Finds a session or a slot that may still see a row that was deleted before the transaction `now`."""
_LEFT_BY_A_MOVE = "SELECT 'a move of a shard, which left ' || object_name FROM pg_dist_cleanup LIMIT 1"
_WORKERS = "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid <> 0 AND noderole = 'primary'"
_SHARDS_FILES = (
    "SELECT * FROM run_command_on_placements(%s::regclass, 'SELECT pg_relation_filenode(''%%s'')')"
)


def remove_dead_rows(url: str, patience: float) -> None:
    """Write Muninn's tables and the planner's statistics anew. It waits `patience` seconds for others, each time.

    If it returns, they hold nothing that was deleted before the call.
    """
    try:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("SELECT set_config('lock_timeout', %s, false)", [str(int(patience * 1000))])
            connection.execute("SET statement_timeout = 0")
            on_citus = bool(
                connection.execute("SELECT 1 FROM pg_extension WHERE extname = 'citus'").fetchall()
            )
            here = partial(_run_here, connection)
            workers = connection.execute(_WORKERS).fetchall() if on_citus else []
            servers: list[_Server] = [here, *(partial(_run_on_worker, connection, *each) for each in workers)]
            found = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
            tables = [name for (name,) in found if name in table_names()]
            for table in tables:
                _sample_again(connection, table)
            # VACUUM FULL copies, without a word, the dead rows that anyone may still see.
            for server in servers:
                _wait_for(server, _READER.format(now=int(server("SELECT pg_current_xact_id()"))), patience)
            for table in tables:
                _rewrite(here, table, partial(_files, connection, table, on_citus))
            for server in servers:
                _rewrite(server, "pg_statistic", partial(_files_of_statistics, server))
            if on_citus:
                _wait_for(here, _LEFT_BY_A_MOVE, patience)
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


def _run_here(connection: _Connection, statement: str) -> str:
    cursor = connection.execute(statement.encode())
    return str(cursor.fetchall()[0][0]) if cursor.description and cursor.rowcount else ""


def _run_on_worker(connection: _Connection, host: str, port: int, statement: str) -> str:
    call = "SELECT success, result FROM master_run_on_worker(ARRAY[%s], ARRAY[%s::int], ARRAY[%s], false)"
    ((succeeded, result),) = connection.execute(call, [host, port, statement])
    if not succeeded:
        raise Unavailable(f"The worker {host}:{port} was not scrubbed: {result}. Run this again.")
    return str(result)


def _wait_for(server: _Server, keeper: str, patience: float) -> None:
    """Wait until the statement `keeper` finds nothing that keeps deleted rows."""
    deadline = time.monotonic() + patience
    while found := server(keeper):
        if time.monotonic() > deadline:
            raise Unavailable(f"PostgreSQL keeps the deleted rows for {found}. End that, and run this again.")
        time.sleep(0.1)


def _rewrite(server: _Server, table: str, files: Callable[[], set[Any]]) -> None:
    """VACUUM only warns of a table that the role may not vacuum, so each of its files must be seen to change."""
    before = files()
    server(f"VACUUM FULL {table}")
    if before & files():
        raise _not_the_owner()


def _files(connection: _Connection, table: str, on_citus: bool) -> set[Any]:
    statements = ["SELECT pg_relation_filenode(%s::regclass)", *([_SHARDS_FILES] if on_citus else [])]
    return {file for statement in statements for file in connection.execute(statement, [table])}


def _files_of_statistics(server: _Server) -> set[Any]:
    return {server("SELECT pg_relation_filenode('pg_statistic')")}


def _not_the_owner() -> Forbidden:
    return Forbidden(
        "This role may not write the tables and their statistics anew. Use the database's owner."
    )
