"""All that is held of a person: as a timeline of their episodes, and as an export."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from muninn.model.channels import Channel
from muninn.model.people import PersonExport
from muninn.model.records import Record
from muninn.model.results import Page
from muninn.model.times import NEVER, Moment, from_micros, micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import PAGE, cursor_at, parse_cursor
from muninn.operations.people.candidates import likeness_of
from muninn.operations.people.identity import identity_of, ids_of, members_of, own_identifier
from muninn.operations.trust.lineage import in_order
from muninn.operations.visible import present_all, sees
from muninn.store.reader import Reader
from muninn.store.tables import candidates, rows, working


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


@operation("admin", "person")
def export(call: Call) -> PersonExport:
    """All that is held of the person, at one moment, whichever agent wrote it. It is empty for an unknown one."""
    identifier = own_identifier(call)
    with collector_paused():
        with call.runtime.store.snapshot(call.caller.tenant) as reader:
            members = members_of(reader, identifier)
            person = identity_of(reader, members, lambda row: True) if members else None
            alike = tuple(map(likeness_of, candidates.of(reader, ids_of(members))))
            contents = contents_of(call, reader, ids_of(members))
        return PersonExport(
            tenant=call.caller.tenant,
            exported_at=from_micros(call.now),
            person=person,
            candidates=alike,
            **contents(),
        )


@contextmanager
def collector_paused() -> Iterator[None]:
    """An export makes many objects and no cycles. Looking for cycles meanwhile would scan the whole heap repeatedly."""
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_collecting:
            gc.enable()


def contents_of(call: Call, snapshot: Reader, own: list[int]) -> Callable[[], dict[str, Any]]:
    """Read all that these spaces hold. The result gives it as an export's fields, once the snapshot has ended."""
    found = in_order([row for space in own for row in rows.between(snapshot, space, 0, NEVER)])
    in_database = working.in_spaces(snapshot, own, -NEVER)

    def fields() -> dict[str, Any]:
        noted = in_database + call.runtime.hot.external_entries(call.reader, own)
        orphans = working.orphans(call.reader, noted)  # The hot tier may lag behind an erasure.
        shown = list(zip(found, present_all(call, found, is_whole=True), strict=True))
        return {
            "records": [record for row, record in shown if row.origin is None and row.state.latest],
            "old_versions": [record for row, record in shown if row.origin is None and not row.state.latest],
            "facts": [record for row, record in shown if row.origin is not None],
            "working": [each for each in noted if each.id not in orphans],
        }

    return fields
