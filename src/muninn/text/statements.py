"""Comparing two texts: whether they say the same, and which part of an edit is its writer's own."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import regex

from muninn.model.claims import Claim, slot_of
from muninn.text.terms import fold, stems_of

_FIRST_PERSON = regex.compile(r"\b(?:i|me|my|mine|we|us|our)\b")
_DENIAL = regex.compile(r"n't\b|\b(?:no|not|never|nor|cannot|former|formerly|stopped|quit|left|used to)\b")
_SECOND_SENTENCE = regex.compile(r"[.!?;:。！？]\s+\S|\n\s*\S")
_FREE_WORDS = 2
"""For each claim: enough for another wording of its predicate, as in "is headquartered in"."""
ABSENT: Any = object()
"""Stands for a value that is not there, where None is a value."""

_SENTENCE = re.compile(r".+?(?:[.!?;](?=\s)|[。！？；\n]|\Z)\s*", re.DOTALL)
_ENDINGS = ".!?;。！？；"


def wording_of(text: str, speaker: str | None) -> str:
    """The text less its case, spacing and last full stop. With "I" in it, it differs by speaker."""
    folded = " ".join(fold(text).split()).rstrip(".!。")
    return f"{speaker or ''}|{folded}" if _FIRST_PERSON.search(folded) else f"|{folded}"


def topics_of(content: str, speaker: str | None, claims: Iterable[Claim]) -> set[str]:
    """Two records can bear each other out only if they share one of these."""
    return {wording_of(content, speaker), *map(slot_of, claims)}


def says_only(text: str, claims: Sequence[Claim]) -> bool:
    """Whether the text is one sentence that states these claims, with no room for anything besides."""
    folded = fold(text).strip()
    if not claims or _SECOND_SENTENCE.search(folded):
        return False
    if bool(_DENIAL.search(folded)) != any(claim.negated for claim in claims):
        return False
    stated = {
        term for claim in claims for term in stems_of(f"{claim.subject} {claim.predicate} {claim.object}")
    }
    told = stems_of(folded)
    if not all({*stems_of(claim.object)} <= {*told} for claim in claims):
        return False
    others = [term for term in told if term not in stated]
    # A predicate's wording stands between its subject and its object, so at neither end.
    ends = told[-1:] if _FIRST_PERSON.match(folded) else told[:1] + told[-1:]
    return len(others) <= _FREE_WORDS * len(claims) and all(
        term.isalpha() and term not in ends for term in others
    )


def replay(before: Any, after: Any, own: Any) -> Any:
    """What `own` becomes by the edit that made `after` out of `before`, which may hold another writer's parts.

    It is a three-way merge: of dicts by key, of lists by element, and of texts by sentence. Anything else changes
    as a whole. A list or a text that keeps none of the other writer's parts is taken as it was written.
    """
    if before == own:
        return after
    if after == before:
        return own
    if isinstance(before, dict) and isinstance(after, dict):
        own = own if isinstance(own, dict) else {}
        merged = {
            key: replay(*(each.get(key, ABSENT) for each in (before, after, own))) for key in own | after
        }
        return {key: value for key, value in merged.items() if value is not ABSENT}
    if isinstance(before, list) and isinstance(after, list):
        units = [
            {repr(each): each for each in some} for some in (before, own if isinstance(own, list) else [])
        ]
        kept = _replay_units(units[0], [(repr(each), each) for each in after], units[1])
        return after if kept is None else kept or own
    if isinstance(before, str) and isinstance(after, str):
        own_sentences = _sentences(own if isinstance(own, str) else "")
        kept = _replay_units(dict(_sentences(before)), _sentences(after), dict(own_sentences))
        if kept is None:
            return after
        text = "".join(each if each[-1].isspace() else f"{each}\n" for each in kept).strip()
        return text if kept and kept != [each for _, each in own_sentences] else own
    return after


def replay_whole(before: Any, after: Any, own: Any) -> Any:
    """As `replay`, for a write that gave its whole value and so did not mean to keep what it left out."""
    merged = replay(before, after, own)
    return after if merged is ABSENT or _has_all(merged, after) else merged


def _has_all(merged: Any, after: Any) -> bool:
    if isinstance(merged, dict) and isinstance(after, dict):
        return all(key in merged and _has_all(merged[key], value) for key, value in after.items())
    return bool(merged == after)


def _sentences(text: str) -> list[tuple[str, str]]:
    """Each as it is compared, and as it stands. Adding a sentence often changes how the one before it ends."""
    return [(each.strip().rstrip(_ENDINGS), each) for each in _SENTENCE.findall(text.strip())]


def _replay_units(
    before: dict[str, Any], after: list[tuple[str, Any]], own: dict[str, Any]
) -> list[Any] | None:
    """The own units that the other writer had removed, then those of `after` that are not the other writer's.

    None if `after` has no unit of the other writer's.
    """
    foreign, present = before.keys() - own.keys(), {name for name, _ in after}
    if foreign.isdisjoint(present):
        return None
    removed = [unit for name, unit in own.items() if name not in before and name not in present]
    return [*removed, *(unit for name, unit in after if name not in foreign)]
