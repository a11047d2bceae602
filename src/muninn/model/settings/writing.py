"""What a write extracts and masks, and how much may be written."""

from typing import Annotated, Literal

from pydantic import Field

from muninn.model.results import DEFAULT_KINDS, PiiKind
from muninn.model.settings.section import Count, Name, Seconds, Section


class FactSettings(Section):
    extract: bool = True
    """Whether facts are extracted from what is written."""
    max_per_write: Annotated[int, Field(ge=1, le=1000)] = 20
    """The most facts kept from one write."""
    min_salience: Annotated[float, Field(ge=0, le=1)] = 0.3
    """Extracted facts that are less salient are dropped."""
    conflict_strategy: Literal["latest_wins", "keep_both", "ask_agent"] = "latest_wins"
    """Whether a contradiction ends the earlier fact, leaves both true, or leaves both for `supersede` to decide."""

    @property
    def displacing(self) -> bool:
        """Whether a fact ends the earlier ones that it contradicts."""
        return self.conflict_strategy == "latest_wins"


class MaskingSettings(Section):
    """A tenant's choice of what to mask, and how."""

    kinds: tuple[PiiKind, ...] = DEFAULT_KINDS
    """The kinds that are on. With none, text is stored as it came."""
    strategy: Literal["redact", "hash"] = "redact"
    """`redact` leaves the kind's name, and a card's last four digits. `hash` leaves a keyed hash."""
    detector: Literal["rules", "presidio"] = "rules"
    """`presidio` adds Presidio's recognisers to the built-in rules."""


class PeopleSettings(Section):
    region: Name | None = None
    """The country of a phone number that names none, as in "IN"."""


class LimitSettings(Section):
    window: Seconds = 3600
    """Seconds, from a source's first write."""
    writes: Count = 1000
    """Untrusted writes of one source in a window. A web site is one source, and so is an agent that names none."""
    bytes: Count = 16 << 20
    """The same, in bytes of their text, facts and metadata."""
    shared: Count = 500
    """How many of those writes may be meant for other agents."""
    agent_factor: Count = 3
    """One agent's untrusted writes, under whatever names, may be this many times one source's."""
    trusted_factor: Count | None = None
    """If set, a trusted source is limited too, to this many times an untrusted one."""


class WorkingSettings(Section):
    max_entries: Annotated[int, Field(ge=1, le=10_000)] = 100
    """Entries in a session. The oldest go first."""
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] = 8000
    """Tokens in a session, by `context.tokenizer`. One entry over it is refused."""
    ttl_hours: Annotated[float, Field(gt=0, le=8760)] = 24
    """How long an entry lasts."""
