"""Fuzzy matches between people. A match is only ever a candidate, for someone to confirm or reject."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from muninn.text.matching.profiles import Population, Profile, Traits, features_of, traits_of
from muninn.text.matching.scoring import THRESHOLD, Match, best_case, weigh

_CLUES = 10
"""How many of a profile's rarest values are used as clues."""
_NEIGHBOURS = 8
"""How many others a profile meets in one block. A person with more profiles is still joined, as a chain."""
_LARGEST_BLOCK = 200
"""A clue that more profiles share than this is too common to tell anything, and its block is skipped."""
_SLACK = 4.0
"""The bits of evidence that misspellings, recency and commoner values may add to that of the shared clues."""
_CHUNK = 50_000
"""Pairs are weighed this many at a time, which bounds the size of the arrays."""
_UNSOUNDED = re.compile(r"(?<=.)[aeiouyh]|(.)(?=\1)")

Indexes = NDArray[np.int64]


def propose(profiles: Iterable[Profile], *, threshold: float = THRESHOLD) -> list[Match]:
    """The pairs of people that score `threshold` or more, best first, whatever the order of `profiles`.

    Values are weighed by how rare they are among these profiles. Only profiles that share two clues, such as
    a surname and a postcode, or one very rare clue, are compared.
    """
    people = sorted(map(traits_of, profiles), key=lambda p: (sorted(p.name), p.seen or 0, p.person))
    population = Population(people)
    matches = (
        weigh(people[a], people[b], population)
        for a, b in candidate_pairs(people, population)
        if people[a].person != people[b].person and best_case(people[a], people[b], population) >= threshold
    )
    return sorted((m for m in matches if m.score >= threshold), key=lambda m: (-m.score, m.a, m.b))


def candidate_pairs(people: list[Traits], population: Population) -> Iterator[list[int]]:
    clues, bits = _clue_table(people, population)
    pairs = _neighbours(*_blocks(clues, bits, population.doubt), len(people))
    for start in range(0, len(pairs), _CHUNK):
        a, b = np.divmod(pairs[start : start + _CHUNK], len(people))
        shared = (clues[a][:, :, None] == clues[b][:, None, :]).any(axis=2)
        promising = (bits[a] * shared).sum(axis=1) >= population.doubt - _SLACK
        yield from np.column_stack((a, b))[promising].tolist()


def _clues(traits: Traits, population: Population) -> dict[str, float]:
    """Values with their weights. A name counts by its consonants and initials, which survive misspelling."""
    clues = {}
    for role, value in features_of(traits):
        spelled = _UNSOUNDED.sub("", value) if role == "name" else value
        clues[f"{role}:{spelled}"] = population.bits(role, value)
    if len(traits.name) > 1:
        for word in traits.name:
            initials = "".join(sorted(other[0] for other in traits.name if other != word))
            clues[f"initials:{word} {initials}"] = population.doubt - _SLACK
    return clues


def _clue_table(people: list[Traits], population: Population) -> tuple[Indexes, NDArray[np.float32]]:
    """A row of clue numbers for each person, and their weights. Number 0 is no clue."""
    numbers: dict[str, int] = {}
    rows = [
        [
            (bits, numbers.setdefault(clue, len(numbers) + 1))
            for clue, bits in _clues(person, population).items()
        ]
        for person in people
    ]
    holders = Counter(number for row in rows for _, number in row)
    clues = np.zeros((len(people), _CLUES), np.int64)
    weights = np.zeros(clues.shape, np.float32)
    for i, row in enumerate(rows):
        if best := sorted((clue for clue in row if holders[clue[1]] > 1), reverse=True)[:_CLUES]:
            weights[i, : len(best)], clues[i, : len(best)] = zip(*best, strict=True)
    return clues, weights


def _blocks(clues: Indexes, bits: NDArray[np.float32], doubt: float) -> tuple[Indexes, Indexes]:
    """A key for each two clues of a person, and for each rare one, sorted; and whose each key is."""
    first, second = np.triu_indices(_CLUES)
    low, high = np.minimum(clues[:, first], clues[:, second]), np.maximum(clues[:, first], clues[:, second])
    used = (low > 0) & ((first != second) | (bits[:, first] >= doubt - _SLACK))
    keys, owners = (low << 32 | high)[used], np.nonzero(used)[0]
    order = np.argsort(keys, kind="stable")
    sizes = np.unique(keys, return_counts=True)[1]
    order = order[np.repeat((sizes > 1) & (sizes <= _LARGEST_BLOCK), sizes)]
    return keys[order], owners[order]


def _neighbours(keys: Indexes, owners: Indexes, count: int) -> Indexes:
    """Each pair that stands close together in a block, once, as `a * count + b`."""
    pairs = [
        np.unique((owners[:-step] * count + owners[step:])[keys[:-step] == keys[step:]])
        for step in range(1, _NEIGHBOURS + 1)
    ]
    return np.unique(np.concatenate(pairs))
