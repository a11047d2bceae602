"""Listings that an index gives with no query: the latest episodes, and the items of a namespace.

The work grows with the length of the listing, and hardly with the size of the space.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from muninn.model.access import may_see
from muninn.model.items import NAMESPACE
from muninn.model.rows import Place
from muninn.model.times import NEVER
from muninn.search.analysis import key_of
from muninn.search.columns import ROLES, Column, Ints, Mask
from muninn.search.indexing.index import Filters, Index, Selection
from muninn.search.indexing.mirror import Mirror

_LAST = 1024
"""The latest episodes are first looked for among this many of the rows that were written last."""


def newest(
    mirrors: Sequence[Mirror],
    filters: Filters,
    limit: int,
    *,
    session: str | None = None,
    turns_only: bool = False,
) -> list[Place]:
    """The places of the last rows that pass the filters and are not quarantined, latest first."""
    found: list[tuple[int, int, int, int]] = []
    for mirror in mirrors:
        if not len(index := mirror.index):
            continue
        wanted = partial(_wanted, index, Selection.of(index, filters), turns_only)
        times = index.rows[Column.AT]
        if session is not None:
            key = key_of(session, "session")
            rows = wanted(index.subset(("session", key), lambda table: table[Column.SESSION] == key))  # noqa: B023 - called at once
        elif len(rows := wanted(np.arange(max(len(index) - _LAST, 0), len(index)))) >= limit:
            # The rows written last are seldom far from the latest, and so rule out nearly all others.
            rows = wanted((times >= np.partition(times.take(rows), -limit)[-limit]).nonzero()[0])
        else:
            rows = wanted(np.arange(len(index)))
        if len(rows) > limit:
            rows = rows[times.take(rows) >= np.partition(times.take(rows), -limit)[-limit]]
        columns = [index.rows[each].take(rows).tolist() for each in (Column.AT, Column.STORED_AT, Column.SEQ)]
        found += [(at, stored_at, seq, mirror.space) for at, stored_at, seq in zip(*columns, strict=True)]
    return [(space, seq) for _, _, seq, space in sorted(found, reverse=True)[:limit]]


def _wanted(index: Index, selection: Selection, turns_only: bool, rows: Ints) -> Ints:
    rows = rows[selection.searchable.take(rows)]
    wanted = np.array([kind.status == "active" for kind in index.kinds]).take(
        index.rows[Column.KIND].take(rows)
    )
    if turns_only:
        roles = index.rows[Column.ROLE].take(rows)
        wanted &= (roles == ROLES["user"]) | (roles == ROLES["assistant"])
    return rows.compress(wanted)


class ItemRange(NamedTuple):
    """The items whose paths are from `start` up to `stop`, as one agent has them at the time `clock`."""

    start: str
    stop: str
    reader: str
    clock: int
    transcript: bool = False
    """Only the agent's own, and also those that were superseded, since they were said all the same."""
    retracted: bool = False
    """Also those that were retracted."""


def item_places(mirrors: Sequence[Mirror], items: ItemRange) -> Ints:
    """A line of space and seq for each item, the last written first."""
    found = [np.empty((0, 3), np.int64)]
    for mirror in mirrors:
        index = mirror.index
        rows = index.metadata().texts_between(NAMESPACE, items.start, items.stop)[1]
        rows = np.sort(rows[_held(index, rows, items)])
        # Within a space the log gives the order, whatever its writers' clocks said.
        times = np.maximum.accumulate(index.rows[Column.STORED_AT].take(rows))
        found.append(
            np.column_stack((times, np.full(len(rows), mirror.space), index.rows[Column.SEQ].take(rows)))
        )
    table = np.concatenate(found)
    return table[np.argsort(table[:, 0], kind="stable")[::-1], 1:]


def item_paths(mirrors: Sequence[Mirror], items: ItemRange) -> set[str]:
    found: set[str] = set()
    for mirror in mirrors:
        texts, rows = mirror.index.metadata().texts_between(NAMESPACE, items.start, items.stop)
        found.update(map(texts.__getitem__, np.flatnonzero(_held(mirror.index, rows, items)).tolist()))
    return found


def _held(index: Index, rows: Ints, items: ItemRange) -> Mask:
    kinds = [
        not kind.extracted
        and may_see(items.reader, kind.owner, kind.audience, kind.status)
        and (items.retracted or kind.status != "retracted")
        and (not items.transcript or kind.owner == items.reader)
        for kind in index.kinds
    ]
    held: Mask = np.array(kinds).take(index.rows[Column.KIND].take(rows))
    held &= index.rows[Column.EXPIRES_AT].take(rows) > items.clock
    if not items.transcript:
        held &= index.rows[Column.ENDED_AT].take(rows) == NEVER
    return held
