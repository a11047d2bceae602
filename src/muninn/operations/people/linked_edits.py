"""Sorting out the records that both sides of an unlink have written to.

While they are one person, a write through either identifier builds on what the other wrote. Each version names its
identifier, by its space or in `via`. So the versions are replayed in order, and each side is left with its own.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, LiteralString

from muninn.model.access import SHARED, audience_of, common_audience, visibility_of
from muninn.model.procedures import read_routine
from muninn.model.records import Record, new_id, status_for
from muninn.model.rows import NO_EMBEDDING, Embedding, Row, State
from muninn.model.times import NEVER, micros
from muninn.operations.people.own_versions import Version, has_same_text, metadata_alone, own_version
from muninn.operations.trust.holds import refuse_if_held
from muninn.operations.trust.loaded_lineage import LoadedLineage, origin_nodes
from muninn.operations.trust.reassessment import Reassessment, reassessing
from muninn.operations.trust.supersession import repair_versions
from muninn.store import erasure
from muninn.store.tables import extractions, lineage, rows
from muninn.store.tables.lineage import DOUBTED, WITNESS, id_of, node_of
from muninn.store.tables.spaces import Member
from muninn.store.writer import NOT_EMBEDDED, Writer
from muninn.text.tokens import split_passages

_OF_EPISODE = ("agent", "visibility", "expires_at", "speaker", "session", "channel", "metadata")
"""The fields that a fact has from the version that states it."""


class Sides:
    """The identifiers of a person who is being split in two. A side is True if it is the one that leaves."""

    def __init__(self, members: Sequence[Member], leaving: Collection[int], linked_at: int) -> None:
        self.ids = {member.space: member.first_person for member in members}
        self._spaces = {id: space for space, id in self.ids.items()}
        self.leaving = leaving
        self.linked_at = linked_at

    def writer_of(self, row: Row) -> int:
        """The space of the identifier through which a row was written."""
        return self._spaces.get(row.record.via or "", row.space)

    def of(self, row: Row) -> bool:
        return self.writer_of(row) in self.leaving

    def is_astray(self, row: Row) -> bool:
        """Whether it is stored with the other side."""
        return self.of(row) != (row.space in self.leaving)

    def via(self, row: Row, space: int) -> str | None:
        """The row's `via`, once it is stored in this space."""
        return None if (writer := self.writer_of(row)) == space else self.ids[writer]


@dataclass(slots=True, eq=False)
class _Step:
    """One stored version, and what becomes of it."""

    row: Row
    hanging: list[Row]
    """Its facts, and the outcomes of a procedure."""
    parents: list[str]
    written: Version
    own: Version
    basis: "_Step | None" = None
    """The step of the same side that `own` builds on."""
    previous: "_Step | None" = None
    """The last step of the same side that is stored."""
    rival: "_Step | None" = None
    """The last step of the other side that is stored."""
    space: int | None = None
    """Where `own` is stored. None if nothing in it is its writer's own."""
    children: list[str] = field(default_factory=list)

    @property
    def node(self) -> str:
        return node_of(self.own.record)

    @property
    def is_changed(self) -> bool:
        said = [
            (each.record, [fact.record.claim for fact in each.facts]) for each in (self.own, self.written)
        ]
        same_origins = {*self.own.origins} == {*self.written.origins}
        return self.space != self.row.space or said[0] != said[1] or not same_origins


def return_edits(writer: Writer, sides: Sides) -> None:
    """The transaction must run alone, and each side must be a person of its own already."""
    for ids in _histories(writer, sides):
        versions = rows.versions(writer, ids)
        hanging = rows.extracted_from(writer, versions)
        outcomes = [row for row in hanging if row.record.tier == "procedural"]
        if len({sides.of(row) for row in (*versions, *outcomes)}) > 1 or any(map(sides.is_astray, versions)):
            _store(writer, sides, _replay(writer, sides, versions, hanging))


def _histories(writer: Writer, sides: Sides) -> Iterator[set[str]]:
    """Group the ids of the records that may have been edited by both sides. Those that share a key go together."""

    def those(condition: LiteralString) -> list[Row]:
        own = "space = :space AND " + condition
        return [row for space in sides.ids for row in rows.select(writer, own, space=space)]

    # An edit that is not the latest version, as after its retraction, has had its state changed.
    edits = (*rows.edited(writer, sides.ids), *those("restated = 1 AND version > 1"))
    edited = {row.record.id: row.record.key for row in edits}
    keyed: dict[object, list[Row]] = {}
    for row in those("key_digest IS NOT NULL AND latest = 1"):
        keyed.setdefault((row.record.key, row.state.audience, row.state.trust), []).append(row)
    yield from ({id} for id, key in edited.items() if key is None)
    for heads in keyed.values():
        if len(heads) > 1 or heads[0].record.id in edited or heads[0].record.tier == "procedural":
            yield {row.record.id for row in heads}


def _replay(writer: Writer, sides: Sides, versions: list[Row], hanging: list[Row]) -> list[_Step]:
    """Work out each side's own versions, and where they go."""
    steps = _steps(writer, versions, hanging)
    by_node = {node_of(step.row.record): step for step in steps}
    stored: dict[bool, _Step] = {}
    for position, step in enumerate(steps):
        row, side = step.row, sides.of(step.row)
        step.previous, step.rival = stored.get(side), stored.get(not side)
        bases = (by_node[each] for each in step.parents if each in by_node and id_of(each) == row.record.id)
        base = next(bases, None)
        before = base or next(_read_by(steps, position), None)
        if before and (base or micros(row.record.stored_at) >= sides.linked_at):
            follows_own = sides.of(before.row) == side
            earlier = (each for each in _read_by(steps, position) if sides.of(each.row) == side)
            step.basis = before if follows_own else next(earlier, None)
            own = step.basis.own if step.basis else None
            # A write that gives the whole of the other side's text again, and no more, says it anew.
            if base or follows_own or not has_same_text(row.record, before.row.record):
                step.own = own_version(step.written, before.written, own, is_edit=base is not None)
        if not sides.is_astray(row):
            if not step.own.record.content:  # All earlier versions of this side have been deleted.
                step.own = step.written
            step.space = row.space
        elif step.own.record.content:
            _rehome(writer, sides, step, steps[position + 1 :])
        if step.space is not None:
            stored[side] = step
    for side, step in {
        sides.of(step.row): step for step in steps if step.row.state.status != "retracted"
    }.items():
        if side not in stored and step.own.record.metadata:
            step.own = metadata_alone(step.own)
            _rehome(writer, sides, step, ())
    return steps


def _read_by(steps: list[_Step], position: int) -> Iterator[_Step]:
    """Return the earlier steps that one may have built on, the latest first. An active one ignores the retracted."""
    is_retracted = steps[position].row.state.status == "retracted"
    earlier = (steps[each] for each in reversed(range(position)))
    return (each for each in earlier if is_retracted or each.row.state.status != "retracted")


def _steps(writer: Writer, versions: list[Row], hanging: list[Row]) -> list[_Step]:
    """In the order in which they were written."""
    parents: dict[str, list[str]] = {node_of(row.record): [] for row in versions}
    for parent, child in lineage.edges_to(writer, parents):
        parents[child].append(parent)
    by_place: dict[object, list[Row]] = {row.place: [] for row in versions}
    for row in hanging:
        by_place[row.space, row.origin].append(row)
    steps = []
    for row in sorted(versions, key=lambda row: (row.record.stored_at, row.record.version)):
        own = parents[node_of(row.record)]
        origins = [each for each in own if lineage.is_origin(each) and id_of(each) != row.record.id]
        facts = [each for each in (row, *by_place[row.place]) if each.record.claim]
        written = Version(row.record, facts, origins, row)
        steps.append(_Step(row, by_place[row.place], own, written, written))
    return steps


def _rehome(writer: Writer, sides: Sides, step: _Step, later: Sequence[_Step]) -> None:
    """Make an edit of the other side's record the next version of its own side's, or the first of a new one."""
    record, last = step.own.record, step.previous
    place: dict[str, Any] = {"id": new_id(writer.now), "version": 1, "concurrent": ()}
    step.space = sides.writer_of(step.row)
    if last and last.space and all(each.row.record.id != last.own.record.id for each in later):
        home, step.space = last.own.record, last.space
        place |= {
            "id": home.id,
            "version": max(home.version, rows.last_version(writer, home.id)) + 1,
            "agent": home.agent,
            "editor": None if record.author == home.agent else record.author,
            "visibility": visibility_of(home.agent, audience_of(record.agent, record.visibility)),
        }
    place["via"] = sides.via(step.row, step.space)
    step.own = replace(step.own, record=record.model_copy(update=place))


def _store(writer: Writer, sides: Sides, steps: list[_Step]) -> None:
    changed = [step for step in steps if step.is_changed]
    outcomes = [(step, row) for step in steps for row in step.hanging if row.record.tier == "procedural"]
    strays = [(step, row) for step, row in outcomes if sides.of(row) != sides.of(step.row) or not step.space]
    old = {row.place: row for step in changed for row in (step.row, *step.hanging)}
    old |= {row.place: row for _, row in strays}
    if not old:
        return
    refuse_if_held(writer, rows=old.values(), tell_why=False)
    embeddings = {step: _embedding(writer, step) for step in changed if step.space}
    waiting = {step for step in changed if _waits_for_llm(writer, step.row)}
    reused = {
        row.place
        for step in embeddings
        for row in step.own.facts
        if (row.space, row.origin) == step.row.place
    }
    dropped = [
        row for step in changed for row in step.hanging if row.record.claim and row.place not in reused
    ]
    with reassessing(writer, list(old.values())):
        _detach(writer, changed)
        writer.remove([old[place] for place in sorted(old.keys() - {row.place for row in dropped})], "forget")
        writer.delete(dropped, "forget")
        for step in changed:
            extractions.drop(writer, step.row.space, [step.row.seq])
        for step, (embedding, generation) in embeddings.items():
            row = _append(writer, sides, step, embedding, generation)
            if step in waiting:
                writer.queue_extraction(row)
        episodes = [_append_as_episode(writer, sides, step, row) for step, row in strays]
        _attach(writer, steps, changed, {node_of(row.record) for row in dropped})
        versions = _settle(writer, steps)
        Reassessment(writer, [*versions, *episodes], writer.now).apply(writer)


def _waits_for_llm(writer: Writer, row: Row) -> bool:
    return extractions.states(writer, row.space, [row.seq]).get(row.seq, "done") != "done"


def _embedding(writer: Writer, step: _Step) -> tuple[Embedding, int]:
    """Return a version's embedding and its generation. No model runs in a transaction, so a new text waits for
    vectors.
    """
    source = step.own.embedded or step.row
    generation = rows.generation_of(writer, source)
    embedding = rows.at(writer, source.space, [source.seq], generation)[0].embedding
    if source.record.content == step.own.record.content:
        return embedding, generation
    spans = split_passages(step.own.record.content)
    if embedding.vectors is None:
        return Embedding(spans, None), generation
    if source.record.vector:
        return Embedding(spans, embedding.vectors[:1].repeat(len(spans), axis=0)), generation
    return Embedding(spans, None), NOT_EMBEDDED


def _append(writer: Writer, sides: Sides, step: _Step, embedding: Embedding, generation: int) -> Row:
    """Store a side's own version, with its facts and with that side's outcomes."""
    assert step.space
    record, facts, state = step.own.record, step.own.facts, step.row.state
    if record.id != step.row.record.id:
        state = state._replace(superseded_by=None)
    is_fact = record.tier == "semantic" and len(facts) == 1 and facts[0].origin is None
    record = record.model_copy(update={"claim": facts[0].record.claim if is_fact else None})
    row = _put(writer, step.space, record, state, embedding, generation)
    shared: dict[str, Any] = {name: getattr(record, name) for name in _OF_EPISODE}
    shared["derived_from"] = (record.id,)
    for fact in () if is_fact else facts:
        assert fact.record.claim
        if (fact.space, fact.origin) == step.row.place:
            stated = fact.record.model_copy(update=shared)
            own_state = fact.state if step.space == fact.space else state
        else:
            said: dict[str, Any] = {
                name: getattr(fact.record, name) for name in ("claim", "at", "importance")
            }
            said |= {"content": fact.record.claim.text, "trust": record.trust, "editor": record.editor}
            stated = Record(
                id=new_id(writer.now), tier="semantic", stored_at=record.stored_at, **said, **shared
            )
            own_state = state
        _put(writer, step.space, stated, own_state._replace(latest=True), NO_EMBEDDING, generation, row.seq)
    for outcome in step.hanging:
        if outcome.record.tier == "procedural" and sides.of(outcome) == sides.of(step.row):
            moved = {"derived_from": (record.id,), "via": sides.via(outcome, step.space)}
            stated = outcome.record.model_copy(update=moved)
            _put(writer, step.space, stated, outcome.state, NO_EMBEDDING, generation, row.seq)
    return row


def _put(
    writer: Writer,
    space: int,
    record: Record,
    state: State,
    embedding: Embedding,
    generation: int,
    origin: int | None = None,
) -> Row:
    """Append a row as it was first written, and then give it its state. Those that changed are looked up as such."""
    first = State(status_for(record.trust), record.trust, *state[2:4])
    row = writer.append(space, record, first, embedding, generation, origin)
    return writer.restate(row, "replace", **state._asdict())


def _append_as_episode(writer: Writer, sides: Sides, step: _Step, outcome: Row) -> str:
    """The run of a version that its side does not keep becomes an episode, whose node is returned."""
    content = f"{read_routine(step.row.record.content).name}: {outcome.record.content}"
    changes = {"content": content, "tier": "episodic", "derived_from": (), "via": None}
    record = outcome.record.model_copy(update=changes)
    state = State(status_for(record.trust), record.trust, outcome.state.audience)
    embedding = Embedding(split_passages(content), None)
    writer.append(sides.writer_of(outcome), record, state, embedding, NOT_EMBEDDED)
    return node_of(record)


def _detach(writer: Writer, changed: list[_Step]) -> None:
    """Take the changed versions out of the lineage, and note what was derived from them."""
    by_node = {node_of(step.row.record): step for step in changed}
    for parent, child in lineage.edges_from(writer, by_node):
        by_node[parent].children.append(child)
    lineage.unlink(writer, by_node)
    erasure.wipe_nodes(writer, by_node)


def _attach(writer: Writer, steps: list[_Step], changed: list[_Step], dropped: Collection[str]) -> None:
    """Link each side's versions to their own parents, and to what was derived from any words of theirs."""
    history = {node_of(step.row.record): step for step in steps}
    kept = {node_of(step.row.record): step for step in steps if step.space}
    for node, step in kept.items():
        record, bases = step.own.record, [each for each in step.parents if id_of(each) == id_of(node)]
        if step.is_changed:
            topics = [each for each in step.parents if each.startswith((DOUBTED, WITNESS))]
            parents = [each for each in step.parents if not lineage.is_origin(each) and each not in topics]
            parents += [*step.own.origins, *(origin_nodes(writer, record.source) if record.source else ())]
            for topic in topics:
                parents += lineage.counterparts([topic], topic.partition(":")[0] + ":", [step.space or 0])
            writer.link((parent, step.node) for parent in parents)
        basis = step.basis
        while basis and not basis.space:
            basis = basis.basis
        for base in bases:
            if basis and basis.own.record.id == record.id:
                writer.link([(basis.node, step.node)])
            elif base not in history and step.node == node:
                writer.link([(base, node)])
    for step in changed:
        facts = {node_of(row.record) for row in step.hanging}
        stayed = next((each for each in kept.values() if each.node.startswith(step.row.record.id)), None)
        sources = [step if step.space else step.previous]
        if step.own.record.content != step.row.record.content or step.space != step.row.space:
            sources.append(step.rival or stayed)
        for child in step.children:
            if child in history and id_of(child) == step.row.record.id:
                continue
            is_own_fact = child in facts and child not in dropped
            writer.link((each.node, child) for each in sources[: 1 if is_own_fact else 2] if each)


def _settle(writer: Writer, steps: list[_Step]) -> list[str]:
    """Give the versions that are left the readers and the ends that follow from them alone. Returns their nodes."""
    ids = {step.own.record.id for step in steps if step.space}
    versions = rows.versions(writer, ids)
    audiences: dict[str, str] = {}
    replaced = {micros(step.row.record.stored_at) for step in steps}
    for row in reversed(versions):
        record, is_last = row.record, row.record.id not in audiences
        audience = audience_of(record.agent, record.visibility)
        audiences[record.id] = common_audience(audiences.get(record.id, SHARED), audience)
        for each in (row, *rows.extracted_from(writer, [row])):
            state: dict[str, Any] = {"latest": is_last} if each is row else {}
            if each.state.audience == row.state.audience:
                state["audience"] = audiences[record.id]
            if is_last and not record.item:
                state["expires_at"] = micros(record.expires_at) if record.expires_at else NEVER
            # `repair_versions` ends again those that a version of their own side replaces.
            if each.state.ended_at in replaced and each.state.superseded_by is None:
                state |= {"ended_at": NEVER, "valid_until": NEVER}
            writer.restate(each, "replace", **state)
    loaded = LoadedLineage(writer)
    loaded.load(ids)
    for node, mended in repair_versions(loaded, ids, writer.now):
        loaded.rows[node] = writer.restate(loaded.rows[node], "replace", **mended._asdict())
    return [node_of(row.record) for row in versions]
