"""One turn of a conversation, and who said it."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from muninn.model.records import MessageRole

_ROLES: dict[MessageRole, tuple[str, ...]] = {
    "user": ("user", "customer", "caller", "client", "visitor", "guest", "human", "contact"),
    "assistant": (
        "assistant",
        "agent",
        "bot",
        "ai",
        "operator",
        "support",
        "advisor",
        "rep",
        "business",
        "ivr",
    ),
    "system": ("system",),
    "tool": ("tool",),
}
_ROLE_OF = {label: role for role, labels in _ROLES.items() for label in labels}
_NUMBER_OR_NAME = re.compile(r"\s*(?:\(.*\)|\d+)$")


@dataclass(frozen=True, slots=True)
class Message:
    content: str
    speaker: str | None = None
    """A name, where the payload gives one. A label such as "customer" is a role, and a number is metadata."""
    role: MessageRole | None = "user"
    at: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    sender: str | None = field(default=None, compare=False)
    """The number or address that it came from, where its role is only assumed."""


def role_of(label: str) -> MessageRole | None:
    """The role that a label such as "Caller", "Agent 2" or "Agent (Ravi)" stands for."""
    return _ROLE_OF.get(
        _NUMBER_OR_NAME.sub("", unicodedata.normalize("NFKC", label[:80]).strip(" .:").lower())
    )
