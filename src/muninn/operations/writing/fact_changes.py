"""What new facts do to those already stored, for the result of a write.

Reads work out validity for themselves, so this is only a report. It looks at the latest few assertions of each
slot, which keeps the cost of a write the same however many facts there are.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from muninn.model.access import SHARED, audience_of
from muninn.model.records import Record
from muninn.model.results import Disagreement
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.model.validity import Assertion, Timeline
from muninn.operations.call import Call
from muninn.operations.visible import disagreement, present, sees
from muninn.store.tables import rows
from muninn.store.tables.log import Note
from muninn.store.writer import Writer

_WINDOW = 16
"""How many of a slot's latest assertions a new one is compared with. An older one is seldom still in force."""


class FactChanges(NamedTuple):
    facts: tuple[Record, ...] = ()
    superseded: tuple[Record, ...] = ()
    conflicts: tuple[Disagreement, ...] = ()


class Slots:
    """The slots that one transaction writes to."""

    def __init__(self, call: Call, writer: Writer, spaces: Collection[int]) -> None:
        self._call = call
        self._writer = writer
        self._spaces = spaces
        self._strategy = call.settings.facts.conflict_strategy
        self._windows: dict[str, dict[Assertion, Row]] = {}
        self._read: set[tuple[str, str]] = set()

    def read(self, slot: str, audience: str) -> None:
        """Load a slot, before the first of its new facts is appended."""
        if (slot, audience) not in self._read:
            audiences = {audience, SHARED, audience_of(self._call.caller.agent, "private")}
            self._read.update((slot, each) for each in audiences)
            found = rows.in_slot(self._writer, self._spaces, slot, audiences, _WINDOW)
            self._windows.setdefault(slot, {}).update((Assertion.of(row), row) for row in found)

    def last_told(self, slot: str, audience: str) -> int:
        """The latest time among the slot's assertions that were not dated ahead, or 0."""
        self.read(slot, audience)
        return max((each.at for each in self._windows[slot] if each.at <= each.stored_at), default=0)

    def forget(self) -> None:
        """Read everything anew, since stored rows have changed."""
        self._windows.clear()
        self._read.clear()

    def add(self, facts: Sequence[Row]) -> FactChanges:
        """Take in the rows of new facts, and report what they change."""
        added: list[Record] = []
        superseded: list[Record] = []
        conflicts: list[Disagreement] = []
        for row in facts:
            new = Assertion.of(row)
            self.read(new.slot, row.state.audience)
            window = self._windows[new.slot]
            window[new] = row
            if any(max(new, old).contradicts(min(new, old)) for old in window if old.value != new.value):
                own = self._changes_by(new, window)
                added += own.facts
                superseded += own.superseded
                conflicts += own.conflicts
            else:
                added.append(present(row))
            if row.state.status != "active":
                del window[new]
            elif len(window) > _WINDOW:
                del window[min(window)]
        return FactChanges(tuple(added), tuple(superseded), tuple(conflicts))

    def _changes_by(self, new: Assertion, window: dict[Assertion, Row]) -> FactChanges:
        def holding(timeline: Timeline) -> list[Assertion]:
            return timeline.holding(NEVER - 1, lambda each: sees(self._call, window[each]))

        displacing = self._strategy == "latest_wins"
        notes: set[Note] = set()
        before = Timeline((each for each in window if each != new), displacing=displacing)
        after = Timeline(window, displacing=displacing)
        record, conflicts = present(window[new], after.successor(new)), []
        superseded = tuple(
            present(window[old], by) for old in holding(before) if (by := after.successor(old))
        )
        for old in holding(after) if after.successor(new) is None else ():
            later, earlier = max(new, old), min(new, old)
            if later.contradicts(earlier):
                records = (record, present(window[old]))
                if found := disagreement(
                    later, earlier, records if later is new else records[::-1], self._strategy
                ):
                    conflicts.append(found)
                    # Whoever sees the new fact gets the event, so it must not hint at a more private one.
                    if old.state.audience in (SHARED, new.state.audience):
                        contradicts_verified = old.state.trust == "verified" and new.state.trust != "verified"
                        notes.add("contradiction" if contradicts_verified else "conflict")
        for note in sorted(notes):
            self._writer.note(window[new], note)
        return FactChanges((record,), superseded, tuple(conflicts))
