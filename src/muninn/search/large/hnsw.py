"""The HNSW graph of a large, busy index, and the thread that builds graphs.

A graph only proposes passages. It points into the index's own vectors, and so holds no second copy of them.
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
from muninn.search.indexing.columns import Ints

if TYPE_CHECKING:
    from usearch.index import Index

    from muninn.search.indexing.vectors import Vectors

_log = logging.getLogger("muninn")

BYTES_PER_PASSAGE = 280
BUSY = 100
"""The searches after which an index is worth a graph."""
ROUND = 4096
"""Passages are linked this many at a time. Until then they are scanned."""
_LINKS, _BUILD_BREADTH = 16, 128
_STEP = 16
"""Passages linked in one call, which nothing can interrupt."""
_WORN = 8
"""A graph is built again when one in this many of its vectors has been removed or replaced."""

_not_forking = threading.Lock()
"""A child must not inherit a graph in the middle of a change, even to free it."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_not_forking.acquire, after_in_parent=_not_forking.release, after_in_child=_not_forking.release
    )


class Hnsw:
    """`grow` is for the building thread. The rest is for whoever holds the index."""

    def __init__(self, blocks: list[NDArray[np.int8]]) -> None:
        self._blocks = blocks
        """What the graph points into, kept alive."""
        self._graph: Index | None = None
        self._lock = threading.Lock()
        self.through = 0
        """Each passage below this is linked, or is loose, or has no vector."""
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

    def propose(self, query: NDArray[np.int8], count: int, size: int) -> tuple[Ints, Ints] | None:
        """The `count` nearest that it finds, and those of the first `size` passages that it cannot find.

        None while it grows, so that no search waits for it.
        """
        with locked([self._lock], wait=False) as held:
            if self._graph is None or not held:
                return None
            found = self._graph.search(query, count, threads=1).keys.astype(np.int64)
            unlinked = self._copies, np.array(self._replaced, np.int64), np.arange(self.through, size)
            return found, np.concatenate(unlinked)

    def grow(self, vectors: NDArray[np.int8]) -> Iterator[None]:
        """Link the next passages, a step at a time. `vectors` is a view of them, and no copy."""
        if self._graph is None:
            with _not_forking:
                self._graph = _empty_graph(vectors.shape[1])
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
                    self._graph.add(start + at + np.arange(len(some)), some, copy=False, threads=1)
                yield
        self._hashes = np.insert(self._hashes, places[new], hashes[new])
        with self._lock:
            self._copies = np.concatenate((self._copies, start + np.flatnonzero(present & ~linked)))
            self.through += len(vectors)


def _empty_graph(width: int) -> "Index":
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
    """Builds the graphs of one store, one at a time, between `start` and `stop`."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._running = False
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Call it again in a forked child."""
        self._running = bool(self._threshold) and find_spec("usearch") is not None
        self._lock = threading.Lock()
        self._waiting: list[weakref.ref[Vectors]] = []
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
        """Whether an index of this many passages gets a graph, once it is busy."""
        return self._running and size >= self._threshold

    def request(self, vectors: "Vectors") -> None:
        """Have its graph brought up to date. An index that is dropped meanwhile is not kept alive."""
        with self._lock:
            if self._running and (reference := weakref.ref(vectors)) not in self._waiting:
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
                    "No more HNSW graphs are built, and vectors are scanned: %s", type(error).__name__
                )
                self._running = False
                return
            with self._lock:
                done = self._waiting.pop(0)
                self._waiting += [done] if unfinished else []
                if not self._waiting:
                    self._thread = None
                    return

    def _round(self, reference: "weakref.ref[Vectors]") -> bool:
        """While the index is being searched, it rests as long as it works."""
        if (vectors := reference()) is None or (steps := vectors.grow_graph()) is None:
            return False
        searches, began = vectors.searches, time.monotonic()
        del vectors
        for _ in steps:
            if (now := getattr(reference(), "searches", None)) is None:
                return False
            if self._stopping.wait(time.monotonic() - began if now != searches else 0):
                return False
            searches, began = now, time.monotonic()
        return True
