"""The searchable copy of one space, in RAM. It is not safe across threads."""

import json
from bisect import bisect_right
from collections.abc import Hashable
from typing import Any

import numpy as np

from muninn.model.filters import Filter
from muninn.model.rows import Embedding, State
from muninn.search.analysis import key_of, name_keys
from muninn.search.columns import ROLES, STATE_COLUMNS, Column, Ints, Kind, Mask, Passage, state_columns
from muninn.search.metadata import MetadataColumns
from muninn.search.postings import Postings
from muninn.search.segment import Segment
from muninn.search.vectors import VectorIndex, Vectors, fit_to_passages

_REMOVED = Kind("", "", "retracted", "episodic", False)
_MOST_INSERTED = 8
"""More new rows than this are put in order by sorting all rows again."""


class Index:
    """Rows are numbered in the order of their `seq`. A `seq` that the index does not hold is ignored."""

    def __init__(self, vectors: VectorIndex | None = None) -> None:
        self._rows = np.empty((len(Column), 0), np.int64)
        self._passages = np.empty((len(Passage), 0), np.int64)
        self.rows, self.passages = self._rows, self._passages
        """The filled parts of the two tables."""
        self.vectors = vectors or Vectors()
        self.postings = Postings()
        self.kinds = [_REMOVED]
        self.speakers: dict[int, set[int]] = {}
        """For each term of a speaker's name, the speakers who have it."""
        self.views: dict[Hashable, Any] = {}
        """What searches derived from the rows as they are now. Any change empties it."""
        self._kind_numbers = {_REMOVED: 0}
        self._order = np.empty(0, np.int64)
        self._metadata = MetadataColumns()
        self._unread_metadata: list[str] = []
        self._metadata_bytes = 0

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    @property
    def nbytes(self) -> int:
        arrays: tuple[Any, ...] = (
            self._rows,
            self._passages,
            self._order,
            self.vectors,
            self.postings,
            *self.views.values(),
        )
        return int(sum(part.nbytes for part in arrays)) + self._metadata_bytes + self._metadata.nbytes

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
        self._unread_metadata += segment.metadata
        self._metadata_bytes += sum(map(len, segment.metadata)) + 8 * len(segment)
        self.views.clear()

    def restate(self, seq: int, state: State) -> None:
        if (row := self.row_of(seq)) is not None:
            kind = self.kinds[self.rows[Column.KIND, row]]._replace(
                audience=state.audience, status=state.status
            )
            self.rows[Column.KIND, row] = self._number(kind)
            self.rows[STATE_COLUMNS, row] = state_columns(state)
            self.views.clear()

    def remove(self, seq: int) -> None:
        if (row := self.row_of(seq)) is not None:
            passages = self.passages_of(row)
            self.vectors.clear(passages.start, passages.stop)
            self.rows[Column.KIND, row] = self._number(_REMOVED)
            self.views.clear()

    def set_embedding(self, seq: int, embedding: Embedding) -> None:
        if (row := self.row_of(seq)) is None:
            return
        passages = self.passages_of(row)
        if embedding.vectors is None:
            self.vectors.clear(passages.start, passages.stop)
        else:
            self.vectors.put(passages.start, fit_to_passages(embedding, self.passages[:, passages]))
        self.views.clear()

    def row_of(self, seq: int) -> int | None:
        row = int(self.rows[Column.SEQ].searchsorted(seq))
        held = row < len(self) and self.rows[Column.SEQ, row] == seq and self.rows[Column.KIND, row]
        return row if held else None

    def passages_of(self, row: int) -> slice:
        first, count = self.rows[Column.FIRST_PASSAGE : Column.PASSAGES + 1, row].tolist()
        return slice(first, first + count)

    def matching(self, where: Filter) -> Mask:
        """Which rows have metadata that passes `where`."""
        return self.metadata().matches(where, len(self))

    def metadata(self) -> MetadataColumns:
        for row, text in enumerate(self._unread_metadata, len(self) - len(self._unread_metadata)):
            if text != "{}":
                self._metadata.add(row, json.loads(text))
        self._unread_metadata.clear()
        return self._metadata

    def conversation_order(self) -> Ints:
        """Every row, by session, then time, then `seq`."""
        sessions, times = self.rows[Column.SESSION], self.rows[Column.AT]
        if len(self) - len(self._order) > _MOST_INSERTED:
            self._order = np.lexsort((times, sessions))
        for row in range(len(self._order), len(self)):
            place = bisect_right(
                self._order, (sessions[row], times[row]), key=lambda r: (sessions[r], times[r])
            )
            self._order = np.concatenate((self._order[:place], [row], self._order[place:]))
        return self._order

    def _number(self, kind: Kind) -> int:
        if kind not in self._kind_numbers:
            self._kind_numbers[kind] = len(self.kinds)
            self.kinds.append(kind)
        return self._kind_numbers[kind]


def _extend(table: Ints, size: int, more: Ints) -> tuple[Ints, Ints]:
    """The table with `more` after its first `size` entries, and the filled part of it."""
    end = size + more.shape[1]
    if end > table.shape[1]:
        table, old = np.empty((len(table), end + end // 2), np.int64), table
        table[:, :size] = old[:, :size]
    table[:, size:end] = more
    return table, table[:, :end]
