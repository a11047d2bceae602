"""Metadata filters over a whole index at once.

Each path keeps its values sorted, with their rows, so equality and ranges are two binary searches whatever
the number of distinct values. Sorting is Python's, which compares a 64-bit id with a float exactly. New
values wait unsorted until a filter asks for their path.
"""

import sys
import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.model.filters import And, Condition, Filter, Not, Or, kind_of, leaves, parse_filter

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_NO_ROWS: Rows = np.empty(0, np.intp)
_FEW_NEW_VALUES = 256
"""Up to here, inserting each new value costs less than sorting again."""
_FEW_DISTINCT_VALUES = 256
_SCANNED_BYTES = 16
"""A longer substring is checked text by text, where these first bytes of it were found."""
_COLUMN_BYTES = 500
_ENTRY_BYTES = 16


class _Haystack:
    """Texts laid end to end as UTF-8, each followed by a byte that UTF-8 never uses."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._ends = array("q")
        self._rows = array("q")

    def extend(self, texts: list[str], rows: list[int]) -> None:
        for text in texts:
            self._data += text.encode(errors="surrogatepass") + b"\xff"
            self._ends.append(len(self._data))
        self._rows.extend(rows)

    def find(self, text: str) -> Rows:
        needle = text.encode(errors="surrogatepass")
        data, rows = np.frombuffer(self._data, np.uint8), np.frombuffer(self._rows, np.int64)
        span = len(data) - len(needle)
        if not needle or span < 0:
            return _NO_ROWS if needle else rows.copy()
        head = needle[:_SCANNED_BYTES]
        fits = data[:span] == head[0]
        for shift in range(1, len(head)):
            fits &= data[shift : span + shift] == head[shift]
        places = np.searchsorted(np.frombuffer(self._ends, np.int64), np.flatnonzero(fits), side="right")
        if needle != head:
            places = np.array([p for p in np.unique(places).tolist() if self._has(p, needle)], np.intp)
        return rows[places]

    def _has(self, place: int, needle: bytes) -> bool:
        return self._data.find(needle, self._ends[place - 1] if place else 0, self._ends[place]) >= 0


class _Column:
    """Values of one kind in order, and the row of each."""

    __slots__ = ("haystack", "new_rows", "new_values", "rows", "values")

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.rows = _NO_ROWS
        self.new_values: list[Any] = []
        self.new_rows: list[int] = []
        self.haystack: _Haystack | None = None

    def settle(self) -> None:
        if not self.new_values:
            return
        if self.haystack:
            self.haystack.extend(self.new_values, self.new_rows)
        if len(self.new_values) <= _FEW_NEW_VALUES:
            new = sorted(zip(self.new_values, self.new_rows, strict=True))
            places = [bisect_right(self.values, value) for value, _ in new]
            self.rows = np.insert(self.rows, places, [row for _, row in new])
            for shift, (place, (value, _)) in enumerate(zip(places, new, strict=True)):
                self.values.insert(place + shift, value)
        else:
            values = self.values + self.new_values
            order = sorted(range(len(values)), key=values.__getitem__)
            self.rows = np.concatenate([self.rows, self.new_rows])[order]
            self.values = [values[place] for place in order]
        self.new_values, self.new_rows = [], []

    def compared(self, comparison: str, value: Any) -> Rows:
        first, after = bisect_left(self.values, value), bisect_right(self.values, value)
        start = {"eq": first, "gte": first, "gt": after}.get(comparison)
        stop = {"eq": after, "lte": after, "lt": first}.get(comparison)
        return self.rows[start:stop]

    def containing(self, text: str) -> list[Rows]:
        """Tests each run of equal values once, unless there prove to be too many runs for that to pay."""
        if self.haystack is None:
            found: list[Rows] = []
            start = 0
            for _ in range(_FEW_DISTINCT_VALUES):
                if start == len(self.values):
                    return found
                stop = bisect_right(self.values, self.values[start], start)
                if text in self.values[start]:
                    found.append(self.rows[start:stop])
                start = stop
            self.haystack = _Haystack()
            self.haystack.extend(self.values, self.rows.tolist())
        return [self.haystack.find(text)]


class MetadataColumns:
    """The metadata of an index's rows. It keeps no mutable part of what it is given, and is thread-safe."""

    def __init__(self) -> None:
        self.nbytes = 0
        """An estimate of the memory held."""
        self._columns: dict[tuple[str, bool, str], _Column] = {}
        """By path, whether the values are members of a list there, and kind."""
        self._size = 0
        self._lock = threading.Lock()

    def add(self, row: int, metadata: Mapping[str, Any]) -> None:
        """Give a row its metadata, once. Rows that are skipped have none."""
        if not metadata:
            return
        with self._lock:
            self._size = max(self._size, row + 1)
            for path, value in leaves(metadata):
                if self._put(path, False, value, row) == "list":
                    for member in value:
                        self._put(path, True, member, row)

    def matches(self, where: Filter | Mapping[str, Any], size: int) -> Mask:
        """For each of the first `size` rows, whether it passes the filter."""
        where = parse_filter(where)
        with self._lock:
            return self._mask(where, max(size, self._size))[:size]

    def texts_between(self, path: str, start: str, stop: str) -> tuple[list[str], Rows]:
        """The texts at a path that are from `start` up to `stop`, in order, and the row of each."""
        with self._lock:
            if (column := self._column(path, False, "text")) is None:
                return [], _NO_ROWS
            span = slice(bisect_left(column.values, start), bisect_left(column.values, stop))
            return column.values[span], column.rows[span]

    def _put(self, path: str, member: bool, value: Any, row: int) -> str:
        kind = kind_of(value)
        column = self._columns.get((path, member, kind))
        if column is None:
            column = self._columns[path, member, kind] = _Column()
            self.nbytes += _COLUMN_BYTES
        key = value if kind == "text" or kind == "number" else _sort_key(value)
        column.new_values.append(key)
        column.new_rows.append(row)
        self.nbytes += _ENTRY_BYTES + sys.getsizeof(key)
        return kind

    def _mask(self, where: Filter, size: int) -> Mask:
        if isinstance(where, Not):
            return ~self._mask(where.part, size)
        mask = np.full(size, isinstance(where, And))
        if isinstance(where, Condition):
            for rows in self._rows(where):
                mask[rows] = True
        else:
            join = np.logical_or if isinstance(where, Or) else np.logical_and
            for part in where.parts:
                join(mask, self._mask(part, size), out=mask)
        return mask

    def _rows(self, condition: Condition) -> Iterator[Rows]:
        path, test = condition.path, condition.operator
        operand: Any = condition.operand
        if test == "in":
            for choice in operand:
                yield self._compared(path, False, "eq", choice)
        elif test == "contains":
            yield self._compared(path, True, "eq", operand)
            if isinstance(operand, str) and (texts := self._column(path, False, "text")):
                yield from texts.containing(operand)
        else:
            yield self._compared(path, False, test, operand)

    def _compared(self, path: str, member: bool, comparison: str, operand: Any) -> Rows:
        column = self._column(path, member, kind_of(operand))
        return column.compared(comparison, _sort_key(operand)) if column else _NO_ROWS

    def _column(self, path: str, member: bool, kind: str) -> _Column | None:
        if column := self._columns.get((path, member, kind)):
            column.settle()
        return column


def _sort_key(value: Any) -> Any:
    """Something immutable that sorts among those of its kind, and is equal where the values are."""
    kind = kind_of(value)
    if kind == "list":
        # An operand's list holds only scalars, so what is inside a nested one never decides a match.
        return tuple((kind_of(item), 0 if kind_of(item) == "list" else _sort_key(item)) for item in value)
    return 0 if kind in ("null", "other") else value
