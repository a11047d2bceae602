"""The signs of the vectors, one bit each. Comparing them is several times quicker than comparing the vectors."""

import numpy as np
import simsimd
from numpy.typing import NDArray

from muninn.search.indexing.columns import Ints, Mask, with_room

_SAMPLED = 24
"""About how many of the nearest are in the sample that tells where to cut."""


class Sketch:
    def __init__(self, width: int) -> None:
        self._bytes = -(-width // 8)
        self._signs = np.zeros(0, np.uint8)
        self.size = 0

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end, each = start + len(vectors), self._bytes
        self._signs = with_room(self._signs, self.size * each, end * each)
        self._signs[start * each : end * each] = np.packbits(vectors > 0, axis=1).ravel()
        self.size = max(self.size, end)

    def distances(self, query: NDArray[np.int8], passages: Ints | None = None) -> NDArray[np.uint16]:
        """In how many dimensions each passage, or each of `passages`, has another sign than `query`."""
        signs = self._signs[: self.size * self._bytes].reshape(-1, self._bytes)
        some = signs if passages is None else signs.take(passages, axis=0)
        own = np.packbits(query > 0)
        return np.asarray(simsimd.hamming(some, own, "bin8", out_dtype="uint16"))  # type: ignore[arg-type]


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
