"""Several indexes as one corpus: their searchable rows, laid end to end in conversation order."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.search.columns import Column, Floats, Ints, Mask, Passage
from muninn.search.index import Index
from muninn.search.request import Search
from muninn.search.vectors import UNMEASURED
from muninn.search.view import View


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
    """Places and passages are numbered through all the indexes."""

    def __init__(self, indexes: Sequence[Index], search: Search) -> None:
        self.indexes = indexes
        self.views = [View.of(index, position, search) for position, index in enumerate(indexes)]
        self.starts = [0, *accumulate(len(view.rows) for view in self.views)]
        self.passage_starts = [0, *accumulate(index.passages.shape[1] for index in indexes)]
        self.size = self.starts[-1]
        self.passage_count = sum(view.passage_count for view in self.views)
        self.term_count = sum(view.term_count for view in self.views)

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

    def cosines(self, query: NDArray[np.int8], count: int) -> tuple[Floats, Floats]:
        """The cosine with `query`, by passage and by place. Beyond the `count` nearest, some may be unmeasured."""
        if len(self.views) == 1:
            return self.views[0].cosines(query, count)
        by_passage, by_place = zip(*(view.cosines(query, count) for view in self.views), strict=True)
        return _join(by_passage), _join(by_place)

    def measure(self, query: NDArray[np.int8], places: Ints, by_passage: Floats | None = None) -> Floats:
        """The cosines at `places`. Those of their passages are filled in, if the others are given."""
        if by_passage is None:
            by_passage = np.full(self.passage_starts[-1], UNMEASURED)
        cosines = np.empty(len(places), np.float32)
        for position, (view, start) in enumerate(zip(self.views, self.starts, strict=False)):
            if (here := (places >= start) & (places < start + len(view.rows))).any():
                own = by_passage[self.passage_starts[position] : self.passage_starts[position + 1]]
                cosines[here] = view.measure(query, places[here] - start, own)
        return cosines

    def vectors(self, places: Ints, width: int) -> NDArray[np.int8]:
        """The vector of the first passage at each of `places`, which are in order; zeros if it has none."""
        if len(self.views) == 1:
            return self.views[0].vectors(places, width)
        parts = zip(self.views, np.split(places, places.searchsorted(self.starts[1:-1])), self.starts, strict=False)
        return _join([view.vectors(own - start, width) for view, own, start in parts])

    def find(self, keys: Sequence[int]) -> Occurrences:
        parts = [self._find(position, keys) for position in range(len(self.views))]
        return parts[0] if len(parts) == 1 else Occurrences(*map(_join, zip(*parts, strict=True)))

    def speakers_named(self, term: int) -> list[int]:
        """The speakers of searchable rows who have `term` in their name."""
        known: set[int] = set()
        for index in self.indexes:
            if term in index.speakers:
                known |= index.speakers[term]
        return [speaker for speaker in sorted(known) if self.spoken_by(speaker).any()] if known else []

    def _find(self, position: int, keys: Sequence[int]) -> Occurrences:
        index, view = self.indexes[position], self.views[position]
        key, passage, times = index.postings.find(keys)
        place = view.places.take(index.passages[Passage.ROW].take(passage))
        if not view.whole:
            seen = np.flatnonzero(place >= 0)
            key, place, passage, times = key[seen], place[seen], passage[seen], times[seen]
        length = index.passages[Passage.LENGTH].take(passage)
        if position:
            place += self.starts[position]
            passage += self.passage_starts[position]
        return Occurrences(key, place, passage, times, length)


def _join(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
