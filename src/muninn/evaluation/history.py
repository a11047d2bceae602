"""A labelled conversation as an index, with no store, for fitting to look at the ranker's steps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muninn.evaluation.labelled import Conversation, Message, Question
from muninn.evaluation.measure import Outcome
from muninn.evaluation.softmax import Example, example_of
from muninn.inference.onnx_files import DEFAULT_MODEL, cosine_scale
from muninn.model.access import SHARED
from muninn.model.records import Record
from muninn.model.rows import Embedding, Row, State, quantize
from muninn.model.weights import Weights
from muninn.search.indexing.columns import Column
from muninn.search.indexing.index import Index
from muninn.search.indexing.segment import Segment
from muninn.search.learned.classifier import Classifier, classifier_of
from muninn.search.ranking.ranker import Search, find_candidates, rank, text_to_embed, weigh
from muninn.search.ranking.shortlist import shortlist, texts_of
from muninn.text.salience import salience
from muninn.text.tokens import split_passages

Embed = Callable[[str], NDArray[np.float32]]
Rerank = Callable[[str, Sequence[str]], list[float] | None]

_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)


class History:
    """A message's `seq` is its position in the conversation."""

    def __init__(
        self,
        conversation: Conversation,
        embed_passage: Embed,
        embed_query: Embed,
        model: str = DEFAULT_MODEL,
        classifier: Classifier | None = None,
    ) -> None:
        """`model` is the identity of the embedder. `classifier` stands in for the one that suits it."""
        self._model, self._classifier = model, classifier or classifier_of(model)
        self.conversation, self._embed_passage, self._embed_query = conversation, embed_passage, embed_query
        self._now = conversation.now or _UNDATED
        self.ids = [message.id for message in conversation.messages]
        self.index = Index()
        rows = [self._row(*item) for item in enumerate(conversation.messages)]
        self.index.add(Segment.build(rows, self._classifier))
        self._records = {(0, row.seq): row.record for row in rows}

    def search(self, question: Question, weights: Weights, rerank: Rerank | None = None) -> Search:
        """With `rerank`, it is a deep one."""
        search = Search(text=question.text, reader=None, weights=weights, now=self._now, clock=0)
        search.vector = self._embed_query(text_to_embed([self.index], search))
        search.english_vectors, search.cosine_scale = DEFAULT_MODEL in self._model, cosine_scale(self._model)
        search.classifier = self._classifier
        search.deep = rerank is not None
        if rerank and (texts := texts_of(shortlist([self.index], search), self._records)):
            search.readings = dict(zip(texts, rerank(search.text, [*texts.values()]) or (), strict=False))
        return search

    def example(self, question: Question, weights: Weights, rerank: Rerank | None = None) -> Example | None:
        candidates = find_candidates([self.index], self.search(question, weights, rerank))
        if candidates is None:
            return None
        evidence = set(question.evidence)
        found = np.array([self.ids[seq] in evidence for seq in candidates.columns[Column.SEQ]])
        return example_of(dict(zip(*weigh(candidates), strict=True)), weights, found / (len(evidence) or 1))

    def ask(
        self, question: Question, weights: Weights, limit: int = 10, rerank: Rerank | None = None
    ) -> Outcome:
        matches = rank([self.index], replace(self.search(question, weights, rerank), limit=limit)).matches
        hits = tuple(self.ids[match.seq] for match in matches)
        weak = frozenset(self.ids[match.seq] for match in matches if match.weak)
        return Outcome(self.conversation.id, question, hits, weak)

    def _row(self, seq: int, message: Message) -> Row:
        spans = split_passages(message.text)
        vectors = quantize(np.array([self._embed_passage(message.text[start:end]) for start, end in spans]))
        fields: dict[str, Any] = {"at": self._now, "importance": salience(message.text), **message.fields()}
        record = Record(id=message.id, agent="fit", stored_at=self._now, **fields)
        return Row(0, seq, record, State("active", "standard", SHARED), Embedding(spans, vectors))
