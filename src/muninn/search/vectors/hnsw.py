"""The HNSW proposer, for a very large space that is searched often, and the thread that builds it.

It points into the space's own vectors, and so holds no second copy of them.
"""

import logging
import os
import threading
import time
import weakref
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from muninn.model.interrupts import locked
from muninn.search.columns import Ints, distinct
from muninn.search.vectors import table as tables
from muninn.search.vectors.proposers import SPARSE, Allowed, VectorIndex, nearest_among
from muninn.search.vectors.table import VectorTable

if TYPE_CHECKING:
    from usearch.index import Index

_log = logging.getLogger("muninn")

BYTES_PER_PASSAGE = 280
BUSY = 100
"""After this many searches, a space is worth the minutes that building takes."""
ROUND = 4096
"""Passages are linked this many at a time. Until then they are scanned."""
_LINKS, _BUILD_BREADTH = 16, 128
"""The `M` and `ef_construction` of HNSW, at their usual values."""
_STEP = 16
"""This many passages are linked in one call, which nothing can interrupt."""
_WORN = 8
"""The links are built again when one in this many of their vectors has been removed or replaced."""
_LAG = 8
"""The links are used once they lack less than one passage in this many."""

_not_forking = threading.Lock()
"""A child must not inherit the links in the middle of a change, even to free it."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_not_forking.acquire, after_in_parent=_not_forking.release, after_in_child=_not_forking.release
    )


class Hnsw:
    """A `Proposer` that answers only once its links are nearly complete. `fallback` searches what they lack."""

    def __init__(self, table: VectorTable, builder: "Builder", fallback: VectorIndex) -> None:
        self._table, self._builder, self._fallback = table, builder, fallback
        self.links: Links | None = None
        self.searches = self._changes_seen = 0

    @property
    def nbytes(self) -> int:
        return BYTES_PER_PASSAGE * self._table.size if self._builder.serves(self._table.size) else 0

    def propose(self, query: NDArray[np.int8], allowed: Allowed, count: int) -> Ints | None:
        table = self._table
        self.searches += 1
        if (
            allowed.is_sparse
            or self.searches < BUSY
            or not (table.width and self._builder.serves(table.size))
        ):
            return None
        table.check_width(len(query))
        links = self._current_links()
        if (lag := table.size - links.through) >= ROUND:
            self._builder.request(self)
        if lag * _LAG > table.size or not (answer := links.search(query, count, table.size)):
            return None
        found, unlinked = (some[allowed.mask.take(some)] for some in answer)
        if len(found) * SPARSE < count:  # The query's neighbourhood is mostly filtered out.
            return None
        others = self._fallback.propose(query, Allowed(unlinked, table.size), count)
        return nearest_among(table, query, distinct(np.concatenate((found, others))), count)[0]

    def next_round(self) -> Iterator[None] | None:
        """The steps that link the next passages, if any are due. Only this may be called without the index's lock."""
        links = self.links
        if links is None or self._table.size - links.through < ROUND:
            return None
        return links.grow(next(self._table.parts(links.through, links.through + ROUND))[1])

    def _current_links(self) -> "Links":
        table = self._table
        if self.links:
            for start, end, removed in table.changes[self._changes_seen :]:
                self.links.note_change(start, end, removed=removed)
        self._changes_seen = len(table.changes)
        if self.links is None or self.links.worn:
            table.reserve(tables.BLOCK)
            self.links = Links(table.blocks)
        return self.links


class Links:
    """The HNSW structure itself. `grow` is for the building thread, and the rest for whoever holds the index."""

    def __init__(self, blocks: list[NDArray[np.int8]]) -> None:
        self._blocks = blocks
        """The links point into these, so they must stay alive."""
        self._usearch: Index | None = None
        self._lock = threading.Lock()
        self.through = 0
        """Each passage below this is linked, or is a copy of one that is, or has no vector."""
        self._hashes = np.empty(0, np.int64)
        self._copies = np.empty(0, np.int64)
        self._replaced: list[int] = []
        self._wear = 0

    @property
    def worn(self) -> bool:
        return self._wear * _WORN > max(self.through, ROUND)

    def note_change(self, start: int, end: int, *, removed: bool) -> None:
        """The passages' links no longer suit their vectors, if they have been made or are being made."""
        if changed := range(start, min(end, self.through + ROUND)):
            self._wear += len(changed)
            self._replaced += () if removed else changed

    def search(self, query: NDArray[np.int8], count: int, size: int) -> tuple[Ints, Ints] | None:
        """The `count` nearest that it finds, and those of the first `size` passages that it cannot find.

        It gives None while it grows, so that no search waits for it.
        """
        with locked([self._lock], wait=False) as held:
            if self._usearch is None or not held:
                return None
            found = self._usearch.search(query, count, threads=1).keys.astype(np.int64)
            unlinked = self._copies, np.array(self._replaced, np.int64), np.arange(self.through, size)
            return found, np.concatenate(unlinked)

    def grow(self, vectors: NDArray[np.int8]) -> Iterator[None]:
        """Link the next passages, a step at a time. `vectors` is a view of them, and no copy."""
        if self._usearch is None:
            with _not_forking:
                self._usearch = _empty_index(vectors.shape[1])
        start, present = self.through, vectors.any(axis=1)
        # Copies of one vector would use up each other's links, and trap a search that came near them.
        hashes, firsts = np.unique([hash(vector.tobytes()) for vector in vectors], return_index=True)
        places = self._hashes.searchsorted(hashes)
        new = places == self._hashes.searchsorted(hashes, side="right")
        linked = np.zeros(len(vectors), np.bool_)
        linked[firsts[new]] = True
        linked &= present
        for first, end in (
            np.flatnonzero(np.diff(linked, prepend=False, append=False)).reshape(-1, 2).tolist()
        ):
            for at in range(first, end, _STEP):
                some = vectors[at : min(at + _STEP, end)]
                with _not_forking, self._lock:
                    self._usearch.add(start + at + np.arange(len(some)), some, copy=False, threads=1)
                yield
        self._hashes = np.insert(self._hashes, places[new], hashes[new])
        with self._lock:
            self._copies = np.concatenate((self._copies, start + np.flatnonzero(present & ~linked)))
            self.through += len(vectors)


def _empty_index(width: int) -> "Index":
    from usearch.index import Index

    return Index(
        ndim=width,
        metric="cos",
        dtype="i8",
        connectivity=_LINKS,
        expansion_add=_BUILD_BREADTH,
        enable_key_lookups=False,
    )


class Builder:
    """Builds the links of one store's spaces, one at a time, between `start` and `stop`."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._running = False
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Call it again in a forked child."""
        self._running = bool(self._threshold) and find_spec("usearch") is not None
        self._lock = threading.Lock()
        self._waiting: list[weakref.ref[Hnsw]] = []
        self._stopping = threading.Event()
        self._thread = None

    def stop(self) -> None:
        if self._running:
            with self._lock:
                self._running, thread = False, self._thread
            self._stopping.set()
            if thread and thread is not threading.current_thread():
                thread.join()

    def serves(self, size: int) -> bool:
        """Whether an index of this many passages is linked, once it is busy."""
        return self._running and size >= self._threshold

    def request(self, proposer: Hnsw) -> None:
        """Have its links brought up to date. An index that is dropped meanwhile is not kept alive."""
        with self._lock:
            if self._running and (reference := weakref.ref(proposer)) not in self._waiting:
                self._waiting.append(reference)
                if self._thread is None:
                    thread = threading.Thread(target=self._work, name="muninn-hnsw", daemon=True)
                    try:
                        thread.start()
                    except RuntimeError:  # as while the interpreter exits
                        self._running = False
                    else:
                        self._thread = thread

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                unfinished = self._round(self._waiting[0])
            except Exception as error:  # noqa: BLE001 - the edge of a job
                _log.warning(
                    "No more HNSW indexes are built, and vectors are scanned: %s", type(error).__name__
                )
                self._running = False
                return
            with self._lock:
                done = self._waiting.pop(0)
                self._waiting += [done] if unfinished else []
                if not self._waiting:
                    self._thread = None
                    return

    def _round(self, reference: "weakref.ref[Hnsw]") -> bool:
        """Returns whether more may be due. While the space is being searched, it rests as long as it works."""
        if (proposer := reference()) is None or (steps := proposer.next_round()) is None:
            return False
        searches, began = proposer.searches, time.monotonic()
        del proposer
        for _ in steps:
            if (now := getattr(reference(), "searches", None)) is None:
                return False
            if self._stopping.wait(time.monotonic() - began if now != searches else 0):
                return False
            searches, began = now, time.monotonic()
        return True
