"""What a write to working memory returns."""

from muninn.model.masks import Masked
from muninn.model.records import Frozen, Record


class Noted(Frozen):
    id: str
    record: Record
    evicted: tuple[Record, ...] = ()
    """The entries that made room for it, oldest first."""
    masked: tuple[Masked, ...] = ()
