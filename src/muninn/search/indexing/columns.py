"""The layout of the index's tables. Each is a matrix of int64 with one line a column."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from muninn.model.records import TRUST_MULTIPLIER, Tier
from muninn.model.rows import Standing, State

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
    """The first period that its text names, as "last week" does; else its own time."""
    SESSION = 3
    SPEAKER = 4
    ROLE = 5
    VOICE = 6
    """Differs where the speaker or the role does."""
    CUES = 7
    LENGTH = 8
    """In terms."""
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


class Passage(IntEnum):
    """The columns of the table of passages."""

    ROW = 0
    START = 1
    END = 2
    LENGTH = 3


class Kind(NamedTuple):
    """What decides whether a reader gets a row. Many rows share one, so that it is decided once."""

    owner: str
    audience: str
    status: Standing
    tier: Tier
    extracted: bool


STATE_COLUMNS = slice(Column.TRUST, Column.VALID_UNTIL + 1)


def state_columns(state: State) -> tuple[int, int, int, int]:
    return round(TRUST_MULTIPLIER[state.trust] * UNIT), state.expires_at, state.ended_at, state.valid_until


def anywhere(table: NDArray[Any], axis: int = 0) -> Mask:
    """`table.any(axis)`, typed as the array that it is."""
    found: Mask = np.logical_or.reduce(table, axis)
    return found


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
