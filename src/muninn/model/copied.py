"""What a copy reports."""

from muninn.model.records import Frozen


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
