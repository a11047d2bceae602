"""The items of a namespace, from the index. The work grows with their number, and not with the space's size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from muninn.model.access import may_see
from muninn.model.items import NAMESPACE
from muninn.model.times import NEVER
from muninn.search.indexing.columns import Column, Ints, Mask
from muninn.search.indexing.index import Index
from muninn.search.indexing.mirror import Mirror


class Shelf(NamedTuple):
    """The items whose paths are from `start` up to `stop`, as one agent has them at the time `clock`."""

    start: str
    stop: str
    reader: str
    clock: int
    transcript: bool = False
    """Only the agent's own, and also those that were superseded, since they were said all the same."""
    retracted: bool = False
    """Also those that were retracted."""


def places(mirrors: Sequence[Mirror], shelf: Shelf) -> Ints:
    """A line of space and seq for each item, the last written first."""
    found = [np.empty((0, 3), np.int64)]
    for mirror in mirrors:
        index = mirror.index
        rows = index.metadata().texts_between(NAMESPACE, shelf.start, shelf.stop)[1]
        rows = np.sort(rows[_held(index, rows, shelf)])
        # Within a space the log gives the order, whatever its writers' clocks said.
        times = np.maximum.accumulate(index.rows[Column.STORED_AT].take(rows))
        found.append(
            np.column_stack((times, np.full(len(rows), mirror.space), index.rows[Column.SEQ].take(rows)))
        )
    table = np.concatenate(found)
    return table[np.argsort(table[:, 0], kind="stable")[::-1], 1:]


def paths(mirrors: Sequence[Mirror], shelf: Shelf) -> set[str]:
    found: set[str] = set()
    for mirror in mirrors:
        texts, rows = mirror.index.metadata().texts_between(NAMESPACE, shelf.start, shelf.stop)
        found.update(map(texts.__getitem__, np.flatnonzero(_held(mirror.index, rows, shelf)).tolist()))
    return found


def _held(index: Index, rows: Ints, shelf: Shelf) -> Mask:
    kinds = [
        not kind.extracted
        and may_see(shelf.reader, kind.owner, kind.audience, kind.status)
        and (shelf.retracted or kind.status != "retracted")
        and (not shelf.transcript or kind.owner == shelf.reader)
        for kind in index.kinds
    ]
    held: Mask = np.array(kinds).take(index.rows[Column.KIND].take(rows))
    held &= index.rows[Column.EXPIRES_AT].take(rows) > shelf.clock
    if not shelf.transcript:
        held &= index.rows[Column.ENDED_AT].take(rows) == NEVER
    return held
