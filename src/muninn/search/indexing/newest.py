"""The latest episodes, from the index."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from muninn.search.indexing.analysis import key_of
from muninn.search.indexing.columns import ROLES, Column, Ints
from muninn.search.indexing.index import Index
from muninn.search.indexing.mirror import Mirror
from muninn.search.indexing.selection import Selection
from muninn.search.ranking.request import Search

_LAST = 1024


def newest(
    mirrors: Sequence[Mirror], search: Search, *, session: str | None = None, turns_only: bool = False
) -> list[tuple[int, int]]:
    """The space and seq of the last rows that pass the search's filters and are not quarantined, latest first."""
    found: list[tuple[int, int, int, int]] = []
    for position, mirror in enumerate(mirrors):
        if not len(index := mirror.index):
            continue
        wanted = partial(_wanted, index, Selection.of(index, position, search), turns_only)
        times = index.rows[Column.AT]
        if session is not None:
            key = key_of(session, "session")
            rows = wanted(index.subset(("session", key), lambda table: table[Column.SESSION] == key))  # noqa: B023 - called at once
        elif len(rows := wanted(np.arange(max(len(index) - _LAST, 0), len(index)))) >= search.limit:
            # The rows written last are seldom far from the latest, and so rule out nearly all others.
            rows = wanted(
                (times >= np.partition(times.take(rows), -search.limit)[-search.limit]).nonzero()[0]
            )
        else:
            rows = wanted(np.arange(len(index)))
        if len(rows) > search.limit:
            rows = rows[times.take(rows) >= np.partition(times.take(rows), -search.limit)[-search.limit]]
        columns = [index.rows[each].take(rows).tolist() for each in (Column.AT, Column.STORED_AT, Column.SEQ)]
        found += [(at, stored_at, seq, mirror.space) for at, stored_at, seq in zip(*columns, strict=True)]
    return [(space, seq) for _, _, seq, space in sorted(found, reverse=True)[: search.limit]]


def _wanted(index: Index, selection: Selection, turns_only: bool, rows: Ints) -> Ints:
    rows = rows[selection.searchable.take(rows)]
    wanted = np.array([kind.status == "active" for kind in index.kinds]).take(
        index.rows[Column.KIND].take(rows)
    )
    if turns_only:
        roles = index.rows[Column.ROLE].take(rows)
        wanted &= (roles == ROLES["user"]) | (roles == ROLES["assistant"])
    return rows.compress(wanted)
