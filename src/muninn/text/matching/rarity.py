"""How surprising it is that two people share a value."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from muninn.text.matching.profiles import Role, Traits

Feature = tuple[Role, str]

_USUAL_SHARE: dict[Role, float] = {
    "name": 1 / 56,
    "birth": 1 / 10_000,
    "place": 1 / 16,
    "contact": 1 / 100_000,
    "other": 1 / 2,
    "topic": 1 / 4,
}
"""The share of people who have a given value, as assumed before any are counted."""
_CODE_SHARE = 1 / 2000
"""The same for a code such as an order number."""
_ASSUMED_PEOPLE = 100
"""How many counted people weigh as much as the assumption."""
_LEAST_PEOPLE = 1000
"""Few profiles do not make a coincidence rare: the people who might write in are many more."""


def features_of(traits: Traits) -> Iterator[Feature]:
    yield from (("name", word) for word in traits.name)
    yield from (("place", word) for word in traits.place)
    yield from (("contact", value) for value in traits.contact)
    yield from (("other", f"{key}={value}") for key, value in traits.other.items())
    yield from (("topic", word) for word in traits.topic)
    if traits.birth:
        yield "birth", traits.birth


class Population:
    """Counts of the values among some people. All weights are in bits: one bit doubles the odds."""

    def __init__(self, people: Iterable[Traits] = ()) -> None:
        """A person who has several profiles counts once for each value."""
        by_person: dict[str, list[Traits]] = {}
        for traits in people:
            by_person.setdefault(traits.person, []).append(traits)
        self._counts = Counter[Feature]()
        self._names = Counter[frozenset[str]]()
        for own in by_person.values():
            self._counts.update({feature for traits in own for feature in features_of(traits)})
            self._names.update({frozenset(traits.name) for traits in own})
        self._size = len(by_person)
        self.doubt = math.log2(max(self._size, _LEAST_PEOPLE))
        """The evidence that brings two people picked at random to even odds."""

    def bits(self, role: Role, value: str) -> float:
        others = max(self._counts.get((role, value), 0) - 2, 0)
        share = (others + _ASSUMED_PEOPLE * _usual_share(role, value)) / (self._size + _ASSUMED_PEOPLE)
        return -math.log2(share)

    def namesakes(self, name: tuple[str, ...]) -> int:
        """How many have just this name."""
        return self._names[frozenset(name)]


def _usual_share(role: Role, value: str) -> float:
    if role == "name" and value >= "\u3040" and len(value) > 1:
        return _USUAL_SHARE[role] ** 2  # A Chinese, Japanese or Korean full name is one word.
    if role in ("other", "topic") and sum(map(str.isdigit, value.rpartition("=")[2])) >= (
        6 if role == "other" else 4
    ):
        return _CODE_SHARE
    return _USUAL_SHARE[role]
