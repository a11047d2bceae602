"""Erasing a record, a person, a project or a tenant: from the tables, from the files, and from this process."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, NamedTuple, TypeVar

from pydantic import AfterValidator, WithJsonSchema

from muninn.model.errors import InvalidInput, NotFound, Unavailable
from muninn.model.inputs import Name, Names
from muninn.model.projects import is_project
from muninn.model.receipts import ErasurePreview, Receipt, hash_of_person
from muninn.model.records import ID, Record
from muninn.model.results import PROMOTION_KEY
from muninn.model.rows import Place, Row
from muninn.model.times import micros
from muninn.operations.agents import erased_turns
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.identity import ids_of, members_of, own_identifier
from muninn.operations.people.projects import own_project
from muninn.operations.privacy import copies
from muninn.operations.privacy.receipts import issue
from muninn.operations.trust.holds import refuse_if_held
from muninn.operations.trust.lineage import in_order
from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.operations.trust.reassessment import reassessing, reopen, revive
from muninn.operations.visible import present, spaces_with
from muninn.search.analysis import digest_of
from muninn.search.columns import Column
from muninn.store import erasure
from muninn.store.erasure import Salvaging
from muninn.store.reader import Reader
from muninn.store.tables import extractions, import_marks, receipts, rows, spaces, working
from muninn.store.tables.lineage import GROUND, id_of, node_of
from muninn.store.writer import Writer

T = TypeVar("T")

_CODE = "^[A-Za-z0-9_.#/-]{1,64}$"


def _code(reason: str) -> str:
    if not re.fullmatch(_CODE, reason):
        raise ValueError(
            "is kept for ever, so give a code such as 'ticket-481': up to 64 letters, digits and _.#/-"
        )
    return reason


Reason = Annotated[str, AfterValidator(_code), WithJsonSchema({"type": "string", "pattern": _CODE})]

_REQUEST = "gdpr_request"


class Done(NamedTuple):
    pending: Receipt
    scrubbed: Receipt
    touched: Collection[int]
    """Each space that lost a row."""


@operation("admin", "person", audited=False)
def erase_(call: Call, *, reason: Reason = _REQUEST) -> Receipt:
    """Erase the person under all their identifiers, and all that anyone derived from their records.

    It cannot be undone. Raises `Conflict`, and erases nothing, if any of that is under legal hold.
    """
    missing = "There is no such person, so nothing was erased. They may have been erased already."
    return _erase_whole(call, own_identifier(call), reason, missing)


@operation("admin", "project", audited=False)
def erase__(call: Call, *, reason: Reason = "project_erased") -> Receipt:
    """Erase the project with all its names, and all that anyone derived from its records.

    It cannot be undone. Raises `Conflict`, and erases nothing, if any of that is under legal hold.
    """
    identifier = own_project(call)
    return _erase_whole(
        call, identifier, reason, f"There is no project {identifier[1]!r}, so nothing was erased."
    )


def _erase_whole(call: Call, identifier: spaces.Identifier, reason: str, missing: str) -> Receipt:
    noted = call.runtime.hot.count_external(call.caller.tenant, call.space_ids())

    def job(writer: Writer) -> Done:
        if not (own := ids_of(members_of(writer, identifier))):
            raise NotFound(missing)
        return erase_spaces(writer, own, reason, noted)

    return _carry_out(call, job)


@operation("admin", "admin", audited=False)
def erase(call: Call, id: Name, *, reason: Reason = _REQUEST) -> Receipt:
    """Erase a record, whoever owns it, with its versions and facts and all that was derived from it."""
    return _carry_out(call, lambda writer: erase_record(writer, id, reason))


@operation("operator", "admin", audited=False)
def purge(call: Call, *, reason: Reason = _REQUEST) -> Receipt:
    """Erase the whole tenant, with its settings and its audit. Only its receipts of erasure stay."""
    # Or what waits would enter the audit of a new tenant of this name.
    call.runtime.trail.flush(call.caller.tenant)
    own = [space.id for space in spaces.every(call.reader)]
    noted = call.runtime.hot.count_external(call.caller.tenant, own)
    return _carry_out(call, lambda writer: erase_tenant(writer, reason, noted))


@operation("admin", "console")
def preview_erasure(call: Call, ids: Names | None = None) -> ErasurePreview:
    """What erasing these records would delete; or with no ids, erasing the person or the project.

    It refuses whatever the erasure would refuse.
    """
    whole = call.space_ids() if ids is None and call.identifier else []
    if not (ids or whole):
        raise NotFound("There is no such person or project. It may have been erased already.")
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        named = [row for id in ids or () for row in _erasable_versions(reader, id)]
        start = erasure.nodes_in(reader, whole) if whole else [node_of(row.record) for row in named]
        start += [node for id in ids or () for node in erasure.remains_of(reader, id)]
        if not (start or whole):
            raise NotFound("There is no such record. It may have been erased already.")
        loaded = LoadedLineage(reader)
        doomed = [loaded.rows[node] for node in _descendants(loaded, start)[0] if node in loaded.rows]
        apart = in_order([row for row in doomed if row.space not in whole])
        refuse_if_held(reader, rows=apart, spaces=whole)
        derived = [row for row in apart if row.origin is None and row.record.id not in (ids or ())]
        if whole:
            deleted = erasure.count(reader, whole) | {"derived": len(derived)}
            deleted["working"] += call.runtime.hot.count_external(call.caller.tenant, whole)
        else:
            deleted = Counter(_counted_as(row, ids or ()) for row in apart)
    going = {row.record.id for row in apart}
    return ErasurePreview(
        deleted=deleted,
        derived=tuple({row.record.id: present(row) for row in derived}.values()),
        copies=tuple(present(row) for row in _same_texts(call, named) if row.record.id not in going),
    )


def _same_texts(call: Call, versions: Sequence[Row]) -> list[Row]:
    """The records, of any agent, that are in the same memory as one of these and have its text, however typed."""
    places: set[Place] = set()
    for space in {row.space for row in versions}:
        digests = [digest_of(row.record.content) for row in versions if row.space == space]
        own = [each for id in spaces_with(call, space) if (each := spaces.by_id(call.reader, id))]
        with call.mirrors(own) as mirrors:
            for mirror in mirrors:
                holding = mirror.index.rows_of(mirror.index.postings.find(digests)[1])
                places.update(
                    (mirror.space, seq) for seq in mirror.index.rows[Column.SEQ].take(holding).tolist()
                )
    found = rows.at_places(call.reader, places).values()
    return in_order([row for row in found if row.origin is None and row.state.latest])


def _erasable_versions(reader: Reader, id: str) -> list[Row]:
    found = rows.versions(reader, [id])
    if found and found[0].origin is not None:
        raise InvalidInput(
            f"Record {id} is a fact extracted from {found[0].record.derived_from[0]}, which says the same. "
            "Erase that record, or forget the fact if it is wrong."
        )
    return found


def erase_record(writer: Writer, id: str, reason: str, note: str | None = None) -> Done:
    """The transaction must run alone. A receipt gives the `note` that the record was promoted from."""
    found = _erasable_versions(writer, id)
    note = note or next(filter(None, (_note_of(row.record) for row in found)), None)
    notes = working.delete(writer, note) if note else 0
    nodes = [node_of(row.record) for row in found] + erasure.remains_of(writer, id)
    if not (nodes or notes):
        raise NotFound(f"There is no record {id!r}.")
    lost = _erase_below(writer, nodes, ())
    deleted = Counter(records=0, old_versions=0, facts=0, derived=0)
    deleted.update(_counted_as(row, [id]) for row in lost)
    deleted.update({"working": count} if (count := notes + working.delete_orphans(writer)) else {})
    issued = issue(writer, kind="record", record=id, note=note, reason=reason, deleted=deleted)
    return Done(*issued, {row.space for row in lost})


def _note_of(record: Record) -> str | None:
    """A writer may choose any idempotency key, and a receipt must hold nothing but a random id."""
    found = re.fullmatch(f"{PROMOTION_KEY}({ID})", record.idempotency_key or "")
    return found[1] if found else None


def erase_tenant(writer: Writer, reason: str, noted: int = 0) -> Done:
    """The transaction must run alone. `noted` counts the working memory that is outside the database."""
    refuse_if_held(writer, whole_tenant=True)
    own = [space.id for space in spaces.every(writer)]
    deleted = erasure.count(writer, None)
    deleted["working"] += noted
    issued = issue(writer, kind="tenant", spaces=list(map(str, own)), reason=reason, deleted=deleted)
    erasure.wipe_tenant(writer)
    return Done(*issued, own)


def erase_spaces(writer: Writer, own: Collection[int], reason: str, noted: int = 0) -> Done:
    """As `erase_tenant`."""
    deleted = erasure.count(writer, own)
    deleted["working"] += noted
    members = spaces.members_of_spaces(writer, own)
    kind = "project" if any(is_project(member.person) for member in members) else "person"
    people = [hash_of_person(member.first_person) for member in members]
    lost = _erase_below(writer, erasure.nodes_in(writer, own), own)
    deleted["working"] += working.delete_orphans(writer)
    deleted["derived"] = sum(row.origin is None for row in lost)
    issued = issue(
        writer, kind=kind, people=people, spaces=list(map(str, own)), reason=reason, deleted=deleted
    )
    return Done(*issued, {*own, *(row.space for row in lost)})


def _erase_below(writer: Writer, start: Collection[str], whole: Collection[int]) -> list[Row]:
    """Delete these nodes, their descendants, and the spaces `whole`. Returns the rows lost by other spaces."""
    loaded = LoadedLineage(writer)
    nodes, named = _descendants(loaded, start)
    doomed = [loaded.rows[node] for node in nodes if node in loaded.rows]
    apart = [row for row in doomed if row.space not in whole]
    refuse_if_held(writer, rows=apart, spaces=whole)
    ids = {row.record.id for row in doomed}
    writer.mark_imported(row for row in doomed if row.space in whole)
    writer.mark(import_marks.of_version(writer, row.record) for row in apart)
    members = spaces.members_of_spaces(writer, whole) if whole else []
    writer.mark(import_marks.of_person(writer, member.first_person) for member in members)
    erased_turns.mark_person(writer, members)
    erased_turns.mark_rows(writer, apart)
    with reassessing(writer, apart):
        writer.delete(apart, "forget")
        for space, seqs in rows.by_space(apart).items():
            extractions.drop(writer, space, seqs)
        erasure.wipe_nodes(writer, nodes)
        erasure.wipe_spaces(writer, whole)
        surviving = revive(writer, apart)
    # A record that lives on in other versions no longer supersedes what an erased version's own write replaced.
    writes = {(row.record.id, micros(row.record.stored_at)) for row in doomed}
    ended = [(row, row.state.superseded_by) for row in rows.superseded_by(writer, ids)]
    reopen(writer, [row for row, by in ended if by not in surviving or (by, row.state.ended_at) in writes])
    writer.mark(import_marks.of_record(writer, id) for id in named - surviving)
    return apart


def _descendants(loaded: LoadedLineage, start: Collection[str]) -> tuple[set[str], set[str]]:
    """These nodes and all that rests on them, and the ids of their records, with those that were forgotten."""
    nodes, named = set[str](), {node.removeprefix(GROUND) for node in start if node.startswith(GROUND)}
    while start:
        nodes |= loaded.below(start)
        unfollowed = set(map(id_of, nodes)) - named
        named |= unfollowed
        start = [GROUND + id for id in unfollowed]
    return nodes, named


def _counted_as(row: Row, named: Collection[str]) -> str:
    if row.origin is not None:
        return "facts"
    return "derived" if row.record.id not in named else "records" if row.state.latest else "old_versions"


def _carry_out(call: Call, job: Callable[[Writer], Done]) -> Receipt:
    return finish(call, call.write(partial(despite_damage, job), alone=True))


def despite_damage(job: Callable[[Writer], T], writer: Writer) -> T:
    writer.codec = Salvaging(writer)
    return job(writer)


def finish(call: Call, done: Done) -> Receipt:
    """Clear a committed erasure from this process and from the files, and return its receipt as it then stands."""
    pending, scrubbed, touched = done
    # The erasure has happened, so a busy or full store must not cost the caller its receipt.
    with suppress(Unavailable):
        if not copies.clear(call.runtime, call.caller.tenant, touched):
            call.write(partial(receipts.mark_scrubbed, ids=[pending.id]))
            return scrubbed
    return pending
