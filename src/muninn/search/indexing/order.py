"""The conversation order of an index's rows: by session, then time, then `seq`."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from muninn.search.columns import Column, Ints, Mask, distinct

_SLOT = 1 << 10
"""Each settled row has this many keys: those of the recent rows just before it, and last its own."""
_FEW = 8
_NONE = np.empty(0, np.int64)


class Order:
    """Most rows are *settled* in one array. *Recent* ones wait beside it, so that a write need not move it."""

    def __init__(self) -> None:
        self._settled = _NONE
        self._ranks: NDArray[np.int32] | None = None
        """The position of each settled row."""
        self._recent = self._gaps = _NONE
        """In order; and for each, how many settled rows come before it."""
        self._recent_keys = _NONE
        """By row."""

    @property
    def nbytes(self) -> int:
        return self._settled.nbytes * 3 // 2

    def rows(self, table: Ints) -> Ints:
        """All of them."""
        self._take_in(table, most_recent=0)
        return self._settled

    def sort(self, table: Ints, rows: Ints) -> Ints:
        """Each of `rows` once."""
        self._take_in(table, _SLOT - 1)
        return self._rows_at(distinct(self._keys(rows)))

    def around(self, table: Ints, turns: Mask, count: int, rows: Ints, reach: int) -> Ints:
        """Some of the `count` rows of `turns`, with the `reach` nearest on each side of `rows`. They may repeat."""
        self._take_in(table, _SLOT - 1)
        keys = self._keys(rows)
        recent = self._recent[turns.take(self._recent)]
        found = [_beside(recent, self._keys(recent), keys, reach) if len(recent) else _NONE]
        ranks, span, last = keys // _SLOT, 2 * reach, len(self._settled) - 1
        while len(ranks) and 2 * span * len(ranks) < count:
            steps = np.arange(span)
            near = ranks[:, None] + np.array((-1 - steps, steps))[:, None]
            beyond = (near < 0) | (near > last)
            near = self._settled.take(near, mode="clip")
            taken = turns.take(near) & ~beyond
            totals = (taken | beyond).cumsum(axis=2)
            found.append(near[taken & (totals <= reach + 1)])
            ranks, span = ranks[(totals[..., -1] <= reach).any(axis=0)], 8 * span
        if len(ranks):
            line = np.sort(self._rank().take(np.flatnonzero(turns[: last + 1]))).astype(np.int64)
            found.append(self._settled.take(_beside(line, line, ranks, reach)))
        return np.concatenate(found)

    def _keys(self, rows: Ints) -> Ints:
        """Numbers that sort as the rows do."""
        keys = self._rank().take(rows, mode="clip") * np.int64(_SLOT) + (_SLOT - 1)
        if len(self._recent):
            recent = rows >= len(self._settled)
            keys[recent] = self._recent_keys.take(rows[recent] - len(self._settled))
        return keys

    def _rows_at(self, keys: Ints) -> Ints:
        rows = self._settled.take(keys // _SLOT, mode="clip")
        if len(self._recent):
            recent = keys % _SLOT != _SLOT - 1
            rows[recent] = self._recent.take(keys[recent] % _SLOT)
        return rows

    def _rank(self) -> NDArray[np.int32]:
        if self._ranks is None:
            self._ranks = np.empty(len(self._settled), np.int32)
            self._ranks[self._settled] = np.arange(len(self._settled))
        return self._ranks

    def _take_in(self, table: Ints, most_recent: int) -> None:
        sessions, times, settled = table[Column.SESSION], table[Column.AT], self._settled
        new = range(len(settled) + len(self._recent), len(times))
        if len(new) > max(_FEW, len(settled) // 64) or (new and not len(settled)):
            return self._settle(np.lexsort((times, sessions)))
        if new:

            def place(row: int) -> tuple[int, int]:
                return sessions.item(row), times.item(row)

            gaps = [bisect_right(settled, place(row), key=place) for row in new]
            if len(new) == 1 and not (most_recent or len(self._recent)):
                return self._settle(np.concatenate((settled[: gaps[0]], [new[0]], settled[gaps[0] :])))
            recent = np.concatenate((self._recent, new))
            order = np.lexsort((times.take(recent), sessions.take(recent)))
            self._recent, self._gaps = recent.take(order), np.concatenate((self._gaps, gaps)).take(order)
            self._recent_keys = np.empty_like(recent)
            self._recent_keys[self._recent - len(settled)] = self._gaps * _SLOT + np.arange(len(recent))
        if len(self._recent) > most_recent:
            self._settle(np.insert(settled, self._gaps, self._recent))
        return None

    def _settle(self, rows: Ints) -> None:
        self._settled, self._ranks = rows, None
        self._recent = self._gaps = self._recent_keys = _NONE


def _beside(values: Ints, keys: Ints, wanted: Ints, reach: int) -> Ints:
    """The values whose keys, which ascend, are at most `reach` places from one that is wanted."""
    if not len(values):
        return values
    return values.take(keys.searchsorted(wanted)[:, None] + np.arange(-reach, reach + 1), mode="clip").ravel()
