"""All that a mirror needs to know of some consecutive rows. A checkpoint is one of these, as bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from muninn.model.rows import Row
from muninn.model.validity import Assertion
from muninn.search.facts.ledger import Ledger
from muninn.search.indexing.segment import Segment
from muninn.search.learned.classifier import Classifier

_LAYOUT = b"stretch 3\n"
"""Change it when the layout or `Assertion` changes: checkpoints of another layout are then built again."""

_Listing = tuple[list[Assertion], list[int]]


@cache
def _listing() -> TypeAdapter[_Listing]:
    return TypeAdapter(_Listing)


@dataclass(frozen=True, slots=True)
class Stretch:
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
