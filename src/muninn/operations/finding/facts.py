"""What is true, and what disagrees."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated

from pydantic import Field

from muninn.model.inputs import Name, Phrase
from muninn.model.predicates import FactType
from muninn.model.records import Record
from muninn.model.results import Disagreement, Page
from muninn.model.times import Moment
from muninn.model.validity import Assertion, contradictions
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import page_of
from muninn.operations.visible import disagreement, fetch, key_of_name, knowledge_of, present, sees
from muninn.search.facts.graph import Graph, has_predicate
from muninn.store.tables import rows

_Count = Annotated[int, Field(ge=0, lt=2**31)]


@operation("reader")
def facts(
    call: Call,
    cursor: str | None,
    *,
    subject: Phrase | None = None,
    predicate: Name | None = None,
    type: FactType | None = None,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_negated: bool = False,
    include_workspace: bool | None = None,
) -> Page[Record]:
    """Every fact that is true now, or was at `as_of`, oldest first. One stated several times is there once.

    `known_at` answers from what the store held at that time. What is said not to hold, as in "I no longer live
    in Berlin", is listed only with `include_negated`.
    """
    moment, known = call.micros("as_of", as_of), call.micros("known_at", known_at)
    key = None if subject is None else key_of_name(call, subject)

    def wanted(fact: Assertion) -> bool:
        if (claim := fact.claim) is None:
            return predicate is None and type is None
        return (
            (include_negated or not claim.negated)
            and (key is None or graph.ends(fact)[0] == graph.canonical(key))
            and has_predicate(fact, predicate)
            and type in (None, claim.type)
        )

    with call.mirrors(call.spaces(include_workspace=include_workspace)) as mirrors:
        knowledge = set(knowledge_of(call, mirrors, moment, known))
        graph = Graph(knowledge)
        slots = None if key is None else {fact.slot for _, fact in graph.mentions(key)}
        found = ((fact[:4], (fact, each)) for each in knowledge for fact in each.facts(slots) if wanted(fact))
        page = page_of(found, cursor, 4)
        pairs = [(fact.place, None if moment is None else each.successor(fact)) for fact, each in page.items]
    fetched = fetch(call, [place for place, _ in pairs])
    return Page([present(fetched[place], by) for place, by in pairs if place in fetched], page.cursor)


@operation("reader")
def conflicts(call: Call, *, limit: _Count | None = None, offset: _Count = 0) -> list[Disagreement]:
    """The facts that contradict each other and both stand, oldest first; then edits made at the same time.

    Each such fact is in a pair with one of its rivals, and not with all of them. `limit` and `offset` give a page.
    """
    spaces, strategy = call.spaces(), call.settings.facts.conflict_strategy
    with call.mirrors(spaces) as mirrors:
        pairs = [
            pair
            for knowledge in set(knowledge_of(call, mirrors))
            for slot in knowledge.slots()
            for pair in contradictions(knowledge.holding(slot), outranked=strategy == "ask_agent")
        ]
    pairs.sort(key=lambda pair: (pair[0][:4], pair[1][:4]))
    end = None if limit is None else offset + limit
    fetched = fetch(call, {fact.place for pair in pairs[offset:end] for fact in pair})
    found = [
        disagreement(
            later, earlier, (present(fetched[later.place]), present(fetched[earlier.place])), strategy
        )
        for later, earlier in pairs[offset:end]
        if later.place in fetched and earlier.place in fetched
    ]
    edits = _concurrent_edits(call, [space.id for space in spaces])
    rest = islice(edits, max(offset - len(pairs), 0), None if end is None else max(end - len(pairs), 0))
    return [*filter(None, found), *rest]


def _concurrent_edits(call: Call, spaces: Sequence[int]) -> Iterator[Disagreement]:
    for row in rows.edited(call.reader, spaces):
        for other in rows.numbered(call.reader, row.record.id, row.record.concurrent):
            if sees(call, row) and sees(call, other) and other.state.status != "retracted":
                yield Disagreement(record=present(row), other=present(other), reason="concurrent")
