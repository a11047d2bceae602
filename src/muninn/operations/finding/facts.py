"""What is true, what disagrees, and settling it."""

from collections.abc import Iterator, Sequence

from muninn.model.errors import Conflict, InvalidInput
from muninn.model.inputs import Name, Phrase
from muninn.model.predicates import FactType
from muninn.model.records import TRUST_RANK, Record
from muninn.model.results import Disagreement, Page
from muninn.model.rows import Row
from muninn.model.times import NEVER, Moment, micros
from muninn.model.validity import Assertion, contradictions
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.reading import fetch, key_of_name, knowledge_of, page_of
from muninn.operations.visible import check_trusted_enough, find, present, reach, restatements, sees
from muninn.operations.writing.fact_changes import disagreement
from muninn.search.facts.graph import Graph, has_predicate
from muninn.store.tables import lineage, rows
from muninn.store.writer import Writer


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
    include_workspace: bool = False,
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
def conflicts(call: Call) -> list[Disagreement]:
    """The facts that contradict each other and both stand, and the edits that were made at the same time."""
    spaces = call.spaces()
    with call.mirrors(spaces) as mirrors:
        pairs = [
            pair
            for knowledge in set(knowledge_of(call, mirrors))
            for slot in knowledge.slots()
            for pair in contradictions(knowledge.holding(slot))
        ]
    fetched = fetch(call, [fact.place for pair in pairs for fact in pair])
    strategy = call.settings.facts.conflict_strategy
    found = [
        disagreement(
            later, earlier, (present(fetched[later.place]), present(fetched[earlier.place])), strategy
        )
        for later, earlier in pairs
        if later.place in fetched and earlier.place in fetched
    ]
    return [*filter(None, found), *_concurrent_edits(call, [space.id for space in spaces])]


def _concurrent_edits(call: Call, spaces: Sequence[int]) -> Iterator[Disagreement]:
    for row in rows.edited(call.reader, spaces):
        for other in rows.numbered(call.reader, row.record.id, row.record.concurrent):
            if sees(call, row) and sees(call, other) and other.state.status != "retracted":
                yield Disagreement(record=present(row), other=present(other), reason="concurrent")


@operation("writer")
def supersede(call: Call, id: Name, by: Name) -> Record:
    """Mark a record as replaced by another. This settles a conflict.

    Forgetting or retracting `by` undoes it, and so does retracting the agent that called this.
    """
    if id == by:
        raise InvalidInput("A record cannot supersede itself.")
    within = reach(call, include_workspace=False)

    def job(writer: Writer) -> Record:
        old, new = find(call, writer, [id, by], within)
        check_trusted_enough(call, old)
        _check_successor(old, new, {space.id for space in writer.lock_with(old.space)})
        if old.state.ended_at != NEVER:
            if old.state.superseded_by != by:
                raise Conflict(f"Record {id} has already been superseded.")
            return present(old)
        doomed = [*rows.extracted_from(writer, [old]), *restatements(call, writer, old)]
        if any(row.record.id == by for row in doomed):
            raise InvalidInput(f"Record {by} says what {id} says, so it cannot supersede it.")
        valid_until = max(micros(new.record.at), micros(old.record.at))
        ended = [
            writer.restate(row, "supersede", ended_at=writer.now, valid_until=valid_until, superseded_by=by)
            for row in (*doomed, old)
            if row.state.ended_at == NEVER
        ]
        lineage.drop_supersessions(writer, nodes := [lineage.node_of(row.record) for row in ended])
        writer.link((lineage.supersession_node(writer.actor, writer.now, by), node) for node in nodes)
        return present(ended[-1])

    return call.write(job, alone=True)


def _check_successor(old: Row, new: Row, spaces: set[int]) -> None:
    if new.state.status != "active" or new.state.ended_at != NEVER:
        raise Conflict(f"Record {new.record.id} is {present(new).status}, so it can supersede nothing.")
    if new.space not in spaces or new.state.audience != old.state.audience:
        raise Conflict("A record supersedes only one about the same person, with the same visibility.")
    if TRUST_RANK[new.state.trust] < TRUST_RANK[old.state.trust]:
        raise Conflict(f"A {new.state.trust} record cannot supersede a {old.state.trust} one.")
