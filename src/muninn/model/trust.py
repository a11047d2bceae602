"""What the operations on trust and lineage return."""

from datetime import datetime
from typing import Literal

from muninn.model.records import Frozen, Record

RetractionKind = Literal["record", "source", "site", "agent", "rejection"]
Relationship = Literal["source", "derived_from", "extracted_from", "through_forgotten"]


class Retraction(Frozen):
    """What a retraction did, or would do."""

    id: str | None
    """For `undo`. A dry run has none."""
    records: tuple[Record, ...] = ()
    """The versions that are withdrawn."""
    facts: tuple[Record, ...] = ()
    """The assertions that had been extracted from them."""
    restored: tuple[Record, ...] = ()
    """The facts, versions and records that they had displaced, and that hold again."""
    quarantined: tuple[Record, ...] = ()
    """The records whose promotion rested on them."""
    agents: tuple[str, ...] = ()
    """Who wrote the withdrawn records."""
    same_site: tuple[str, ...] = ()
    """For a source, the other pages of its site whose records stay, as of its latest 1,000."""


class Undone(Frozen):
    id: str
    records: tuple[Record, ...] = ()
    """The versions that are back. Any that another retraction also covers is not."""
    released: tuple[Record, ...] = ()
    """The records that have left quarantine."""


class PastRetraction(Frozen):
    id: str
    at: datetime
    actor: str
    key: str | None = None
    """The id of the API key that acted. `actor` is only the agent that the caller named."""
    kind: RetractionKind
    target: str | None = None
    """The source, site or agent. It is read from their records, so it is None if there are none."""
    records: int
    """How many versions it withdrew; or how many extracted facts, if it withdrew nothing else."""
    examples: tuple[Record, ...] = ()
    """A few of the records that it was aimed at, as they are now."""
    undone_at: datetime | None = None


class Approved(Frozen):
    records: tuple[Record, ...]
    """All that left quarantine: those named, and what was derived from them."""


class LineageEdge(Frozen):
    parent: str
    """A record's id, or a source."""
    child: str
    relationship: Relationship


class Lineage(Frozen):
    """Each record is there once, as the newest of its versions that is concerned."""

    record: Record
    ancestors: tuple[Record, ...] = ()
    descendants: tuple[Record, ...] = ()
    edges: tuple[LineageEdge, ...] = ()
    affects_shared_memory: bool = False
    """It or a descendant is open to other agents than its owner."""
    affects_other_agents: bool = False
    """Another agent wrote a descendant."""

    @property
    def nodes(self) -> tuple[Record, ...]:
        return *self.ancestors, self.record, *self.descendants

    @property
    def sources(self) -> tuple[str, ...]:
        """The sources that the record rests on."""
        return tuple(dict.fromkeys(each.source for each in (*self.ancestors, self.record) if each.source))
