"""Weighing the evidence that two profiles are one person, in the manner of Fellegi and Sunter.

Each trait adds or takes bits. Agreement counts for more the rarer the value is. What a name, an address or a
birthday can tell alone is capped, because namesakes, households and twins exist however rare the values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from muninn.model.normal_forms import within_slips
from muninn.text.matching.profiles import Population, Profile, Role, Traits, traits_of

THRESHOLD = 0.5
"""A pair is proposed once the evidence for it outweighs the evidence against."""

_TYPO = 0.8
"""The share of an exact match's weight that a misspelled one keeps."""
_NAME_ALONE, _PLACE_ALONE, _BIRTH_ALONE = 1.5, -1.0, -1.0
"""The highest odds, in bits, that a name, a place or a date of birth can give without other evidence."""
_OTHER_NAME, _PARTLY_OTHER_NAME, _OTHER_BIRTH, _OTHER_PLACE, _OTHER_VALUE = -8.0, -1.5, -6.0, -4.0, -1.0
"""The evidence of each disagreement, in bits.

Names and birthdays seldom change, while addresses and other values do.
"""
_LEAST_FOR_NAME, _MOST_FOR_TOPIC = 2.0, 5.0
"""In bits. Even a common name counts a little, and a shared topic can never make a match alone."""
_RECENCY = ((3600, 2.0, "an hour"), (86400, 1.5, "a day"), (7 * 86400, 0.5, "a week"))

Evidence = Iterator[tuple[float, str]]


@dataclass(frozen=True, slots=True)
class Match:
    a: str
    b: str
    score: float
    """From 0 to 1. At 0.5 the evidence for and against is even."""
    evidence: tuple[str, ...]
    """What speaks for and against, strongest for first. It names attributes, never their values."""


def compare(a: Profile, b: Profile) -> Match:
    """How likely two profiles are one person, when nothing is known of how common their values are."""
    return weigh(traits_of(a), traits_of(b), Population())


def weigh(a: Traits, b: Traits, population: Population) -> Match:
    a, b = (a, b) if a.person <= b.person else (b, a)
    evidence = sorted((item for trait in (*_QUICK, _place) for item in trait(a, b, population)), reverse=True)
    score = _score(sum(bits for bits, _ in evidence) - population.doubt)
    return Match(a.person, b.person, score, tuple(reason for _, reason in evidence))


def best_case(a: Traits, b: Traits, population: Population) -> float:
    """The score if the addresses agreed in full. They cost the most to compare, and seldom need to be."""
    a, b = (a, b) if a.person <= b.person else (b, a)
    bits = sum(bits for trait in _QUICK for bits, _ in trait(a, b, population))
    return _score(bits + _PLACE_ALONE if a.place and b.place else bits - population.doubt)


def _score(odds: float) -> float:
    return round(1 / (1 + math.exp2(-max(odds, -50.0))), 4)


def _misspelled(a: str, b: str) -> bool:
    longer = max(len(a), len(b))
    allowed = 0 if longer < 4 else 1 if longer < 7 else 2
    return within_slips(a, b, allowed)


def _align(
    role: Role, a: tuple[str, ...], b: tuple[str, ...], population: Population
) -> tuple[list[float], list[str], list[str]]:
    """The weights of the words that two lists share, in any order, and the words left over in each."""
    shared = [population.bits(role, word) for word in a if word in b]
    left, right = [word for word in a if word not in b], [word for word in b if word not in a]
    for word in left.copy():
        for other in right:
            if _misspelled(word, other):
                weight = min(population.bits(role, word), population.bits(role, other))
                shared.append(weight * (_TYPO / 2 if word.isdigit() else _TYPO))
                left.remove(word)
                right.remove(other)
                break
    if left and right and _misspelled("".join(left), "".join(right)):  # Only the spaces differ.
        shared += [_TYPO * population.bits(role, word) for word in min(left, right, key=len)]
        left, right = [], []
    return shared, left, right


def _name(a: Traits, b: Traits, population: Population) -> Evidence:
    if not a.name or not b.name:
        return
    shared, left, right = _align("name", a.name, b.name, population)
    for word in left.copy():
        if other := next((o for o in right if o.startswith(word) or word.startswith(o)), None):
            shared.append(
                3.0 if min(len(word), len(other)) < 3 else 5.0
            )  # An initial, or Chris for Christopher.
            left.remove(word)
            right.remove(other)
    if not shared:
        yield _OTHER_NAME, "different names"
    elif left and right:
        yield _PARTLY_OTHER_NAME, "names agree only in part"
    else:
        rivals = max(population.namesakes(a.name), population.namesakes(b.name), 2) - 1
        bits = min(sum(shared), population.doubt + _NAME_ALONE - math.log2(rivals))
        reason = "same name" if set(a.name) == set(b.name) else "similar names"
        yield (
            max(bits, _LEAST_FOR_NAME),
            reason + (f", which {rivals + 1} profiles have" if rivals > 1 else ""),
        )


def _birth(a: Traits, b: Traits, population: Population) -> Evidence:
    if not a.birth or not b.birth:
        return
    bits = min(population.bits("birth", a.birth), population.bits("birth", b.birth))
    bits = min(bits, population.doubt + _BIRTH_ALONE)
    if a.birth == b.birth:
        yield bits if len(a.birth) >= 8 else bits / 3, "same date of birth"
    elif a.birth == b.birth[:4] + b.birth[6:] + b.birth[4:6]:
        yield bits - 2, "same date of birth, with day and month in either order"
    elif len(a.birth) != len(b.birth):
        return  # Only a year, or only a day: that says little either way.
    elif within_slips(a.birth, b.birth, 1):
        yield 2.0, "dates of birth differ by one typing error"
    else:
        yield _OTHER_BIRTH, "different dates of birth"


def _place(a: Traits, b: Traits, population: Population) -> Evidence:
    if not a.place or not b.place:
        return
    shared, left, right = _align("place", a.place, b.place, population)
    agreement = len(shared) / (len(shared) + min(len(left), len(right)))
    # A postcode implies its town and state, so each further word tells less.
    bits = sum(weight / rank for rank, weight in enumerate(sorted(shared, reverse=True), 1))
    bits = min(bits, population.doubt + _PLACE_ALONE) * agreement + _OTHER_PLACE * (1 - agreement)
    if set(a.place) == set(b.place):
        yield bits, "same address"
    else:
        yield bits, "similar addresses" if bits > 0 else "different addresses"


def _contact(a: Traits, b: Traits, population: Population) -> Evidence:
    if shared := set(a.contact) & set(b.contact):
        yield (
            max(population.bits("contact", value) for value in shared),
            "same e-mail address or phone number",
        )


def _other(a: Traits, b: Traits, population: Population) -> Evidence:
    for key in a.other.keys() & b.other.keys():
        ours, theirs = a.other[key], b.other[key]
        bits = min(population.bits("other", f"{key}={value}") for value in (ours, theirs))
        if ours == theirs:
            yield bits, f"same {key}"
        elif ours.isalpha() and _misspelled(ours, theirs):  # Codes that are one apart belong to two people.
            yield bits * _TYPO, f"similar {key}"
        else:
            yield _OTHER_VALUE, f"different {key}"


def _topic(a: Traits, b: Traits, population: Population) -> Evidence:
    if shared := [population.bits("topic", word) for word in a.topic if word in b.topic]:
        yield min(sum(shared), _MOST_FOR_TOPIC), "talked about the same topic"
    elif a.topic and b.topic:
        yield _OTHER_VALUE, "talked about different topics"


def _recency(a: Traits, b: Traits, population: Population) -> Evidence:
    if a.seen is None or b.seen is None:
        return
    for seconds, bits, span in _RECENCY:
        if abs(a.seen - b.seen) <= seconds:
            yield bits, f"seen within {span} of each other"
            return


_QUICK = (_name, _birth, _contact, _other, _topic, _recency)
