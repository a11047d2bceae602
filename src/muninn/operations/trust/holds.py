"""Legal holds. Whatever deletes asks here first, in a transaction that runs alone."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from muninn.model.errors import Conflict, InvalidInput, NotFound
from muninn.model.inputs import Name, Phrase
from muninn.model.records import Record, new_id
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import from_micros
from muninn.model.upkeep import Hold, HoldKind
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import page_of_rows
from muninn.operations.visible import present
from muninn.store.encoding import NO_SPACE
from muninn.store.reader import Reader
from muninn.store.tables import holds, rows, spaces, tenants
from muninn.store.writer import Writer


class Held:
    """All that a tenant's holds cover."""

    def __init__(self, reader: Reader) -> None:
        self.placed = holds.every(reader)
        self.tenant = next((hold for hold, _ in self.placed if hold.kind == "tenant"), None)
        self.spaces = {space: hold for hold, own in self.placed if hold.kind == "person" for space in own}
        self.records = {hold.record: hold for hold, _ in self.placed if hold.record}

    def on(self, row: Row) -> Hold | None:
        return self.tenant or self.spaces.get(row.space) or self.records.get(_held_as(row))

    def within(self, spaces: Collection[int]) -> Hold | None:
        """A hold on anything in these spaces."""
        return self.tenant or next((hold for hold, own in self.placed if not own.isdisjoint(spaces)), None)


def refuse_if_held(
    reader: Reader,
    *,
    rows: Iterable[Row] = (),
    spaces: Collection[int] = (),
    whole_tenant: bool = False,
    tell_why: bool = True,
) -> None:
    """Raise `Conflict` if a hold covers these rows or anything in these spaces. Its reason is for admins."""
    held = Held(reader)
    if not held.placed:
        return
    hold = held.placed[0].hold if whole_tenant else next(filter(None, map(held.on, rows)), None)
    if hold := hold or (held.within(spaces) if spaces else None):
        subject = f"Record {hold.record}" if hold.record else f"This {hold.kind}"
        reason = f" ({hold.reason!r})" if tell_why else ""
        raise Conflict(
            f"{subject} is under legal hold{reason}, so nothing was deleted. "
            f"An admin can release hold {hold.id}."
        )


@operation("admin", "admin")
def place_hold(
    call: Call,
    reason: Phrase,
    *,
    record: Name | None = None,
    person: Name | None = None,
    phone: Name | None = None,
    whatsapp: Name | None = None,
    email: Name | None = None,
    cookie: Name | None = None,
    tenant: bool = False,
) -> Hold:
    """Keep one record, one person or, with `tenant=True`, everything from being deleted, until `release_hold`.

    A record is held with its versions and facts, and a person with whatever is linked to them later.
    """
    given = {"id": person, "phone": phone, "whatsapp": whatsapp, "email": email, "cookie": cookie}
    named = [(kind, value) for kind, value in given.items() if value is not None]
    if len(named) + (record is not None) + tenant != 1:
        raise InvalidInput(
            "admin.place_hold: name exactly one of record, person, phone, whatsapp, email, cookie or tenant=True."
        )
    identifier = Call(call.runtime, replace(call.caller, person=named[0])).identifier if named else None
    kind: HoldKind = "tenant" if tenant else "person" if named else "record"

    def job(writer: Writer) -> Hold:
        id, covered = None, [NO_SPACE]
        if record is not None:
            if not (found := rows.versions(writer, [record])):
                raise NotFound(f"There is no record {record!r}.")
            id, covered = _held_as(found[0]), [found[0].space]
        elif identifier:
            covered = [space.id for space in writer.lock(spaces.name_of(writer, identifier))]
            if not covered:
                raise NotFound("There is no such person. One exists from their first write or link.")
        tenants.create(writer, writer.now)
        new = Hold(
            id=new_id(writer.now),
            kind=kind,
            record=id,
            reason=reason,
            placed_at=from_micros(writer.now),
            placed_by=call.caller.agent,
            key=call.caller.key,
        )
        holds.place(writer, new, covered)
        return _find(writer, new.id).hold

    return call.write(job)


@operation("admin", "admin")
def release_hold(call: Call, id: Name) -> Hold:
    """End a legal hold. What outlived its TTL or its retention meanwhile goes at the next upkeep."""

    def job(writer: Writer) -> Hold:
        released = _find(writer, id).hold
        holds.release(writer, id)
        return released

    return call.write(job)


@operation("admin", "admin")
def holds_(call: Call) -> list[Hold]:
    """The legal holds in force, oldest first."""
    return [hold for hold, _ in holds.every(call.reader)]


@operation("admin", "admin")
def held_records(call: Call, cursor: str | None, id: Name) -> Page[Record]:
    """Every version and fact that a hold keeps, with those whose TTL has passed, which no other read gives."""
    hold, covered = _find(call.reader, id)
    if hold.record:
        versions = rows.versions(call.reader, [hold.record])
        return Page([present(row) for row in (*versions, *rows.extracted_from(call.reader, versions))], None)
    within = [space.id for space in spaces.every(call.reader)] if hold.kind == "tenant" else sorted(covered)
    page = page_of_rows(call.reader, within, cursor)
    return Page([present(row) for row in page.items], page.cursor)


def _find(reader: Reader, id: str) -> holds.Placed:
    for placed in holds.every(reader):
        if placed.hold.id == id:
            return placed
    raise NotFound(f"There is no hold {id!r}.")


def _held_as(row: Row) -> str:
    """An extracted fact cannot outlive its episode, so the two are held as one."""
    return row.record.id if row.origin is None else row.record.derived_from[0]
