"""Which rows of one index one search may use. Nothing after this step knows of any other row."""

from collections.abc import Collection, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.model.access import may_see
from muninn.model.filters import Filter
from muninn.model.records import Tier
from muninn.model.rows import Place
from muninn.model.times import NEVER
from muninn.search.columns import (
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

_MOST_CACHED = 8
"""An index keeps the selections of this many different filters."""
_MOST_KEPT = 4096
"""A selection keeps the frequencies of this many terms."""
_GRADES = np.arange(3, dtype=np.int8)[:, None]
_ALWAYS_AFRESH = 2000
"""An index of fewer rows is judged whole, which is quicker than to work out what has changed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    """Who searches, and which rows they ask for. Times are in microseconds."""

    reader: str | None
    clock: int
    """The time that decides what has expired."""
    tiers: Collection[Tier] | None = None
    where: Filter | None = None
    since: int | None = None
    until: int | None = None
    """Both ends are included."""
    as_of: int | None = None
    known_at: int | None = None
    exclude: Set[Place] = frozenset()

    @property
    def only_facts(self) -> bool:
        """Whether the search is for the facts themselves, and not for the episodes that they were found in."""
        return self.tiers is not None and "semantic" in self.tiers and "episodic" not in self.tiers


class Selection:
    """The rows of one index that pass one set of filters.

    It is kept for the next search with the same filters, and then judges only the rows that have changed.
    The index holds its selections, so a selection is handed the index: a cycle would delay freeing both.
    """

    def __init__(self, index: Index, filters: Filters, excluded: frozenset[int]) -> None:
        self.borrows = filters.only_facts
        """Whether it includes extracted facts, which borrow the vectors of their episodes."""
        self._excluded = excluded
        self._masks = self._judge(index, filters, slice(None))
        self._passage_mask: Mask | None = None
        self._frequencies: dict[int, tuple[int, int]] = {}
        self._speaking: dict[int, int] = {}
        self.sample: Any = None
        """The sample of a large index's rows that was drawn last. Most writes leave it valid."""
        self.count, self.passage_count, self.term_count = _totals(index, self._masks[1])
        self._follow(index, filters.clock)

    @classmethod
    def of(cls, index: Index, filters: Filters) -> "Selection":
        excluded = frozenset(seq for space, seq in filters.exclude if space == index.space)
        tiers = None if filters.tiers is None else frozenset(filters.tiers)
        times = filters.since, filters.until, filters.as_of, filters.known_at
        key = (filters.reader, tiers, times, excluded, filters.where and repr(filters.where))
        selection: Selection | None = index.selections.pop(key, None)
        if selection is None or not selection._catch_up(index, filters):
            selection = cls(index, filters, excluded)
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

    def _judge(self, index: Index, filters: Filters, rows: Ints | slice) -> Mask:
        """Three masks: the rows that the reader may see, those that are searchable, and those that may be turns."""
        table = index.rows[:, rows]
        standings = {kind[:3] for kind in index.kinds if kind.status != "retracted"}
        seen = {standing for standing in standings if may_see(filters.reader, *standing)}
        grades = [self._grade(kind, filters) if kind[:3] in seen else 0 for kind in index.kinds]
        masks: Mask = np.array(grades, np.int8).take(table[Column.KIND]) > _GRADES
        masks &= table[Column.EXPIRES_AT] > filters.clock
        wanted = _in_time(table, filters)
        if filters.where is not None:
            wanted &= index.matching(filters.where, rows)
        if self._excluded:
            wanted &= ~np.isin(table[Column.SEQ], list(self._excluded))
        masks[1:] &= wanted
        return masks

    def _grade(self, kind: Kind, filters: Filters) -> int:
        """How many of those three masks a row can be in, if the reader may see its kind."""
        wanted = kind.tier != "data" if filters.tiers is None else kind.tier in filters.tiers
        if not wanted or (kind.extracted and not self.borrows):
            return 1
        return 2 if kind.status == "quarantined" or kind.extracted else 3

    def _catch_up(self, index: Index, filters: Filters) -> bool:
        """Judge the rows that were added, changed or expired. Returns False if it is quicker to begin again."""
        size, (known, passages, changes) = len(index), self._followed
        if size == known and changes == len(index.changed) and filters.clock in self.fresh:
            return True
        if size < _ALWAYS_AFRESH or (size - known + len(index.changed) - changes) * 16 > size:
            return False
        old = np.array(index.changed[changes:], np.int64)
        if filters.clock not in self.fresh:
            expiring = index.expiring()
            expiries = index.rows[Column.EXPIRES_AT].take(expiring)
            old = np.concatenate((old, expiring[(expiries > filters.clock) != (expiries > self.fresh.start)]))
        rows = distinct(np.concatenate((old, np.arange(known, size)))) if len(old) else np.arange(known, size)
        self._masks = with_room(self._masks, known, size)
        before, masks = self._masks[1].take(rows), self._judge(index, filters, rows)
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
        self._follow(index, filters.clock)
        return True

    def _follow(self, index: Index, clock: int) -> None:
        self._followed = len(index), index.passages.shape[1], len(index.changed)
        self.searchable: Mask = self._masks[1, : len(index)]
        self.turns: Mask = self._masks[2, : len(index)]
        """The searchable rows that may be in a conversation. The others do not affect their neighbours' scores."""
        self.derived: dict[str, Any] = {}
        """What searches worked out from the rows as they are now. Any change replaces it."""
        self.fresh = range(-NEVER, NEVER)
        """The clock times for which it holds."""
        if len(expiring := index.expiring()):
            expiries = index.rows[Column.EXPIRES_AT].take(expiring)
            self.fresh = range(
                int(expiries.max(where=expiries <= clock, initial=-NEVER)),
                int(expiries.min(where=expiries > clock, initial=NEVER)),
            )


def _totals(index: Index, searchable: Mask) -> tuple[int, int, int]:
    """The searchable rows, passages and terms. It adds up the searchable rows or the others, whichever are fewer."""
    count = int(np.count_nonzero(searchable))
    few = 2 * count < len(searchable)
    (rows,) = (searchable if few else ~searchable).nonzero()
    passages, terms = (int(index.rows[each].take(rows).sum()) for each in (Column.PASSAGES, Column.LENGTH))
    return (
        (count, passages, terms) if few else (count, index.passages.shape[1] - passages, index.terms - terms)
    )


def _in_time(table: Ints, filters: Filters) -> Mask:
    """The rows that pass the search's filters of time, and had not been replaced at the times that it asks about."""
    wanted: Mask = table[Column.ENDED_AT] > (NEVER - 1 if filters.known_at is None else filters.known_at)
    if filters.as_of is not None:
        wanted |= table[Column.VALID_UNTIL] > filters.as_of
    for column, latest in (
        (Column.AT, filters.as_of),
        (Column.AT, filters.until),
        (Column.STORED_AT, filters.known_at),
    ):
        if latest is not None:
            wanted &= table[column] <= latest
    if filters.since is not None:
        wanted &= table[Column.AT] >= filters.since
    return wanted
