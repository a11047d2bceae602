"""Reading the graph."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from muninn.model.claims import USER
from muninn.model.errors import NotFound
from muninn.model.graph import Connections, Direction, Edge, Node, Queries, Subgraph
from muninn.model.inputs import Name, Phrase, Query
from muninn.model.normal_forms import entity_key
from muninn.model.records import Record
from muninn.model.results import Page
from muninn.model.rows import Place, Row
from muninn.model.times import Moment
from muninn.model.validity import Assertion
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding import recall as searching
from muninn.operations.paging import page_of
from muninn.operations.visible import fetch, key_of_name, knowledge_of, present
from muninn.search.facts.graph import Graph, has_predicate, named_in

_NUMBERED = re.compile(r"(\S+) \d")
_HITS_PER_ENTITY = 4
"""Facts compete with entities for a search's hits."""


class _Point(NamedTuple):
    """A node, before its record is read."""

    name: str
    entity: Assertion | None


class _Link(NamedTuple):
    """An edge, before its record is read."""

    fact: Assertion
    source: _Point
    target: _Point


@operation("reader", "graph")
def get(
    call: Call,
    name: Phrase,
    *,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_workspace: bool | None = None,
) -> Node:
    """One entity, by its name or an alias."""
    found = neighbours.function(
        call, name, limit=1, as_of=as_of, known_at=known_at, include_workspace=include_workspace
    )
    if not found.entities:
        raise NotFound(f"There is no entity {name!r}.")
    return found.entities[0]


@operation("reader", "graph")
def neighbours(
    call: Call,
    name: Phrase,
    *,
    relation: Name | None = None,
    direction: Direction = "both",
    limit: Connections | None = None,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_workspace: bool | None = None,
) -> Subgraph:
    """An entity, its `limit` last written relations, and their other ends. The default is `graph.connections`."""
    key = key_of_name(call, name)
    with opened(call, as_of, known_at, include_workspace) as graph:
        key = graph.canonical(key)

        def wanted(edge: Assertion) -> bool:
            outward = graph.ends(edge)[0] == key
            return has_predicate(edge, relation) and (direction == "both" or outward == (direction == "out"))

        edges = islice(graph.edges(key, wanted), limit or call.settings.graph.connections)
        points, links = [*_points(graph, [key])], [_link(graph, edge) for edge in edges]
    return _subgraph(call, name, points, links)


@operation("reader", "graph")
def recall(
    call: Call,
    queries: Queries | Query,
    *,
    limit: Connections = 5,
    connections: Connections | None = None,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_workspace: bool | None = None,
) -> list[Subgraph]:
    """For each query, the `limit` entities that it names or best matches, and the relations one hop from them.

    A query gets at most `connections` relations, those that match it first. Weak matches are left out.
    """
    connections = connections or call.settings.graph.connections
    results = []
    for query in [queries] if isinstance(queries, str) else queries:
        hits = searching.recall.function(
            call,
            query,
            limit=_HITS_PER_ENTITY * limit,
            tiers=["semantic"],
            as_of=as_of,
            known_at=known_at,
            include_workspace=include_workspace,
        )
        matches = [hit.record for hit in hits if not hit.weak]
        text = call.policy.masker.text(query)[0]
        with opened(call, as_of, known_at, include_workspace) as graph:
            points, links = _explore(graph, text, matches, limit, connections)
        results.append(_subgraph(call, query, points, links).model_copy(update={"degraded": hits.degraded}))
    return results


@operation("reader", "graph")
def entities(
    call: Call,
    cursor: str | None,
    *,
    type: Name | None = None,
    include_implied: bool = True,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_workspace: bool | None = None,
) -> Page[Node]:
    """Every entity, oldest first. The implied ones are those that facts name, and that were never upserted."""
    with opened(call, as_of, known_at, include_workspace) as graph:
        found = {each.names[0]: ((*each[:4], 0), _Point("", each)) for each in graph.entities()}
        for edge in sorted(graph.edges()) if include_implied else ():
            names = (edge.claim.subject, *edge.claim.entities) if edge.claim else ()
            for position, name in enumerate(names):
                found.setdefault(
                    graph.canonical(entity_key(name)), ((*edge[:4], position), _Point(name, None))
                )
    wanted = type and entity_key(type)
    page = page_of(
        (pair for pair in found.values() if wanted in (None, entity_key(_type(pair[1])))), cursor, 5
    )
    return Page([*_nodes(page.items, _fetch(call, page.items, ()))], page.cursor)


@operation("reader", "graph")
def relations(
    call: Call,
    cursor: str | None,
    *,
    entity: Phrase | None = None,
    relation: Name | None = None,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_workspace: bool | None = None,
) -> Page[Edge]:
    """Every relation that holds, or those of one entity, oldest first."""
    key = None if entity is None else key_of_name(call, entity)
    with opened(call, as_of, known_at, include_workspace) as graph:
        page = page_of(
            ((edge[:4], edge) for edge in graph.edges(key, lambda edge: has_predicate(edge, relation))),
            cursor,
            4,
        )
        links = [_link(graph, edge) for edge in page.items]
    return Page([*_edges(links, _fetch(call, (), links))], page.cursor)


@contextmanager
def opened(
    call: Call,
    as_of: Moment | None = None,
    known_at: Moment | None = None,
    include_workspace: bool | None = False,
) -> Iterator[Graph]:
    """The graph as the caller sees it. Other readers wait, so do no slow work inside."""
    moment, known = call.micros("as_of", as_of), call.micros("known_at", known_at)
    with call.mirrors(call.spaces(include_workspace=include_workspace)) as mirrors:
        yield Graph(knowledge_of(call, mirrors, moment, known))


def node_of(record: Record) -> Node:
    entity = record.entity
    assert entity is not None
    value = entity.value(record.content)
    return Node(
        name=entity.name, type=entity.type, value=value, aliases=entity.aliases, id=record.id, record=record
    )


def edge_of(record: Record, source: str | None = None, target: str | None = None) -> Edge:
    return Edge(
        source=source or str(record.subject),
        relation=str(record.predicate),
        target=target or str(record.object),
        at=record.at,
        id=record.id,
        record=record,
    )


def _explore(
    graph: Graph, text: str, matches: list[Record], limit: int, connections: int
) -> tuple[list[_Point], list[_Link]]:
    """Find a subgraph. It starts from the entities that are named or that match, or else from the facts that match."""
    stated = [edge for record in matches if record.claim and (edge := graph.edge(record.claim))]
    alike = [entity_key(record.entity.name) for record in matches if record.entity]
    # Room 211 is no answer to a question about Room 210.
    numbered = {*_NUMBERED.findall(entity_key(text))}
    names = named_in(graph, text) + [name for name in alike if numbered.isdisjoint(_NUMBERED.findall(name))]
    # The user is an end of most facts, so one that matches is no reason to bring in all the others.
    names = names or [end for edge in stated for end in graph.ends(edge) if end != USER]
    keys = [*dict.fromkeys(map(graph.canonical, names))][:limit]
    matching = [edge for edge in stated if not {USER, *keys}.isdisjoint(graph.ends(edge))]
    in_turn = chain.from_iterable(zip_longest(*(islice(graph.edges(key), connections) for key in keys)))
    edges: dict[object, Assertion] = {}
    for edge in filter(None, chain(matching, in_turn)):
        edges.setdefault(graph.identity(edge), edge)
    return [*_points(graph, keys)], [_link(graph, edge) for edge in islice(edges.values(), connections)]


def _point(graph: Graph, name: str) -> _Point:
    found = graph.entity(entity_key(name))
    return _Point(found.entity.name if found and found.entity else name, found)


def _points(graph: Graph, keys: Iterable[str]) -> Iterator[_Point]:
    """Return the nodes for those keys that name something. One with no record is spelt as in its latest relation."""
    for key in keys:
        if graph.entity(key):
            yield _point(graph, key)
        elif (edge := next(graph.edges(key), None)) and (claim := edge.claim):
            names = claim.subject, claim.object, *claim.entities
            yield _Point(next(name for name in names if entity_key(name) == key), None)


def _link(graph: Graph, edge: Assertion) -> _Link:
    assert edge.claim is not None
    return _Link(edge, _point(graph, edge.claim.subject), _point(graph, edge.claim.object))


def _type(point: _Point) -> str:
    if point.entity and point.entity.entity:
        return point.entity.entity.type
    return "person" if point.name == USER else "concept"


def _fetch(call: Call, points: Iterable[_Point], links: Iterable[_Link]) -> dict[Place, Row]:
    return fetch(
        call, [each.entity.place for each in points if each.entity] + [each.fact.place for each in links]
    )


def _nodes(points: Iterable[_Point], fetched: Mapping[Place, Row]) -> Iterator[Node]:
    for point in points:
        if point.entity is None:
            yield Node(name=point.name, type=_type(point))
        elif row := fetched.get(point.entity.place):
            yield node_of(present(row))


def _edges(links: Iterable[_Link], fetched: Mapping[Place, Row]) -> Iterator[Edge]:
    for fact, source, target in links:
        if row := fetched.get(fact.place):
            yield edge_of(present(row), source.name, target.name)


def _subgraph(call: Call, query: str, points: list[_Point], links: list[_Link]) -> Subgraph:
    ends = {entity_key(end.name): end for link in links for end in (link.source, link.target)}
    for point in points:
        ends.pop(entity_key(point.name), None)
    fetched = _fetch(call, [*points, *ends.values()], links)
    return Subgraph(
        query=query,
        entities=tuple(_nodes(points, fetched)),
        relations=tuple(_edges(links, fetched)),
        neighbours=tuple(_nodes(ends.values(), fetched)),
    )
