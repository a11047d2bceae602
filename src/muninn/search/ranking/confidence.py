"""Whether a hit is weak. A score is relative to the best row, so this is decided on absolute measures."""

import math

import numpy as np

from muninn.model.weights import Weights
from muninn.search.columns import Column, Floats, Ints, Mask, anywhere
from muninn.search.ranking.candidates import OWN, Candidates

CLUES = ("bias", "cosine", "terms", "term_count", "rarity", "known_terms", "size", "chat_size", "speaker")
COEFFICIENTS = {mode: [f"weak.{mode}.{clue}" for clue in CLUES] for mode in ("vectors", "keywords")}
"""The names of the fitted coefficients, for a search with vectors and for one with only keywords."""

_RELATED = 0.2
"""A turn with this much match in or beside it shares the standing of the best match."""
_OUTSHONE = 0.4
"""A lone note with less than this share of the best match is weak."""
_SMALLEST = 10
"""Added to the size, so that a store of one note does not answer everything."""
_LARGEST = 2000
"""The size of the largest history that the calibration has seen, in passages."""
_ABOUT_A_SPEAKER = 5.0
"""Added to the odds, times the share of its words that were found, when a question names a speaker.

The fit counts a wrong refusal no worse than a wrong offer. But what someone said on the very subject is worth
showing even if it may not answer, and a subject that they never brought up gains nothing here.
"""
_CONVINCED = 2.0
"""A reranker's logit above which a hit is an answer, whatever its words and its cosine."""
_RAREST = 20.0
"""A query whose terms have this much rarity in all counts as fully specific."""
_ALL = 0.999
"""A row with this share of the query's terms has all of them, whatever the rounding."""


def clues(c: Candidates, best: Ints) -> Floats:
    """A line for each of `CLUES`, and a column for each of the candidates `best`.

    In a conversation the evidence is spread over turns that match little by themselves, so the question is
    whether the history has an answer at all. A lone note is judged alone. The larger the history, the nearer
    its nearest row is by chance.
    """
    scan = c.scan
    shares = c.in_conversation.take(best) & (
        c.matches[OWN - 1 : OWN + 2].take(best, axis=1).max(axis=0) >= _RELATED
    )
    held = _held(c, best)
    held |= shares & anywhere(c.held[:, :, c.coverage.argmax()], 1)[:, None]
    size = math.log(_SMALLEST + min(scan.corpus.passage_count, _LARGEST))
    table = np.empty((len(CLUES), len(best)))
    table[0] = 1
    table[1] = np.where(shares, scan.top_cosine, c.cosines.take(best)) * scan.search.embedder.cosine_scale
    table[2] = c.words.keywords.shares @ held
    table[3] = held.sum(axis=0) / (len(held) or 1)
    table[4] = table[2] * (min(c.words.keywords.total_rarity, _RAREST) / _RAREST)
    table[5] = np.where(shares, c.words.keywords.shares @ c.words.keywords.known, table[2])
    table[6] = size
    table[7] = shares * size
    table[8] = table[7] if c.words.speakers else 0
    return table


def weak(c: Candidates, best: Ints) -> Mask:
    """Which of `best` are probably not an answer."""
    scan, weights, table = c.scan, c.search.weights, clues(c, best)
    places, match = c.places.take(best), c.match.take(best)
    odds = _odds(weights, "vectors" if scan.trusts_vectors else "keywords", table)
    if scan.trusts_vectors and len(scan.unembedded):
        odds = np.where(np.isin(places, scan.unembedded), _odds(weights, "keywords", table), odds)
    odds += _ABOUT_A_SPEAKER * table[CLUES.index("terms")] * (table[CLUES.index("speaker")] > 0)
    marked: Mask = 1 + np.tanh(odds / 2) < 2 * weights.weak_below
    marked |= (match < _OUTSHONE * match.max()) & ~c.in_conversation.take(best)
    if not scan.trusts_vectors:
        marked |= c.coverage.take(best) == 0
    if scan.rerank_scores:
        marked &= c.rerank_logits.take(best) + max(scan.rerank_scores.values()) < _CONVINCED
    if c.words.related is not None:  # it is about what the graph points to, and about what is asked of that
        marked &= (c.words.related.by_place.take(places) == 0) | ~_held(c, best).any(axis=0)
    marked &= c.words.keywords.shares @ _held(c, best) < _ALL
    if c.words.identifiers is not None:
        if c.words.identifiers.codes is not None:
            marked &= c.words.identifiers.codes.take(places) == 0
        marked |= c.words.identifiers.doubtful.take(places)
    return marked


def _held(c: Candidates, best: Ints) -> Mask:
    """For each term, which of `best` hold it. A row from yesterday holds "yesterday"."""
    held: Mask = c.held[:, OWN].take(best, axis=1)
    for since, until in c.query.periods:
        at, first, last = c.columns[Column.AT : Column.TOLD_UNTIL + 1].take(best, axis=1)
        during = ((since <= at) & (at < until)) | ((first < until) & (last > since))
        held[[term in c.query.period_terms for term in c.words.keywords.terms]] |= during
    return held


def _odds(weights: Weights, mode: str, table: Floats) -> Floats:
    odds: Floats = np.array([weights.confidence[name] for name in COEFFICIENTS[mode]]) @ table
    return odds
