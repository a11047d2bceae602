"""Edits made through one of a person's identifiers to a record of another, once the two are unlinked.

While they are one person, such an edit is the record's next version, and names its identifier in `via`. Afterwards
it would show one person what the other said, so it goes where all else written through that identifier is.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from muninn.model.ids import new_id
from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.operations.privacy.holds import refuse_if_held
from muninn.operations.trust.reassessment import reassessing, revive
from muninn.store import erasure
from muninn.store.tables import extractions, lineage, rows
from muninn.store.tables.lineage import DOUBTED, WITNESS, node_of
from muninn.store.writer import Writer

_TELLING = ("speaker", "session", "channel")


def return_edits(writer: Writer, own: Collection[int], others: Mapping[str, int]) -> None:
    """`others` are the spaces that have left, by the ids of their identifiers. The transaction must run alone."""
    for head in rows.edited(writer, own):
        versions = rows.versions(writer, [head.record.id])
        undone, moving, text, is_foreign = list[Row](), dict[int, list[Row]](), "", False
        for row in versions:
            space, is_reworded = others.get(row.record.via or ""), row.record.content != text
            # A later change of a field alone still carries the other's text.
            text, is_foreign = row.record.content, bool(space) if is_reworded else is_foreign
            if space or is_foreign:
                undone.append(row)
            if space and is_reworded:
                moving.setdefault(space, []).append(row)
        if undone:
            _undo(writer, versions, undone, moving)
            if head.record.tier != "procedural" and not head.record.item:
                _disinherit(writer, head.record.id, _without(others, versions))


def _without(others: Collection[str], versions: Sequence[Row]) -> dict[int, dict[str, Any]]:
    """By version, the fields that may tell of a person, had no edit through `others` set them."""
    found, fields, metadata = dict[int, dict[str, Any]](), dict[str, Any](), dict[str, Any]()
    before: Record | None = None
    for record in (row.record for row in versions):
        if record.via not in others:
            was = before.metadata if before else {}
            metadata = {
                key: value for key, value in metadata.items() if key in record.metadata or key not in was
            } | {key: value for key, value in record.metadata.items() if (key, value) not in was.items()}
            fields |= {
                name: getattr(record, name)
                for name in (*_TELLING, "source")
                if getattr(record, name) != getattr(before, name, None)
            }
        found[record.version] = {**dict.fromkeys((*_TELLING, "source")), **fields, "metadata": metadata}
        before = record
    return found


def _disinherit(writer: Writer, id: str, own: Mapping[int, Mapping[str, Any]]) -> None:
    """Store again each version that is left, and its facts, if it has inherited a field from an undone edit."""
    for row in rows.versions(writer, [id]):
        changes = {
            name: value
            for name, value in own[row.record.version].items()
            if getattr(row.record, name) != value
        }
        if not changes:
            continue
        generation = rows.generation_of(writer, row)
        (row,) = rows.at(writer, row.space, [row.seq], generation)
        facts = rows.extracted_from(writer, [row])
        writer.remove([row, *facts], "forget")
        extractions.drop(writer, row.space, [row.seq])
        record = row.record.model_copy(update=changes)
        copy = writer.append(row.space, record, row.state, row.embedding, generation)
        changes.pop("source", None)
        for fact in facts:
            stated = fact.record.model_copy(update=changes)
            writer.append(row.space, stated, fact.state, fact.embedding, generation, copy.seq)


def _undo(writer: Writer, versions: list[Row], undone: list[Row], moving: Mapping[int, list[Row]]) -> None:
    doomed = [*undone, *rows.extracted_from(writer, undone)]
    refuse_if_held(writer, rows=doomed, tell_why=False)
    kept = [row for row in versions if row not in undone]
    copies = [copy for space, edits in moving.items() for copy in _copy(writer, edits, space, kept)]
    nodes = [node_of(row.record) for row in doomed]
    # The record's next version may take one of these numbers, so nothing can go on pointing at them.
    for row in doomed:
        children = {child for _, child in lineage.edges_from(writer, [node_of(row.record)])} - {*nodes}
        edit = next(each for each in undone if each.seq == (row.origin or row.seq))
        if base := _base_of(edit, kept):
            writer.link((node_of(base), child) for child in children)
    lineage.unlink(writer, nodes)
    with reassessing(writer, doomed):
        writer.delete(doomed, "forget")
        extractions.drop(writer, undone[0].space, [row.seq for row in undone])
        erasure.wipe_nodes(writer, nodes)
        revive(writer, [*undone, *copies])


def _base_of(edit: Row, kept: Sequence[Row]) -> Record | None:
    """None if retention has deleted it."""
    return next((row.record for row in reversed(kept) if row.record.version < edit.record.version), None)


def _copy(writer: Writer, edits: Sequence[Row], space: int, kept: Sequence[Row]) -> list[Row]:
    """Store the edits as the versions of a new record, with their facts and lineage."""
    id, old_id = new_id(writer.now), edits[0].record.id
    copies, renamed = list[Row](), dict[str, str]()
    for version, edit in enumerate(edits, 1):
        generation = rows.generation_of(writer, edit)
        (edit,) = rows.at(writer, edit.space, [edit.seq], generation)
        own = _own_part(edit.record, _base_of(edit, kept))
        record = edit.record.model_copy(
            update={**own, "id": id, "version": version, "via": None, "concurrent": ()}
        )
        copies.append(copy := writer.append(space, record, edit.state, edit.embedding, generation))
        renamed[node_of(edit.record)] = node_of(record)
        for fact in rows.extracted_from(writer, [edit]):
            stated = fact.record.model_copy(update={**own, "id": new_id(writer.now), "derived_from": (id,)})
            writer.append(space, stated, fact.state, fact.embedding, generation, copy.seq)
            renamed[node_of(fact.record)] = node_of(stated)
    for edge in {*lineage.edges_to(writer, renamed), *lineage.edges_from(writer, renamed)}:
        parent, child = (renamed.get(node, node) for node in edge)
        for kind in (DOUBTED, WITNESS):
            if parent.startswith(kind):
                (parent,) = lineage.counterparts([parent], kind, [space])
        if old_id not in (lineage.id_of(parent), lineage.id_of(child)):
            writer.link([(parent, child)])
    return copies


def _own_part(edit: Record, base: Record | None) -> dict[str, object]:
    """The fields that may tell of a person, less what the edit only inherited."""
    if base is None or edit.tier == "procedural":
        return {}
    inherited = [name for name in _TELLING if getattr(edit, name) == getattr(base, name)]
    metadata = {
        key: value for key, value in edit.metadata.items() if (key, value) not in base.metadata.items()
    }
    return {**dict.fromkeys(inherited), "metadata": edit.metadata if edit.item else metadata}
