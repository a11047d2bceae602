"""Proposing the passages that are nearest to a query, without measuring all of them.

A proposer only narrows the field. Every cosine that a ranking uses is measured exactly afterwards, so a proposer
can miss a passage, but cannot misjudge one. The exact scan and the sign bits are here. HNSW and Qdrant, which need
extras, have modules of their own.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from muninn.search.columns import Ints, Mask, Tables, with_room
from muninn.search.vectors.table import VectorStore, VectorTable

SPARSE = 3
"""A selection of less than one passage in this many is quicker to go through as a list than as a mask."""
_OVERSAMPLING, _LEAST_SHARE = 2, 400
"""The sign bits pick twice as many passages as are asked for, and at least one in 400 of those allowed."""
_CHECKED, _MOST_MISJUDGED = 48, 5
"""The sign bits are trusted if they put at most 5 of the 48 nearest passages in the worse half of their picks."""
_SAMPLED = 24
"""About this many of the nearest passages are in the sample that tells where to cut."""
_BATCH = 4096
"""The sign bits of this many passages are packed at a time, which bounds the temporary memory."""


class Allowed:
    """The passages that a proposer may return. They are given as a mask or as a list, and can be read as either."""

    def __init__(self, passages: Mask | Ints, size: int) -> None:
        self._passages, self._size = passages, size
        self._is_mask = passages.dtype == np.bool_
        self.count = int(np.count_nonzero(passages)) if self._is_mask else len(passages)
        self.is_sparse = self.count * SPARSE < size

    @cached_property
    def mask(self) -> Mask:
        if self._is_mask:
            return self._passages.astype(np.bool_, copy=False)
        mask = np.zeros(self._size, np.bool_)
        mask[self._passages] = True
        return mask

    @cached_property
    def listed(self) -> Ints:
        return self._passages.nonzero()[0] if self._is_mask else self._passages.astype(np.int64, copy=False)


class Proposer(Protocol):
    @property
    def nbytes(self) -> int:
        """The memory that it needs beside the vectors, once it is in use."""

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints | None:
        """About `count` allowed passages, with all or nearly all of the nearest. None leaves it to the next."""


class RemoteProposer(Proposer, Protocol):
    """Asks a service, and raises `Unavailable` if that fails. It can be used while its index is not locked."""

    @property
    def last_seq(self) -> int:
        """It answers for the rows up to this one."""

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints: ...

    def unsent(self, allowed: Allowed) -> tuple[Ints, bool]:
        """The allowed passages that the service lacks so far, and whether those are all of them."""


class VectorIndex(NamedTuple):
    """The vectors of one index, and the ways to search them."""

    store: VectorStore
    proposers: Sequence[Proposer]
    """They cover the vectors that are in memory. The first one that answers is used."""
    remote: Callable[[Tables], RemoteProposer | None] | None = None
    """Gives the proposer for the other vectors, if the store does not keep all in memory."""

    @classmethod
    def in_memory(cls, table: VectorTable | None = None) -> "VectorIndex":
        table = table or VectorTable()
        return cls(table, (SignBits(table), ExactScan(table)))

    @property
    def nbytes(self) -> int:
        return self.store.nbytes + sum(proposer.nbytes for proposer in self.proposers)

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints:
        answers = (proposer.propose(query, allowed, count) for proposer in self.proposers)
        return next(found for found in answers if found is not None)


class ExactScan:
    """Measures every allowed passage."""

    nbytes = 0

    def __init__(self, table: VectorTable) -> None:
        self._table = table

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints:
        return nearest_among(self._table, query, allowed.listed, count)[0]


class SignBits:
    """Binary quantisation: it compares one bit for each dimension, and measures only the passages that agree most."""

    def __init__(self, table: VectorTable) -> None:
        self._table = table
        self._words = np.zeros((0, 0), np.uint64)
        """It has a line for each 64 dimensions, which NumPy goes through faster than a line for each passage."""
        self._size = self._changes_seen = 0

    @property
    def nbytes(self) -> int:
        return self._table.size * self._table.width // 8

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints | None:
        """It picks more passages until the bits prove a good guide, and gives up when that would be most of them."""
        picks, distances = max(_OVERSAMPLING * count, allowed.count // _LEAST_SHARE), None
        listed, mask = (allowed.listed, None) if allowed.is_sparse else (None, allowed.mask)
        while self._table.width and picks * SPARSE < allowed.count:
            if distances is None:
                distances = self._distances(query, listed)
            picked, worse_half = _least(distances, mask, picks)
            passages = picked if listed is None else listed.take(picked)
            found, very_nearest = nearest_among(self._table, query, passages, count)
            if np.count_nonzero(worse_half.take(very_nearest)) <= _MOST_MISJUDGED:
                return found
            picks *= 4
        return None

    def _distances(self, query: NDArray[np.int8], passages: Ints | None) -> NDArray[np.uint16]:
        """The Hamming distance from `query` to each of `passages`, or to every passage."""
        self._table.check_width(len(query))
        own = _sign_words(query[None])[:, 0]
        self._catch_up(len(own))
        distances = np.zeros(self._size if passages is None else len(passages), np.uint16)
        for words, word in zip(self._words, own, strict=True):
            distances += np.bitwise_count(
                (words[: self._size] if passages is None else words.take(passages)) ^ word
            )
        return distances

    def _catch_up(self, width: int) -> None:
        table = self._table
        ranges = [(start, min(end, self._size)) for start, end, _ in table.changes[self._changes_seen :]]
        ranges += [
            (start, min(start + _BATCH, table.size)) for start in range(self._size, table.size, _BATCH)
        ]
        self._words = with_room(
            self._words if self._size else np.zeros((width, 0), np.uint64), self._size, table.size
        )
        for start, end in ranges:
            for at, part in table.parts(start, end):
                self._words[:, at : at + len(part)] = _sign_words(part)
        self._size, self._changes_seen = table.size, len(table.changes)


def _sign_words(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    """The sign bits of each vector, as a column of 64-bit words."""
    signs = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), np.bool_)
    signs[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(signs, axis=1).view(np.uint64).T


def nearest_among(
    table: VectorTable, query: NDArray[np.int8], passages: Ints, count: int
) -> tuple[Ints, Ints]:
    """The `count` nearest of `passages`, with any that tie, and the positions of the few very nearest."""
    if len(passages) <= max(count, _CHECKED):
        return passages, np.arange(len(passages))
    is_most = len(passages) * SPARSE > table.size
    cosines = table.scan(query).take(passages) if is_most else table.cosines(query, None, passages)
    ordered = np.sort(cosines) if len(cosines) < 8 * count else np.partition(cosines, (-count, -_CHECKED))
    kept = (cosines >= ordered[-count]) & ~table.lacking(passages)  # Those with no vector would all tie at 0.
    return passages[kept], (cosines >= ordered[-_CHECKED]).nonzero()[0]


def _least(distances: NDArray[np.uint16], allowed: Mask | None, count: int) -> tuple[Ints, Mask]:
    """The positions of the `count` least that are allowed, with any that tie, and which are in the worse half.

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
