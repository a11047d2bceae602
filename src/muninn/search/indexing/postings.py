"""Which passages hold which keys: a few sorted runs, merged as they grow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.columns import Ints, spread

_GROWTH = 8
"""A run is merged into the one before it until that one is this many times larger."""
_RUN_COST = 2000
"""What each read of one more run is taken to cost, in postings merged."""
_MERGE_COST = 30_000
"""The same for a merge, however small."""
_FULL = 1 << 21
"""A run of this many postings is merged no more, so that no merge takes long or needs much memory."""
_MOST_KEPT = 1 << 21
"""Postings, in the lists that were read last."""
_LIST_COST = 1000


class Holders(NamedTuple):
    """The passages that hold one key, ascending, and its count in each."""

    passages: NDArray[np.int32]
    counts: NDArray[np.uint8]


class Run(NamedTuple):
    keys: Ints
    """Ascending, each once."""
    starts: NDArray[np.int32]
    """Where each key's postings begin, and where the last one's end."""
    passages: NDArray[np.int32]
    counts: NDArray[np.uint8]

    @classmethod
    def sort(cls, keys: Ints, passages: NDArray[np.int32], counts: Ints) -> "Run":
        """From a key, a passage and a count for each posting."""
        order = keys.argsort(kind="stable")
        starts = np.arange(len(keys) + 1, dtype=np.int32)
        return cls._of(keys[order], starts, passages[order], counts[order].clip(max=255).astype(np.uint8))

    @classmethod
    def merge(cls, runs: Sequence["Run"]) -> "Run":
        keys = np.concatenate([run.keys for run in runs])
        sizes = np.concatenate([run.starts[1:] - run.starts[:-1] for run in runs])
        order = keys.argsort(kind="stable")
        sources, sizes = (sizes.cumsum() - sizes).take(order), sizes.take(order)
        moved, starts = spread(sources, sizes), np.zeros(len(keys) + 1, np.int32)
        sizes.cumsum(out=starts[1:])
        return cls._of(
            keys.take(order),
            starts,
            np.concatenate([run.passages for run in runs]).take(moved),
            np.concatenate([run.counts for run in runs]).take(moved),
        )

    @classmethod
    def _of(
        cls, keys: Ints, starts: NDArray[np.int32], passages: NDArray[np.int32], counts: NDArray[np.uint8]
    ) -> "Run":
        """From keys that are in order, but may repeat."""
        first = np.ones(len(starts), np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=first[1:-1])
        return cls(keys[first[:-1]], starts[first], passages, counts)


class Postings:
    def __init__(self) -> None:
        self._runs: list[Run] = []
        self._settled = self._unsettled = self._waste = 0
        """How many runs are settled, the postings of the others, and what reading those apart has cost."""
        self._lists: dict[int, Holders] = {}
        self._kept = 0

    @property
    def nbytes(self) -> int:
        return sum(12 * len(run.keys) + 5 * len(run.passages) for run in self._runs) + 5 * self._kept

    def add(self, run: Run, first_passage: int) -> None:
        self._runs.append(run._replace(passages=run.passages + np.int32(first_passage)))
        self._unsettled += len(run.passages)
        self._lists.clear()
        self._kept = 0
        if self._unsettled >= _FULL:
            self._merge()

    def find(self, keys: Sequence[int]) -> tuple[Ints, Ints, NDArray[np.int32]]:
        """Every occurrence of `keys`, as the key's position in `keys`, a passage and a count."""
        if not (pieces := self._pieces(keys)):
            return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32)
        which, sizes, passages, counts = zip(*pieces, strict=True)
        return (
            np.array(which).repeat(sizes),
            np.concatenate(passages, dtype=np.int64),
            np.concatenate(counts, dtype=np.int32),
        )

    def holders(self, keys: Sequence[int]) -> list[Holders]:
        """Those of each key. They are kept for a while, since a search asks for the same ones several times."""
        if self._kept > _MOST_KEPT:
            self._lists.clear()
            self._kept = 0
        if new := [key for key in dict.fromkeys(keys) if key not in self._lists]:
            pieces = [[_NO_HOLDERS] for _ in new]
            for which, size, passages, counts in self._pieces(new):
                pieces[which].append(Holders(passages, counts))
                self._kept += size
            self._kept += _LIST_COST * len(new)
            for key, some in zip(new, pieces, strict=True):
                joined = (
                    some[-1] if len(some) <= 2 else Holders(*map(np.concatenate, zip(*some, strict=True)))
                )
                self._lists[key] = joined
        return [self._lists[key] for key in keys]

    def counts(self, keys: Sequence[int], passages: Ints) -> NDArray[np.uint8]:
        """A line for each key, with its count in each of `passages`. A common key takes hardly longer."""
        table, wanted = np.zeros((len(keys), len(passages)), np.uint8), passages.astype(np.int32)
        for line, (holders, counts) in zip(table, self.holders(keys), strict=True):
            if len(holders):
                at = holders.searchsorted(wanted)
                np.multiply(counts.take(at, mode="clip"), holders.take(at, mode="clip") == wanted, out=line)
        return table

    def count(self, keys: Ints) -> int:
        """How many occurrences `keys` have in all."""
        edges = np.array((keys, keys + 1))
        total = 0
        for run in self._runs:
            starts, ends = run.starts.take(run.keys.searchsorted(edges)).tolist()
            total += sum(ends) - sum(starts)
        return total

    def _pieces(self, keys: Sequence[int]) -> list[tuple[int, int, NDArray[np.int32], NDArray[np.uint8]]]:
        """What each run has of each key: the key's position, how many, their passages and their counts."""
        self._settle()
        edges = np.array([edge for key in keys for edge in (key, key + 1)], np.int64)
        pieces = []
        for held, starts, passages, counts in self._runs:
            bounds = iter(starts.take(held.searchsorted(edges)).tolist())
            for position, (start, end) in enumerate(zip(bounds, bounds, strict=True)):
                if start < end:
                    pieces.append((position, end - start, passages[start:end], counts[start:end]))
        return pieces

    def _settle(self) -> None:
        """Merge new runs once reading them apart has cost about as much. So a load is sorted once, if at all."""
        if apart := len(self._runs) - self._settled:
            self._waste += _RUN_COST * apart
            if self._waste >= self._unsettled + _MERGE_COST:
                self._merge()

    def _merge(self) -> None:
        runs, start, size = self._runs, self._settled, self._unsettled
        while start and len(runs[start - 1].passages) < min(_GROWTH * size, _FULL):
            start -= 1
            size += len(runs[start].passages)
        if len(runs) - start > 1:
            runs[start:] = [Run.merge(runs[start:])]
        self._settled, self._unsettled, self._waste = len(runs), 0, 0


_NO_HOLDERS = Holders(np.empty(0, np.int32), np.empty(0, np.uint8))
