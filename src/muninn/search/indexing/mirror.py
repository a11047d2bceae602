"""One space's index and ledger, kept equal to the store by following the space's log."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from muninn.model.errors import Damaged
from muninn.model.rows import State
from muninn.search.facts.ledger import Ledger
from muninn.search.indexing.index import Index
from muninn.search.indexing.segment import Segment
from muninn.search.indexing.stretch import Stretch
from muninn.search.indexing.vectors import Vectors
from muninn.search.large.hnsw import Builder
from muninn.search.learned.classifier import Classifier, classifier_of
from muninn.store.reader import Reader
from muninn.store.tables import checkpoints, log, rows, spaces, tenants
from muninn.store.tables.checkpoints import STRETCH
from muninn.store.tables.spaces import Space
from muninn.store.writer import Writer

if TYPE_CHECKING:
    from muninn.search.large.qdrant_index import OutsideVectors

_FEW_REMOVED = 64


class Checkpoint(NamedTuple):
    """A stretch that was built when its space had the head `space`, and is yet to be stored."""

    space: Space
    number: int
    generation: int
    data: bytes

    def save(self, writer: Writer) -> bool:
        """Store it, unless one of its rows has since been removed or embedded."""
        space = self.space
        changes = (
            log.changes_since(writer, space.id, space.seq, space.hash) if writer.lock(space.name) else None
        )
        if changes is None or any(
            checkpoints.stretch_of(entry.target) == self.number and entry.action in {"embed", *log.REMOVALS}
            for entry in changes
        ):
            return False
        checkpoints.save(writer, space.id, self.number, self.generation, self.data)
        return True


class Mirror:
    """Hold `lock` around every use."""

    def __init__(
        self,
        space: int,
        send_out: "Callable[[Space, int], OutsideVectors | None] | None" = None,
        graphs: Builder | None = None,
    ) -> None:
        """`send_out` makes the vector index of a space and a generation, if it is to be outside this process."""
        self.space = space
        self._send_out, self._graphs = send_out, graphs
        self.lock = threading.Lock()
        self.person = ""
        self._clear()

    def _clear(self, outside: "OutsideVectors | None" = None) -> None:
        self.head: tuple[int, bytes, int] = (0, b"", 0)
        """The position and hash of the last entry applied, and the generation of the model."""
        self.outside = outside
        self.index = Index(outside or Vectors(self._graphs))
        self.ledger = Ledger()
        self._removed = 0
        self._classifier: Classifier | None = None
        self.unembedded: set[int] = set()

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + self.ledger.nbytes

    @property
    def degraded(self) -> bool:
        """Whether the searches since it was opened lacked some of its vectors."""
        return bool(self.unembedded) or (self.outside is not None and self.outside.impaired)

    def catch_up(self, snapshot: Reader, generation: int, built: Callable[[Checkpoint], None]) -> None:
        """Apply what the log has gained; start again if it no longer extends our head, as after a restore."""
        space = spaces.by_id(snapshot, self.space)
        seq, hash, old_generation = self.head
        follows = space and seq and old_generation == generation
        changes = log.changes_since(snapshot, self.space, seq, hash) if follows else None
        self._removed += sum(each.action in log.REMOVALS and each.target <= seq for each in changes or ())
        # A removed row keeps its room in the index. Building it anew costs little once they are the most.
        if self._removed > max(len(self.index) // 2, _FEW_REMOVED):
            changes = None
        outside = self._send_out(space, generation) if self._send_out and space else None
        if changes is None or (outside and not self.outside):
            changes = None
            self._clear(outside)
        if space is None:
            return
        self.head = (0, b"", 0)  # If what follows is cut short, the next read starts again from nothing.
        self._apply(snapshot, changes or [], generation)
        self._extend(snapshot, space, 0 if changes is None else seq, generation, built)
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
            if self.outside:
                self.outside.trim(snapshot, self.index.rows)
        for seq, state in rows.restated(snapshot, space.id) if loaded else ():
            self._restate(seq, state)

    def _add(self, stretch: Stretch) -> None:
        self.index.add(stretch.segment)
        self.ledger.add(stretch.assertions)
        self.unembedded.update(stretch.unembedded)

    def _restate(self, seq: int, state: State) -> None:
        self.index.restate(seq, state)
        self.ledger.restate(seq, state)


def classifier_for(reader: Reader) -> Classifier:
    """The classifier that suits the store's embedding model."""
    description, _ = tenants.current_model(reader)
    return classifier_of(json.loads(description)["identity"]) if description else classifier_of()


def stored_stretch(reader: Reader, space: int, number: int, generation: int) -> Stretch | None:
    """A checkpoint, if there is a usable one. A damaged one is as good as none, since the rows remain."""
    with suppress(Damaged):
        data = checkpoints.load(reader, space, number, generation)
        return Stretch.from_bytes(data) if data else None
    return None
