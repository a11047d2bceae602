"""Binding a store to one embedding model, so that vectors of two models never meet."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from muninn.inference import spare_thread
from muninn.inference.embedder import Embedder, open_embedder
from muninn.inference.onnx import OnnxEmbedder
from muninn.model.caches import erasable_cache
from muninn.model.errors import Conflict, InvalidInput, Unavailable
from muninn.model.rows import Embedding, Vectors, quantize
from muninn.model.settings import MODEL_KEYS, EmbeddingSettings
from muninn.store.reader import Reader
from muninn.store.tables import tenants
from muninn.text.tokens import split_passages

_RECENT_QUERIES = 256
"""The vectors of this many queries are kept, since agents repeat theirs. They take under a megabyte."""
_LONGEST_KEPT = 2000
"""A longer query is seldom repeated, and its text would take more room than its vector."""


@dataclass(frozen=True, eq=False)
class Model:
    """An embedder that suits the store."""

    embedder: Embedder
    settings: EmbeddingSettings
    dimension: int | None
    """Of the store's vectors, once it has any."""

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        spans = [split_passages(text) for text in texts]
        passages = [text[start:end] for text, own in zip(texts, spans, strict=True) for start, end in own]
        vectors = quantize(self.embedder.embed(passages))
        self.check_size(vectors.shape[1], "the embedder's vectors have")
        ends = accumulate(map(len, spans))
        return [Embedding(own, vectors[end - len(own) : end]) for own, end in zip(spans, ends, strict=True)]

    def embed_query(self, text: str) -> Vectors:
        vector = self.embedder.embed_query(text)
        self.check_size(len(vector), "the embedder's vectors have")
        return vector

    def embedding_of(self, text: str, vector: Sequence[float] | None) -> Embedding:
        """Without running the model. The caller's one vector stands for every passage."""
        spans = split_passages(text)
        if vector is None:
            return Embedding(spans, None)
        self.check_given(vector)
        return Embedding(spans, quantize(np.array([vector], np.float32)).repeat(len(spans), axis=0))

    def check_given(self, vector: Sequence[float]) -> None:
        if len(vector) != (dimension := self.dimension or self.embedder.dimension):
            raise InvalidInput(
                f"vector has {len(vector)} numbers, and this store's vectors have {dimension} "
                f"({self.embedder.identity}). For a store of your own vectors, set embedding.provider to "
                "'none' and embedding.dimension to their size."
            )

    def check_size(self, size: int, subject: str) -> None:
        if self.dimension not in (None, size):
            raise Conflict(
                f"This store's vectors have {self.dimension} numbers, but {subject} {size}. "
                "If the model has changed, run `muninn reembed`."
            )

    def description(self, dimension: int | None) -> str:
        chosen = self.settings.model_dump(include={"provider", *MODEL_KEYS}, exclude_unset=True)
        described = {"identity": self.embedder.identity, "dimension": dimension, "settings": chosen}
        return json.dumps(described | ({"commit": self.commit} if self.commit else {}))

    @property
    def commit(self) -> str | None:
        return self.embedder.commit if isinstance(self.embedder, OnnxEmbedder) else None

    def confirm(self, writer: Reader, embeddings: Sequence[Embedding]) -> int:
        """Inside a write: bind the store to this model or check that it still is. Returns the generation."""
        size = next((each.vectors.shape[1] for each in embeddings if each.vectors is not None), None)
        description, generation = tenants.current_model(writer)
        stored = parse(description)
        if not stored or (size and not stored["dimension"] and stored["identity"] == self.embedder.identity):
            tenants.describe_model(writer, description, self.description(size))
            description, generation = tenants.current_model(writer)
            stored = parse(description)
        if stored["identity"] != self.embedder.identity or size not in (None, stored["dimension"]):
            raise _mismatch(stored["identity"], self.embedder.identity)
        if self.commit and stored.get("commit") not in (None, self.commit):
            raise Conflict(
                "Another process has just bound the store to another commit of the model. Try again."
            )
        return generation


class Binding:
    """Finds the `Model` for what a store says of itself."""

    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        self._embedder = open_embedder(settings)
        self._models: dict[str | None, Model] = {}
        self._in_use: Model | None = None
        self._recent = erasable_cache(_RECENT_QUERIES)(lambda model, text, *_: model.embed_query(text))

    def start_query(
        self, model: Model, text: str, tenant: str, generation: int
    ) -> Callable[[], Vectors | None]:
        """Begin to embed a query, and return a function that waits for its vector.

        There is none if the store takes given vectors, or if a remote embedder is down. Recent vectors are kept,
        for each tenant apart, lest a quick answer tell what another has asked.
        """

        def embed() -> Vectors | None:
            try:
                is_kept = len(text) <= _LONGEST_KEPT
                vector = self._recent(model, text, tenant, generation) if is_kept else model.embed_query(text)
            except Unavailable:
                if model.embedder.remote:
                    return None
                raise
            self._in_use = model
            return vector

        if not (text and model.embedder.computes):
            return lambda: None
        # The first query may have to download the model, which belongs in the thread that Ctrl-C reaches.
        return spare_thread.start(embed) if model is self._in_use else embed

    def model(self, description: str | None) -> Model:
        """The configured model, which must be the store's. With none configured, the store's own."""
        if (model := self._models.get(description)) is None:
            stored = parse(description)
            model = self.wanted(stored)
            if stored and model.embedder.identity != stored["identity"]:
                raise _mismatch(stored["identity"], model.embedder.identity)
            if stored.get("commit") not in (None, model.commit):
                model = replace(model, embedder=OnnxEmbedder(model.settings, stored["commit"]))
            model = self._models[description] = replace(model, dimension=stored.get("dimension"))
        return model

    def wanted(self, stored: dict[str, Any]) -> Model:
        """The model that the user wants, whether or not the store's vectors are its own."""
        remembered = stored.get("settings")
        # A store cannot send its users' text anywhere: a service is used only if they configured it.
        if self._settings.chosen or not remembered or remembered.get("provider") == "openai":
            return Model(self._embedder, self._settings, None)
        settings = EmbeddingSettings(threads=self._settings.threads, **remembered)
        return Model(open_embedder(settings), settings, None)


@lru_cache(maxsize=32)
def parse(description: str | None) -> dict[str, Any]:
    return json.loads(description) if description else {}


def _mismatch(stored: str, configured: str) -> Conflict:
    return Conflict(
        f"This store's vectors come from {stored!r}, but the embedder is {configured!r}. Configure the store's "
        "model again, or run `muninn reembed` to re-embed the store with the new one."
    )
