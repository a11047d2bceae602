"""The modules of `muninn.operations`, each imported when one of its methods is first used.

Importing them all takes as long as loading the model, and most programs call only a few.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from muninn import operations
from muninn.operations.declaration import OPERATIONS, Operation


class Reference(NamedTuple):
    """Stands for an operation."""

    module: str
    name: str


class _Module:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, name: str) -> Reference:
        if name.startswith("_"):
            raise AttributeError(name)
        _REFERENCES.append(reference := Reference(self.__name, name))
        return reference


_REFERENCES: list[Reference] = []

if TYPE_CHECKING:
    from muninn.operations.agents import hooks, items, procedures, transcripts, working
    from muninn.operations.entities import graph, graph_changes
    from muninn.operations.exchange import (
        exporting,
        foreign_documents,
        foreign_graph,
        foreign_records,
        importing,
    )
    from muninn.operations.finding import context, facts, lookup, recall
    from muninn.operations.jobs import embedding, extraction_queue, qdrant_feed, rereading, retention, upkeep
    from muninn.operations.oversight import audit, configuring, directory, inspection, keys
    from muninn.operations.people import candidates, identity, ingesting, linking, person_export, timeline
    from muninn.operations.privacy import encryption, erasure, holds, receipts, replay
    from muninn.operations.trust import lineage, quarantine, retraction
    from muninn.operations.writing import forget, remember, supersede, update
else:

    def __getattr__(name: str) -> _Module:
        if name not in _homes():
            raise AttributeError(name)
        return _Module(_homes()[name])


@cache
def _homes() -> dict[str, str]:
    files = Path(operations.__file__).parent.glob("*/[a-z]*.py")
    return {file.stem: f"{operations.__name__}.{file.parent.name}.{file.stem}" for file in files}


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
