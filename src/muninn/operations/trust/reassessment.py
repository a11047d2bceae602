"""Bringing stored states into line with the lineage. It is worked out first, so a dry run is the same code."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from muninn.model.rows import Row, State
from muninn.model.times import NEVER
from muninn.model.validity import Assertion, Timeline
from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.operations.trust.standing import Standings
from muninn.operations.trust.supersession import repair_versions
from muninn.store.reader import Reader
from muninn.store.tables import lineage, log, rows
from muninn.store.tables.lineage import DOUBTED, SUPERSESSION, id_of, node_of
from muninn.store.writer import Writer

Change = tuple[Row, Row]
"""A row before, and after."""


class Reassessment:
    """All that follows from a change at the nodes `start`. With `retracting`, they are taken as retracted.

    `reopening` are the nodes of versions that the record in their `superseded_by` no longer ends.
    """

    def __init__(
        self,
        reader: Reader,
        start: Collection[str],
        now: int,
        *,
        retracting: bool = False,
        reopening: Collection[str] = (),
    ) -> None:
        self._loaded = loaded = LoadedLineage(reader)
        self._before: dict[str, Row] = {}
        self._doubted: dict[str, set[str]] = {}
        withdrawn = frozenset(start if retracting else ())
        moved = self._reopen(reopening) | self._ended_by_calls(start)
        start = {*start, *reopening}
        while start:
            standings = Standings(loaded, start, now, withdrawn)
            self._doubted |= standings.doubted
            for node, level in standings.levels.items():
                # A retraction brings back nothing that an earlier one withdrew.
                if (row := loaded.rows.get(node)) and not (retracting and self._was_retracted(node)):
                    self._set(node, row.state._replace(status=level.status, trust=level.trust))
                    moved.update([row.record.id] if level.status != row.state.status else [])
            repaired = [
                node
                for node, state in repair_versions(loaded, moved, now, withdrawn)
                if self._set(node, state)
            ]
            moved = set()
            # A witness that holds again, or no longer, changes what is borne out.
            start = {node for node in repaired if loaded.rows[node].state.trust == "verified"}
        pairs = ((before, loaded.rows[node]) for node, before in self._before.items())
        self.changes: list[Change] = sorted(
            (pair for pair in pairs if pair[0].state != pair[1].state),
            key=lambda pair: (pair[0].record.stored_at, pair[0].space, pair[0].seq),
        )
        """Oldest first."""

    def apply(self, writer: Writer) -> None:
        """If the changes may reach other spaces than the writer has locked, its transaction must run alone."""
        for before, after in self.changes:
            writer.restate(before, _action(before.state, after.state), **after.state._asdict())
        for node, topics in self._doubted.items():
            marks = lineage.topic_nodes(writer, DOUBTED, [self._loaded.rows[node].space], topics)
            writer.link((mark, node) for mark in marks if mark not in self._loaded.parents[node])

    def restored(self, *, displacing: bool) -> list[Row]:
        """The records and facts that had been replaced, and that hold again. Ask before `apply`."""
        loaded = self._loaded
        found = {
            node_of(after.record): after
            for before, after in self.changes
            if after.origin is None and before.state.ended_at != NEVER and _is_current(after.state)
        }
        for mates in loaded.slots_of((node_of(row.record) for row, _ in self.changes), retracted=False):
            if any(loaded.rows[node].state.status == "active" for node in mates):
                held = _holding([self._before.get(node, loaded.rows[node]) for node in mates], displacing)
                holding = _holding([loaded.rows[node] for node in mates], displacing)
                found.update((node_of(row.record), row) for fact, row in holding.items() if fact not in held)
        return list(found.values())

    def _reopen(self, nodes: Collection[str]) -> set[str]:
        """Undo the end of these versions, and return their records' ids. One that was also replaced must be ended
        again.
        """
        loaded = self._loaded
        loaded.load(nodes)
        for node in nodes:
            state = loaded.rows[node].state
            self._set(node, state._replace(ended_at=NEVER, valid_until=NEVER, superseded_by=None))
        return set(map(loaded.episode_id, nodes))

    def _ended_by_calls(self, start: Collection[str]) -> set[str]:
        """The records that the supersessions among these nodes have ended, loaded."""
        loaded = self._loaded
        loaded.load_children(calls := [node for node in start if node.startswith(SUPERSESSION)])
        loaded.load(ended := {node for call in calls for node in loaded.children[call]})
        return set(map(id_of, ended))

    def _was_retracted(self, node: str) -> bool:
        return self._before.get(node, self._loaded.rows[node]).state.status == "retracted"

    def _set(self, node: str, state: State) -> bool:
        if changed := state != (row := self._loaded.rows[node]).state:
            self._before.setdefault(node, row)
            self._loaded.rows[node] = replace(row, state=state)
        return changed


@contextmanager
def reassessing(writer: Writer, doomed: Collection[Row]) -> Iterator[None]:
    """Wrap a deletion, and then reassess what the deleted rows corroborated. The transaction must run alone."""
    loaded = LoadedLineage(writer)
    loaded.rows.update((node_of(row.record), row) for row in doomed)
    own = set(loaded.rows)
    loaded.load_parents(witnesses := [node for node in own if loaded.rows[node].record.trust == "verified"])
    dependent = loaded.doubters(witnesses).union(*loaded.slots_of(own, retracted=True)) - own
    yield
    Reassessment(writer, dependent, writer.now).apply(writer)


def reopen(writer: Writer, superseded: Iterable[Row]) -> None:
    """Let these hold again, but for those that a later version has replaced. The transaction must run alone."""
    nodes = [node_of(row.record) for row in superseded]
    Reassessment(writer, (), writer.now, reopening=nodes).apply(writer)


def revive(writer: Writer, deleted: Collection[Row]) -> set[str]:
    """Where only the later versions of a record were deleted, it goes back to the last that is left.

    Returns the ids of the records that have a version left.
    """
    left = rows.versions(writer, {row.record.id for row in deleted if row.origin is None})
    newest = {row.record.id: row for row in left}
    without_latest = newest.keys() - {row.record.id for row in left if row.state.latest}
    for head in (newest[id] for id in without_latest):
        for row in (head, *rows.extracted_from(writer, [head])):
            writer.restate(row, "restore", latest=True, ended_at=NEVER, valid_until=NEVER, superseded_by=None)
    # That version may itself be retracted or quarantined, and so not the one to lead.
    loaded = LoadedLineage(writer)
    loaded.load(without_latest)
    for node, state in repair_versions(loaded, without_latest, writer.now):
        loaded.rows[node] = writer.restate(loaded.rows[node], "replace", **state._asdict())
    return set(newest)


def _is_current(state: State) -> bool:
    return state.status == "active" and state.ended_at == NEVER


def _holding(mates: list[Row], displacing: bool) -> dict[tuple[str, str], Row]:
    """The latest assertion of each fact that nothing has ended, by its value and its audience."""
    known = {Assertion.of(row): row for row in mates}
    timeline = Timeline(known, displacing=displacing)
    open_ended = (each for each in timeline.assertions if timeline.valid_until(each) == NEVER)
    return {(each.value, each.state.audience): known[each] for each in open_ended}


def _action(before: State, after: State) -> log.Restatement:
    if after.status == "retracted":
        return "retract" if before.status != "retracted" else "replace"
    if before.status == "retracted":
        return "restore"
    if before.status != after.status:
        return "promote" if after.status == "active" else "quarantine"
    if after.ended_at < before.ended_at:
        return "supersede" if after.superseded_by else "replace"
    return "restore" if after.ended_at == NEVER else "replace"
