"""What the calls take and give, for annotations.

A handle's type names its mode: `Person[Blocking]` comes from a `Memory`, and `Person[Awaited]` from an `AsyncMemory`.
"""

from muninn.api.handle import AsyncItems, Awaited, Blocking
from muninn.model.audit import AuditEntry, Event, Events, Head, Heads, Usage
from muninn.model.claims import Claim, Entity
from muninn.model.export_lines import Imported
from muninn.model.graph import Edge, NewEntity, NewRelation, Node, Subgraph, Triple, Upserted
from muninn.model.inputs import NewRecord, StatedFact
from muninn.model.items import Item
from muninn.model.keys import AgentStats, ApiKey, CallerInfo, NewKey
from muninn.model.people import (
    Candidate,
    Comparison,
    Contact,
    Identity,
    IdentityLink,
    KnownAs,
    Likeness,
    PersonExport,
    Received,
    Skipped,
    Unlinked,
)
from muninn.model.procedures import FoundProcedure, Procedure, Tally
from muninn.model.projects import ProjectExport, ProjectInfo
from muninn.model.receipts import Receipt, Replayed
from muninn.model.records import Record
from muninn.model.results import (
    Checked,
    Context,
    Disagreement,
    Dropped,
    Forgotten,
    Hit,
    Hits,
    Masked,
    Noted,
    Reembedded,
    Saved,
    Stats,
)
from muninn.model.trust import Approved, Lineage, LineageEdge, PastRetraction, Retraction, Undone
from muninn.model.upkeep import Extraction, Hold, QdrantStatus, Reread, RetentionPreview, UpkeepReport

__all__ = [
    "AgentStats",
    "ApiKey",
    "Approved",
    "AsyncItems",
    "AuditEntry",
    "Awaited",
    "Blocking",
    "CallerInfo",
    "Candidate",
    "Checked",
    "Claim",
    "Comparison",
    "Contact",
    "Context",
    "Disagreement",
    "Dropped",
    "Edge",
    "Entity",
    "Event",
    "Events",
    "Extraction",
    "Forgotten",
    "FoundProcedure",
    "Head",
    "Heads",
    "Hit",
    "Hits",
    "Hold",
    "Identity",
    "IdentityLink",
    "Imported",
    "Item",
    "KnownAs",
    "Likeness",
    "Lineage",
    "LineageEdge",
    "Masked",
    "NewEntity",
    "NewKey",
    "NewRecord",
    "NewRelation",
    "Node",
    "Noted",
    "PastRetraction",
    "PersonExport",
    "Procedure",
    "ProjectExport",
    "ProjectInfo",
    "QdrantStatus",
    "Receipt",
    "Received",
    "Record",
    "Reembedded",
    "Replayed",
    "Reread",
    "RetentionPreview",
    "Retraction",
    "Saved",
    "Skipped",
    "StatedFact",
    "Stats",
    "Subgraph",
    "Tally",
    "Triple",
    "Undone",
    "Unlinked",
    "UpkeepReport",
    "Upserted",
    "Usage",
]
