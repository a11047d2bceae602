"""What a backup, a restore, a replay of erasures and a copy report."""

from typing import Literal

from muninn.model.receipts import Receipt
from muninn.model.records import Frozen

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
