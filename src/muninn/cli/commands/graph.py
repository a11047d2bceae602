"""Commands for the entity graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, drawing, group, parsing
from muninn.cli.invocation import given
from muninn.cli.output import counted, note, say
from muninn.cli.parameters import AsOf, At, KnownAt, Parents, Source, Trust, Ttl, Visibility, WithWorkspace
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.graph import Edge, Node, Subgraph, Upserted

group("graph", "Entities and their relations.")

Entity = Annotated[str, Argument(help="An entity's name or alias.")]
Relation = Annotated[str, Argument(help="The type of relation, such as depends_on.")]
OnlyRelation = Annotated[str | None, Option(metavar="TYPE", help="Only this type of relation.")]


@command("graph add", person=True)
def add(
    run: Invocation,
    name: Entity,
    value: Annotated[str | None, Argument(help="What is known of it.")] = None,
    type: Annotated[str | None, Option(metavar="NAME", help="Such as person or concept.")] = None,
    aliases: Annotated[
        list[str] | None, Option("--alias", metavar="NAME", help="Another name. Repeatable.")
    ] = None,
    visibility: Visibility = None,
    trust: Trust = None,
    source: Source = None,
    derived_from: Parents = None,
) -> None:
    """Add an entity, or change one. What is not given stays."""
    entity: Any = given(name=name, value=value, type=type, aliases=aliases)
    fields = given(visibility=visibility, trust=trust, source=source, derived_from=derived_from)
    run.show(run.scope(create=True).graph.upsert([entity], **fields), _upserted)


@command("graph relate", person=True)
def relate(
    run: Invocation,
    name: Entity,
    relation: Relation,
    target: Entity,
    at: At = None,
    ended: Annotated[bool, Option("--ended", help="The relation no longer holds.")] = False,
    visibility: Visibility = None,
    trust: Trust = None,
    source: Source = None,
    derived_from: Parents = None,
) -> None:
    """Add a relation from one entity to another."""
    stated: Any = {"source": name, "relation": relation, "target": target, "negated": ended}
    fields = given(at=at, visibility=visibility, trust=trust, source=source, derived_from=derived_from)
    run.show(run.scope(create=True).graph.upsert(relations=[stated], **fields), _upserted)


@command("graph upsert", person=True)
def upsert(
    run: Invocation,
    batch: Annotated[
        str, Argument(help='JSON with "entities" and "relations", or - for the standard input.')
    ],
    at: At = None,
    visibility: Visibility = None,
    trust: Trust = None,
    source: Source = None,
    derived_from: Parents = None,
    ttl: Ttl = None,
) -> None:
    """Add or change a batch of entities and relations, all or nothing."""
    parts = parsing.json_option("The batch", parsing.text_or_stdin(batch))
    if not isinstance(parts, dict) or not parts.keys() <= {"entities", "relations"}:
        raise InvalidInput('The batch must be a JSON object with "entities", "relations" or both.')
    fields = given(at=at, visibility=visibility, trust=trust, source=source, derived_from=derived_from)
    fields |= given(ttl=parsing.duration("--ttl", ttl))
    run.show(run.scope(create=True).graph.upsert(**parts, **fields), _upserted)


@command("graph unalias", person=True)
def unalias(run: Invocation, alias: Annotated[str, Argument(help="The alias to remove.")]) -> None:
    """Take an alias away from its entity."""
    run.show(run.scope().graph.unalias(alias), _node)


@command("graph delete", person=True)
def delete(
    run: Invocation,
    name: Entity,
    relation: Annotated[str | None, Argument(help="With a target, delete only this relation.")] = None,
    target: Annotated[str | None, Argument(help="The relation's other end.")] = None,
) -> None:
    """Forget an entity with all its relations, or one relation."""
    if relation is None:
        gone = run.scope().graph.delete([name])
    elif target is None:
        raise InvalidInput("A relation needs a target, as in: graph delete Ana knows Bob.")
    else:
        gone = run.scope().graph.delete(relations=[{"source": name, "relation": relation, "target": target}])
    run.show(gone, lambda _: say(f"Forgot {counted(len(gone.ids), 'record')}."))


@command("graph neighbours", person=True)
def neighbours(
    run: Invocation,
    name: Entity,
    relation: OnlyRelation = None,
    direction: Annotated[str | None, Option(metavar="WAY", help="out, in or both.")] = None,
    limit: Annotated[
        int | None, Option("--limit", "-n", metavar="N", help="The most relations to show.")
    ] = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    include_workspace: WithWorkspace = False,
) -> None:
    """Show an entity and its relations."""
    options = given(relation=relation, direction=direction, limit=limit, as_of=as_of, known_at=known_at)
    run.show(run.scope().graph.neighbours(name, include_workspace=include_workspace, **options), _subgraph)


@command("graph recall", person=True)
def recall(
    run: Invocation,
    queries: Annotated[list[str], Argument(help="One question or several.")],
    limit: Annotated[
        int | None, Option("--limit", "-n", metavar="N", help="The most entities for each.")
    ] = None,
    connections: Annotated[int | None, Option(metavar="N", help="The most relations to show.")] = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    include_workspace: WithWorkspace = False,
) -> None:
    """Find the entities that questions are about, and their relations."""
    options = given(limit=limit, connections=connections, as_of=as_of, known_at=known_at)
    run.show_each(
        run.scope().graph.recall(queries, include_workspace=include_workspace, **options), _subgraph
    )


@command("graph entities", person=True)
def entities(
    run: Invocation,
    type: Annotated[str | None, Option(metavar="NAME", help="Only this type.")] = None,
    implied: Annotated[bool, Option(help="Also those that only facts name.")] = True,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    include_workspace: WithWorkspace = False,
) -> None:
    """List entities."""
    options = given(type=type, include_implied=implied, as_of=as_of, known_at=known_at)
    found = run.scope().graph.entities(include_workspace=include_workspace, **options)
    run.show_each(found, _node, if_none="There are no entities.")


@command("graph relations", person=True)
def relations(
    run: Invocation,
    entity: Annotated[str | None, Option(metavar="NAME", help="Only those of this entity.")] = None,
    relation: OnlyRelation = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    include_workspace: WithWorkspace = False,
) -> None:
    """List the relations that hold."""
    options = given(entity=entity, relation=relation, as_of=as_of, known_at=known_at)
    found = run.scope().graph.relations(include_workspace=include_workspace, **options)
    run.show_each(found, _edge, if_none="There are no relations.")


def _node(node: Node) -> None:
    aliases = f" (also {', '.join(node.aliases)})" if node.aliases else ""
    say(
        (f"[{node.type}] ", "cyan"),
        (node.name, "bold"),
        (aliases, "dim"),
        f": {node.value}" if node.value else "",
    )


def _edge(edge: Edge) -> None:
    say(edge.source, (f" -[{edge.relation}]-> ", "cyan"), edge.target, (f"  {drawing.when(edge.at)}", "dim"))


def _lines(nodes: tuple[Node, ...], edges: tuple[Edge, ...]) -> None:
    for node in nodes:
        _node(node)
    for edge in edges:
        _edge(edge)


def _subgraph(found: Subgraph) -> None:
    say((f"## {found.query}", "bold"))
    _lines(found.entities, found.relations)
    if not (found.entities or found.relations):
        note("Nothing was found.")


def _upserted(done: Upserted) -> None:
    _lines(done.entities, done.relations)
    note(f"Wrote {counted(len(done.written), 'record')}." if done.written else "It was already there.")
    for old in done.superseded:
        if old.claim:
            note(f"replaces: {old.content}")
    for conflict in done.conflicts:
        note(f"conflicts with {conflict.other.id} ({conflict.reason}): {conflict.other.content}")
    for masked in done.masked:
        note(f"masked: {masked.kind}, now {masked.replacement}")
