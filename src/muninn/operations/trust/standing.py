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
from muninn.operations.trust.loaded_lineage import LoadedLineage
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
        self, loaded: LoadedLineage, start: Collection[str], now: int, retracting: Collection[str] = ()
    ) -> None:
        self._loaded = loaded
        self._now = now
        self._retracting = retracting
        members = self._affected_by(start)
        self._terms = {node: self._terms_of(node) for node in members}
        self._repeats = self._find_repeats()
        self._support: dict[int, set[tuple[int, str, str]]] = {}
        self._corroborated: set[str] = set()
        self.levels = dict.fromkeys(members, Level(False, _UNTRUSTED))
        self.doubted: dict[str, set[str]] = {}
        """The topics of each version that is untrusted but for a promotion."""
        parents = {
            node: [each for each in terms.parents if each in members] for node, terms in self._terms.items()
        }
        self._order = list(TopologicalSorter(parents).static_order())
        self._propagate()
        self._promote()

    def _affected_by(self, start: Collection[str]) -> set[str]:
        """Find the versions that a change can affect.

        They are the descendants of `start`, what those corroborate, and what depends on other assertions of their
        facts.
        """
        loaded = self._loaded
        members: set[str] = set()
        while start:
            members |= (new := loaded.below(start) - members)
            loaded.load_parents(new)
            parents = {parent for node in new for parent in loaded.parents[node]}
            loaded.load(parents - members)
            edited = filter(None, map(loaded.previous, new))
            loaded.load_parents([*edited, *(each for each in parents if each.startswith((SOURCE, SITE)))])
            # A deleted version has no stored level, so it is worked out with the rest.
            deleted = parents & loaded.ghosts.keys()
            start = deleted.union(loaded.doubters(new), *loaded.slots_of(new, retracted=True)) - members
        return members

    def _terms_of(self, node: str) -> _Terms:
        loaded = self._loaded
        every = loaded.parents[node]
        # An edit has the parents of the version before, which count through that version alone.
        inherited = loaded.parents[previous] if (previous := loaded.previous(node)) else ()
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
                later = [HOLD + ruling.removeprefix(RETRACTION) in every for ruling in loaded.parents[parent]]
                held = held or any(later)
                stands = stands and all(later) and parent not in self._retracting
        return _Terms(Level(stands, _UNTRUSTED if held else self._declared(node)), parents, approved, held)

    def _declared(self, node: str) -> int:
        if (row := self._loaded.rows.get(node)) is None:
            return TRUST_RANK[self._loaded.ghosts[node].trust]
        return TRUST_RANK[own_trust(row.record)]

    def _find_repeats(self) -> dict[str, list[str]]:
        """For each parent that is an assertion, all the assertions of its fact."""
        loaded = self._loaded
        parents = {each for terms in self._terms.values() for each in terms.parents}
        if not (slots := loaded.slots_of(parents, retracted=False)):
            return {}
        facts: defaultdict[object, list[str]] = defaultdict(list)
        repeats = {}
        for node in parents.union(self._terms, *slots):
            if (row := loaded.rows.get(node)) and row.record.claim:
                repeats[node] = facts[loaded.slot_key(node), value_of(row.record.claim)]
                repeats[node].append(node)
        return repeats

    def _propagate(self) -> None:
        """Recompute the levels until none changes. Parents come first, so only support by a repeated fact needs
        another pass.
        """
        while True:
            self._support.clear()
            changed = False
            for node in self._order:
                if (level := self._work_out(node)) != self.levels[node]:
                    self.levels[node], changed = level, True
            if not (changed and self._support):
                return

    def _promote(self) -> None:
        """Promote the corroborated versions. That makes nothing verified, so the witnesses' levels are already
        final.
        """
        loaded = self._loaded
        doubted = [
            node for node in self._order if self.levels[node].rank == _UNTRUSTED and node in loaded.rows
        ]
        corroboration = Corroboration(loaded, doubted, self._now)
        self.doubted = {node: corroboration.topics(node) for node in doubted if node not in loaded.episodes}
        self._corroborated = {
            node
            for node in doubted
            if not self._is_held(node)
            and corroboration.supports(node, lambda each: self._level(each) == (True, _VERIFIED))
        }
        if self._corroborated:
            self._propagate()

    def _is_held(self, node: str) -> bool:
        if (whole := self._loaded.episodes.get(node, node)) not in self._terms:
            self._loaded.load_parents([whole])
            return any(parent.startswith(HOLD) for parent in self._loaded.parents[whole])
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
            state = self._loaded.rows[node].state
            return Level(state.status != "retracted", TRUST_RANK[state.trust])
        return level

    def _has_other_support(self, node: str, parent: str) -> bool:
        """Whether another assertion, trusted enough and open to the node's writer, stands in for `parent`."""
        loaded = self._loaded
        if (repeats := self._repeats.get(parent)) is None or parent == loaded.previous(node):
            return False
        if id(repeats) not in self._support:
            self._support[id(repeats)] = {
                (level.rank, row.record.agent, row.state.audience)
                for each in repeats
                if (level := self._level(each)).stands
                and (row := loaded.rows[each]).state.expires_at > self._now
            }
        needed = max(_STANDARD, min(self._declared(node), TRUST_RANK[loaded.rows[parent].record.trust]))
        return any(
            rank >= needed and may_see(loaded.author(node), owner, audience, "active")
            for rank, owner, audience in self._support[id(repeats)]
        )
