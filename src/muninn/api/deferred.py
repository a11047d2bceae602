"""The modules of `muninn.operations`, each imported when one of its methods is first used.

Importing them all takes as long as loading the model, and most programs call only a few.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from muninn.operations.declaration import OPERATIONS, Operation

__all__ = [
    "audit",
    "candidates",
    "context",
    "directory",
    "disclosure",
    "embedding",
    "encryption",
    "erasure",
    "extractions",
    "facts",
    "feeding",
    "forget",
    "graph",
    "graph_changes",
    "holds",
    "hooks",
    "identity",
    "importing",
    "inspection",
    "intake",
    "items",
    "keys",
    "lineage",
    "linking",
    "loading",
    "loading_documents",
    "loading_graph",
    "lookup",
    "procedures",
    "recall",
    "receipts",
    "remember",
    "replay",
    "retention",
    "retraction",
    "review",
    "transcripts",
    "transfer",
    "tuning",
    "update",
    "upkeep",
    "working",
]


class Reference(NamedTuple):
    """Stands for an operation."""

    module: str
    name: str


class _Module:
    def __init__(self, name: str) -> None:
        self.__name = f"muninn.operations.{name}"

    def __getattr__(self, name: str) -> Reference:
        if name.startswith("_"):
            raise AttributeError(name)
        _REFERENCES.append(reference := Reference(self.__name, name))
        return reference


_REFERENCES: list[Reference] = []

if TYPE_CHECKING:
    from muninn.operations import (
        audit,
        candidates,
        context,
        directory,
        disclosure,
        embedding,
        encryption,
        erasure,
        extractions,
        facts,
        feeding,
        forget,
        graph,
        graph_changes,
        holds,
        hooks,
        identity,
        importing,
        inspection,
        intake,
        items,
        keys,
        lineage,
        linking,
        loading,
        loading_documents,
        loading_graph,
        lookup,
        procedures,
        recall,
        receipts,
        remember,
        replay,
        retention,
        retraction,
        review,
        transcripts,
        transfer,
        tuning,
        update,
        upkeep,
        working,
    )
else:
    globals().update({name: _Module(name) for name in __all__})


def resolved(operation: Operation[..., Any] | Reference) -> Operation[..., Any]:
    if isinstance(operation, Reference):
        found: Operation[..., Any] = getattr(import_module(operation.module), operation.name)
        return found
    return operation


def every_operation() -> Mapping[str, Operation[..., Any]]:
    """By name, for a server."""
    import_module("muninn.api.memory")
    for reference in _REFERENCES:
        resolved(reference)
    return OPERATIONS
