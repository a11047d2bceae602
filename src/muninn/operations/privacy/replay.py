"""Erasing again, in a store that was put back to an earlier time, what later receipts name."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from muninn.model.errors import Conflict, InvalidInput, NotFound
from muninn.model.receipts import Outcome, Receipt, Replayed, hash_of_person
from muninn.model.times import micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.identity import ids_of
from muninn.operations.people.linking import reached, separate
from muninn.operations.privacy.erasure import (
    Done,
    despite_damage,
    erase_record,
    erase_spaces,
    erase_tenant,
    finish,
)
from muninn.operations.privacy.receipts import is_intact, is_own_key, is_vouched_for
from muninn.store import erasure
from muninn.store.tables import links, receipts, spaces
from muninn.store.writer import Writer


@operation("operator", "admin", audited=False)
def replay_erasures(call: Call, receipts: list[Receipt]) -> list[Replayed]:
    """Erase again what these receipts name, in any tenant, oldest first. Doing it twice changes nothing.

    Raises `InvalidInput`, and erases nothing, if any receipt was changed since it was signed.
    """
    if changed := [receipt.id for receipt in receipts if not is_intact(receipt)]:
        raise InvalidInput(f"Receipt {changed[0]!r} does not match its signature, so nothing was erased.")
    call.runtime.trail.flush()  # as before a purge
    return [
        _replay(Call(call.runtime, replace(call.caller, tenant=receipt.tenant)), receipt)
        for receipt in sorted(receipts, key=lambda receipt: receipt.at)
    ]


def _replay(call: Call, receipt: Receipt) -> Replayed:
    report = partial(Replayed, id=receipt.id, tenant=receipt.tenant)

    def job(writer: Writer) -> Done | Outcome:
        if receipts.has(writer, receipt.id):
            return "known"
        if not is_vouched_for(writer, receipt.public_key):
            return "foreign"
        # After a purge, a tenant of the same name is another tenant, with another key.
        done = _erase(writer, receipt) if is_own_key(writer, receipt.public_key) else None
        receipts.keep(writer, receipt)
        return done or "absent"

    try:
        done = call.write(partial(despite_damage, job), alone=True)
    except Conflict as error:
        return report(outcome="refused", cause=str(error))
    return (
        report(outcome=done)
        if isinstance(done, str)
        else report(outcome="erased", receipt=finish(call, done))
    )


def _erase(writer: Writer, receipt: Receipt) -> Done | None:
    reason = f"replay/{receipt.id}"
    if id := receipt.record:
        try:
            return erase_record(writer, id, reason, receipt.note)
        except NotFound:
            return None
    named = set(spaces.people_of(writer, [int(space) for space in receipt.spaces]))
    if receipt.kind in ("person", "project"):
        if len(named) < len(receipt.people):  # This may be a copy, whose spaces have other ids.
            named |= erasure.spaces_of_people(writer, lambda id: hash_of_person(id) in receipt.people)
        return erase_spaces(writer, _single_out(writer, named, micros(receipt.at)), reason) if named else None
    if not named and spaces.first_from(writer, 0):
        raise Conflict(
            f"The tenant {receipt.tenant!r} has none of the spaces that were purged, so it may be a copy that "
            "is meant to stay. If it is not, run `muninn purge`."
        )
    return erase_tenant(writer, reason)


def _single_out(writer: Writer, named: Collection[int], erased_at: int) -> set[int]:
    """Return the spaces to erase: those named, and those that were linked to them after the erasure.

    One that was linked before it, and is not named, had been unlinked by then. It is someone else, and stays.
    """
    doomed, linked = set(named), _with_linked(writer, named)
    joints = links.among(writer, linked)
    earlier = [set(each[:2]) for each in joints if each.at <= erased_at]
    parted = {space for ends in earlier if ends & doomed for space in ends - doomed}
    others = [reached(space, joints, avoiding=doomed) for space in parted]
    for other in {frozenset(each) for each in others}:
        separate(writer, spaces.members_with(writer, min(other)), set(other))
    return linked.difference(*others)


def _with_linked(writer: Writer, own: Collection[int]) -> set[int]:
    return {each for space in own for each in ids_of(spaces.members_with(writer, space))}
