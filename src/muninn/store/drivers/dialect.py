"""Muninn's SQL, as PostgreSQL spells it."""

import re
from functools import cache
from typing import NamedTuple

from muninn.store.database import EVERY_TENANT

SERVER_STARTED = "(extract(epoch FROM pg_postmaster_start_time()) * 1e6)::bigint"
_OLDEST = "pg_snapshot_xmin(pg_current_snapshot())::text::bigint"

# The log is ordered by transaction id, and another server, after a restore or a failover, may count from a lower
# one. So the first write after each start of a server shifts its ids up to the clock, which they never overtake.
SHIFT_TXN = f"""{EVERY_TENANT}
    UPDATE muninn SET server_started = {SERVER_STARTED}, txn_offset = greatest(
        (extract(epoch FROM clock_timestamp()) * 1e6)::bigint,
        (SELECT max((SELECT max(txn) FROM log WHERE log.tenant = tenants.tenant)) + 1 FROM tenants)
    ) - {_OLDEST}
    WHERE server_started <> {SERVER_STARTED}
"""
_RESPELLINGS = {
    " BLOB": " BYTEA",
    " WITHOUT ROWID": "",
    "next_txn()": "(SELECT pg_current_xact_id()::text::bigint + txn_offset FROM muninn)",
    # Until that first write, all of the log is from before the start.
    "oldest_running_txn()": f"""(
        SELECT CASE WHEN server_started = {SERVER_STARTED} OR pg_is_in_recovery() THEN {_OLDEST} + txn_offset
        ELSE {2**63 - 1} END FROM muninn
    )""",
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
