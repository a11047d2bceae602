"""What fuzzy matching knows of people, and the job that proposes candidate links from it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from muninn.model.access import SHARED
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.people.identity import ids_of
from muninn.store.reader import Reader
from muninn.store.tables import candidates, person_attributes, rows, spaces, tenants
from muninn.store.tables.candidates import WHOLE, Pair
from muninn.store.tables.person_attributes import Attributes
from muninn.store.tables.spaces import Member
from muninn.store.writer import Writer
from muninn.text.matching import propose
from muninn.text.matching.profiles import Profile
from muninn.text.matching.scoring import Match
from muninn.text.terms import fold, is_stop_word, stem, words
from muninn.text.vocabulary import EVERYDAY_WORDS

_TOPIC = "topic"
"""The attribute that says what a person is asking about."""
_RECENT_ROWS, _TOPIC_CHARACTERS = 4, 400
"""A person's topic is taken from the start of their last few rows, so matching reads little of each person."""
_EVERYDAY = frozenset(map(stem, EVERYDAY_WORDS))
_PEOPLE_AT_ONCE = 2000
"""People read in one query, which bounds the memory for their rows."""
_REST_A_PERSON = 20_000
"""In microseconds. The background rests so long between two searches, which keeps them a small share of its time."""


def profiles_of(
    reader: Reader, members: Sequence[Member], described: dict[int, Attributes], now: int
) -> list[Profile]:
    """One for each way in which the person is described, all named by the same one of their spaces.

    Only what all the tenant's agents may see goes into them.
    """
    own = [space for space in ids_of(members) if space in described]
    given = [dict(described[space]) for space in own]
    said = [attributes.pop(_TOPIC).value for attributes in given if _TOPIC in attributes]
    contacts = {
        f"own {kind} {number}": value
        for number, (kind, value) in enumerate(member.identifier for member in members)
        if kind in ("phone", "email")
    }
    # Recency and topic alone never make a candidate, so they are not read for people of whom no more is known.
    recent = [row for member in members for row in _recent(reader, member.space, now)] if own else []
    recent.sort(key=lambda row: row.record.at, reverse=True)
    said += [row.record.content[:_TOPIC_CHARACTERS] for row in recent if row.record.role in (None, "user")]
    stems = (stem(word) for word in words(fold(" ".join(said))) if len(word) > 2 and not is_stop_word(word))
    # An attribute, such as their name, is evidence already, so saying it must not count again.
    named = {stem(word) for each in given for value in each.values() for word in words(fold(value.value))}
    topics = [each for each in stems if each not in _EVERYDAY and each not in named]
    name, last_seen = str((own or ids_of(members))[0]), recent[0].record.at if recent else None
    return [
        Profile(name, each | contacts, last_seen, topics) for each in person_attributes.descriptions(given)
    ]


def _recent(reader: Reader, space: int, now: int) -> Iterator[Row]:
    for row in rows.last_written(reader, space, _RECENT_ROWS):
        state = row.state
        if state.latest and state.status == "active" and state.audience == SHARED and state.expires_at > now:
            yield row


def propose_links(call: Call) -> int:
    """Bring the tenant's proposals up to date. Returns how many are new."""
    if (mark := candidates.fresh_mark(call.reader)) is None:
        return 0
    people = list(_everyone(call))
    matches = propose(people)

    def job(writer: Writer) -> int:
        if not tenants.exists(writer):
            return 0
        candidates.note_matching(writer, mark, writer.now + _REST_A_PERSON * len(people))
        return _replace_proposals(writer, matches)

    return call.write(job, alone=True)


def _everyone(call: Call) -> Iterator[Profile]:
    after = ""
    while True:
        with call.runtime.store.snapshot(call.caller.tenant) as reader:
            found = spaces.members_after(reader, after, _PEOPLE_AT_ONCE)
            described = person_attributes.of(reader, ids_of(found))
            groups = groupby(found, lambda member: member.person)
            page = [each for _, own in groups for each in profiles_of(reader, list(own), described, call.now)]
        if not found:
            return
        yield from page
        after = found[-1].person


def _replace_proposals(writer: Writer, matches: Sequence[Match]) -> int:
    """People may have been linked, erased or told apart while the matches were worked out."""
    stored = candidates.every(writer)
    # They come best first, and two people with several descriptions may match more than once.
    scored = {(min(ends := (int(each.a), int(each.b))), max(ends)): each for each in reversed(matches)}
    person = spaces.people_of(
        writer, {space for ends in (*(pair[:2] for pair in stored), *scored) for space in ends}
    )
    rejected = {
        frozenset((person[each.space], person[each.other])) for each in stored if each.status == "rejected"
    }
    old = {(pair.space, pair.other): pair for pair in stored if pair.status == "proposed"}
    new = {}
    for ends, match in scored.items():
        people = frozenset(person[space] for space in ends if space in person)
        if len(people) == 2 and people not in rejected:
            at = old[ends].at if ends in old else writer.now
            new[ends] = Pair(*ends, "proposed", round(match.score * WHOLE), at, list(match.evidence))
    candidates.drop(writer, [pair for ends, pair in old.items() if ends not in new])
    candidates.put(writer, [pair for ends, pair in new.items() if old.get(ends) != pair])
    return len(new.keys() - old.keys())
