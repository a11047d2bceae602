"""All of a write that happens inside its transaction."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from muninn.model.access import SHARED, visibility_of
from muninn.model.claims import Claim, slot_of
from muninn.model.errors import Conflict
from muninn.model.records import TRUST_RANK, Record, Trust, least_trust, new_id, status_for
from muninn.model.results import Disagreement, Saved
from muninn.model.rows import NO_EMBEDDING, Row, State
from muninn.model.times import NEVER, from_micros, micros
from muninn.operations.call import Call
from muninn.operations.visible import check_version, holders, named_by, parents_of, present
from muninn.operations.writing import supersede
from muninn.operations.writing.drafts import Draft
from muninn.operations.writing.fact_changes import Impact, Slots
from muninn.operations.writing.linked_keys import hand_over, take_back
from muninn.operations.writing.versions import Succession, succeed
from muninn.operations.writing.write_checks import Screen
from muninn.store.tables import lineage, rows
from muninn.store.tables.spaces import Space
from muninn.store.writer import NOT_EMBEDDED, Writer

_INHERITED = ("agent", "visibility", "trust", "expires_at", "editor", "speaker", "session", "channel")


class Commit:
    """Stores drafts in `spaces`, which are locked. New records go to the first."""

    def __init__(self, call: Call, writer: Writer, spaces: Sequence[Space], generation: int) -> None:
        self._call = call
        self._writer = writer
        self._spaces = [space.id for space in spaces]
        self._generation = generation
        self._stored_at = from_micros(max(writer.now, call.present))
        self._slots = Slots(call, writer, self._spaces)
        self._screen = Screen(call, writer, self._spaces)

    def read_ahead(self, drafts: Collection[Draft]) -> None:
        """Look up what the drafts will need. A query between two rows would end the batch that they go in."""
        self._screen.admit(drafts)
        for draft in drafts:
            for claim in draft.claims:
                self._slots.read(slot_of(claim), draft.audience)

    def remember(self, draft: Draft, reach: Collection[int] | None) -> Saved:
        """A new record, or the next version of the one that has the draft's key."""
        parents = parents_of(self._call, self._writer, draft.derived_from, reach)
        self._screen.admit([draft])
        trust = _least(draft, parents)
        if (key := draft.values.get("key")) is None:
            return self._store(draft, trust, self._nodes(parents))
        namesakes = holders(self._call, self._writer, self._spaces, key)
        is_new = all(row.state.audience != draft.audience for row in namesakes)
        unmeant = namesakes[-1:] if is_new and not draft.names_readers else []
        if unmeant and draft.if_version:  # which can only be that of the record that `get` gave
            if draft.audience != SHARED:
                fix = '"shared"' if unmeant[0].state.audience == SHARED else "[its readers]"
                raise Conflict(
                    f"You have no private record with the key {key!r}, and a write with no visibility is "
                    f"private. To replace the one that others can read, give visibility={fix}."
                )
            draft.audience = unmeant.pop().state.audience
        rivals = [row for row in namesakes if row.state.audience == draft.audience]
        higher = [row for row in rivals if TRUST_RANK[row.state.trust] > TRUST_RANK[trust]]
        if draft.if_version and not namesakes and (general := self._general(key)):
            # It is what `get` gave. The project's own record goes on from its number, so no edit can pass twice.
            check_version(f"The key {key!r}", general.record.version, draft.if_version)
            draft.values["version"] = draft.if_version + 1
        elif draft.if_version is not None:
            check_version(f"The key {key!r}", rivals[-1].record.version if rivals else 0, draft.if_version)
            if higher:
                raise Conflict(f"The key {key!r} holds a more trusted record than this {trust} one.")
        lower = [row for row in rivals if TRUST_RANK[row.state.trust] <= TRUST_RANK[trust]]
        # A procedure can be rolled back, so its versions stay in one record.
        linked = [row for row in lower if row.space != self._spaces[0] and row.record.tier != "procedural"]
        old = next(
            (take_back(self._writer, row, linked) for row in reversed(lower) if row not in linked), None
        )
        succession = (
            succeed(self._call, self._writer, old, draft, micros(draft.values["at"])) if old else None
        )
        if higher:
            draft.notes += ("contradiction" if higher[-1].state.trust == "verified" else "conflict",)
        if linked:
            values = succession.values if succession else draft.values
            values["version"] = max(values.get("version", 1), *(row.record.version + 1 for row in linked))
        saved = self._store(draft, trust, self._nodes(parents), succession)
        if linked:
            replaced = map(present, hand_over(self._writer, linked, saved.record))
            saved = saved.model_copy(update={"superseded": (*replaced, *saved.superseded)})
            self._slots.forget()
        conflicts = [Disagreement(record=saved.record, other=present(row), reason="trust") for row in higher]
        conflicts += [
            Disagreement(record=saved.record, other=present(row), reason="audience") for row in unmeant
        ]
        return saved.model_copy(update={"conflicts": (*saved.conflicts, *conflicts)}) if conflicts else saved

    def _general(self, key: str) -> Row | None:
        return named_by(self._call, self._writer, key) if self._call.caller.project else None

    def update(self, draft: Draft, old: Row, reach: Collection[int] | None, based_on: int | None) -> Saved:
        """The next version of `old`, which depends on `old` and on all that it came from."""
        parents = parents_of(self._call, self._writer, draft.derived_from, reach)
        node = lineage.node_of(old.record)
        inherited = [
            parent
            for parent, _ in lineage.edges_to(self._writer, [node])
            if lineage.is_origin(parent) and not parent.startswith(old.record.id)
        ]
        self._screen.admit([draft], inherited)
        if (trust := _least(draft, [old, *parents])) != old.state.trust:
            raise Conflict(
                f"This would make a {old.state.trust} record {trust}. Remember it as a new record."
            )
        added = draft.values.get("derived_from", ())
        draft.values["derived_from"] = tuple(dict.fromkeys((*old.record.derived_from, *added)))
        # An edit that does not move the record later in time is a correction: the old version never held.
        valid_until = micros(draft.values["at"]) if draft.values["at"] > old.record.at else -NEVER
        succession = succeed(self._call, self._writer, old, draft, valid_until, based_on)
        return self._store(draft, trust, [node, *inherited, *self._nodes(parents)], succession)

    def replace(self, saved: Saved, ids: Collection[str], reach: Collection[int] | None) -> Saved:
        """Supersede these records by one that was just stored. The transaction must run alone."""
        self._slots.forget()
        return supersede.replace(self._call, self._writer, saved, ids, reach)

    def add_facts(self, episode: Row, claims: Sequence[Claim], *, share: bool = False) -> Impact:
        """Store claims as facts of `episode`, whose readers, trust and lifetime they share."""
        _, facts = self._examined(episode, self._append_facts(episode, claims, share=share))
        return self._slots.add(facts)

    def _examined(self, row: Row, facts: list[Row], replaced: Row | None = None) -> tuple[Row, list[Row]]:
        """The row and its facts, after any promotion."""
        if not (
            changed := {(each.space, each.seq): each for each in self._screen.examine(row, facts, replaced)}
        ):
            return row, facts
        self._slots.forget()
        row, *facts = (changed.get((each.space, each.seq), each) for each in (row, *facts))
        return row, facts

    def _append_facts(self, episode: Row, claims: Sequence[Claim], *, share: bool = False) -> list[Row]:
        if not claims:
            return []
        state = episode.state._replace(audience=SHARED) if share else episode.state
        for claim in claims:
            self._slots.read(slot_of(claim), state.audience)
        source = episode.record
        shared: dict[str, Any] = {name: getattr(source, name) for name in _INHERITED}
        shared.update(
            tier="semantic", metadata=source.metadata, derived_from=(source.id,), stored_at=self._stored_at
        )
        if source.pinned is False:  # A pinned episode is in every block already, and says what its facts do.
            shared["pinned"] = False
        if share:
            shared["visibility"] = "shared"
        facts = []
        for claim in claims:
            at = claim.when or source.at
            fact = Record(
                id=new_id(self._writer.now),
                content=claim.text,
                claim=claim,
                at=at,
                importance=claim.salience,
                **shared,
            )
            facts.append(
                self._writer.append(episode.space, fact, state, NO_EMBEDDING, self._generation, episode.seq)
            )
        return facts

    def _store(
        self, draft: Draft, trust: Trust, nodes: list[str], succession: Succession | None = None
    ) -> Saved:
        """Append the draft, as a child of `nodes` in the lineage."""
        writer, agent = self._writer, self._call.caller.agent
        values, claims = dict(draft.values), draft.claims
        if claims and micros(values["at"]) == self._call.present:
            # However far the clock has stepped back, this statement follows those on the same matters.
            last = max(self._slots.last_told(slot_of(claim), draft.audience) for claim in claims)
            if last > self._call.present:
                values["at"] = from_micros(last + 1).astimezone(values["at"].tzinfo)
                self._stored_at = max(self._stored_at, from_micros(last + 1))
        if values.get("tier") == "semantic" and len(claims) == 1 and "entity" not in values:
            values["claim"], claims = claims[0], []
        if succession:
            self._slots.forget()
        values |= (
            succession.values
            if succession
            else {"id": new_id(writer.now), "agent": agent, "clock": {agent: 1}}
        )
        record = Record(
            **values,
            trust=draft.trust,
            visibility=visibility_of(values["agent"], draft.audience),
            stored_at=self._stored_at,
            expires_at=None if draft.expires_at == NEVER else from_micros(draft.expires_at),
        )
        row = writer.append(
            succession.ended.space if succession else self._spaces[0],
            record,
            State(status_for(trust), trust, draft.audience, draft.expires_at),
            draft.embedding,
            NOT_EMBEDDED if draft.waits_for_vectors else self._generation,
        )
        if draft.waits_for_llm and row.state.trust != "untrusted" and not record.claim:
            writer.queue_extraction(row, shares=draft.shares_facts)
            self._call.runtime.work_waits.ring()
        writer.link((node, lineage.node_of(record)) for node in (*nodes, *draft.origins, *draft.holds))
        share = draft.shares_facts and trust != "untrusted"
        facts = [] if record.claim else self._append_facts(row, claims, share=share)
        row, facts = self._examined(row, facts, succession.ended if succession else None)
        impact = self._slots.add([row] if record.claim else facts)
        record = impact.facts[0] if record.claim else present(row)
        if succession:
            impact.superseded.insert(0, present(succession.ended))
            impact.conflicts.extend(
                Disagreement(record=record, other=present(other), reason="concurrent")
                for other in succession.concurrent
            )
            draft.notes += ("conflict",) if succession.concurrent else ()
        for note in draft.notes:
            writer.note(row, note)
        return Saved(
            id=record.id,
            record=record,
            facts=tuple(impact.facts),
            superseded=tuple(impact.superseded),
            conflicts=tuple(impact.conflicts),
            masked=tuple(draft.masked),
            dropped=tuple(draft.dropped),
            position=row.seq,
            degraded=draft.embedding.vectors is None,
        )

    def _nodes(self, parents: list[Row]) -> list[str]:
        """A fact is tied to its episode by `origin` only while both exist. One with dependants gets an edge."""
        for fact in parents:
            for episode in rows.at(self._writer, fact.space, [] if fact.origin is None else [fact.origin]):
                self._writer.link([(lineage.node_of(episode.record), lineage.node_of(fact.record))])
        return [lineage.node_of(parent.record) for parent in parents]


def _least(draft: Draft, parents: Iterable[Row]) -> Trust:
    if draft.holds:
        return "untrusted"
    return least_trust(draft.trust, *(parent.state.trust for parent in parents))
