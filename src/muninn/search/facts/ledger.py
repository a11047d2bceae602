"""The facts and entities of one space, in RAM. It is not safe across threads."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from muninn.model.rows import Row, State
from muninn.model.validity import Assertion, Timeline

_BYTES_PER_ASSERTION = 2000

Seqs = dict[int, None]
"""A set, in the order written."""


class Ledger:
    """A `seq` that the ledger does not hold is ignored."""

    def __init__(self) -> None:
        self.assertions: dict[int, Assertion] = {}
        self.slots: dict[str, Seqs] = {}
        self.extracted: dict[int, Seqs] = {}
        """For an episode's seq, its facts."""
        self.mentions: dict[str, Seqs] = {}
        """For the key of a name, the claims that have it."""
        self.ties: dict[str, Seqs] = {}
        """The same, of only the claims that recall's hop may follow."""
        self.entities: dict[str, Seqs] = {}
        """For the key of a name or an alias, every version of the entities that have it."""
        self.aliased: dict[str, Seqs] = {}
        """The same, of only the entities that have several names."""
        self.openings: set[str] = set()
        """The first word of every name that has been here."""
        self.timelines: dict[str, Timeline] = {}
        """Timelines already worked out, by slot. Any change to a slot but a later statement drops its own."""
        self.last_told = 0
        """The latest time of an assertion that was not dated ahead. That time has come, whatever the clock says."""

    @staticmethod
    def assertions_in(rows: Iterable[Row]) -> list[Assertion]:
        return [Assertion.of(row) for row in rows if row.record.tier == "semantic"]

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_ASSERTION * len(self.assertions)

    def add(self, assertions: Iterable[Assertion]) -> None:
        for assertion in assertions:
            self.assertions[assertion.seq] = assertion
            if self.last_told < assertion.at <= assertion.stored_at:
                self.last_told = assertion.at
            for table, key in self._entries(assertion):
                table.setdefault(key, {})[assertion.seq] = None
            self.openings.update(map(opening_of, assertion.names))
            if (timeline := self.timelines.get(assertion.slot)) and not timeline.extend(assertion):
                del self.timelines[assertion.slot]

    def restate(self, seq: int, state: State) -> None:
        if assertion := self.assertions.get(seq):
            self.assertions[seq] = assertion._replace(state=state)
            self.timelines.pop(assertion.slot, None)

    def remove(self, seq: int) -> None:
        if assertion := self.assertions.pop(seq, None):
            for table, key in self._entries(assertion):
                del table[key][seq]
                if not table[key]:
                    del table[key]
            self.timelines.pop(assertion.slot, None)

    def in_slot(self, slot: str) -> list[Assertion]:
        return [self.assertions[seq] for seq in self.slots.get(slot, ())]

    def stated_by(self, seq: int) -> list[Assertion]:
        """The claims of the row `seq`: those extracted from it, or else its own."""
        if seqs := self.extracted.get(seq):
            return [self.assertions[each] for each in seqs]
        own = self.assertions.get(seq)
        return [own] if own and own.claim else []

    def _entries(self, assertion: Assertion) -> Iterator[tuple[dict[Any, Seqs], Hashable]]:
        yield self.slots, assertion.slot
        if assertion.origin is not None:
            yield self.extracted, assertion.origin
        for name in set(assertion.names):
            yield self.entities if assertion.entity else self.mentions, name
            if assertion.entity and len(assertion.names) > 1:
                yield self.aliased, name
        for name in set(assertion.names[:2]) if _is_tie(assertion) else ():
            yield self.ties, name


def _is_tie(assertion: Assertion) -> bool:
    """An extracted fact only leads back to its own episode, unless it ties two names, as "Ana works at Acme" does."""
    if (claim := assertion.claim) is None or claim.negated:
        return False
    return assertion.origin is None or (claim.type == "profile" and claim.object in claim.entities)


def opening_of(key: str) -> str:
    return key.partition(" ")[0].removesuffix("'s")
