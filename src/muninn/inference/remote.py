"""Embedding by an OpenAI-compatible service."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from pydantic import ValidationError

from muninn.inference.endpoint import Endpoint, TooLong
from muninn.model.errors import InvalidInput
from muninn.model.inputs import encodable
from muninn.model.records import Frozen
from muninn.model.rows import Vectors, space_name
from muninn.model.settings import EmbeddingSettings

_DEFAULT_MODEL = "text-embedding-3-small"
_SHORTENABLE = {"text-embedding-3-small": 1536, "text-embedding-3-large": 3072}
"""The models that take a `dimensions` argument, and their full sizes. Others refuse it."""

# OpenAI's limits are in tokens, and no token is shorter than a byte.
_TEXT_BYTES = 8191
_REQUEST_BYTES = 300_000

_SHORTEST_CUT = 64
"""Characters. A service that refuses so few has another fault than the text's length."""

_OPENAI_BATCH = 512
"""Texts in one request to OpenAI. It allows more, but a failed request is sent again whole."""
_OTHER_BATCH = 32
"""Self-hosted services often take no more."""


class _Item(Frozen):
    embedding: list[float]
    index: int = 0


class _Reply(Frozen):
    data: list[_Item]


class RemoteEmbedder:
    remote = True
    computes = True

    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings, "embedding")
        self._model = settings.model or _DEFAULT_MODEL
        full_size = _SHORTENABLE.get(self._model.removeprefix("openai/"))
        self._dimension = settings.dimension or full_size
        self._shortened = self._dimension if full_size and self._dimension != full_size else None
        self.identity = space_name(
            f"openai:{self._model}",
            dimension=self._shortened,
            max_length=settings.max_length,
            query_prefix=settings.query_prefix or None,
            passage_prefix=settings.passage_prefix or None,
        )

    @property
    def dimension(self) -> int:
        return self._dimension or len(self.embed_query("a"))

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimension), np.float32)
        inputs = [self._input(self._settings.passage_prefix, text) for text in texts]
        return np.concatenate([self._request(batch) for batch in self._batches(inputs)])

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._request([self._input(self._settings.query_prefix, text)])[0]
        return vector

    def _input(self, prefix: str | None, text: str) -> str:
        data = encodable((prefix or "") + text).encode()[: self._settings.max_length or _TEXT_BYTES]
        return data.decode(errors="ignore") or " "  # OpenAI refuses an empty text.

    def _batches(self, inputs: list[str]) -> Iterator[list[str]]:
        most = self._settings.batch_size or (_OTHER_BATCH if self._settings.base_url else _OPENAI_BATCH)
        batch: list[str] = []
        total = 0
        for text in inputs:
            size = len(text.encode())
            if batch and (len(batch) == most or total + size > _REQUEST_BYTES):
                yield batch
                batch, total = [], 0
            batch.append(text)
            total += size
        yield batch

    def _request(self, batch: list[str]) -> Vectors:
        """Embed one batch.

        Self-hosted models often read only 512 tokens, and their servers refuse a longer text rather than cut it.
        """
        try:
            return self._post(batch)
        except TooLong:
            if half := len(batch) // 2:
                return np.concatenate([self._request(batch[:half]), self._request(batch[half:])])
            if len(text := batch[0]) <= _SHORTEST_CUT:
                raise
            return self._request([text[: len(text) // 2]])

    def _post(self, batch: list[str]) -> Vectors:
        body: dict[str, object] = {"model": self._model, "input": batch, "encoding_format": "float"}
        if self._shortened:
            body["dimensions"] = self._shortened
        vectors = self._endpoint.post("/embeddings", body, partial(_parse, count=len(batch)))
        self._dimension = self._dimension or vectors.shape[1]
        if vectors.shape[1] != self._dimension:
            raise InvalidInput(
                f"The model {self._model!r} gave vectors of {vectors.shape[1]} numbers, "
                f"not {self._dimension}. Check embedding.model and embedding.dimension."
            )
        return vectors


def _parse(reply: bytes, count: int) -> Vectors:
    try:
        items = _Reply.model_validate_json(reply).data
    except ValidationError:
        raise ValueError("it is not a list of embeddings") from None
    if len(items) != count:
        raise ValueError(f"it has {len(items)} vectors for {count} texts")
    if any(item.index for item in items):  # Some services number nothing, and keep the order.
        items = sorted(items, key=lambda item: item.index)
        if [item.index for item in items] != list(range(count)):
            raise ValueError("its vectors are not numbered one for each text")
    if len({len(item.embedding) for item in items}) != 1:
        raise ValueError("its vectors differ in size")
    vectors = np.array([item.embedding for item in items])
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.all((lengths > 0) & np.isfinite(lengths)):
        raise ValueError("a vector is zero or not finite")
    unit: Vectors = (vectors / lengths).astype(np.float32)
    return unit
