"""The vector index of a space that is too large for RAM.

Qdrant only proposes rows. Which rows may be found is decided here, and every cosine comes from the store.
"""

import logging
from collections.abc import Callable
from functools import cached_property, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from muninn.model.errors import InvalidInput, Unavailable, missing_extra
from muninn.model.settings import Settings
from muninn.search.indexing.columns import Column, Floats, Ints, Mask, Passage, distinct, spread
from muninn.search.indexing.vectors import Tables, Vectors, fit_to_passages
from muninn.search.large.network_calls import errand
from muninn.store.reader import Reader
from muninn.store.tables import qdrant_feeds
from muninn.store.tables.qdrant_feeds import Feed
from muninn.store.tables.spaces import Space

if TYPE_CHECKING:
    from muninn.search.large.qdrant import Qdrant

_log = logging.getLogger("muninn")

MOST_LISTED = 10_000
"""Rows named in one filter."""
MOST_ASKED = 1000
"""Points in one answer."""
MOST_READ = 2048
"""Rows that a search reads from the store because neither Qdrant nor RAM has their vectors."""
_OPEN_TRIES = 3
_WORTH_FEEDING = 1024


class Outside:
    """The Qdrant that the settings name. Its client takes a second to import, and so waits until it is needed."""

    def __init__(self, settings: Settings, wake: Callable[[], None]) -> None:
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
        self.wake = wake
        """Asks upkeep to feed Qdrant soon."""

    @cached_property
    def qdrant(self) -> "Qdrant":
        from muninn.search.large.qdrant import Qdrant

        return Qdrant(self.settings)

    def vectors(self, reader: Callable[[], Reader], space: Space, generation: int) -> "OutsideVectors | None":
        """An empty index for a space, if it is large enough."""
        large = space.seq >= self.settings.threshold
        return OutsideVectors(self, reader, space.id, generation) if large else None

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


class OutsideVectors:
    """A `VectorIndex` that holds only its *tail*: the newest vectors, until Qdrant has them too."""

    reach = 150

    def __init__(self, outside: Outside, reader: Callable[[], Reader], space: int, generation: int) -> None:
        self._outside, self._reader, self._space, self._generation = outside, reader, space, generation
        self._has_vector = np.zeros(0, np.bool_)
        self._tail = Vectors()
        self._start = self._end = 0
        """The passages of the tail."""
        self.impaired = False
        """A search has missed some vectors since this was last set to False."""

    @property
    def nbytes(self) -> int:
        return self._tail.nbytes + self._has_vector.nbytes

    def put(self, start: int, vectors: NDArray[np.int8]) -> None:
        end, early = start + len(vectors), max(self._start - start, 0)
        if end > len(self._has_vector):
            self._has_vector = np.pad(self._has_vector, (0, end + end // 2 - len(self._has_vector)))
        self._has_vector[start:end] = vectors.any(axis=1)
        self._end = max(self._end, end)
        if end > self._start:
            self._tail.put(start + early - self._start, vectors[early:])

    def clear(self, start: int, end: int) -> None:
        self._has_vector[start:end] = False
        self._tail.clear(max(start - self._start, 0), max(end - self._start, 0))

    def lacking(self, passages: Ints | slice) -> Mask:
        return ~self._has_vector[passages]

    def trim(self, reader: Reader, table: Ints) -> Feed | None:
        """Let go of what Qdrant has, and of the oldest of a tail that is too long. Returns the space's feed."""
        feed = qdrant_feeds.of(reader, self._space, self._generation)
        firsts, backlog = table[Column.FIRST_PASSAGE], self._outside.settings.backlog
        row = int(table[Column.SEQ].searchsorted(feed.seq, side="right")) if feed else 0
        if len(firsts) - row >= _WORTH_FEEDING:
            self._outside.wake()
        if self._end - self._start > backlog:
            row = max(row, int(firsts.searchsorted(self._end - backlog * 7 // 8)))
        start = int(firsts[row]) if row < len(firsts) else self._end
        if start > self._start:
            kept, self._tail = self._tail.take(np.arange(start, self._end) - self._start), Vectors()
            self._tail.put(0, kept)
            self._start = start
        return feed

    def nearest(self, query: NDArray[np.int8], tables: Tables, allowed: Mask | Ints, count: int) -> Ints:
        reader, table = self._reader(), tables.rows
        feed = self.trim(reader, table)
        passages = np.zeros(self._end, np.bool_)
        passages[allowed] = True
        passages &= self._has_vector[: self._end]
        in_tail = self._start + self._tail.nearest(query, tables, passages[self._start :], count)
        wanted = passages.take(firsts := table[Column.FIRST_PASSAGE]) & (firsts < self._start)
        seqs, is_whole = table[Column.SEQ], True
        proposed: list[int] = []
        if feed and (sent := wanted & (seqs <= feed.seq)).any():
            # The answer may be to an earlier attempt, so the rest goes by the feed that it was asked of.
            ask = partial(self._proposed, reader, feed, query, seqs.copy(), sent, count)
            feed, proposed, is_whole = errand((self._space, query.tobytes()), ask)
        fed = feed.seq if feed else 0
        chosen = seqs[wanted & (seqs > fed)][-MOST_READ - 1 :].tolist()
        if (wanted & (seqs <= fed)).any():
            chosen += qdrant_feeds.embedded_after(reader, self._space, fed, MOST_READ + 1)
        self.impaired |= len(chosen) > MOST_READ or not is_whole
        (rows,) = (wanted & np.isin(seqs, chosen + proposed)).nonzero()
        return np.concatenate((spread(firsts.take(rows), table[Column.PASSAGES].take(rows)), in_tail))

    def measure(self, query: NDArray[np.int8], tables: Tables, passages: Ints | None) -> Floats:
        read = Vectors()
        read.put(0, self.read(tables, np.arange(self._end) if passages is None else passages, len(query)))
        return read.scan(query)

    def read(self, tables: Tables, passages: Ints, width: int) -> NDArray[np.int8]:
        vectors, held = np.zeros((len(passages), width), np.int8), passages >= self._start
        vectors[held] = self._tail.read(tables, passages[held] - self._start, width)
        (lacked,) = (~held & self._has_vector.take(passages)).nonzero()
        if len(rows := distinct(tables.passages[Passage.ROW].take(passages.take(lacked)))):
            columns = np.array([Column.SEQ, Column.FIRST_PASSAGE, Column.PASSAGES])
            seqs, firsts, counts = tables.rows[np.ix_(columns, rows)].tolist()
            stored = qdrant_feeds.embeddings(self._reader(), self._space, seqs, self._generation)
            fitted = [
                fit_to_passages(stored[seq], tables.passages[:, first : first + count])
                if seq in stored
                else np.zeros((count, width), np.int8)
                for seq, first, count in zip(seqs, firsts, counts, strict=True)
            ]
            order = spread(np.array(firsts), np.array(counts)).searchsorted(passages.take(lacked))
            vectors[lacked] = np.concatenate(fitted).take(order, axis=0)
        return vectors

    def _proposed(
        self, reader: Reader, feed: Feed, query: NDArray[np.int8], seqs: Ints, wanted: Mask, count: int
    ) -> tuple[Feed, list[int], bool]:
        """The feed, the rows, and whether none is missed. It touches nothing that the mirror's lock guards."""
        found: list[int] = []
        if (qdrant := self._outside.qdrant).breaker.allows():
            try:
                found = _nearest(qdrant, feed, query, seqs, wanted, count)
                # Asked afterwards, this also shows a rebuild that began during the query.
                if self._outside.is_sound(reader, feed):
                    return feed, found, True
            except Unavailable as error:
                _log.warning("Recall goes by keywords where it lacks vectors: %s", error)
            self._outside.wake()
        return feed, found, False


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
