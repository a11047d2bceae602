"""What turns text into vectors, and the choice of one."""

from collections.abc import Sequence
from typing import Protocol

from muninn.inference.onnx import OnnxEmbedder
from muninn.inference.remote import RemoteEmbedder
from muninn.model.errors import InvalidInput
from muninn.model.rows import Vectors
from muninn.model.settings import EmbeddingSettings


class Embedder(Protocol):
    """Safe across threads and after a fork.

    A model or a service that is out of reach raises `Unavailable`; wrong settings raise `InvalidInput`.
    """

    @property
    def identity(self) -> str:
        """The name of the vector space. Getting it loads no model and uses no network."""

    @property
    def dimension(self) -> int:
        """The size of a vector. Unless it is configured or well known, this runs the model."""

    @property
    def remote(self) -> bool:
        """Whether text leaves this process."""

    @property
    def computes(self) -> bool:
        """False when callers give their own vectors; `embed` and `embed_query` then raise."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each text to be stored. Text past the model's limit is left out."""

    def embed_query(self, text: str) -> Vectors:
        """The one vector, of length 1, of a question."""


class GivenVectors:
    """Stands in for an embedder when callers compute their own vectors."""

    remote = False
    computes = False

    def __init__(self, dimension: int, label: str | None) -> None:
        self.dimension = dimension
        self.identity = f"none:{label or 'given'} dimension={dimension}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        raise InvalidInput(f"embedding.provider is 'none', so pass vector= with {self.dimension} numbers.")

    def embed_query(self, text: str) -> Vectors:
        return self.embed([text])


def open_embedder(settings: EmbeddingSettings) -> Embedder:
    """The embedder that `settings` describe. Nothing is imported, downloaded or loaded until it is used."""
    if settings.provider == "onnx":
        return OnnxEmbedder(settings)
    if settings.provider == "openai":
        return RemoteEmbedder(settings)
    assert settings.dimension is not None
    return GivenVectors(settings.dimension, settings.model)
