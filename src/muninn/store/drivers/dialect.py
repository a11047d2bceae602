"""What PostgreSQL needs beyond Muninn's SQL: its own spelling of it, and row-level security."""

import re
from functools import cache
from typing import NamedTuple

from muninn.store.database import EVERY_TENANT, Parameters, Transaction
from muninn.store.migrate import tenant_tables

# The log is ordered by transaction id, which is each server's own. After a restore, a failover or a move to another
# worker of Citus, the tenant's ids may count from a lower one. So its first write after each start of its server
# shifts them up to the clock, which they never overtake. Citus computes a function on the tenant's worker only in a
# SELECT, and so each of these values is read by one.
SERVER_STARTED = "(extract(epoch FROM pg_postmaster_start_time()) * 1e6)::bigint"
_OLDEST = "pg_snapshot_xmin(pg_current_snapshot())::text::bigint"
READ_SHIFT = f"""
    SELECT {SERVER_STARTED},
        greatest((extract(epoch FROM clock_timestamp()) * 1e6)::bigint, max(txn) + 1) - {_OLDEST}
    FROM log WHERE tenant = :tenant
"""
SAVE_SHIFT = """
    INSERT INTO event_clocks (tenant, server_started, txn_offset) VALUES (:tenant, :started, :offset)
    ON CONFLICT (tenant) DO UPDATE SET server_started = excluded.server_started, txn_offset = excluded.txn_offset
    WHERE event_clocks.server_started <> excluded.server_started
"""
READ_TXN = "SELECT pg_current_xact_id()::text::bigint + txn_offset FROM event_clocks WHERE tenant = :tenant"

_RESPELLINGS = {
    " BLOB": " BYTEA",
    " WITHOUT ROWID": "",
    "next_txn()": f"({READ_TXN})",
    # Until that first write, all of the tenant's log is from before the start.
    "oldest_running_txn()": f"""coalesce((
        SELECT {_OLDEST} + txn_offset FROM event_clocks
        WHERE tenant = :tenant AND (server_started = {SERVER_STARTED} OR pg_is_in_recovery())
    ), {2**63 - 1})""",
}
_LIST = re.compile(r"IN :(\w+)")
_PARAMETER = re.compile(r"(?<!:):(\w+)")
_SPANS_ROWS = re.compile(
    r"\b(OR|NOT(?! NULL)|ORDER|GROUP|LIMIT|DISTINCT|UNION|JOIN|FOR|RETURNING|count|min|max|sum)\b|\(\s*SELECT"
)


class Translation(NamedTuple):
    text: bytes
    names: tuple[str, ...]
    lists: frozenset[str]
    can_wait: bool
    """Whether the statement changes rows and returns none, so that it can be sent with the next one that does."""
    for_one: bytes | None
    """The same change, for one item in place of its list."""
    needs_items: bool
    """Whether it finds nothing with an empty list. It must not be sent then, since an empty list has no type."""


def respell(statement: str) -> str:
    for portable, own in _RESPELLINGS.items():
        statement = statement.replace(portable, own)
    return statement


@cache
def translate(statement: str) -> Translation:
    """A list becomes one probe of the index for each item, wherever that gives the same rows.

    Left to choose, the planner reads through a whole space rather than probe ten times, since the average space
    is tiny. So a large one would pay for having many small neighbours.
    """
    text, lists = respell(statement), _LIST.findall(statement)
    names = tuple(dict.fromkeys(_PARAMETER.findall(text)))
    changes = text.lstrip().startswith(("INSERT", "UPDATE", "DELETE"))

    def numbered(text: str) -> bytes:
        return _PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", text).encode()

    for_one = None
    if by_item := len(lists) == 1 and not _SPANS_ROWS.search(text):
        before, select, rest = text.partition("SELECT")
        if changes:
            for_one = None if select else numbered(_LIST.sub(r"= :\1", text))
        elif select:
            # OFFSET keeps the planner from merging the two again.
            probe = f"SELECT {_LIST.sub('= wanted.item', rest)} OFFSET 0"
            text = f"{before}SELECT found.* FROM unnest(:{lists[0]}) AS wanted (item), LATERAL ({probe}) AS found"
    return Translation(
        numbered(_LIST.sub(r"= ANY(:\1)", text)),
        names,
        frozenset(lists),
        changes and "RETURNING" not in text,
        for_one,
        by_item,
    )


# PostgreSQL's row-level security, which confines a statement to its tenant even if its own WHERE does not.


WHOLE_STORE = "*"
SET_SCOPE = b"SELECT set_config('muninn.scope', $1, true)"

# A setting reads as '' once its transaction has ended, and '' is the operators' tenant; hence the prefix.
# The planner takes a CASE to pass half of the rows. It would take `=` to pass almost none, and sort a whole
# space to find one page. A prepared plan serves every tenant: n_distinct has it made for the largest.
_GUARD = """
    ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, ALTER tenant SET (n_distinct = 1);
    CREATE POLICY own_tenant ON {table} USING (
        CASE current_setting('muninn.scope', true) WHEN '*' THEN true WHEN '=' || tenant THEN true ELSE false END
    );
"""


def guard(transaction: Transaction) -> None:
    """Protect the tenants' tables that are not yet protected."""
    found = transaction.query(
        "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND NOT rowsecurity", {}
    )
    ours = tenant_tables()
    transaction.run_script("".join(_GUARD.format(table=table) for (table,) in found if table in ours))


def unguard(table: str) -> str:
    return f"""
        DROP POLICY IF EXISTS own_tenant ON {table};
        ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY;
        ALTER TABLE {table} DISABLE ROW LEVEL SECURITY;
    """


def scope_of(statement: str, parameters: Parameters) -> str | None:
    """Whose rows a statement may touch. None for one that reads no tenant's table."""
    if EVERY_TENANT in statement:
        return WHOLE_STORE
    if (tenant := parameters.get("tenant")) is not None:
        return f"={tenant}"
    if _tenant_table().search(statement):
        # The server would answer with no rows, which looks like an answer.
        raise ValueError(f"Bind :tenant, or start the statement with database.EVERY_TENANT: {statement}")
    return None


@cache
def _tenant_table() -> re.Pattern[str]:
    return re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE)\s+(?:{'|'.join(tenant_tables())})\b")
