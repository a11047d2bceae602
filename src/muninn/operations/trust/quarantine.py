"""Reviewing what is in quarantine."""

from muninn.model.errors import Conflict
from muninn.model.inputs import Name, Names, Source, Version
from muninn.model.records import Record
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.model.trust import Approved, Retraction
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import PAGE, not_a_cursor
from muninn.operations.trust.reassessment import Reassessment
from muninn.operations.trust.retraction import every_version, listed, moved, whole_records, withdraw
from muninn.operations.visible import check_version, present
from muninn.store.reader import Reader
from muninn.store.tables import retraction_rows
from muninn.store.tables.lineage import APPROVAL, node_of
from muninn.store.writer import Writer
from muninn.text.sources import canonical_source


@operation("admin", "admin")
def quarantined(
    call: Call, cursor: str | None, *, agent: Name | None = None, source: Source | None = None
) -> Page[Record]:
    """The records that wait for review, in every space, oldest first. Their facts go with them."""
    id, _, version = (cursor or "0.0").partition(".")
    if not ((id + version).isascii() and id.isalnum() and version.isdigit() and len(version) < 10):
        raise not_a_cursor()
    found = retraction_rows.quarantined(call.reader, id, int(version), PAGE)
    wanted = [
        row
        for row in found
        if row.state.ended_at == NEVER
        and row.state.expires_at > call.now
        and agent in (None, row.record.author)
        and (source is None or canonical_source(source) == canonical_source(row.record.source or ""))
    ]
    last = found[-1].record if len(found) == PAGE else None
    return Page(list(whole_records(wanted)), f"{last.id}.{last.version}" if last else None)


@operation("admin", "admin")
def approve(call: Call, id: Name | Names, *, if_version: Version | None = None) -> Approved:
    """Promote quarantined records to standard trust. That frees their facts, and what was derived from them.

    With `if_version`, an edit made since you read that version refuses the approval.
    """
    ids = listed(id)

    def job(writer: Writer) -> Approved:
        waiting = _waiting(call, writer, ids)
        for row in waiting:
            check_version(f"Record {row.record.id}", row.record.version, if_version)
        nodes = [node_of(row.record) for row in waiting]
        writer.link((APPROVAL + str(writer.now), node) for node in nodes)
        outcome = Reassessment(writer, nodes, writer.now)
        outcome.apply(writer)
        freed = moved(outcome.changes, out_of="quarantined", to="active")
        return Approved(
            records=tuple(present(row) for row in freed if row.origin is None or row.record.id in ids)
        )

    return call.write(job, alone=True)


@operation("admin", "admin")
def reject(call: Call, id: Name | Names) -> Retraction:
    """Retract quarantined records, and what was derived from them. `undo` takes it back."""
    ids = listed(id)

    def targets(reader: Reader) -> list[str]:
        _waiting(call, reader, ids)
        versions = every_version(call, reader, ids)
        return [node_of(row.record) for row in versions if row.state.status == "quarantined"]

    return withdraw(call, "rejection", targets)


def _waiting(call: Call, reader: Reader, ids: list[str]) -> list[Row]:
    """The newest version of each record that is not retracted. It must be in quarantine."""
    versions = sorted(every_version(call, reader, ids), key=lambda row: row.state.status != "retracted")
    newest = list({row.record.id: row for row in versions}.values())
    for row in newest:
        if row.state.status != "quarantined":
            raise Conflict(f"Record {row.record.id} is {row.state.status}, and not in quarantine.")
    return newest
