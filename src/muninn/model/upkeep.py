"""What legal holds, the consolidator's queue, Qdrant's feed and the upkeep jobs report."""

from datetime import datetime
from typing import Literal

from muninn.model.claims import Claim
from muninn.model.records import Frozen, Record

HoldKind = Literal["record", "person", "tenant"]


class Hold(Frozen):
    """A legal hold. While it lasts, nothing that it covers is deleted."""

    id: str
    kind: HoldKind
    record: str | None = None
    person: str | None = None
    """The id of the person who is held, as of now."""
    reason: str
    placed_at: datetime
    placed_by: str
    key: str | None = None
    """The id of the API key that acted. `placed_by` is only the agent that the caller named."""


class Extraction(Frozen):
    """An episode that the LLM has yet to read."""

    record: str
    state: Literal["waiting", "running", "retrying", "failed"]
    """One that has failed has used up its attempts, and waits for `admin.retry_extractions`."""
    attempts: int
    due_at: datetime | None
    error: str | None
    """Why the last attempt failed. It quotes no content."""


class Reread(Frozen):
    """An episode in which today's rules find other facts than those that were stored."""

    episode: Record
    removed: tuple[Record, ...]
    added: tuple[Claim, ...]


class RetentionPreview(Frozen):
    """How much a retention policy would delete now."""

    aged: int = 0
    """Records past their tier's age."""
    unread: int = 0
    old_versions: int = 0
    held: int = 0
    """Records and versions that it would delete, but for a legal hold."""


class UpkeepReport(Frozen):
    """One run of every job for one tenant."""

    tenant: str
    done: dict[str, int]
    errors: dict[str, str]
    """For each job that failed, why."""
    holds: tuple[Hold, ...] = ()
    """What expiry and retention had to pass over."""


class QdrantStatus(Frozen):
    """How far Qdrant has followed the log of one space."""

    space: str
    collection: str
    entries: int
    behind: int
    """How many of the log's entries Qdrant is not known to have."""
