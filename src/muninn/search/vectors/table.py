"""Where the vectors of an index's passages are kept, and how their cosines with a query are measured."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
import simsimd  # Not numkong or usearch: either takes the base install far over 300 MB.
from numpy.typing import NDArray

from muninn.model.errors import InvalidInput
from muninn.model.rows import Embedding
from muninn.search.columns import Floats, Ints, Mask, Passage, Tables, resident, with_room
from muninn.store.reader import Reader

BLOCK = 1 << 18
"""The passages in one allocation. A block of this size never moves, so an HNSW index can point into it."""


class VectorStore(Protocol):
    """Has a vector for each passage of an index. A passage with none has a cosine of 0 with everything."""

    @property
    def depth(self) -> int:
        """How many passages a search can afford to measure, for each way in which it shortlists them."""

    @property
    def first_in_memory(self) -> int:
        """The vectors of the passages before this one are not in this process."""

    @property
    def nbytes(self) -> int: ...

    def put(self, start: int, vectors: NDArray[np.int8]) -> None: ...

    def clear(self, start: int, end: int) -> None: ...

    def release(self, reader: Reader, tables: Tables) -> object:
        """Free the vectors that need not stay in this process."""

    def lacking(self, passages: Ints | slice) -> Mask:
        """Which of these passages have no vector."""

    def cosines(self, query: NDArray[np.int8], tables: Tables, passages: Ints) -> Floats: ...

    def scan(self, query: NDArray[np.int8], tables: Tables) -> Floats:
        """The cosine of `query` with every passage."""

    def read(self, tables: Tables, passages: Ints, width: int) -> NDArray[np.int8]:
        """The vectors of these passages, with zeros for those that have none."""


class Change(NamedTuple):
    """The vectors of a range of passages were replaced or removed."""

    start: int
    end: int
    removed: bool


class VectorTable:
    """The `VectorStore` that holds every vector in RAM. It has no use for the index's tables."""

    depth = 1000
    first_in_memory = 0

    def __init__(self) -> None:
        self.size = self.width = 0
        self.blocks: list[NDArray[np.int8]] = []
        self.changes: list[Change] = []
        """What is derived from the vectors catches up from this list."""
        self._scale = np.zeros(0, np.float32)
        """One over each vector's length, or 0 for a passage with no vector."""

    @property
    def nbytes(self) -> int:
        return resident(self.size) * (self.width + 4)

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end, width = start + len(vectors), vectors.shape[1]
        self.width = self.width or width
        self.check_width(width or self.width)
        self.reserve(end)
        for at, part in self.parts(start, end) if width else ():
            part[:] = vectors[at - start : at - start + len(part)]
            squares = _squared_lengths(part)
            self._scale[at : at + len(part)] = (squares > 0) / np.sqrt(np.maximum(squares, 1))
        if start < self.size:
            self.changes.append(Change(start, min(end, self.size), removed=False))
        self.size = max(self.size, end)

    def clear(self, start: int, end: int) -> None:
        for _, part in self.parts(start, end := min(end, self.size)):
            part[:] = 0
        self._scale[start:end] = 0
        self.changes.append(Change(start, end, removed=True))

    def release(self, reader: Reader, tables: Tables) -> None:
        """All of them stay."""

    def lacking(self, passages: Ints | slice) -> Mask:
        lacks: Mask = self._scale[passages] == 0
        return lacks

    def scan(self, query: NDArray[np.int8], tables: Tables | None = None) -> Floats:
        return self._cosines(query, [part for _, part in self.parts(0, self.size)], self._scale[: self.size])

    def cosines(self, query: NDArray[np.int8], tables: Tables | None, passages: Ints) -> Floats:
        parts = [self.take(passages)] if len(passages) and self.width else []
        return self._cosines(query, parts, self._scale.take(passages))

    def read(self, tables: Tables, passages: Ints, width: int) -> NDArray[np.int8]:
        self.check_width(width)
        return self.take(passages) if self.width else np.zeros((len(passages), width), np.int8)

    def take(self, passages: Ints) -> NDArray[np.int8]:
        if len(self.blocks) == 1:
            return self.blocks[0].take(passages, axis=0)
        if (passages[1:] < passages[:-1]).any():
            ascending = np.sort(passages)
            return self.take(ascending).take(ascending.searchsorted(passages), axis=0)
        taken = np.empty((len(passages), self.width), np.int8)
        bounds = passages.searchsorted(np.arange(len(self.blocks) + 1) * BLOCK).tolist()
        for number, (start, end) in enumerate(pairwise(bounds)):
            self.blocks[number].take(passages[start:end] - number * BLOCK, 0, taken[start:end], "clip")
        return taken

    def parts(self, start: int, end: int) -> Iterator[tuple[int, NDArray[np.int8]]]:
        """Views of the vectors of a range of passages, each with the number of its first passage."""
        while start < end and self.width:
            number, offset = divmod(start, BLOCK)
            part = self.blocks[number][offset : offset + end - start]
            yield start, part
            start += len(part)

    def reserve(self, size: int) -> None:
        size, blocks = max(size, self.size), self.blocks
        self._scale = with_room(self._scale, self.size, size)
        if not self.width:
            return
        if not blocks or len(blocks[0]) < min(size, BLOCK):
            first = np.zeros((min(size + size // 2, BLOCK), self.width), np.int8)
            if blocks:
                first[: self.size] = blocks[0][: self.size]
            blocks[:1] = [first]
        while len(blocks) * BLOCK < size:
            blocks.append(np.zeros((BLOCK, self.width), np.int8))

    def check_width(self, given: int) -> None:
        _check_width(given, self.width or given)

    def _cosines(self, query: NDArray[np.int8], parts: list[NDArray[np.int8]], scale: Floats) -> Floats:
        if not parts:
            return np.zeros(len(scale), np.float32)
        self.check_width(len(query))
        # Never pass simsimd `out=`: each such call drops a reference to None, until Python 3.11 aborts.
        dots = [np.asarray(simsimd.dot(part, query, out_dtype="float32")).ravel() for part in parts]
        cosines: Floats = dots[0] if len(dots) == 1 else np.concatenate(dots)
        cosines *= scale
        cosines *= 1 / (math.sqrt(_squared_lengths(query)) or 1)
        return cosines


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
    """One vector for each span, with zeros for the spans that have none."""
    widths = {one.vectors.shape[1] for one in embeddings if one.vectors is not None}
    stacked = np.zeros((sum(len(one.spans) for one in embeddings), max(widths, default=0)), np.int8)
    start = 0
    for spans, vectors in embeddings:
        if vectors is not None:
            _check_width(vectors.shape[1], stacked.shape[1])
            stacked[start : start + len(spans)] = vectors
        start += len(spans)
    return stacked


def _squared_lengths(vectors: NDArray[np.int8]) -> Floats:
    return np.asarray(simsimd.dot(vectors, vectors), np.float64)


def _check_width(given: int, held: int) -> None:
    if given != held:
        raise InvalidInput(f"vector: it has {given} dimensions, but the stored ones have {held}.")
