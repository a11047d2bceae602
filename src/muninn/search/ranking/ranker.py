"""Ranking: scan every row, choose candidates, weigh their signals, and describe the best."""

from collections.abc import Mapping, Sequence

import numpy as np

from muninn.model.rows import Span
from muninn.search.indexing.columns import UNIT, Column, Floats, Ints, Passage
from muninn.search.indexing.index import Index
from muninn.search.large.pool import first_pass, read_words
from muninn.search.learned.network import networks
from muninn.search.ranking import prompt
from muninn.search.ranking.candidates import Candidates
from muninn.search.ranking.confidence import weak
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.query import without_terms
from muninn.search.ranking.request import Match, Ranking, Search
from muninn.search.ranking.scan import Scan
from muninn.search.ranking.signals import SIGNALS, theme, weights_for
from muninn.search.ranking.updates import Updates
from muninn.text.requests import asks_about_past

__all__ = ["Match", "Ranking", "Search", "rank", "read_ahead", "text_to_embed"]

SEEDS = 48
"""How many rows the scan chooses. Their neighbours make the candidates about three times as many."""
DEEP_SEEDS = 96
_FOLLOWED = 5
"""Updates are looked for of this many of the first hits."""
MARGIN = 1e-6
"""How far a statement is ranked above the one that it replaces."""
_TOKENS_FOR_A_SEED = 40
_MOST_SEEDS = 400


def rank(indexes: Sequence[Index], search: Search, wording: Wording | None = None) -> Ranking:
    """The best matches in `indexes`, taken as one corpus. Rows that are not searchable alter nothing."""
    candidates = find_candidates(indexes, search, wording)
    if candidates is None:
        return Ranking([], 0)
    names, shares = weigh(candidates)
    scores = shares.sum(axis=0)
    if search.tokens is not None:
        return _for_prompt(candidates, scores, names, shares)
    best = pick(candidates, scores, search)
    updates = _updates(candidates, best[:_FOLLOWED]) if _is_about_now(candidates) else {}
    if updates:
        lifted = _lifted(scores, _as_exact(candidates, updates))
        names, shares, scores = [*names, "current"], np.vstack((shares, lifted - scores)), lifted
        best = pick(candidates, scores, search)
    return Ranking(_describe(candidates, best, scores, names, shares, updates), len(scores))


def _for_prompt(candidates: Candidates, scores: Floats, names: list[str], shares: Floats) -> Ranking:
    """A match's score is then its share of the chance. Its breakdown keeps the proportions of the signals."""
    choice = prompt.choose(candidates, scores)
    updates = _updates(candidates, prompt.followed(choice))
    chances = np.minimum(_lifted(choice.shares, updates), 1)
    later = (each for some in updates.values() for each in some)
    best = np.array([*dict.fromkeys([*choice.best.tolist(), *later])], np.int64)
    matches = _describe(
        candidates, best, chances, names, shares * chances / np.maximum(scores, 1e-9), updates
    )
    for match, standing in zip(matches, choice.standing.take(best).tolist(), strict=True):
        match.standing = standing
    return Ranking(matches, len(scores), choice.anything)


def _is_about_now(c: Candidates) -> bool:
    search = c.scan.search
    return not (search.weights.profile == "classic" or c.query.periods or asks_about_past(search.text))


def _updates(c: Candidates, some: Ints) -> Updates:
    """A row that has another identifier in place of the query's is about something else, however it reads."""
    found = c.statements.likely_updates(some, networks().updates)
    if c.scan.search.projects:  # What changes in one project is no news of another, or of the general memory.
        found = {
            old: [each for each in later if c.projects[each] == c.projects[old]]
            for old, later in found.items()
        }
    if (exact := c.scan.exact) is None:
        return found
    other = exact.doubtful.take(c.places)
    return {earlier: [each for each in later if not other[each]] for earlier, later in found.items()}


def _as_exact(c: Candidates, updates: Updates) -> Updates:
    """What has the query's identifier comes first, so only an update that has it too may be lifted over it."""
    if (exact := c.scan.exact) is None:
        return updates
    held = sum(
        (each.take(c.places) for each in (exact.codes, exact.mentions) if each is not None), 0 * c.match
    )
    return {old: [each for each in later if held[each] >= held[old]] for old, later in updates.items()}


def _lifted(scores: Floats, updates: Updates) -> Floats:
    """The scores, with each update just above what it updates."""
    lifted = scores.copy()
    for earlier, later in updates.items():
        lifted[later] = np.maximum(lifted[later], lifted[earlier] + MARGIN)
    return lifted


def text_to_embed(indexes: Sequence[Index], search: Search) -> str:
    """The text to make `search.vector` from: the query, less the names of speakers.

    People seldom say their own names, so with "Ana" in it a query is nearest to greetings addressed to Ana.
    The speaker signal stands in for the name.
    """
    if search.weights.profile == "classic" or not any(index.speakers for index in indexes):
        return search.text
    corpus = Corpus(indexes, search)
    return without_terms(search.text, lambda term: bool(corpus.speakers_named(term)))


def read_ahead(indexes: Sequence[Index], search: Search) -> Wording | None:
    """What `rank` can be given, to spare it the work."""
    corpus = Corpus(indexes, search)
    return read_words(corpus, search) if corpus.size else None


def find_candidates(
    indexes: Sequence[Index], search: Search, wording: Wording | None = None
) -> Candidates | None:
    corpus = Corpus(indexes, search)
    if not corpus.size:
        return None
    choose = first_pass(corpus, search, wording)
    count = max(DEEP_SEEDS if search.deep else SEEDS, 2 * search.limit)
    if search.tokens is not None:
        count = max(count, min(search.tokens // _TOKENS_FOR_A_SEED, _MOST_SEEDS))
    scan, places = choose(count)
    # Copies of one text fold into one match, so many of them could crowd out the rest.
    while count <= len(places) < corpus.size and _mostly_copies(scan.corpus, places, count):
        count = 2 * len(places)
        scan, places = choose(count)
    return Candidates(scan, places) if len(places) else None


def weigh(candidates: Candidates) -> tuple[list[str], Floats]:
    """The signals that bear on the search, and each one's share of each candidate's score."""
    weights = weights_for(candidates)
    names, shares = measure(candidates, weights)
    factors = np.array([weights[name] for name in names])
    if candidates.scan.search.weights.profile != "classic":
        factors /= factors.sum()
    shares *= factors[:, None]
    shares *= candidates.columns[Column.TRUST] / UNIT
    return names, shares


def measure(candidates: Candidates, weights: Mapping[str, float]) -> tuple[list[str], Floats]:
    """The signals that have a weight and bear on the search, and a line of values for each."""
    values = {
        name: value
        for name, signal in SIGNALS[candidates.scan.search.weights.profile].items()
        if weights[name] and (value := signal(candidates)) is not None
    }
    names, table = [*values], np.zeros((len(values) + 1, len(candidates.places)))
    if names:
        table[:-1] = [*values.values()]
    if weights.get("theme"):
        so_far = np.array([weights[name] for name in names]) @ table[:-1] * candidates.columns[Column.TRUST]
        if (shared := theme(candidates, so_far)) is not None:
            table[-1] = shared
            names.append("theme")
    return names, table[: len(names)]


def pick(candidates: Candidates, scores: Floats, search: Search) -> Ints:
    """The positions of the best candidates, one for each text. Ties go to the more recent."""
    columns = candidates.columns
    (order,) = (scores >= search.min_score).nonzero()
    ties = columns[Column.SEQ].take(order), columns[Column.AT].take(order)
    order = order.take(np.lexsort((*ties, scores.take(order).astype(np.float32))))[::-1]
    best: dict[int, int] = {}
    for position, digest in zip(order.tolist(), candidates.texts.take(order).tolist(), strict=True):
        if len(best) == search.limit:
            break
        best.setdefault(digest, position)
    return np.array([*best.values()], np.int64)


def _mostly_copies(corpus: Corpus, places: Ints, count: int) -> bool:
    texts = len(set(corpus.values(Column.DIGEST, places).tolist()))
    return texts < count or 2 * texts < len(places)


def _describe(
    candidates: Candidates, best: Ints, scores: Floats, names: list[str], shares: Floats, updates: Updates
) -> list[Match]:
    if not len(best):
        return []
    corpus, columns = candidates.scan.corpus, candidates.columns.take(best, axis=1).tolist()
    places = candidates.places.take(best).tolist()
    positions = [corpus.position(place) for place in places]
    passages = zip(positions, columns[Column.FIRST_PASSAGE], columns[Column.PASSAGES], strict=True)
    described = zip(
        positions,
        columns[Column.SEQ],
        [best_span(candidates.scan, *where) for where in passages],
        scores.take(best).tolist(),
        [dict(zip(names, parts, strict=True)) for parts in shares.take(best, axis=1).T.tolist()],
        weak(candidates, best).tolist(),
        _copies(candidates.scan, positions, columns[Column.SEQ], columns[Column.DIGEST]),
        _measures(candidates, best),
        strict=True,
    )
    matches = [Match(*fields, *copies, *measures) for *fields, copies, measures in described]
    by_position = dict(zip(best.tolist(), matches, strict=True))
    for earlier, later in updates.items():
        if match := by_position.get(earlier):
            updating = [by_position[each] for each in later if each in by_position]
            match.updated_by = tuple((each.index, each.seq) for each in updating)
            for each in updating:
                each.weak &= match.weak
    return matches


def _measures(candidates: Candidates, best: Ints) -> list[tuple[float, float, bool]]:
    """Each one's cosine and keyword score, before any weight, and whether it is in a conversation."""
    scan, cosines = candidates.scan, candidates.cosines.take(best)
    if len(scan.blind):  # whose cosines are stand-ins
        cosines[np.isin(candidates.places.take(best), scan.blind)] = 0
    keywords, linked = candidates.bm25.take(best) / scan.top_keyword, candidates.in_conversation.take(best)
    return list(zip(cosines.tolist(), keywords.tolist(), linked.tolist(), strict=True))


def best_span(scan: Scan, position: int, passage: int, count: int) -> Span:
    if count > 1:
        own = scan.corpus.passages_from(position, passage, count)
        fit = scan.match(scan.passage_cosines[own], scan.keywords.by_passage[own])
        if scan.exact is not None:
            exact = scan.exact.passages
            fit[exact[(exact >= own.start) & (exact < own.stop)] - own.start] += 1
        passage += int(fit.argmax())
    table = scan.corpus.indexes[position].passages
    return table.item(Passage.START, passage), table.item(Passage.END, passage)


_Copies = tuple[tuple[int, ...], tuple[tuple[int, int], ...]]


def _copies(scan: Scan, positions: list[int], seqs: list[int], digests: list[int]) -> list[_Copies]:
    """For each row, the other searchable rows with the same text: in its own index, and in others."""
    corpus, apart = scan.corpus, scan.search.has_several_projects and scan.search.projects
    copies: list[_Copies] = [((), ())] * len(seqs)
    if sum(index.postings.count(np.array(digests)) for index in corpus.indexes) == len(digests):
        return copies
    for which, rows in corpus.seqs_holding(digests).items():
        rows.remove((home := positions[which], seqs[which]))
        copies[which] = (
            tuple(seq for at, seq in rows if at == home),
            tuple(row for row in rows if row[0] != home and (not apart or apart[row[0]] == apart[home])),
        )
    return copies
