"""From the names in a query, one hop through the graph to more names to look for."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from muninn.model.caches import erasable_cache
from muninn.model.claims import USER, make_claim, slot_of
from muninn.model.normal_forms import entity_key
from muninn.model.predicates import predicate_of
from muninn.model.validity import Assertion
from muninn.search.facts.graph import Graph
from muninn.search.facts.ledger import opening_of
from muninn.text.terms import is_stop_word, stem

_LONGEST_NAME = 6
"""In words, of a name that a query can mention."""
_LONGEST_WORD = 64
_MOST_NAMES = 8
_MY = f"{USER}'s"
"""As in the subject that "my sister" becomes."""
_ASKED_OF_ONESELF = {stem("live"): "lives_in", stem("work"): "works_at"}
"""So that "Where do I live?" leads to the home, though its record says "the user moved to Lisbon"."""


class _Word(NamedTuple):
    key: str
    opening: str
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
    roles = [word.opening for owner, word in pairwise(words) if owner.owns and word.role]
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
    openings, covered = graph.openings({word.opening for word in words}), 0
    for start, word in enumerate(words if openings else ()):
        if start >= covered and word.opening in openings:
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
    opening = opening_of(key)
    known = predicate_of(opening)
    return _Word(key, opening, stem(opening), key.endswith("'s"), known.exclusive and known.family == "name")


@erasable_cache(1024)
def _stems_of(predicate: str) -> frozenset[str]:
    known = predicate_of(predicate)
    words = "_".join((known.name, *known.synonyms)).split("_")
    return frozenset(stem(word) for word in words if not is_stop_word(word))


@erasable_cache(1024)
def _slot(owner: str, role: str) -> str:
    return slot_of(make_claim(owner, role, "-"))
