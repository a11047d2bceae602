"""The vectors of an index's passages: what a search asks of them, and the exact scan."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import simsimd  # Not numkong or usearch: either takes the base install far over 300 MB.
from numpy.typing import NDArray

from muninn.model.errors import InvalidInput
from muninn.model.rows import Embedding
from muninn.search.columns import Column, Floats, Ints, Mask, Passage

UNMEASURED = np.float32(-2)
"""Stands for a cosine that is not known, and is below all that are."""


class Among(NamedTuple):
    """Some rows of an index, with its two tables."""

    table: Ints
    passages: Ints
    rows: Ints


class VectorIndex(Protocol):
    """Vectors by passage. One with no vector has a cosine of 0 with everything."""

    exact: bool
    """Whether `cosines` measures every passage."""

    @property
    def nbytes(self) -> int: ...

    def put(self, start: int, vectors: NDArray[np.int8]) -> None: ...

    def clear(self, start: int, end: int) -> None: ...

    def lacking(self, size: int) -> Mask:
        """Which of the first `size` passages have no vector."""

    def cosines(self, query: NDArray[np.int8], among: Among, count: int) -> Floats:
        """By passage. Those of the `count` nearest of these rows are measured; any other may be `UNMEASURED`."""

    def measure(self, query: NDArray[np.int8], among: Among, cosines: Floats) -> None:
        """Fill in what `cosines` lacks of these rows."""

    def first_of(self, among: Among, width: int) -> NDArray[np.int8]:
        """The vector of each row's first passage, or zeros."""


def fit_to_passages(embedding: Embedding, passages: Ints) -> NDArray[np.int8]:
    """For each of a row's passages, the vector of the span that holds its middle."""
    assert embedding.vectors is not None
    if len(embedding.spans) == passages.shape[1] == 1:
        return embedding.vectors
    middles = (passages[Passage.START] + passages[Passage.END]) // 2
    spans = np.searchsorted([start for start, _ in embedding.spans[1:]], middles, side="right")
    fitted: NDArray[np.int8] = embedding.vectors[spans]
    return fitted


def stack_vectors(embeddings: Sequence[Embedding]) -> NDArray[np.int8]:
    """One vector a span, with zeros for the spans that have none."""
    widths = {one.vectors.shape[1] for one in embeddings if one.vectors is not None}
    stacked = np.zeros((sum(len(one.spans) for one in embeddings), max(widths, default=0)), np.int8)
    start = 0
    for spans, vectors in embeddings:
        if vectors is not None:
            _check_width(vectors.shape[1], stacked.shape[1])
            stacked[start : start + len(spans)] = vectors
        start += len(spans)
    return stacked


class Vectors:
    """The `VectorIndex` that holds every vector in RAM. A passage with no vector has zeros."""

    exact = True

    def __init__(self) -> None:
        self.matrix = np.zeros((0, 0), np.int8)
        self.scale = np.zeros(0, np.float32)
        """One over each vector's length, or 0."""

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes + self.scale.nbytes

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end, width = start + len(vectors), vectors.shape[1]
        if width and self.matrix.shape[1]:
            _check_width(width, self.matrix.shape[1])
        self._reserve(end, max(width, self.matrix.shape[1]))
        if width and len(vectors):
            self.matrix[start:end] = vectors
            squares = np.asarray(simsimd.dot(self.matrix[start:end], self.matrix[start:end]), np.float64)
            self.scale[start:end] = (squares > 0) / np.sqrt(np.maximum(squares, 1))

    def clear(self, start: int, end: int) -> None:
        self.matrix[start:end] = self.scale[start:end] = 0

    def lacking(self, size: int) -> Mask:
        lacks: Mask = self.scale[:size] == 0
        return lacks

    def cosines(self, query: NDArray[np.int8], among: Among, count: int) -> Floats:
        return self.scan(query, among.passages.shape[1])

    def measure(self, query: NDArray[np.int8], among: Among, cosines: Floats) -> None:
        if cosines.min(initial=0) == UNMEASURED:
            cosines[:] = self.scan(query, len(cosines))

    def first_of(self, among: Among, width: int) -> NDArray[np.int8]:
        if not self.matrix.shape[1]:
            return np.zeros((len(among.rows), width), np.int8)
        return self.matrix.take(among.table[Column.FIRST_PASSAGE].take(among.rows), axis=0)

    def scan(self, query: NDArray[np.int8], size: int) -> Floats:
        """The cosine of `query` with each of the first `size` passages."""
        if not (size and self.matrix.shape[1]):
            return np.zeros(size, np.float32)
        _check_width(len(query), self.matrix.shape[1])
        # Never pass simsimd `out=`: each such call drops a reference to None, until Python 3.11 aborts.
        cosines: Floats = np.asarray(simsimd.dot(self.matrix[:size], query, out_dtype="float32"))
        cosines *= self.scale[:size]
        cosines *= 1 / (float(np.linalg.norm(query)) or 1)
        return cosines

    def _reserve(self, size: int, width: int) -> None:
        held, held_width = self.matrix.shape
        if size > held or width > held_width:
            capacity = max(held, size + size // 2)
            matrix, scale = np.zeros((capacity, width), np.int8), np.zeros(capacity, np.float32)
            matrix[:held, :held_width], scale[:held] = self.matrix, self.scale
            self.matrix, self.scale = matrix, scale


def _check_width(given: int, held: int) -> None:
    if given != held:
        raise InvalidInput(f"vector: it has {given} dimensions, but the stored ones have {held}.")
