"""The event feed: the tenant's log, as far as one agent may see it."""

from typing import Annotated

from pydantic import Field

from muninn.model.access import may_see
from muninn.model.audit import Event, Events
from muninn.model.inputs import Name
from muninn.model.projects import is_person, is_project
from muninn.model.rows import Row
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import cursor_at, parse_cursor
from muninn.operations.visible import present, reach, sees
from muninn.store.tables import log, rows, spaces

_UNTOLD = ("embed", "replace")
"""The first changes nothing that an agent sees, and the second comes with the write of the next version."""


@operation("reader", "events")
def cursor(call: Call) -> str:
    """The present, as a cursor."""
    return cursor_at(*log.feed_end(call.reader))


@operation("reader", "events")
def read(
    call: Call, cursor: Name | None = None, *, limit: Annotated[int, Field(ge=1, le=1000)] = 200
) -> Events:
    """The events after a cursor, or from the beginning. It looks at `limit` entries of the log at most."""
    position = parse_cursor(cursor, 3) if cursor else log.FEED_START
    found = log.feed_after(call.reader, position, limit)
    within = reach(call, include_workspace=False)
    wanted = [
        (place, entry)
        for place, entry in found
        if entry.action not in _UNTOLD
        and (within is None or entry.space in within)
        and _could_see(call, entry)
    ]
    now = rows.at_places(call.reader, {(entry.space, entry.target) for _, entry in wanted})
    touched = {entry.space for _, entry in wanted}
    owners = spaces.people_of(call.reader, touched) if touched else {}
    people = {space: owner for space, owner in owners.items() if is_person(owner)}
    projects = {
        space: member.identifier[1]  # The last is the newest.
        for space in owners
        for member in (spaces.members_with(call.reader, space) if is_project(owners[space]) else ())
    }
    events = [
        Event(
            cursor=cursor_at(*place),
            action=entry.action,
            at=from_micros(entry.at),
            actor=entry.actor,
            id=entry.record,
            person=people.get(entry.space),
            project=projects.get(entry.space),
            record=present(row) if row and sees(call, row) else None,
        )
        for place, entry in wanted
        if not _is_lost(call, row := now.get((entry.space, entry.target)))
    ]
    return Events(
        events=tuple(events), cursor=cursor_at(*found[-1][0] if found else position), more=len(found) == limit
    )


def _could_see(call: Call, entry: log.LogEntry) -> bool:
    """Whoever could see a record is told that it was withdrawn. What was never trusted, only its owner saw."""
    owner, state = log.described(entry.detail)
    withdrawn = entry.action == "quarantine" or (state.status == "retracted" and state.trust != "untrusted")
    told = withdrawn and entry.action in ("quarantine", "retract")
    return may_see(call.caller.agent, owner, state.audience, "active" if told else state.status)


def _is_lost(call: Call, row: Row | None) -> bool:
    """Whether the caller has since been taken off the record's readers."""
    return row is not None and not may_see(call.caller.agent, row.record.agent, row.state.audience, "active")
