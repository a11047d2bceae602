"""Who is asking."""

from dataclasses import dataclass
from typing import Literal

from muninn.model.records import Trust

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
