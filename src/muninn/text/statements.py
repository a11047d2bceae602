"""Whether two texts say the same, strictly enough that one may vouch for the other."""

from collections.abc import Iterable, Sequence

import regex

from muninn.model.claims import Claim, slot_of
from muninn.text.terms import fold, stems_of

_FIRST_PERSON = regex.compile(r"\b(?:i|me|my|mine|we|us|our)\b")
_DENIAL = regex.compile(r"n't\b|\b(?:no|not|never|nor|cannot|former|formerly|stopped|quit|left|used to)\b")
_SECOND_SENTENCE = regex.compile(r"[.!?;:。！？]\s+\S|\n\s*\S")
_FREE_WORDS = 2
"""For each claim: enough for another wording of its predicate, as in "is headquartered in"."""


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
