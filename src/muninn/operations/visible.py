"""Reading rows and facts on behalf of a caller, who gets only what they may see, in its present state."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from muninn.model.access import audience_of, may_see, visibility_of
from muninn.model.claims import named
from muninn.model.errors import Conflict, Forbidden, NotFound
from muninn.model.inputs import Readers
from muninn.model.normal_forms import entity_key
from muninn.model.records import TRUST_RANK, Record, status_for
from muninn.model.results import Disagreement
from muninn.model.rows import Place, Row
from muninn.model.times import MINUTE, NEVER, from_micros, micros
from muninn.model.validity import Assertion
from muninn.operations.call import Call
from muninn.search.facts.knowledge import Knowledge, Ledger
from muninn.search.indexing.mirror import Mirror
from muninn.store.reader import Reader
from muninn.store.tables import rows, spaces


def sees(call: Call, row: Row) -> bool:
    state = row.state
    return state.expires_at > call.now and may_see(
        call.caller.agent, row.record.agent, state.audience, state.status
    )


def reach(call: Call, *, include_workspace: bool) -> Collection[int] | None:
    """The spaces in which an id may be looked up. A handle that names no person or project reaches the whole tenant.

    The general memory is the same user's as a project, so it is always within a project's reach.
    """
    if call.caller.project is not None:
        return set(call.space_ids(include_workspace=True))
    if call.caller.person is None:
        return None
    return {space.id for space in call.spaces(include_workspace=include_workspace)}


def find(
    call: Call,
    reader: Reader,
    ids: Sequence[str],
    within: Collection[int] | None,
    generation: int | None = None,
) -> list[Row]:
    """The latest version of each record, in order. One that the caller may not see is not there."""
    stored = {
        row.record.id: row for row in rows.latest(reader, ids, generation) if row.state.expires_at > call.now
    }
    found = {
        id: row for id, row in stored.items() if sees(call, row) and (within is None or row.space in within)
    }
    call.hidden += stored.keys() - found.keys()
    for id in ids:
        if id not in found:
            raise NotFound(f"There is no record {id!r}.")
    return [found[id] for id in ids]


def parents_of(call: Call, reader: Reader, named: Sequence[str], within: Collection[int] | None) -> list[Row]:
    """The versions that `derived_from` names: the latest, unless an id ends in "@version"."""
    parts = [each.partition("@") for each in named]
    parents = find(call, reader, [id for id, _, _ in parts], within) if parts else []
    for place, (id, mark, version) in enumerate(parts):
        if mark:
            numbers = [int(version)] if version.isdecimal() and len(version) < 10 else []
            if not (found := rows.numbered(reader, id, numbers)) or not _saw(call, found[0]):
                raise NotFound(f"Record {id} has no version {version!r}.")
            parents[place] = found[0]
        if parents[place].state.status == "retracted":
            raise Conflict(f"Record {named[place]} was retracted, so nothing can be derived from it.")
    return parents


def _saw(call: Call, row: Row) -> bool:
    """Whether the caller sees a version, or was among its readers until it was retracted."""
    state = row.state
    return may_see(call.caller.agent, row.record.agent, state.audience, status_for(state.trust))


def holders(call: Call, reader: Reader, within: Collection[int], key: str) -> list[Row]:
    """Return the records that have a key. The one that a lookup of the key gives comes last.

    There are several when their audiences differ, or when a less trusted write could not replace another.
    """
    found = [
        row for row in rows.by_key(reader, within, key) if sees(call, row) and row.state.status != "retracted"
    ]
    private = audience_of(call.caller.agent, "private")
    return sorted(
        found,
        key=lambda row: (
            row.state.status == "active",
            row.state.audience == private,
            TRUST_RANK[row.state.trust],
            row.record.stored_at,
        ),
    )


def named_by(call: Call, reader: Reader, key: str) -> Row | None:
    """The record that a read of a key gives. A project that has none reads the general memory's."""
    found = holders(call, reader, call.space_ids(), key)
    if not found and call.caller.project is not None:
        found = holders(call, reader, call.space_ids(include_workspace=True), key)
    return found[-1] if found else None


def check_trusted_enough(call: Call, row: Row) -> None:
    """A caller may not change or remove what it could not have written."""
    if TRUST_RANK[row.state.trust] > TRUST_RANK[highest := call.caller.highest_trust]:
        raise Forbidden(f"Record {row.record.id} is {row.state.trust}, and this caller is {highest} at most.")


def restatements(call: Call, reader: Reader, fact: Row) -> list[Row]:
    """The other extracted assertions of an extracted fact, with the same readers and no more trust."""
    if fact.origin is None:
        return []
    own = Assertion.of(fact)
    mates = rows.in_slot(reader, spaces.beside(reader, fact.space), own.slot, [fact.state.audience])
    return [
        row
        for row in mates
        if row.origin is not None
        and sees(call, row)
        and (other := Assertion.of(row)).value == own.value
        and other.id != own.id
        and own.outranks(other)
    ]


def present(row: Row, successor: Assertion | None = None) -> Record:
    """The record with its state now. `successor` is the assertion that has displaced it, if one has."""
    record, state = row.record, row.state
    changes: dict[str, Any] = {}
    if state.ended_at != NEVER and not (successor and successor.at < state.valid_until):
        until = max(state.valid_until, micros(record.at))
        changes.update(status="superseded", valid_until=from_micros(until), superseded_by=state.superseded_by)
    elif successor:
        changes.update(status="superseded", valid_until=from_micros(successor.at), superseded_by=successor.id)
    if state.status != "active":
        changes["status"] = state.status
    if state.trust != record.trust:
        changes["trust"] = state.trust
    if state.audience != audience_of(record.agent, record.visibility):
        changes["visibility"] = visibility_of(record.agent, state.audience)
    if state.expires_at != (micros(record.expires_at) if record.expires_at else NEVER):
        changes["expires_at"] = None if state.expires_at == NEVER else from_micros(state.expires_at)
    return record.model_copy(update=changes) if changes else record


def readers_of(record: Record) -> Readers:
    """The `visibility` with which any agent's write gets this record's readers."""
    return record.visibility if isinstance(record.visibility, str) else [record.agent, *record.visibility]


def present_all(call: Call, found: Iterable[Row], *, is_whole: bool = False) -> list[Record]:
    """As `present`, looking up which facts have been displaced. It opens the mirrors only if there are facts.

    With `is_whole`, these are all the rows of one person, so the store is not asked.
    """
    shown = list(found)
    by_space, whole = defaultdict[int, list[Assertion]](list), defaultdict[int, Ledger](Ledger)
    for row in shown:
        if row.record.claim and call.settings.facts.displacing:
            by_space[row.space].append(Assertion.of(row))
        if is_whole:
            whole[row.space].add(Ledger.assertions_in([row]))
    successors: dict[Place, Assertion] = {}
    for space, assertions in by_space.items():
        with nullcontext([*whole.values()]) if is_whole else ledgers_with(call, space) as ledgers:
            knowledge = Knowledge(ledgers, call.caller.agent, call.now, call.now)
            for each in assertions:
                successor = knowledge.timeline(each.slot).successor(each)
                if successor and successor.at <= max(call.now, successor.stored_at):
                    successors[each.place] = successor
    return [present(row, successors.get(row.place)) for row in shown]


@contextmanager
def ledgers_with(call: Call, space: int) -> Iterator[list[Ledger]]:
    """The ledgers of whoever has this space. Other readers wait, so do no slow work inside."""
    own = [each for id in spaces_with(call, space) if (each := spaces.by_id(call.reader, id))]
    with call.mirrors(own) as mirrors:
        yield [mirror.ledger for mirror in mirrors]


def spaces_with(call: Call, space: int) -> list[int]:
    """All the spaces of whoever has this one."""
    own = call.space_ids()
    return own if space in own else spaces.beside(call.reader, space)


def check_version(subject: str, found: int, expected: int | None) -> None:
    if expected not in (None, found):
        raise Conflict(
            f"{subject} is at version {found}, not {expected}. Read it again, and repeat the change."
        )


def disagreement(
    later: Assertion, earlier: Assertion, records: tuple[Record, Record], strategy: str
) -> Disagreement | None:
    """Why two contradicting facts both stay; None if that is just what the strategy asks for."""
    if later.outranks(earlier):
        return (
            Disagreement(record=records[0], other=records[1], reason="undecided")
            if strategy == "ask_agent"
            else None
        )
    same_readers = later.state.audience == earlier.state.audience
    return Disagreement(record=records[0], other=records[1], reason="trust" if same_readers else "audience")


def knowledge_of(
    call: Call, mirrors: Sequence[Mirror], moment: int | None = None, known_at: int | None = None
) -> list[Knowledge]:
    """For each mirror, the knowledge of its person. A person's facts and the workspace's never displace each other."""
    if moment is None:
        # A fact dated up to the end of the next minute is taken as true now: its writer's clock may be fast.
        now = max([call.now, *(mirror.ledger.last_told for mirror in mirrors)])
        moment = ((now if known_at is None else known_at) // MINUTE + 2) * MINUTE
    displacing = call.settings.facts.displacing
    by_person = {
        person: Knowledge(
            [mirror.ledger for mirror in mirrors if mirror.person == person],
            call.caller.agent,
            call.now,
            moment,
            known_at,
            displacing,
        )
        for person in {mirror.person for mirror in mirrors}
    }
    return [by_person[mirror.person] for mirror in mirrors]


def fetch(call: Call, places: Iterable[Place]) -> dict[Place, Row]:
    """The rows that a mirror pointed to, less any that were removed or withdrawn since."""
    found = rows.at_places(call.reader, places)
    if call.caller.project is not None:
        own = call.space_ids()
        call.general.update(row.record.id for row in found.values() if row.space not in own)
    return {place: row for place, row in found.items() if sees(call, row) and row.state.status != "retracted"}


def key_of_name(call: Call, name: str) -> str:
    """The key under which a caller's name would have been stored."""
    return entity_key(call.policy.masker.text(named(name))[0])
