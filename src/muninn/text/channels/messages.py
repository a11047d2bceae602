"""One turn of a conversation: who said it, when, and how what is not text is put into words."""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from muninn.model.channels import Channel
from muninn.model.errors import InvalidInput
from muninn.model.records import MessageRole
from muninn.model.times import parse_moment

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
_UNIX_TIME = re.compile(r"\d{9,13}(?:\.\d+)?")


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
    party: str | None = None
    """The customer's number or id, where a provider vouches for it. They sent the message, or it was sent to them."""
    id: str | None = None
    """The provider's. It is the same in each delivery."""
    revises: str | None = None
    """The id of the message that this one edits or deletes."""
    channel: Channel | None = None
    """Where the provider tells, since one webhook may serve several."""
    session: str | None = None


def role_of(label: str) -> MessageRole | None:
    """The role that a label such as "Caller", "Agent 2" or "Agent (Ravi)" stands for."""
    return _ROLE_OF.get(
        _NUMBER_OR_NAME.sub("", unicodedata.normalize("NFKC", label[:80]).strip(" .:").lower())
    )


def sent_at(where: str, value: Any, zone: tzinfo) -> datetime | None:
    """A time as payloads give it: in ISO 8601, or in seconds or milliseconds since 1970."""
    if value is None:
        return None
    if _UNIX_TIME.fullmatch(str(value)):
        seconds = float(value)
        return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
    return parse_moment(where, value, zone)


def described(kind: str, *details: object, words: str = "") -> str:
    """What is not text, as in "[document: invoice.pdf]", after the words that came with it."""
    listed = ", ".join(str(each) for each in details if each not in (None, ""))
    note = f"[{kind}: {listed}]" if listed else f"[{kind}]"
    return f"{words}\n{note}" if words.strip() else note


def place(name: object, address: object, latitude: object, longitude: object) -> str:
    return described("location", name, address, latitude, longitude)


def forwarded(content: str) -> str:
    """As a quotation, since its "I" is someone else."""
    return "\n".join(["[forwarded]", *(f"> {line}" for line in content.splitlines())])


def as_json(where: str, value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{where}: this is not JSON: {error}.") from None
