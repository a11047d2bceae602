"""Making way for a record's next version."""

from typing import Any, NamedTuple

from muninn.model import clocks
from muninn.model.access import common_audience
from muninn.model.errors import Conflict
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.visible import sees
from muninn.operations.writing.drafts import Draft
from muninn.store.tables import rows, spaces
from muninn.store.writer import Writer


class Succession(NamedTuple):
    values: dict[str, Any]
    """The fields that make a record the next version."""
    ended: Row
    concurrent: list[Row]
    """The versions that its author had not seen."""


def succeed(
    call: Call, writer: Writer, old: Row, draft: Draft, valid_until: int, based_on: int | None = None
) -> Succession:
    """End `old`, and the facts extracted from it, as of `valid_until` in the world."""
    record, agent = old.record, call.caller.agent
    newest = [old, *rows.numbered(writer, record.id, record.concurrent)]
    everything = clocks.join(row.record.clock for row in newest)
    seen = everything if based_on is None else _base(call, writer, old, based_on).record.clock
    concurrent = [row for row in newest if not clocks.has_seen(seen, row.record.clock)]
    values: dict[str, Any] = {
        "id": record.id,
        "version": rows.last_version(writer, record.id) + 1,
        "agent": record.agent,
        "editor": None if agent == record.agent else agent,
        "via": via_of(call, writer, old),
        "clock": {**seen, agent: everything.get(agent, 0) + 1},
        "concurrent": tuple(sorted(row.record.version for row in concurrent)),
    }
    for fact in rows.extracted_from(writer, [old]):
        _end(writer, fact, valid_until)
    _end(writer, old, valid_until, latest=False)
    _narrow(writer, old, draft)
    ended = rows.numbered(writer, record.id, {record.version, *values["concurrent"]})
    return Succession(
        values,
        next(row for row in ended if row.seq == old.seq),
        [row for row in ended if row.record.version in values["concurrent"] and sees(call, row)],
    )


def via_of(call: Call, writer: Writer, old: Row) -> str | None:
    """The id of the identifier through which the call writes to `old`, unless that is the row's own."""
    members = spaces.members_with(writer, old.space) if call.identifier else []
    others = (each for each in members if each.space != old.space)
    return next((each.first_person for each in others if each.identifier == call.identifier), None)


def _base(call: Call, writer: Writer, old: Row, version: int) -> Row:
    for row in rows.numbered(writer, old.record.id, [version]):
        if sees(call, row):
            return row
    raise Conflict(f"Record {old.record.id} has no version {version} to base an edit on.")


def _end(writer: Writer, row: Row, valid_until: int, **more: Any) -> None:
    if row.state.ended_at == NEVER:  # so any record that superseded it has been retracted
        more["superseded_by"] = None
    ended_at, valid_until = min(row.state.ended_at, writer.now), min(row.state.valid_until, valid_until)
    writer.restate(row, "replace", ended_at=ended_at, valid_until=valid_until, **more)


def _narrow(writer: Writer, old: Row, draft: Draft) -> None:
    """Old versions and their facts neither outlive the record, nor stay open to readers that it has lost."""
    state = old.state
    if (
        common_audience(state.audience, draft.audience) == state.audience
        and draft.expires_at >= state.expires_at
    ):
        return
    versions = rows.versions(writer, [old.record.id])
    for row in (*versions, *rows.extracted_from(writer, versions)):
        audience = common_audience(row.state.audience, draft.audience)
        writer.restate(
            row, "replace", audience=audience, expires_at=min(row.state.expires_at, draft.expires_at)
        )
