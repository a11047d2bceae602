"""The rows of one index that one search may use. Nothing after this step knows of any other row."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.model.access import may_see
from muninn.model.times import NEVER
from muninn.search.columns import NO_ORIGIN, Column, Floats, Ints, Mask, Passage
from muninn.search.index import Index
from muninn.search.request import Search
from muninn.search.vectors import Among

_MOST_CACHED = 8
_MOST_MASKS = 32


class View:
    """A row's position in conversation order, among the searchable rows, is its *place*."""

    def __init__(self, index: Index, search: Search, excluded: frozenset[int]) -> None:
        # The index holds its views, so a view holds only its parts: a cycle would delay freeing them.
        self._table, self._passages = index.rows, index.passages
        self._vectors, self._postings = index.vectors, index.postings
        self._readable = _readable(index, search)
        searchable = self._readable & _wanted(index, search)
        searchable[[row for seq in excluded if (row := index.row_of(seq)) is not None]] = False
        order = index.conversation_order()
        self.whole = bool(searchable.all())
        self.rows = order if self.whole else order[searchable.take(order)]
        """The row at each place."""
        self.turns = len(self.rows)
        """The places from this one on are outside all conversations: they lend nothing, and borrow nothing."""
        self._borrows = _wants_extracted(search)
        apart = [kind.status == "quarantined" or (kind.extracted and self._borrows) for kind in index.kinds]
        if any(apart):
            last = np.array(apart).take(index.rows[Column.KIND].take(self.rows))
            self.rows, self.turns = (
                np.concatenate((self.rows[~last], self.rows[last])),
                self.turns - int(last.sum()),
            )
        self.places = np.full(len(index), -1)
        """The place of each row, or -1."""
        self.places[self.rows] = np.arange(len(self.rows))
        self.passage_count = int(np.dot(index.rows[Column.PASSAGES], searchable))
        self.term_count = int(np.dot(index.rows[Column.LENGTH], searchable))
        self._columns: dict[Column, Ints] = {}
        self._masks: dict[int, Mask] = {}
        expiries = index.rows[Column.EXPIRES_AT]
        self.fresh = range(search.clock, int(expiries.min(where=expiries > search.clock, initial=NEVER)))
        """The clock times for which it holds."""

    @classmethod
    def of(cls, index: Index, position: int, search: Search) -> "View":
        excluded = frozenset(seq for where, seq in search.exclude if where == position)
        if search.where is not None:
            return cls(index, search, excluded)
        tiers = None if search.tiers is None else frozenset(search.tiers)
        key = (search.reader, tiers, search.since, search.until, search.as_of, search.known_at, excluded)
        view: View | None = index.views.pop(key, None)
        if view is None or search.clock not in view.fresh:
            view = cls(index, search, excluded)
        if len(index.views) >= _MOST_CACHED:
            del index.views[next(iter(index.views))]
        index.views[key] = view
        return view

    @property
    def nbytes(self) -> int:
        return (2 + len(self._columns)) * self.places.nbytes + len(self._masks) * len(self.rows)

    def column(self, column: Column) -> Ints:
        """A column, by place."""
        if column not in self._columns:
            self._columns[column] = self._table[column].take(self.rows)
        return self._columns[column]

    def spoken_by(self, speaker: int) -> Mask:
        return self._mask(speaker, lambda: self._table[Column.SPEAKER] == speaker)

    def naming(self, term: int) -> Mask:
        """The places whose text has a term of a speaker's name."""

        def rows() -> Mask:
            holds = np.zeros(len(self.places), np.bool_)
            holds[self._passages[Passage.ROW].take(self._postings.find([term])[1])] = True
            return holds

        return self._mask(term, rows)

    def _mask(self, key: int, rows: Callable[[], Mask]) -> Mask:
        if key not in self._masks:
            if len(self._masks) >= _MOST_MASKS:
                self._masks.clear()
            self._masks[key] = rows().take(self.rows)
        return self._masks[key]

    @cached_property
    def without_vectors(self) -> Ints:
        """The places that have no vector, of their own or borrowed."""
        lacks = self._vectors.lacking(self._passages.shape[1])
        if not lacks.any():
            return np.empty(0, np.int64)
        return self._by_place(lacks.take(self._table[Column.FIRST_PASSAGE])).nonzero()[0]

    def cosines(self, query: NDArray[np.int8], count: int) -> tuple[Floats, Floats]:
        """The cosine with `query` of each passage of the index, and of the best passage at each place.

        Beyond the `count` nearest places, an index that is not exact leaves them `UNMEASURED`.
        """
        by_passage = self._vectors.cosines(query, Among(self._table, self._passages, self._sources), count)
        return by_passage, self._best(by_passage)

    def measure(self, query: NDArray[np.int8], places: Ints, by_passage: Floats) -> Floats:
        """The cosines at `places`. Those of their passages are filled in."""
        self._vectors.measure(
            query, Among(self._table, self._passages, self._sources.take(places)), by_passage
        )
        return self._best(by_passage).take(places)

    def vectors(self, places: Ints, width: int) -> NDArray[np.int8]:
        return self._vectors.first_of(Among(self._table, self._passages, self._sources.take(places)), width)

    @cached_property
    def _sources(self) -> Ints:
        """The row whose vectors each place has."""
        return self._by_place(np.arange(len(self.places))) if self._borrows else self.rows

    def _best(self, by_passage: Floats) -> Floats:
        by_row = by_passage
        if len(by_passage) > len(self.places):
            later, their_rows = self._later_passages
            by_row = by_passage.take(self._table[Column.FIRST_PASSAGE])
            np.maximum.at(by_row, their_rows, by_passage.take(later))
        return self._by_place(by_row)

    def _by_place(self, by_row: NDArray[Any]) -> NDArray[Any]:
        by_place = by_row.take(self.rows)
        if self._borrows:
            places, lenders = self._loans
            by_place[places] = by_row[lenders]
        return by_place

    @cached_property
    def _later_passages(self) -> tuple[Ints, Ints]:
        rows = self._passages[Passage.ROW]
        later = np.flatnonzero(rows[1:] == rows[:-1]) + 1
        return later, rows[later]

    @cached_property
    def _loans(self) -> tuple[Ints, Ints]:
        """The places of extracted facts, and the rows of their episodes."""
        origins, seqs = self.column(Column.ORIGIN), self._table[Column.SEQ]
        places = np.flatnonzero(origins != NO_ORIGIN)
        rows = seqs.searchsorted(origins[places]).clip(max=len(seqs) - 1)
        held = (seqs[rows] == origins[places]) & self._readable[rows]
        return places[held], rows[held]


def _wants_extracted(search: Search) -> bool:
    return search.tiers is not None and "semantic" in search.tiers and "episodic" not in search.tiers


def _readable(index: Index, search: Search) -> Mask:
    """The rows that the reader may see, and that are neither withdrawn nor expired."""
    standings = {kind[:3] for kind in index.kinds if kind.status != "retracted"}
    seen = {standing for standing in standings if may_see(search.reader, *standing)}
    allowed = np.array([kind[:3] in seen for kind in index.kinds]).take(index.rows[Column.KIND])
    readable: Mask = allowed & (index.rows[Column.EXPIRES_AT] > search.clock)
    return readable


def _wanted(index: Index, search: Search) -> Mask:
    """The rows that pass the search's filters, and had not been replaced at the times that it asks about."""
    rows, tiers, extracted = index.rows, search.tiers, _wants_extracted(search)
    wanted: Mask = rows[Column.ENDED_AT] > (NEVER - 1 if search.known_at is None else search.known_at)
    if search.as_of is not None:
        wanted |= rows[Column.VALID_UNTIL] > search.as_of
    for column, latest in (
        (Column.AT, search.as_of),
        (Column.AT, search.until),
        (Column.STORED_AT, search.known_at),
    ):
        if latest is not None:
            wanted &= rows[column] <= latest
    if search.since is not None:
        wanted &= rows[Column.AT] >= search.since
    kinds = [
        (kind.tier != "data" if tiers is None else kind.tier in tiers) and (extracted or not kind.extracted)
        for kind in index.kinds
    ]
    if not all(kinds):
        wanted &= np.array(kinds).take(rows[Column.KIND])
    if search.where is not None:
        wanted &= index.matching(search.where)
    return wanted
