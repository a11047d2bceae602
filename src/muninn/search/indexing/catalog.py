"""The mirrors that this process holds, within a memory budget."""

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from muninn.model.interrupts import locked
from muninn.model.settings import StorageSettings
from muninn.search.indexing.mirror import Checkpoint, Mirror
from muninn.search.large.hnsw import Builder
from muninn.store.store import Store
from muninn.store.tables.spaces import Space

if TYPE_CHECKING:
    from muninn.search.large.qdrant_index import Outside, OutsideVectors

_MOST_UNSAVED = 128
_BYTES_PER_MIRROR = 16_384
"""Its Python objects and the allocator's slack, which are most of what a person with few records costs."""

_Key = tuple[str, int]


class Catalog:
    def __init__(
        self,
        store: Store,
        settings: StorageSettings,
        on_unsaved: Callable[[], None],
        outside: "Outside | None" = None,
    ) -> None:
        self.graphs = Builder(settings.hnsw_threshold)
        self._outside = outside
        self._store = store
        self._budget = settings.index_budget_mb << 20
        self._on_unsaved = on_unsaved
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._mirrors: OrderedDict[_Key, Mirror] = OrderedDict()
        self._sizes: dict[_Key, int] = {}
        self.nbytes = 0
        self._unsaved: deque[tuple[str, Checkpoint]] = deque(maxlen=_MOST_UNSAVED)

    @contextmanager
    def open(self, tenant: str, spaces: Sequence[Space], generation: int) -> Iterator[list[Mirror]]:
        """The mirror of each space, locked, and at least as new as the head that the space shows."""
        if self._process != os.getpid():  # a thread of the parent may have held a lock at the fork
            self._start_afresh()
        mirrors = [self._mirror((tenant, space.id)) for space in spaces]
        with locked([mirror.lock for mirror in sorted(mirrors, key=lambda mirror: mirror.space)]):
            for mirror, space in zip(mirrors, spaces, strict=True):
                mirror.person = space.person
                if mirror.head != (space.seq, space.hash, generation):
                    self._catch_up(tenant, mirror, generation)
                if mirror.outside:
                    mirror.outside.impaired = False
            yield mirrors

    def save_checkpoints(self) -> int:
        """Store the checkpoints that reads have built. Reads do not store them, lest they wait on a writer."""
        saved = 0
        while True:
            try:
                tenant, checkpoint = self._unsaved.popleft()
            except IndexError:
                return saved
            saved += self._store.write(tenant, "", checkpoint.save)

    def held(self) -> dict[str, list[int]]:
        """The spaces that have a mirror, by tenant."""
        held: dict[str, list[int]] = {}
        if self._process == os.getpid():
            with self._lock:
                for tenant, space in self._mirrors:
                    held.setdefault(tenant, []).append(space)
        return held

    def evict(self, tenant: str, space: int) -> None:
        with self._lock:
            self._mirrors.pop((tenant, space), None)
            self.nbytes -= self._sizes.pop((tenant, space), 0)

    def _mirror(self, key: _Key) -> Mirror:
        with self._lock:
            if (mirror := self._mirrors.get(key)) is None:
                send_out = partial(self._send_out, self._outside, key[0]) if self._outside else None
                mirror = self._mirrors[key] = Mirror(key[1], send_out, self.graphs)
            self._mirrors.move_to_end(key)
            return mirror

    def _send_out(
        self, outside: "Outside", tenant: str, space: Space, generation: int
    ) -> "OutsideVectors | None":
        return outside.vectors(partial(self._store.reader, tenant), space, generation)

    def _keep_unsaved(self, tenant: str, checkpoint: Checkpoint) -> None:
        """Upkeep hears of each at once, since a large space builds more of them than are kept."""
        self._unsaved.append((tenant, checkpoint))
        self._on_unsaved()

    def _catch_up(self, tenant: str, mirror: Mirror, generation: int) -> None:
        with self._store.snapshot(tenant) as snapshot:
            mirror.catch_up(snapshot, generation, partial(self._keep_unsaved, tenant))
        key, size = (tenant, mirror.space), mirror.nbytes + _BYTES_PER_MIRROR
        with self._lock:
            if self._mirrors.get(key) is mirror:
                self.nbytes += size - self._sizes.get(key, 0)
                self._sizes[key] = size
            # A mirror in use stays, even alone over the budget: dropping it would rebuild it on every read.
            while self.nbytes > self._budget and not next(iter(self._mirrors.values())).lock.locked():
                self.nbytes -= self._sizes.pop(self._mirrors.popitem(last=False)[0], 0)
