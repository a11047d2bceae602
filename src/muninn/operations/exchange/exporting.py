"""Exporting a tenant, as lines from which `importing` makes the same tenant in any store."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from muninn.model.export_lines import (
    FORMAT,
    ConversationLine,
    DistinctLine,
    EdgeLine,
    End,
    GhostLine,
    Header,
    HoldLine,
    Identity,
    Line,
    Link,
    MarkLine,
    PersonLine,
    RecordLine,
    RetractionLine,
    SettingLine,
    StateNow,
    Vectors,
    written,
)
from muninn.model.projects import is_project
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.embedding_model import parse
from muninn.operations.exchange import portable_digests
from muninn.operations.paging import PAGE, cursor_at, not_a_cursor, parse_cursor
from muninn.operations.trust.loaded_lineage import origin_nodes
from muninn.store import export_rows
from muninn.store.encoding import NO_SPACE
from muninn.store.reader import Reader
from muninn.store.tables import (
    audit,
    candidates,
    extractions,
    holds,
    import_marks,
    lineage,
    links,
    person_attributes,
    retraction_rows,
    rows,
    spaces,
    tenants,
)

Step = tuple[list[Line], str]
"""Some lines, and the place to go on from; "" when there are no more of their kind."""

_CURSOR = re.compile(r"([0-9])/([0-9]{1,18})/([0-9]{1,18})/([\w.@:-]{0,200})")


@operation("admin", "admin")
def export(call: Call, cursor: str | None) -> Page[dict[str, Any]]:
    """Everything in the tenant, as lines for `import_`: all agents' and people's records, in every version.

    The lines are not encrypted. Writers are not held up, and the last line tells whether any wrote meanwhile.
    """
    if not cursor:
        call.runtime.trail.flush(call.caller.tenant)
    lines: list[Line] = [] if cursor else [_header(call)]
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        part, count, log_length, place = (
            _parse(cursor) if cursor else (0, 0, export_rows.log_length(reader), "")
        )
        more, place = _PARTS[part](reader, place)
        lines += more
        part, count = part if place else part + 1, count + len(lines)
        if done := part == len(_PARTS):
            lines.append(End(lines=count, changed=export_rows.log_length(reader) != log_length))
    return Page(list(map(written, lines)), None if done else f"{part}/{count}/{log_length}/{place}")


def lines_of(reader: Reader) -> Iterator[Line]:
    """Yield the lines of an export that come between its header and its end."""
    return _lines(reader, *_PARTS)


def holds_and_marks(reader: Reader) -> Iterator[Line]:
    """What must not be deleted, and what must not be stored again."""
    return _lines(reader, _holds, _marks)


def _lines(reader: Reader, *parts: Callable[[Reader, str], Step]) -> Iterator[Line]:
    for part in parts:
        lines, place = part(reader, "")
        yield from lines
        while place:
            lines, place = part(reader, place)
            yield from lines


def _parse(cursor: str) -> tuple[int, int, int, str]:
    if not (found := _CURSOR.fullmatch(cursor)) or int(found[1]) >= len(_PARTS):
        raise not_a_cursor()
    return int(found[1]), int(found[2]), int(found[3]), found[4]


def _header(call: Call) -> Header:
    model = parse(call.survey.model).get("settings", {})
    return Header(
        format=FORMAT,
        tenant=call.caller.tenant,
        exported_at=from_micros(call.now),
        own_vectors=(model.get("model"), model["dimension"]) if model.get("provider") == "none" else None,
        masking_secret=call.policy.secret if call.settings.masking.strategy == "hash" else None,
    )


def _settings(reader: Reader, place: str) -> Step:
    return [
        SettingLine(name=name, value=value) for name, value in sorted(tenants.settings(reader).items())
    ], ""


def _people(reader: Reader, place: str) -> Step:
    found = spaces.members_after(reader, place, PAGE, with_projects=True)
    lines: list[Line] = [_person(reader, list(own)) for _, own in groupby(found, lambda each: each.person)]
    return lines, found[-1].person if found else ""


def _person(reader: Reader, own: list[spaces.Member]) -> PersonLine:
    order = [each.space for each in own]
    given = person_attributes.of(reader, order)
    identities = [
        Identity(
            identifier=each.identifier,
            created_at=from_micros(each.created_at),
            first_person=each.first_person or None,
            attributes={
                key: (from_micros(at), value) for key, (at, value) in given.get(each.space, {}).items()
            },
        )
        for each in own
    ]
    linked = []
    for space, other, linked_by, actor, at in links.among(reader, order) if len(own) > 1 else ():
        first, second = sorted((order.index(space), order.index(other)))
        linked.append(Link(between=(first, second), linked_by=linked_by, actor=actor, at=from_micros(at)))
    return PersonLine(
        type="project" if is_project(own[0].person) else "person",
        id=own[0].person,
        identities=identities,
        links=tuple(linked),
    )


def _distinct(reader: Reader, place: str) -> Step:
    """Export the pairs of people who were told apart. Mere proposals are left out, since upkeep finds them again."""
    found = candidates.page(
        reader, "rejected", parse_cursor(place, 3) if place else (candidates.WHOLE + 1, 0, 0), PAGE
    )
    lines: list[Line] = []
    for space, other, _, score, at, evidence in found:
        first, second = sorted((_identifier(reader, space), _identifier(reader, other)))
        lines.append(
            DistinctLine(
                identifiers=(first, second), score=score, at=from_micros(at), evidence=tuple(evidence)
            )
        )
    return lines, cursor_at(found[-1].score, *found[-1][:2]) if len(found) == PAGE else ""


def _identifier(reader: Reader, space: int) -> spaces.Identifier:
    identifier = spaces.identifier_of(reader, space)
    assert identifier, "only the workspace has none"
    return identifier


def _holds(reader: Reader, place: str) -> Step:
    """Export the legal holds. They come before the records, which upkeep could otherwise delete as they arrive."""
    lines: list[Line] = [
        HoldLine(
            identifiers=sorted((spaces.identifier_of(reader, space) for space in held - {NO_SPACE}), key=str),
            **hold.model_dump(exclude={"person"}),
        )
        for hold, held in holds.every(reader)
    ]
    return lines, ""


def _retractions(reader: Reader, place: str) -> Step:
    found = retraction_rows.retractions(reader, place, PAGE)
    lines: list[Line] = [RetractionLine(**each.model_dump(exclude={"target", "examples"})) for each in found]
    return lines, found[-1].id if len(found) == PAGE else ""


def _records(reader: Reader, place: str) -> Step:
    description, generation = tenants.current_model(reader)
    space, seq = parse_cursor(place or "0.0", 2)
    found = export_rows.rows_after(reader, space, seq, PAGE, generation)
    parents, model = _parents(reader, found), parse(description).get("identity", "")
    lines = [
        line
        for _, own in groupby(found, lambda row: row.space)
        for line in _lines_of_space(reader, list(own), parents, model, generation)
    ]
    return lines, cursor_at(found[-1].space, found[-1].seq) if len(found) == PAGE else ""


def _parents(reader: Reader, found: list[Row]) -> dict[str, list[str]]:
    """Return each row's parents by its node, apart from those that follow from the record's own source."""
    records = {lineage.node_of(row.record): row.record for row in found}
    implied = {
        (origin, node)
        for node, record in records.items()
        if record.source
        for origin in origin_nodes(reader, record.source)
    }
    parents: dict[str, list[str]] = {node: [] for node in records}
    for parent, child in portable_digests.exported(reader, {*lineage.edges_to(reader, records)} - implied):
        parents[child].append(parent)
    return parents


def _lines_of_space(
    reader: Reader, found: list[Row], parents: dict[str, list[str]], model: str, generation: int
) -> Iterator[Line]:
    """Edges come before their record, so that an import which stops anywhere leaves a sound store."""
    space, seqs = spaces.by_id(reader, found[0].space), {row.seq for row in found}
    assert space
    identifier = spaces.identifier_of(reader, space.id)
    earlier = rows.at(reader, space.id, {row.origin for row in found if row.origin} - seqs)
    nodes = {row.seq: lineage.node_of(row.record) for row in (*earlier, *found)}
    reads = audit.reads_of(reader, {row.record.id for row in found})
    bare = {row.seq for row in found if row.origin is None and row.embedding.vectors is None}
    settled = export_rows.of_generation(reader, space.id, bare, generation) if bare else set()
    queued = extractions.states(reader, space.id, seqs)
    for row in found:
        node, (spans, vectors) = nodes[row.seq], row.embedding
        read = reads.get(row.record.id) if row.state.latest else None
        topics = tuple(parent for parent in parents[node] if parent.startswith(portable_digests.TOPICS))
        yield from (EdgeLine(parent=parent, child=node) for parent in parents[node] if parent not in topics)
        yield RecordLine.model_construct(
            person=space.person or None,
            identifier=identifier,
            record=row.record,
            state=StateNow.of(row.state),
            episode=nodes[row.origin] if row.origin else None,
            embedding=None if vectors is None else Vectors(model=model, spans=spans, int8=vectors.tobytes()),
            keywords_only=row.seq in settled,
            topics=topics,
            reads=(read.times, from_micros(read.last_read)) if read else None,
            extraction=None if row.seq not in queued else "done" if queued[row.seq] == "done" else "waiting",
        )


def _ghosts(reader: Reader, place: str) -> Step:
    found = export_rows.ghosts_after(reader, place, PAGE)
    lines: list[Line] = [
        GhostLine(
            node=node,
            identifier=spaces.identifier_of(reader, space),
            author=author,
            stored_at=from_micros(stored_at),
            trust=trust,
        )
        for node, space, author, stored_at, trust in found
    ]
    return lines, found[-1][0] if len(found) == PAGE else ""


def _conversations(reader: Reader, place: str) -> Step:
    space, _, id = place.partition(":")
    found = export_rows.conversations_after(reader, parse_cursor(space or "0", 1)[0], id, PAGE)
    lines: list[Line] = [
        ConversationLine(
            id=each.id,
            identifier=spaces.identifier_of(reader, each.space),
            digests=tuple(portable_digests.exported_digest(reader, digest) for digest in each.digests),
            turns=each.turns,
            used_at=from_micros(each.used_at),
            marks=each.marks,
        )
        for each in found
    ]
    return lines, f"{found[-1].space}:{found[-1].id}" if len(found) == PAGE else ""


def _marks(reader: Reader, place: str) -> Step:
    found = import_marks.after(reader, place, PAGE)
    lines: list[Line] = [MarkLine(digest=portable_digests.exported_digest(reader, each)) for each in found]
    return lines, found[-1] if len(found) == PAGE else ""


def _other_edges(reader: Reader, place: str) -> Step:
    """Export the edges that lead to a deleted version, or to a retracted source."""
    children = export_rows.children_after(reader, place, 10 * PAGE)
    others = {*children} - export_rows.nodes_of(reader, {*map(lineage.id_of, children)})
    edges = portable_digests.exported(reader, lineage.edges_to(reader, others))
    return [EdgeLine(parent=parent, child=child) for parent, child in edges], children[-1] if children else ""


_PARTS: tuple[Callable[[Reader, str], Step], ...] = (
    _settings,
    _people,
    _distinct,
    _holds,
    _retractions,
    _records,
    _ghosts,
    _other_edges,
    _conversations,
    _marks,
)
