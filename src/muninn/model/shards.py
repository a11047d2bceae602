"""Shards, and what a copy reports."""

from muninn.model.errors import Unavailable
from muninn.model.records import Frozen


class Misplaced(Unavailable):
    """The shard does not take this tenant's writes: it is elsewhere, new, or being moved. Nothing was changed."""


class ShardStatus(Frozen):
    id: str | None
    """Kept in the database itself. None for one that this process has never reached."""
    database: str
    home: bool = False
    """It records each tenant's first placement, and keeps the operators' keys."""
    tenants: tuple[str, ...] = ()
    moving: tuple[str, ...] = ()
    left_behind: tuple[str, ...] = ()
    """Tenants that have moved on, and whose old copy was not deleted."""
    error: str | None = None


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
