"""What a write to working memory returns."""

from muninn.model.masks import Masked
from muninn.model.records import Frozen, Record

PROMOTION_KEY = "working/"
"""With a note's id, the idempotency key of the episode that it was promoted to."""


class Noted(Frozen):
    id: str
    record: Record
    evicted: tuple[Record, ...] = ()
    """The entries that made room for it, oldest first."""
    masked: tuple[Masked, ...] = ()
