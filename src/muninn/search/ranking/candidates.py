"""Proposing candidates. A scan matches every place roughly, and picks the few that are worth scoring in full.

Each candidate is then seen in the window of the turns around it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from muninn.model.rows import Place, Span, quantize
from muninn.model.times import micros
from muninn.search.columns import (
    DAY,
    NO_SESSION,
    UNIT,
    Column,
    Floats,
    Ints,
    Mask,
    Passage,
    anywhere,
    distinct,
    greatest,
    product,
)
from muninn.search.indexing.corpus import Corpus
from muninn.search.learned.models import TOPICS, Asks, Classification, Label
from muninn.search.ranking import unasked
from muninn.search.ranking.keywords import K1, WordMatches
from muninn.search.ranking.query import Query
from muninn.search.ranking.request import ModelResults, Search
from muninn.search.ranking.updates import Statements
from muninn.text.terms import Cue

_LEAST_SPREAD = 0.25
"""Cosines are spread over at least this range, so that where all rows are alike, small differences stay small."""
_LEAST_SHARE = 0.5
"""A row with a smaller share of the query's terms does not get the full keyword score, even if it is the best."""
_OTHER_SCRIPT = 0.2
"""An English model's cosine counts this much for a query in another script, where it is mostly noise."""
_UNMATCHED = 0.2
"""This is added to the match of a statement, which may bear on a request that it does not resemble."""
NOTICEABLE = 0.05
"""A smaller weight cannot bring a row into the results by itself."""
NEIGHBOURS = np.arange(-1, 3)[:, None]
"""A seed brings the turn before it and the two after it, since an answer usually follows the words that match."""
OWN = 4
"""A window reaches this many turns each way, so this is also the candidate's own position in it."""

_STEPS = np.arange(-OWN, OWN + 1)[:, None]
_BACK = slice(OWN - 1, None, -1)
_PAUSE = DAY // 4
"""Rows with no session that are further apart than this are not one conversation."""
_PLAY_STEPS, _PLAY_TIME = np.arange(17)[:, None], DAY // 24
"""A role-play that nobody closes counts as over after eight exchanges, or after an hour."""
_DIALOGUE = Cue.YOU | Cue.QUESTION


@dataclass(frozen=True, eq=False)
class Scan:
    """Its arrays have an entry for each place. A *match* blends meaning and keywords into a number from 0 to 1."""

    corpus: Corpus
    search: Search
    words: WordMatches
    vector: NDArray[np.float32] | None
    rerank_scores: Mapping[Place, float] | None
    cosines: Floats
    passage_cosines: Floats
    unembedded: Ints
    """The places that have no cosine. They are taken to match in meaning as they do in words."""
    nearest: int
    """The place with the highest cosine."""
    top_cosine: float
    floor: float
    spread: float
    """A cosine at `floor` has a relevance of 0, and one that is `spread` higher has 1."""
    top_keyword: float
    """The BM25 score that counts as a full match."""
    has_vectors: bool
    trusts_vectors: bool
    """Whether the embedder can also read the query's script."""
    meaning_share: float
    keyword_share: float

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        search: Search,
        words: WordMatches,
        models: ModelResults,
        mean: float | None = None,
    ) -> "Scan":
        """A part of a corpus must be told the `mean` cosine of the whole."""
        vector, bm25, query = models.vector, words.keywords.by_place, search.query
        top_keyword = max(float(bm25.max()), _LEAST_SHARE * words.keywords.total_rarity / (1 + K1)) or 1.0
        unembedded = np.arange(corpus.size) if vector is None else corpus.without_vectors()
        has_vectors = len(unembedded) < corpus.size
        if vector is not None and has_vectors:
            passage_cosines, cosines = corpus.cosines(quantize(vector))
        else:
            passage_cosines = np.zeros(corpus.passage_starts[-1], np.float32)
            cosines = np.zeros(corpus.size, np.float32)
        if mean is None:
            mean = float(cosines.sum()) / (corpus.size - len(unembedded) or 1)
        top_cosine = cosines.item(nearest := int(cosines.argmax()))
        floor = min(mean, max(top_cosine - _LEAST_SPREAD, 0))
        spread = max(top_cosine - floor, _LEAST_SPREAD)
        if has_vectors and len(unembedded) and search.weights.profile != "classic":
            cosines[unembedded] = floor + spread * bm25[unembedded] / top_keyword
        trusts_vectors = has_vectors and (query.latin or not search.embedder.english_only)
        weights = search.weights.signals
        by_meaning = weights["relevance"] * (1 if trusts_vectors else _OTHER_SCRIPT * has_vectors)
        by_keyword = weights["keyword"] if query.terms else 0
        return cls(
            corpus=corpus,
            search=search,
            words=words,
            vector=vector,
            rerank_scores=models.rerank_scores,
            cosines=cosines,
            passage_cosines=passage_cosines,
            unembedded=unembedded,
            nearest=nearest,
            top_cosine=top_cosine,
            floor=floor,
            spread=spread,
            top_keyword=top_keyword,
            has_vectors=has_vectors,
            trusts_vectors=trusts_vectors,
            meaning_share=by_meaning / (by_meaning + by_keyword or 1),
            keyword_share=by_keyword / (by_meaning + by_keyword or 1),
        )

    def relevance(self, cosines: Floats) -> Floats:
        """Cosines from 0, for an average row, to 1, for the best. That suits any embedding model."""
        return np.maximum((cosines - self.floor) / self.spread, 0)

    def nearness(self, cosines: Floats) -> Floats:
        """Cosines from 0, for an average row, to 1, for the query's own text. Unlike `relevance`, it is absolute."""
        return (cosines - self.floor) / (1 - self.floor)

    def match(self, cosines: Floats, bm25: Floats) -> Floats:
        return self.relevance(cosines) * self.meaning_share + bm25 * (self.keyword_share / self.top_keyword)

    def recency(self, times: Ints) -> Floats:
        """From 1, for the newest of `times`, towards 0. Half is linear, so that minutes count as well as years."""
        ages = (times.max() - times) / DAY
        recency: Floats = np.exp(ages * -self.search.weights.decay_rate) + (1 - ages / (ages.max() or 1))
        return recency / 2

    @cached_property
    def classification(self) -> Classification:
        return classify_query(self.search, self.vector)

    @cached_property
    def request(self) -> Floats:
        """The chance that each topic bears on the query, and then that it is of each kind in `Asks`."""
        return np.asarray(self.classification.request[0], np.float32)

    def seeds(self, count: int) -> Ints:
        """The `count` places with the best rough score, and the newer of those that tie with them."""
        corpus, size = self.corpus, self.corpus.size
        if sum(each.count for each in corpus.selections) <= count:
            return np.arange(size)
        rough = self._classic_score() if self.search.weights.profile == "classic" else self._rough_score()
        least = np.partition(rough, size - count)[size - count] if size > count else 0
        (seeds,) = (rough >= least if least else rough > 0).nonzero()
        if len(seeds) > 2 * count:
            ties = corpus.values(Column.SEQ, seeds), corpus.values(Column.AT, seeds)
            seeds = seeds[np.lexsort((*ties, rough[seeds]))[-2 * count :]]
        if self.search.tokens is None:
            return seeds
        return distinct(np.concatenate((seeds, *self._seeds_for_a_prompt(rough, count))))

    def with_neighbours(self, seeds: Ints) -> Ints:
        """The seeds and the turns around them, in order, less the places that an identifier rules out."""
        corpus, identifiers = self.corpus, self.words.identifiers
        if self.search.weights.profile == "classic":
            return seeds
        near = seeds + NEIGHBOURS
        if corpus.views[0].turns < corpus.size:
            own = corpus.threads(seeds)
            near = np.where((corpus.threads(near) == own) & (own != 0), near, seeds)
        places = distinct(np.minimum(np.maximum(near, 0), corpus.size - 1))
        return places if identifiers is None else places[~identifiers.barred[places]]

    def _seeds_for_a_prompt(self, rough: Floats, count: int) -> Iterator[Ints]:
        """The best lasting statements and changes, and the statements that a prompt gets without a match."""
        column, labels = self.corpus.column, self.corpus.labels
        if self.search.query.text:
            match = np.maximum(rough / (rough.max() or 1), 0) + _UNMATCHED
            is_relevant = labels[:, Label.LASTING] + product(self.request[None, TOPICS], labels.T[TOPICS])[0]
            yield greatest(match * is_relevant, count * 3 // 4)
            yield greatest(match * labels[:, Label.CHANGE], count // 3)
        yield from unasked.best_rows(labels, column, self.request, count)

    def _classic_score(self) -> Floats:
        weights, corpus, bm25 = self.search.weights, self.corpus, self.words.keywords.by_place
        ages = np.maximum(micros(self.search.query.now) - corpus.column(Column.AT), 0) / DAY
        score = self.cosines * weights.signals["relevance"]
        score += bm25 * (weights.signals["keyword"] / (bm25.max() or 1))
        score += np.exp(ages * -weights.decay_rate) * weights.signals["recency"]
        score += corpus.column(Column.IMPORTANCE) * (weights.signals["importance"] / UNIT)
        score *= corpus.column(Column.TRUST) / UNIT
        return score

    def _rough_score(self) -> Floats:
        """A score from only those signals that are cheap to compute at every place."""
        weights, corpus, words = self.search.weights.signals, self.corpus, self.words
        # The signals of conversation grow with the match, so the match decides more than its own weight.
        matched = weights["relevance"] + weights["keyword"] + weights["focus"] + weights["stretch"]
        score = self.cosines * (matched * self.meaning_share / self.spread)
        score += words.keywords.by_place * (matched * self.keyword_share / self.top_keyword)
        for speaker in words.speakers[:1]:
            score += corpus.spoken_by(speaker) * np.float32(weights["speaker"] / 2)
        if words.quoted_speakers:
            (theirs,) = np.isin(corpus.column(Column.SPEAKER), words.quoted_speakers).nonzero()
            score[theirs] = score.max() + newest_first(corpus.column(Column.AT).take(theirs))
        for since, until in self.search.query.periods:
            score[during(corpus.column, since, until)] += weights["date"]
        if words.related is not None:
            score[words.related.found.place] += weights["related"]
        if weights["importance"] > NOTICEABLE:
            score += corpus.column(Column.IMPORTANCE) * (weights["importance"] / UNIT)
        if (recency := recency_weight(self.search)) > NOTICEABLE:
            score += recency * self.recency(corpus.column(Column.AT))
        if (identifiers := words.identifiers) is not None:
            if identifiers.codes is not None:
                score[identifiers.codes > 0] += weights["identifier"]
            if identifiers.mentions is not None:
                score += identifiers.mentions * weights["mention"]
            score[identifiers.barred] = 0
        return score


def newest_first(times: Ints) -> Floats:
    """1 for the latest of these times, a half for the one before it, then a third, and so on."""
    return (1 / (len(times) - times.argsort(kind="stable").argsort())).astype(np.float32)


def classify_query(search: Search, vector: NDArray[np.float32] | None) -> Classification:
    """A prompt with no query is taken to ask for an overview."""
    vectors = None if vector is None else vector[None]
    found = search.embedder.classifier.classify([search.query.analysis], vectors)
    if search.tokens is not None and not search.query.text:
        found.request[0] = np.arange(found.request.shape[1]) == Asks.OVERVIEW
    return found


def during(column: Callable[[Column], Ints], since: int, until: int) -> Mask:
    """The rows that are from about a period, or tell of it. People tell of a day up to three days later."""
    times, first, last = column(Column.AT), column(Column.TOLD_SINCE), column(Column.TOLD_UNTIL)
    within: Mask = (times >= since - DAY) & (times < until + 3 * DAY)
    (told,) = ((first < until) & (last > since)).nonzero()
    within[told[last.take(told) - first.take(told) <= until - since + 31 * DAY]] = True
    return within


def recency_weight(search: Search) -> float:
    """How much being recent can add to a row's score."""
    signals = search.weights.signals
    return signals["recency"] + (signals.get("latest", 0) / 2 if search.query.cues & Cue.RECENT else 0)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each array has a column for each candidate. Those that describe the window have a line for each turn in it.

    Where a window lacks a turn, the candidate stands in for it, so that a lone note does not fall behind a message
    in a chat.
    """

    scan: Scan
    search: Search
    query: Query
    words: WordMatches
    places: Ints
    columns: Ints
    cosines: Floats
    bm25: Floats
    around: Ints
    """The places in the window."""
    threads: NDArray[np.int16]
    """Turns are linked only within one thread, and never in thread 0."""
    voices: Ints
    cues: Ints
    linked: Mask
    """Which turns of the window are in the same conversation as the candidate."""
    in_conversation: Mask
    matches: Floats
    """The match of each turn of the window."""
    match: Floats
    nearby: Floats
    """The best match in the window."""
    held: Mask
    """For each of the query's terms, the turns of the window that hold it."""
    held_nearby: Mask
    coverage: Floats
    """The share of the query's terms, weighted by rarity, that the window holds."""

    @classmethod
    def at(cls, scan: Scan, places: Ints) -> "Candidates":
        corpus, keywords, around = scan.corpus, scan.words.keywords, places + _STEPS
        threads = corpus.threads(around)
        voices, cues = corpus.values(Column.VOICE, around), corpus.values(Column.CUES, around)
        linked = _linked(scan, around, threads, voices, cues)
        window = np.where(linked, around, places)
        cosines, bm25 = scan.cosines.take(window), keywords.by_place.take(window)
        matches, held = scan.match(cosines, bm25), keywords.held.take(window, axis=1)
        held_nearby = anywhere(held, 1)
        return cls(
            scan=scan,
            search=scan.search,
            query=scan.search.query,
            words=scan.words,
            places=places,
            columns=corpus.gather(slice(None), places),
            cosines=cosines[OWN],
            bm25=bm25[OWN],
            around=around,
            threads=threads,
            voices=voices,
            cues=cues,
            linked=linked,
            in_conversation=anywhere(linked),
            matches=matches,
            match=matches[OWN],
            nearby=matches.max(axis=0),
            held=held,
            held_nearby=held_nearby,
            coverage=keywords.shares @ held_nearby,
        )

    def has(self, cues: int) -> Mask:
        held: Mask = (self.cues[OWN] & cues) != 0
        return held

    def addresses(self, places: Ints) -> list[Place]:
        """The space and seq of the row at each of some places of the corpus."""
        corpus = self.scan.corpus
        seqs = corpus.values(Column.SEQ, places).tolist()
        if len(corpus.indexes) == 1:
            return [(corpus.indexes[0].space, seq) for seq in seqs]
        spaces = (corpus.indexes[corpus.position(place)].space for place in places.tolist())
        return [*zip(spaces, seqs, strict=True)]

    def best_spans(self, some: Ints) -> list[Span]:
        """For each of some candidates, the passage that matches best."""
        scan, corpus = self.scan, self.scan.corpus
        firsts, counts = self.columns[Column.FIRST_PASSAGE : Column.PASSAGES + 1].take(some, axis=1).tolist()
        spans = []
        for place, first, count in zip(self.places.take(some).tolist(), firsts, counts, strict=True):
            position, best = corpus.position(place), first
            if count > 1:
                own = corpus.passages_from(position, first, count)
                fit = scan.match(scan.passage_cosines[own], self.words.keywords.by_passage[own])
                if self.words.identifiers is not None:
                    holding = self.words.identifiers.passages
                    fit[holding[(holding >= own.start) & (holding < own.stop)] - own.start] += 1
                best += int(fit.argmax())
            table = corpus.indexes[position].passages
            spans.append((table.item(Passage.START, best), table.item(Passage.END, best)))
        return spans

    def role_play_openings(self, some: Ints) -> list[Place | None]:
        """For each of some candidates, the turn that opened a role-play which was still under way when it was said."""
        corpus, places = self.scan.corpus, self.places.take(some)
        before = places - _PLAY_STEPS
        cues = corpus.values(Column.CUES, before) & (Cue.OPENS_PLAY | Cue.CLOSES_PLAY)
        if not cues.any():
            return [None] * len(some)
        session, at = self.columns[Column.SESSION].take(some), self.columns[Column.AT].take(some)
        cues *= (corpus.threads(before) == self.threads[OWN].take(some)) & (before >= 0)
        cues *= (corpus.values(Column.SESSION, before) == session) & (
            at - corpus.values(Column.AT, before) < _PLAY_TIME
        )
        last = (cues != 0).argmax(axis=0)
        is_playing = (cues[last, np.arange(len(some))] == Cue.OPENS_PLAY) & (last > 0)
        openings = self.addresses(places - last * is_playing)
        return [place if playing else None for place, playing in zip(openings, is_playing, strict=True)]

    @cached_property
    def projects(self) -> Ints:
        """The number of each candidate's project. It is only for a search that has `projects`."""
        positions = np.searchsorted(self.scan.corpus.starts, self.places, "right") - 1
        return np.array(self.search.projects).take(positions)

    @property
    def are_projects_apart(self) -> bool:
        """Where several projects are searched, each keeps its own copy of a text."""
        return max(self.search.projects, default=0) > 1

    @property
    def texts(self) -> Ints:
        """A number for each candidate, which the copies that fold into one match share."""
        digests: Ints = self.columns[Column.DIGEST]
        return digests ^ self.projects if self.are_projects_apart else digests

    @cached_property
    def statements(self) -> Statements:
        width = self.search.embedder.dimension if self.scan.vector is None else len(self.scan.vector)
        vectors = self.scan.corpus.vectors(self.places, width) if width else np.zeros((len(self.places), 0))
        return Statements(self.columns, vectors)

    @cached_property
    def same_subject(self) -> Floats:
        """The cosine of each candidate's subject with the query's, by the classifier."""
        return np.asarray(self.statements.subjects @ self.scan.classification.subject[0].astype(np.float32))

    @cached_property
    def questions_before(self) -> Mask:
        """Which of the turns before a candidate, nearest first, are questions that it may answer.

        In a messenger, either side may send several turns in a row, so they are those of the other's last run.
        """
        own = self.voices[_BACK] == self.voices[OWN]
        asking: Mask = self.linked[_BACK] & (self.cues[_BACK] & Cue.QUESTION != 0)
        asking[1:] &= ~(own[1:] | np.logical_or.accumulate(own[1:] > own[:-1]))
        return asking

    @cached_property
    def rerank_logits(self) -> Floats:
        """The reranker's logits, less the highest of them. A candidate that it has not read has minus infinity."""
        scores = self.scan.rerank_scores or {}
        highest = max(scores.values(), default=0)
        return np.array([scores.get(place, -np.inf) - highest for place in self.addresses(self.places)])


def _linked(scan: Scan, around: Ints, threads: NDArray[np.int16], voices: Ints, cues: Ints) -> Mask:
    """Which turns are in the same conversation as their candidate.

    Rows that only follow each other are notes. They are a conversation if they share a session, or have none and
    are close in time, and if they also take turns or address someone.
    """
    sessions = scan.corpus.values(Column.SESSION, around)
    linked: Mask = (sessions == sessions[OWN]) & (threads == threads[OWN]) & (threads != 0)
    unnamed = sessions[OWN] == NO_SESSION
    if unnamed.any():
        times = scan.corpus.values(Column.AT, around)
        linked &= (np.abs(times - times[OWN]) <= _PAUSE) | ~unnamed
    dialogue = anywhere(linked & (voices != voices[OWN]) & (voices != 0)) & (voices[OWN] != 0)
    if not dialogue.all():
        addresses = (linked & (cues & _DIALOGUE != 0)).sum(axis=0)
        linked &= dialogue | (addresses > unnamed)  # With no session, one stray question is not enough.
    linked[OWN] = False
    return linked
