"""Deleting the records whose time is up."""

from collections import defaultdict

from muninn.model.access import SHARED, agents_in
from muninn.model.rows import Place, Row
from muninn.model.validity import Assertion, Timeline
from muninn.operations.call import Call
from muninn.operations.privacy.holds import Held
from muninn.operations.trust.reassessment import reassessing
from muninn.operations.visible import ledgers_with
from muninn.operations.writing.forget import unqueue, with_facts
from muninn.search.facts.knowledge import Knowledge
from muninn.store.reader import Reader
from muninn.store.tables import rows, spaces, upkeep
from muninn.store.writer import Writer

_EXPIRED_AT_ONCE = 500

Guests = dict[tuple[int, str, str], list[Assertion]]
"""By space, slot and audience: the assertions that bear on the slot through an alias or an implication."""


def delete_expired(call: Call) -> int:
    """Delete some of the rows whose time is up, which reads already pass over. Returns how many."""
    if not (found := _expired(call.reader, call.now, _EXPIRED_AT_ONCE)):
        return 0
    displacing, places = call.settings.facts.displacing, {row.place for row in found}
    guests = guests_among(call, found)

    def job(writer: Writer) -> int:
        due = [row for row in _expired(writer, call.now, _EXPIRED_AT_ONCE) if row.place in places]
        return expire(writer, due, guests, displacing=displacing)

    return call.write(job, alone=True)


def guests_among(call: Call, found: list[Row]) -> Guests:
    """Where these rows and their facts bear on other slots. It reads the mirrors, so call it outside a write."""
    stated = [row for row in (*found, *rows.extracted_from(call.reader, found)) if row.record.claim]
    groups: dict[tuple[int, str], set[Place]] = defaultdict(set)
    for row in stated if call.settings.facts.displacing else ():
        groups[row.space, row.state.audience].add(row.place)
    guests: Guests = defaultdict(list)
    for (space, audience), places in groups.items():
        # An alias counts if the fact's readers know it. No agent has the empty name, so that sees what is shared.
        reader = "" if audience == SHARED else agents_in(audience)[0]
        with ledgers_with(call, space) as ledgers:
            knowledge = Knowledge(ledgers, reader, call.now, call.now)
            for slot, guest in knowledge.guests():
                if guest.place in places:
                    guests[space, slot, audience].append(guest)
    return guests


def expire(writer: Writer, found: list[Row], guests: Guests, *, displacing: bool) -> int:
    """Delete rows that no hold covers, and their facts, bringing back nothing. The transaction must run alone."""
    doomed = with_facts(writer, found)
    if displacing:
        _keep_displaced(writer, doomed, guests)
    with reassessing(writer, doomed):
        writer.delete(doomed, "expire")
    unqueue(writer, doomed)
    return len(doomed)


def _expired(reader: Reader, now: int, limit: int) -> list[Row]:
    held = Held(reader)
    return [] if held.tenant else upkeep.expired(reader, now, limit, held.spaces, held.records)


def _keep_displaced(writer: Writer, doomed: list[Row], guests: Guests) -> None:
    """An old fact does not become true again because the news of its end has expired."""
    places = {row.place for row in doomed}
    slots = {(row.space, Assertion.of(row).slot, row.state.audience) for row in doomed if row.record.claim}
    for space, slot, audience in slots | guests.keys():
        mates = {
            Assertion.of(row): row
            for row in rows.in_slot(writer, spaces.beside(writer, space), slot, [audience])
        }
        bearing = *Timeline(mates, displacing=False).assertions, *guests.get((space, slot, audience), ())
        enders = sorted((each for each in bearing if each.place in places), key=lambda each: each[:4])
        # Also where something else displaced it first, since that may yet be forgotten.
        for old, row in mates.items():
            later = (each for each in enders if old[:4] < each[:4] and each.at < old.state.valid_until)
            ender = next((each for each in later if each.outranks(old) and each.contradicts(old)), None)
            if ender and old.place not in places:
                ended_at = min(row.state.ended_at, max(ender.stored_at, old.stored_at))
                # One that held for no time at all would count as corrected, and so displace nothing.
                writer.restate(row, "supersede", ended_at=ended_at, valid_until=max(ender.at, old.at + 1))
