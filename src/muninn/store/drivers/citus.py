"""What the PostgreSQL driver adds on a database that has the Citus extension.

Distributed tables have no row-level security. Citus moves a shard by logical replication, which PostgreSQL refuses
to apply to a table with a forced policy. Instead, Citus is told to refuse any statement of a tenant that it cannot
route to a single shard.
"""

import re
from typing import Any, NamedTuple

from muninn.model.errors import InvalidInput
from muninn.store.database import Queries, Transaction
from muninn.store.drivers import dialect
from muninn.store.migrate import table_names

REFERENCE_TABLES = ("muninn", "api_keys")
"""Every node has a copy of these. A key is looked up before its tenant is known."""

SET_SCOPE = (
    dialect.SET_SCOPE
    + b", set_config('citus.multi_task_query_log_level', CASE $1 WHEN '*' THEN 'off' ELSE 'error' END, true)"
)
HOLD_SHARD = b"""
    SELECT lock_shard_metadata(5, ARRAY[get_shard_id_for_distribution_column(logicalrelid, $1)])
    FROM pg_dist_partition WHERE logicalrelid = to_regclass('tenants') AND partmethod = 'h'
"""
"""Keeps a tenant on its worker until the transaction ends, since row locks and snapshots do not move with it.

Citus takes this shared lock (mode 5) itself only for a change. A move locks the shard of `tenants` before those of
the other tables, so the two cannot deadlock.
"""
ONE_CONNECTION_EACH = b"SET LOCAL citus.multi_shard_modify_mode = sequential"
"""For a write to the whole store. Citus cannot mix any kind of change in one transaction over several to a worker."""
UNCONFIRMED_COMMIT = "could not commit transaction"
"""How the error starts when a worker did not confirm its commit. Citus gives it no code of its own."""

_REQUIRED_SETTINGS = {
    "citus.select_opens_transaction_block": "on",  # or row locks and snapshots end with each statement
    "citus.use_secondary_nodes": "never",  # or a read may miss an acknowledged write
}


class _Table(NamedTuple):
    name: str
    kind: str
    """local, reference, distributed (by tenant, with one copy of each shard) or other."""
    colocation: int | None
    is_guarded: bool


def is_installed(queries: Queries) -> bool:
    return bool(queries.query("SELECT 1 FROM pg_extension WHERE extname = 'citus'", {}))


def placements(queries: Queries) -> list[Any]:
    """Where the store's shards are. The answer differs after any move, even one there and back."""
    return queries.query(
        """
        SELECT shardid, placementid, groupid FROM pg_dist_placement JOIN pg_dist_shard USING (shardid)
        WHERE logicalrelid = to_regclass('tenants') ORDER BY placementid
        """,
        {},
    )


def statements_of(script: str) -> list[str]:
    """Citus passes the whole text of a change to the workers, so a script must be sent one statement at a time."""
    return re.findall(r"(?:'[^']*'|--.*|[^;])+", script)


def check_connection(queries: Queries, name: str) -> None:
    """Raise if this session could give wrong answers."""
    if queries.query("SELECT groupid FROM pg_dist_local_group", {}) != [(0,)]:
        raise InvalidInput(
            f"{name} is a worker of a Citus cluster. Give the coordinator's URL, since writers take their turns there."
        )
    for setting, required in _REQUIRED_SETTINGS.items():
        ((value,),) = queries.query("SELECT current_setting(:setting)", {"setting": setting})
        if value != required:
            raise InvalidInput(
                f"{name} has {setting} = {value}, which would give wrong answers. "
                f"Set it to {required} on the coordinator, and wherever the role or the URL overrides it."
            )


def check_tables(queries: Queries, name: str) -> None:
    """Raise unless the tables are all local, or all as `distribute` leaves them."""
    tables = _tables(queries)
    if _any_distributed(tables) and (
        wrong := [t.name for t in tables if t.is_guarded or not _fits(t, tables)]
    ):
        raise InvalidInput(
            f"The table {wrong[0]} of {name} is not distributed as Muninn needs it, which would give wrong answers. "
            "Run `muninn distribute`."
        )


def is_distributed(queries: Queries) -> bool:
    return _any_distributed(_tables(queries))


def distribute(transaction: Transaction, shard_count: int) -> int:
    """Distribute each table that is not yet as it should be, and return how many those were.

    A `shard_count` of 1 leaves the number to Citus's own setting.
    """
    tables = _tables(transaction)
    transaction.run_script("SET LOCAL citus.shard_replication_factor = 1")
    wrong = [table for table in tables if table.is_guarded or not _fits(table, tables)]
    for table in wrong:
        if table.is_guarded:  # first, or the rows that are copied would be hidden
            transaction.run_script(dialect.unguard(table.name))
        if not _fits(table, tables):
            transaction.run_script(_distribution_of(table, shard_count))
    return len(wrong)


def _distribution_of(table: _Table, shard_count: int) -> str:
    name = table.name
    steps = [] if table.kind == "local" else [f"SELECT undistribute_table('{name}')"]
    if name == "muninn":  # it has no primary key, and a new worker gets its copy by logical replication
        steps.append("ALTER TABLE muninn REPLICA IDENTITY FULL")
    if name in REFERENCE_TABLES:
        steps.append(f"SELECT create_reference_table('{name}')")
    elif name == "tenants":
        count = f", shard_count => {shard_count}" if shard_count > 1 else ""
        steps.append(f"SELECT create_distributed_table('tenants', 'tenant', colocate_with => 'none'{count})")
    else:
        steps.append(f"SELECT create_distributed_table('{name}', 'tenant', colocate_with => 'tenants')")
    # Citus leaves the old rows on the coordinator, where no erasure would reach them.
    return ";".join([*steps, f"SELECT truncate_local_data_after_distributing_table('{name}')"])


def _tables(queries: Queries) -> list[_Table]:
    """The tables of Muninn that exist, with `tenants` first."""
    found = queries.query(
        """
        SELECT relname::text, CASE
            WHEN partmethod IS NULL OR (partmethod = 'n' AND colocationid = 0) THEN 'local'
            WHEN repmodel = 't' THEN 'reference'
            WHEN partmethod = 'h' AND repmodel = 's' AND column_to_column_name(logicalrelid, partkey) = 'tenant'
                THEN 'distributed'
            ELSE 'other'
        END, colocationid, relrowsecurity
        FROM pg_class LEFT JOIN pg_dist_partition ON logicalrelid = pg_class.oid
        WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relname IN :names
        ORDER BY relname <> 'tenants', relname
        """,
        {"names": table_names()},
    )
    return [_Table(*table) for table in found]


def _any_distributed(tables: list[_Table]) -> bool:
    return any(table.kind != "local" for table in tables)


def _fits(table: _Table, tables: list[_Table]) -> bool:
    if table.name in REFERENCE_TABLES:
        return table.kind == "reference"
    tenants = tables[0]
    return table.kind == tenants.kind == "distributed" and table.colocation == tenants.colocation
