"""Checkpoints, which spare a new process from analysing every row again.

A space's log is divided into *stretches* of equal length. A checkpoint is the index of one stretch, kept in the store.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from muninn.model.errors import Damaged
from muninn.model.rows import Row
from muninn.model.validity import Assertion
from muninn.search.facts.knowledge import Ledger
from muninn.search.indexing.segment import Segment
from muninn.search.learned.models import Classifier, classifier_of
from muninn.store.reader import Reader
from muninn.store.tables import checkpoints, log, tenants
from muninn.store.tables.spaces import Space
from muninn.store.writer import Writer

_LAYOUT = b"stretch 3\n"
"""Change it when the layout or `Assertion` changes: checkpoints of another layout are then built again."""

_Listing = tuple[list[Assertion], list[int]]


@cache
def _listing() -> TypeAdapter[_Listing]:
    return TypeAdapter(_Listing)


@dataclass(frozen=True, slots=True)
class Stretch:
    """All that a mirror needs to know of some consecutive rows."""

    segment: Segment
    assertions: list[Assertion]
    unembedded: list[int]

    @classmethod
    def build(cls, rows: Sequence[Row], classifier: Classifier) -> "Stretch":
        unembedded = [row.seq for row in rows if row.embedding.vectors is None and row.origin is None]
        return cls(Segment.build(rows, classifier), Ledger.assertions_in(rows), unembedded)

    def to_bytes(self) -> bytes:
        listing = _listing().dump_json((self.assertions, self.unembedded), exclude_defaults=True)
        return b"".join((_LAYOUT, listing, b"\n", self.segment.to_bytes()))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Stretch | None":
        if not data.startswith(_LAYOUT):
            return None
        end = data.index(b"\n", len(_LAYOUT))
        if (segment := Segment.from_bytes(data[end + 1 :])) is None:
            return None
        return cls(segment, *_listing().validate_json(data[len(_LAYOUT) : end]))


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
