"""Changing the graph. An entity is a keyed semantic record, and a relation is a fact."""

from typing import Unpack

from muninn.model.errors import NotFound
from muninn.model.graph import (
    NewEntities,
    NewEntity,
    NewRelations,
    Node,
    Phrases,
    Provenance,
    Triples,
    Upserted,
)
from muninn.model.inputs import Name, Names
from muninn.model.normal_forms import entity_key
from muninn.model.predicates import predicate_of
from muninn.model.results import Forgotten
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.entities.graph import get, opened
from muninn.operations.entities.upserting import EVERY_TYPE, store
from muninn.operations.visible import fetch, key_of_name, readers_of
from muninn.operations.writing.forget import forget


@operation("writer", "graph")
def upsert(
    call: Call,
    entities: NewEntities | None = None,
    relations: NewRelations | None = None,
    **fields: Unpack[Provenance],
) -> Upserted:
    """Add or change entities and relations, all or nothing. What is already there adds nothing.

    An entity has a `name`, and may have a `type`, a `value` and `aliases`; what is not given stays. A relation
    has a `source`, a `relation` and a `target`, which need not be entities yet. Both are shared by default.
    """
    return store(call, entities or [], relations or [], fields, call.settings.graph)


@operation("writer", "graph")
def alias(call: Call, name: Name, aliases: Name | Names) -> Node:
    """Give an entity more names. The relations that use them become its own."""
    node = get.function(call, name)
    entity: NewEntity = {
        "name": node.name,
        "type": node.type,
        "aliases": [aliases] if isinstance(aliases, str) else aliases,
    }
    return store(call, [entity], [], _standing_of(node), EVERY_TYPE).entities[0]


@operation("writer", "graph")
def unalias(call: Call, alias: Name) -> Node:
    """Take an alias away from the entity that has it."""
    node, key = get.function(call, alias, include_workspace=False), key_of_name(call, alias)
    if key not in map(entity_key, node.aliases):
        raise NotFound(f"{alias!r} is not an alias. To remove an entity, use delete().")
    return store(call, [{"name": node.name}], [], _standing_of(node), EVERY_TYPE, without=key).entities[0]


@operation("writer", "graph")
def delete(call: Call, entities: Phrases | None = None, relations: Triples | None = None) -> Forgotten:
    """Forget entities with all their relations, and single relations, past and present. Episodes stay.

    It is all or nothing. What is not there is passed over, and what the relations displaced is true again.
    """
    keys = [key_of_name(call, name) for name in entities or ()]
    triples = [
        (
            key_of_name(call, each["source"]),
            predicate_of(each["relation"]).name,
            key_of_name(call, each["target"]),
        )
        for each in relations or ()
    ]
    with opened(call) as graph:
        doomed = [each for key in keys for each in graph.ever_about(key)]
        doomed += [each for triple in triples for each in graph.ever_stating(*triple)]
    # An earlier version goes only with its record, which may now say something else.
    ids = [row.record.id for row in fetch(call, [each.place for each in doomed]).values() if row.state.latest]
    return forget.function(call, ids) if ids else Forgotten(ids=())


def _standing_of(node: Node) -> Provenance:
    """Return the fields that make an upsert the next version of this entity, and not a new one."""
    if (record := node.record) is None:
        return {}
    return {"trust": record.trust, "visibility": readers_of(record)}
