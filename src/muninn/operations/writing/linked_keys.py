"""Writing to a key that a person holds under another of their identifiers.

A next version would put what was said through one identifier in the space of another, where an unlink would leave
it. So each identifier has its own record for the key, and the newest supersedes the others.
"""

from collections.abc import Collection

from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.model.times import NEVER, micros
from muninn.store.tables import rows
from muninn.store.writer import Writer


def take_back(writer: Writer, own: Row, others: Collection[Row]) -> Row:
    """Reopen a record that gave way to one of these, so that only its own next version ends it."""
    if own.state.superseded_by in {row.record.id for row in others}:
        for row in (*rows.extracted_from(writer, [own]), own):
            own = writer.restate(row, "replace", ended_at=NEVER, valid_until=NEVER, superseded_by=None)
    return own


def hand_over(writer: Writer, others: Collection[Row], to: Record) -> list[Row]:
    """Supersede those of these records that still stand, with their facts. Returns the records."""
    standing = [row for row in others if row.state.ended_at == NEVER]
    ended = [
        writer.restate(row, "supersede", ended_at=writer.now, valid_until=micros(to.at), superseded_by=to.id)
        for row in (*standing, *rows.extracted_from(writer, standing))
        if row.state.ended_at == NEVER
    ]
    return ended[: len(standing)]
