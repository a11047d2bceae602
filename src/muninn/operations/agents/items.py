"""JSON objects under a namespace and a key, as a framework's store has them."""

import json
from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from itertools import chain, islice
from typing import Annotated, Required

from pydantic import Field, with_config
from typing_extensions import TypedDict

from muninn.model.errors import InvalidInput
from muninn.model.inputs import CLOSED, MAX_BATCH_RECORDS, Fields, Name, Query, Ttl, seconds
from muninn.model.items import (
    NAMESPACE,
    Body,
    Item,
    Key,
    Namespace,
    body_of,
    fields_test,
    namespace_of,
    paths_under,
    value_of,
)
from muninn.model.records import Frozen, Record
from muninn.model.results import Masked
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.operations.agents import item_records
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.recall import recall
from muninn.operations.visible import holders, present, sees
from muninn.operations.writing.drafts import Drafting, masker_of
from muninn.search.indexing import listings
from muninn.store.tables import rows
from muninn.store.writer import Writer
from muninn.text.item_text import masked_value, searched_text

_LEAST_RENEWAL = 0.01
"""A share of the TTL. Without it, every read would add to the log."""
_FIRST_HITS, _WIDENING = 10, 8
"""A search starts with a usual page of hits, and widens by the second factor, so that few searches are repeated."""

Prefix = Annotated[Namespace, Field(min_length=1)]
Count = Annotated[int, Field(ge=0, lt=1 << 62)]


@with_config(CLOSED)
class Change(TypedDict, total=False):
    namespace: Required[Prefix]
    key: Required[Key]
    body: Required[Body | None]
    """None deletes the item, with all its versions."""
    searched: list[Count] | None
    """The positions of the value's leaves that a query may match. All by default."""
    ttl: Ttl | None


class Listed(Frozen):
    record: Record
    score: float | None = None
    similarity: float | None = None


@operation("writer", "items")
def put(
    call: Call,
    changes: Annotated[list[Change], Field(max_length=MAX_BATCH_RECORDS, fail_fast=True)],
    *,
    refuse_secrets: bool = False,
) -> list[Masked]:
    """Write and delete items, all or nothing, and say what was masked. Of two changes to one item, the last counts."""
    last = {_key_of(change["namespace"], change["key"]): change for change in changes}
    drafting, masker, drafts, report = Drafting(call), masker_of(call), [], list[Masked]()
    for key, change in last.items():
        if (body := change["body"]) is None:
            continue
        value, masked = masked_value(masker, value_of(body, "body"))
        if masked and refuse_secrets:
            raise InvalidInput(
                f"{masked[0].field} holds a secret ({masked[0].kind}), so nothing was stored. Leave it out, or "
                "take its kind out of masking.kinds."
            )
        report += masked
        ttl, chosen, old = change.get("ttl"), change.get("searched"), _holder(call, key)
        item = Item(
            namespace=tuple(change["namespace"]),
            key=change["key"],
            body=body_of(value, "body") if masked else body,
            created_at=_created_at(old.record) if old else None,
            ttl=None if ttl is None else seconds(ttl),
        )
        text = searched_text(value, None if chosen is None else set(chosen))
        # Nothing says who "I" is in an item, so no facts are read from it.
        fields: Fields = {"key": key, "ttl": ttl, "facts": []}
        drafts.append(item_records.draft_of(drafting, item, text, "item", fields))
    deleted = [key for key, change in last.items() if change["body"] is None]

    def doomed(writer: Writer, spaces: list[int]) -> list[Row]:
        return [row for key in deleted for row in holders(call, writer, spaces, key)]

    item_records.write(call, drafts, doomed if deleted else None)
    return report


@operation("reader", "items")
def get(call: Call, namespace: Prefix, key: Key) -> Record | None:
    """The record that carries an item, if there is one."""
    row = _holder(call, _key_of(namespace, key))
    return present(row) if row else None


@operation("reader", "items")
def search(
    call: Call,
    prefix: Prefix,
    *,
    query: Query | None = None,
    filter: Body | None = None,
    limit: Count = 10,
    offset: Count = 0,
) -> list[Listed]:
    """The items under a prefix that pass `filter`: those that `query` ranks, then the rest, the last written first."""
    test = None if filter is None else fields_test(value_of(filter, "filter"))
    linked = len(call.spaces()) > 1

    def passes(listed: Listed) -> bool:
        record = listed.record
        if record.item is None or record.key is None or (test and not test(record.item.value)):
            return False
        # People who wrote one key before they were linked each have a record of it.
        return not linked or ((row := _holder(call, record.key)) is not None and row.record.id == record.id)

    places = item_records.places_on(call, _shelf(call, prefix))
    if not (query or test or linked):
        places, offset = places[offset:], 0
    wanted, seen = offset + limit, set[str]()

    def unseen(found: Iterator[Listed]) -> Iterator[Listed]:
        for listed in found:
            if listed.record.id not in seen:
                seen.add(listed.record.id)
                yield from [listed] if passes(listed) else []

    ranked = _ranked(call, prefix, query, len(places)) if query and len(places) else iter(())
    rest = (Listed(record=present(row)) for row in item_records.rows_at(call, places, wanted))
    return list(islice(unseen(chain(ranked, rest)), offset, wanted))


@operation("reader", "items")
def namespaces(call: Call, prefix: Prefix) -> list[tuple[str, ...]]:
    """The namespaces under a prefix that hold an item, in order."""
    with call.mirrors(call.spaces()) as mirrors:
        return sorted(map(namespace_of, listings.item_paths(mirrors, _shelf(call, prefix))))


@operation("writer", "items")
def renew(call: Call, ids: Annotated[list[Name], Field(max_length=MAX_BATCH_RECORDS)]) -> int:
    """Start the TTLs of these items' records again, with no new version. Returns how many were due for that."""
    spaces = call.space_ids()

    def due(found: list[Row]) -> list[tuple[Row, int]]:
        return [
            (row, until)
            for row in found
            if row.space in spaces and sees(call, row) and (item := row.record.item) and item.ttl
            if (until := call.now + int(item.ttl * 1e6)) - row.state.expires_at
            > item.ttl * 1e6 * _LEAST_RENEWAL
        ]

    def job(writer: Writer) -> int:
        writer.lock_with(spaces[0])
        for row, until in (renewed := due(rows.latest(writer, ids))):
            writer.restate(row, "replace", expires_at=until)
        return len(renewed)

    return call.write(job) if ids and due(rows.latest(call.reader, ids)) else 0


def _ranked(call: Call, prefix: list[str], query: str, held: int) -> Iterator[Listed]:
    """Yield the items best first. When the hits run out, it searches again for more. Items with one text are one
    hit.

    A ranking depends on its limit, so every page takes the same steps, or pages would overlap and leave gaps.
    """
    (start, stop), limit = paths_under(prefix), _FIRST_HITS
    while True:
        limit = min(limit, held)
        hits = recall.function(
            call,
            query,
            limit=limit,
            min_score=0,
            where={NAMESPACE: {"gte": start, "lt": stop}},
            include_workspace=False,
        )
        # A hit comes without its item.
        ids = [id for hit in hits for id in (hit.id, *hit.duplicates)]
        found = {
            row.record.id: row for row in rows.latest(call.reader, ids) if row.state.status != "retracted"
        }
        for hit in hits:
            same = (found[id] for id in (hit.id, *hit.duplicates) if id in found)
            for row in sorted(same, key=lambda row: (row.record.id != hit.id, -row.seq)):
                yield Listed(record=present(row), score=hit.score, similarity=hit.similarity)
        if len(hits) < limit or limit == held:
            return
        limit *= _WIDENING


def _shelf(call: Call, prefix: list[str]) -> listings.ItemRange:
    return listings.ItemRange(*paths_under(prefix), call.caller.agent, call.now)


def _holder(call: Call, key: str) -> Row | None:
    found = holders(call, call.reader, call.space_ids(), key)
    return next((row for row in reversed(found) if row.record.item and row.state.ended_at == NEVER), None)


def _created_at(record: Record) -> datetime:
    return record.item.created_at if record.item and record.item.created_at else record.stored_at


def _key_of(namespace: list[str], key: str) -> str:
    """Make the key of an item's record. The item's own key may be empty, long, or hold any character."""
    return f"item:{blake2b(json.dumps([namespace, key]).encode(), digest_size=16).hexdigest()}"
