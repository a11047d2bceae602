"""The searchable copy of one space, in RAM. It is not safe across threads."""

import json
import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from muninn.model.filters import Filter
from muninn.model.rows import Embedding, State
from muninn.model.times import NEVER
from muninn.search.analysis import key_of, name_keys
from muninn.search.columns import (
    ROLES,
    STATE_COLUMNS,
    Column,
    Ints,
    Kind,
    Mask,
    Passage,
    Tables,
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
