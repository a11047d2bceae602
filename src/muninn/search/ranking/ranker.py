"""The three stages of ranking. Each needs its indexes to be locked, and returns a frozen value.

1. `prepare` does all that needs no vector, so that it can run while the query is embedded.
2. `propose` chooses the few hundred candidates that are worth scoring.
3. `score` weighs their signals, and describes the best.

A row that does not pass the search's filters affects none of them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from muninn.model.rows import Place
from muninn.search.columns import UNIT, Column, Floats, Ints
from muninn.search.indexing.corpus import Corpus
from muninn.search.learned.models import networks
from muninn.search.ranking import prompt
from muninn.search.ranking.candidates import Candidates, Scan
from muninn.search.ranking.keywords import WordMatches, match_words
from muninn.search.ranking.large_corpus import Plan, plan_search
from muninn.search.ranking.request import Match, ModelResults, Ranking, Search
from muninn.search.ranking.shortlist import Shortlist
from muninn.search.ranking.signals import SIGNALS, quoted, theme, weak, weights_for
from muninn.search.ranking.updates import Updates

SEEDS = 48
"""The scan chooses this many rows. With their neighbours, they hold nearly all the evidence that can be ranked."""
DEEP_SEEDS = 96
"""A reranker can lift a row from further down."""
MARGIN = 1e-6
"""A statement is ranked this far above the one that it replaces."""
_FOLLOWED = 5
"""Updates are looked for of this many of the first hits. A later hit is seldom taken for the answer."""
_TOKENS_FOR_A_SEED, _MOST_SEEDS = 40, 400
"""A prompt gets a seed for each line that its budget could hold, up to a number that keeps it quick."""


class Prepared(NamedTuple):
    search: Search
    corpus: Corpus
    words: WordMatches | None = None
    """None if no row passes the filters."""
    plans: Sequence[Plan] = ()
    """If the corpus is large, how to shortlist the rows of each index."""


class Shares(NamedTuple):
    """The signals that bear on a search, and each one's share of each candidate's score."""

    names: list[str]
    table: Floats

    @property
    def scores(self) -> Floats:
        return np.asarray(self.table.sum(axis=0))


def prepare(corpus: Corpus, search: Search, related_names: str = "") -> Prepared:
    """Match the query's words. `related_names` are more words to look for, which count for little."""
    if not corpus.size:
        return Prepared(search, corpus)
    if corpus.is_large:
        return Prepared(search, corpus, *plan_search(corpus, search, related_names, _seed_count(search)))
    return Prepared(search, corpus, match_words(corpus, search, related_names))


def propose(prepared: Prepared, models: ModelResults) -> Candidates | None:
    """A small corpus is scanned whole. Of a large one, only a shortlist is scanned."""
    search, corpus, words, plans = prepared
    if words is None:
        return None
    choose: Callable[[int], tuple[Scan, Ints]]
    if plans:
        choose = Shortlist.of(corpus, search, words, plans, models).choose
    else:
        whole = Scan.of(corpus, search, words, models)

        def choose(count: int) -> tuple[Scan, Ints]:
            return whole, whole.with_neighbours(whole.seeds(count))

    scan, places = choose(count := _seed_count(search))
    # Copies of one text fold into one match, so many of them could crowd out the rest.
    while count <= len(places) < corpus.size and _are_mostly_copies(scan.corpus, places, count):
        scan, places = choose(count := 2 * len(places))
    return Candidates.at(scan, places) if len(places) else None


def score(candidates: Candidates | None) -> Ranking:
    if candidates is None:
        return Ranking()
    shares = weigh(candidates)
    if candidates.words.quoted_speakers:
        shares = _with_quoted_first(candidates, shares)
    return (
        _for_recall(candidates, shares)
        if candidates.search.tokens is None
        else _for_prompt(candidates, shares)
    )


def weigh(candidates: Candidates) -> Shares:
    """Measure each signal, and multiply it by its weight and by the candidate's trust."""
    weights, profile = weights_for(candidates), candidates.search.weights.profile
    trust = candidates.columns[Column.TRUST] / UNIT
    values = {
        name: value
        for name, signal in SIGNALS[profile].items()
        if weights[name] and (value := signal(candidates)) is not None
    }
    names, table = [*values], np.zeros((len(values) + 1, len(trust)))
    if names:
        table[:-1] = [*values.values()]
    factors = [weights[name] for name in names]
    # The theme is what the best candidates share, so it is measured after the other signals.
    if weights.get("theme") and (shared := theme(candidates, factors @ table[:-1] * trust)) is not None:
        names, factors, table[-1] = [*names, "theme"], [*factors, weights["theme"]], shared
    scaled = np.array(factors) / (1 if profile == "classic" else sum(factors) or 1)
    return Shares(names, table[: len(names)] * scaled[:, None] * trust)


def pick(candidates: Candidates, scores: Floats, limit: int, min_score: float) -> Ints:
    """The positions of the best candidates, one for each text. Ties go to the more recent."""
    columns, rounded = candidates.columns, scores.astype(np.float32)
    order = np.lexsort((columns[Column.SEQ], columns[Column.AT], rounded))[::-1]
    order = order[scores.take(order) >= min_score]
    best: dict[int, int] = {}
    for position, digest in zip(order.tolist(), candidates.texts.take(order).tolist(), strict=True):
        if len(best) == limit:
            break
        best.setdefault(digest, position)
    return np.array([*best.values()], np.int64)


def _with_quoted_first(c: Candidates, shares: Shares) -> Shares:
    """Asked only what someone said, their rows come first, since the words of such a query match nothing of use."""
    if "speaker" not in shares.names:
        return shares
    claims, table = quoted(c), shares.table / 4
    table[shares.names.index("speaker")] += ((claims > 0) / 4 + claims / 2) * c.columns[Column.TRUST] / UNIT
    return Shares(shares.names, table)


def _seed_count(search: Search) -> int:
    for_budget = min((search.tokens or 0) // _TOKENS_FOR_A_SEED, _MOST_SEEDS)
    return max(DEEP_SEEDS if search.deep else SEEDS, 2 * search.limit, for_budget)


def _are_mostly_copies(corpus: Corpus, places: Ints, count: int) -> bool:
    texts = len(set(corpus.values(Column.DIGEST, places).tolist()))
    return texts < count or 2 * texts < len(places)


def _for_recall(c: Candidates, shares: Shares) -> Ranking:
    """The best by score. In a question about now, an update is lifted above what it updates."""
    search, scores = c.search, shares.scores
    best = pick(c, scores, search.limit, search.min_score)
    is_about_now = not (search.weights.profile == "classic" or c.query.periods or c.query.about_past)
    if updates := _updates_of(c, best[:_FOLLOWED]) if is_about_now else {}:
        lifted = _lifted(scores, _with_the_same_identifiers(c, updates))
        shares = Shares([*shares.names, "current"], np.vstack((shares.table, lifted - scores)))
        best = pick(c, scores := lifted, search.limit, search.min_score)
    return Ranking(_describe(c, best, scores, shares, updates), len(scores))


def _for_prompt(c: Candidates, shares: Shares) -> Ranking:
    """A match's score is here its share of the chance. Its breakdown keeps the proportions of the signals."""
    scores = shares.scores
    choice = prompt.choose(c, scores)
    updates = _updates_of(c, prompt.followed(choice))
    chances = np.minimum(_lifted(choice.shares, updates), 1)
    later = (each for some in updates.values() for each in some)
    best = np.array([*dict.fromkeys([*choice.best.tolist(), *later])], np.int64)
    shares = Shares(shares.names, shares.table * (chances / np.maximum(scores, 1e-9)))
    matches, keywords = _describe(c, best, chances, shares, updates, choice.standing), c.words.keywords
    rarity = dict(zip(keywords.terms, keywords.rarity.tolist(), strict=True))
    return Ranking(matches, len(scores), choice.anything, term_rarity=rarity)


def _updates_of(c: Candidates, some: Ints) -> Updates:
    """The likely updates of some candidates, less those that only read like updates."""
    found = c.statements.likely_updates(some, networks().updates)
    if c.search.projects:  # What changes in one project is no news of another, or of the general memory.
        found = {
            old: [new for new in later if c.projects[new] == c.projects[old]] for old, later in found.items()
        }
    if c.words.identifiers is None:
        return found
    # A row that has another identifier in place of the query's is about something else.
    other = c.words.identifiers.doubtful.take(c.places)
    return {earlier: [each for each in later if not other[each]] for earlier, later in found.items()}


def _with_the_same_identifiers(c: Candidates, updates: Updates) -> Updates:
    """What has the query's identifier comes first, so only an update that has it too may be lifted over it."""
    if (identifiers := c.words.identifiers) is None:
        return updates
    shares = (each.take(c.places) for each in (identifiers.codes, identifiers.mentions) if each is not None)
    held = sum(shares, np.zeros(len(c.places)))
    return {old: [each for each in later if held[each] >= held[old]] for old, later in updates.items()}


def _lifted(scores: Floats, updates: Updates) -> Floats:
    """The scores, with each update just above what it updates."""
    lifted = scores.copy()
    for earlier, later in updates.items():
        lifted[later] = np.maximum(lifted[later], lifted[earlier] + MARGIN)
    return lifted


def _describe(
    c: Candidates,
    best: Ints,
    scores: Floats,
    shares: Shares,
    updates: Updates,
    standing: Floats | None = None,
) -> tuple[Match, ...]:
    if not len(best):
        return ()
    places, cosines, digests = c.places.take(best), c.cosines.take(best), c.columns[Column.DIGEST].take(best)
    if len(c.scan.unembedded):  # Their cosines are only stand-ins.
        cosines[np.isin(places, c.scan.unembedded)] = 0
    addresses, is_weak = c.addresses(places), weak(c, best).tolist()
    numbers = {position: number for number, position in enumerate(best.tolist())}
    updated_by: list[tuple[Place, ...]] = [()] * len(best)
    for earlier, later in updates.items():
        if earlier in numbers:
            shown = [numbers[each] for each in later if each in numbers]
            updated_by[numbers[earlier]] = tuple(addresses[number] for number in shown)
            for number in shown:
                is_weak[number] &= is_weak[numbers[earlier]]
    breakdowns: list[Mapping[str, float]] = [{}] * len(best)
    if c.search.explain:
        breakdowns = [dict(zip(shares.names, own, strict=True)) for own in shares.table.T[best].tolist()]
    fields = zip(
        addresses,
        c.best_spans(best),
        scores.take(best).tolist(),
        breakdowns,
        is_weak,
        _duplicates(c, addresses, digests),
        cosines.tolist(),
        (c.bm25.take(best) / c.scan.top_keyword).tolist(),
        c.in_conversation.take(best).tolist(),
        [0.0] * len(best) if standing is None else standing.take(best).tolist(),
        updated_by,
        digests.tolist(),
        [None] * len(best) if standing is None else c.role_play_openings(best),
        strict=True,
    )
    return tuple(Match(*each) for each in fields)


def _duplicates(c: Candidates, addresses: list[Place], digests: Ints) -> list[tuple[Place, ...]]:
    """For each row, the other searchable rows with the same text."""
    corpus = c.scan.corpus
    duplicates: list[tuple[Place, ...]] = [()] * len(addresses)
    if sum(index.postings.count(digests) for index in corpus.indexes) > len(digests):
        spaces = [index.space for index in corpus.indexes]
        project_of = dict(zip(spaces, c.search.projects, strict=True)) if c.are_projects_apart else {}
        for number, holders in corpus.records_holding(digests.tolist()).items():
            own = addresses[number]
            duplicates[number] = tuple(
                each for each in holders if each != own and project_of.get(each[0]) == project_of.get(own[0])
            )
    return duplicates
