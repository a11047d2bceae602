"""Who is asking, and whom else there is to ask as."""

from muninn.model.callers import Role
from muninn.model.keys import ApiKey
from muninn.model.records import Frozen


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
