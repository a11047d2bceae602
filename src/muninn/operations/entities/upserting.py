"""Upserting into the graph: working out what is new, and storing only that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from muninn.model.access import common_audience
from muninn.model.claims import ANY_TYPE, Entity, displaces, make_claim, named, slot_of, value_of
from muninn.model.errors import Conflict, InvalidInput
from muninn.model.graph import (
    NewEntity,
    NewRelation,
    Provenance,
    Upserted,
)
from muninn.model.inputs import MAX_BATCH_CHARACTERS, MAX_LIST_ITEMS, Fields
from muninn.model.normal_forms import entity_key
from muninn.model.records import TRUST_RANK, Record
from muninn.model.results import Masked, Saved
from muninn.model.rows import Row
from muninn.model.settings import GraphSettings
from muninn.model.times import NEVER, Moment, micros
from muninn.model.validity import Assertion
from muninn.operations.call import Call
from muninn.operations.entities.graph import edge_of, node_of
from muninn.operations.visible import fetch, holders, knowledge_of, parents_of, present, reach
from muninn.operations.writing.analysis import analyse
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.drafts import Draft, Drafting, masker_of
from muninn.operations.writing.screening import may_promote
from muninn.search.facts.graph import Graph, meant_by
from muninn.search.facts.knowledge import Knowledge
from muninn.store.tables.spaces import name_of
from muninn.store.writer import Writer
from muninn.text.salience import salience

EVERY_TYPE = GraphSettings(entities=(ANY_TYPE,), relations=(ANY_TYPE,))
"""For an import, whose types are not ours to choose."""


def store(
    call: Call,
    entities: Sequence[NewEntity],
    relations: Sequence[NewRelation],
    fields: Provenance,
    types: GraphSettings,
    *,
    without: str = "",
) -> Upserted:
    """As `upsert`, allowing `types`. The entities lose the alias whose key is `without`."""
    if sum(len(each.get("value") or "") for each in entities) > MAX_BATCH_CHARACTERS:
        raise InvalidInput(f"The batch is over the limit of {MAX_BATCH_CHARACTERS:,} characters. Split it.")
    while (result := _Upsert(call, fields, types, without).attempt(entities, relations)) is None:
        call = Call(call.runtime, call.caller)
    return result


@dataclass(slots=True)
class _Step:
    """What becomes of one entity or relation: a draft to store, or else the record that is already there."""

    draft: Draft | None = None
    record: Record | None = None
    base: Row | None = None
    """The version from which the draft keeps something."""
    rivals: Sequence[Row] = ()
    """All that had an entity's key when the draft was made."""


class _Upsert:
    """One attempt. It is planned and embedded outside the transaction, which then checks that the plan holds."""

    def __init__(self, call: Call, fields: Provenance, types: GraphSettings, without: str) -> None:
        self._call, self._types, self._without = call, types, without
        visibility = "shared" if fields.get("visibility") is None else fields["visibility"]
        self._fields: dict[str, Any] = {**fields, "visibility": visibility, "tier": "semantic", "facts": []}
        self._drafting, self._masker = Drafting(call), masker_of(call)
        self._blank = self._draft("-")
        """What every draft of this upsert has in common."""
        self._spaces = call.space_ids()
        self._within = reach(call, include_workspace=True)
        parents = parents_of(call, call.reader, self._blank.derived_from, self._within)
        self._rank = min(
            TRUST_RANK[trust] for trust in (self._blank.trust, *(row.state.trust for row in parents))
        )
        self._masked: list[Masked] = [*self._blank.masked]
        self._entities: dict[str, NewEntity] = {}
        self._names: dict[str, str] = {}
        """For each name and alias in the batch, the name of its entity."""

    def attempt(self, entities: Sequence[NewEntity], relations: Sequence[NewRelation]) -> Upserted | None:
        """Plan and store the batch. Returns None if an entity changed meanwhile."""
        given = [self._masked_entity(each) for each in entities]
        drafts = [self._relation(each) for each in relations]
        with self._call.mirrors(self._call.spaces()) as mirrors:
            knowledge = knowledge_of(self._call, mirrors)[:1]
            graph = Graph(knowledge)
            keys = [self._gather(graph, each) for each in given]
            drafts = [self._resolved(graph, draft) for draft in drafts]
            twins = [
                [
                    twin
                    for known in knowledge
                    for twin in self._twins(known, draft, dated=bool(self._time_of(each)))
                ]
                for each, draft in zip(relations, drafts, strict=True)
            ]
        nodes = {key: self._entity(each) for key, each in self._entities.items()}
        edges = self._edges(drafts, twins)
        steps = [*nodes.values(), *reversed({id(step): step for step in reversed(edges)}.values())]
        saved = self._commit([step for step in steps if step.draft])
        if saved is None:
            return None
        return Upserted(
            entities=tuple(node_of(cast(Record, nodes[key].record)) for key in keys),
            relations=tuple(edge_of(cast(Record, step.record)) for step in edges),
            written=tuple(each.id for each in saved),
            superseded=tuple(old for each in saved for old in each.superseded),
            conflicts=tuple(conflict for each in saved for conflict in each.conflicts),
            masked=tuple(self._masked),
        )

    def _draft(self, content: str, **more: Any) -> Draft:
        return self._drafting.draft(content, cast(Fields, self._fields | more))

    def _mask(self, text: str) -> str:
        masked, found = self._masker.text(text)
        self._masked += found
        return masked

    def _masked_entity(self, given: NewEntity) -> NewEntity:
        name, kind = self._mask(named(given["name"])), given.get("type")
        aliases = [self._mask(each.strip()) for each in given.get("aliases") or ()]
        if value := given.get("value"):
            # The name tells what the value is, as in "wifi password: hunter2".
            value = Entity(name).value(self._mask(Entity(name).content(value)))
        return {
            "name": name,
            "type": kind and self._mask(self._types.entity_type(kind)),
            "value": value,
            "aliases": aliases,
        }

    def _relation(self, given: NewRelation) -> Draft:
        fact = {
            "subject": given["source"],
            "predicate": self._types.relation_type(given["relation"]),
            "object": named(given["target"]),
            "negated": given.get("negated"),
            "exclusive": given.get("exclusive"),
        }
        draft = self._draft("-", facts=[fact], at=self._time_of(given))
        self._masked += [each for each in draft.masked if each.field == "facts"]
        return draft

    def _time_of(self, given: NewRelation) -> Moment | None:
        return given.get("at") or self._fields.get("at")

    def _known(self, graph: Graph, name: str) -> str | None:
        """Find the entity with a name. One that some readers of this write could not see or trust is not found."""
        key, audience = entity_key(name), self._blank.audience
        if key in self._names:
            return self._names[key]
        bearers = [
            each
            for each in graph.bearers(key)
            if common_audience(each.state.audience, audience) == audience
            and TRUST_RANK[each.state.trust] >= min(self._rank, TRUST_RANK["standard"])
        ]
        found = meant_by(key, bearers)
        return found.entity.name if found and found.entity else None

    def _gather(self, graph: Graph, given: NewEntity) -> str:
        """Fold an entity into what the batch has already said of it, and return its key."""
        name = self._known(graph, given["name"]) or given["name"]
        key, aliases = entity_key(name), given["aliases"] or []
        for each in aliases:
            if (other := self._known(graph, each)) and entity_key(other) != key:
                raise Conflict(
                    f"{each!r} cannot be an alias of {name!r}, since it names the entity {other!r}. "
                    "Delete that entity, or unalias the name."
                )
        self._names.update((entity_key(each), name) for each in (name, *aliases))
        earlier = self._entities.get(key, {"name": name})
        self._entities[key] = {
            "name": name,
            "type": given["type"] or earlier.get("type"),
            "value": earlier.get("value") if given["value"] is None else given["value"],
            "aliases": [*(earlier.get("aliases") or ()), *aliases],
        }
        return key

    def _entity(self, given: NewEntity) -> _Step:
        name = given["name"]
        key, rivals = records_of(self._call, self._spaces, name)
        kin = [
            row
            for row in rivals
            if row.record.entity
            and row.state.audience == self._blank.audience
            and row.state.ended_at == NEVER
        ]
        for row in reversed(kin):
            if self._covers(row) and self._merged(given, row.record) == (
                row.record.entity,
                row.record.content,
            ):
                return _Step(record=present(row))
        # What is kept from a version keeps its trust and its lineage, so only an equal is built upon.
        base = next((row for row in reversed(kin) if TRUST_RANK[row.state.trust] == self._rank), None)
        entity, content = self._merged(given, base.record if base else None)
        draft = self._blank.with_values(content=content, key=key, entity=entity, importance=salience(content))
        if base and "ttl" not in self._fields:
            draft = draft._replace(expires_at=base.state.expires_at)
        if base:
            draft = draft.with_values(metadata=base.record.metadata | draft.values.get("metadata", {}))
        return _Step(draft, base=base, rivals=rivals)

    def _merged(self, given: NewEntity, old: Record | None) -> tuple[Entity, str]:
        entity = (old and old.entity) or Entity(given["name"])
        names: dict[str, str] = {}
        for name in (entity.name, *entity.aliases, *(given["aliases"] or ())):
            names.setdefault(entity_key(name), name)
        names.pop(self._without, None)
        if len(names) > MAX_LIST_ITEMS + 1:
            raise InvalidInput(
                f"{entity.name!r} would have more than the limit of {MAX_LIST_ITEMS:,} aliases."
            )
        entity = Entity(entity.name, given["type"] or entity.type, tuple(names.values())[1:])
        return entity, old.content if old and given["value"] is None else entity.content(given["value"] or "")

    def _covers(self, row: Row) -> bool:
        """Whether a stored record already has the lifetime, the metadata and the trust that this write would give
        it.
        """
        lifetime = "ttl" not in self._fields or row.state.expires_at >= self._blank.expires_at
        metadata = self._blank.values.get("metadata", {}).items() <= row.record.metadata.items()
        return lifetime and metadata and TRUST_RANK[row.state.trust] >= self._rank

    def _resolved(self, graph: Graph, draft: Draft) -> Draft:
        """A relation under its entities' own names, so that the rules of conflict see one subject."""
        (claim,) = draft.claims
        source, target = (self._known(graph, end) or end for end in (claim.subject, claim.object))
        claim = make_claim(source, claim.predicate, target, negated=claim.negated, exclusive=claim.exclusive)
        return draft.with_values(content=claim.text, importance=salience(claim.text))._replace(
            claims=(claim,)
        )

    def _twins(self, known: Knowledge, draft: Draft, *, dated: bool) -> Iterator[tuple[Assertion, bool]]:
        """Find the earlier upserts of a relation, and say of each whether it makes this one needless.

        An extracted fact is not among them, since it goes when its episode does.
        """
        (claim,) = draft.claims
        same = value_of(claim), None, draft.audience, NEVER
        for ledger in known.ledgers:
            for each in ledger.in_slot(slot_of(claim)):
                state = each.state
                if (each.value, each.origin, state.audience, state.ended_at) == same and known.sees(each):
                    current = each.at <= known.moment and not known.is_outdated(each)
                    if state.expires_at >= draft.expires_at:
                        yield each, each.at == micros(draft.values["at"]) if dated else current

    def _edges(self, drafts: list[Draft], twins: list[list[tuple[Assertion, bool]]]) -> list[_Step]:
        """Decide which relations to store. Of those with one slot and one time the last wins, so all are stored, or
        none.
        """
        fetched = fetch(self._call, {twin.place for some in twins for twin, _ in some})
        # One that is stored under another of a person's identifiers would leave with it at an unlink.
        name = name_of(self._call.reader, self._call.identifier)
        own = [space.id for space in self._call.spaces() if space.name == name]
        usable = {
            place: row
            for place, row in fetched.items()
            if row.space in own and self._covers(row) and self._same_source(row)
        }
        keys = [((slot_of(each.claims[0]), each.values["at"]), value_of(each.claims[0])) for each in drafts]
        groups: dict[object, list[int]] = {}
        for position in sorted({key: position for position, key in enumerate(keys)}.values()):
            groups.setdefault(keys[position][0], []).append(position)

        def stored(position: int, group: list[int]) -> Row | None:
            later = (drafts[other].claims[0] for other in group if other > position)
            for twin, stands in sorted(twins[position], key=lambda pair: not pair[1]):
                if twin.place in usable and (
                    stands or any(displaces(each, drafts[position].claims[0]) for each in later)
                ):
                    return usable[twin.place]
            return None

        steps = {}
        for group in groups.values():
            rows = [stored(position, group) for position in group]
            for position, row in zip(group, rows, strict=True):
                steps[keys[position]] = (
                    _Step(record=present(row)) if row and all(rows) else _Step(drafts[position])
                )
        return [steps[key] for key in keys]

    def _same_source(self, row: Row) -> bool:
        """A relation from a new source is stored again, so that it outlives the retraction of the first."""
        record, blank = row.record, self._blank
        return blank.values.get("source") in (None, record.source) and {
            *blank.values.get("derived_from", ())
        } <= {*record.derived_from}

    def _commit(self, steps: list[_Step]) -> list[Saved] | None:
        call, drafts = self._call, [cast(Draft, step.draft) for step in steps]
        if not steps:
            return []
        drafts = analyse(call, drafts)
        model = call.model

        def job(writer: Writer) -> list[Saved] | None:
            locked = writer.lock_or_create(call.identifier)
            spaces = [space.id for space in locked]
            for step, draft in zip(steps, drafts, strict=True):
                if (key := draft.values.get("key")) and _states(
                    holders(call, writer, spaces, key)
                ) != _states(step.rivals):
                    return None
            commit = Commit(
                call, writer, locked, model.confirm(writer, [draft.embedding for draft in drafts])
            )
            within = None if self._within is None else {*self._within, *spaces}
            return [
                commit.update(each, step.base, within, None) if step.base else commit.remember(each, within)
                for step, each in zip(steps, commit.screen(drafts), strict=True)
            ]

        saved = call.write(job, alone=may_promote(drafts))
        for step, each in zip(steps, saved or (), strict=False):
            step.record = each.record
        return saved


def _states(rows: Sequence[Row]) -> list[object]:
    return [(row.space, row.seq, row.state) for row in rows]


def records_of(call: Call, spaces: list[int], name: str) -> tuple[str, list[Row]]:
    """The key of an entity's record, and the records that hold that key."""
    entity, free = Entity(name), []
    # Format 1 stored ".NET" and "B-" under the keys of "NET" and "B", which then need a spare one.
    unmarked = " ".join(word.lstrip(".") for word in entity_key(name).removesuffix("-").split())
    former, spare = f"entity:{unmarked}", f"{entity.key}~"
    for key in dict.fromkeys((entity.key, former, spare)):
        found = holders(call, call.reader, spaces, key)
        if any((row.record.entity.key if row.record.entity else key) == entity.key for row in found):
            return key, found
        free += [] if found else [key]
    return entity.key if entity.key in free else spare, []
