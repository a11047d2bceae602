"""Searchable rows of one index, laid out in conversation order. A row's position there is its *place*."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from muninn.search.indexing.columns import Column, Floats, Ints, Mask, Passage
from muninn.search.indexing.index import Index
from muninn.search.indexing.selection import Selection

_MOST_MASKS = 32

Found = tuple[Ints, Ints, Ints, NDArray[np.int32], Ints]
"""The fields of `Occurrences`."""


class View(Protocol):
    rows: Ints
    """The row at each place."""
    turns: int
    """The places from this one on are outside all conversations: they lend nothing, and borrow nothing."""
    sources: Ints
    """The row whose vectors each place has."""
    passage_size: int
    """How many numbers its passages take up."""

    def column(self, column: Column) -> Ints:
        """A column, by place."""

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

    def find(self, keys: Sequence[int]) -> Found: ...


class WholeView:
    """Of all searchable rows. Its passages have the index's own numbers."""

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
        return (2 + len(self._columns)) * self._places.nbytes + len(self._masks) * len(self.rows)

    def column(self, column: Column) -> Ints:
        if column not in self._columns:
            self._columns[column] = self._table[column].take(self.rows)
        return self._columns[column]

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
        by_row = by_passage = self._vectors.measure(query, self._tables, None)
        if len(by_passage) > len(self._places):
            later, their_rows = self._later_passages
            by_row = by_passage.take(self._table[Column.FIRST_PASSAGE])
            np.maximum.at(by_row, their_rows, by_passage.take(later))
        return by_passage, by_row.take(self.sources)

    def find(self, keys: Sequence[int]) -> Found:
        key, passage, times = self._postings.find(keys)
        place = self._places.take(self._passages[Passage.ROW].take(passage))
        if not self._unfiltered:
            seen = np.flatnonzero(place >= 0)
            key, place, passage, times = key[seen], place[seen], passage[seen], times[seen]
        return key, place, passage, times, self._passages[Passage.LENGTH].take(passage)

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
    """Of some searchable rows, in the order given. Nothing that it does goes through the whole index."""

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
        cosines = self._index.vectors.measure(query, self._index.tables, passages)
        lent = passages is not self.passages
        own = self._index.vectors.measure(query, self._index.tables, self.passages) if lent else cosines
        return own, cosines.copy() if starts is None else np.maximum.reduceat(cosines, starts)

    def best(self, by_passage: Floats) -> Floats:
        """By place."""
        return by_passage if self._starts is None else np.maximum.reduceat(by_passage, self._starts)

    def find(self, keys: Sequence[int]) -> Found:
        times = self._index.postings.counts(keys, self.passages)
        key, passage = times.nonzero()
        place = passage if self._starts is None else self._starts.searchsorted(passage, side="right") - 1
        length = self._index.passages[Passage.LENGTH].take(self.passages.take(passage))
        return key, place.copy(), passage, times[key, passage].astype(np.int32), length
