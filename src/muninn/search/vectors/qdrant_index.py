"""The vector index of a space that is too large for RAM.

Qdrant only proposes rows. Which rows may be found is decided here, and every cosine comes from the store.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from muninn.model.errors import InvalidInput, Unavailable, missing_extra
from muninn.model.settings import Settings
from muninn.search.columns import Column, Floats, Ints, Mask, Passage, Tables, distinct, spread, with_room
from muninn.search.vectors.proposers import Allowed, nearest_among
from muninn.search.vectors.table import VectorTable, fit_to_passages
from muninn.store.reader import Reader
from muninn.store.tables import qdrant_feeds
from muninn.store.tables.qdrant_feeds import Feed

if TYPE_CHECKING:
    from muninn.search.vectors.qdrant import Qdrant

_log = logging.getLogger("muninn")

MOST_LISTED = 10_000
"""One filter names at most this many rows, to stay within what Qdrant's strict mode allows."""
MOST_ASKED = 1000
"""One answer has at most this many points, for the same reason."""
MOST_READ = 2048
"""A search reads at most this many rows from the store because neither Qdrant nor RAM has their vectors."""
_OPEN_TRIES = 3
"""A query that does not name the wanted rows is tried this often before they are named."""
_WORTH_FEEDING = 1024
"""A backlog of this many rows wakes upkeep. It is what upkeep sends in one step."""


class QdrantService:
    """The Qdrant that the settings name. Its client takes a second to import, and so waits until it is needed."""

    def __init__(self, settings: Settings, wake_upkeep: Callable[[], None]) -> None:
        if find_spec("qdrant_client") is None:
            raise InvalidInput(str(missing_extra("qdrant.url", "qdrant")))
        if (
            settings.encryption.key or settings.encryption.key_command
        ) and not settings.qdrant.allow_plain_vectors:
            raise InvalidInput(
                "This store is encrypted, but Qdrant would hold its vectors in the clear, and much of a text can "
                "be recovered from its vector. Remove qdrant.url, or set qdrant.allow_plain_vectors."
            )
        self.settings = settings.qdrant
        self.wake_upkeep = wake_upkeep
        """Asks upkeep to feed Qdrant soon."""

    @cached_property
    def qdrant(self) -> "Qdrant":
        from muninn.search.vectors.qdrant import Qdrant

        return Qdrant(self.settings)

    def is_sound(self, reader: Reader, feed: Feed) -> bool:
        """False if Qdrant has lost what it was sent, or has followed a log that a restore has since undone."""
        mark = self.qdrant.mark(feed) if feed.seq > 0 else None
        return (
            mark is not None
            and mark[0] >= feed.seq
            and qdrant_feeds.hash_at(reader, feed.space, mark[0]) == mark[1]
        )

    def close(self) -> None:
        if "qdrant" in vars(self):
            self.qdrant.close()


class QdrantVectors:
    """A `VectorStore` that holds only the newest vectors, until Qdrant has them too. It is also their `Proposer`."""

    depth = 150
    """It is small, since each vector that is measured must be read from the store."""

    def __init__(
        self, service: QdrantService, reader: Callable[[], Reader], space: int, generation: int
    ) -> None:
        self._service, self._reader, self._space, self._generation = service, reader, space, generation
        self._has_vector = np.zeros(0, np.bool_)
        self._newest = VectorTable()
        """Its first passage is the index's `first_in_memory`."""
        self.first_in_memory = self._size = 0

    @property
    def nbytes(self) -> int:
        return self._newest.nbytes + self._has_vector.nbytes

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end, first = start + len(vectors), max(start, self.first_in_memory)
        self._has_vector = with_room(self._has_vector, self._size, end)
        self._has_vector[start:end] = vectors.any(axis=1)
        self._size = max(self._size, end)
        if end > first:
            self._newest.put(first - self.first_in_memory, vectors[first - start :])

    def clear(self, start: int, end: int) -> None:
        self._has_vector[start:end] = False
        self._newest.clear(max(start - self.first_in_memory, 0), max(end - self.first_in_memory, 0))

    def lacking(self, passages: Ints | slice) -> Mask:
        return ~self._has_vector[passages]

    def release(self, reader: Reader, tables: Tables) -> Feed | None:
        """Free the vectors that Qdrant has, and the oldest of a backlog that is too long. Returns the space's feed."""
        feed = qdrant_feeds.of(reader, self._space, self._generation)
        firsts, backlog = tables.rows[Column.FIRST_PASSAGE], self._service.settings.backlog
        row = int(tables.rows[Column.SEQ].searchsorted(feed.seq, side="right")) if feed else 0
        if len(firsts) - row >= _WORTH_FEEDING:
            self._service.wake_upkeep()
        if self._size - self.first_in_memory > backlog:
            row = max(row, int(firsts.searchsorted(self._size - backlog * 7 // 8)))
        first = int(firsts[row]) if row < len(firsts) else self._size
        if first > self.first_in_memory:
            kept = self._newest.take(np.arange(first, self._size) - self.first_in_memory)
            self._newest, self.first_in_memory = VectorTable(), first
            self._newest.put(0, kept)
        return feed

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints:
        first = self.first_in_memory
        (held,) = (allowed.mask[first:] & self._has_vector[first : self._size]).nonzero()
        return first + nearest_among(self._newest, query, held, count)[0]

    def remote_proposer(self, tables: Tables) -> "QdrantProposer | None":
        reader = self._reader()
        feed = self.release(reader, tables)
        if not self.first_in_memory:
            return None
        rows = tables.rows[:, : tables.rows[Column.FIRST_PASSAGE].searchsorted(self.first_in_memory)]
        late = qdrant_feeds.embedded_after(reader, self._space, feed.seq, MOST_READ + 1) if feed else []
        has_vector = self._has_vector.take(rows[Column.FIRST_PASSAGE])
        return QdrantProposer(self._service, reader, feed, rows, has_vector, late)

    def scan(self, query: NDArray[np.int8], tables: Tables) -> Floats:
        return self.cosines(query, tables, np.arange(self._size))

    def cosines(self, query: NDArray[np.int8], tables: Tables, passages: Ints) -> Floats:
        read = VectorTable()
        read.put(0, self.read(tables, passages, len(query)))
        return read.scan(query)

    def read(self, tables: Tables, passages: Ints, width: int) -> NDArray[np.int8]:
        vectors, held = np.zeros((len(passages), width), np.int8), passages >= self.first_in_memory
        vectors[held] = self._newest.read(tables, passages[held] - self.first_in_memory, width)
        (released,) = (~held & self._has_vector.take(passages)).nonzero()
        if len(rows := distinct(tables.passages[Passage.ROW].take(passages.take(released)))):
            columns = np.array([Column.SEQ, Column.FIRST_PASSAGE, Column.PASSAGES])
            seqs, firsts, counts = tables.rows[np.ix_(columns, rows)].tolist()
            stored = qdrant_feeds.embeddings(self._reader(), self._space, seqs, self._generation)
            fitted = [
                fit_to_passages(stored[seq], tables.passages[:, first : first + count])
                if seq in stored
                else np.zeros((count, width), np.int8)
                for seq, first, count in zip(seqs, firsts, counts, strict=True)
            ]
            order = spread(np.array(firsts), np.array(counts)).searchsorted(passages.take(released))
            vectors[released] = np.concatenate(fitted).take(order, axis=0)
        return vectors


@dataclass(frozen=True)
class QdrantProposer:
    """The `RemoteProposer` of one search. It reads only columns that never change, and so needs no lock."""

    service: QdrantService
    reader: Reader
    feed: Feed | None
    rows: Ints
    """The index's table, up to the first row whose vectors are in memory."""
    has_vector: Mask
    embedded_late: list[int]
    """The seqs of rows that were sent to Qdrant before they had their vectors."""
    nbytes = 0

    @property
    def last_seq(self) -> int:
        return self.rows.item(Column.SEQ, -1)

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints:
        qdrant, seqs = self.service.qdrant, self.rows[Column.SEQ]
        if not (self.feed and (sent := self._wanted(allowed) & (seqs <= self.feed.seq)).any()):
            return np.empty(0, np.int64)
        if not qdrant.breaker.allows():
            raise Unavailable("Qdrant failed a moment ago.")
        try:
            found = _nearest(qdrant, self.feed, query, seqs, sent, count)
            # Asked afterwards, this also shows a rebuild that began during the query.
            if not self.service.is_sound(self.reader, self.feed):
                raise Unavailable("Qdrant has lost vectors, which upkeep will send again.")
        except Unavailable as error:
            _log.warning("Recall goes by keywords where it lacks vectors: %s", error)
            self.service.wake_upkeep()
            raise
        return self._passages(seqs.searchsorted(found))

    def unsent(self, allowed: Allowed) -> tuple[Ints, bool]:
        seqs = self.rows[Column.SEQ]
        missing = (seqs > (self.feed.seq if self.feed else 0)) | np.isin(seqs, self.embedded_late)
        (rows,) = (self._wanted(allowed) & missing).nonzero()
        return self._passages(rows[-MOST_READ:]), max(len(rows), len(self.embedded_late)) <= MOST_READ

    def _wanted(self, allowed: Allowed) -> Mask:
        wanted: Mask = allowed.mask.take(self.rows[Column.FIRST_PASSAGE]) & self.has_vector
        return wanted

    def _passages(self, rows: Ints) -> Ints:
        return spread(self.rows[Column.FIRST_PASSAGE].take(rows), self.rows[Column.PASSAGES].take(rows))


def _nearest(
    qdrant: "Qdrant", feed: Feed, query: NDArray[np.int8], seqs: Ints, wanted: Mask, count: int
) -> list[int]:
    """Seqs that include those of the `count` nearest wanted rows.

    Metadata stays in the store, so a filter names rows: the unwanted ones, or else the wanted ones, in parts.
    """
    only, limit = seqs[wanted], min(2 * count, MOST_ASKED)
    between = int(only[0]), int(only[-1])
    others = seqs[~wanted & (seqs > between[0]) & (seqs < between[1])]
    if len(others) < len(only) or len(only) > MOST_LISTED:
        # With too many of both to name, the nearest of all may well include enough that are wanted.
        without, found = others.tolist() if len(others) <= MOST_LISTED else [], []
        for _ in range(_OPEN_TRIES):
            points = qdrant.nearest(feed, query, limit, between=between, without=without)
            rows = np.array([*dict.fromkeys(points)], np.int64)
            found += rows[np.isin(rows, only)].tolist()
            if len(found) >= count or len(points) < limit:
                return found[:count]
            without += rows.tolist()
            limit = MOST_ASKED
    parts = np.array_split(only, -(-len(only) // MOST_LISTED))
    return [seq for part in parts for seq in _nearest_of(qdrant, feed, query, part.tolist(), count)]


def _nearest_of(
    qdrant: "Qdrant", feed: Feed, query: NDArray[np.int8], only: list[int], count: int
) -> list[int]:
    """It asks again if the passages of a few long texts fill the answer."""
    found: dict[int, None] = {}
    limit = min(2 * count, MOST_ASKED)
    while only and len(found) < count:
        points = qdrant.nearest(feed, query, limit, between=(only[0], only[-1]), only=only)
        found |= dict.fromkeys(points)
        left = [seq for seq in only if seq not in found]
        only = left if len(points) == limit and len(left) < len(only) else []
    return [*found][:count]
