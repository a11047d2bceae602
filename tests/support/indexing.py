"""Rows, indexes and searches for the tests of ranking."""

from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from muninn.inference.embedder import open_embedder
from muninn.model.records import Record
from muninn.model.rows import Embedding, Row, State, quantize
from muninn.model.settings import EmbeddingSettings
from muninn.model.times import micros
from muninn.model.weights import Weights, resolve_weights
from muninn.search.indexing.corpus import Corpus
from muninn.search.indexing.index import Filters, Index
from muninn.search.indexing.segment import Segment
from muninn.search.learned.models import classifier_of
from muninn.search.ranking.query import parse, text_to_embed
from muninn.search.ranking.ranker import prepare, propose, score
from muninn.search.ranking.request import Embedder, ModelResults, Search
from muninn.text.tokens import split_passages

NOW = datetime(2025, 6, 15, 12, tzinfo=UTC)
ACTIVE = State("active", "standard", "*")


@cache
def _embedder():
    return open_embedder(EmbeddingSettings())


@cache
def embed(text):
    return _embedder().embed_query(text)


def row(seq, content, *, vector=None, state=ACTIVE, origin=None, days_ago=0, **given):
    """`vector` is one vector, a function of a passage, or None."""
    spans = split_passages(content)
    vectors = None
    if vector is not None:
        each = [vector(content[start:end]) if callable(vector) else vector for start, end in spans]
        vectors = quantize(np.array(each, np.float32))
    given = {"agent": "me", "at": NOW - timedelta(days=days_ago), "stored_at": NOW} | given
    return Row(
        1, seq, Record(id=f"r{seq}", content=content, **given), state, Embedding(spans, vectors), origin
    )


def index_of(rows):
    index = Index()
    index.add(Segment.build(rows))
    return index


@dataclass(kw_only=True)
class Asked:
    """All that a search is given, in one flat value that a test can change."""

    text: str
    weights: Weights
    vector: np.ndarray | None = None
    english_vectors: bool = True
    related: str = ""
    now: datetime = NOW
    limit: int = 10
    min_score: float = 0
    reader: str | None = "me"
    clock: int = micros(NOW)
    tiers: list | None = None
    where: object = None
    since: int | None = None
    until: int | None = None
    as_of: int | None = None
    known_at: int | None = None
    exclude: frozenset = frozenset()

    @property
    def filters(self):
        return Filters(**{each.name: getattr(self, each.name) for each in fields(Filters)})


def search(text, *, weights=None, **options):
    if options.get("vector") is not None:
        options["vector"] = np.array(options["vector"], np.float32)
    return Asked(text=text, weights=resolve_weights(weights), **options)


def corpus_of(indexes, asked):
    """Each index stands for the space that has its position as its id."""
    for position, index in enumerate(indexes):
        index.space = position
    return Corpus(indexes, asked.filters)


def prepared(indexes, asked):
    parsed = Search(
        query=parse(asked.text, asked.now),
        filters=asked.filters,
        weights=asked.weights,
        embedder=Embedder(classifier_of(), asked.english_vectors),
        limit=asked.limit,
        min_score=asked.min_score,
    )
    return prepare(corpus_of(indexes, asked), parsed, asked.related)


def rank(indexes, asked):
    return score(propose(prepared(indexes, asked), ModelResults(asked.vector)))


def meant_by(indexes, asked):
    return text_to_embed(corpus_of(indexes, asked), asked.text)


def seq_of(match):
    return match.place[1]


def matches(index, text, **options):
    return list(rank(index if isinstance(index, list) else [index], search(text, **options)).matches)


def seqs(index, text, **options):
    return [seq_of(match) for match in matches(index, text, **options)]


class Notes:
    """Texts, or dicts of `row`'s arguments, under the default model."""

    def __init__(self, notes, vector=embed):
        notes = [note if isinstance(note, dict) else {"content": note} for note in notes]
        self.texts = [note["content"] for note in notes]
        self.index = index_of([row(seq, **{"vector": vector} | note) for seq, note in enumerate(notes)])
        self._embeds = vector is not None

    def matches(self, text, **options):
        asked = search(text, **{"min_score": 0.1} | options)
        if self._embeds:
            asked = replace(asked, vector=embed(meant_by([self.index], asked)))
        return list(rank([self.index], asked).matches)

    def found(self, text, **options):
        return [self.texts[seq_of(match)] for match in self.matches(text, **options)]

    def strong(self, text, **options):
        return [self.texts[seq_of(match)] for match in self.matches(text, **options) if not match.weak]
