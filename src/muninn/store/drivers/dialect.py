"""Muninn's SQL, as PostgreSQL spells it."""

import re
from functools import cache
from typing import NamedTuple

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
    """It changes rows and returns none, so it can go with the next statement that does."""
    for_one: bytes | None
    """The same change, for one item in place of its list."""
    needs_items: bool
    """With an empty list it finds nothing, and must not be sent, since such a list has no type."""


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
