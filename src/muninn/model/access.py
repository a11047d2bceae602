"""Who is asking, and who may see a record. Every read, on every path, asks `may_see`."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from muninn.model.records import Standing, Trust, Visibility

Role = Literal["reader", "writer", "admin", "operator"]
ROLE_RANK: dict[Role, int] = {"reader": 0, "writer": 1, "admin": 2, "operator": 3}

DEFAULT_NAME = "default"
"""Of the tenant and of the agent."""


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: str = DEFAULT_NAME
    agent: str = DEFAULT_NAME
    role: Role = "operator"
    ceiling: Trust = "verified"
    person: tuple[str, str] | None = None
    """The kind and value of an identifier, as given. Without it or a project, the caller works in the workspace."""
    key: str | None = None
    """The id of the API key that the call came with."""
    project: str | None = None
    """Its name, as given. A caller has a person or a project, and never both."""

    def is_at_least(self, role: Role) -> bool:
        return ROLE_RANK[self.role] >= ROLE_RANK[role]

    @property
    def highest_trust(self) -> Trust:
        return "standard" if self.ceiling == "verified" and not self.is_at_least("admin") else self.ceiling


SHARED = "*"
_SEPARATOR = "\n"
"""Starts each name in an audience. Names cannot hold control characters, so none can pose as another."""


@lru_cache(maxsize=1024)
def audience_of(owner: str, visibility: Visibility) -> str:
    """The one spelling of a set of readers, so that equal audiences compare equal."""
    if visibility == "shared":
        return SHARED
    readers = {owner} if visibility == "private" else {owner, *visibility}
    return "".join(_SEPARATOR + name for name in sorted(readers))


def agents_in(audience: str) -> list[str]:
    """The readers of an audience that is not `SHARED`."""
    return audience.split(_SEPARATOR)[1:]


def visibility_of(owner: str, audience: str) -> Visibility:
    if audience == SHARED:
        return "shared"
    return tuple(name for name in agents_in(audience) if name != owner) or "private"


def common_audience(one: str, other: str) -> str:
    if SHARED in (one, other):
        return other if one == SHARED else one
    return "".join(_SEPARATOR + name for name in agents_in(one) if name in agents_in(other))


def may_see(reader: str | None, owner: str, audience: str, status: Standing) -> bool:
    """Whether the agent `reader` may see a record. `None` is a reviewer, who sees the whole tenant.

    Only its owner sees a record that is quarantined or retracted. Search leaves out retracted and expired
    records for everyone.
    """
    if reader is None or reader == owner:
        return True
    return status == "active" and (audience == SHARED or reader in audience.split(_SEPARATOR))


def by_key(key: str | None) -> dict[str, str]:
    """What an entry's detail says of the API key that acted."""
    return {"key": key} if key else {}
