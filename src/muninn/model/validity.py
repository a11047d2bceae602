"""What is true when. Validity is never stored: it is computed from the assertions that survive."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from hashlib import blake2b
from heapq import merge
from itertools import islice
from typing import NamedTuple

from muninn.model.claims import Claim, Entity, compatible_group_of, displaces, slot_of, value_of
from muninn.model.normal_forms import entity_key
from muninn.model.records import TRUST_RANK
from muninn.model.rows import Row, State
from muninn.model.times import NEVER, micros

_Verdicts = dict[tuple[Hashable, Hashable], bool]


class Assertion(NamedTuple):
    """One statement of a fact. Assertions sort by time in the world, and only then by arrival."""

    at: int
    stored_at: int
    seq: int
    space: int
    id: str
    origin: int | None
    owner: str
    importance: float
    slot: str
    value: str
    claim: Claim | None
    state: State
    entity: Entity | None = None
    names: tuple[str, ...] = ()
    """The keys of the names in it: an entity's name and then its aliases, or a claim's subject, object and other
    names."""

    @classmethod
    def of(cls, row: Row) -> "Assertion":
        """The assertion of a row.

        A semantic record with no claim equals any other with its text, and displaces none.
        """
        record, claim, entity = row.record, row.record.claim, row.record.entity
        names: tuple[str, ...] = ()
        if claim:
            others = [name for name in claim.entities if name not in (claim.subject, claim.object)]
            slot, names = slot_of(claim), (claim.subject, claim.object, *others)
        elif entity:
            slot, names = entity.key, (entity.name, *entity.aliases)
        else:
            slot = blake2b(record.content.encode(), digest_size=12).hexdigest()
        return cls(
            micros(record.at),
            micros(record.stored_at),
            row.seq,
            row.space,
            record.id,
            row.origin,
            record.agent,
            record.importance,
            slot,
            value_of(claim) if claim else "",
            claim,
            row.state,
            entity,
            tuple(map(entity_key, names)),
        )

    @property
    def place(self) -> tuple[int, int]:
        return self.space, self.seq

    def contradicts(self, earlier: "Assertion") -> bool:
        return bool(self.claim and earlier.claim and displaces(self.claim, earlier.claim))

    def outranks(self, earlier: "Assertion") -> bool:
        """Whether this may supersede `earlier`: it has the same readers, and no less trust."""
        own, other = self.state, earlier.state
        return own.audience == other.audience and TRUST_RANK[own.trust] >= TRUST_RANK[other.trust]


class Timeline:
    """The assertions of one slot, as the store knew them at `known_at`.

    With `displacing` off, as under the strategies that keep both sides, only explicit supersession ends one.
    `guests` belong to other slots, and are reworded for this one. They displace, but are not listed.
    """

    def __init__(
        self,
        assertions: Iterable[Assertion],
        *,
        displacing: bool = True,
        known_at: int | None = None,
        guests: Iterable[Assertion] = (),
    ) -> None:
        self._known_at = NEVER - 1 if known_at is None else known_at
        self.assertions = sorted(filter(self._counts, assertions))
        self.guests = sorted(filter(self._counts, guests), key=lambda each: each[:4])
        self._successors: dict[tuple[int, int], Assertion] = {}
        self._standing: dict[str, dict[str | None, dict[Hashable, list[Assertion]]]] = {}
        """By audience, since nothing displaces across audiences, and then by compatible group and by wording.

        Restatements share a fate, so the rules are asked once for each two wordings.
        """
        if displacing and len(self.assertions) + len(self.guests) > 1:
            verdicts: _Verdicts = {}
            for each in merge(self.assertions, self.guests, key=lambda each: each[:4]):
                self._weigh(each, verdicts)

    def extend(self, latest: Assertion) -> bool:
        """Take in one more assertion, if it comes after all the others. False if the timeline must be made anew."""
        if not self._standing or self.guests or latest < self.assertions[-1]:
            return False
        if self._counts(latest):
            self.assertions.append(latest)
            self._weigh(latest, {})
        return True

    def successor(self, assertion: Assertion) -> Assertion | None:
        """The first later assertion that displaces this one."""
        return self._successors.get(assertion.place)

    def holds(self, assertion: Assertion, moment: int) -> bool:
        return self._counts(assertion) and assertion.at <= moment < self.valid_until(assertion)

    def valid_until(self, assertion: Assertion) -> int:
        successor = self.successor(assertion)
        return min(self._cut(assertion), successor.at if successor else NEVER)

    def holding(self, moment: int, visible: Callable[[Assertion], bool]) -> list[Assertion]:
        """The facts that are true at `moment`, oldest first. Each is its most trusted, then latest, assertion."""
        best: dict[str, Assertion] = {}
        settled = self._standing and not self.guests and self.assertions[-1].at <= moment
        runs = (
            run
            for by_compatibility in self._standing.values()
            for compatible in by_compatibility.values()
            for run in compatible.values()
        )
        for each in merge(*runs) if settled else self.assertions:
            if each.at <= moment < self.valid_until(each) and visible(each):
                rival = best.get(each.value)
                if rival is None or TRUST_RANK[each.state.trust] >= TRUST_RANK[rival.state.trust]:
                    best[each.value] = each
        return sorted(best.values())

    def _weigh(self, later: Assertion, verdicts: _Verdicts) -> None:
        own, compatible = _wording(later), compatible_group_of(later.claim)
        by_compatibility = self._standing.setdefault(later.state.audience, {})
        rivals = [
            standing
            for name, standing in by_compatibility.items()
            if compatible is None or name != compatible
        ]
        for standing, other in [(each, other) for each in rivals for other in each if other != own]:
            if (own, other) not in verdicts:
                earlier = standing[other][0]
                verdicts[own, other] = later.outranks(earlier) and later.contradicts(earlier)
            if verdicts[own, other]:
                self._successors.update((member.place, later) for member in standing.pop(other))
        by_compatibility.setdefault(compatible, {}).setdefault(own, []).append(later)

    def _counts(self, each: Assertion) -> bool:
        """Whether an assertion can displace others.

        One that was corrected never held, so it cannot. One that expired still can.
        """
        return (
            each.state.status == "active" and each.stored_at <= self._known_at and self._cut(each) > each.at
        )

    def _cut(self, assertion: Assertion) -> int:
        return assertion.state.valid_until if assertion.state.ended_at <= self._known_at else NEVER


def contradictions(assertions: Iterable[Assertion], *, outranked: bool) -> list[tuple[Assertion, Assertion]]:
    """Pairs, later first, that cannot both be true. Those whose later side outranks count only with `outranked`.

    All pairs would be too many. So each assertion is paired with a near earlier one that it contradicts, and
    one that is still in no pair with a near later one that contradicts it.
    """
    ordered = sorted(assertions, key=lambda each: each[:4])
    pairs = list(_nearest_rivals(ordered, outranked, settled=set()))
    paired = {each.place for pair in pairs for each in pair}
    return [*pairs, *_nearest_rivals(ordered[::-1], outranked, settled=paired)]


def _nearest_rivals(
    ordered: Iterable[Assertion], outranked: bool, settled: Container[tuple[int, int]]
) -> Iterator[tuple[Assertion, Assertion]]:
    """For each assertion whose place is not in `settled`, the pair with the nearest rival before it in this order."""
    # By readers, trust and compatible group, so that a group which cannot count is passed over whole.
    # The nearest comes last.
    passed: dict[tuple[str, str, str | None], list[Assertion]] = {}

    def pairs_with(each: Assertion, compatible: str | None) -> Iterator[tuple[Assertion, Assertion]]:
        for (_, _, other_compatible), group in reversed(passed.items()):
            if compatible and compatible == other_compatible:
                continue
            for other in reversed(group):
                later, earlier = (each, other) if each[:4] > other[:4] else (other, each)
                if later.outranks(earlier) and not outranked:
                    break
                if later.contradicts(earlier):
                    yield later, earlier

    for each in ordered:
        compatible = compatible_group_of(each.claim)
        if each.place not in settled:
            yield from islice(pairs_with(each, compatible), 1)
        standing = each.state.audience, each.state.trust, compatible
        passed[standing] = passed.pop(standing, [])
        passed[standing].append(each)


def _wording(each: Assertion) -> Hashable:
    """All that decides what an assertion displaces, and what displaces it."""
    if (claim := each.claim) is None:
        return None
    said = claim.subject, claim.predicate, claim.object, claim.negated, claim.type, claim.exclusive
    return said, each.state.audience, each.state.trust
