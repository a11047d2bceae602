"""The vectors of an index's passages: what a search asks of them, and the index that holds them in RAM."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
import simsimd  # Not numkong or usearch: either takes the base install far over 300 MB.
from numpy.typing import NDArray

from muninn.model.errors import InvalidInput
from muninn.model.rows import Embedding
from muninn.search.indexing.columns import Floats, Ints, Mask, Passage, distinct, resident, with_room
from muninn.search.large import hnsw
from muninn.search.large.hnsw import Builder, Hnsw
from muninn.search.large.sketch import Sketch, least

_BLOCK = 1 << 18
"""Passages in one allocation. A block of this size never moves, so a graph can point into it."""
_RESCORED, _LEAST_SHARE = 2, 400
"""The sketch proposes this many times as many passages as are asked for, and at least one in this many."""
_TELLING, _MOST_LATE = 48, 5
"""The sketch is trusted if, of this many nearest, it put at most so many in the worse half of its proposals."""
_SPARSE = 3
"""A filter that passes less than one passage in this many is served from a list of them, and by no graph."""
_GRAPH_LAG = 8
"""A graph serves once it lacks less than one passage in this many."""


class Tables(NamedTuple):
    """Those of an index."""

    rows: Ints
    passages: Ints


class VectorIndex(Protocol):
    """Vectors by passage. One with no vector has a cosine of 0 with everything."""

    reach: int
    """How many passages a search can afford to measure for each of its leads."""

    @property
    def nbytes(self) -> int: ...

    def put(self, start: int, vectors: NDArray[np.int8]) -> None: ...

    def clear(self, start: int, end: int) -> None: ...

    def lacking(self, passages: Ints | slice) -> Mask:
        """Which of them have no vector."""

    def nearest(self, query: NDArray[np.int8], tables: Tables, allowed: Mask | Ints, count: int) -> Ints:
        """About `count` of the passages that are allowed: all, or nearly all, of the nearest."""

    def measure(self, query: NDArray[np.int8], tables: Tables, passages: Ints | None) -> Floats:
        """Their cosines with `query`. None stands for all passages."""

    def read(self, tables: Tables, passages: Ints, width: int) -> NDArray[np.int8]:
        """Their vectors, or zeros."""


def squared_lengths(vectors: NDArray[np.int8]) -> Floats:
    return np.asarray(simsimd.dot(vectors, vectors), np.float64)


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

    reach = 1000

    def __init__(self, builder: Builder | None = None) -> None:
        self.size = self.searches = 0
        self.scale = np.zeros(0, np.float32)
        """One over each vector's length, or 0."""
        self.graph: Hnsw | None = None
        self._width = 0
        self._blocks: list[NDArray[np.int8]] = []
        self._sketch: Sketch | None = None
        self._builder = builder

    @property
    def nbytes(self) -> int:
        """With the sketch and the graph that it may get, since they come between two writes."""
        graph = hnsw.BYTES_PER_PASSAGE if self._builder and self._builder.serves(self.size) else 0
        return resident(self.size) * (self._width + 4) + self.size * (self._width // 8 + graph)

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end, width = start + len(vectors), vectors.shape[1]
        self._width = self._width or width
        _check_width(width or self._width, self._width)
        self._reserve(end)
        for at, part in self._parts(start, end) if width else ():
            part[:] = vectors[at - start : at - start + len(part)]
            squares = squared_lengths(part)
            self.scale[at : at + len(part)] = (squares > 0) / np.sqrt(np.maximum(squares, 1))
        self._changed(start, min(end, self.size), removed=False)
        self.size = max(self.size, end)

    def clear(self, start: int, end: int) -> None:
        for _, part in self._parts(start, end := min(end, self.size)):
            part[:] = 0
        self.scale[start:end] = 0
        self._changed(start, end, removed=True)

    def lacking(self, passages: Ints | slice) -> Mask:
        lacks: Mask = self.scale[passages] == 0
        return lacks

    def take(self, passages: Ints) -> NDArray[np.int8]:
        if len(self._blocks) == 1:
            return self._blocks[0].take(passages, axis=0)
        if (passages[1:] < passages[:-1]).any():
            ascending = np.sort(passages)
            return self.take(ascending).take(ascending.searchsorted(passages), axis=0)
        taken = np.empty((len(passages), self._width), np.int8)
        bounds = passages.searchsorted(np.arange(len(self._blocks) + 1) * _BLOCK).tolist()
        for number, (start, end) in enumerate(pairwise(bounds)):
            self._blocks[number].take(passages[start:end] - number * _BLOCK, 0, taken[start:end], "clip")
        return taken

    def scan(self, query: NDArray[np.int8]) -> Floats:
        """The cosine of `query` with every passage."""
        return self._cosines(query, [part for _, part in self._parts(0, self.size)], self.scale[: self.size])

    def cosines(self, query: NDArray[np.int8], passages: Ints) -> Floats:
        parts = [self.take(passages)] if len(passages) and self._width else []
        return self._cosines(query, parts, self.scale.take(passages))

    def measure(self, query: NDArray[np.int8], tables: Tables, passages: Ints | None) -> Floats:
        return self.scan(query) if passages is None else self.cosines(query, passages)

    def read(self, tables: Tables, passages: Ints, width: int) -> NDArray[np.int8]:
        _check_width(width, self._width or width)
        return self.take(passages) if self._width else np.zeros((len(passages), width), np.int8)

    def nearest(self, query: NDArray[np.int8], tables: Tables, allowed: Mask | Ints, count: int) -> Ints:
        if not self._width:
            return np.empty(0, np.int64)
        _check_width(len(query), self._width)
        self.searches += 1
        masked = allowed.dtype == np.bool_
        if (np.count_nonzero(allowed) if masked else len(allowed)) * _SPARSE < self.size:
            return self._by_sketch(query, allowed.nonzero()[0] if masked else allowed, count)
        mask = allowed.astype(np.bool_, copy=False) if masked else np.zeros(self.size, np.bool_)
        if not masked:
            mask[allowed] = True
        found = self._by_graph(query, mask, count)
        return self._by_sketch(query, mask, count) if found is None else found

    def grow_graph(self) -> Iterator[None] | None:
        """The steps of the graph's next round, if one is due. Only this may be called without holding the index."""
        graph = self.graph
        if graph is None or self.size - graph.through < hnsw.ROUND:
            return None
        return graph.grow(next(self._parts(graph.through, graph.through + hnsw.ROUND))[1])

    def _by_graph(self, query: NDArray[np.int8], allowed: Mask, count: int) -> Ints | None:
        if not (self._builder and self._builder.serves(self.size) and self.searches >= hnsw.BUSY):
            return None
        if self.graph is None or self.graph.worn:
            self._reserve(_BLOCK)
            self.graph = Hnsw(self._blocks)
        if (lag := self.size - self.graph.through) >= hnsw.ROUND:
            self._builder.request(self)
        if lag * _GRAPH_LAG > self.size or not (proposed := self.graph.propose(query, count, self.size)):
            return None
        found, unlinked = (some[allowed.take(some)] for some in proposed)
        if len(found) * _SPARSE < count:  # The query's neighbourhood is mostly filtered out.
            return None
        return self._best(
            query, distinct(np.concatenate((found, self._by_sketch(query, unlinked, count)))), count
        )[0]

    def _by_sketch(self, query: NDArray[np.int8], among: Ints | Mask, count: int) -> Ints:
        """Measure those that are nearest by sign, and more until the signs prove to have been a good guide."""
        listed = None if among.dtype == np.bool_ else among.astype(np.int64, copy=False)
        mask = among.astype(np.bool_, copy=False) if listed is None else None
        total = int(np.count_nonzero(among)) if listed is None else len(listed)
        proposed, distances = max(_RESCORED * count, total // _LEAST_SHARE), None
        while proposed * _SPARSE < total:
            if distances is None:
                distances = self._sketched().distances(query, listed)
            chosen, worse = least(distances, mask, proposed)
            found, best = self._best(query, chosen if listed is None else listed.take(chosen), count)
            if np.count_nonzero(worse.take(best)) <= _MOST_LATE:
                return found
            proposed *= 4
        return self._best(query, among.nonzero()[0] if listed is None else listed, count)[0]

    def _best(self, query: NDArray[np.int8], passages: Ints, count: int) -> tuple[Ints, Ints]:
        """The `count` nearest of them, with any that tie; and the positions of the few very nearest."""
        many = len(passages) * _SPARSE > self.size
        cosines = self.scan(query).take(passages) if many else self.cosines(query, passages)
        if len(passages) <= max(count, _TELLING):
            return passages, np.arange(len(passages))
        ordered = np.sort(cosines) if len(cosines) < 8 * count else np.partition(cosines, (-count, -_TELLING))
        kept = (cosines >= ordered[-count]) & ~self.lacking(passages)  # which would all tie at 0
        return passages[kept], (cosines >= ordered[-_TELLING]).nonzero()[0]

    def _cosines(self, query: NDArray[np.int8], parts: list[NDArray[np.int8]], scale: Floats) -> Floats:
        if not parts:
            return np.zeros(len(scale), np.float32)
        _check_width(len(query), self._width)
        # Never pass simsimd `out=`: each such call drops a reference to None, until Python 3.11 aborts.
        dots = [np.asarray(simsimd.dot(part, query, out_dtype="float32")).ravel() for part in parts]
        cosines: Floats = dots[0] if len(dots) == 1 else np.concatenate(dots)
        cosines *= scale
        cosines *= 1 / (math.sqrt(squared_lengths(query)) or 1)
        return cosines

    def _sketched(self) -> Sketch:
        self._sketch = sketch = self._sketch or Sketch(self._width)
        for start in range(sketch.size, self.size, hnsw.ROUND):
            for at, part in self._parts(start, min(start + hnsw.ROUND, self.size)):
                sketch.put(at, part)
        return sketch

    def _changed(self, start: int, end: int, *, removed: bool) -> None:
        if self._sketch:
            for at, part in self._parts(start, min(end, self._sketch.size)):
                self._sketch.put(at, part)
        if self.graph:
            self.graph.note_change(start, end, removed=removed)

    def _parts(self, start: int, end: int) -> Iterator[tuple[int, NDArray[np.int8]]]:
        """Views of these passages' vectors, each with its first passage."""
        while start < end and self._width:
            number, offset = divmod(start, _BLOCK)
            part = self._blocks[number][offset : offset + end - start]
            yield start, part
            start += len(part)

    def _reserve(self, size: int) -> None:
        size, blocks = max(size, self.size), self._blocks
        self.scale = with_room(self.scale, self.size, size)
        if not self._width:
            return
        if not blocks or len(blocks[0]) < min(size, _BLOCK):
            first = np.zeros((min(size + size // 2, _BLOCK), self._width), np.int8)
            if blocks:
                first[: self.size] = blocks[0][: self.size]
            blocks[:1] = [first]
        while len(blocks) * _BLOCK < size:
            blocks.append(np.zeros((_BLOCK, self._width), np.int8))


def _check_width(given: int, held: int) -> None:
    if given != held:
        raise InvalidInput(f"vector: it has {given} dimensions, but the stored ones have {held}.")
