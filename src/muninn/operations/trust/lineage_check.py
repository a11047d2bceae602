"""Whether the rulings in the lineage and the records' states bear each other out.

The log vouches for each state, and not for the edges. But the next reassessment goes by the edges, so one that was
added or removed would in time release or withdraw a record that nobody ruled on.
"""

from collections.abc import Iterator

from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.operations.trust.reassessment import Reassessment
from muninn.store.reader import Reader
from muninn.store.tables import lineage, retraction_rows
from muninn.store.tables.lineage import (
    APPROVAL,
    DOUBTED,
    HOLD,
    RETRACTION,
    SUPERSESSION,
    WITNESS,
    id_of,
    is_version,
)
from muninn.store.writer import Writer

_Fault = tuple[str, str]
"""The node of a version, and what is wrong with it."""


def problems(reader: Reader) -> Iterator[str]:
    """`reader` must be a snapshot."""
    edges = (*lineage.of_kind(reader, RETRACTION), *lineage.of_kind(reader, HOLD))
    for id in {parent.partition(":")[2] for parent, _ in edges}:
        if (past := retraction_rows.retraction(reader, id)) is None or past.undone_at:
            yield f"the lineage has the retraction {id}, which is not in force"
    for node, fault in _faults(reader):
        yield f"record {id_of(node)} {fault} (if an import was interrupted, run it again)"


def reconcile(writer: Writer) -> None:
    """After an import, apply each side's rulings to the other's records. The transaction must run alone."""
    Reassessment(writer, {node for node, _ in _faults(writer)}, writer.now).apply(writer)
    Reassessment(writer, retraction_rows.retracted_nodes(writer), writer.now, retracting=True).apply(writer)


def _faults(reader: Reader) -> Iterator[_Fault]:
    loaded = LoadedLineage(reader)
    yield from _of_retractions(loaded)
    yield from _of_promotions(loaded)


def _of_retractions(loaded: LoadedLineage) -> Iterator[_Fault]:
    reader = loaded.reader
    named = [edge for edge in lineage.of_kind(reader, RETRACTION) if not edge[1].startswith(SUPERSESSION)]
    for node in retraction_rows.retracted_nodes(reader) - loaded.below(target for _, target in named):
        yield node, "is retracted, and no retraction leads to it"
    for retraction, target in named:
        nodes = [target] if is_version(target) else loaded.children[target]
        standing = [node for node in nodes if node in loaded.rows]
        standing = [node for node in standing if loaded.rows[node].state.status != "retracted"]
        loaded.load_parents(standing)
        loaded.load_parents(filter(None, map(loaded.previous, standing)))
        for node in standing:
            # A write that came after the retraction is held, and an edit goes by the version before it.
            is_late = HOLD + retraction.removeprefix(RETRACTION) in loaded.parents[node]
            is_inherited = target in loaded.parents.get(loaded.previous(node) or "", ())
            if node == target or not (is_late or is_inherited):
                yield node, "stands, though a retraction names it or its source"


def _of_promotions(loaded: LoadedLineage) -> Iterator[_Fault]:
    reader = loaded.reader
    approved = {node for _, node in lineage.of_kind(reader, APPROVAL)}
    topics = {mark.partition("/")[2] for mark, _ in lineage.of_kind(reader, WITNESS)}
    doubted = lineage.of_kind(reader, DOUBTED)
    witnessed = {node for mark, node in doubted if mark.partition("/")[2] in topics}
    loaded.load(nodes := approved | {node for _, node in doubted} - witnessed)
    for node in nodes & loaded.rows.keys():
        row = loaded.rows[node]
        if node in approved and row.state.trust == "untrusted":
            yield node, "has an approval, and was never promoted"
        elif node not in approved and row.record.trust == "untrusted" != row.state.trust:
            yield node, "was promoted, and has no approval or witness"
