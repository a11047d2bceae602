"""The rankings of the latest searches, so that asking again costs only the reading of the hits."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter

from muninn.model.caches import erasable_cache
from muninn.search.indexing.index import Index
from muninn.search.indexing.selection import Selection
from muninn.search.ranking.current_facts import Findings
from muninn.search.ranking.request import Search

_KEPT = 64
_MOST_HITS = 100
_LONGEST_QUERY = 2000
_IN_THE_STATE = ("clock", "now", "weights", "classifier")
_asked = attrgetter(*(each.name for each in fields(Search) if each.name not in _IN_THE_STATE))


@dataclass(slots=True)
class Repeat:
    """Where the ranking of one search is kept."""

    kept: tuple[range, Findings] | None = None

    def at(self, clock: int) -> Findings | None:
        """What was found, unless a record has expired since."""
        kept = self.kept
        return kept[1] if kept and clock in kept[0] else None

    def keep(self, indexes: Sequence[Index], search: Search, findings: Findings) -> None:
        ends = (Selection.of(index, position, search).fresh.stop for position, index in enumerate(indexes))
        self.kept = range(search.clock, min(ends)), findings


class Repeats:
    def __init__(self) -> None:
        self._repeat = erasable_cache(_KEPT)(lambda *key: Repeat())

    def of(self, search: Search, *state: Hashable) -> Repeat:
        """`state` is all else that the ranking depends on: the logs' heads, the weights and the time."""
        if (
            search.limit > _MOST_HITS
            or len(search.text) > _LONGEST_QUERY
            or len(search.leave_out) > _MOST_HITS
        ):
            return Repeat()
        return self._repeat(repr(_asked(search)), *state)

    def clear(self) -> None:
        self._repeat.cache_clear()
