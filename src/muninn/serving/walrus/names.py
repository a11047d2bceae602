"""Entities as walrus names them: `type:key`."""

from collections.abc import Collection

from muninn.api.memory import Memory
from muninn.model.claims import ANY_TYPE, ENTITY_TYPES
from muninn.model.errors import InvalidInput, NotFound
from muninn.model.graph import Node
from muninn.model.settings import GraphSettings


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
