"""A person's episodes, across their channels."""

from muninn.model.channels import Channel
from muninn.model.records import Record
from muninn.model.results import Page
from muninn.model.times import NEVER, Moment, micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import PAGE, cursor_at, parse_cursor
from muninn.operations.people.identity import own_identifier
from muninn.operations.visible import present_all, sees
from muninn.store.tables import rows


@operation("reader", "person")
def timeline(
    call: Call,
    cursor: str | None,
    *,
    channel: Channel | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Page[Record]:
    """The person's episodes on every channel and under every identifier, the latest first."""
    own_identifier(call)
    first, last = call.micros("since", since), call.micros("until", until)
    place = parse_cursor(cursor, 3) if cursor else (NEVER if last is None else last + 1, 0, 0)
    found = rows.episodes_before(call.reader, call.space_ids(), place, PAGE)
    found = [row for row in found if first is None or micros(row.record.at) >= first]
    shown = [row for row in found if sees(call, row) and channel in (None, row.record.channel)]
    return Page(
        present_all(call, shown), cursor_at(*rows.episode_order(found[-1])) if len(found) == PAGE else None
    )
