"""Showing and verifying the log and the audit trail."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, get_args

from muninn.model.access import by_key
from muninn.model.audit import AuditEntry, AuditKind, Head, Heads, Usage
from muninn.model.errors import InvalidInput
from muninn.model.inputs import Name, Names
from muninn.model.projects import is_project
from muninn.model.receipts import hash_of_person
from muninn.model.results import Page
from muninn.model.settings.storage import AUDIT_DAYS
from muninn.model.times import DAY, NEVER, Moment, from_micros, micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import LAST, PAGE, cursor_at, parse_cursor
from muninn.operations.visible import find, reach
from muninn.store.reader import Reader
from muninn.store.tables import audit, holds, log, spaces

KINDS: tuple[AuditKind, ...] = get_args(AuditKind)

_LISTINGS = {
    "admin.extractions",
    "admin.held_records",
    "admin.holds",
    "admin.keys",
    "admin.lineage",
    "admin.preview_retention",
    "admin.quarantined",
    "admin.retractions",
    "people.list",
    "console.preview_erasure",
}
"""The admins' calls that only look. An export is not one, since it takes data away."""


@operation("admin", "admin", audited=False)
def audit_(
    call: Call,
    cursor: str | None,
    *,
    kind: AuditKind | Literal["change"] | None = None,
    actor: Name | None = None,
    key: Name | None = None,
    person: Name | None = None,
    id: Name | None = None,
    action: Name | Names | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    reads: bool = True,
    newest_first: bool = False,
) -> Page[AuditEntry]:
    """What happened in the tenant, oldest or `newest_first`: changes, reads, refusals, admins' calls, erasures.

    `key` is the id of an API key. `person` is a person's id, and gives the changes, reads, exports, links and
    erasure of that person. `reads=False` leaves out reads, and admins' listings and previews.
    """
    known_as = _ids_of_person(call.reader, person) if person else None
    actions = [action] if isinstance(action, str) else action
    earliest, latest = call.micros("since", since), call.micros("until", until)
    period = range(-NEVER if earliest is None else earliest, NEVER if latest is None else latest + 1)

    def is_wanted(entry: AuditEntry) -> bool:
        return (
            actor in (None, entry.actor)
            and key in (None, entry.key)
            and (known_as is None or not known_as.isdisjoint(_people_in(entry)))
            and (id is None or id in entry.ids)
            and (actions is None or entry.action in actions)
            and micros(entry.at) in period
            and (reads or not (entry.action in _LISTINGS or entry.detail.get("dry_run")))
        )

    if cursor is None:
        call.runtime.trail.flush(call.caller.tenant)
    start = (LAST,) * (3 + len(KINDS)) if newest_first else (*log.FEED_START, *[0] * len(KINDS))
    numbers = parse_cursor(cursor, len(start)) if cursor else start
    places: dict[str, tuple[int, ...]] = {
        "change": numbers[:3],
        **{each: (seq,) for each, seq in zip(KINDS, numbers[3:], strict=True)},
    }
    queues = {
        each: _next_entries(call.reader, each, place, newest_first)
        for each, place in places.items()
        if kind in (None, each) and (reads or each != "read")
    }
    more = any(len(queue) == PAGE for queue in queues.values())
    refilled = [each for each, queue in queues.items() if len(queue) == PAGE]
    merged, first = [], max if newest_first else min
    # Each chain keeps its own order. The merge stops where one of them may have more that comes sooner.
    while any(queues.values()) and all(queues[each] for each in refilled):
        name = first(
            (each for each, queue in queues.items() if queue), key=lambda each: queues[each][-1][1].at
        )
        places[name], entry = queues[name].pop()
        if is_wanted(entry):
            merged.append(entry)
    # Entries that waited for their batch come later in their chain than others that happened after them.
    merged.sort(key=lambda entry: entry.at, reverse=newest_first)
    return Page(
        merged, cursor_at(*(number for place in places.values() for number in place)) if more else None
    )


def _ids_of_person(reader: Reader, id: str) -> set[str]:
    """An entry has the id that its person had at the time, which a later link may have replaced.

    That of an erasure has only a hash of it.
    """
    identifier = spaces.leading_to(reader, id)
    members = spaces.members(reader, spaces.name_of(reader, identifier)) if identifier else []
    ids = {id, *(member.first_person for member in members)}
    return ids | set(map(hash_of_person, ids))


def _people_in(entry: AuditEntry) -> list[str | None]:
    return [entry.detail.get("person"), entry.detail.get("other"), *entry.detail.get("people", ())]


def _next_entries(
    reader: Reader, kind: str, place: tuple[int, ...], backwards: bool
) -> list[tuple[tuple[int, ...], AuditEntry]]:
    """Last first, each with its place."""
    found: list[tuple[tuple[int, ...], AuditEntry]] = []
    changes, entries = (log.feed_before, audit.page_before) if backwards else (log.feed_after, audit.page)
    logged = changes(reader, place, PAGE) if kind == "change" else []
    owners = spaces.people_of(reader, {change.space for _, change in logged}) if logged else {}
    for position, change in logged:
        state = log.described(change.detail)[1]
        about: dict[str, Any] = {"at": from_micros(change.at), "actor": change.actor, "action": change.action}
        about["key"] = log.acting_key(change.detail)
        detail = {"status": state.status, "trust": state.trust, **by_key(about["key"])}
        if owner := owners.get(change.space):
            detail["project" if is_project(owner) else "person"] = owner
        found.append((position, AuditEntry(kind="change", ids=(change.record,), detail=detail, **about)))
    for entry in (entry for each in KINDS if each == kind for entry in entries(reader, each, place[0], PAGE)):
        detail = json.loads(entry.detail)
        about = {"at": from_micros(entry.at), "actor": entry.actor, "action": entry.action}
        about["key"] = detail.get("key")
        found.append(
            ((entry.seq,), AuditEntry(kind=entry.kind, ids=detail.pop("ids", ()), detail=detail, **about))
        )
    return found[::-1]


@operation("admin", "admin", audited=False)
def heads(call: Call) -> Heads:
    """The head of each of the tenant's chains. Given to `check` later, they show a log that was cut or rewritten."""
    call.runtime.trail.flush(call.caller.tenant)
    with call.runtime.store.snapshot(call.caller.tenant) as snapshot:
        return Heads(
            tenant=call.caller.tenant,
            at=from_micros(call.now),
            spaces={
                str(each.id): Head(seq=each.seq, hash=each.hash.hex()) for each in spaces.every(snapshot)
            },
            audit={each.kind: Head(seq=each.seq, hash=each.hash.hex()) for each in audit.chains(snapshot)},
        )


def departures(snapshot: Reader, earlier: Heads) -> Iterator[str]:
    """How the tenant's chains fail to extend heads that were exported."""
    if earlier.tenant != snapshot.tenant:
        raise InvalidInput(f"These heads are of the tenant {earlier.tenant!r}, not {snapshot.tenant!r}.")
    receipts = (json.loads(entry.detail) for entry in audit.every(snapshot, "erasure"))
    erased = {str(space) for receipt in receipts for space in receipt.get("spaces", ())}
    for space, head in earlier.spaces.items():
        if head.seq and space not in erased:
            found = log.page(snapshot, min(int(space), 2**63 - 1), head.seq - 1, 1)
            if [entry.hash.hex() for entry in found] != [head.hash]:
                yield f"the log of space {space} no longer has the entry {head.seq} that was exported"
    pruned = {chain.kind: chain.pruned_seq for chain in audit.chains(snapshot)}
    for kind, head in earlier.audit.items():
        hashes = [entry.hash.hex() for entry in audit.page(snapshot, kind, head.seq - 1, 1)]
        if head.seq > (pruned.get(kind, 0) if kind in ("read", "refusal") else 0) and hashes != [head.hash]:
            yield f"the audit no longer has the {kind} entry {head.seq} that was exported"


@operation("reader", audited=False)
def usage_(call: Call, id: Name) -> Usage:
    """How often a record was returned by `recall`, `context` or `get`. Other processes' reads lag by seconds."""
    find(call, call.reader, [id], reach(call, include_workspace=True))
    call.runtime.trail.flush(call.caller.tenant)
    reads = audit.reads_of(call.reader, [id]).get(id)
    return Usage(count=reads.times, last_read=from_micros(reads.last_read)) if reads else Usage()


def keep_up(call: Call) -> int:
    """Store the entries that wait, and remove some of those past the tenant's `audit.keep_days`."""
    call.runtime.trail.flush()
    days = call.settings.audit.keep_days
    if days is None and not (audit.keeps_reads(call.reader) or holds.every(call.reader)):
        days = AUDIT_DAYS
    if days is None or days == "forever":
        return 0
    before = call.now - int(days * DAY)
    due = [kind for kind in KINDS[:2] for entry in audit.page(call.reader, kind, 0, 1) if entry.at < before]
    return sum(call.write(partial(audit.prune, kind=kind, before=before)) for kind in due)
