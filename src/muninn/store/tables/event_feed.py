"""A tenant's logs, read as one sequence in the order of commit."""

from typing import LiteralString

from muninn.store.reader import Reader
from muninn.store.tables.log import Entry

Position = tuple[int, ...]
"""A transaction, a space and a seq."""

START: Position = (0, 0, 0)


def after(reader: Reader, position: Position, limit: int) -> list[tuple[Position, Entry]]:
    """Entries that no transaction still running can come before, so that a cursor never passes one by."""
    return _page(
        reader,
        "> (:txn, :space, :seq) AND txn < oldest_running_txn() ORDER BY txn, space, seq",
        position,
        limit,
    )


def before(reader: Reader, position: Position, limit: int) -> list[tuple[Position, Entry]]:
    """The last committed first."""
    return _page(reader, "< (:txn, :space, :seq) ORDER BY txn DESC, space DESC, seq DESC", position, limit)


def _page(
    reader: Reader, side: LiteralString, position: Position, limit: int
) -> list[tuple[Position, Entry]]:
    statement = f"""
        SELECT txn, space, seq, at, actor, action, target, record, detail, digest, hash FROM log
        WHERE tenant = :tenant AND (txn, space, seq) {side} LIMIT :limit
    """
    txn, space, seq = position
    found = reader.query(statement, txn=txn, space=space, seq=seq, limit=limit)
    return [(tuple(columns[:3]), Entry(*columns[1:])) for columns in found]


def end(reader: Reader) -> Position:
    found = reader.query(
        """
        SELECT txn, space, seq FROM log WHERE tenant = :tenant AND txn < oldest_running_txn()
        ORDER BY txn DESC, space DESC, seq DESC LIMIT 1
        """
    )
    return tuple(found[0]) if found else START
