"""People, as callers see them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from muninn.model.channels import Channel
from muninn.model.records import Frozen, Record
from muninn.model.results import Saved

LinkedBy = Literal["system", "agent", "manual", "otp_verification"]
CandidateStatus = Literal["proposed", "rejected"]

MAX_IDENTIFIERS = 1000
MAX_ATTRIBUTES = 64


class Contact(Frozen):
    """An identifier, in its canonical spelling."""

    kind: str
    value: str


class KnownAs(Contact):
    id: str
    """The person's id if this were their oldest identifier. `memory.person(id)` reaches them through it."""
    created_at: datetime


class IdentityLink(Frozen):
    between: tuple[Contact, Contact]
    linked_by: LinkedBy
    actor: str
    at: datetime


class Identity(Frozen):
    id: str
    identifiers: tuple[KnownAs, ...]
    """Oldest first."""
    links: tuple[IdentityLink, ...] = ()
    attributes: dict[str, str] = Field(default_factory=dict)
    """The latest value of each key."""
    other_attributes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Where their identifiers were described differently, the other values, the latest first."""
    channels: tuple[Channel, ...] = ()
    """Those of the episodes that the caller may see, the last used first."""
    last_channel: Channel | None = None
    last_seen: datetime | None = None


class Unlinked(Frozen):
    person: Identity
    other: Identity
    """Whom the unlinked identifier now names."""


class Skipped(Frozen):
    """An item of a payload that was not stored, such as a delivery receipt."""

    item: str
    """Its place in the payload."""
    reason: str


class Received(Frozen):
    """What became of each item of a payload."""

    saved: tuple[Saved, ...] = ()
    """One for each message. It is `replayed` if an earlier delivery had brought it."""
    skipped: tuple[Skipped, ...] = ()
    customers: tuple[str, ...] = ()
    """The numbers or ids that a provider gave for the saved messages, as `memory.person(whatsapp=...)` takes them."""


class Comparison(Frozen):
    linked: bool = False
    """They are one person already."""
    rejected: bool = False
    """Someone has said that they are two."""
    score: float = 0.0
    """From 0 to 1. At 0.5 the evidence for and against is even."""
    evidence: tuple[str, ...] = ()


class Likeness(Frozen):
    """A candidate link, less all that leads to the people in it."""

    status: CandidateStatus
    score: float
    evidence: tuple[str, ...]
    """It names attributes, never their values."""
    at: datetime


class Candidate(Likeness):
    id: str
    people: tuple[str, str]
    """Their ids."""


class PersonExport(Frozen):
    """All that a tenant holds of one person."""

    tenant: str
    exported_at: datetime
    person: Identity | None = None
    records: tuple[Record, ...] = ()
    """What callers stored, in its latest version, whatever its tier, status and readers."""
    old_versions: tuple[Record, ...] = ()
    facts: tuple[Record, ...] = ()
    """Each assertion that was extracted from those."""
    working: tuple[Record, ...] = ()
    candidates: tuple[Likeness, ...] = ()
