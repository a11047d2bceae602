"""Rows, indexes and searches for the tests of ranking."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from muninn.inference.embedder import open_embedder
from muninn.model.records import Record
from muninn.model.rows import Embedding, Row, State, quantize
from muninn.model.settings import EmbeddingSettings
from muninn.model.times import micros
from muninn.model.weights import resolve_weights
from muninn.search.indexing.index import Index
from muninn.search.indexing.segment import Segment
from muninn.search.ranking.ranker import Search, rank, text_to_embed
from muninn.text.tokens import split_passages

NOW = datetime(2025, 6, 15, 12, tzinfo=UTC)
ACTIVE = State("active", "standard", "*")


@cache
def _embedder():
    return open_embedder(EmbeddingSettings())


@cache
def embed(text):
    return _embedder().embed_query(text)


def row(seq, content, *, vector=None, state=ACTIVE, origin=None, days_ago=0, **fields):
    """`vector` is one vector, a function of a passage, or None."""
    spans = split_passages(content)
    vectors = None
    if vector is not None:
        each = [vector(content[start:end]) if callable(vector) else vector for start, end in spans]
        vectors = quantize(np.array(each, np.float32))
    fields = {"agent": "me", "at": NOW - timedelta(days=days_ago), "stored_at": NOW} | fields
    return Row(
        1, seq, Record(id=f"r{seq}", content=content, **fields), state, Embedding(spans, vectors), origin
    )


def index_of(rows):
    index = Index()
    index.add(Segment.build(rows))
    return index


def search(text, *, weights=None, **options):
    if options.get("vector") is not None:
        options["vector"] = np.array(options["vector"], np.float32)
    options = {"reader": "me", "now": NOW, "clock": micros(NOW)} | options
    return Search(text=text, weights=resolve_weights(weights), **options)


def matches(index, text, **options):
    return rank(index if isinstance(index, list) else [index], search(text, **options)).matches


def seqs(index, text, **options):
    return [match.seq for match in matches(index, text, **options)]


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
            asked = replace(asked, vector=embed(text_to_embed([self.index], asked)))
        return rank([self.index], asked).matches

    def found(self, text, **options):
        return [self.texts[match.seq] for match in self.matches(text, **options)]

    def strong(self, text, **options):
        return [self.texts[match.seq] for match in self.matches(text, **options) if not match.weak]
