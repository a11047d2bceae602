"""The layout of an index's tables, and the array functions that work on them.

Each table is a matrix of int64 that is stored column by column, so `table[Column.AT]` has the time of every row.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.model.records import TRUST_MULTIPLIER, Standing, Tier
from muninn.model.rows import State

Ints = NDArray[np.int64]
Floats = NDArray[Any]
Mask = NDArray[np.bool_]

DAY = 86_400_000_000
UNIT = 10**15
"""A fraction is stored as a count of this many parts."""
NO_ORIGIN = -1
NO_SESSION = 0
ROLES = {None: 0, "user": 1, "assistant": 2, "system": 3, "tool": 4}


class Column(IntEnum):
    """The columns of the table of rows. Names are held as keys, and 0 stands for none."""

    AT = 0
    TOLD_SINCE = 1
    TOLD_UNTIL = 2
    """The first period that the row's text names, as "last week" does. If it names none, the row's own time."""
    SESSION = 3
    SPEAKER = 4
    ROLE = 5
    VOICE = 6
    """A number that two rows share only if they have the same speaker and the same role."""
    CUES = 7
    LENGTH = 8
    """The number of its terms."""
    IMPORTANCE = 9
    DIGEST = 10
    """The key of the whole text."""
    SEQ = 11
    STORED_AT = 12
    KIND = 13
    """A position in the list of `Kind`s."""
    TRUST = 14
    EXPIRES_AT = 15
    ENDED_AT = 16
    VALID_UNTIL = 17
    ORIGIN = 18
    FIRST_PASSAGE = 19
    PASSAGES = 20
    LABELS = 21
    MORE_LABELS = 22
    """Together they hold a byte for each `Label`, and a last one that is set if the record is pinned."""
    WORDS = 23
    WORDS_2 = 24
    WORDS_3 = 25
    WORDS_4 = 26
    """Together they hold 16-bit hashes of the first 16 terms that are no stop words, and then zeros."""
    SUBJECT = 27
    SUBJECT_2 = 28
    SUBJECT_3 = 29
    SUBJECT_4 = 30
    """Together they hold the classifier's vector of what it is about, a byte to a number."""


class Passage(IntEnum):
    """The columns of the table of passages."""

    ROW = 0
    START = 1
    END = 2
    LENGTH = 3


class Tables(NamedTuple):
    """The two tables of an index."""

    rows: Ints
    passages: Ints


class Kind(NamedTuple):
    """What decides whether a reader gets a row. Many rows share one, so that it is decided once."""

    owner: str
    audience: str
    status: Standing
    tier: Tier
    extracted: bool


STATE_COLUMNS = slice(Column.TRUST, Column.VALID_UNTIL + 1)
LABEL_COLUMNS = slice(Column.LABELS, Column.MORE_LABELS + 1)
WORD_COLUMNS = slice(Column.WORDS, Column.WORDS_4 + 1)
SUBJECT_COLUMNS = slice(Column.SUBJECT, Column.SUBJECT_4 + 1)
PINNED = 15
"""The position, among the labels, of the byte that says whether the record is pinned."""
_PER_BYTE = np.float32(1 / 255)
_ONE_THREAD = 1 << 18
"""OpenBLAS uses one thread for a product of up to this many multiplications."""


def packed(lines: NDArray[Any]) -> Ints:
    """Lines of small integers, one line a row, as columns of the table."""
    return np.ascontiguousarray(lines).view(np.int64).T


def unpacked(columns: Ints, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    """The reverse of `packed`."""
    return np.ascontiguousarray(columns.T).view(dtype)


def labels_in(columns: Ints) -> Floats:
    """The `LABEL_COLUMNS` of some rows, as a line of probabilities for each row."""
    return np.asarray(unpacked(columns, np.uint8) * _PER_BYTE)


def state_columns(state: State) -> tuple[int, int, int, int]:
    return round(TRUST_MULTIPLIER[state.trust] * UNIT), state.expires_at, state.ended_at, state.valid_until


def anywhere(table: NDArray[Any], axis: int = 0) -> Mask:
    """`table.any(axis)`, typed as the array that it is."""
    found: Mask = np.logical_or.reduce(table, axis)
    return found


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, in pieces that BLAS computes on one thread. Its other threads spin long after they are woken."""
    step = max(_ONE_THREAD // max(left.size, 1), 1)
    if right.shape[1] <= step:
        return np.asarray(left @ right)
    return np.concatenate([left @ right[:, at : at + step] for at in range(0, right.shape[1], step)], axis=1)


def spread(firsts: NDArray[Any], counts: NDArray[Any]) -> Ints:
    """The ranges that begin at `firsts` and have `counts` numbers, end to end."""
    numbers: Ints = (firsts - counts.cumsum() + counts).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers


def distinct(numbers: Ints) -> Ints:
    """`np.unique`, which takes several times as long."""
    ordered = numbers.flatten()
    ordered.sort()
    first = np.empty(len(ordered), np.bool_)
    first[:1], first[1:] = True, ordered[1:] != ordered[:-1]
    return ordered[first]


def greatest(values: Floats, count: int) -> Ints:
    """The positions of the `count` greatest values above 0. Of those that tie, the last."""
    least = np.partition(values, -count)[-count] if len(values) > count else 0
    (found,) = (values >= least if least > 0 else values > 0).nonzero()
    return found.take(values.take(found).argsort(kind="stable")[-count:])


def with_room(table: NDArray[Any], size: int, needed: int) -> NDArray[Any]:
    """The table, or if its last axis is shorter than `needed`, a longer one with its first `size` entries."""
    if needed <= table.shape[-1]:
        return table
    longer = np.zeros((*table.shape[:-1], needed + needed // 2), table.dtype)
    longer[..., :size] = table[..., :size]
    return longer


def resident(size: int) -> int:
    """How many entries of a table with room take up memory. Pages that were never written take none."""
    return size + min(size // 2, 1 << 14)
