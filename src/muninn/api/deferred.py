"""The modules that declare operations, each imported when one of its operations is first used.

Importing them all takes as long as loading the model, and most programs call only a few. So at run time a name
such as `recall.recall` gives a `Reference`, while type checkers see the operation itself.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

# A module with operations is named twice: in this table, and in the imports below for type checkers.
MODULES = {
    "agents": ("hooks", "items", "procedures", "transcripts", "working"),
    "entities": ("graph", "graph_changes"),
    "exchange": ("exporting", "foreign_documents", "foreign_graph", "foreign_records", "importing"),
    "finding": ("context", "facts", "lookup", "recall"),
    "jobs": ("consolidation", "embedding", "qdrant_feed", "rereading", "retention"),
    "oversight": ("audit", "configuring", "console", "events", "inspection", "keys"),
    "people": ("candidates", "history", "identity", "ingesting", "linking", "projects"),
    "privacy": ("at_rest", "erasure", "receipts", "replay"),
    "scheduling": ("upkeep",),
    "trust": ("holds", "lineage", "quarantine", "retraction"),
    "writing": ("forget", "remember", "supersede", "update"),
}
_PATHS = {name: f"muninn.operations.{folder}.{name}" for folder, names in MODULES.items() for name in names}

if TYPE_CHECKING:
    from muninn.operations.agents import hooks, items, procedures, transcripts, working
    from muninn.operations.declaration import Operation
    from muninn.operations.entities import graph, graph_changes
    from muninn.operations.exchange import (
        exporting,
        foreign_documents,
        foreign_graph,
        foreign_records,
        importing,
    )
    from muninn.operations.finding import context, facts, lookup, recall
    from muninn.operations.jobs import consolidation, embedding, qdrant_feed, rereading, retention
    from muninn.operations.oversight import audit, configuring, console, events, inspection, keys
    from muninn.operations.people import candidates, history, identity, ingesting, linking, projects
    from muninn.operations.privacy import at_rest, erasure, receipts, replay
    from muninn.operations.scheduling import upkeep
    from muninn.operations.trust import holds, lineage, quarantine, retraction
    from muninn.operations.writing import forget, remember, supersede, update
else:

    def __getattr__(name: str) -> _Module:
        if name not in _PATHS:
            raise AttributeError(f"{name!r} is not listed in {__name__}.MODULES")
        return _Module(_PATHS[name])


class Reference(NamedTuple):
    """Where to find an operation that may not have been imported yet."""

    module: str
    name: str


class _Module:
    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Reference:
        if name.startswith("_"):
            raise AttributeError(name)
        return Reference(self._path, name)


def resolved(operation: Operation[..., Any] | Reference) -> Operation[..., Any]:
    """The operation itself, imported if need be."""
    if isinstance(operation, Reference):
        found: Operation[..., Any] = getattr(import_module(operation.module), operation.name)
        return found
    return operation


def every_operation() -> Mapping[str, Operation[..., Any]]:
    """Import all operations, and return them by name."""
    from muninn.operations.declaration import OPERATIONS

    for path in _PATHS.values():
        import_module(path)
    return OPERATIONS
