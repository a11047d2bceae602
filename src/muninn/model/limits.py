"""How much one source may write."""

from typing import Annotated

from pydantic import Field

from muninn.model.section import Count, Seconds, Section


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
    spike: Annotated[float, Field(gt=0, le=1)] = 0.5
    """Passing this share of a limit is an event."""
