"""Several indexes as one corpus: their searchable rows, laid end to end in conversation order."""

from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import Column, Floats, Ints, Mask, distinct
from muninn.search.indexing.index import Index
from muninn.search.indexing.selection import Selection
from muninn.search.indexing.vectors import Vectors
from muninn.search.indexing.view import PartView, View, WholeView
from muninn.search.ranking.request import Search

LARGE = 60_000
"""From this many passages in one index, a search works on a pool of rows, and not on arrays of all the rows."""


class Occurrences(NamedTuple):
    """An entry for each key in each searchable passage that holds it."""

    key: Ints
    """A position in the keys that were looked for."""
    place: Ints
    passage: Ints
    times: NDArray[np.int32]
    length: Ints
    """Of the passage, in terms."""


class Corpus:
    """Places and passages are numbered through all the indexes.

    A *part* of a corpus has only some of its places, but the counts of the whole, and so gives the same scores.
    """

    def __init__(self, indexes: Sequence[Index], search: Search) -> None:
        self.indexes = indexes
        self.selections: list[Selection] = []
        self.starts, self.passage_starts = [0], [0]
        self.size = self.passage_count = self.term_count = 0
        self.is_part = False
        self.is_large = False
        """Then work only on parts of it: its own places would have to be laid out again after each write."""
        for position, index in enumerate(indexes):
            self.selections.append(selection := Selection.of(index, position, search))
            self.size += selection.count
            self.passage_count += selection.passage_count
            self.term_count += selection.term_count
            self.starts.append(self.size)
            self.passage_starts.append(self.passage_starts[-1] + index.passages.shape[1])
            self.is_large |= index.passages.shape[1] >= LARGE or not isinstance(index.vectors, Vectors)
        if not self.is_large:
            self.views = self._whole_views()

    @cached_property
    def views(self) -> Sequence[View]:
        return self._whole_views()

    def part(self, views: Sequence[PartView]) -> "Corpus":
        part = copy(self)
        part.views, part.is_part, part.is_large = views, True, False
        part.starts = [0, *accumulate(len(view.rows) for view in views)]
        part.passage_starts = [0, *accumulate(view.passage_size for view in views)]
        part.size = part.starts[-1]
        return part

    def rows_holding(self, position: int, keys: Sequence[int]) -> Ints:
        """The searchable rows of one index that hold one of `keys`, whether or not this is a part with them."""
        index = self.indexes[position]
        rows = distinct(index.rows_of(index.postings.find(keys)[1]))
        return rows[self.selections[position].searchable.take(rows)]

    def seqs_holding(self, keys: Sequence[int]) -> dict[int, list[tuple[int, int]]]:
        """By position in `keys`, the searchable rows of the whole corpus that hold it: each an index and a seq."""
        holding: dict[int, list[tuple[int, int]]] = {}
        for position, (index, selection) in enumerate(zip(self.indexes, self.selections, strict=True)):
            which, passages, _ = index.postings.find(keys)
            seen = selection.searchable.take(rows := index.rows_of(passages))
            for key, seq in zip(
                which[seen].tolist(), index.rows[Column.SEQ].take(rows[seen]).tolist(), strict=True
            ):
                holding.setdefault(key, []).append((position, seq))
        return holding

    def passages_from(self, position: int, passage: int, count: int) -> slice:
        """The numbers here of `count` passages, the first of which has the number `passage` in its index."""
        first = self.passage_starts[position] + self.views[position].number_of(passage)
        return slice(first, first + count)

    def position(self, place: int) -> int:
        """Which index a place is in."""
        return bisect_right(self.starts, place) - 1

    def column(self, column: Column) -> Ints:
        """A column at every place."""
        return _join([view.column(column) for view in self.views])

    def values(self, column: Column, places: Ints) -> Ints:
        """A column at `places`. One that is out of range gives some other place's value."""
        if len(self.views) == 1:
            values: Ints = self.indexes[0].rows[column].take(self.views[0].rows.take(places, mode="clip"))
        else:
            values = self.gather(slice(column, column + 1), places.clip(0, self.size - 1))[0]
        return values

    def gather(self, columns: slice, places: Ints) -> Ints:
        """Some columns at `places`, with one more axis in front."""
        if len(self.views) == 1:
            return self.indexes[0].rows[columns, self.views[0].rows.take(places)]
        gathered = np.empty((len(range(len(Column))[columns]), *places.shape), np.int64)
        for index, view, start in zip(self.indexes, self.views, self.starts, strict=False):
            here = (places >= start) & (places < start + len(view.rows))
            gathered[:, here] = index.rows[columns, view.rows[places[here] - start]]
        return gathered

    def threads(self, places: Ints) -> NDArray[np.int16]:
        """A number for the index of each place, or 0 if it is out of range or outside all conversations."""
        threads = ((places >= 0) & (places < self.views[0].turns)).astype(np.int16)
        for position, view in enumerate(self.views[1:], 1):
            start = self.starts[position]
            threads[(places >= start) & (places < start + view.turns)] = position + 1
        return threads

    def naming(self, term: int) -> Mask:
        return _join([view.naming(term) for view in self.views])

    def spoken_by(self, speaker: int) -> Mask:
        return _join([view.spoken_by(speaker) for view in self.views])

    def without_vectors(self) -> Ints:
        return _join(
            [view.without_vectors + start for view, start in zip(self.views, self.starts, strict=False)]
        )

    def cosines(self, query: NDArray[np.int8]) -> tuple[Floats, Floats]:
        """The cosine with `query`, by passage and by place."""
        if len(self.views) == 1:
            return self.views[0].cosines(query)
        by_passage, by_place = zip(*(view.cosines(query) for view in self.views), strict=True)
        return _join(by_passage), _join(by_place)

    def vectors(self, places: Ints, width: int) -> NDArray[np.int8]:
        """The vector of the first passage at each of `places`, which are in order; zeros if it has none."""
        own = [places] if len(self.views) == 1 else np.split(places, places.searchsorted(self.starts[1:-1]))
        parts = []
        for index, view, some, start in zip(self.indexes, self.views, own, self.starts, strict=False):
            firsts = index.rows[Column.FIRST_PASSAGE].take(view.sources.take(some - start))
            parts.append(index.vectors.read(index.tables, firsts, width))
        return _join(parts)

    def find(self, keys: Sequence[int]) -> Occurrences:
        parts = [self._find(position, keys) for position in range(len(self.views))]
        return parts[0] if len(parts) == 1 else Occurrences(*map(_join, zip(*parts, strict=True)))

    def frequencies(self, keys: Sequence[int], found: Occurrences) -> Ints:
        """How many passages of the whole corpus hold each key, given what `find` found of them."""
        if not self.is_part:
            return np.bincount(found.key, minlength=len(keys))
        counts = [
            [
                selection.frequency(index, key, each.passages)
                for key, each in zip(keys, index.postings.holders(keys), strict=True)
            ]
            for index, selection in zip(self.indexes, self.selections, strict=True)
        ]
        total: Ints = np.array(counts, np.int64).sum(axis=0)
        return total

    def speakers_named(self, term: int) -> list[int]:
        """The speakers of searchable rows who have `term` in their name."""
        known: set[int] = set()
        for index, selection in zip(self.indexes, self.selections, strict=True):
            if term in index.speakers:
                known.update(
                    speaker for speaker in index.speakers[term] if selection.has_speaker(index, speaker)
                )
        return sorted(known)

    def _whole_views(self) -> list[WholeView]:
        return [*map(WholeView.of, self.indexes, self.selections)]

    def _find(self, position: int, keys: Sequence[int]) -> Occurrences:
        key, place, passage, times, length = self.views[position].find(keys)
        if position:
            place += self.starts[position]
            passage += self.passage_starts[position]
        return Occurrences(key, place, passage, times, length)


def _join(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
