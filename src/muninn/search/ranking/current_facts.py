"""Applying what is known of facts to a ranking: a statement that was replaced ranks below the one that replaced it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import mode

import numpy as np

from muninn.model.predicates import predicate_of
from muninn.model.rows import Place
from muninn.model.validity import Assertion
from muninn.search.analysis import analyse
from muninn.search.columns import Column, Passage
from muninn.search.facts.knowledge import Knowledge, Ledger
from muninn.search.indexing.index import Index, Selection
from muninn.search.ranking.ranker import MARGIN
from muninn.search.ranking.request import Match, Ranking, Search
from muninn.text.terms import fold

_FORMER = re.compile(
    r"\b(?:used? to|previous|former|original|initial|at first|before|prior|old\b)", re.IGNORECASE
)
"""In a question about the past, these ask for the very thing that has been replaced."""


@dataclass(frozen=True, slots=True)
class Known:
    """What the reader knows of one space. Use it only while the space's mirror is open."""

    index: Index
    ledger: Ledger
    knowledge: Knowledge


Spaces = Mapping[int, Known]


def with_current_facts(ranking: Ranking, spaces: Spaces, search: Search, *, about_past: bool) -> Ranking:
    """Reorder the matches by what is true, and give each the facts that it states."""
    matches = [*ranking.matches]
    if not search.filters.only_facts and search.weights.profile != "classic":
        matches = _reordered(matches, spaces, search, about_past=about_past)
    return ranking._replace(matches=tuple(_with_facts(match, spaces, search) for match in matches))


def stale_facts(ranking: Ranking, spaces: Spaces, *, about_past: bool) -> set[Place]:
    """What a search for facts must pass over: those that are replaced, and other wordings of one that it has."""
    stale: set[Place] = set()
    offered = set()
    for match in ranking.matches:
        space, seq = spaces[match.place[0]], match.place[1]
        ledger, known = space.ledger, space.knowledge
        fact = ledger.assertions.get(seq)
        if fact is None or fact.state.status != "active":
            continue
        if seq in ledger.extracted and not fact.entity:
            stale.add(match.place)
        elif not about_past and (known.is_outdated(fact) or known.truth_against(fact)):
            slot = known.timeline(fact.slot).assertions
            stale |= {match.place, *(each.place for each in slot if known.is_outdated(each))}
        elif (known, fact.slot, fact.value) in offered:
            stale |= {match.place, *match.duplicates}
        else:
            offered.add((known, fact.slot, fact.value))
    return stale


def _reordered(matches: list[Match], spaces: Spaces, search: Search, *, about_past: bool) -> list[Match]:
    """Lift each current statement over the one that it replaced, or the reverse if the query asks for that."""
    replaced = [
        (number, fact, truth)
        for number, match in enumerate(matches)
        for fact in spaces[match.place[0]].ledger.stated_by(match.place[1])
        if (truth := spaces[match.place[0]].knowledge.truth_against(fact))
    ]
    if not replaced or (about_past and not _FORMER.search(search.query.text)):
        return matches
    numbers = {place: n for n, match in enumerate(matches) for place in (match.place, *match.duplicates)}
    for number, fact, truth in replaced:
        stale, current = matches[number], (truth.space, truth.origin or truth.seq)
        if numbers.get(current) == number:
            matches[number] = stale if about_past else _shown_as(stale, current)
        elif not _is_asked_about(spaces[stale.place[0]], stale.place[1], fact, search):
            continue
        elif about_past:
            if current in numbers and fact < truth:
                matches[number] = _lifted(stale, matches[numbers[current]], "former")
        else:
            wanted = current not in numbers and (search.tokens is not None or not stale.weak)
            if wanted and (extra := _as_match(spaces[truth.space].index, current[1], truth, search)):
                numbers[current] = len(matches)
                matches.append(extra)
            if current in numbers:
                matches[numbers[current]] = _lifted(matches[numbers[current]], stale, "current")
                matches[number] = stale._replace(updated_by=(*dict.fromkeys((*stale.updated_by, current)),))
    if search.tokens is not None:
        return matches
    return sorted(matches, key=lambda match: -match.score)[: search.limit]


def _with_facts(match: Match, spaces: Spaces, search: Search) -> Match:
    space, seq = spaces[match.place[0]], match.place[1]
    if not (claims := space.ledger.stated_by(seq)):
        return match
    index, known = space.index, space.knowledge
    stated = [
        fact
        for fact in claims
        if known.sees(fact) and (known.known_at is None or fact.stored_at <= known.known_at)
    ]
    outdated = any(
        known.is_outdated(fact) and not _is_beside_the_point(index, seq, fact, search) for fact in stated
    )
    return match._replace(
        facts=tuple((fact.place, known.successor(fact)) for fact in stated), outdated=outdated
    )


def _is_asked_about(space: Known, seq: int, fact: Assertion, search: Search) -> bool:
    """False if the row says more than the fact, and the query's words are mostly in the rest.

    So "I live in Berlin, and my dog is called Rex" still answers a question about the dog.
    """
    row = space.index.row_of(seq)
    assert fact.claim is not None and row is not None
    is_short = space.index.rows.item(Column.LENGTH, row) <= 2 * len(analyse(fold(fact.claim.text)).terms)
    says_only_that = is_short and len(space.ledger.stated_by(seq)) == 1
    return says_only_that or not _asks_for_the_rest(space.index, row, fact, search)


def _is_beside_the_point(index: Index, seq: int, fact: Assertion, search: Search) -> bool:
    """Whether the fact is a part of the row's text that was not asked about. A given fact stands for all of it."""
    terms = analyse(fold(fact.claim.object)).content if fact.claim else []
    if (row := index.row_of(seq)) is None or not (terms and _occurrences(index, row, terms)):
        return False
    return _asks_for_the_rest(index, row, fact, search)


def _asks_for_the_rest(index: Index, row: int, fact: Assertion, search: Search) -> bool:
    """Whether more of the query's words are in the rest of the row than in the fact."""
    claim = fact.claim
    assert claim is not None
    asked = {*search.query.analysis.content} - {*analyse(fold(claim.subject)).terms}
    synonyms = " ".join(predicate_of(claim.predicate).synonyms).replace("_", " ")
    inside = asked.intersection(analyse(fold(claim.text)).content + analyse(synonyms).content)
    elsewhere = {term for term, _ in _occurrences(index, row, [*asked - inside])}
    return len(inside) < len(elsewhere)


def _occurrences(index: Index, row: int, terms: list[int]) -> list[tuple[int, int]]:
    """Each of the terms that a row holds, with the passage that holds it."""
    own = index.passages_of(row)
    which, passages = index.postings.counts(terms, np.arange(own.start, own.stop)).nonzero()
    return list(zip(which.tolist(), (own.start + passages).tolist(), strict=True))


def _lifted(match: Match, over: Match, signal: str) -> Match:
    if match.score > over.score:
        return match
    score = over.score + MARGIN
    breakdown = {**match.breakdown, signal: match.breakdown.get(signal, 0.0) + score - match.score}
    return match._replace(score=score, breakdown=breakdown, weak=match.weak and over.weak)


def _shown_as(match: Match, copy: Place) -> Match:
    """The match, with one of its copies to stand for it."""
    others = tuple(each for each in (match.place, *match.duplicates) if each != copy)
    return match._replace(place=copy, duplicates=others)


def _as_match(index: Index, seq: int, fact: Assertion, search: Search) -> Match | None:
    """The passage that states a fact, in a row that the ranker did not offer, if it passes the search's filters."""
    if (row := index.row_of(seq)) is None or not Selection.of(index, search.filters).searchable[row]:
        return None
    terms = analyse(fold(fact.claim.text if fact.claim else "")).content
    holding = [passage for _, passage in _occurrences(index, row, terms)]
    passage = mode(holding) if holding else index.passages_of(row).start
    span = index.passages.item(Passage.START, passage), index.passages.item(Passage.END, passage)
    return Match((index.space, seq), span)
