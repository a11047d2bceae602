"""What the operations that read from mirrors have in common."""

from collections.abc import Iterable, Sequence
from heapq import nsmallest
from typing import TypeVar

from muninn.model.claims import named
from muninn.model.normal_forms import entity_key
from muninn.model.results import Page
from muninn.model.rows import Place, Row
from muninn.model.times import MINUTE
from muninn.operations.call import Call
from muninn.operations.paging import cursor_at, parse_cursor
from muninn.operations.visible import sees
from muninn.search.facts.knowledge import Knowledge
from muninn.search.indexing.mirror import Mirror
from muninn.store.tables import rows

T = TypeVar("T")

_PAGE = 20_000
"""Large, since each page goes through every fact."""


def knowledge_of(
    call: Call, mirrors: Sequence[Mirror], moment: int | None = None, known_at: int | None = None
) -> list[Knowledge]:
    """For each mirror, the knowledge of its person. A person's facts and the workspace's never displace each other."""
    if moment is None:
        # A fact dated up to the end of the next minute is taken as true now: its writer's clock may be fast.
        now = max([call.now, *(mirror.ledger.last_told for mirror in mirrors)])
        moment = ((now if known_at is None else known_at) // MINUTE + 2) * MINUTE
    displacing = call.settings.facts.displacing
    by_person = {
        person: Knowledge(
            [mirror.ledger for mirror in mirrors if mirror.person == person],
            call.caller.agent,
            call.now,
            moment,
            known_at,
            displacing,
        )
        for person in {mirror.person for mirror in mirrors}
    }
    return [by_person[mirror.person] for mirror in mirrors]


def fetch(call: Call, places: Iterable[Place]) -> dict[Place, Row]:
    """The rows that a mirror pointed to, less any that were removed or withdrawn since."""
    found = rows.at_places(call.reader, places)
    if call.caller.project is not None:
        own = call.space_ids()
        call.general.update(row.record.id for row in found.values() if row.space not in own)
    return {place: row for place, row in found.items() if sees(call, row) and row.state.status != "retracted"}


def key_of_name(call: Call, name: str) -> str:
    """The key under which a caller's name would have been stored."""
    return entity_key(call.policy.masker.text(named(name))[0])


def page_of(items: Iterable[tuple[tuple[int, ...], T]], cursor: str | None, size: int) -> Page[T]:
    """The next page of items, each of which comes with a position of `size` numbers."""
    after = parse_cursor(cursor, size) if cursor else ()
    found = nsmallest(_PAGE + 1, (pair for pair in items if pair[0] > after), key=lambda pair: pair[0])
    more = len(found) > _PAGE
    return Page([item for _, item in found[:_PAGE]], cursor_at(*found[_PAGE - 1][0]) if more else None)
