"""Which versions stand, and how far each is trusted.

Both follow from the lineage alone, in which retractions and approvals are nodes. They are its least fixed point,
so records that lean only on each other fall together, and taking a retraction away is all that undo needs.
"""

from collections import defaultdict
from collections.abc import Collection
from graphlib import TopologicalSorter
from typing import NamedTuple

from muninn.model.access import may_see
from muninn.model.claims import value_of
from muninn.model.records import TRUST_RANK, Standing, Trust
from muninn.operations.trust.corroboration import Corroboration
from muninn.operations.trust.loaded_lineage import Family
from muninn.store.tables.lineage import APPROVAL, HOLD, RETRACTION, SITE, SOURCE, is_version, own_trust

_UNTRUSTED, _STANDARD, _VERIFIED = (TRUST_RANK[name] for name in ("untrusted", "standard", "verified"))
_TRUST: dict[int, Trust] = {rank: name for name, rank in TRUST_RANK.items()}


class Level(NamedTuple):
    stands: bool
    rank: int

    @property
    def trust(self) -> Trust:
        return _TRUST[self.rank]

    @property
    def status(self) -> Standing:
        return "retracted" if not self.stands else "quarantined" if self.rank == _UNTRUSTED else "active"


class _Terms(NamedTuple):
    """What a node's level depends on."""

    own: Level
    """Before its parents and any promotion count."""
    parents: list[str]
    approved: bool
    held: bool


class Standings:
    """The levels of every version that a change at `start` can reach. `retracting` are taken as retracted."""

    def __init__(
        self, family: Family, start: Collection[str], now: int, retracting: Collection[str] = ()
    ) -> None:
        self._family = family
        self._now = now
        self._retracting = retracting
        members = self._reach(start)
        self._terms = {node: self._terms_of(node) for node in members}
        self._repeats = self._find_repeats()
        self._support: dict[int, set[tuple[int, str, str]]] = {}
        self._corroborated: set[str] = set()
        self.levels = dict.fromkeys(members, Level(False, _UNTRUSTED))
        self.doubted: dict[str, set[str]] = {}
        """The topics of each version that is untrusted but for a promotion."""
        graph = {
            node: [each for each in terms.parents if each in members] for node, terms in self._terms.items()
        }
        self._order = list(TopologicalSorter(graph).static_order())
        self._rise()
        self._promote()

    def _reach(self, start: Collection[str]) -> set[str]:
        """Descendants; what they bear out; and what leans on other assertions of their facts."""
        family = self._family
        members: set[str] = set()
        while start:
            members |= (new := family.below(start) - members)
            family.load_parents(new)
            parents = {parent for node in new for parent in family.parents[node]}
            family.load(parents - members)
            edited = filter(None, map(family.previous, new))
            family.load_parents([*edited, *(each for each in parents if each.startswith((SOURCE, SITE)))])
            # A deleted version has no stored level, so it is worked out with the rest.
            deleted = parents & family.ghosts.keys()
            start = deleted.union(family.doubters(new), *family.slots_of(new, retracted=True)) - members
        return members

    def _terms_of(self, node: str) -> _Terms:
        family = self._family
        every = family.parents[node]
        # An edit has the parents of the version before, which count through that version alone.
        inherited = family.parents[previous] if (previous := family.previous(node)) else ()
        stands, approved, held, parents = node not in self._retracting, False, False, []
        for parent in every:
            if parent.startswith(APPROVAL):
                approved = True
            elif parent.startswith(RETRACTION):
                stands = False
            elif parent in inherited:
                continue
            elif is_version(parent):
                parents.append(parent)
            elif parent.startswith((SOURCE, SITE)):
                later = [HOLD + ruling.removeprefix(RETRACTION) in every for ruling in family.parents[parent]]
                held = held or any(later)
                stands = stands and all(later) and parent not in self._retracting
        return _Terms(Level(stands, _UNTRUSTED if held else self._declared(node)), parents, approved, held)

    def _declared(self, node: str) -> int:
        if (row := self._family.rows.get(node)) is None:
            return TRUST_RANK[self._family.ghosts[node].trust]
        return TRUST_RANK[own_trust(row.record)]

    def _find_repeats(self) -> dict[str, list[str]]:
        """For each parent that is an assertion, all the assertions of its fact."""
        family = self._family
        parents = {each for terms in self._terms.values() for each in terms.parents}
        if not (slots := family.slots_of(parents, retracted=False)):
            return {}
        facts: defaultdict[object, list[str]] = defaultdict(list)
        repeats = {}
        for node in parents.union(self._terms, *slots):
            if (row := family.rows.get(node)) and row.record.claim:
                repeats[node] = facts[family.slot_key(node), value_of(row.record.claim)]
                repeats[node].append(node)
        return repeats

    def _rise(self) -> None:
        """Parents come first, so only support from the side can call for another round."""
        while True:
            self._support.clear()
            changed = False
            for node in self._order:
                if (level := self._work_out(node)) != self.levels[node]:
                    self.levels[node], changed = level, True
            if not (changed and self._support):
                return

    def _promote(self) -> None:
        """Promotion makes nothing verified, so the witnesses are already settled."""
        family = self._family
        doubted = [
            node for node in self._order if self.levels[node].rank == _UNTRUSTED and node in family.rows
        ]
        corroboration = Corroboration(family, doubted, self._now)
        self.doubted = {node: corroboration.topics(node) for node in doubted if node not in family.episodes}
        self._corroborated = {
            node
            for node in doubted
            if not self._is_held(node)
            and corroboration.supports(node, lambda each: self._level(each) == (True, _VERIFIED))
        }
        if self._corroborated:
            self._rise()

    def _is_held(self, node: str) -> bool:
        if (whole := self._family.episodes.get(node, node)) not in self._terms:
            self._family.load_parents([whole])
            return any(parent.startswith(HOLD) for parent in self._family.parents[whole])
        return self._terms[whole].held

    def _work_out(self, node: str) -> Level:
        (stands, rank), parents, approved, _ = self._terms[node]
        for parent in parents:
            level = self._level(parent)
            rank = min(rank, level.rank)
            stands = stands and (level.stands or self._has_other_support(node, parent))
        return Level(stands, max(rank, _STANDARD) if approved or node in self._corroborated else rank)

    def _level(self, node: str) -> Level:
        if (level := self.levels.get(node)) is None:
            state = self._family.rows[node].state
            return Level(state.status != "retracted", TRUST_RANK[state.trust])
        return level

    def _has_other_support(self, node: str, parent: str) -> bool:
        """Whether another assertion, trusted enough and open to the node's writer, stands in for `parent`."""
        family = self._family
        if (repeats := self._repeats.get(parent)) is None or parent == family.previous(node):
            return False
        if id(repeats) not in self._support:
            self._support[id(repeats)] = {
                (level.rank, row.record.agent, row.state.audience)
                for each in repeats
                if (level := self._level(each)).stands
                and (row := family.rows[each]).state.expires_at > self._now
            }
        needed = max(_STANDARD, min(self._declared(node), TRUST_RANK[family.rows[parent].record.trust]))
        return any(
            rank >= needed and may_see(family.author(node), owner, audience, "active")
            for rank, owner, audience in self._support[id(repeats)]
        )
