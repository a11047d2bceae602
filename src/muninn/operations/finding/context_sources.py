"""What a context is made from: the hits, facts and latest episodes that one caller may have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from muninn.model.filters import Filter, parse_filter
from muninn.model.projects import is_person
from muninn.model.records import Record
from muninn.model.rows import Place, Row
from muninn.model.times import Moment
from muninn.model.validity import Assertion
from muninn.operations.call import Call
from muninn.operations.finding.searching import Found, Options, Result, search
from muninn.operations.visible import fetch, knowledge_of, present
from muninn.search.facts.knowledge import Knowledge, Ledger
from muninn.search.facts.salient import Group, most_salient, shared_by_others
from muninn.search.indexing.index import Filters
from muninn.search.indexing.listings import newest
from muninn.search.indexing.mirror import Mirror
from muninn.store.tables import rows
from muninn.text.channels.outbound import Seen, is_block


class Fact(NamedTuple):
    record: Record
    cites: str
    """The id of its episode, or its own if it has none that the caller may see."""
    outdated: bool = False
    origin: Place | None = None
    """Of its episode."""


class Episode(NamedTuple):
    record: Record
    ended: list[bool]
    """For each fact that it states, whether that is outdated."""
    seq: int


@dataclass
class Sources:
    call: Call
    where: dict[str, Any] | None = None
    as_of: Moment | None = None
    now: Moment | None = None
    include_workspace: bool | None = None
    include_quarantined: bool = False
    deep: bool = False

    def __post_init__(self) -> None:
        self._filter = parse_filter(self.where) if self.where else None
        self._as_of, now = self.call.micros("as_of", self.as_of), self.call.micros("now", self.now)
        self._moment = now if self._as_of is None else self._as_of
        self._spaces = self.call.spaces(include_workspace=self.include_workspace)
        self._own_spaces = self.call.space_ids(include_workspace=None)

    def search(self, query: str, **options: Any) -> Result:
        """`options` are further fields of `Options`. The hits may include some that `admits` refuses."""
        shared = Options(
            where=self.where,
            as_of=self.as_of,
            now=self.now,
            include_workspace=self.include_workspace,
            deep=self.deep,
            explain=False,
        )
        return search(self.call, query, shared._replace(**options))

    def matching_facts(self, query: str, limit: int, vector: list[float] | None) -> list[Found]:
        result = self.search(query, limit=limit, vector=vector, tiers=["semantic"])
        return [hit for hit in result.found if self.admits(hit.record)]

    def is_own(self, place: Place) -> bool:
        """False for the workspace's rows in a person's context: its "user" is someone else."""
        return place[0] in self._own_spaces

    def admits(self, record: Record) -> bool:
        trusted = not (record.status == "quarantined" or record.trust == "untrusted")
        return (trusted or self.include_quarantined) and not is_block(record.content)

    def may_have_facts_shared_alone(self) -> bool:
        """Whether another agent may have shared facts and kept their episodes, which a plain recall misses."""
        with self.call.mirrors(self._spaces) as mirrors:
            agent = self.call.caller.agent
            return any(
                not is_person(mirror.person) and shared_by_others(mirror.ledger, agent) for mirror in mirrors
            )

    def salient(self, groups: Sequence[Group], limit: int) -> list[Fact]:
        with self.call.mirrors(self._spaces) as mirrors:
            knowledge = dict.fromkeys(knowledge_of(self.call, mirrors, self._moment))
            facts = most_salient(knowledge, groups, _passing(mirrors, self._filter))
            places = [fact.place for fact in islice(facts, limit)]
        fetched = fetch(self.call, places)
        return self._cited([fetched[place] for place in places if place in fetched])

    def facts_of(self, hits: Sequence[Found]) -> list[Fact]:
        """For hits that are facts."""
        ids = [hit.id for hit in hits]
        cites = (
            {fact.record.id: fact.cites for fact in self._cited(rows.latest(self.call.reader, ids))}
            if ids
            else {}
        )
        return [Fact(hit.record, cites[hit.id], hit.match.outdated) for hit in hits if hit.id in cites]

    def newest(self, limit: int, *, session: str | None = None, turns_only: bool = False) -> list[Episode]:
        """Latest first."""
        call = self.call
        filters = Filters(
            reader=call.caller.agent,
            clock=call.now,
            tiers=["episodic"],
            where=self._filter,
            as_of=self._moment,
        )
        with call.mirrors(call.spaces()) as mirrors:
            places = newest(mirrors, filters, limit, session=session, turns_only=turns_only)
        return [each for each in self._episodes(places) if self.admits(each.record)]

    def episodes_of(self, facts: Sequence[Fact]) -> dict[str, Episode]:
        """The episodes that these facts were found in, by id."""
        found = self._episodes([*dict.fromkeys(fact.origin for fact in facts if fact.origin)])
        return {each.record.id: each for each in found}

    def _episodes(self, places: Sequence[Place]) -> list[Episode]:
        with self.call.mirrors(self._spaces) as mirrors:
            knowledge = knowledge_of(self.call, mirrors, self._moment)
            known = {
                mirror.space: (mirror.ledger, each) for mirror, each in zip(mirrors, knowledge, strict=True)
            }
            ended = {place: _ended(*known[place[0]], place[1]) for place in places}
        fetched = fetch(self.call, places)
        return [
            Episode(present(fetched[place]), ended[place], place[1]) for place in places if place in fetched
        ]

    def last_seen(self) -> Seen | None:
        return next((Seen(record.at, record.channel) for record, *_ in self.newest(1)), None)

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
                origin=(row.space, row.origin) if row.origin else None,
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
