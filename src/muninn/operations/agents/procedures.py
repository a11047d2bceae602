"""Procedural memory: named routines, their versions, and how well each has worked.

A procedure is a keyed record. An outcome is a row that hangs from one of its versions, as a fact does from its
episode, so it is kept out of recall and shares that version's readers and fate.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import StrictBool

from muninn.model.errors import Conflict, Forbidden, NotFound
from muninn.model.inputs import (
    Fields,
    Limit,
    Metadata,
    Name,
    Names,
    Phrase,
    Query,
    Readers,
    Source,
    Vector,
    Version,
    checked_content,
)
from muninn.model.procedures import FoundProcedure, Procedure, Steps, Tally, read_routine, write_routine
from muninn.model.records import Record, Trust, least_trust, new_id
from muninn.model.results import Forgotten
from muninn.model.rows import NO_EMBEDDING, Row
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding import recall
from muninn.operations.visible import holders, named_by, present, reach, readers_of, sees
from muninn.operations.writing import forget
from muninn.operations.writing.analysis import analyse
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.drafts import Drafting, masker_of
from muninn.operations.writing.screening import may_promote
from muninn.operations.writing.versions import via_of
from muninn.store.reader import Reader
from muninn.store.tables import lineage, rows
from muninn.store.writer import Writer

_KEY = "procedure:"
_TRACK_RECORD = 0.5
"""The most that outcomes add to a score, as a share of it."""
_CANDIDATES_PER_RESULT = 3
"""More hits are recalled than are asked for, since the procedures' outcomes then reorder them."""


@operation("writer", "procedures")
def save(
    call: Call,
    name: Name,
    steps: Steps,
    *,
    description: Phrase | None = None,
    visibility: Readers | None = None,
    trust: Trust | None = None,
    source: Source | None = None,
    derived_from: Names | None = None,
    metadata: Metadata | None = None,
    if_version: Version | None = None,
    vector: Vector | None = None,
) -> Procedure:
    """Store a routine, or the next version of the one with this name, whose visibility it then keeps."""
    existing = holders(call, call.reader, call.space_ids(), _KEY + name)
    fields: Fields = {
        "visibility": visibility,
        "trust": trust,
        "source": source,
        "derived_from": derived_from,
    }
    fields |= {"metadata": metadata, "if_version": if_version, "vector": vector}
    if visibility is None and existing:
        fields["visibility"] = readers_of(present(existing[-1]))
    return _write(call, name, checked_content(write_routine(name, description or "", steps)), fields)


@operation("writer", "procedures")
def revert(call: Call, name: Name, version: Version) -> Procedure:
    """Make an earlier version's steps the next version. Its count of outcomes starts again."""
    current = _holder(call, call.reader, name)
    old = _version(call, call.reader, current, version)
    record = old.record
    fields: Fields = {
        "visibility": readers_of(present(current)),
        "if_version": current.record.version,
        "source": record.source,
    }
    fields |= {"metadata": record.metadata, "vector": list(record.vector) if record.vector else None}
    fields["trust"] = least_trust(old.state.trust, call.caller.highest_trust)
    return _write(call, name, record.content, fields, copy_of=old)


@operation("writer", "procedures")
def record_outcome(
    call: Call, name: Name, success: StrictBool, *, version: Version | None = None, note: Phrase | None = None
) -> Procedure:
    """Record one run of a procedure: of its current version, unless another is named."""
    content = masker_of(call).text(note)[0] if note else "Succeeded" if success else "Failed"
    agent, generation = call.caller.agent, call.survey.generation
    space = _holder(call, call.reader, name).space

    def job(writer: Writer) -> Row:
        writer.lock_with(space)
        row = _version(call, writer, _holder(call, writer, name), version)
        if call.caller.highest_trust == "untrusted" and row.state.trust != "untrusted":
            raise Forbidden("An untrusted caller cannot record the outcome of a trusted procedure.")
        now = from_micros(writer.now)
        shared: dict[str, Any] = {
            field: getattr(row.record, field) for field in ("agent", "visibility", "trust", "tier")
        }
        outcome = Record(
            id=new_id(writer.now),
            content=content,
            at=now,
            stored_at=now,
            editor=None if agent == row.record.agent else agent,
            via=via_of(call, writer, row),
            derived_from=(row.record.id,),
            metadata={"success": success},
            **shared,
        )
        writer.append(row.space, outcome, row.state._replace(latest=True), NO_EMBEDDING, generation, row.seq)
        return row

    return _described(call, [call.write(job)])[0]


@operation("reader", "procedures")
def get(call: Call, name: Name, *, version: Version | None = None) -> Procedure:
    """A procedure's current version, or the one that is named."""
    return _described(call, [_version(call, call.reader, _holder(call, call.reader, name), version)])[0]


@operation("reader", "procedures")
def history(call: Call, name: Name) -> list[Procedure]:
    """Each version, oldest first."""
    return _described(call, _versions(call, [_holder(call, call.reader, name).record.id]))


@operation("reader", "procedures")
def outcomes(call: Call, name: Name, *, version: Version | None = None) -> list[Record]:
    """The runs of one version, oldest first. Each has its note as content, and `success` in its metadata."""
    row = _version(call, call.reader, _holder(call, call.reader, name), version)
    return [present(outcome) for outcome in _outcomes(call, [row])]


@operation("reader", "procedures")
def list_(call: Call, *, include_workspace: bool | None = None) -> list[Procedure]:
    """The current version of each, by name."""
    found = rows.procedures(call.reader, call.space_ids(include_workspace=include_workspace))
    visible = [row for row in found if sees(call, row) and row.state.status != "retracted"]
    return sorted(_described(call, visible), key=lambda procedure: procedure.name)


@operation("reader", "procedures")
def find_(
    call: Call,
    task: Query,
    *,
    limit: Limit = 3,
    vector: Vector | None = None,
    include_workspace: bool | None = None,
) -> list[FoundProcedure]:
    """The procedures for a task, best first. Between two that fit alike, the one that has worked comes first."""
    options: dict[str, Any] = {"vector": vector, "include_workspace": include_workspace}
    hits = recall.recall.function(
        call, task, limit=_CANDIDATES_PER_RESULT * limit, tiers=["procedural"], **options
    )
    by_id = {hit.id: hit for hit in hits}
    found = []
    for procedure in _described(call, [row for row in rows.latest(call.reader, by_id) if sees(call, row)]):
        hit = by_id[procedure.record.id]
        # One success in two is assumed beforehand, so that a single run decides little.
        rate = (procedure.successes + 1) / (procedure.successes + procedure.failures + 2)
        breakdown = {**hit.breakdown, "track_record": _TRACK_RECORD * hit.score * rate}
        found.append(
            FoundProcedure(
                **dict(procedure), score=sum(breakdown.values()), breakdown=breakdown, weak=hit.weak
            )
        )
    return sorted(found, key=lambda each: (each.weak, -each.score))[:limit]


@operation("writer", "procedures")
def delete(call: Call, name: Name) -> Forgotten:
    """Forget a procedure, with its versions and outcomes. A project can delete only its own by name."""
    if (row := _holder(call, call.reader, name)).space not in call.space_ids():
        raise NotFound(f"This project has no procedure {name!r}. Delete it from the general memory.")
    return forget.forget.function(call, row.record.id)


def _write(call: Call, name: str, content: str, fields: Fields, copy_of: Row | None = None) -> Procedure:
    draft = Drafting(call).draft(content, {**fields, "tier": "procedural", "key": _KEY + name})
    (draft,) = analyse(call, [draft])
    model, within = call.model, reach(call, include_workspace=True)

    def job(writer: Writer) -> Row:
        if copy_of and [row.state for row in rows.at(writer, copy_of.space, [copy_of.seq])] != [
            copy_of.state
        ]:
            raise Conflict(f"Version {copy_of.record.version} of {name!r} has just changed. Try again.")
        commit = Commit(
            call, writer, writer.lock_or_create(call.identifier), model.confirm(writer, [draft.embedding])
        )
        record = commit.remember(commit.screen([draft])[0], within).record
        if copy_of:
            writer.link([(lineage.node_of(copy_of.record), lineage.node_of(record))])
        return rows.numbered(writer, record.id, [record.version])[0]

    return _described(call, [call.write(job, alone=may_promote([draft]))])[0]


def _holder(call: Call, reader: Reader, name: str) -> Row:
    if not (found := named_by(call, reader, _KEY + name)):
        raise NotFound(f"There is no procedure {name!r}.")
    return found


def _version(call: Call, reader: Reader, current: Row, version: int | None) -> Row:
    for row in (
        [current] if version is None else rows.numbered(reader, current.record.id, [min(version, 2**31 - 1)])
    ):
        if sees(call, row) and row.state.status != "retracted":
            return row
    raise NotFound(f"This procedure has no version {version}, or it was retracted.")


def _versions(call: Call, ids: Sequence[str]) -> list[Row]:
    return [
        row for row in rows.versions(call.reader, ids) if sees(call, row) and row.state.status != "retracted"
    ]


def _outcomes(call: Call, versions: Sequence[Row]) -> list[Row]:
    found = rows.extracted_from(call.reader, versions)
    return [row for row in found if row.record.tier == "procedural" and row.state.status != "retracted"]


def _described(call: Call, wanted: Sequence[Row]) -> list[Procedure]:
    versions = _versions(call, [row.record.id for row in wanted])
    ids = {row.place: row.record.id for row in versions}
    counts: Counter[tuple[object, bool]] = Counter()
    for outcome in _outcomes(call, versions):
        place, success = (outcome.space, outcome.origin or 0), outcome.record.metadata.get("success") is True
        counts.update([(place, success), (ids[place], success)])
    described = []
    for row in wanted:
        record, place = present(row), row.place
        routine = read_routine(record.content)
        described.append(
            Procedure(
                name=record.key.removeprefix(_KEY) if record.key else routine.name,
                version=record.version,
                description=routine.description,
                steps=routine.steps,
                successes=counts[place, True],
                failures=counts[place, False],
                overall=Tally(successes=counts[record.id, True], failures=counts[record.id, False]),
                record=record,
            )
        )
    return described
