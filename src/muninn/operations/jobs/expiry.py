"""Deleting the records whose time is up."""

from muninn.model.rows import Row
from muninn.model.validity import Assertion, Timeline
from muninn.operations.call import Call
from muninn.operations.privacy.holds import Held
from muninn.operations.trust.reassessment import reassessing
from muninn.operations.writing.forget import unqueue, with_facts
from muninn.store.reader import Reader
from muninn.store.tables import rows, spaces, upkeep
from muninn.store.writer import Writer

_EXPIRED_AT_ONCE = 500


def delete_expired(call: Call) -> int:
    """Delete some of the rows whose time is up, which reads already pass over. Returns how many."""
    if not _expired(call.reader, call.now, 1):
        return 0
    displacing = call.settings.facts.displacing
    return call.write(
        lambda writer: expire(writer, _expired(writer, call.now, _EXPIRED_AT_ONCE), displacing=displacing),
        alone=True,
    )


def expire(writer: Writer, found: list[Row], *, displacing: bool) -> int:
    """Delete rows that no hold covers, and their facts, bringing back nothing. The transaction must run alone."""
    doomed = with_facts(writer, found)
    if displacing:
        _keep_displaced(writer, doomed)
    with reassessing(writer, doomed):
        writer.delete(doomed, "expire")
    unqueue(writer, doomed)
    return len(doomed)


def _expired(reader: Reader, now: int, limit: int) -> list[Row]:
    held = Held(reader)
    return [] if held.tenant else upkeep.expired(reader, now, limit, held.spaces, held.records)


def _keep_displaced(writer: Writer, doomed: list[Row]) -> None:
    """An old fact does not become true again because the news of its end has expired."""
    places = {row.place for row in doomed}
    slots = {(row.space, Assertion.of(row).slot, row.state.audience) for row in doomed if row.record.claim}
    for space, slot, audience in slots:
        mates = {
            Assertion.of(row): row
            for row in rows.in_slot(writer, spaces.beside(writer, space), slot, [audience])
        }
        enders = [each for each in Timeline(mates, displacing=False).assertions if each.place in places]
        # Also where something else displaced it first, since that may yet be forgotten.
        for old, row in mates.items():
            later = (each for each in enders if old < each and each.at < old.state.valid_until)
            ender = next((each for each in later if each.outranks(old) and each.contradicts(old)), None)
            if ender and old.place not in places:
                ended_at = min(row.state.ended_at, max(ender.stored_at, old.stored_at))
                # One that held for no time at all would count as corrected, and so displace nothing.
                writer.restate(row, "supersede", ended_at=ended_at, valid_until=max(ender.at, old.at + 1))
