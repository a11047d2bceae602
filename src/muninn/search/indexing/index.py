"""The searchable copy of one space, in RAM, and the rows of it that one search may use.

Nothing after the selection knows of any other row. Neither class is safe across threads.
"""

import json
import sys
from collections.abc import Callable, Collection, Hashable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.model.access import may_see
from muninn.model.filters import Filter
from muninn.model.records import Tier
from muninn.model.rows import Embedding, Place, State
from muninn.model.times import NEVER
from muninn.search.analysis import key_of, name_keys
from muninn.search.columns import (
    NO_ORIGIN,
    ROLES,
    STATE_COLUMNS,
    Column,
    Ints,
    Kind,
    Mask,
    Passage,
    Tables,
    distinct,
    resident,
    spread,
    state_columns,
    with_room,
)
from muninn.search.indexing.metadata import MetadataColumns
from muninn.search.indexing.order import Order
from muninn.search.indexing.postings import Postings
from muninn.search.indexing.segment import Segment
from muninn.search.vectors.proposers import VectorIndex
from muninn.search.vectors.table import fit_to_passages

_REMOVED = Kind("", "", "retracted", "episodic", False)
_MOST_CHANGED = 4096
"""After this many changes, selections are made afresh, so that the list of changes stays small."""
_MOST_SUBSETS = 256
"""This many subsets are kept, such as the rows of a speaker or of a period."""
_FEW_TESTED = 256
"""Up to this many rows are tested against a filter one by one."""
_NO_ROWS = np.empty(0, np.int64)
_MOST_CACHED = 8
"""An index keeps the selections of this many different filters."""
_MOST_KEPT = 4096
"""A selection keeps the frequencies of this many terms."""
_GRADES = np.arange(3, dtype=np.int8)[:, None]
_ALWAYS_AFRESH = 2000
"""An index of fewer rows is judged whole, which is quicker than to work out what has changed."""


class Index:
    """Rows are numbered in the order of their `seq`. A `seq` that the index does not hold is ignored."""

    def __init__(self, space: int = 0, vector_index: VectorIndex | None = None) -> None:
        self.space = space
        self._rows = np.empty((len(Column), 0), np.int64)
        self._passages = np.empty((len(Passage), 0), np.int64)
        self.rows, self.passages = self._rows, self._passages
        """The filled parts of the two tables."""
        self.vector_index = vector_index or VectorIndex.in_memory()
        self.vectors = self.vector_index.store
        self.postings = Postings()
        self.kinds = [_REMOVED]
        self.speakers: dict[int, set[int]] = {}
        """For each term of a speaker's name, the speakers who have it."""
        self.terms = 0
        self.order = Order()
        self.selections: dict[Hashable, Any] = {}
        self.changed: list[int] = []
        """The rows that were changed after they were added, for `selections` to catch up with."""
        self._subsets: dict[Hashable, tuple[Ints, int]] = {}
        self._expiring = _NO_ROWS
        self._kind_numbers = {_REMOVED: 0}
        self._metadata = MetadataColumns()
        self._metadata_texts: list[str] = []
        self._metadata_read = self._metadata_bytes = 0

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    @property
    def nbytes(self) -> int:
        subsets = (rows for rows, _ in self._subsets.values())
        parts: tuple[Any, ...] = (
            self.order,
            self.vector_index,
            self.postings,
            self._metadata,
            *self.selections.values(),
            *subsets,
        )
        tables = sum(8 * len(table) * resident(table.shape[1]) for table in self.tables)
        return int(sum(part.nbytes for part in parts)) + tables + self._metadata_bytes

    @property
    def tables(self) -> Tables:
        return Tables(self.rows, self.passages)

    def add(self, segment: Segment) -> None:
        """Append a segment whose seqs are all above those held."""
        size, passages = len(self), self.passages.shape[1]
        self.vectors.put(passages, segment.vectors)
        self.postings.add(segment.postings, passages)
        self._rows, self.rows = _extend(self._rows, size, segment.rows)
        self._passages, self.passages = _extend(self._passages, passages, segment.passages)
        numbers = np.array([self._number(kind) for kind in segment.kinds], np.int64)
        self.rows[Column.KIND, size:] = numbers[segment.rows[Column.KIND]]
        self.rows[Column.FIRST_PASSAGE, size:] += passages
        self.passages[Passage.ROW, passages:] += size
        for name in segment.speakers:
            if name.lower() not in ROLES:  # "user authentication" does not name the speaker "user".
                for key in name_keys(name):
                    self.speakers.setdefault(key, set()).add(key_of(name, "speaker"))
        texts = {text: text for text in segment.metadata}
        self._metadata_texts += map(texts.__getitem__, segment.metadata)
        self._metadata_bytes += sum(map(sys.getsizeof, texts)) + 8 * len(segment)
        self.terms += int(segment.rows[Column.LENGTH].sum())
        if len(expiring := (segment.rows[Column.EXPIRES_AT] != NEVER).nonzero()[0]):
            self._expiring = np.concatenate((self._expiring, size + expiring))

    def restate(self, seq: int, state: State) -> None:
        if (row := self.row_of(seq)) is not None:
            kind = self.kinds[self.rows[Column.KIND, row]]._replace(
                audience=state.audience, status=state.status
            )
            self.rows[Column.KIND, row] = self._number(kind)
            if state.expires_at != NEVER == self.rows[Column.EXPIRES_AT, row]:
                self._expiring = np.append(self._expiring, row)
            self.rows[STATE_COLUMNS, row] = state_columns(state)
            self._note_change(row)

    def remove(self, seq: int) -> None:
        if (row := self.row_of(seq)) is not None:
            passages = self.passages_of(row)
            self.vectors.clear(passages.start, passages.stop)
            self.rows[Column.KIND, row] = self._number(_REMOVED)
            self._metadata_texts[row] = "{}"
            self._note_change(row)

    def set_embedding(self, seq: int, embedding: Embedding) -> None:
        if (row := self.row_of(seq)) is None:
            return
        passages = self.passages_of(row)
        if embedding.vectors is None:
            self.vectors.clear(passages.start, passages.stop)
        else:
            self.vectors.put(passages.start, fit_to_passages(embedding, self.passages[:, passages]))
        self._note_change(row)

    def relabel(self, segment: Segment) -> None:
        """Take what the classifier says of rows that are held already, and were read before they had vectors."""
        for position, seq in enumerate(segment.rows[Column.SEQ].tolist()):
            if (row := self.row_of(seq)) is not None:
                self.rows[Column.LABELS :, row] = segment.rows[Column.LABELS :, position]
        self._subsets.clear()

    def row_of(self, seq: int) -> int | None:
        row = int(self.rows[Column.SEQ].searchsorted(seq))
        held = row < len(self) and self.rows[Column.SEQ, row] == seq and self.rows[Column.KIND, row]
        return row if held else None

    def passages_of(self, row: int) -> slice:
        first, count = self.rows[Column.FIRST_PASSAGE : Column.PASSAGES + 1, row].tolist()
        return slice(first, first + count)

    def passages_at(self, rows: Ints) -> tuple[Ints, Ints | None]:
        """The passages of `rows`, end to end; and unless each has only one, where each row's begin among them."""
        if len(self) == self.passages.shape[1]:
            return rows, None
        firsts, counts = self.rows[Column.FIRST_PASSAGE].take(rows), self.rows[Column.PASSAGES].take(rows)
        if counts.sum() == len(rows):
            return firsts, None
        return spread(firsts, counts), counts.cumsum() - counts

    def rows_of(self, passages: Ints) -> Ints:
        return passages if len(self) == self.passages.shape[1] else self.passages[Passage.ROW].take(passages)

    def matching(self, where: Filter, rows: Ints | slice = slice(None)) -> Mask:
        """Which rows have metadata that passes `where`."""
        if isinstance(rows, slice) or len(rows) > _FEW_TESTED:
            return self.metadata().matches(where, len(self))[rows]
        return np.array([where.matches(json.loads(self._metadata_texts[row])) for row in rows], np.bool_)

    def metadata(self) -> MetadataColumns:
        last, parsed = "{}", dict[str, Any]()
        for row, text in enumerate(self._metadata_texts[self._metadata_read :], self._metadata_read):
            if text != "{}":
                last, parsed = text, parsed if text == last else json.loads(text)
                self._metadata.add(row, parsed)
        self._metadata_read = len(self)
        return self._metadata

    def expiring(self) -> Ints:
        """The rows that have had an expiry. They may repeat."""
        return self._expiring

    def spoken_by(self, speaker: int) -> Ints:
        return self.subset(("speaker", speaker), lambda table: table[Column.SPEAKER] == speaker)

    def subset(self, name: Hashable, test: Callable[[Ints], Mask]) -> Ints:
        """The rows that pass a test of columns that never change. While it is kept, only new rows are tested."""
        rows, tested = self._subsets.pop(name, (_NO_ROWS, 0))
        if tested < len(self):
            if len(new := test(self.rows[:, tested:]).nonzero()[0]):
                rows = np.concatenate((rows, tested + new))
            while len(self._subsets) >= _MOST_SUBSETS or (
                not tested and sum(len(kept) for kept, _ in self._subsets.values()) > 2 * len(self)
            ):
                del self._subsets[next(iter(self._subsets))]
        self._subsets[name] = rows, len(self)
        return rows

    def _note_change(self, row: int) -> None:
        self.changed.append(row)
        if len(self.changed) > _MOST_CHANGED:
            self.changed.clear()
            self.selections.clear()

    def _number(self, kind: Kind) -> int:
        if kind not in self._kind_numbers:
            self._kind_numbers[kind] = len(self.kinds)
            self.kinds.append(kind)
        return self._kind_numbers[kind]


def _extend(table: Ints, size: int, more: Ints) -> tuple[Ints, Ints]:
    """The table with `more` after its first `size` entries, and the filled part of it."""
    end = size + more.shape[1]
    table = with_room(table, size, end)
    table[:, size:end] = more
    return table, table[:, :end]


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
