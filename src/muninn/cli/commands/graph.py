"""Commands for the entity graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import drawing, parsing
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation, given
from muninn.cli.options import Described
from muninn.cli.output import counted, note, say
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.graph import Edge, Node, Subgraph, Upserted

group("graph", "Entities and their relations.")

Entity = Annotated[str, Argument(help="An entity's name or alias.")]
Relation = Annotated[str, Argument(help="The type of relation, such as depends_on.")]


@command("graph add", person=True, options_of=deferred.graph_changes.upsert)
def add(
    run: Invocation,
    name: Entity,
    value: Annotated[str | None, Argument(help="What is known of it.")] = None,
    type: Annotated[str | None, Option(metavar="NAME", help="Such as person or concept.")] = None,
    aliases: Annotated[
        list[str] | None, Option("--alias", metavar="NAME", help="Another name. Repeatable.")
    ] = None,
    **options: Any,
) -> None:
    """Add an entity, or change one. What is not given stays."""
    entity: Any = given(name=name, value=value, type=type, aliases=aliases)
    run.show(run.scope(create=True).graph.upsert([entity], **options), _upserted)


@command("graph relate", person=True, options_of=deferred.graph_changes.upsert)
def relate(
    run: Invocation,
    name: Entity,
    relation: Relation,
    target: Entity,
    ended: Annotated[bool, Option("--ended", help="The relation no longer holds.")] = False,
    **options: Any,
) -> None:
    """Add a relation from one entity to another."""
    stated: Any = {"source": name, "relation": relation, "target": target, "negated": ended}
    run.show(run.scope(create=True).graph.upsert(relations=[stated], **options), _upserted)


@command("graph upsert", person=True, options_of=deferred.graph_changes.upsert)
def upsert(
    run: Invocation,
    batch: Annotated[
        str, Argument(help='JSON with "entities" and "relations", or - for the standard input.')
    ],
    **options: Any,
) -> None:
    """Add or change a batch of entities and relations, all or nothing."""
    parts = parsing.json_option("The batch", parsing.text_or_stdin(batch))
    if not isinstance(parts, dict) or not parts.keys() <= {"entities", "relations"}:
        raise InvalidInput('The batch must be a JSON object with "entities", "relations" or both.')
    run.show(run.scope(create=True).graph.upsert(**parts, **options), _upserted)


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


@command(
    "graph neighbours",
    person=True,
    options_of=deferred.graph.neighbours,
    described={
        "direction": Described("Which way the relations point.", "WAY"),
        "limit": "The most relations to show.",
    },
)
def neighbours(run: Invocation, name: Entity, **options: Any) -> None:
    """Show an entity and its relations."""
    run.show(run.scope().graph.neighbours(name, **options), _subgraph)


@command(
    "graph recall",
    person=True,
    options_of=deferred.graph.recall,
    described={"limit": "The most entities for each.", "connections": "The most relations to show."},
)
def recall(
    run: Invocation, queries: Annotated[list[str], Argument(help="One question or several.")], **options: Any
) -> None:
    """Find the entities that questions are about, and their relations."""
    run.show_each(run.scope().graph.recall(queries, **options), _subgraph)


@command(
    "graph entities",
    person=True,
    options_of=deferred.graph.entities,
    described={
        "type": "Only this type.",
        "include_implied": Described(
            "Also those that only facts name, as by default.", flags=("--implied/--no-implied",)
        ),
    },
)
def entities(run: Invocation, **options: Any) -> None:
    """List entities."""
    run.show_each(run.scope().graph.entities(**options), _node, if_none="There are no entities.")


@command(
    "graph relations",
    person=True,
    options_of=deferred.graph.relations,
    described={"entity": "Only those of this entity."},
)
def relations(run: Invocation, **options: Any) -> None:
    """List the relations that hold."""
    run.show_each(run.scope().graph.relations(**options), _edge, if_none="There are no relations.")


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
