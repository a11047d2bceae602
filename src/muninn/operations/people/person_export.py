"""Exporting one person, as they may ask of whoever holds their data."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from muninn.model.people import PersonExport
from muninn.model.times import NEVER, from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.candidates import likeness_of
from muninn.operations.people.identity import identity_of, ids_of, members_of, own_identifier
from muninn.operations.trust.lineage import in_order
from muninn.operations.visible import present_all
from muninn.store.reader import Reader
from muninn.store.tables import candidates, rows, working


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
