"""The first pass: how every searchable row matches the query, and which few deserve the signals."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from muninn.model.rows import quantize
from muninn.model.times import micros
from muninn.model.weights import Weights
from muninn.search.indexing.columns import DAY, UNIT, Column, Floats, Ints, Mask, distinct, greatest
from muninn.search.learned.classifier import TOPICS, Asks, Label, Reading, classifier_of
from muninn.search.ranking import unasked
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.keyword_stage import Wording
from muninn.search.ranking.keywords import K1
from muninn.search.ranking.query import Query
from muninn.search.ranking.request import Search
from muninn.text.cues import Cue

_LEAST_SPREAD = 0.25
"""Of cosines. Where all rows are alike, small differences between them stay small."""
_LEAST_SHARE = 0.5
"""Of the query's terms. A row with less does not get the full keyword score, even if it is the best."""
_FOREIGN = 0.2
"""How much an English model's cosine counts for a query in another script."""
_UNMATCHED = 0.2
"""Added to the match of a statement, which may bear on a request that it does not resemble."""
_ASKS = 0.4
"""From this chance on, a query is taken to ask for an overview or for the latest."""
MOST_STANDING = 32
"""More standing statements than fit in their share of any usual budget."""
NOTICEABLE = 0.05
"""A smaller weight cannot bring a row into the results by itself."""
NEIGHBOURS = np.arange(-1, 3)[:, None]
"""A seed brings the turn before it and the two after it."""


class Scan:
    """Arrays are by place. A *match* blends meaning and keywords, from 0 to 1."""

    def __init__(self, corpus: Corpus, search: Search, wording: Wording, mean: float | None = None) -> None:
        """A part of a corpus must be told the `mean` cosine of the whole."""
        self.corpus, self.search = corpus, search
        self.query = query = wording.query
        self.exact, self.related, self.keywords = wording.exact, wording.related, wording.keywords
        self.speakers = [*dict.fromkeys(speaker for some in wording.named.values() for speaker in some)]
        """Those whom the query names, in its order."""
        self.names = [*wording.named]
        """The terms that name them."""
        self.rarity = rarity = float(self.keywords.rarity.sum())
        self.term_shares = (self.keywords.rarity / (rarity or 1)).astype(np.float32)
        self.top_keyword = max(float(self.keywords.by_place.max()), _LEAST_SHARE * rarity / (1 + K1)) or 1.0
        self._scan_vectors(mean)
        weights = search.weights.signals
        self.trusts_vectors = self.has_vectors and (query.latin or not search.english_vectors)
        by_meaning = weights["relevance"] * (1 if self.trusts_vectors else _FOREIGN * self.has_vectors)
        by_keyword = weights["keyword"] if query.terms else 0
        self.meaning_share = by_meaning / (by_meaning + by_keyword or 1)
        self.keyword_share = by_keyword / (by_meaning + by_keyword or 1)

    def _scan_vectors(self, mean: float | None) -> None:
        corpus, vector = self.corpus, self.search.vector
        self.blind = np.arange(corpus.size) if vector is None else corpus.without_vectors()
        """The places that have no cosine."""
        self.has_vectors = len(self.blind) < corpus.size
        if vector is not None and self.has_vectors:
            self.passage_cosines, self.cosines = corpus.cosines(quantize(vector))
        else:
            self.passage_cosines = np.zeros(corpus.passage_starts[-1], np.float32)
            self.cosines = np.zeros(corpus.size, np.float32)
        if mean is None:
            mean = float(self.cosines.sum()) / (corpus.size - len(self.blind) or 1)
        self.nearest = self.cosines.argmax()
        self.top_cosine = float(self.cosines[self.nearest])
        self._floor = min(mean, max(self.top_cosine - _LEAST_SPREAD, 0))
        self._spread = max(self.top_cosine - self._floor, _LEAST_SPREAD)
        if self.has_vectors and len(self.blind) and self.search.weights.profile != "classic":
            # A row that still waits for its vector is taken to match in meaning as it does in words.
            in_words = self.keywords.by_place[self.blind] / self.top_keyword
            self.cosines[self.blind] = self._floor + self._spread * in_words

    def relevance(self, cosines: Floats) -> Floats:
        """Cosines from 0, for an average row, to 1, for the best. That suits any embedding model."""
        return np.maximum((cosines - self._floor) / self._spread, 0)

    def nearness(self, cosines: Floats) -> Floats:
        """Cosines from 0, for an average row, to 1, for the query's own text. Unlike `relevance`, it is absolute."""
        return (cosines - self._floor) / (1 - self._floor)

    @cached_property
    def reading(self) -> Reading:
        return reading_of(self.search, self.query)

    @property
    def request(self) -> Floats:
        return np.asarray(self.reading.request[0], np.float32)

    def asks(self, kind: Asks) -> bool:
        return bool(self.request[kind] > _ASKS)

    def match(self, cosines: Floats, bm25: Floats) -> Floats:
        return self.relevance(cosines) * self.meaning_share + bm25 * (self.keyword_share / self.top_keyword)

    def recency(self, times: Ints) -> Floats:
        """From 1, for the newest of `times`, towards 0. Half is linear, so that minutes count as well as years."""
        ages = (times.max() - times) / DAY
        recency: Floats = np.exp(ages * -self.search.weights.decay_rate) + (1 - ages / (ages.max() or 1))
        return recency / 2

    def choose(self, count: int) -> Ints:
        """The places that deserve the signals: `count` seeds and their neighbours."""
        return self.with_neighbours(self.seeds(count))

    def seeds(self, count: int) -> Ints:
        """The `count` most promising places, and the newer of those that tie with them."""
        corpus, size = self.corpus, self.corpus.size
        if sum(each.count for each in corpus.selections) <= count:
            return np.arange(size)
        promise = self._classic_promise() if self.search.weights.profile == "classic" else self._promise()
        least = np.partition(promise, size - count)[size - count] if size > count else 0
        (seeds,) = (promise >= least if least else promise > 0).nonzero()
        if len(seeds) > 2 * count:
            ties = corpus.values(Column.SEQ, seeds), corpus.values(Column.AT, seeds)
            seeds = seeds[np.lexsort((*ties, promise[seeds]))[-2 * count :]]
        if self.search.tokens is None:
            return seeds
        return distinct(np.concatenate((seeds, *self._statements(promise, count))))

    def _statements(self, promise: Floats, count: int) -> Iterator[Ints]:
        """More seeds for a prompt: the best lasting statements and changes, and those that stand in every prompt."""
        column = self.corpus.column
        labels = unasked.labels_of(column)
        if self.search.text:
            match = np.maximum(promise / (promise.max() or 1), 0) + _UNMATCHED
            telling = labels[:, Label.LASTING] + labels[:, TOPICS] @ self.request[TOPICS]
            yield greatest(match * telling, count * 3 // 4)
            yield greatest(match * labels[:, Label.CHANGE], count // 3)
        yield from unasked_rows(labels, column, self.request, count)

    def with_neighbours(self, seeds: Ints) -> Ints:
        """In order, and less those that are barred."""
        corpus = self.corpus
        if self.search.weights.profile == "classic":
            return seeds
        near = seeds + NEIGHBOURS
        if corpus.views[0].turns < corpus.size:
            own = corpus.threads(seeds)
            near = np.where((corpus.threads(near) == own) & (own != 0), near, seeds)
        places = distinct(np.minimum(np.maximum(near, 0), corpus.size - 1))
        return places if self.exact is None else places[~self.exact.barred[places]]

    def _classic_promise(self) -> Floats:
        """The score of that profile."""
        weights, corpus = self.search.weights, self.corpus
        ages = np.maximum(micros(self.search.now) - corpus.column(Column.AT), 0) / DAY
        promise = self.cosines * weights.signals["relevance"]
        promise += self.keywords.by_place * (weights.signals["keyword"] / (self.keywords.by_place.max() or 1))
        promise += np.exp(ages * -weights.decay_rate) * weights.signals["recency"]
        promise += corpus.column(Column.IMPORTANCE) * (weights.signals["importance"] / UNIT)
        promise *= corpus.column(Column.TRUST) / UNIT
        return promise

    def _promise(self) -> Floats:
        """A rough score, from the signals that are cheap at every place."""
        weights, corpus = self.search.weights.signals, self.corpus
        # The signals of conversation grow with the match, which so decides more than its own weight.
        matched = weights["relevance"] + weights["keyword"] + weights["focus"] + weights["stretch"]
        promise = self.cosines * (matched * self.meaning_share / self._spread)
        promise += self.keywords.by_place * (matched * self.keyword_share / self.top_keyword)
        for speaker in self.speakers[:1]:
            promise += corpus.spoken_by(speaker) * np.float32(weights["speaker"] / 2)
        for since, until in self.query.periods:
            promise[during(corpus.column, since, until)] += weights["date"]
        if self.related is not None:
            promise[self.related.found.place] += weights["related"]
        if weights["importance"] > NOTICEABLE:
            promise += corpus.column(Column.IMPORTANCE) * (weights["importance"] / UNIT)
        if (recency := recency_weight(self.search.weights, self.query)) > NOTICEABLE:
            promise += recency * self.recency(corpus.column(Column.AT))
        if self.exact is not None:
            if self.exact.codes is not None:
                promise[self.exact.codes > 0] += weights["identifier"]
            if self.exact.mentions is not None:
                promise += self.exact.mentions * weights["mention"]
            promise[self.exact.barred] = 0
        return promise


def reading_of(search: Search, query: Query) -> Reading:
    """What the classifier makes of the query. A prompt with no query asks for an overview."""
    vectors = None if search.vector is None else search.vector[None]
    reading = (search.classifier or classifier_of()).read([query.analysis], vectors)
    if search.tokens is not None and not search.text:
        reading.request[0] = np.arange(reading.request.shape[1]) == Asks.OVERVIEW
    return reading


def unasked_rows(labels: Floats, columns: unasked.Columns, request: Floats, count: int) -> Iterator[Ints]:
    """The rows that a prompt may get although they do not match its query."""
    yield greatest(unasked.standing(labels, columns), MOST_STANDING)
    if request[Asks.OVERVIEW] > _ASKS:
        yield greatest(unasked.profile(labels, columns), count)
    if request[Asks.LATELY] > _ASKS:
        yield greatest(unasked.latest(labels, columns), count)


def during(column: Callable[[Column], Ints], since: int, until: int) -> Mask:
    """The rows that are from about a period, or tell of it."""
    times, first, last = column(Column.AT), column(Column.TOLD_SINCE), column(Column.TOLD_UNTIL)
    within: Mask = (times >= since - DAY) & (times < until + 3 * DAY)
    (told,) = ((first < until) & (last > since)).nonzero()
    within[told[last.take(told) - first.take(told) <= until - since + 31 * DAY]] = True
    return within


def recency_weight(weights: Weights, query: Query) -> float:
    latest = weights.signals.get("latest", 0) / 2 if query.cues & Cue.RECENT else 0
    return weights.signals["recency"] + latest
