"""Which rows of one index one search may use. Nothing after this step knows of any other row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.model.access import may_see
from muninn.model.times import NEVER
from muninn.search.indexing.columns import (
    NO_ORIGIN,
    Column,
    Ints,
    Kind,
    Mask,
    Passage,
    distinct,
    spread,
    with_room,
)
from muninn.search.indexing.index import Index
from muninn.search.ranking.request import Search

_MOST_CACHED = 8
_MOST_KEPT = 4096
_GRADES = np.arange(3, dtype=np.int8)[:, None]
_ALWAYS_AFRESH = 2000
"""Rows. An index of fewer is judged whole, which is quicker than to work out what has changed."""


class Selection:
    """It is kept for the next search with the same filters, and then judges only the rows that have changed.

    The index holds its selections, so a selection is handed the index: a cycle would delay freeing both.
    """

    def __init__(self, index: Index, search: Search, excluded: frozenset[int]) -> None:
        self.borrows = (
            search.tiers is not None and "semantic" in search.tiers and "episodic" not in search.tiers
        )
        """Whether it has extracted facts, which have the vectors of their episodes."""
        self._excluded = excluded
        self._masks = self._judge(index, search, slice(None))
        self._passage_mask: Mask | None = None
        self._frequencies: dict[int, tuple[int, int]] = {}
        self._speaking: dict[int, int] = {}
        self.sample: Any = None
        """The last `Sample`, which outlasts most writes."""
        self.count, self.passage_count, self.term_count = _totals(index, self._masks[1])
        self._follow(index, search.clock)

    @classmethod
    def of(cls, index: Index, position: int, search: Search) -> "Selection":
        excluded = frozenset(seq for where, seq in search.exclude if where == position)
        tiers = None if search.tiers is None else frozenset(search.tiers)
        times = search.since, search.until, search.as_of, search.known_at
        key = (search.reader, tiers, times, excluded, search.where and repr(search.where))
        selection: Selection | None = index.selections.pop(key, None)
        if selection is None or not selection._catch_up(index, search):
            selection = cls(index, search, excluded)
        if len(index.selections) >= _MOST_CACHED:
            del index.selections[next(iter(index.selections))]
        index.selections[key] = selection
        return selection

    @property
    def nbytes(self) -> int:
        return 4 * len(self.searchable) + sum(getattr(each, "nbytes", 0) for each in self.derived.values())

    def passages(self, index: Index) -> Mask:
        """Which passages are searchable."""
        if self._passage_mask is None:
            self._passage_mask = self.searchable.take(index.passages[Passage.ROW])
        return self._passage_mask[: index.passages.shape[1]]

    def frequency(self, index: Index, key: int, holders: NDArray[np.int32]) -> int:
        """How many of the passages that hold a key are searchable. An index only ever adds to those."""
        if len(self._frequencies) > _MOST_KEPT:
            self._frequencies.clear()
        counted, count = self._frequencies.get(key, (0, 0))
        if counted < len(holders):
            count += int(np.count_nonzero(self.passages(index).take(holders[counted:])))
            self._frequencies[key] = len(holders), count
        return count

    def has_speaker(self, index: Index, speaker: int) -> bool:
        if (row := self._speaking.get(speaker)) is None or not self.searchable[row]:
            rows = index.spoken_by(speaker)
            if not len(rows := rows[self.searchable.take(rows)]):
                return False
            self._speaking[speaker] = int(rows[0])
        return True

    def sources(self, index: Index, rows: Ints) -> Ints:
        """The row whose vectors each of `rows` has."""
        if not self.borrows:
            return rows
        origins, seqs = index.rows[Column.ORIGIN].take(rows), index.rows[Column.SEQ]
        lenders = seqs.searchsorted(origins).clip(max=len(seqs) - 1)
        lent = (origins != NO_ORIGIN) & (seqs.take(lenders) == origins) & self._masks[0].take(lenders)
        return np.where(lent, lenders, rows)

    def _judge(self, index: Index, search: Search, rows: Ints | slice) -> Mask:
        """A line each for whether the rows are readable, searchable, and turns."""
        table = index.rows[:, rows]
        standings = {kind[:3] for kind in index.kinds if kind.status != "retracted"}
        seen = {standing for standing in standings if may_see(search.reader, *standing)}
        grades = [self._grade(kind, search) if kind[:3] in seen else 0 for kind in index.kinds]
        masks: Mask = np.array(grades, np.int8).take(table[Column.KIND]) > _GRADES
        masks &= table[Column.EXPIRES_AT] > search.clock
        wanted = _in_time(table, search)
        if search.where is not None:
            wanted &= index.matching(search.where, rows)
        if self._excluded:
            wanted &= ~np.isin(table[Column.SEQ], list(self._excluded))
        masks[1:] &= wanted
        return masks

    def _grade(self, kind: Kind, search: Search) -> int:
        """How many of those three a row of a kind that the reader may see can be."""
        wanted = kind.tier != "data" if search.tiers is None else kind.tier in search.tiers
        if not wanted or (kind.extracted and not self.borrows):
            return 1
        return 2 if kind.status == "quarantined" or kind.extracted else 3

    def _catch_up(self, index: Index, search: Search) -> bool:
        """False if it is quicker to begin again."""
        size, (known, passages, changes) = len(index), self._followed
        if size == known and changes == len(index.changed) and search.clock in self.fresh:
            return True
        if size < _ALWAYS_AFRESH or (size - known + len(index.changed) - changes) * 16 > size:
            return False
        old = np.array(index.changed[changes:], np.int64)
        if search.clock not in self.fresh:
            mortal = index.mortal()
            expiries = index.rows[Column.EXPIRES_AT].take(mortal)
            old = np.concatenate((old, mortal[(expiries > search.clock) != (expiries > self.fresh.start)]))
        rows = distinct(np.concatenate((old, np.arange(known, size)))) if len(old) else np.arange(known, size)
        self._masks = with_room(self._masks, known, size)
        before, masks = self._masks[1].take(rows), self._judge(index, search, rows)
        self._masks[:, rows] = masks
        gains = masks[1].astype(np.int64) - before
        self.count += int(gains.sum())
        self.passage_count += int(gains @ index.rows[Column.PASSAGES].take(rows))
        self.term_count += int(gains @ index.rows[Column.LENGTH].take(rows))
        if len(old) and gains[rows < known].any():
            self._frequencies.clear()
        if self._passage_mask is not None:
            self._passage_mask = with_room(self._passage_mask, passages, index.passages.shape[1])
            firsts, counts = index.rows[Column.FIRST_PASSAGE : Column.PASSAGES + 1, rows]
            self._passage_mask[spread(firsts, counts)] = masks[1].repeat(counts)
        self._follow(index, search.clock)
        return True

    def _follow(self, index: Index, clock: int) -> None:
        self._followed = len(index), index.passages.shape[1], len(index.changed)
        self.searchable: Mask = self._masks[1, : len(index)]
        self.turns: Mask = self._masks[2, : len(index)]
        """The searchable rows that may be in a conversation. The others lend nothing, and borrow nothing."""
        self.derived: dict[str, Any] = {}
        """What searches worked out from the rows as they are now. Any change replaces it."""
        self.fresh = range(-NEVER, NEVER)
        """The clock times for which it holds."""
        if len(mortal := index.mortal()):
            expiries = index.rows[Column.EXPIRES_AT].take(mortal)
            self.fresh = range(
                int(expiries.max(where=expiries <= clock, initial=-NEVER)),
                int(expiries.min(where=expiries > clock, initial=NEVER)),
            )


def _totals(index: Index, searchable: Mask) -> tuple[int, int, int]:
    """Of rows, passages and terms. It goes through the searchable rows or through the others, whichever are fewer."""
    count = int(np.count_nonzero(searchable))
    few = 2 * count < len(searchable)
    (rows,) = (searchable if few else ~searchable).nonzero()
    passages, terms = (int(index.rows[each].take(rows).sum()) for each in (Column.PASSAGES, Column.LENGTH))
    return (
        (count, passages, terms) if few else (count, index.passages.shape[1] - passages, index.terms - terms)
    )


def _in_time(table: Ints, search: Search) -> Mask:
    """The rows that pass the search's filters of time, and had not been replaced at the times that it asks about."""
    wanted: Mask = table[Column.ENDED_AT] > (NEVER - 1 if search.known_at is None else search.known_at)
    if search.as_of is not None:
        wanted |= table[Column.VALID_UNTIL] > search.as_of
    for column, latest in (
        (Column.AT, search.as_of),
        (Column.AT, search.until),
        (Column.STORED_AT, search.known_at),
    ):
        if latest is not None:
            wanted &= table[column] <= latest
    if search.since is not None:
        wanted &= table[Column.AT] >= search.since
    return wanted
