"""Candidate links: listing them, and confirming or rejecting one."""

import re
from collections.abc import Sequence
from itertools import product, starmap
from typing import Unpack

from pydantic import StrictBool

from muninn.model.errors import NotFound
from muninn.model.inputs import Name
from muninn.model.people import Candidate, CandidateStatus, Comparison, Identity, Likeness, LinkedBy
from muninn.model.results import Page
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import PAGE, cursor_at, parse_cursor
from muninn.operations.people.fuzzy_matching import profiles_of
from muninn.operations.people.identity import (
    OtherIdentifier,
    ids_of,
    members_of,
    other_identifier,
    own_identifier,
    seen_by,
)
from muninn.operations.people.linking import join
from muninn.store.reader import Reader
from muninn.store.tables import audit, candidates, person_attributes, spaces
from muninn.store.tables.candidates import WHOLE, Pair
from muninn.store.tables.spaces import Member
from muninn.store.writer import Writer
from muninn.text.matching.scoring import compare

_ID = re.compile("([0-7][0-9a-f]{15})" * 2)
_MOST_DESCRIPTIONS = 32
"""Of each person in one comparison, which takes each with each."""


@operation("reader", "person")
def match(call: Call, id: Name | None = None, **other: Unpack[OtherIdentifier]) -> Comparison:
    """Whether another identifier is this person's, and if not, how alike the two people are. It changes nothing."""
    both = own_identifier(call), other_identifier(call, id, other)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        these, those = (members_of(reader, identifier) for identifier in both)
        if both[0] == both[1] or (these and these == those):
            return Comparison(linked=True, score=1)
        if not (these and those):
            return Comparison()
        described = person_attributes.of(reader, ids_of(these + those))
        profiles = (profiles_of(reader, each, described, call.now) for each in (these, those))
        pairs = product(*(each[:_MOST_DESCRIPTIONS] for each in profiles))
        found = max(starmap(compare, pairs), key=lambda each: each.score)
        known = candidates.between(reader, ids_of(these), ids_of(those))
    rejected = any(pair.status == "rejected" for pair in known)
    return Comparison(rejected=rejected, score=found.score, evidence=found.evidence)


@operation("reader", "people")
def candidates_(call: Call, cursor: str | None, *, status: CandidateStatus = "proposed") -> Page[Candidate]:
    """Pairs of people who may be one, best first; on a person, theirs only. Upkeep and `flush` propose them."""
    identifier = call.identifier
    below = parse_cursor(cursor, 3) if cursor else (WHOLE + 1, 0, 0)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        if identifier:
            own = candidates.of(reader, ids_of(members_of(reader, identifier)))
            return Page(_shown(reader, [pair for pair in own if pair.status == status]), None)
        found = candidates.page(reader, status, below, PAGE)
        onward = cursor_at(found[-1].score, found[-1].space, found[-1].other) if len(found) == PAGE else None
        return Page(_shown(reader, found), onward)


@operation("writer", "people")
def confirm(call: Call, id: Name, *, linked_by: LinkedBy = "manual", force: StrictBool = False) -> Identity:
    """Link the two people of a candidate. If they were marked as different people, it takes `force`."""

    def job(writer: Writer) -> list[Member]:
        pair = _find(writer, id)
        return join(writer, pair.space, pair.other, linked_by, force=force)

    return seen_by(call, call.write(job, alone=True))


@operation("writer", "people")
def reject(call: Call, id: Name) -> Candidate:
    """Say that the two people of a candidate are two. They are not proposed again, and only `force` links them."""

    def job(writer: Writer) -> Candidate:
        pair = _find(writer, id)._replace(status="rejected", at=writer.now)
        twins = candidates.between(
            writer, spaces.beside(writer, pair.space), spaces.beside(writer, pair.other)
        )
        candidates.drop(writer, [twin for twin in twins if twin.status == "proposed"])
        candidates.put(writer, [pair])
        (rejected,) = _shown(writer, [pair])
        detail = dict(zip(("person", "other"), rejected.people, strict=True))
        audit.enter(writer, "admin", "people.reject", detail)
        return rejected

    return call.write(job, alone=True)


def likeness_of(pair: Pair) -> Likeness:
    return Likeness(
        status=pair.status, score=pair.score / WHOLE, evidence=tuple(pair.evidence), at=from_micros(pair.at)
    )


def _shown(reader: Reader, pairs: Sequence[Pair]) -> list[Candidate]:
    person = spaces.people_of(reader, {space for pair in pairs for space in pair[:2]})
    return [
        Candidate(
            id=f"{pair.space:016x}{pair.other:016x}",
            people=(min(people := (person[pair.space], person[pair.other])), max(people)),
            **dict(likeness_of(pair)),
        )
        for pair in pairs
    ]


def _find(reader: Reader, id: str) -> Pair:
    ends = _ID.fullmatch(id)
    if not ends or not (pair := candidates.one(reader, int(ends[1], 16), int(ends[2], 16))):
        raise NotFound("There is no such candidate link. It may have been settled, or no longer hold.")
    return pair
