"""The facts in RAM: each space's ledger of assertions, and what one reader knows from those at one moment."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from muninn.model.access import SHARED, agents_in, common_audience, may_see
from muninn.model.claims import displaces, implied_by, may_imply, slot_of
from muninn.model.rows import Row, State
from muninn.model.times import NEVER
from muninn.model.validity import Assertion, Timeline

_BYTES_PER_ASSERTION = 2000
"""This is what the Python objects of one assertion take, with its entries in the ledger's tables."""

Seqs = dict[int, None]
"""A set of seqs that keeps the order in which they were written."""


class Ledger:
    """The facts and entities of one space. It is not safe across threads, and ignores a `seq` that it lacks."""

    def __init__(self) -> None:
        self.assertions: dict[int, Assertion] = {}
        self.slots: dict[str, Seqs] = {}
        self.extracted: dict[int, Seqs] = {}
        """For an episode's seq, its facts."""
        self.mentions: dict[str, Seqs] = {}
        """For the key of a name, the claims that have it."""
        self.ties: dict[str, Seqs] = {}
        """The same, for only the claims that a recall may follow to related names."""
        self.entities: dict[str, Seqs] = {}
        """For the key of a name or an alias, every version of the entities that have it."""
        self.aliased: dict[str, Seqs] = {}
        """The same, of only the entities that have several names."""
        self.first_words: set[str] = set()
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
            self.first_words.update(map(first_word_of, assertion.names))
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


@dataclass(frozen=True, slots=True, eq=False)
class Knowledge:
    """The ledgers of a workspace or a person, read as one. Use it only while their mirrors are open.

    Times are in microseconds. A slot's *guests* are assertions of other slots that bear on it, such as a statement
    that was made under an alias.
    """

    ledgers: Sequence[Ledger]
    reader: str | None
    clock: int
    """Decides what has expired."""
    moment: int
    """The time in the world that is asked about."""
    known_at: int | None = None
    displacing: bool = True
    _timelines: dict[str, Timeline] = field(default_factory=dict, init=False)
    _truths: dict[str, list[Assertion]] = field(default_factory=dict, init=False)

    def sees(self, assertion: Assertion) -> bool:
        state = assertion.state
        return (
            state.expires_at > self.clock
            and state.status != "retracted"
            and may_see(self.reader, assertion.owner, state.audience, state.status)
        )

    def slots(self) -> list[str]:
        return list(dict.fromkeys(slot for ledger in self.ledgers for slot in ledger.slots))

    def timeline(self, slot: str) -> Timeline:
        holders = [ledger for ledger in self.ledgers if slot in ledger.slots]
        hosts = self._may_have_guests(slot)
        shared = len(holders) == 1 and self.known_at is None and self.displacing and not hosts
        kept = holders[0].timelines if shared else self._timelines
        if (timeline := kept.get(slot)) is None:
            assertions = self._in_slot(slot)
            guests = self._guests(slot, assertions) if hosts and assertions else ()
            timeline = Timeline(assertions, displacing=self.displacing, known_at=self.known_at, guests=guests)
            if len(assertions) > 1 or hosts:
                kept[slot] = timeline
        return timeline

    def guests(self) -> Iterator[tuple[str, Assertion]]:
        """Each assertion that bears on another slot than its own, with that slot and reworded for it."""
        for slot in filter(self._may_have_guests, self.slots()):
            yield from ((slot, guest) for guest in self.timeline(slot).guests)

    def is_alone(self, assertion: Assertion) -> bool:
        """Whether nothing bears on it: it is the only one of its slot, and was never replaced. Most are."""
        count = 0
        for ledger in self.ledgers:
            count += len(ledger.slots.get(assertion.slot, ()))
        lone = count == 1 and assertion.state.ended_at == NEVER and self.known_at is None
        return lone and not self._may_have_guests(assertion.slot)

    def holds(self, assertion: Assertion, moment: int | None = None) -> bool:
        """Whether the reader may see it, and it is true at the moment."""
        moment = self.moment if moment is None else moment
        if not self.sees(assertion):
            return False
        if self.is_alone(assertion):
            return assertion.state.status == "active" and assertion.at <= moment
        return self.timeline(assertion.slot).holds(assertion, moment)

    def holding(self, slot: str) -> list[Assertion]:
        """The facts of a slot that are true, one assertion for each."""
        return self.timeline(slot).holding(self.moment, self.sees)

    def facts(self, slots: Iterable[str] | None = None) -> Iterator[Assertion]:
        """Every fact that is true, negated ones too. A record from which facts were extracted yields to them."""
        for slot in self.slots() if slots is None else slots:
            for fact in self.holding(slot):
                if fact.claim or not (fact.entity or self.was_split(fact)):
                    yield fact

    def successor(self, assertion: Assertion) -> Assertion | None:
        """What has displaced it, by now or by the moment."""
        found = None if self.is_alone(assertion) else self.timeline(assertion.slot).successor(assertion)
        return found if found and found.at <= max(self.moment, self.clock) else None

    def is_outdated(self, assertion: Assertion) -> bool:
        """Whether it had stopped being true by the moment."""
        return (
            not self.is_alone(assertion)
            and self.timeline(assertion.slot).valid_until(assertion) <= self.moment
        )

    def truth_against(self, assertion: Assertion) -> Assertion | None:
        """What is true at the moment in place of an assertion that is not, or is not yet."""
        if self.is_alone(assertion):
            return None
        timeline = self.timeline(assertion.slot)
        if assertion.at <= self.moment < timeline.valid_until(assertion):
            return None
        if assertion.slot not in self._truths:
            true = *timeline.holding(self.moment, self.sees), *filter(self.holds, timeline.guests)
            self._truths[assertion.slot] = sorted(true, key=lambda each: each[:4])
        for fact in reversed(self._truths[assertion.slot]):
            true_again = fact.value == assertion.value and fact > assertion
            if true_again or max(fact, assertion).contradicts(min(fact, assertion)):
                return fact
        return None

    def was_split(self, fact: Assertion) -> bool:
        return any(
            ledger.assertions.get(fact.seq) is fact and fact.seq in ledger.extracted
            for ledger in self.ledgers
        )

    def _may_have_guests(self, slot: str) -> bool:
        for ledger in self.ledgers:
            if ledger.aliased and slot.partition("|")[0] in ledger.aliased:
                return True
        return may_imply(slot)

    def _guests(self, slot: str, own: Sequence[Assertion]) -> Iterator[Assertion]:
        """What bears on a slot from outside: what is said under another name, or ends what it implies."""
        subject, _, matter = slot.partition("|")
        if (first := own[0].claim) is None or own[0].names[0] != subject:
            return
        for name, alias in self._other_names(subject).items():
            for each in self._in_slot(f"{name}|{matter}"):
                # An ending outlasts its news only if all who read the fact know the alias, since upkeep stores it.
                readers = each.state.audience
                is_known_to_all = common_audience(readers, alias.state.audience) == readers
                if each.claim and (is_known_to_all or each.state.expires_at > self.clock):
                    yield each._replace(claim=replace(each.claim, subject=first.subject))
        for claim in {each.value: each.claim for each in own if each.claim}.values():
            for implied in implied_by(claim):
                for each in self._in_slot(slot_of(implied)):
                    if each.claim and displaces(each.claim, implied):
                        yield each._replace(claim=replace(claim, negated=True, text=each.claim.text))

    def _other_names(self, name: str) -> dict[str, Assertion]:
        """Those of the one entity that has this name, each with the most widely read version that gives it.

        An alias that two entities have names neither.
        """
        found = [ledger.assertions[seq] for ledger in self.ledgers for seq in ledger.aliased.get(name, ())]
        bearers = [each for each in found if self.holds(each, max(self.clock, each.stored_at))]
        alone = len({each.names[0] for each in bearers}) == 1
        bearers.sort(key=lambda each: (each.state.audience == SHARED, len(agents_in(each.state.audience))))
        return {other: each for each in bearers for other in each.names if other != name} if alone else {}

    def _in_slot(self, slot: str) -> list[Assertion]:
        return [each for ledger in self.ledgers for each in ledger.in_slot(slot)]


def _is_tie(assertion: Assertion) -> bool:
    """An extracted fact only leads back to its own episode, unless it ties two names, as "Ana works at Acme" does."""
    if (claim := assertion.claim) is None or claim.negated:
        return False
    return assertion.origin is None or (claim.type == "profile" and claim.object in claim.entities)


def first_word_of(key: str) -> str:
    return key.partition(" ")[0].removesuffix("'s")
