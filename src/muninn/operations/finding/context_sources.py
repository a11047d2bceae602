"""What a context is made from: the hits, facts and latest episodes that one caller may have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from muninn.model.filters import Filter, parse_filter
from muninn.model.records import Record, Tier
from muninn.model.results import Hit
from muninn.model.rows import Row
from muninn.model.times import Moment
from muninn.model.validity import Assertion
from muninn.model.weights import resolve_weights
from muninn.operations.call import Call
from muninn.operations.finding.recall import recall
from muninn.operations.reading import fetch, knowledge_of
from muninn.operations.visible import present
from muninn.search.facts.knowledge import Knowledge
from muninn.search.facts.ledger import Ledger
from muninn.search.facts.salient import Group, most_salient, shared_by_others
from muninn.search.indexing.mirror import Mirror
from muninn.search.indexing.newest import newest
from muninn.search.ranking.request import Search
from muninn.store.tables import rows
from muninn.text.channels.outbound import Seen, is_block


class Fact(NamedTuple):
    record: Record
    cites: str
    """The id of its episode, or its own if it has none that the caller may see."""
    outdated: bool = False


class Episode(NamedTuple):
    record: Record
    ended: list[bool]
    """For each fact that it states, whether that is outdated."""


@dataclass
class Material:
    call: Call
    where: dict[str, Any] | None = None
    as_of: Moment | None = None
    now: Moment | None = None
    include_workspace: bool = False
    include_quarantined: bool = False
    deep: bool = False

    def __post_init__(self) -> None:
        self._filter = parse_filter(self.where) if self.where else None
        self._as_of, now = self.call.micros("as_of", self.as_of), self.call.micros("now", self.now)
        self._moment = now if self._as_of is None else self._as_of
        self._spaces = self.call.spaces(include_workspace=self.include_workspace)

    def hits(self, query: str, limit: int, vector: list[float] | None, tier: Tier | None = None) -> list[Hit]:
        found = recall.function(
            self.call,
            query,
            limit=limit,
            tiers=tier and [tier],
            where=self.where,
            as_of=self.as_of,
            now=self.now,
            vector=vector,
            include_workspace=self.include_workspace,
            deep=self.deep,
        )
        return [hit for hit in found if self.admits(hit.record) and not is_block(hit.record.content)]

    def admits(self, record: Record) -> bool:
        return self.include_quarantined or not (record.status == "quarantined" or record.trust == "untrusted")

    def has_lent_facts(self) -> bool:
        """Whether another agent may have shared facts and kept their episodes, which a plain recall misses."""
        with self.call.mirrors(self._spaces) as mirrors:
            agent = self.call.caller.agent
            return any(not mirror.person and shared_by_others(mirror.ledger, agent) for mirror in mirrors)

    def salient(
        self,
        groups: Sequence[Group],
        limit: int,
        *,
        own: bool = False,
        only: Callable[[Assertion], bool] = bool,
    ) -> list[Fact]:
        """With `own`, not from the workspace of a person, whose "user" is someone else."""
        with self.call.mirrors(self.call.spaces() if own else self._spaces) as mirrors:
            knowledge = dict.fromkeys(knowledge_of(self.call, mirrors, self._moment))
            passes = _passing(mirrors, self._filter)
            facts = most_salient(
                knowledge,
                groups,
                lambda fact: only(fact) and passes(fact),
            )
            places = [fact.place for fact in islice(facts, limit)]
        fetched = fetch(self.call, places)
        return self._cited([fetched[place] for place in places if place in fetched])

    def facts_of(self, hits: Sequence[Hit]) -> list[Fact]:
        """For hits that are facts."""
        ids = [hit.id for hit in hits]
        cites = (
            {fact.record.id: fact.cites for fact in self._cited(rows.latest(self.call.reader, ids))}
            if ids
            else {}
        )
        return [Fact(hit.record, cites[hit.id], hit.outdated) for hit in hits if hit.id in cites]

    def newest(self, limit: int, *, session: str | None = None, turns_only: bool = False) -> list[Episode]:
        """Latest first."""
        call = self.call
        search = Search(
            text="",
            reader=call.caller.agent,
            weights=resolve_weights(),
            now=call.local_now(),
            clock=call.now,
            limit=limit,
            tiers=["episodic"],
            where=self._filter,
            as_of=self._moment,
        )
        with call.mirrors(call.spaces()) as mirrors:
            places = newest(mirrors, search, session=session, turns_only=turns_only)
            known = {
                mirror.space: (mirror.ledger, knowledge)
                for mirror, knowledge in zip(mirrors, knowledge_of(call, mirrors, self._moment), strict=True)
            }
            ended = {place: _ended(*known[place[0]], place[1]) for place in places}
        fetched = fetch(call, places)
        return [Episode(present(fetched[place]), ended[place]) for place in places if place in fetched]

    def last_seen(self) -> Seen | None:
        return next((Seen(record.at, record.channel) for record, _ in self.newest(1)), None)

    def _cited(self, found: list[Row]) -> list[Fact]:
        agent = self.call.caller.agent
        origins = {(row.space, row.origin) for row in found if row.origin and row.record.agent != agent}
        hidden = origins - fetch(self.call, origins).keys()
        return [
            Fact(
                present(row),
                row.record.derived_from[0]
                if row.origin and (row.space, row.origin) not in hidden
                else row.record.id,
            )
            for row in found
        ]


def _ended(ledger: Ledger, known: Knowledge, seq: int) -> list[bool]:
    return [known.is_outdated(fact) for fact in ledger.stated_by(seq) if known.sees(fact)]


def _passing(mirrors: Sequence[Mirror], where: Filter | None) -> Callable[[Assertion], bool]:
    if where is None:
        return lambda _: True
    indexes = {mirror.space: (mirror.index, mirror.index.matching(where)) for mirror in mirrors}

    def passes(fact: Assertion) -> bool:
        index, matching = indexes[fact.space]
        return (row := index.row_of(fact.seq)) is not None and bool(matching[row])

    return passes
