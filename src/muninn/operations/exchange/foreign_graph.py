"""Adding another system's graph to ours. Each entity, observation and relation is taken once."""

from typing import Unpack, cast

from muninn.model.claims import Entity, named
from muninn.model.graph import NewEntity, NewRelation, Provenance, Triple, Triples
from muninn.model.imports import Fate, Observations, Observed, Outcome
from muninn.model.inputs import Fields, checked_content
from muninn.model.normal_forms import entity_key
from muninn.model.predicates import predicate_of
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.entities.graph import opened
from muninn.operations.entities.upserting import EVERY_TYPE, records_of, store
from muninn.operations.exchange.foreign_records import digest_of, mark
from muninn.operations.writing.drafts import Drafting, masker_of
from muninn.store.tables import import_marks
from muninn.store.tables.import_marks import PREFIX

_ANY_AGENT = ""
"""The shared graph is one for all agents."""


@operation("writer", "imports")
def graph(
    call: Call,
    entities: Observations,
    relations: Triples,
    *,
    dry_run: bool = False,
    **fields: Unpack[Provenance],
) -> list[Outcome]:
    """Add entities, their observations and relations, of any types. Gives the entities' outcomes, then the relations'.

    New observations are added to an entity's value, a line each. No relation ends another.
    """
    merger = _Merger(call, fields)
    fates = merger.merge(entities, relations)
    if not dry_run and merger.marks:
        # A crash between the two leaves a piece unmarked, and the next run finds it in the graph.
        store(call, list(merger.entities.values()), merger.relations, fields, EVERY_TYPE)
        mark(call, merger.agent, merger.marks)
    return [Outcome(fate=fate) for fate in fates]


class _Merger:
    def __init__(self, call: Call, fields: Provenance) -> None:
        self._call, self._masker = call, masker_of(call)
        self._spaces = call.space_ids()
        readers = fields.get("visibility") or "shared"
        blank = Drafting(call).draft("-", cast(Fields, {**fields, "visibility": readers, "facts": []}))
        self._audience, self._trust = blank.audience, blank.trust
        self._taken: set[str] = set()
        self.agent = _ANY_AGENT if readers == "shared" else call.caller.agent
        self.entities: dict[str, NewEntity] = {}
        self.relations: list[NewRelation] = []
        self.marks: set[str] = set()

    def merge(self, entities: list[Observed], relations: list[Triple]) -> list[Fate]:
        keys = [self._key(each["name"]) for each in entities]
        pieces = [self._pieces(each) for each in entities]
        triples = [
            (self._key(each["source"]), predicate_of(each["relation"]).name, self._key(each["target"]))
            for each in relations
        ]
        marks = [_mark(*triple) for triple in triples]
        wanted = {*marks, *(each for some in pieces for each in some)}
        self._taken = import_marks.among(self._call.reader, self._call.identifier, self.agent, wanted)
        with opened(self._call) as known:
            keys = [known.canonical(key) for key in keys]
            stated = [any(True for _ in known.ever_stating(*triple)) for triple in triples]
        return [*map(self._entity, entities, keys, pieces), *map(self._relation, relations, marks, stated)]

    def _key(self, name: str) -> str:
        return entity_key(self._masker.text(named(name))[0])

    def _pieces(self, given: Observed) -> dict[str, str]:
        """By their marks: "" for the entity itself, and each observation, masked."""
        key, entity = self._key(given["name"]), Entity(self._masker.text(named(given["name"]))[0])
        # The name tells what an observation is, as in "wifi password: hunter2".
        texts = [
            entity.value(self._masker.text(entity.content(each.strip()))[0]) for each in given["observations"]
        ]
        return {_mark(key, text): text for text in ("", *texts)}

    def _entity(self, given: Observed, key: str, pieces: dict[str, str]) -> Fate:
        value = self._value(key)
        if not (new := {each: text for each, text in pieces.items() if each not in self._taken}):
            return "forgotten" if value is None else "present"
        self._taken.update(new)
        self.marks.update(new)
        more = [text for text in new.values() if text and f"\n{text}\n" not in f"\n{value or ''}\n"]
        if value is not None and not more:
            return "present"
        joined = "\n".join(filter(None, (value, *more)))
        checked_content(Entity(given["name"]).content(joined))
        self.entities[key] = {"name": given["name"], "type": given["type"], "value": joined}
        return "added" if value is None else "updated"

    def _value(self, key: str) -> str | None:
        """None if there is no such entity. One with other readers is another, and lends none of its text."""
        if key in self.entities:
            return self.entities[key]["value"]
        for row in reversed(records_of(self._call, self._spaces, key)[1]):
            if row.record.entity and row.state.audience == self._audience and self._is_peer(row):
                return row.record.entity.value(row.record.content)
        return None

    def _is_peer(self, row: Row) -> bool:
        """Untrusted text must not gain the trust of the import by being copied into its entity."""
        return row.state.trust != "untrusted" or self._trust == "untrusted"

    def _relation(self, given: Triple, its_mark: str, is_stated: bool) -> Fate:
        if its_mark in self._taken:
            return "present" if is_stated or its_mark in self.marks else "forgotten"
        self._taken.add(its_mark)
        self.marks.add(its_mark)
        self.relations.append(cast(NewRelation, {**given, "exclusive": False}))
        return "present" if is_stated else "added"


def _mark(*parts: str) -> str:
    return f"{PREFIX}graph:{digest_of(*parts)}"
