"""Working memory's settings and results."""

from typing import Annotated

from pydantic import Field

from muninn.model.masks import Masked
from muninn.model.records import Frozen, Record
from muninn.model.section import Section


class WorkingSettings(Section):
    max_entries: Annotated[int, Field(ge=1, le=10_000)] = 100
    """Entries in a session. The oldest go first."""
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] = 8000
    """Tokens in a session, by `context.tokenizer`. One entry over it is refused."""
    ttl_hours: Annotated[float, Field(gt=0, le=8760)] = 24
    """How long an entry lasts."""


class Noted(Frozen):
    id: str
    record: Record
    evicted: tuple[Record, ...] = ()
    """The entries that made room for it, oldest first."""
    masked: tuple[Masked, ...] = ()
