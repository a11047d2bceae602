"""The receipt of an erasure."""

import json
from datetime import datetime
from hashlib import sha256
from typing import ClassVar, Literal

from pydantic import ConfigDict, Field

from muninn.model.records import Frozen, Record

Erased = Literal["record", "person", "project", "tenant"]


class Receipt(Frozen):
    """It names what was erased only by random ids, which is enough to erase it again in a restored backup."""

    model_config = ConfigDict(extra="allow")
    """A field that a later release adds is kept, since the signature covers it. One that anybody else adds fails."""
    quotes_nothing: ClassVar[bool] = True
    """So a reply that was kept for a retry may be served after an erasure."""

    id: str
    tenant: str
    kind: Erased
    record: str | None = None
    note: str | None = Field(default=None, exclude_if=lambda note: note is None)
    """The id of the working note that was promoted to the record. An earlier backup has the note in its place."""
    spaces: tuple[str, ...] = ()
    """Those that were erased whole."""
    people: tuple[str, ...] = Field(default=(), exclude_if=lambda people: not people)
    """A hash of the random id of each erased identifier, or name of a project. Unlike `spaces`, a copy has the same."""
    at: datetime
    actor: str
    key: str | None = Field(default=None, exclude_if=lambda key: key is None)
    """The id of the API key that erased. Without one it is left out of the JSON, and so of what is signed."""
    reason: str
    deleted: dict[str, int]
    status: Literal["scrubbed", "pending"]
    """Nothing can be read through Muninn in either case. While pending, the database's files may hold old pages."""
    public_key: str
    """Ed25519, in hex, like the signature."""
    signature: str = ""

    def signed_part(self) -> bytes:
        fields = self.model_dump(mode="json", exclude={"signature"})
        return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


class ErasurePreview(Frozen):
    """What an erasure would delete."""

    deleted: dict[str, int]
    """As in a receipt, but for the working memory that is derived from it."""
    derived: tuple[Record, ...] = ()
    """The other records that would go, because they were derived from it."""
    copies: tuple[Record, ...] = ()
    """The records of the same memory that have the same text, and would stay."""


class Scrubbed(Frozen):
    """What became of the receipts that were pending."""

    completed: int
    pending: int
    held_by: tuple[str, ...]
    """Where erased bytes remain."""


def hash_of_person(id: str) -> str:
    return sha256(id.encode()).hexdigest()[:32]
