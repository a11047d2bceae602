"""Joining and separating people. Each changes which spaces make up a person."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Unpack

from pydantic import StrictBool

from muninn.model.errors import Conflict, InvalidInput, NotFound, Unavailable
from muninn.model.inputs import Name
from muninn.model.people import MAX_IDENTIFIERS, Identity, LinkedBy, Unlinked
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.jobs.embedding import embed_waiting
from muninn.operations.people.identity import (
    OtherIdentifier,
    ids_of,
    members_of,
    other_identifier,
    own_identifier,
    seen_by,
)
from muninn.operations.people.linked_edits import Sides, return_edits
from muninn.operations.trust.reassessment import Reassessment, reopen
from muninn.store.tables import audit, candidates, links, rows, spaces
from muninn.store.tables.candidates import Pair
from muninn.store.tables.links import Link
from muninn.store.tables.spaces import Identifier, Member
from muninn.store.writer import Writer

_UNLINKED = "unlinked"
"""The evidence of a pair that an unlink has marked as two people."""


@operation("writer", "person")
def link(
    call: Call,
    id: Name | None = None,
    *,
    linked_by: LinkedBy = "manual",
    force: StrictBool = False,
    **other: Unpack[OtherIdentifier],
) -> Identity:
    """Make another identifier this person's too, with any history that it has. Either may be new.

    Raises `Conflict` if that would join people who were marked as different, unless `force` is set. It needs no
    `force` to take back an `unlink`.
    """
    both = own_identifier(call), other_identifier(call, id, other)
    with_each = [members_of(call.reader, identifier) for identifier in both]
    if all(with_each) and _is_linked(call, with_each[0], both, linked_by):
        return seen_by(call, with_each[0])

    def job(writer: Writer) -> list[Member]:
        for order, identifier in enumerate(both):
            writer.create_space(identifier, writer.now + order)
        one, another = (_space_of(members_of(writer, identifier), identifier) for identifier in both)
        return join(writer, one, another, linked_by, force=force or _takes_back_unlink(writer, one, another))

    return seen_by(call, call.write(job, alone=True))


def join(writer: Writer, one: int, other: int, linked_by: LinkedBy, *, force: bool) -> list[Member]:
    """Make two people one. The transaction must run alone."""
    these, those = spaces.members_with(writer, one), spaces.members_with(writer, other)
    if one == other:
        return these
    marks = _marks_between(writer, ids_of(these), ids_of(those))
    if marks and not force:
        raise Conflict(
            f"This would join the people {these[0].person} and {those[0].person}, who were marked as different "
            f"on {from_micros(marks[0].at):%Y-%m-%d}, perhaps under other identifiers. Nothing was linked. If "
            "they are one person after all, link them with `force`."
        )
    if these != those:
        if len(these) + len(those) > MAX_IDENTIFIERS:
            raise Conflict(
                f"A person has at most {MAX_IDENTIFIERS:,} identifiers. Unlink those that are unused."
            )
        candidates.drop(writer, candidates.between(writer, ids_of(these), ids_of(those)))
        writer.unite(these + those)
        _drop_ruled_out(writer, ids_of(these + those))
        _reconsider(writer, ids_of(these + those))
    links.add(writer, Link(one, other, linked_by, writer.actor, writer.now))
    overruled = {"overruled": "different people"} if marks else {}
    _note(writer, "link", these[0].person, those[0].person, linked_by=linked_by, **overruled)
    return spaces.members_with(writer, one)


def _marks_between(writer: Writer, these: Collection[int], those: Collection[int]) -> list[Pair]:
    """The rejections and unlinks which say that these spaces and those are two people."""
    found = candidates.between(writer, these, those) if set(these).isdisjoint(those) else []
    return [pair for pair in found if pair.status == "rejected"]


def _takes_back_unlink(writer: Writer, one: int, other: int) -> bool:
    """Whether only unlinks keep two spaces apart, and each space was on its side already when they happened."""
    these, those = spaces.beside(writer, one), spaces.beside(writer, other)
    for mark in _marks_between(writer, these, those):
        older = [link for link in links.among(writer, these + those) if link.at <= mark.at]
        sides = reached(one, older, set()) | reached(other, older, set())
        if _UNLINKED not in mark.evidence or not sides.issuperset(mark[:2]):
            return False
    return True


def _drop_ruled_out(writer: Writer, own: Collection[int]) -> None:
    """Withdraw the proposals between a person and anyone whom a part of that person was told apart from."""
    pairs = [(pair, pair.other if pair.space in own else pair.space) for pair in candidates.of(writer, own)]
    ruled_out = {
        each for pair, space in pairs if pair.status == "rejected" for each in spaces.beside(writer, space)
    }
    candidates.drop(
        writer, [pair for pair, space in pairs if pair.status == "proposed" and space in ruled_out]
    )


@operation("writer", "person")
def unlink(call: Call, id: Name | None = None, **other: Unpack[OtherIdentifier]) -> Unlinked:
    """Take an identifier from this person, with its history and whatever is linked only through it.

    The two people are not proposed as a candidate link afterwards, nor joined through a third.
    """
    own, named = own_identifier(call), other_identifier(call, id, other)
    if own == named:
        raise InvalidInput(
            "An identifier cannot be unlinked from itself. Name the person by another of theirs."
        )

    def job(writer: Writer) -> tuple[list[Member], list[Member]]:
        members = members_of(writer, own)
        if named not in (member.identifier for member in members):
            raise NotFound("This person has no such identifier.")
        kept, lost = _space_of(members, own), _space_of(members, named)
        joints = links.among(writer, ids_of(members))
        leaving = reached(lost, joints, avoiding=reached(kept, joints, avoiding={lost}))
        separate(writer, members, leaving)
        candidates.put(
            writer, [Pair(min(kept, lost), max(kept, lost), "rejected", 0, writer.now, [_UNLINKED])]
        )
        these, those = spaces.members_with(writer, kept), spaces.members_with(writer, lost)
        _note(writer, "unlink", these[0].person, those[0].person)
        return these, those

    these, those = call.write(job, alone=True)
    # Upkeep embeds what is left, and until then it is found by keyword.
    with suppress(Unavailable):
        embed_waiting(Call(call.runtime, call.caller))
    return Unlinked(person=seen_by(call, these), other=seen_by(call, those))


def separate(writer: Writer, members: Sequence[Member], leaving: set[int]) -> None:
    """Make two people of one. The transaction must run alone."""
    staying = set(ids_of(members)) - leaving
    between = [
        each for each in links.among(writer, ids_of(members)) if len(leaving.intersection(each[:2])) == 1
    ]
    links.cut(writer, staying, leaving)
    for side in (staying, leaving):
        writer.unite([member for member in members if member.space in side])
    for own, others in (staying, leaving), (leaving, staying):
        _restore_superseded(writer, own, by=others)
    return_edits(writer, Sides(members, leaving, min((each.at for each in between), default=0)))
    _reconsider(writer, ids_of(members))


def _is_linked(
    call: Call, members: Sequence[Member], both: Collection[Identifier], linked_by: LinkedBy
) -> bool:
    """Whether the link exists already. An application may link at every sign-in, which should then take no lock."""
    ends = sorted(member.space for member in members if member.identifier in both)
    return any(
        [each.space, each.other, each.linked_by] == [*ends, linked_by]
        for each in links.among(call.reader, ends)
    )


def _space_of(members: Sequence[Member], identifier: Identifier) -> int:
    return next(member.space for member in members if member.identifier == identifier)


def reached(start: int, joints: Collection[Link], avoiding: set[int]) -> set[int]:
    found, frontier = {start}, {start}
    while frontier:
        ends = {end for each in joints if not frontier.isdisjoint(each[:2]) for end in each[:2]}
        frontier = ends - found - avoiding
        found |= frontier
    return found


def _restore_superseded(writer: Writer, own: Collection[int], *, by: Collection[int]) -> None:
    """Undo supersessions between the two sides, since one person's record does not replace another's."""
    successors = {
        id for space in own for _, state in rows.restated(writer, space) if (id := state.superseded_by)
    }
    strangers = [row.record.id for row in rows.latest(writer, successors) if row.space in by]
    reopen(writer, [row for row in rows.superseded_by(writer, strangers) if row.space in own])


def _reconsider(writer: Writer, changed: Collection[int]) -> None:
    """Reassess the promotions, since only the same person's records can corroborate an untrusted one."""
    Reassessment(writer, links.versions_in_doubt(writer, changed), writer.now).apply(writer)
    candidates.forget_mark(writer)


def _note(writer: Writer, action: str, person: str, other: str, **more: str) -> None:
    detail = {"person": person, "other": other, **more}
    audit.enter(writer, "admin", f"person.{action}", detail)
