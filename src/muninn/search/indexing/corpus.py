"""The rows that one search may use, laid end to end in conversation order.

A row's position in that order is its *place*, so the turns before and after a row are at the places beside it.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from muninn.model.rows import Place
from muninn.search.columns import LABEL_COLUMNS, Column, Floats, Ints, Mask, Passage, distinct, labels_in
from muninn.search.indexing.index import Filters, Index, Selection

LARGE = 60_000
"""From this many passages in one index, making a shortlist is quicker than scoring every row."""
_MOST_MASKS = 32
"""A view keeps the masks of this many speakers and names."""


class Occurrences(NamedTuple):
    """An entry for each key in each searchable passage that holds it."""

    key: Ints
    """A position in the keys that were looked for."""
    place: Ints
    passage: Ints
    times: NDArray[np.int32]
    length: Ints
    """Of the passage, in terms."""


class View(Protocol):
    """Some searchable rows of one index, in conversation order."""

    rows: Ints
    """The row at each place."""
    turns: int
    """The places from this one on are outside all conversations, and so have no neighbours."""
    sources: Ints
    """The row whose vectors each place has."""
    passage_size: int
    """How many numbers its passages take up."""

    def column(self, column: Column) -> Ints:
        """A column, by place."""

    @property
    def labels(self) -> Floats:
        """The classifier's labels, with a line for each place."""

    def number_of(self, passage: int) -> int:
        """Its own number for a passage of the index."""

    def spoken_by(self, speaker: int) -> Mask: ...

    def naming(self, term: int) -> Mask:
        """The places whose text has a term of a speaker's name."""

    @property
    def without_vectors(self) -> Ints:
        """The places that have no vector, of their own or borrowed."""

    def cosines(self, query: NDArray[np.int8]) -> tuple[Floats, Floats]:
        """The cosine with `query` of each passage, and of the best passage at each place."""

    def find(self, keys: Sequence[int]) -> Occurrences: ...


class WholeView:
    """A view of all the searchable rows. Its passages have the index's own numbers."""

    def __init__(self, index: Index, selection: Selection) -> None:
        # The index holds its views, so a view holds only its parts: a cycle would delay freeing them.
        self._table, self._passages = self._tables = index.tables
        self._vectors, self._postings = index.vectors, index.postings
        order = index.order.rows(index.rows)
        self._unfiltered = selection.count == len(index)
        self.rows = order[selection.turns.take(order)]
        self.turns = len(self.rows)
        if self.turns < selection.count:
            apart = (selection.searchable > selection.turns).take(order)
            self.rows = np.concatenate((self.rows, order[apart]))
        self.sources = selection.sources(index, self.rows)
        self.passage_size = index.passages.shape[1]
        self._places = np.full(len(index), -1)
        self._places[self.rows] = np.arange(len(self.rows))
        self._columns: dict[Column, Ints] = {}
        self._masks: dict[int, Mask] = {}

    @classmethod
    def of(cls, index: Index, selection: Selection) -> "WholeView":
        view: WholeView | None = selection.derived.get("view")
        if view is None:
            view = selection.derived["view"] = cls(index, selection)
        return view

    @property
    def nbytes(self) -> int:
        labels = self.labels.nbytes if "labels" in vars(self) else 0
        return (2 + len(self._columns)) * self._places.nbytes + len(self._masks) * len(self.rows) + labels

    def column(self, column: Column) -> Ints:
        if column not in self._columns:
            self._columns[column] = self._table[column].take(self.rows)
        return self._columns[column]

    @cached_property
    def labels(self) -> Floats:
        # A search reads them one label at a time, so each label is kept together.
        return np.asfortranarray(labels_in(self._table[LABEL_COLUMNS].take(self.rows, axis=1)))

    def number_of(self, passage: int) -> int:
        return passage

    def spoken_by(self, speaker: int) -> Mask:
        return self._mask(speaker, lambda: self._table[Column.SPEAKER] == speaker)

    def naming(self, term: int) -> Mask:
        def rows() -> Mask:
            holds = np.zeros(len(self._places), np.bool_)
            holds[self._passages[Passage.ROW].take(self._postings.find([term])[1])] = True
            return holds

        return self._mask(term, rows)

    @cached_property
    def without_vectors(self) -> Ints:
        lacks = self._vectors.lacking(slice(self.passage_size))
        if not lacks.any():
            return np.empty(0, np.int64)
        return np.flatnonzero(lacks.take(self._table[Column.FIRST_PASSAGE]).take(self.sources))

    def cosines(self, query: NDArray[np.int8]) -> tuple[Floats, Floats]:
        by_row = by_passage = self._vectors.scan(query, self._tables)
        if len(by_passage) > len(self._places):
            later, their_rows = self._later_passages
            by_row = by_passage.take(self._table[Column.FIRST_PASSAGE])
            np.maximum.at(by_row, their_rows, by_passage.take(later))
        return by_passage, by_row.take(self.sources)

    def find(self, keys: Sequence[int]) -> Occurrences:
        key, passage, times = self._postings.find(keys)
        place = self._places.take(self._passages[Passage.ROW].take(passage))
        if not self._unfiltered:
            seen = np.flatnonzero(place >= 0)
            key, place, passage, times = key[seen], place[seen], passage[seen], times[seen]
        return Occurrences(key, place, passage, times, self._passages[Passage.LENGTH].take(passage))

    def _mask(self, key: int, rows: Callable[[], Mask]) -> Mask:
        if key not in self._masks:
            if len(self._masks) >= _MOST_MASKS:
                self._masks.clear()
            self._masks[key] = rows().take(self.rows)
        return self._masks[key]

    @cached_property
    def _later_passages(self) -> tuple[Ints, Ints]:
        rows = self._passages[Passage.ROW]
        later = np.flatnonzero(rows[1:] == rows[:-1]) + 1
        return later, rows[later]


class PartView:
    """A view of some searchable rows, in the order given. Nothing that it does goes through the whole index."""

    def __init__(self, index: Index, selection: Selection, rows: Ints, turns: int = 0) -> None:
        self._index, self.rows, self.turns = index, rows, turns
        self.sources = selection.sources(index, rows)
        self.passages, self._starts = index.passages_at(rows)
        """The index's number of each of its passages; and if a row has several, the first at each place."""
        self.passage_size = len(self.passages)
        lent = self.sources is not rows
        self._measured = index.passages_at(self.sources) if lent else (self.passages, self._starts)

    def column(self, column: Column) -> Ints:
        values: Ints = self._index.rows[column].take(self.rows)
        return values

    @property
    def labels(self) -> Floats:
        return labels_in(self._index.rows[LABEL_COLUMNS, self.rows])

    def number_of(self, passage: int) -> int:
        return int((self.passages == passage).argmax())

    def spoken_by(self, speaker: int) -> Mask:
        spoken: Mask = self.column(Column.SPEAKER) == speaker
        return spoken

    def naming(self, term: int) -> Mask:
        holds = np.zeros(len(self.rows), np.bool_)
        holds[self.find([term])[1]] = True
        return holds

    @property
    def without_vectors(self) -> Ints:
        passages, starts = self._measured
        return self._index.vectors.lacking(passages if starts is None else passages.take(starts)).nonzero()[0]

    def cosines(self, query: NDArray[np.int8]) -> tuple[Floats, Floats]:
        passages, starts = self._measured
        cosines = self._index.vectors.cosines(query, self._index.tables, passages)
        lent = passages is not self.passages
        own = self._index.vectors.cosines(query, self._index.tables, self.passages) if lent else cosines
        return own, cosines.copy() if starts is None else np.maximum.reduceat(cosines, starts)

    def best(self, by_passage: Floats) -> Floats:
        """By place."""
        return by_passage if self._starts is None else np.maximum.reduceat(by_passage, self._starts)

    def find(self, keys: Sequence[int]) -> Occurrences:
        times = self._index.postings.counts(keys, self.passages)
        key, passage = times.nonzero()
        place = passage if self._starts is None else self._starts.searchsorted(passage, side="right") - 1
        length = self._index.passages[Passage.LENGTH].take(self.passages.take(passage))
        return Occurrences(key, place, passage, times[key, passage].astype(np.int32), length)


class Corpus:
    """The searchable rows of several indexes. Places and passages are numbered through all of them.

    A *part* of a corpus has only some of its places, but the counts of the whole, and so gives the same scores.
    A large corpus has no places of its own, since they would have to be laid out again after each write. A search
    works only on parts of it.
    """

    def __init__(self, indexes: Sequence[Index], filters: Filters) -> None:
        self.indexes = indexes
        self.selections = [Selection.of(index, filters) for index in indexes]
        self.starts, self.passage_starts = [0], [0]
        self.size = self.passage_count = self.term_count = 0
        self.is_part = self.is_large = False
        for index, selection in zip(indexes, self.selections, strict=True):
            self.size += selection.count
            self.passage_count += selection.passage_count
            self.term_count += selection.term_count
            self.starts.append(self.size)
            self.passage_starts.append(self.passage_starts[-1] + index.passages.shape[1])
            self.is_large |= index.passages.shape[1] >= LARGE or index.vector_index.remote is not None
        self.views: Sequence[View] = () if self.is_large else [*map(WholeView.of, indexes, self.selections)]
        self._states = [selection.derived for selection in self.selections]

    def is_current(self, indexes: Sequence[Index], filters: Filters) -> bool:
        """Whether no index has changed since it was made, nor the rows that pass the filters."""
        states = (Selection.of(index, filters).derived for index in indexes)
        return all(own is other for own, other in zip(self._states, states, strict=True))

    @property
    def next_expiry(self) -> int:
        """The clock time at which the next of its rows expires."""
        return min(selection.fresh.stop for selection in self.selections)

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

    def records_holding(self, keys: Sequence[int]) -> dict[int, list[Place]]:
        """For each position in `keys`, the space and seq of each searchable row of the whole corpus that holds it."""
        holding: dict[int, list[Place]] = {}
        for index, selection in zip(self.indexes, self.selections, strict=True):
            which, passages, _ = index.postings.find(keys)
            seen = selection.searchable.take(rows := index.rows_of(passages))
            seqs = index.rows[Column.SEQ].take(rows[seen])
            for key, seq in zip(which[seen].tolist(), seqs.tolist(), strict=True):
                holding.setdefault(key, []).append((index.space, seq))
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

    @property
    def labels(self) -> Floats:
        """The classifier's labels at every place."""
        return _join([view.labels for view in self.views])

    def values(self, column: Column, places: Ints) -> Ints:
        """A column at `places`. A place that is out of range gives the value of the nearest one."""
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

    def _find(self, position: int, keys: Sequence[int]) -> Occurrences:
        found = self.views[position].find(keys)
        if not position:
            return found
        place, passage = found.place + self.starts[position], found.passage + self.passage_starts[position]
        return found._replace(place=place, passage=passage)


def _join(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
