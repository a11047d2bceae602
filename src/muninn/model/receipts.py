"""What an erasure, a backup, a restore, a replay of erasures and a copy report."""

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


Outcome = Literal["erased", "known", "absent", "foreign", "refused"]


class Replayed(Frozen):
    """What became of one receipt."""

    id: str
    tenant: str
    outcome: Outcome
    """`known`: the store had the receipt. `absent`: it held nothing that the receipt names. `foreign`: none of
    its tenants signed it. `refused`: the data is still there, and `cause` says why."""
    receipt: Receipt | None = None
    """A new one, for what was erased here."""
    cause: str | None = None


class BackedUp(Frozen):
    store: str
    file: str
    bytes: int
    encrypted: bool
    checked: bool = False
    """Whether it passed the check that a restore makes. For an encrypted store, that needs the key."""
    damage: str | None = None
    """What the check found. A backup with damage cannot be restored."""


class Restored(Frozen):
    store: str
    tenants: int
    spaces: int
    entries: int
    """Of the log."""
    replayed: tuple[Replayed, ...] = ()
    set_aside: str | None = None
    """Where the store that it replaced now is."""
    unread: tuple[str, ...] = ()
    """What could not be read from that store, and so was not taken over."""


class Copied(Frozen):
    tenant: str
    records: int = 0
    """Versions, not counting extracted facts."""
    facts: int = 0
    people: int = 0
    keys: int = 0
    receipts: int = 0
    unmatched_sources: int = 0
    """Edges of the lineage that name a source by a digest which only the old store's key can match."""
    source_deleted: bool = False
