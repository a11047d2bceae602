"""The part of the lineage that one call has read, with the rows behind its nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from muninn.model.claims import slot_of
from muninn.model.rows import Row
from muninn.store.reader import Reader
from muninn.store.tables import lineage, retraction_rows, rows, spaces
from muninn.store.tables.lineage import DOUBTED, WITNESS, Ghost, id_of, is_version, node_of
from muninn.text.sources import canonical_source, site_of

_Slot = tuple[tuple[int, ...], str]
"""A person's spaces, or the workspace, and the name of a slot."""


class LoadedLineage:
    """A cache of the lineage for one call. It reads in batches, and each thing once.

    A row that the caller puts in `rows` stands for the stored one. `ghosts` has what is kept of deleted versions.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.rows: dict[str, Row] = {}
        self.ghosts: dict[str, Ghost] = {}
        self.parents: dict[str, list[str]] = {}
        """Of the nodes given to `load_parents`. An extracted fact has its episode."""
        self.children: dict[str, list[str]] = {}
        self.facts: dict[str, list[str]] = {}
        """What was extracted from each loaded version."""
        self.episodes: dict[str, str] = {}
        self.versions: dict[str, list[str]] = {}
        """The nodes of each loaded record, oldest first."""
        self._beside: dict[int, tuple[int, ...]] = {}
        self._slots: dict[bool, dict[_Slot, list[str]]] = {True: {}, False: {}}

    def load(self, nodes: Collection[str]) -> None:
        """Read every version of these nodes' records, with their facts and, for facts, their episodes."""
        ids = {id_of(node) for node in nodes if is_version(node)} - self.versions.keys()
        if found := rows.versions(self.reader, ids) if ids else []:
            whole = [row for row in found if row.origin is None]
            places = {row.place: node_of(row.record) for row in whole}
            for row in whole:
                self.facts[self._keep(row)] = []
            for fact in rows.extracted_from(self.reader, whole):
                node, episode = self._keep(fact), places[fact.space, fact.origin or 0]
                self.facts[episode].append(node)
                self.episodes[node] = episode
            self.load({row.record.derived_from[0] for row in found if row.origin is not None})
        for id in ids:
            self.versions.setdefault(id, [])
        missing = [
            node for node in nodes if "@" in node and node not in self.rows and node not in self.ghosts
        ]
        if missing:
            # Of an erased version nothing is known, so it lends no trust.
            self.ghosts |= dict.fromkeys(missing, Ghost("", "untrusted")) | lineage.ghosts(
                self.reader, missing
            )

    def load_parents(self, nodes: Iterable[str]) -> None:
        unread = {node for node in nodes if node not in self.parents}
        self.parents.update((node, [self.episodes[node]] if node in self.episodes else []) for node in unread)
        for parent, child in lineage.edges_to(self.reader, unread):
            if parent != self.episodes.get(child):
                self.parents[child].append(parent)

    def load_children(self, nodes: Iterable[str]) -> None:
        unread = {node for node in nodes if node not in self.children}
        self.children.update((node, []) for node in unread)
        for parent, child in lineage.edges_from(self.reader, unread):
            self.children[parent].append(child)

    def below(self, nodes: Iterable[str]) -> set[str]:
        """The versions among these nodes and all their descendants, loaded."""
        found = frontier = set(nodes)
        while frontier:
            self.load_children(frontier)
            frontier = {child for node in frontier for child in self.children[node]} - found
            found |= frontier
        found = set(filter(is_version, found))
        self.load(found)
        # A fact that has descendants also has an edge, so the walk has met them.
        return found.union(*(self.facts.get(node, ()) for node in found))

    def above(self, node: str) -> set[str]:
        """A loaded node and all its ancestors, of which only the edges are read."""
        found, frontier = {node}, {node}
        while frontier:
            self.load_parents(frontier)
            frontier = {parent for child in frontier for parent in self.parents[child]} - found
            found |= frontier
            frontier = set(filter(is_version, frontier))
        return found

    def beside(self, space: int) -> tuple[int, ...]:
        """Return all the spaces of the person who has this one."""
        if space not in self._beside:
            group = tuple(sorted(spaces.beside(self.reader, space)))
            self._beside.update(dict.fromkeys((space, *group), group))
        return self._beside[space]

    def episode_id(self, node: str) -> str:
        """The id of a loaded version's record; for an extracted fact, that of its episode."""
        return id_of(self.episodes.get(node, node))

    def author(self, node: str) -> str:
        return self.rows[node].record.author if node in self.rows else self.ghosts[node].author

    def previous(self, node: str) -> str | None:
        """The version that this one is an edit of. A write to a key is no edit."""
        own = id_of(node) + "@"
        return next((parent for parent in self.parents[node] if parent.startswith(own)), None)

    def doubters(self, nodes: Iterable[str]) -> set[str]:
        """Return the untrusted versions that these nodes could corroborate. The nodes' parents must be loaded."""
        topics = [
            topic
            for node in nodes
            if (marks := [parent for parent in self.parents[node] if parent.startswith(WITNESS)])
            for topic in lineage.counterparts(marks, DOUBTED, self.beside(self.rows[node].space))
        ]
        self.load_children(topics)
        return {child for topic in topics for child in self.children[topic]}

    def slot_key(self, node: str) -> _Slot | None:
        row = self.rows.get(node)
        return (self.beside(row.space), slot_of(row.record.claim)) if row and row.record.claim else None

    def slots_of(self, nodes: Iterable[str], *, retracted: bool) -> list[list[str]]:
        """For the slots of these nodes, the assertions that are stored as retracted, or else as active.

        They are in `rows`, but are not loaded.
        """
        keys = set(filter(None, map(self.slot_key, nodes)))
        known = self._slots[retracted]
        unread: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
        for group, slot in keys - known.keys():
            known[group, slot] = []
            unread[group].append(slot)
        for group, slots in unread.items():
            for row in retraction_rows.in_slots(self.reader, group, slots, retracted=retracted):
                self.rows.setdefault(node := node_of(row.record), row)
                if row.record.claim:
                    known[group, slot_of(row.record.claim)].append(node)
        return [known[key] for key in keys]

    def _keep(self, row: Row) -> str:
        self.rows.setdefault(node := node_of(row.record), row)
        self.versions.setdefault(row.record.id, []).append(node)
        return node


def origin_nodes(reader: Reader, source: str) -> list[str]:
    """The node of a source, and that of its site if it has one."""
    node, site = lineage.source_node(reader, canonical_source(source)), site_of(source)
    return [node, lineage.site_node(reader, site)] if site else [node]
