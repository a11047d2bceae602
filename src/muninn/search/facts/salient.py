"""The facts that matter most, without going through all of them.

What is cached is only an order of assertions, which is the same for every reader and at every time. Whether an
assertion is visible and true is decided on each read, so no write, expiry or other reader can make it wrong.
"""

import bisect
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import get_args
from weakref import WeakKeyDictionary

from muninn.model.access import SHARED
from muninn.model.claims import USER
from muninn.model.normal_forms import entity_key
from muninn.model.predicates import FactType
from muninn.model.validity import Assertion
from muninn.search.analysis import key_of
from muninn.search.facts.knowledge import Knowledge, Ledger

Group = tuple[str | None, int | None]
"""A type of fact or entity, and the key of a subject. None stands for any."""
_Rank = tuple[float, int, int]

IDENTITY = "identity"
_FEW = 64


class _Order:
    """The assertions of one ledger, most salient first, and then latest first. It holds no content."""

    def __init__(self) -> None:
        self.groups: defaultdict[Group, list[_Rank]] = defaultdict(list)
        self.sharers: set[str] = set()
        """The agents that have shared an extracted fact."""
        self._last_seq = 0

    def extend(self, ledger: Ledger) -> None:
        """A ledger gains assertions only at its end."""
        new = list(takewhile(lambda each: each.seq > self._last_seq, reversed(ledger.assertions.values())))
        grown: set[Group] = set()
        for each in new:
            groups: list[Group] = [(None, None)]
            if claim := each.claim:
                groups += [(claim.type, None), group_of(claim.type, claim.subject)]
            elif (entity := each.entity) and entity.type in (IDENTITY, *get_args(FactType)):
                groups += [(entity.type, None), group_of(entity.type, USER)]
            rank = -each.importance, -each.at, each.seq
            for group in groups:
                if len(new) > _FEW:
                    self.groups[group].append(rank)
                    grown.add(group)
                else:
                    bisect.insort(self.groups[group], rank)
            if each.origin is not None and each.state.audience == SHARED:
                self.sharers.add(each.owner)
            self._last_seq = max(self._last_seq, each.seq)
        for group in grown:
            self.groups[group].sort()


_ORDERS: WeakKeyDictionary[Ledger, _Order] = WeakKeyDictionary()


def group_of(type: str | None, subject: str | None = None) -> Group:
    return type, None if subject is None else key_of(entity_key(subject), "subject")


def shared_by_others(ledger: Ledger, reader: str) -> bool:
    return bool(_order(ledger).sharers - {reader})


def most_salient(
    knowledge: Iterable[Knowledge], groups: Sequence[Group], passes: Callable[[Assertion], bool]
) -> Iterator[Assertion]:
    """The facts of these groups that are true and that pass, each once. Use it while the mirrors are open."""
    streams = [
        _ranked(known, ledger, group) for known in knowledge for ledger in known.ledgers for group in groups
    ]
    holding: dict[tuple[Knowledge, str], dict[str, Assertion]] = {}
    for _, known, each in heapq.merge(*streams, key=lambda ranked: ranked[0]):
        if not (known.sees(each) and passes(each)) or (not each.claim and known.was_split(each)):
            continue
        if (slot := (known, each.slot)) not in holding:
            holding[slot] = _holding(known, each, passes)
        if fact := holding[slot].pop(each.value, None):
            yield fact


def _holding(
    known: Knowledge, member: Assertion, passes: Callable[[Assertion], bool]
) -> dict[str, Assertion]:
    """What is true in its slot, by value."""
    if known.is_alone(member):
        return {member.value: member} if known.holds(member) else {}
    true = known.timeline(member.slot).holding(known.moment, lambda each: known.sees(each) and passes(each))
    return {fact.value: fact for fact in true}


def _order(ledger: Ledger) -> _Order:
    if (order := _ORDERS.get(ledger)) is None:
        order = _ORDERS[ledger] = _Order()
    order.extend(ledger)
    return order


def _ranked(known: Knowledge, ledger: Ledger, group: Group) -> Iterator[tuple[_Rank, Knowledge, Assertion]]:
    for rank in _order(ledger).groups.get(group, ()):
        if each := ledger.assertions.get(rank[2]):
            yield rank, known, each
