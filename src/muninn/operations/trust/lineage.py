"""Where a record came from, and what came of it."""

from collections.abc import Callable, Collection

from muninn.model.access import audience_of
from muninn.model.errors import NotFound
from muninn.model.inputs import Name
from muninn.model.rows import Row
from muninn.model.trust import Lineage, LineageEdge, Relationship
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.operations.visible import present_all, reach, sees
from muninn.store.reader import Reader
from muninn.store.tables.lineage import id_of, is_version, node_of


def descendants(reader: Reader, rows: Collection[Row]) -> list[Row]:
    """Every version and fact that derives from these rows, in any space, oldest first and without them.

    It passes through deleted versions, and does not check who is asking.
    """
    loaded, own = LoadedLineage(reader), {node_of(row.record) for row in rows}
    return in_order([loaded.rows[node] for node in loaded.below(own) - own if node in loaded.rows])


def in_order(rows: Collection[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row.record.stored_at, row.space, row.seq))


@operation("reader")
def lineage(call: Call, id: Name, *, include_workspace: bool = True) -> Lineage:
    """A record's ancestors and descendants. A path ends at a record that the caller may not see.

    On a person's handle without `include_workspace`, it also ends at the workspace's records.
    """
    within = reach(call, include_workspace=include_workspace)
    return _trace(call, id, lambda row: sees(call, row) and (within is None or row.space in within))


@operation("admin", "admin")
def lineage_(call: Call, id: Name) -> Lineage:
    """A record's ancestors and descendants, whoever owns them, and even if they are retracted."""
    return _trace(call, id, lambda row: row.state.expires_at > call.now)


def _trace(call: Call, id: str, shown: Callable[[Row], bool]) -> Lineage:
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        loaded = LoadedLineage(reader)
        loaded.load([id])
        own = [node for node in loaded.versions.get(id, ()) if shown(loaded.rows[node])]
        if not (latest := [loaded.rows[node] for node in own if loaded.rows[node].state.latest]):
            raise NotFound(f"There is no record {id!r}.")
        up, down = (_walk(loaded, own, shown, upward=upward) for upward in (True, False))
    ancestors = _newest(loaded, {parent for parent, _, _ in up}, id)
    below = _newest(loaded, {child for _, child, _ in down}, id)
    edges = [
        LineageEdge(parent=source, child=row.record.id, relationship="source")
        for row in (*ancestors, *(loaded.rows[node] for node in own), *below)
        if (source := row.record.source)
    ]
    edges += [
        LineageEdge(parent=id_of(parent), child=id_of(child), relationship=relationship)
        for parent, child, relationship in sorted(up | down)
        if id_of(parent) != id_of(child)
    ]
    record, *others = present_all(call, [latest[0], *ancestors, *below])
    return Lineage(
        record=record,
        ancestors=tuple(others[: len(ancestors)]),
        descendants=tuple(others[len(ancestors) :]),
        edges=tuple(dict.fromkeys(edges)),
        affects_shared_memory=any(
            row.state.status == "active" and row.state.audience != audience_of(row.record.agent, "private")
            for row in (*latest, *below)
        ),
        affects_other_agents=any(row.record.author != record.agent for row in below),
    )


def _walk(
    loaded: LoadedLineage, start: list[str], shown: Callable[[Row], bool], *, upward: bool
) -> set[tuple[str, str, Relationship]]:
    """The edges between shown versions, as parent and child. Deleted versions are stepped over."""
    edges: set[tuple[str, str, Relationship]] = set()
    # A step is a node to go on from, and the last shown one on the way to it.
    seen = frontier = {(node, node) for node in start}
    while frontier:
        (loaded.load_parents if upward else loaded.load_children)(node for node, _ in frontier)
        steps = [
            (node, onward, anchor)
            for node, anchor in frontier
            for onward in (
                loaded.parents[node] if upward else loaded.children[node] + loaded.facts.get(node, [])
            )
            if is_version(onward)
        ]
        loaded.load({onward for _, onward, _ in steps})
        frontier = set()
        for node, onward, anchor in steps:
            if (row := loaded.rows.get(onward)) is None:
                frontier.add((onward, anchor))
            elif shown(row):
                parent, child = (onward, anchor) if upward else (anchor, onward)
                direct: Relationship = "extracted_from" if child in loaded.episodes else "derived_from"
                edges.add((parent, child, direct if node == anchor else "through_forgotten"))
                frontier.add((onward, onward))
        frontier -= seen
        seen |= frontier
    return edges


def _newest(loaded: LoadedLineage, nodes: set[str], but: str) -> list[Row]:
    found = {row.record.id: row for row in in_order([loaded.rows[node] for node in nodes])}
    return [row for id, row in found.items() if id != but]
