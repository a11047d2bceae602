"""API keys, and what the operations report about callers, agents and owners."""

import re
import secrets
from datetime import datetime
from hashlib import sha256

from pydantic import Field

from muninn.model.access import ROLE_RANK, Role
from muninn.model.records import TRUST_RANK, Frozen, Trust

SECRET = re.compile(r"mnn_[0-9a-f]{12}_[0-9a-f]{48}")


class ApiKey(Frozen):
    """A key, without its secret."""

    id: str
    """Also the middle part of the secret. The audit names it."""
    tenant: str | None
    """None for an operator's key, which belongs to the store and reaches every tenant."""
    agent: str | None
    """None if each request may name its agent."""
    role: Role
    ceiling: Trust
    """The highest trust that it may give a record."""
    name: str | None = None
    created_at: datetime
    created_by: str | None = None
    """The key that made it. None if that was someone who opened the store directly."""
    revoked_at: datetime | None = None

    def covers(self, other: "ApiKey") -> bool:
        """Whether it may do all that `other` may."""
        return (
            self.tenant in (None, other.tenant)
            and self.agent in (None, other.agent)
            and ROLE_RANK[self.role] >= ROLE_RANK[other.role]
            and TRUST_RANK[self.ceiling] >= TRUST_RANK[other.ceiling]
        )


class NewKey(ApiKey):
    secret: str = Field(repr=False)
    """What a client sends. Only its hash is stored, so it cannot be shown again."""


def new_secret() -> tuple[str, str]:
    """An id, and a secret that holds it."""
    id = secrets.token_hex(6)
    return id, f"mnn_{id}_{secrets.token_hex(24)}"


def hashed(secret: str) -> bytes:
    """A secret has 192 random bits, so a slow or salted hash would add nothing."""
    return sha256(secret.encode()).digest()


class CallerInfo(Frozen):
    tenant: str
    agent: str
    role: Role
    key: ApiKey | None = None
    """None for whoever opened the store directly."""


class AgentStats(Frozen):
    """An agent that owns records."""

    name: str
    records: int
    """Not counting old versions, extracted facts or what is retracted."""


class Whose(Frozen):
    """Whose memory a record is in. With neither, it is in the workspace."""

    person: str | None = None
    """Their id."""
    project: str | None = None
    """Its name."""
    episode: str | None = None
    """For an extracted fact, the id of the record that it was found in."""
