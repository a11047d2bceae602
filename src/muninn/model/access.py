"""Who may see a record. Every read, on every path, asks `may_see`."""

from functools import lru_cache

from muninn.model.records import Visibility
from muninn.model.rows import Standing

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
