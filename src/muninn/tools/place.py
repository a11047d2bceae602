"""Where a tool works. The program that offers the tools chooses it, and never the model."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from muninn.api.handle import Blocking
    from muninn.api.scope import Scope


class Place(NamedTuple):
    memory: Scope[Blocking]
    include_workspace: bool = False

    @property
    def zone(self) -> tzinfo:
        """The store's. On a remote handle, this asks the server."""
        name = self.memory._timezone()
        return UTC if name == "UTC" else ZoneInfo(name)


def place_in(memory: Scope[Blocking], *, include_workspace: bool = False) -> Place:
    """The model is a writer at most, whoever opened the store."""
    if memory._caller.is_at_least("admin"):
        memory = memory._like(memory, replace(memory._caller, role="writer"))
    return Place(memory, include_workspace)
