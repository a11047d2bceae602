"""The signs of the vectors, one bit each. Comparing them is several times quicker than comparing the vectors."""

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import Ints, Mask, with_room

_AT_ONCE = 1 << 15
"""Passages, so that what is worked on stays in the processor's cache."""
_SAMPLED = 24
"""About how many of the nearest are in the sample that tells where to cut."""


class Sketch:
    def __init__(self, width: int) -> None:
        self._words = np.zeros((-(-width // 64), 0), np.uint64)
        """A line for each 64 dimensions."""
        self.size = 0

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end = start + len(vectors)
        self._words = with_room(self._words, self.size, end)
        self._words[:, start:end] = self._signs(vectors)
        self.size = max(self.size, end)

    def distances(self, query: NDArray[np.int8], passages: Ints | None = None) -> NDArray[np.uint16]:
        """In how many dimensions each passage, or each of `passages`, has another sign than `query`."""
        own, count = self._signs(query[None]), self.size if passages is None else len(passages)
        distances = np.empty(count, np.uint16)
        for start in range(0, count, _AT_ONCE):
            part = slice(start, min(start + _AT_ONCE, count))
            words = self._words[:, part] if passages is None else self._words.take(passages[part], axis=1)
            np.bitwise_count(words ^ own).sum(axis=0, dtype=np.uint16, out=distances[part])
        return distances

    def _signs(self, vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
        packed = np.zeros((len(vectors), 8 * len(self._words)), np.uint8)
        packed[:, : -(-vectors.shape[1] // 8)] = np.packbits(vectors > 0, axis=1)
        return packed.view(np.uint64).T


def least(distances: NDArray[np.uint16], allowed: Mask | None, count: int) -> tuple[Ints, Mask]:
    """The positions of the `count` least that are allowed, with any that tie; and which are in the worse half.

    More than `count` must be allowed. A sample tells where to cut, which spares sorting them all.
    """
    stride, last = max(count // _SAMPLED, 1), 3 * _SAMPLED // 2
    sample = distances[::stride] if allowed is None else distances[::stride][allowed[::stride]]
    guess = int(np.partition(sample, last)[last]) if last < len(sample) else 0
    for most in (guess, guess + 4, np.iinfo(np.uint16).max):
        (chosen,) = (distances <= most).nonzero()
        chosen = chosen if allowed is None else chosen.compress(allowed.take(chosen))
        if len(chosen) >= count:
            break
    own = distances.take(chosen)
    ordered = np.sort(own)
    kept = own <= ordered[count - 1]
    return chosen[kept], own[kept] >= ordered[count // 2]
