"""Ranking that knows what is true: a statement that has been replaced ranks below the one that replaced it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mode
from typing import NamedTuple

import numpy as np

from muninn.model.predicates import predicate_of
from muninn.model.validity import Assertion
from muninn.search.facts.knowledge import Knowledge
from muninn.search.indexing.analysis import analyse
from muninn.search.indexing.columns import Column, Passage
from muninn.search.indexing.index import Index
from muninn.search.indexing.mirror import Mirror
from muninn.search.indexing.selection import Selection
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.ranker import MARGIN, rank
from muninn.search.ranking.request import Match, Search
from muninn.text.folding import fold
from muninn.text.requests import asks_about_past

_FORMER = re.compile(
    r"\b(?:used? to|previous|former|original|initial|at first|before|prior|old\b)", re.IGNORECASE
)
"""In a question about the past, these ask for the very thing that has been replaced."""

_Place = tuple[int, int]
"""A space and a seq."""
_Row = tuple[int, int]
"""A position in the mirrors and a seq."""


class Found(NamedTuple):
    place: _Place
    match: Match
    facts: list[tuple[_Place, Assertion | None]]
    """Each with the assertion that has displaced it."""
    duplicates: list[_Place]
    outdated: bool
    updated_by: list[_Place]

    def places(self) -> Iterator[_Place]:
        yield self.place
        yield from (place for place, _ in self.facts)
        yield from self.duplicates


class Findings(NamedTuple):
    found: list[Found]
    candidates: int
    """How many rows were scored."""
    anything: float
    """In a search for a prompt, the chance that anything bears on it."""


def find_current(
    mirrors: Sequence[Mirror],
    knowledge: Sequence[Knowledge],
    search: Search,
    *,
    dated: bool,
    wording: Wording | None = None,
) -> Findings:
    """The best matches. `knowledge` has that of each mirror.

    A `dated` search is about one moment, whatever its words say of the past.
    """
    indexes = [mirror.index for mirror in mirrors]
    ranking = rank(indexes, search, wording)
    matches = ranking.matches
    if search.tiers is not None and "semantic" in search.tiers and "episodic" not in search.tiers:
        about_past = not dated and asks_about_past(search.text)
        while stale := _stale(mirrors, knowledge, matches, about_past) - search.exclude:
            search = replace(search, exclude=search.exclude | stale)
            matches = rank(indexes, search).matches
    elif search.weights.profile != "classic":
        matches = _reorder(mirrors, knowledge, search, matches, dated=dated)
    found = [_describe(mirrors, knowledge[match.index], match, search) for match in matches]
    return Findings(found, ranking.candidates, ranking.anything)


def _stale(
    mirrors: Sequence[Mirror], knowledge: Sequence[Knowledge], matches: list[Match], about_past: bool
) -> set[_Row]:
    """What a search for facts must pass over: those that are replaced, and other wordings of one that it has."""
    stale, offered = set(), set()
    for match in matches:
        known, ledger = knowledge[match.index], mirrors[match.index].ledger
        fact = ledger.assertions.get(match.seq)
        if fact is None or fact.state.status != "active":
            continue
        if match.seq in ledger.extracted and not fact.entity:
            stale.add((match.index, match.seq))
        elif not about_past and (known.is_outdated(fact) or known.truth_against(fact)):
            ended = (each for each in known.timeline(fact.slot).assertions if known.is_outdated(each))
            stale |= {(match.index, match.seq), *((_position(mirrors, each), each.seq) for each in ended)}
        elif (known, fact.slot, fact.value) in offered:
            stale |= {(match.index, match.seq), *_copies(match)}
        else:
            offered.add((known, fact.slot, fact.value))
    return stale


def _reorder(
    mirrors: Sequence[Mirror],
    knowledge: Sequence[Knowledge],
    search: Search,
    matches: list[Match],
    *,
    dated: bool,
) -> list[Match]:
    """Lift each current statement over the one that it replaced; or if the query asks for that, the reverse."""
    replaced = [
        (number, fact, truth)
        for number, match in enumerate(matches)
        for fact in mirrors[match.index].ledger.stated_by(match.seq)
        if (truth := knowledge[match.index].truth_against(fact))
    ]
    former = bool(replaced) and not dated and asks_about_past(search.text)
    if not replaced or (former and not _FORMER.search(search.text)):
        return matches
    matches = list(matches)
    numbers = {
        row: n for n, match in enumerate(matches) for row in ((match.index, match.seq), *_copies(match))
    }
    for number, fact, truth in replaced:
        stale, row = matches[number], (_position(mirrors, truth), truth.origin or truth.seq)
        if numbers.get(row) == number:
            matches[number] = stale if former else _shown_as(stale, row)
        elif not _is_asked_about(mirrors[stale.index], stale, fact, search):
            continue
        elif former:
            if row in numbers and fact < truth:
                matches[number] = _lifted(stale, matches[numbers[row]], "former")
        else:
            wanted = search.tokens is not None or not stale.weak
            if row not in numbers and wanted and (extra := _as_match(mirrors, row, truth, search)):
                numbers[row] = len(matches)
                matches.append(extra)
            if row in numbers:
                matches[numbers[row]] = _lifted(matches[numbers[row]], stale, "current")
                matches[number] = replace(stale, updated_by=(*stale.updated_by, row))
    if search.tokens is not None:
        return matches
    return sorted(matches, key=lambda match: -match.score)[: search.limit]


def _is_asked_about(mirror: Mirror, match: Match, fact: Assertion, search: Search) -> bool:
    """False if the row says more than the fact, and the query's words are mostly in the rest.

    So "I live in Berlin, and my dog is called Rex" still answers a question about the dog.
    """
    claim, index, row = fact.claim, mirror.index, mirror.index.row_of(match.seq)
    assert claim is not None and row is not None
    stated = analyse(fold(claim.text))
    if (
        index.rows.item(Column.LENGTH, row) <= 2 * len(stated.terms)
        and len(mirror.ledger.stated_by(match.seq)) == 1
    ):
        return True
    return not _asks_for_the_rest(mirror, match, fact, search)


def _is_beside_the_point(mirror: Mirror, match: Match, fact: Assertion, search: Search) -> bool:
    """Whether the fact is a part of the row's text that was not asked about. A given fact stands for all of it."""
    row = mirror.index.row_of(match.seq)
    terms = analyse(fold(fact.claim.object)).content if fact.claim else []
    is_a_part = row is not None and bool(terms and _occurrences(mirror.index, row, terms))
    return is_a_part and _asks_for_the_rest(mirror, match, fact, search)


def _asks_for_the_rest(mirror: Mirror, match: Match, fact: Assertion, search: Search) -> bool:
    """Whether more of the query's words are in the rest of the row than in the fact."""
    claim, index, row = fact.claim, mirror.index, mirror.index.row_of(match.seq)
    assert claim is not None and row is not None
    stated = analyse(fold(claim.text))
    asked = {*analyse(fold(search.text)).content} - {*analyse(fold(claim.subject)).terms}
    synonyms = " ".join(predicate_of(claim.predicate).synonyms).replace("_", " ")
    inside = asked.intersection(stated.content + analyse(synonyms).content)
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
    return replace(match, score=score, breakdown=breakdown, weak=match.weak and over.weak)


def _shown_as(match: Match, row: _Row) -> Match:
    """The match, with one of its copies to stand for it."""
    others = tuple(each for each in ((match.index, match.seq), *_copies(match)) if each != row)
    return replace(match, index=row[0], seq=row[1], duplicates=(), duplicates_elsewhere=others)


def _as_match(mirrors: Sequence[Mirror], where: _Row, fact: Assertion, search: Search) -> Match | None:
    """The passage that states a fact, in a row that the ranker did not offer, if it passes the search's filters."""
    (position, seq), index = where, mirrors[where[0]].index
    if (row := index.row_of(seq)) is None or not Selection.of(index, position, search).searchable[row]:
        return None
    terms = analyse(fold(fact.claim.text if fact.claim else "")).content
    holding = [passage for _, passage in _occurrences(index, row, terms)]
    passage = mode(holding) if holding else index.passages_of(row).start
    span = index.passages.item(Passage.START, passage), index.passages.item(Passage.END, passage)
    return Match(position, seq, span, 0.0, {}, True, ())


def _copies(match: Match) -> list[_Row]:
    return [*((match.index, seq) for seq in match.duplicates), *match.duplicates_elsewhere]


def _position(mirrors: Sequence[Mirror], fact: Assertion) -> int:
    return next(position for position, mirror in enumerate(mirrors) if mirror.space == fact.space)


def _describe(mirrors: Sequence[Mirror], known: Knowledge, match: Match, search: Search) -> Found:
    mirror = mirrors[match.index]
    facts, outdated = [], False
    for fact in mirror.ledger.stated_by(match.seq):
        if known.sees(fact) and (known.known_at is None or fact.stored_at <= known.known_at):
            facts.append((fact.place, known.successor(fact)))
            outdated |= known.is_outdated(fact) and not _is_beside_the_point(mirror, match, fact, search)
    duplicates = [(mirrors[position].space, seq) for position, seq in _copies(match)]
    updated_by = [(mirrors[position].space, seq) for position, seq in dict.fromkeys(match.updated_by)]
    return Found((mirror.space, match.seq), match, facts, duplicates, outdated, updated_by)
