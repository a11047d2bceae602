"""Knowledge read as a graph, whose nodes are entities and whose edges are the claims that hold.

A recall takes one hop through it, from the names in its query to more names to look for.
"""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import chain, islice, pairwise
from typing import NamedTuple

from muninn.model.caches import erasable_cache
from muninn.model.claims import USER, Claim, make_claim, slot_of, value_of
from muninn.model.normal_forms import entity_key
from muninn.model.predicates import predicate_of
from muninn.model.records import TRUST_RANK
from muninn.model.validity import Assertion
from muninn.search.facts.knowledge import Knowledge, Ledger, Seqs, first_word_of
from muninn.text.terms import is_stop_word, stem

_LONGEST_NAME = 6
"""A query can mention a name of up to this many words."""
_LONGEST_WORD = 64
"""A longer run of characters is a hash or an address, and no name."""
_MOST_NAMES = 8
"""Only this many of a query's names are followed, since a pasted document may have hundreds."""
_MY = f"{USER}'s"
"""As in the subject that "my sister" becomes."""
_ASKED_OF_ONESELF = {stem("live"): "lives_in", stem("work"): "works_at"}
"""So that "Where do I live?" leads to the home, though its record says "the user moved to Lisbon"."""


class Graph:
    """What one reader sees. Names are given as keys. Use it only while the mirrors are open."""

    def __init__(self, knowledge: Iterable[Knowledge]) -> None:
        self._knowledge = [*dict.fromkeys(knowledge)]
        self._parts = [(known, ledger) for known in self._knowledge for ledger in known.ledgers]
        self._entities: dict[str, Assertion | None] = {}

    def bearers(self, name: str) -> list[Assertion]:
        """The entities that have this name or alias. At a time before one was upserted, it has today's names."""
        return [
            each
            for known, ledger in self._parts
            for seq in ledger.entities.get(name, ())
            if known.holds(each := ledger.assertions[seq])
            or (known.holds(each, known.clock) and not known.holding(each.slot))
        ]

    def entity(self, name: str) -> Assertion | None:
        if name not in self._entities:
            bearers = self.bearers(name)
            self._entities[name] = meant_by(name, bearers) if bearers else None
        return self._entities[name]

    def canonical(self, name: str) -> str:
        entity = self.entity(name)
        return entity.names[0] if entity else name

    def spellings(self, name: str) -> list[str]:
        """All the names of whatever has this one."""
        if (entity := self.entity(name)) is None:
            return [name]
        own = entity.names[0]
        names = dict.fromkeys((own, *(alias for each in self.bearers(own) for alias in each.names)))
        return [each for each in names if self.canonical(each) == own]

    def entities(self) -> list[Assertion]:
        names = dict.fromkeys(name for _, ledger in self._parts for name in ledger.entities)
        found = (entity for name in names if (entity := self.entity(name)) and entity.names[0] == name)
        return [entity for entity in found if entity.at <= self._knowledge[0].moment]

    def ends(self, edge: Assertion) -> tuple[str, str]:
        return self.canonical(edge.names[0]), self.canonical(edge.names[1])

    def identity(self, edge: Assertion) -> tuple[str, str, str]:
        """Equal for two statements of one relation, whichever aliases they use."""
        source, target = self.ends(edge)
        predicate, _, object = edge.value[len(edge.names[0]) + 2 :].partition("|")
        return source, predicate, target if self.entity(target) else object

    def mentions(self, name: str, *, ties: bool = False) -> Iterator[tuple[Knowledge, Assertion]]:
        """Every claim about this name or its aliases, last written first, whether or not the reader sees it."""
        names = self.spellings(name)
        runs = [
            _newest_first(known, ledger, seqs)
            for known, ledger in self._parts
            for each in names
            if (seqs := (ledger.ties if ties else ledger.mentions).get(each))
        ]
        return chain(*runs) if len(runs) < 2 else merge(*runs, key=lambda pair: -pair[1].stored_at)

    def edges(
        self, name: str | None = None, wanted: Callable[[Assertion], bool] = bool
    ) -> Iterator[Assertion]:
        """The relations that hold, each once: those of a name, last written first; or else all."""
        if name is None:
            found = (fact for known in self._knowledge for fact in known.facts())
        else:
            found = (fact for known, fact in self.mentions(name) if known.holds(fact))
        seen = set()
        for fact in found:
            if (
                fact.claim
                and not fact.claim.negated
                and wanted(fact)
                and (key := self.identity(fact)) not in seen
            ):
                seen.add(key)
                yield fact

    def edge(self, claim: Claim) -> Assertion | None:
        """The relation that a claim states, if it holds."""
        facts, value = self.holding(slot_of(claim)), value_of(claim)
        return None if claim.negated else next((fact for fact in facts if fact.value == value), None)

    def ever_about(self, name: str) -> list[Assertion]:
        """An entity's versions and all its relations, whether or not they hold."""
        own = self.canonical(name)
        versions = [
            (known, ledger.assertions[seq])
            for known, ledger in self._parts
            for seq in ledger.entities.get(own, ())
        ]
        found = [pair for pair in versions if pair[1].names[0] == own] + [*self.mentions(own)]
        return [each for known, each in found if known.sees(each)]

    def ever_stating(self, source: str, predicate: str, target: str) -> list[Assertion]:
        """Every statement of a relation, whether or not it holds."""
        ends = self.canonical(source), self.canonical(target)
        rarer = min(ends, key=lambda end: sum(len(ledger.mentions.get(end, ())) for _, ledger in self._parts))
        return [
            fact
            for known, fact in self.mentions(rarer)
            if known.sees(fact) and self.ends(fact) == ends and has_predicate(fact, predicate)
        ]

    def is_known(self, name: str) -> bool:
        """Whether it is an entity, or has a relation."""
        for known, ledger in self._parts:
            if name in ledger.entities and self.entity(name):
                return True
            for seq in reversed(ledger.mentions.get(name, ())):
                if (fact := ledger.assertions[seq]).claim and not fact.claim.negated and known.holds(fact):
                    return True
        return False

    def first_words(self, words: set[str]) -> set[str]:
        """Those of the words with which a name may start."""
        return {word for _, ledger in self._parts for word in words & ledger.first_words}

    def holding(self, slot: str) -> list[Assertion]:
        return [fact for known in self._knowledge for fact in known.holding(slot)]


def has_predicate(fact: Assertion, predicate: str | None) -> bool:
    """However either is spelled. None stands for any."""
    claim = fact.claim
    return predicate is None or bool(
        claim and predicate_of(claim.predicate).name == predicate_of(predicate).name
    )


def meant_by(name: str, bearers: list[Assertion]) -> Assertion | None:
    """An entity's own name comes before another's alias. An alias that two entities have names neither."""
    bearers = [each for each in bearers if each.names[0] == name] or bearers
    if len({each.names[0] for each in bearers}) != 1:
        return None
    return max(bearers, key=lambda each: (TRUST_RANK[each.state.trust], each.stored_at))


def _newest_first(known: Knowledge, ledger: Ledger, seqs: Seqs) -> Iterator[tuple[Knowledge, Assertion]]:
    return ((known, ledger.assertions[seq]) for seq in reversed(seqs))


class _Word(NamedTuple):
    key: str
    first_word: str
    stem: str
    owns: bool
    """It is a possessive."""
    role: bool
    """It names someone or something that its owner has one of, as "manager" does."""


def named_in(graph: Graph, text: str) -> list[str]:
    """The keys of the entities that `text` names. Of two names that overlap, the longer."""
    return [*dict.fromkeys(map(graph.canonical, _names(graph, _words(text))))]


def related_names(graph: Graph, text: str, connections: int) -> str:
    """The other spellings of the names in `text`, and the names that it points to, as "Ana's manager" does."""
    words = _words(text)
    said = [*islice(_names(graph, words), _MOST_NAMES)]
    roles = [word.first_word for owner, word in pairwise(words) if owner.owns and word.role]
    if any(word.key == "i" for word in words):
        roles += [role for word in words if (role := _ASKED_OF_ONESELF.get(word.stem))]
    if not (said or roles):
        return ""
    names = [graph.canonical(name) for name in said]
    found = [spelling for name in names for spelling in graph.spellings(name)]
    owners = [*found, USER] if any(word.key in (_MY, "i") for word in words) else found
    edges = [edge for owner in owners for role in roles for edge in graph.holding(_slot(owner, role))]
    edges = [edge for edge in edges if edge.claim and not edge.claim.negated]
    if not edges:
        stems = {word.stem for word in words}
        edges = [edge for name in names for edge in _followed(graph, name, stems, connections)]
    found += [spelling for edge in edges for end in graph.ends(edge) for spelling in graph.spellings(end)]
    return " ".join(name for name in dict.fromkeys(found) if name != USER and name not in said)


def _followed(graph: Graph, name: str, stems: set[str], connections: int) -> list[Assertion]:
    """Of a name's last `connections` ties, those that the query asks for, or else the upserted ones."""
    seen = islice((pair for pair in graph.mentions(name, ties=True) if pair[0].sees(pair[1])), connections)
    asked: list[Assertion] = []
    upserted: list[Assertion] = []
    for known, fact in seen:
        wanted = fact.claim and not stems.isdisjoint(_stems_of(fact.claim.predicate))
        if (wanted or fact.origin is None) and known.holds(fact):
            (asked if wanted else upserted).append(fact)
    return asked or upserted


def _names(graph: Graph, words: list[_Word]) -> Iterator[str]:
    first_words, covered = graph.first_words({word.first_word for word in words}), 0
    for start, word in enumerate(words if first_words else ()):
        if start >= covered and word.first_word in first_words:
            keys = [each.key for each in words[start : start + _LONGEST_NAME]]
            for length, name in _readings(keys):
                if graph.is_known(name):
                    covered = start + length
                    yield name
                    break


def _readings(keys: list[str]) -> Iterator[tuple[int, str]]:
    for length in range(len(keys), 0, -1):
        yield length, (name := " ".join(keys[:length]))
        if name.endswith("'s") and name != _MY:
            yield length, name[:-2]


def _words(text: str) -> list[_Word]:
    return [_word(word) for word in text.split() if len(word) <= _LONGEST_WORD]


@erasable_cache(1 << 14)
def _word(word: str) -> _Word:
    key = _MY if (key := entity_key(word)) == "my" else key
    first_word = first_word_of(key)
    known = predicate_of(first_word)
    return _Word(
        key, first_word, stem(first_word), key.endswith("'s"), known.exclusive and known.family == "name"
    )


@erasable_cache(1024)
def _stems_of(predicate: str) -> frozenset[str]:
    known = predicate_of(predicate)
    words = "_".join((known.name, *known.synonyms)).split("_")
    return frozenset(stem(word) for word in words if not is_stop_word(word))


@erasable_cache(1024)
def _slot(owner: str, role: str) -> str:
    return slot_of(make_claim(owner, role, "-"))
