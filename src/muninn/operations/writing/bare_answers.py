"""Finding the question that a bare answer follows, when the two are stored by separate calls."""

from collections.abc import Iterator

from muninn.model.inputs import Fields
from muninn.model.rows import Row
from muninn.model.times import DAY, NEVER, micros
from muninn.operations.call import Call
from muninn.operations.visible import sees
from muninn.store.tables import rows

_LOOKS = (2, 30, 480)
"""How many rows are read at each step back. In a workspace, other sessions' turns lie in between."""


def previous_turn(call: Call, fields: Fields) -> str:
    """The last record of the same session, or of none, that the caller may see and that is under a day old."""
    own, key = call.space_ids(), fields.get("idempotency_key")
    # A retry must be masked as the first attempt was.
    first = rows.by_idempotency_key(call.reader, own, call.caller.agent, [key] if key else [])
    end = micros(first[0].record.stored_at) if first else call.now + 1
    found = [
        row
        for space in own
        if (row := _last(call, space, fields.get("session"), range(end - DAY, end if first else NEVER)))
    ]
    return max(found, key=lambda row: row.record.stored_at).record.content if found else ""


def _last(call: Call, space: int, session: str | None, period: range) -> Row | None:
    for row in _backwards(call, space):
        if (stored_at := micros(row.record.stored_at)) < period.start:
            break
        if stored_at in period and row.record.session == session and sees(call, row):
            return row
    return None


def _backwards(call: Call, space: int) -> Iterator[Row]:
    below = NEVER
    for count in _LOOKS:
        yield from (found := rows.last_written(call.reader, space, count, below))
        if len(found) < count:
            return
        below = found[-1].seq
