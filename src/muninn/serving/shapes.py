"""The shapes that REST's hand-made routes and gRPC have in common."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.api.wire import form_of
from muninn.model.errors import InvalidInput
from muninn.model.inputs import MAX_HITS, checked_name
from muninn.model.records import TRUST_MULTIPLIER, Frozen, Record, Tier, Trust
from muninn.model.results import Hit
from muninn.model.trust import Relationship
from muninn.operations.declaration import Operation
from muninn.serving.access import keyed
from muninn.store.tables import rows

AnyTier = Literal[Tier, "shared"]
"""The last is a semantic record that is shared with the tenant's agents."""

_PREVIEW = 100
"""Characters of a record in a lineage, which is enough to recognise it."""
_DECAY_A_SECOND = 0.01 / 86_400
"""The reported `recency_score` falls by 1% a day. It does not affect the ranking."""


class ScoreBreakdown(TypedDict):
    """The first four are measures, with no weight or trust in them."""

    cosine_similarity: float
    recency_score: float
    importance_score: float
    keyword_score: float
    trust_multiplier: float
    total_score: float
    signals: dict[str, float]
    """Every signal's share. They add up to the score."""


class Scored(TypedDict):
    id: str
    content: str
    tier: AnyTier
    trust_tier: Trust
    importance: float
    score: float
    score_breakdown: ScoreBreakdown
    rank: int
    weak: bool
    outdated: bool
    project: NotRequired[str]
    """Of a hit that is a project's."""


class Retrieved(TypedDict):
    results: list[Scored]
    total_candidates: int
    query_time_ms: float
    degraded: bool


class LineageNode(Frozen):
    id: str
    tier: AnyTier
    trust_tier: Trust
    content_preview: str
    agent_id: str
    is_superseded: bool


class LineageEdge(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    parent: str = Field(serialization_alias="from")
    to: str
    relationship: Relationship


class Traced(Frozen):
    root_id: str
    total_downstream_facts: int
    affects_shared_memory: bool
    affects_other_agents: bool
    nodes: list[LineageNode]
    edges: list[LineageEdge]
    sources: tuple[str, ...]


def acting(memory: Memory, tenant: str | None, agent: str | None, *, on: str | None = None) -> Memory:
    """The gateway's handle as the tenant and the agent that a request names, if its key allows them.

    A record's id is enough: where key and request leave those open, they are those of the record `on`.
    """
    transport = keyed(memory)
    memory = transport.handle(tenant, agent)
    tenant, agent = tenant or transport.key.tenant, agent or transport.key.agent
    if on is None or (tenant and agent):
        return memory
    if len(owners := rows.owners(transport.runtime.store.database, checked_name("id", on), tenant)) > 1:
        raise InvalidInput(f"{len(owners)} tenants have a record with this id. Name one in tenant_id.")
    return next((transport.handle(home, agent or owner) for home, owner in owners.items()), memory)


def scope_of(memory: Memory, named: dict[str, Any]) -> Scope[Blocking]:
    """`named` is empty for the workspace, or has a "project", or is as `Memory.person` takes it."""
    if "project" not in named:
        return memory.person(**named) if named else memory
    if len(named) > 1:
        raise InvalidInput("Name a person or a project, and not both.")
    return memory.project(named["project"])


def is_tenant_wide(operation: str) -> bool:
    """Whether an operation ignores any person. Naming one is refused, or `admin.purge` would erase more than was
    meant.
    """
    return operation.startswith("admin.") or operation in ("check", "stats", "flush", "projects")


def require_role(memory: Scope[Blocking], operation: Operation[..., Any]) -> None:
    """Refuse a caller whose role is too low, and enter that in the audit, before the arguments are read."""
    if not memory._caller.is_at_least(operation.role):
        memory._transport.run(operation, memory._caller, (), {})


def call(scope: Scope[Blocking], operation: Operation[..., Any], members: dict[str, Any]) -> Any:
    """Run any operation on the arguments of its wire form."""
    name, caller = operation.name, scope._caller
    if (caller.person or caller.project) and is_tenant_wide(name):
        raise InvalidInput(
            f"{name} is about the whole tenant. Name no {'person' if caller.person else 'project'}."
        )
    return scope._transport.run(operation, caller, (), form_of(operation.arguments).decode(members))


def stored_as(tier: AnyTier | None, visibility: object) -> dict[str, Any]:
    """The `tier` and `visibility` of a write, as `remember` takes them."""
    if tier != "shared":
        return {"tier": tier, "visibility": visibility}
    if visibility not in (None, "shared"):
        raise InvalidInput("write: the tier 'shared' goes with no visibility but 'shared'.")
    return {"tier": "semantic", "visibility": "shared"}


def retrieve(
    memory: Scope[Blocking],
    query: str,
    *,
    max_results: int = 10,
    tiers: Sequence[AnyTier] = (),
    keyword_query: str | None = None,
    passages: bool = False,
    **options: Any,
) -> Retrieved:
    """With `passages`, only the matching part of each text. The `options` are those of `recall`."""
    started, limit = time.perf_counter(), max_results
    text = query if keyword_query in (None, "", query) else f"{query} {keyword_query}"
    while True:
        hits = memory.recall(text, limit=limit, tiers=list(map(_stored_tier, tiers)), **options)
        # Recall has no filter for "shared", so private facts may have taken places.
        kept = [hit for hit in hits if not tiers or hit.record.tier in tiers or tier_of(hit.record) in tiers]
        if len(kept) >= max_results or len(kept) == len(hits) or len(hits) < limit or limit == MAX_HITS:
            break
        limit = min(8 * limit, MAX_HITS)
    now = datetime.now(UTC)
    return Retrieved(
        results=[_scored(hit, rank, passages, now) for rank, hit in enumerate(kept[:max_results], 1)],
        total_candidates=hits.candidates,
        query_time_ms=(time.perf_counter() - started) * 1000,
        degraded=hits.degraded,
    )


def trace(memory: Memory, id: str) -> Traced:
    """An admin is shown the records whoever owns them."""
    found = memory.admin.lineage(id) if memory._caller.is_at_least("admin") else memory.lineage(id)
    return Traced(
        root_id=found.record.id,
        total_downstream_facts=len(found.descendants),
        affects_shared_memory=found.affects_shared_memory,
        affects_other_agents=found.affects_other_agents,
        nodes=[
            LineageNode(
                id=node.id,
                tier=tier_of(node),
                trust_tier=node.trust,
                content_preview=node.content[:_PREVIEW],
                agent_id=node.agent,
                is_superseded=node.status == "superseded",
            )
            for node in found.nodes
        ],
        edges=[
            LineageEdge(parent=edge.parent, to=edge.child, relationship=edge.relationship)
            for edge in found.edges
            if edge.relationship != "source"
        ],
        sources=found.sources,
    )


def _scored(hit: Hit, rank: int, passage: bool, now: datetime) -> Scored:
    found = hit.record
    scored = Scored(
        id=hit.id,
        content=hit.content if passage else found.content,
        tier=tier_of(found),
        trust_tier=found.trust,
        importance=found.importance,
        score=hit.score,
        score_breakdown=ScoreBreakdown(
            cosine_similarity=min(hit.similarity, 1.0),
            recency_score=math.exp(-_DECAY_A_SECOND * max(0.0, (now - found.at).total_seconds())),
            importance_score=found.importance,
            keyword_score=hit.keyword_match,
            trust_multiplier=TRUST_MULTIPLIER[found.trust],
            total_score=hit.score,
            signals=hit.breakdown,
        ),
        rank=rank,
        weak=hit.weak,
        outdated=hit.outdated,
    )
    if hit.project:
        scored["project"] = hit.project
    return scored


def _stored_tier(tier: AnyTier) -> Tier:
    return "semantic" if tier == "shared" else tier


def tier_of(found: Record) -> AnyTier:
    return "shared" if (found.tier, found.visibility) == ("semantic", "shared") else found.tier
