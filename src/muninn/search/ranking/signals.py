"""Measuring candidates: the signals that make up a score, and the clues that tell whether a hit is weak.

A signal gives every candidate a value from 0 to 1, or None if it has no bearing on this search. One that says what
kind of row tends to be an answer is scaled by the match, so it cannot lift a row that is about something else.
A score is relative to the best row, so the weak mark is decided on absolute measures.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from muninn.model.times import micros
from muninn.model.weights import Weights
from muninn.search.columns import DAY, NO_SESSION, ROLES, UNIT, Column, Floats, Ints, Mask, anywhere
from muninn.search.learned.models import Label
from muninn.search.ranking.candidates import OWN, Candidates, newest_first
from muninn.text.terms import Cue

Values = Any
"""An array of floats or of booleans, or None."""

_CLEAR_MARGIN = 0.25
"""A long turn whose match is this far ahead of the next best is trusted as much as a short one."""
_FADING = np.array([[1], [0.7], [0.5], [0.35]], np.float32)
"""How much a question counts, by the number of turns since."""
_THEME_WEIGHTS = np.arange(12, 0, -1, dtype=np.float32)
"""How much each of the best candidates adds to the theme."""
_THEME_TOTAL = float(_THEME_WEIGHTS.sum())
_FEWEST_FOR_THEME = 3 * len(_THEME_WEIGHTS)
"""Among fewer candidates, the best ones are too large a part to stand out from the rest."""
_LOGIT_SCALE = 4.0
"""The reranker's logits span about 20, so this keeps some credit for rows that it likes only a little."""
_SOLE_READER = 3
"""The reranker counts this many times as much where no vector can tell what the query means."""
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


def relevance(c: Candidates) -> Values:
    return c.scan.relevance(c.cosines)


def keyword(c: Candidates) -> Values:
    return c.bm25 / c.scan.top_keyword


def complete(c: Candidates) -> Values:
    """It is one of few rows with every term. That finds a fact in a passage that is about something else."""
    whole = c.held[:, OWN].all(axis=0)
    count = np.count_nonzero(whole)
    return whole / count if count and c.scan.keyword_share else None


def opening(c: Candidates) -> Values:
    """The share of the query's terms that it brings up, which the two turns before it lack."""
    if not c.scan.keyword_share:
        return None
    earlier = slice(OWN - 2, OWN)
    return c.words.keywords.shares @ (c.held[:, OWN] > (c.held[:, earlier] & c.linked[earlier]).any(axis=1))


def before(c: Candidates) -> Values:
    return np.maximum(c.matches[OWN - 1], c.matches[OWN - 2])


def after(c: Candidates) -> Values:
    return c.matches[OWN + 1]


def answer(c: Candidates) -> Values:
    """The match of the question that it follows."""
    return np.where(
        c.in_conversation, (c.matches[OWN - 1 :: -1] * c.questions_before * _FADING).max(axis=0), c.match
    )


def session(c: Candidates) -> Values:
    """The best match in its session."""
    sessions, threads = c.columns[Column.SESSION], c.threads[OWN]
    starts = (sessions == NO_SESSION) | (threads == 0)
    starts[1:] |= (sessions[1:] != sessions[:-1]) | (threads[1:] != threads[:-1])
    starts[0] = True
    best: Floats = np.maximum.reduceat(c.nearby, starts.nonzero()[0])
    return best.take(starts.cumsum() - 1)


def stretch(c: Candidates) -> Values:
    """The share of the query's terms in its run of candidates, which is as long as the talk stays on the subject."""
    if not c.scan.keyword_share:
        return None
    sessions, starts = c.columns[Column.SESSION], ~c.in_conversation
    starts[1:] |= starts[:-1] | (sessions[1:] != sessions[:-1]) | (c.places[1:] - c.places[:-1] > OWN)
    starts[1:] |= c.threads[OWN, 1:] != c.threads[OWN, :-1]
    starts[0] = True
    held = np.logical_or.reduceat(c.held_nearby, starts.nonzero()[0], axis=1)
    return (c.words.keywords.shares @ held).take(starts.cumsum() - 1)


def speaker(c: Candidates) -> Values:
    """1 if it is by or about the first speaker that the query names, and half if it is by another."""
    if not c.words.speakers:
        return None
    corpus, voices, (first, *others) = c.scan.corpus, c.columns[Column.SPEAKER], c.words.speakers
    values = (voices == first).astype(np.float32)
    for other in others:
        values[voices == other] = 0.5
    # A row with the name is about its bearer, unless she is in the conversation and so is being addressed.
    absent = ~(corpus.spoken_by(first).take(c.around, mode="clip") & c.linked).any(axis=0)
    values[corpus.naming(c.words.speaker_terms[0]).take(c.places) & absent] = 1
    return values * (0.5 + c.nearby / 2)


def quoted(c: Candidates) -> Floats:
    """If the query asks only what someone said, a claim for each of their rows, and the most for the newest."""
    claims = np.zeros(len(c.places), np.float32)
    theirs = np.isin(c.columns[Column.SPEAKER], c.words.quoted_speakers)
    claims[theirs] = newest_first(c.columns[Column.AT][theirs])
    return claims


def date(c: Candidates) -> Values:
    """Nearness to a period in the query. People tell of a day after it, so later is nearer than earlier."""
    if not c.query.periods:
        return None
    at, (since, until) = c.columns[Column.AT], np.array(c.query.periods).T[..., None]
    days = np.maximum(np.maximum(since - at, (at - until) / 3), 0).min(axis=0) / DAY
    # "Last year" says little of one day in it, though more than nothing.
    first, last = c.columns[Column.TOLD_SINCE], c.columns[Column.TOLD_UNTIL]
    precision = np.minimum((until - since + 6 * DAY) / (last - first + 1), 1) ** 0.5
    told = (((first < until) & (last > since)) * precision).max(axis=0)
    nearness: Floats = np.maximum(np.exp(days / -2), told)
    return nearness


def answer_type(c: Candidates) -> Values:
    """It has a time for "when", or a number for "how many"."""
    return c.has(c.query.asks_for) * c.nearby if c.query.asks_for else None


def role(c: Candidates) -> Values:
    """It is the user's own words for a question about "me", or the assistant's for what "you said"."""
    roles = c.columns[Column.ROLE]
    if c.query.about is None or not roles.any():
        return None
    match = c.match if c.query.about == "user" else np.maximum(c.match, c.matches[OWN - 1])
    return match * ((roles == ROLES[c.query.about]) | (roles == ROLES[None]))


def subject(c: Candidates) -> Values:
    """A question about "me" is not answered by "my sister lives in Rome"."""
    if c.query.about != "user" or c.query.cues & Cue.OTHERS:
        return None
    return c.match * (c.columns[Column.CUES] & (Cue.OTHERS | Cue.ME) != Cue.OTHERS)


def personal(c: Candidates) -> Values:
    """It is in the first person."""
    if c.query.about == "assistant":
        return None
    return np.where(c.in_conversation, np.sqrt(c.match) * c.has(Cue.SELF), c.match)


def focus(c: Candidates) -> Values:
    """A turn of many passages has many chances to match, so its best one proves less, unless it stands out."""
    if c.query.about == "assistant":
        return None
    trust = 1 / np.where(c.in_conversation, c.columns[Column.PASSAGES], 1)
    if trust[best := c.match.argmax()] < 1 and len(trust) > 1:
        margin = c.match[best] - np.partition(c.match, -2)[-2]
        trust[best] = min(trust[best] + margin / _CLEAR_MARGIN, 1)
    return np.where(c.in_conversation, (2 * np.sqrt(c.match) + np.sqrt(c.nearby)) * trust / 3, c.match)


def lasting(c: Candidates) -> Values:
    """It tells something lasting about its speaker, unlike small talk and one-off tasks."""
    if c.query.about == "assistant":
        return None
    told = c.statements.labels[:, Label.LASTING] * (c.columns[Column.ROLE] != ROLES["assistant"])
    return np.where(c.in_conversation, told * np.sqrt(c.nearby), c.match)


def topic(c: Candidates) -> Values:
    """It is on the query's subject by the classifier, which knows that an allergy bears on a recipe."""
    if not c.scan.has_vectors or not c.query.terms:
        return None
    return np.maximum(c.same_subject, 0) * np.sqrt(c.nearby)


def identifier(c: Candidates) -> Values:
    if c.words.identifiers is None or c.words.identifiers.codes is None:
        return None
    share = c.words.identifiers.codes.take(c.places)
    return np.where(share > 0, 0.6 + 0.4 * share, 0)


def mention(c: Candidates) -> Values:
    found = c.words.identifiers
    return None if found is None or found.mentions is None else found.mentions.take(c.places)


def related(c: Candidates) -> Values:
    found = c.words.related
    return None if found is None else found.by_place.take(c.places) / (found.by_place.max() or 1)


def latest(c: Candidates) -> Values:
    """For a query that asks what is recent: it matches well, and few newer rows do."""
    if not c.query.cues & Cue.RECENT:
        return None
    match = c.match if (own := subject(c)) is None else own
    good = np.clip(match / (match.max() or 1) * 2.5 - 0.75, 0, 1)
    newest_first = np.lexsort((c.columns[Column.SEQ], c.columns[Column.AT]))[::-1]
    newer = np.empty_like(good)
    newer[newest_first] = good[newest_first].cumsum()
    return good * np.exp(good - newer)


def recency(c: Candidates) -> Values:
    return c.scan.recency(c.columns[Column.AT])


def importance(c: Candidates) -> Values:
    return c.columns[Column.IMPORTANCE] / UNIT


def theme(c: Candidates, scores: Floats) -> Values:
    """It is near to what sets the best candidates apart from the rest, by `scores` from the other signals.

    That finds the other items of a list, which share a subject with the first ones and no word with the query.
    """
    vector = c.scan.vector
    if vector is None or not c.scan.trusts_vectors or len(scores) < _FEWEST_FOR_THEME:
        return None
    vectors = c.statements.unit_vectors
    mix = np.zeros(len(scores), np.float32) - _THEME_TOTAL / len(scores)
    mix[np.lexsort((-scores,))[: len(_THEME_WEIGHTS)]] += _THEME_WEIGHTS
    nearness = vectors @ (mix @ vectors)
    nearness -= nearness.sum() / len(scores)
    return np.maximum(nearness, 0) / max(nearness.max(), 1)


def reading(c: Candidates) -> Values:
    """1 for the one that the reranker likes best, and 0 for those that it has not read."""
    return np.exp(c.rerank_logits / _LOGIT_SCALE) if c.scan.rerank_scores else None


def reading_nearby(c: Candidates) -> Values:
    """The same, more gently, for the best of it, the two turns before it and the next."""
    if not c.scan.rerank_scores:
        return None
    turns = slice(OWN - 2, OWN + 2)
    found = c.places.searchsorted(c.around[turns]).clip(max=len(c.places) - 1)
    linked = c.linked[turns] & (c.places.take(found) == c.around[turns])
    return np.exp(
        np.where(linked, c.rerank_logits.take(found), c.rerank_logits).max(axis=0) / (3 * _LOGIT_SCALE)
    )


def _cosine(c: Candidates) -> Values:
    return c.cosines


def _scaled_bm25(c: Candidates) -> Values:
    return c.bm25 / (c.words.keywords.by_place.max() or 1)


def _decay(c: Candidates) -> Values:
    days = np.maximum(micros(c.query.now) - c.columns[Column.AT], 0) / DAY
    return np.exp(-c.search.weights.decay_rate * days)


_MATCH = (relevance, keyword, complete, identifier, mention, related, reading, reading_nearby)
_CONVERSATION = (stretch, opening, before, after, answer, session, personal, focus, lasting)
_ROW = (speaker, role, subject, topic, date, answer_type, latest, recency, importance)

SIGNALS: dict[str, dict[str, Callable[[Candidates], Values]]] = {
    "default": {signal.__name__: signal for signal in (*_MATCH, *_CONVERSATION, *_ROW)},
    "classic": {"relevance": _cosine, "recency": _decay, "importance": importance, "keyword": _scaled_bm25},
}
CONVERSATION = [signal.__name__ for signal in _CONVERSATION]


def weights_for(c: Candidates) -> Mapping[str, float]:
    """The weights for this search. The match is split by what can be measured of meaning and of keywords."""
    given = c.search.weights
    if given.profile == "classic":
        return given.signals
    weights = adapted(given, conversational=bool(c.in_conversation.any()), read=bool(c.scan.rerank_scores))
    if c.scan.rerank_scores and not c.scan.trusts_vectors:
        weights |= {name: weights[name] * _SOLE_READER for name in ("reading", "reading_nearby")}
    match = weights["relevance"] + weights["keyword"]
    return weights | {"relevance": match * c.scan.meaning_share, "keyword": match * c.scan.keyword_share}


def adapted(given: Weights, *, conversational: bool, read: bool) -> dict[str, float]:
    """Among notes, the weights of conversation go to the row's own match, or half of them to the reranker."""
    weights = given.in_force(read=read)
    if not conversational:
        heirs = ("relevance", "reading") if read and weights["reading"] else ("relevance",)
        left = sum(weights[name] for name in CONVERSATION)
        weights |= dict.fromkeys(CONVERSATION, 0.0) | {
            name: weights[name] + left / len(heirs) for name in heirs
        }
    return weights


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
    if c.words.quoted_speakers:
        marked &= quoted(c).take(best) == 0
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
