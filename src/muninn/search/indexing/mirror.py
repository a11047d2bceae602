"""The mirrors that this process holds. A mirror is one space's index and ledger, kept equal to the store."""

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from muninn.model.interrupts import locked
from muninn.model.rows import State
from muninn.model.settings import StorageSettings
from muninn.search.facts.knowledge import Ledger
from muninn.search.indexing.checkpoint import Checkpoint, Stretch, classifier_for, stored_stretch
from muninn.search.indexing.index import Index
from muninn.search.indexing.segment import Segment
from muninn.search.learned.models import Classifier
from muninn.search.vectors.choice import VectorIndexes
from muninn.search.vectors.proposers import VectorIndex
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import log, rows, spaces
from muninn.store.tables.checkpoints import STRETCH
from muninn.store.tables.spaces import Space

_FEW_REMOVED = 64
"""Up to this many removed rows are never a reason to build an index again."""
_MOST_UNSAVED = 128
"""This many checkpoints wait for upkeep to store them. Older ones are dropped, and upkeep builds them again."""
_BYTES_PER_MIRROR = 16_384
"""A mirror's Python objects and the allocator's slack, which are most of what a person with few records costs."""

_Key = tuple[str, int]


class Mirror:
    """It follows its space's log. Hold `lock` around every use."""

    def __init__(self, space: int, vector_indexes: VectorIndexes, reader: Callable[[], Reader]) -> None:
        self.space = space
        self._vector_indexes, self._reader = vector_indexes, reader
        self.lock = threading.Lock()
        self.person = ""
        self._clear(None)

    def _clear(self, vector_index: VectorIndex | None) -> None:
        self.head: tuple[int, bytes, int] = (0, b"", 0)
        """The position and hash of the last entry applied, and the generation of the model."""
        self.index = Index(self.space, vector_index)
        self.ledger = Ledger()
        self._removed = 0
        self._classifier: Classifier | None = None
        self.unembedded: set[int] = set()
        """The seqs of the rows that still wait for their vectors."""

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + self.ledger.nbytes

    def catch_up(self, snapshot: Reader, generation: int, built: Callable[[Checkpoint], None]) -> None:
        """Apply what the log has gained, or start again if it no longer extends our head, as after a restore."""
        if (space := spaces.by_id(snapshot, self.space)) is None:
            self._clear(None)
            return
        seq, hash, old_generation = self.head
        follows = seq and old_generation == generation
        changes = log.changes_since(snapshot, self.space, seq, hash) if follows else None
        self._removed += sum(each.action in log.REMOVALS and each.target <= seq for each in changes or ())
        # A removed row keeps its room in the index. Building it anew costs little once they are the most.
        is_wasteful = self._removed > max(len(self.index) // 2, _FEW_REMOVED)
        has_outgrown = self._vector_indexes.is_remote(space) and not self.index.vector_index.remote
        if changes is None or is_wasteful or has_outgrown:
            self._clear(self._vector_indexes.create(self._reader, space, generation))
            seq, changes = 0, []
        self.head = (0, b"", 0)  # If what follows is cut short, the next read starts again from nothing.
        self._apply(snapshot, changes, generation)
        self._extend(snapshot, space, seq, generation, built)
        self.head = (space.seq, space.hash, generation)

    def _apply(self, snapshot: Reader, changes: list[log.LogEntry], generation: int) -> None:
        embedded = set()
        for entry in changes:
            if entry.action in log.REMOVALS:
                self.index.remove(entry.target)
                self.ledger.remove(entry.target)
                self.unembedded.discard(entry.target)
            elif entry.action == "embed":
                embedded.add(entry.target)
            elif entry.action in log.RESTATEMENTS:
                self._restate(entry.target, log.described(entry.detail)[1])
        found = sorted(rows.at(snapshot, self.space, embedded, generation), key=lambda row: row.seq)
        for row in found:
            self.index.set_embedding(row.seq, row.embedding)
            if row.embedding.vectors is not None:
                self.unembedded.discard(row.seq)
        if found and len(self.index) and (classifier := self._classifier_for(snapshot)).with_vector:
            self.index.relabel(Segment.build(found, classifier))

    def _classifier_for(self, snapshot: Reader) -> Classifier:
        """A store that has rows has its model, and keeps it until the mirror is cleared for a new generation."""
        self._classifier = self._classifier or classifier_for(snapshot)
        return self._classifier

    def _extend(
        self, snapshot: Reader, space: Space, after: int, generation: int, built: Callable[[Checkpoint], None]
    ) -> None:
        loaded = False
        while after < space.seq:
            number = after // STRETCH
            through = min((number + 1) * STRETCH, space.seq)
            whole = through - after == STRETCH
            if whole and (stretch := stored_stretch(snapshot, space.id, number, generation)):
                self._add(stretch)
                loaded = True
            elif found := rows.between(snapshot, space.id, after, through, generation):
                self._add(stretch := Stretch.build(found, self._classifier_for(snapshot)))
                if whole:
                    built(Checkpoint(space, number, generation, stretch.to_bytes()))
            after = through
            self.index.vectors.release(snapshot, self.index.tables)
        for seq, state in rows.restated(snapshot, space.id) if loaded else ():
            self._restate(seq, state)

    def _add(self, stretch: Stretch) -> None:
        self.index.add(stretch.segment)
        self.ledger.add(stretch.assertions)
        self.unembedded.update(stretch.unembedded)

    def _restate(self, seq: int, state: State) -> None:
        self.index.restate(seq, state)
        self.ledger.restate(seq, state)


class Catalog:
    """Holds the mirrors within a memory budget, and drops those that were used least recently."""

    def __init__(
        self,
        store: Store,
        settings: StorageSettings,
        vector_indexes: VectorIndexes,
        on_unsaved: Callable[[], None],
    ) -> None:
        self._store, self._vector_indexes = store, vector_indexes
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
                reader = partial(self._store.reader, key[0])
                mirror = self._mirrors[key] = Mirror(key[1], self._vector_indexes, reader)
            self._mirrors.move_to_end(key)
            return mirror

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
