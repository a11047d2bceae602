"""Exporting one person, as they may ask of whoever holds their data."""

from muninn.model.people import PersonExport
from muninn.model.times import NEVER, from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.candidates import likeness_of
from muninn.operations.people.identity import identity_of, ids_of, members_of, own_identifier
from muninn.operations.trust.lineage import in_order
from muninn.operations.visible import present_all
from muninn.store.tables import candidates, rows, working


@operation("admin", "person")
def export(call: Call) -> PersonExport:
    """All that is held of the person, at one moment, whichever agent wrote it. It is empty for an unknown one."""
    identifier = own_identifier(call)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        members = members_of(reader, identifier)
        person = identity_of(reader, members, lambda row: True) if members else None
        found = in_order([row for space in ids_of(members) for row in rows.between(reader, space, 0, NEVER)])
        noted = working.in_spaces(reader, ids_of(members), -NEVER)
        alike = candidates.of(reader, ids_of(members))
    noted += call.runtime.hot.held_apart(call.reader, ids_of(members))
    orphans = working.orphans(call.reader, noted)  # Redis may not yet have followed an erasure.
    shown = list(zip(found, present_all(call, found, is_whole=True), strict=True))
    return PersonExport(
        tenant=call.caller.tenant,
        exported_at=from_micros(call.now),
        person=person,
        records=tuple(record for row, record in shown if row.origin is None and row.state.latest),
        old_versions=tuple(record for row, record in shown if row.origin is None and not row.state.latest),
        facts=tuple(record for row, record in shown if row.origin is not None),
        working=tuple(each for each in noted if each.id not in orphans),
        candidates=tuple(map(likeness_of, alike)),
    )
