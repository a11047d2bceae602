"""Which turns of a history are new, given the marks of a conversation that was journaled before.

A runtime may pass its history grown, trimmed, compacted or edited. Turns are compared by place as well as by
text, so a second "yes" is new. Where it is unclear, a turn is taken as new: a repeat costs less than a loss.
"""

import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from muninn.text.turns import Turn

_CONCLUSIVE = 3
"""So many different turns of the user, in order and with the same replies, do not recur by chance."""
_DISTINCTIVE = 24
"""A turn with fewer characters may well be said again."""
_MOST_ANCHORS = 64
_ABOUT_THE_CHAT = (
    r"\b(?:conversation|chat|dialog(?:ue)?|discussion|history|messages|turns|context|so far|earlier)\b"
)
_CONDENSED = r"\b(?:summar(?:y|i[sz]ed)|recap|compact(?:ed|ion)|condensed|truncated|omitted)\b"
_OF_THE_CHAT = re.compile(
    rf"(?!.*\?\s*$)(?=.{{0,100}}{_CONDENSED})(?=.{{0,100}}{_ABOUT_THE_CHAT})[^:\n]{{0,200}}[:\n\]>]",
    re.IGNORECASE | re.DOTALL,
)
_HEADED = re.compile(r"[\[<(#*\s]{0,9}(?:summary|recap|compacted)[* ]{0,9}[:\n\]>)]", re.IGNORECASE)


class Alignment(NamedTuple):
    new: list[int]
    """Positions in the history."""
    continues: bool
    """The known conversation, and then the new turns, is the whole conversation."""


class Circumstances(NamedTuple):
    """What speaks for a history being of a known conversation, besides its turns."""

    latest: bool
    """No other conversation of this agent and session was journaled since."""
    recent: bool
    """It was journaled just before."""
    named: bool
    """The caller gave a session."""

    @property
    def is_current(self) -> bool:
        return self.latest and (self.recent or self.named)


def mark_of(turn: Turn) -> int:
    """A hash of 64 bits. Its lower half is the mark of format 1.

    A tool's name is no part of it, since trimming may remove the call that gives it.
    """
    said = f"{turn.role}\0{turn.name if turn.role == 'user' else None}\0{turn.text}".encode()
    return int.from_bytes(blake2b(said, digest_size=8).digest()[:4] + blake2b(said, digest_size=4).digest())


def align(
    known: Sequence[int], marks: Sequence[int], turns: Sequence[Turn], circumstances: Circumstances
) -> Alignment | None:
    """`marks` has one number for each of `turns`. None if they may be another conversation."""
    overlap, longest = _overlaps(known, marks)
    if longest == len(marks) and not any(circumstances):
        return (
            None  # Nothing but the words ties it to that conversation, and a scripted chat may recur whole.
        )
    if overlap and _goes_on(turns, overlap, len(known), circumstances):
        return Alignment(list(range(overlap, len(marks))), True)
    said = _variety(turns[:longest])
    # One exchange in common is the start of an edited history only if the conversation started with it too.
    is_edit = said == 1 and longest > 1 and known[0] == marks[0] and _variety(turns[longest:]) > 0
    repeats = said >= _CONCLUSIVE or (circumstances.is_current and (said > 1 or is_edit))
    if repeats and longest == len(marks):
        return Alignment([], True)
    found = [list(range(longest, len(marks)))] if repeats else []
    if compacted := max(
        _after_gaps(known, marks, turns, circumstances), key=lambda fit: fit[0], default=None
    ):
        found.append(compacted[1])
    return Alignment(min(found, key=len), False) if found else None


def is_summary(turn: Turn) -> bool:
    """Whether it calls itself one. A user may begin so too, so this alone never decides that a turn is not new."""
    return bool(_HEADED.match(turn.text) or _OF_THE_CHAT.match(turn.text[:2000]))


def _variety(turns: Sequence[Turn]) -> int:
    """How many different things the user says."""
    return len({turn.text for turn in turns if turn.role == "user"})


def _is_distinctive(turns: Sequence[Turn]) -> bool:
    return _variety(turns) > 1 or any(
        turn.role == "user" and len(turn.text) >= _DISTINCTIVE for turn in turns
    )


def _goes_on(turns: Sequence[Turn], overlap: int, length: int, circumstances: Circumstances) -> bool:
    """Whether a history, whose first `overlap` turns end a conversation of `length` turns, continues that one."""
    kept, rest, is_whole = turns[:overlap], turns[overlap:], overlap == length
    if _variety(kept) >= _CONCLUSIVE:
        return True
    if _variety(rest):
        return is_whole or circumstances.latest or _is_distinctive(kept)
    if rest and _variety(kept) > 1:
        return True
    # The user has said nothing more. It is a retry or a late reply, or else they have said the same again.
    return circumstances.recent and (circumstances.latest or (is_whole and bool(rest)))


def _overlaps(known: Sequence[int], marks: Sequence[int]) -> tuple[int, int]:
    """The longest start of `marks` that ends `known`, and the longest that is anywhere in it (Knuth-Morris-Pratt)."""
    joined = [*marks, -1, *known]
    border = [0] * len(joined)
    for position in range(1, len(joined)):
        length = border[position - 1]
        while length and joined[position] != joined[length]:
            length = border[length - 1]
        border[position] = length + (joined[position] == joined[length])
    return border[-1], max(border[len(marks) :])


def _after_gaps(
    known: Sequence[int], marks: Sequence[int], turns: Sequence[Turn], circumstances: Circumstances
) -> Iterator[tuple[int, list[int]]]:
    """For each place where the history may reach the end of `known` with something missing, in order: how many
    different turns of the user were kept before it, and the new turns.
    """
    ends = [position + 1 for position, mark in enumerate(marks) if mark == known[-1]]
    for end in ends[-_MOST_ANCHORS:]:
        length = _shared_ending(known, marks[:end])
        kept, goes_on = turns[end - length : end], _variety(turns[end:]) > 0
        unseen = _unseen(known[: len(known) - length], marks[: end - length])
        strange = [position for position in unseen if not is_summary(turns[position])]
        if (variety := _variety(kept)) >= _CONCLUSIVE:
            fits = True
        elif not variety:
            is_answer = any(turns[position].role == "user" for position in strange)
            fits = circumstances.is_current and goes_on and len(unseen) <= 1 and not is_answer
        elif goes_on:
            fits = len(strange) <= 1 and (circumstances.is_current or _is_distinctive(kept))
        else:
            fits = not strange and variety > 1 and circumstances.is_current
        if fits:
            # A summary stands in for earlier turns only if turns of the user that we know come after it.
            new = [
                position for position in (strange if variety else unseen) if turns[position].role == "user"
            ]
            yield variety, [*new, *range(end, len(marks))]


def _shared_ending(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return next((count for count, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def _unseen(known: Sequence[int], marks: Sequence[int]) -> list[int]:
    """The positions of the marks that `known` does not have, in this order."""
    present, unseen, reached = set(known), [], 0
    for position, mark in enumerate(marks):
        try:
            reached = known.index(mark, reached if mark in present else len(known)) + 1
        except ValueError:
            unseen.append(position)
    return unseen
