"""The one record type, as callers see it, and its ids."""

import os
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from muninn.model.channels import Channel
from muninn.model.claims import Claim, Entity
from muninn.model.items import Item
from muninn.model.predicates import FactType

Tier = Literal["working", "episodic", "semantic", "procedural", "data"]
Trust = Literal["untrusted", "standard", "verified"]
Status = Literal["active", "quarantined", "superseded", "retracted"]
MessageRole = Literal["user", "assistant", "system", "tool"]
Visibility = Literal["private", "shared"] | tuple[str, ...]

TRUST_RANK: dict[Trust, int] = {"untrusted": 0, "standard": 1, "verified": 2}
TRUST_MULTIPLIER: dict[Trust, float] = {"untrusted": 0.5, "standard": 0.9, "verified": 1.0}


def status_for(trust: Trust) -> Literal["active", "quarantined"]:
    """The status of a record with this trust, until something ends it."""
    return "quarantined" if trust == "untrusted" else "active"


def least_trust(*trusts: Trust) -> Trust:
    return min(trusts, key=TRUST_RANK.__getitem__)


class Frozen(BaseModel):
    """The base of every result."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Record(Frozen):
    """One version of a memory."""

    id: str
    version: int = 1
    content: str
    tier: Tier = "episodic"
    status: Status = "active"
    trust: Trust = "standard"
    agent: str
    """The owner. No update changes it."""
    visibility: Visibility = "private"
    at: datetime
    """The time in the world."""
    stored_at: datetime
    """The time in the store, of this version."""
    expires_at: datetime | None = None
    importance: float = 0.5
    pinned: bool | None = None
    """True puts it in every context block of whoever may read it. False keeps it out of a block unless the
    query asks for it. With None, Muninn decides by what it says."""
    speaker: str | None = None
    role: MessageRole | None = None
    session: str | None = None
    channel: Channel | None = None
    source: str | None = None
    derived_from: tuple[str, ...] = ()
    key: str | None = None
    idempotency_key: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    vector: tuple[float, ...] | None = Field(default=None, repr=False)
    """The caller's own vector, if one was given."""
    editor: str | None = None
    """Who wrote this version, if not the owner."""
    via: str | None = None
    """The id of the person's identifier through which this version was written, if not the record's own."""
    clock: dict[str, int] = Field(default_factory=dict)
    """A vector clock: for each agent, how many of its edits lead up to this version."""
    concurrent: tuple[int, ...] = ()
    """The versions that were edited at the same time as this one. An update without `based_on` settles them."""
    claim: Claim | None = None
    """What a fact asserts."""
    entity: Entity | None = None
    """What it names, if it is an entity of the graph."""
    item: Item | None = None
    """What a framework stored, if the record is one of its items."""
    valid_until: datetime | None = None
    """The time in the world at which a superseded record stopped being true."""
    superseded_by: str | None = None

    @property
    def author(self) -> str:
        return self.editor or self.agent

    @property
    def ttl(self) -> timedelta | None:
        return self.expires_at - self.stored_at if self.expires_at else None

    @property
    def subject(self) -> str | None:
        return self.claim.subject if self.claim else None

    @property
    def predicate(self) -> str | None:
        """That of a negated fact starts with "not_", so that the triple alone is never the opposite of the truth."""
        if self.claim is None:
            return None
        return f"not_{self.claim.predicate}" if self.claim.negated else self.claim.predicate

    @property
    def object(self) -> str | None:
        return self.claim.object if self.claim else None

    @property
    def negated(self) -> bool:
        return bool(self.claim and self.claim.negated)

    @property
    def type(self) -> FactType | None:
        return self.claim.type if self.claim else None


ID = "[0-9a-f]{26}"
"""The pattern of an id."""


def new_id(now: int) -> str:
    """26 hex digits. The time comes first, so that a table's index of ids grows at its end."""
    return f"{now // 1000:012x}{os.urandom(7).hex()}"


Standing = Literal["active", "quarantined", "retracted"]
