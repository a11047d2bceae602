"""The hand-shaped routes about a team's records."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from muninn.api.memory import Memory
from muninn.model.channels import Channel
from muninn.model.errors import InvalidInput
from muninn.model.inputs import (
    MAX_LIST_ITEMS,
    Content,
    Limit,
    Metadata,
    Name,
    Names,
    NearestCount,
    Number,
    Phrase,
    Query,
    Readers,
    Share,
    Source,
)
from muninn.model.receipts import Receipt
from muninn.model.records import Frozen, Record, Status, Trust
from muninn.model.results import Saved
from muninn.operations.finding import lookup, recall
from muninn.operations.privacy import erasure
from muninn.operations.privacy.erasure import Reason
from muninn.operations.trust import lineage
from muninn.operations.writing import remember
from muninn.operations.writing.supersede import supersede as supersede_record
from muninn.serving import shapes
from muninn.serving.rest.customers import person_on
from muninn.serving.rest.endpoints import shaped
from muninn.serving.shapes import AnyTier, Retrieved, Traced


class NearMemory(Frozen):
    id: str
    content: str
    at: datetime
    similarity: float


class Written(Frozen):
    record_id: str
    """The first of `memory_ids`."""
    wal_offset: int
    timestamp: datetime
    written: int
    memory_ids: list[str]
    status: Status
    masked: list[str]
    """The kinds of value that were masked."""
    superseded: list[str]
    nearest: list[NearMemory]


class PlacedRecord(Record):
    """A record, with the names that the other routes here have for its fields."""

    tenant_id: str
    agent_id: str
    trust_tier: Trust
    created_at: datetime
    source_ids: tuple[str, ...]


class Purged(Frozen):
    records_purged: int
    receipt: Receipt


@shaped("POST", "/memory/write", remember.remember)
def write(
    memory: Memory,
    *,
    content: Content | None = None,
    importance: Share | None = None,
    pinned: bool | None = None,
    visibility: Readers | None = None,
    trust_tier: Trust | None = None,
    tier: AnyTier | None = None,
    source: Source | None = None,
    source_ids: Names | None = None,
    channel: Channel | None = None,
    identifier: Name | None = None,
    facts: Annotated[list[Phrase], Field(max_length=MAX_LIST_ITEMS)] | None = None,
    raw_text: Content | None = None,
    session_id: Name | None = None,
    source_agent_id: Name | None = None,
    ttl_hours: Annotated[float, Field(gt=0, le=8_760_000)] | None = None,
    metadata: Metadata | None = None,
    replaces: Names | None = None,
    nearest: NearestCount | None = None,
    project: Name | None = None,
) -> Written:
    """Store `content` or `raw_text`, and each of `facts`, all or nothing. With `identifier`, they are that person's.

    A person's `raw_text` that comes alone is read as their channel delivers it, such as a transcript or a mail.
    `replaces` and `nearest` go with the first record, whose id is `record_id`.
    """
    if content and raw_text:
        raise InvalidInput("write: give content or raw_text, and not both.")
    if identifier and project:
        raise InvalidInput("write: give identifier or project, and not both.")
    if identifier and not channel:
        raise InvalidInput("write: identifier needs channel, which says what kind of identifier it is.")
    if not identifier and channel and not content:
        raise InvalidInput("write: identifier is missing. It names the person on that channel.")
    stored = shapes.stored_as(tier, visibility)
    common: dict[str, Any] = {
        "visibility": stored["visibility"],
        "trust": trust_tier,
        "source": source,
        "session": session_id,
        "ttl": ttl_hours and ttl_hours * 3600,
        "metadata": metadata,
    }
    person = person_on(memory, channel, identifier) if channel and identifier else None
    is_alone = (
        not (facts or tier or source_ids or replaces or nearest) and importance is None and pinned is None
    )
    if person and channel and raw_text and is_alone:
        return _written(person.ingest(channel, raw_text, **common))
    common |= {"channel": channel, "importance": importance, "pinned": pinned, "derived_from": source_ids}
    batch: list[Any] = [
        {"content": fact, "tier": "semantic", "facts": [fact], **common} for fact in facts or ()
    ]
    if text := content or raw_text:
        batch.insert(0, {"content": text, "tier": stored["tier"], **common})
    if batch:
        batch[0] |= {"replaces": replaces, "nearest": nearest}
    return _written((memory.project(project) if project else person or memory).remember_many(batch))


@shaped("POST", "/memory/retrieve", recall.recall)
def retrieve(
    memory: Memory,
    *,
    query: Query,
    max_results: Limit = 10,
    min_score: Number | None = None,
    tiers: Annotated[list[AnyTier], Field(max_length=MAX_LIST_ITEMS)] | None = None,
    keyword_query: Query | Literal[""] | None = None,
    deep: bool = False,
    project: Name | None = None,
    all_projects: bool = False,
) -> Retrieved:
    """The memories that best answer `query`, best first. `keyword_query` adds its words to the query."""
    return shapes.retrieve(
        memory.project(project) if project else memory,
        query,
        max_results=max_results,
        min_score=min_score,
        tiers=tiers or (),
        keyword_query=keyword_query,
        deep=deep,
        all_projects=all_projects,
    )


@shaped("GET", "/memory/{id}", lookup.get)
def record(memory: Memory, *, id: Name) -> PlacedRecord:
    """The latest version of a record."""
    return _placed(memory, memory.get(id))


@shaped("POST", "/memory/{id}/supersede", supersede_record)
def supersede(memory: Memory, *, id: Name, superseded_by: Name) -> PlacedRecord:
    """Mark a record as replaced by another."""
    return _placed(memory, memory.supersede(id, superseded_by))


@shaped("GET", "/memory/{id}/lineage", lineage.lineage)
def trace(memory: Memory, *, id: Name) -> Traced:
    """A record's ancestors and descendants. An admin is shown them whoever owns them."""
    return shapes.trace(memory, id)


@shaped("DELETE", "/tenants/{tenant_id}/purge", erasure.purge)
def purge(memory: Memory, *, reason: Reason = "gdpr_request") -> Purged:
    """Erase a whole tenant."""
    receipt = memory.admin.purge(reason=reason)
    return Purged(records_purged=receipt.deleted["records"], receipt=receipt)


def _written(saved: Sequence[Saved]) -> Written:
    if not saved:
        raise InvalidInput("write: there is nothing to store. Give content, raw_text or facts.")
    return Written(
        record_id=saved[0].id,
        wal_offset=saved[0].position,
        timestamp=saved[0].record.stored_at,
        written=len(saved),
        memory_ids=[each.id for each in saved],
        status=saved[0].record.status,
        masked=[value.kind for each in saved for value in each.masked],
        superseded=[old.id for each in saved for old in each.superseded],
        nearest=[
            NearMemory(id=hit.id, content=hit.content, at=hit.record.at, similarity=hit.similarity)
            for hit in saved[0].nearest
        ],
    )


def _placed(memory: Memory, found: Record) -> PlacedRecord:
    return PlacedRecord(
        **dict(found),
        tenant_id=memory._caller.tenant,
        agent_id=found.agent,
        trust_tier=found.trust,
        created_at=found.stored_at,
        source_ids=found.derived_from,
    )
