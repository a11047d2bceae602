"""`service_query`: the listings that the daemon shows its owner."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from muninn.api.memory import Memory
from muninn.model.claims import ANY_TYPE, ENTITY_TYPES, MAX_CONNECTIONS
from muninn.model.errors import InvalidInput, NotFound
from muninn.model.graph import Node
from muninn.model.normal_forms import entity_key
from muninn.model.records import Record
from muninn.model.results import MAX_TOKENS
from muninn.model.settings import GraphSettings
from muninn.serving.walrus.arguments import ServiceQuery

Rows = Iterator[dict[str, Any]]


def id_of(node: Node) -> str:
    return f"{node.type}:{node.name}"


def find(memory: Memory, name: str) -> Node | None:
    try:
        return memory.graph.get(name)
    except (NotFound, InvalidInput):
        return None


def name_in(memory: Memory, given: str, types: GraphSettings, coming: Collection[str] = ()) -> str:
    """The name that `given` means, be it an id or itself a name. `coming` are about to be stored."""
    kind, _, name = given.partition(":")
    if not name.strip() or given in coming or find(memory, given):
        return given
    if kind in (*ENTITY_TYPES, *types.entities) and kind != ANY_TYPE:
        return name
    node = find(memory, name)
    return name if node and node.type == kind else given


def answer(
    memory: Memory, query: ServiceQuery, types: GraphSettings, agents: Iterable[str]
) -> list[dict[str, Any]]:
    """`agents` are those whose journals are listed, if the query names none."""
    if not query.limit:
        return []
    match query.op:
        case "entities":
            rows = _entities(memory.graph.entities(type=query.entity_type or None, include_implied=False))
        case "search":
            rows = _entities(_matching(memory, query))
        case "relations":
            rows = _relations(memory, name_in(memory, query.entity_id, types))
        case "journals":
            rows = _journals(memory, [query.agent] if query.agent else agents, query.limit)
    return list(islice(rows, query.limit))


def _matching(memory: Memory, query: ServiceQuery) -> list[Node]:
    kind = entity_key(query.entity_type)
    limit = MAX_CONNECTIONS if kind else min(query.limit, MAX_CONNECTIONS)
    (found,) = memory.graph.recall([query.query], limit=limit, connections=1)
    return [node for node in found.entities if kind in ("", entity_key(node.type))]


def _entities(nodes: Iterable[Node]) -> Rows:
    for node in nodes:
        if node.record:
            yield {"entity_type": node.type, "key": node.name, "value": node.value, **_created(node.record)}


def _relations(memory: Memory, entity: str) -> Rows:
    @cache
    def end(name: str) -> str:
        return id_of(find(memory, name) or Node(name=name, type="concept"))

    for edge in memory.graph.relations(entity=entity or None):
        source, target = end(edge.source), end(edge.target)
        yield {"source": source, "relation": edge.relation, "target": target, **_created(edge.record)}


def _journals(memory: Memory, agents: Iterable[str], limit: int) -> Rows:
    """Newest first. `compact` finds them by the index, where `records` would read through all."""
    turns = []
    for agent in agents:
        own = memory.agent(agent)
        cited = (
            own.history(id)[-1] for id in reversed(own.hooks.compact(limit=limit, tokens=MAX_TOKENS).ids)
        )
        turns += [record for record in cited if record.agent == agent]
    for record in sorted(turns, key=lambda each: each.at, reverse=True):
        summary = f"{record.speaker or record.role}: {record.content}"
        yield {"summary": summary, "agent": record.agent, **_created(record)}


def _created(record: Record) -> dict[str, int]:
    return {"created_at": int(record.stored_at.timestamp())}
