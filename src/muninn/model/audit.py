"""The audit trail and the event feed, as callers see them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from muninn.model.records import Frozen, Record

AuditKind = Literal["read", "refusal", "admin", "erasure"]


class AuditEntry(Frozen):
    kind: AuditKind | Literal["change"]
    at: datetime
    actor: str
    key: str | None = None
    """The id of the API key that acted. `actor` is only the agent that the caller named."""
    action: str
    ids: tuple[str, ...] = ()
    """Of the records concerned."""
    detail: dict[str, Any] = Field(default_factory=dict)


class Head(Frozen):
    seq: Annotated[int, Field(ge=0, lt=2**62)]
    hash: Annotated[str, Field(pattern="^([0-9a-f]{64})?$")]


class Heads(Frozen):
    """Where each of a tenant's chains ended at one moment. Keep it where the store's writers cannot reach."""

    tenant: str
    at: datetime
    spaces: dict[Annotated[str, Field(pattern="^[0-9]{1,19}$")], Head]
    audit: dict[AuditKind, Head]


class Usage(Frozen):
    count: int = 0
    last_read: datetime | None = None


class Event(Frozen):
    cursor: str
    """Pass it to `read` or `subscribe` to go on after this event."""
    action: str
    at: datetime
    actor: str
    id: str
    person: str | None = None
    project: str | None = None
    record: Record | None = None
    """The version concerned, as it is now. None once it is gone, or hidden from the subscriber."""


class Events(Frozen):
    events: tuple[Event, ...]
    cursor: str
    """Where to read on from. It moves even when every entry was one that the caller may not see."""
    more: bool
    """Whether further entries are waiting."""
