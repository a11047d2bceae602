"""The last stage of a write, inside its transaction: end what the record replaces, and append it with its facts."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from muninn.model.access import SHARED, visibility_of
from muninn.model.claims import Claim, slot_of
from muninn.model.errors import Conflict
from muninn.model.records import Record, Trust, least_trust, new_id, status_for
from muninn.model.results import Disagreement, Saved
from muninn.model.rows import NO_EMBEDDING, Row, State
from muninn.model.times import NEVER, from_micros, micros
from muninn.operations.call import Call
from muninn.operations.visible import parents_of, present
from muninn.operations.writing import supersede
from muninn.operations.writing.drafts import Draft
from muninn.operations.writing.fact_changes import FactChanges, Slots
from muninn.operations.writing.screening import Promotions, Screened, screen
from muninn.operations.writing.versions import Succession, hand_over, key_holders, succeed, take_back
from muninn.store.tables import lineage, rows
from muninn.store.tables.spaces import Space
from muninn.store.writer import NOT_EMBEDDED, Writer

_INHERITED = ("agent", "visibility", "trust", "expires_at", "editor", "speaker", "session", "channel")
"""The fields that a fact takes from its episode."""


class Commit:
    """Stores drafts in `spaces`, which are locked. New records go to the first."""

    def __init__(self, call: Call, writer: Writer, spaces: Sequence[Space], generation: int) -> None:
        self._call = call
        self._writer = writer
        self._spaces = [space.id for space in spaces]
        self._generation = generation
        self._stored_at = from_micros(max(writer.now, call.present))
        self._slots = Slots(call, writer, self._spaces)
        self._promotions = Promotions(writer, self._spaces)

    def screen(self, drafts: Sequence[Draft], editing: Row | None = None) -> list[Screened]:
        """Screen all the transaction's drafts, or the one draft that edits a row.

        It also looks up what storing them will need, since a query between two rows would end the batch of inserts.
        """
        inherited = self._origins_of(editing) if editing and "source" in drafts[0].values else []
        screened = screen(self._call, self._writer, drafts, inherited)
        self._promotions.read_ahead(drafts)
        for draft in () if editing else drafts:
            for claim in draft.claims:
                self._slots.read(slot_of(claim), draft.audience)
        return screened

    def remember(self, screened: Screened, reach: Collection[int] | None) -> Saved:
        """Store a new record, or the next version of the one that has the draft's key.

        If the draft `replaces` any records, the transaction must run alone.
        """
        draft = screened.draft
        parents = parents_of(self._call, self._writer, draft.derived_from, reach)
        trust, nodes = _least_trust(screened, parents), self._nodes(parents)
        if "key" in draft.values:
            saved = self._store_keyed(screened, trust, nodes)
        else:
            saved = self._store(screened, trust, nodes)
        if draft.replaces:
            self._slots.forget()
            return supersede.replace(self._call, self._writer, saved, draft.replaces, reach)
        return saved

    def update(
        self, screened: Screened, old: Row, reach: Collection[int] | None, based_on: int | None
    ) -> Saved:
        """Store the next version of `old`, which depends on `old` and on all that `old` came from."""
        draft = screened.draft
        parents = parents_of(self._call, self._writer, draft.derived_from, reach)
        if (trust := _least_trust(screened, [old, *parents])) != old.state.trust:
            raise Conflict(
                f"This would make a {old.state.trust} record {trust}. Remember it as a new record."
            )
        nodes = [lineage.node_of(old.record), *self._origins_of(old), *self._nodes(parents)]
        sources = (*old.record.derived_from, *draft.values.get("derived_from", ()))
        draft = draft.with_values(derived_from=tuple(dict.fromkeys(sources)))
        # An edit that does not move the record later in time is a correction: the old version never held.
        valid_until = micros(draft.values["at"]) if draft.values["at"] > old.record.at else -NEVER
        succession = succeed(self._call, self._writer, old, draft, valid_until, based_on)
        return self._store(screened._replace(draft=draft), trust, nodes, succession)

    def add_facts(self, episode: Row, claims: Sequence[Claim], *, share: bool = False) -> FactChanges:
        """Store claims as facts of `episode`, whose readers, trust and lifetime they share."""
        _, facts = self._after_promotions(episode, self._append_facts(episode, claims, share=share))
        return self._slots.add(facts)

    def _after_promotions(
        self, row: Row, facts: list[Row], replaced: Row | None = None
    ) -> tuple[Row, list[Row]]:
        """The row and its facts, after any promotion."""
        if not (
            changed := {
                (each.space, each.seq): each for each in self._promotions.examine(row, facts, replaced)
            }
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

    def _store_keyed(self, screened: Screened, trust: Trust, nodes: list[str]) -> Saved:
        """Store the draft in place of the records that hold its key, and report those that it leaves."""
        call, writer = self._call, self._writer
        found = key_holders(call, writer, self._spaces, screened.draft, trust)
        draft, notes, succession = screened.draft._replace(audience=found.audience), screened.notes, None
        if found.replaced:
            old = take_back(writer, found.replaced[-1], found.linked)
            succession = succeed(call, writer, old, draft, micros(draft.values["at"]))
        if found.more_trusted:
            notes += ("contradiction" if found.more_trusted[-1].state.trust == "verified" else "conflict",)

        saved = self._store(
            screened._replace(draft=draft, notes=notes), trust, nodes, succession, found.least_version
        )

        if found.linked:
            ended = map(present, hand_over(writer, found.linked, saved.record))
            saved = saved.model_copy(update={"superseded": (*ended, *saved.superseded)})
            self._slots.forget()
        conflicts = [
            *(
                Disagreement(record=saved.record, other=present(row), reason="trust")
                for row in found.more_trusted
            ),
            *(
                Disagreement(record=saved.record, other=present(row), reason="audience")
                for row in found.other_readers
            ),
        ]
        return saved.model_copy(update={"conflicts": (*saved.conflicts, *conflicts)}) if conflicts else saved

    def _store(
        self,
        screened: Screened,
        trust: Trust,
        nodes: list[str],
        succession: Succession | None = None,
        least_version: int = 1,
    ) -> Saved:
        """Append the draft and its facts. In the lineage it becomes a child of `nodes`."""
        writer, draft = self._writer, screened.draft
        ended, concurrent = (succession.ended, succession.concurrent) if succession else (None, [])
        record = self._record(draft, succession, least_version)
        if ended:
            self._slots.forget()

        row = writer.append(
            ended.space if ended else self._spaces[0],
            record,
            State(status_for(trust), trust, draft.audience, draft.expires_at),
            draft.embedding,
            NOT_EMBEDDED if draft.waits_for_vectors else self._generation,
        )
        writer.link((node, lineage.node_of(record)) for node in (*nodes, *screened.origins, *screened.holds))
        if draft.waits_for_llm and trust != "untrusted" and not record.claim:
            writer.queue_extraction(row, shares=draft.shares_facts)
            self._call.runtime.work_waits.ring()

        share = draft.shares_facts and trust != "untrusted"
        facts = [] if record.claim else self._append_facts(row, draft.claims, share=share)
        row, facts = self._after_promotions(row, facts, ended)
        changes = self._slots.add([row] if record.claim else facts)
        for note in (*screened.notes, "conflict") if concurrent else screened.notes:
            writer.note(row, note)

        record = changes.facts[0] if record.claim else present(row)
        overlooked = [
            Disagreement(record=record, other=present(each), reason="concurrent") for each in concurrent
        ]
        return Saved(
            id=record.id,
            record=record,
            facts=changes.facts,
            superseded=(present(ended), *changes.superseded) if ended else changes.superseded,
            conflicts=(*changes.conflicts, *overlooked),
            masked=draft.masked,
            dropped=draft.dropped,
            position=row.seq,
            degraded=draft.embedding.vectors is None,
        )

    def _record(self, draft: Draft, succession: Succession | None, least_version: int) -> Record:
        values, claims, agent = dict(draft.values), draft.claims, self._call.caller.agent
        if claims and micros(values["at"]) == self._call.present:
            # However far the clock has stepped back, this statement follows those on the same matters.
            last = max(self._slots.last_told(slot_of(claim), draft.audience) for claim in claims)
            if last > self._call.present:
                values["at"] = from_micros(last + 1).astimezone(values["at"].tzinfo)
                self._stored_at = max(self._stored_at, from_micros(last + 1))
        if values.get("tier") == "semantic" and len(claims) == 1 and "entity" not in values:
            values["claim"] = claims[0]  # The record is the fact, and needs no second row.
        if succession:
            values |= succession.values
        else:
            values |= {"id": new_id(self._writer.now), "version": 1, "agent": agent, "clock": {agent: 1}}
        values["version"] = max(values["version"], least_version)
        return Record(
            **values,
            trust=draft.trust,
            visibility=visibility_of(values["agent"], draft.audience),
            stored_at=self._stored_at,
            expires_at=None if draft.expires_at == NEVER else from_micros(draft.expires_at),
        )

    def _origins_of(self, old: Row) -> list[str]:
        """The lineage nodes that a version came from, less its own earlier versions."""
        edges = lineage.edges_to(self._writer, [lineage.node_of(old.record)])
        return [
            parent
            for parent, _ in edges
            if lineage.is_origin(parent) and not parent.startswith(old.record.id)
        ]

    def _nodes(self, parents: list[Row]) -> list[str]:
        """The parents' lineage nodes.

        A fact is tied to its episode by its `origin` column only while both exist. So a fact that becomes a parent
        gets an edge from its episode here.
        """
        for fact in parents:
            for episode in rows.at(self._writer, fact.space, [] if fact.origin is None else [fact.origin]):
                self._writer.link([(lineage.node_of(episode.record), lineage.node_of(fact.record))])
        return [lineage.node_of(parent.record) for parent in parents]


def _least_trust(screened: Screened, parents: Iterable[Row]) -> Trust:
    if screened.holds:
        return "untrusted"
    return least_trust(screened.draft.trust, *(parent.state.trust for parent in parents))
