"""Which turns of a history are new, given the marks of a conversation that was journaled before.

A runtime may pass its history grown, trimmed, compacted or edited. Turns are compared by place as well as by
text, so a second "yes" is new. Where it is unclear, a user's turn is taken as new: a repeat costs less than a loss.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from muninn.text.turns import Turn

_DISTINCTIVE = 24
"""A turn with fewer characters may well be said again."""
_CURT = 6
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


def align(
    known: Sequence[int], marks: Sequence[int], turns: Sequence[Turn], *, latest: bool
) -> Alignment | None:
    """`marks` has one number for each of `turns`. None if they are another conversation.

    A kept "yes" ties a compacted history only to the `latest` conversation.
    """
    overlap, longest = _overlaps(known, marks)
    if longest == len(marks) or overlap:
        return Alignment(list(range(len(marks) if longest == len(marks) else overlap, len(marks))), True)
    found = [*_after_gaps(known, marks, turns, latest)][:1]
    if longest > 1 and any(turn.role == "user" for turn in turns[:longest]):  # An edit, or another attempt.
        found.append(list(range(longest, len(marks))))
    return Alignment(min(found, key=len), False) if found else None


def opens_with_summary(turns: Sequence[Turn]) -> bool:
    """For a history that kept no turn. A user's own "Summary: …" is told apart by the reply that follows it."""
    if len(turns) < 2:
        return False
    answered = (turns[0].role, turns[1].role) == ("user", "assistant")
    return bool(_OF_THE_CHAT.match(turns[0].text[:2000])) if answered else _is_summary(turns[0])


def _is_summary(turn: Turn) -> bool:
    return bool(_HEADED.match(turn.text) or _OF_THE_CHAT.match(turn.text[:2000]))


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
    known: Sequence[int], marks: Sequence[int], turns: Sequence[Turn], latest: bool
) -> Iterator[list[int]]:
    """The new turns, for each place where the history may reach the end of `known` with something missing."""
    ends = [position + 1 for position, mark in enumerate(marks) if mark == known[-1]]
    runs = [(_shared_ending(known, marks[:end]), end) for end in ends[-_MOST_ANCHORS:]]
    runs.sort(key=lambda run: -run[0])
    if len(runs) > 1 and _said_again(runs[0], runs[1], turns):
        del runs[0]
    for length, end in runs:
        start = end - length
        unseen = _unseen(known[: len(known) - length], marks[:start])
        if start - 2 in unseen and start - 1 not in unseen and len(turns[start - 1].text) <= _CURT:
            unseen.append(start - 1)  # With strangers on both sides, it is not the "yes" of long ago.
        said = [
            position
            for position in unseen
            if turns[position].role == "user" and not _is_summary(turns[position])
        ]
        users = [turn for turn in turns[start:end] if turn.role == "user"]
        telling = len({turn.text for turn in users}) > 1 or any(
            len(turn.text) >= _DISTINCTIVE for turn in users
        )
        unique = end < len(marks) and known.count(known[-1]) == 1 and len(turns[end - 1].text) >= _DISTINCTIVE
        plausible = not said or (len(said) == 1 and bool(users) and length > 1 and end < len(marks))
        own = latest or any(len(turn.text) > _CURT for turn in turns[start:end])
        if telling or (unique and len(said) <= 1) or (plausible and own):
            yield [*said, *range(end, len(marks))]


def _said_again(best: tuple[int, int], rival: tuple[int, int], turns: Sequence[Turn]) -> bool:
    """A last "yes" may be a kept turn or a new one. A history that was changed has most likely had a run too.

    Each run is a length and an end.
    """
    curt = all(len(turn.text) <= _CURT for turn in turns[rival[1] :] if turn.role == "user")
    return curt and best[1] == len(turns) and rival[1] - rival[0] <= best[1] - best[0]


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
