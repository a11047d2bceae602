"""A labelled conversation as an index, with no store, for fitting to look at the ranker's steps."""

from collections.abc import Callable, Collection, Sequence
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
from muninn.search.columns import Column
from muninn.search.indexing.corpus import Corpus
from muninn.search.indexing.index import Filters, Index
from muninn.search.indexing.segment import Segment
from muninn.search.learned.models import Classifier, classifier_of
from muninn.search.ranking.candidates import Candidates
from muninn.search.ranking.query import parse, text_to_embed
from muninn.search.ranking.ranker import prepare, propose, score, weigh
from muninn.search.ranking.request import Embedder, ModelResults, Search
from muninn.search.ranking.reranking import best_candidates, texts_of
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
        self._embedder = Embedder(
            classifier or classifier_of(model), DEFAULT_MODEL in model, cosine_scale(model)
        )
        self.conversation, self._embed_passage, self._embed_query = conversation, embed_passage, embed_query
        self._now = conversation.now or _UNDATED
        self.ids = [message.id for message in conversation.messages]
        self.index = Index()
        rows = [self._row(*item) for item in enumerate(conversation.messages)]
        self.index.add(Segment.build(rows, self._embedder.classifier))
        self._records = {(0, row.seq): row.record for row in rows}

    def candidates(
        self,
        question: Question,
        weights: Weights,
        rerank: Rerank | None = None,
        *,
        use_vectors: bool = True,
        exclude: Collection[int] = (),
        limit: int = 10,
        tokens: int | None = None,
    ) -> Candidates | None:
        """What a search would score. With `rerank` it is a deep one. `exclude` has the seqs of rows to leave out."""
        filters = Filters(reader=None, clock=0, exclude={(self.index.space, seq) for seq in exclude})
        search = Search(
            query=parse(question.text, self._now),
            filters=filters,
            weights=weights,
            embedder=self._embedder,
            limit=limit,
            deep=rerank is not None,
            tokens=tokens,
        )
        prepared = prepare(Corpus([self.index], filters), search)
        meant = (
            question.text if weights.profile == "classic" else text_to_embed(prepared.corpus, question.text)
        )
        models = ModelResults(self._embed_query(meant) if use_vectors else None)
        found = propose(prepared, models)
        if rerank and (texts := texts_of(best_candidates(found), self._records)):
            scores = dict(zip(texts, rerank(question.text, [*texts.values()]) or (), strict=False))
            return propose(prepared, models._replace(rerank_scores=scores))
        return found

    def example(self, question: Question, weights: Weights, rerank: Rerank | None = None) -> Example | None:
        candidates = self.candidates(question, weights, rerank)
        if candidates is None:
            return None
        evidence = set(question.evidence)
        found = np.array([self.ids[seq] in evidence for seq in candidates.columns[Column.SEQ]])
        return example_of(dict(zip(*weigh(candidates), strict=True)), weights, found / (len(evidence) or 1))

    def ask(
        self, question: Question, weights: Weights, limit: int = 10, rerank: Rerank | None = None
    ) -> Outcome:
        matches = score(self.candidates(question, weights, rerank, limit=limit)).matches
        hits = tuple(self.ids[match.place[1]] for match in matches)
        weak = frozenset(hit for hit, match in zip(hits, matches, strict=True) if match.weak)
        return Outcome(self.conversation.id, question, hits, weak)

    def _row(self, seq: int, message: Message) -> Row:
        spans = split_passages(message.text)
        vectors = quantize(np.array([self._embed_passage(message.text[start:end]) for start, end in spans]))
        fields: dict[str, Any] = {"at": self._now, "importance": salience(message.text), **message.fields()}
        record = Record(id=message.id, agent="fit", stored_at=self._now, **fields)
        return Row(0, seq, record, State("active", "standard", SHARED), Embedding(spans, vectors))
