"""Storing records."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Unpack

from muninn.model.errors import Conflict, InvalidInput, MuninnError
from muninn.model.inputs import MAX_BATCH_CHARACTERS, Batch, Content, Fields
from muninn.model.results import Saved
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import present, reach, sees
from muninn.operations.writing.bare_answers import previous_turn
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.drafts import Draft, Drafting
from muninn.operations.writing.nearest import search_near, with_nearest
from muninn.operations.writing.write_checks import may_promote
from muninn.store.reader import Reader
from muninn.store.tables import rows
from muninn.store.writer import Writer

_SAME_REQUEST = ("content", "speaker", "role", "session", "channel", "source", "key")
"""What a retry must repeat. Not its time, which a caller may take from the clock on each attempt."""


@operation("writer")
def remember(call: Call, content: Content, **fields: Unpack[Fields]) -> Saved:
    """Store one memory. It is on disk when this returns."""
    return store(call, [(content, fields)])[0]


@operation("writer")
def remember_many(call: Call, records: Batch) -> list[Saved]:
    """Store a batch, all or nothing. Each dict has `content`, and any other field of `remember`."""
    if sum(len(record["content"]) for record in records) > MAX_BATCH_CHARACTERS:
        raise InvalidInput(f"The batch is over the limit of {MAX_BATCH_CHARACTERS:,} characters. Split it.")
    return store(call, [(record["content"], record) for record in records]) if records else []


def store(
    call: Call,
    requests: Sequence[tuple[str, Fields]],
    *,
    share_facts: bool = False,
    then: Callable[[Writer, list[Saved]], None] | None = None,
) -> list[Saved]:
    """`then` ends the same transaction."""
    drafting = Drafting(call, put_off_facts=len(requests) == 1)
    drafts: list[Draft] = []
    try:
        for content, fields in requests:
            if fields.get("if_version") is not None and fields.get("key") is None:
                raise InvalidInput("if_version needs a key. To change a record by its id, use update().")
            drafting.resume(content, fields.get("session"), partial(previous_turn, call, fields))
            drafts.append(draft := drafting.draft(content, fields))
            draft.shares_facts = share_facts
    except MuninnError as error:
        raise _placed(error, len(drafts), len(requests)) from None
    # A retry costs no embedding. The transaction looks again, since two attempts may race.
    known = _earlier(call, call.reader, call.space_ids(), drafts)
    fresh = [draft for draft in drafts if draft.values.get("idempotency_key") not in known]
    drafting.embed(fresh)
    model, within = call.model, reach(call, include_workspace=True)
    asked = [fields for _, fields in requests]
    near = {
        position: (search_near(call, drafts[position], count), count)
        for position, fields in enumerate(asked)
        if (count := fields.get("nearest"))
    }

    def job(writer: Writer) -> list[Saved]:
        locked = writer.lock_or_create(call.identifier)
        generation = model.confirm(writer, [draft.embedding for draft in fresh])
        spaces = [space.id for space in locked]
        earlier = known | _earlier(call, writer, spaces, fresh)
        reachable = None if within is None else {*within, *spaces}
        commit = Commit(call, writer, locked, generation)
        commit.read_ahead(fresh)
        results: list[Saved] = []
        used: set[str] = set()
        try:
            for draft, fields in zip(drafts, asked, strict=True):
                if (key := draft.values.get("idempotency_key")) in used:
                    earlier |= _earlier(call, writer, spaces, [draft])
                if key in earlier:
                    results.append(_replay(call, writer, earlier[key], draft))
                else:
                    saved = commit.remember(draft, reachable)
                    if ids := fields.get("replaces"):
                        saved = commit.replace(saved, ids, reachable)
                    results.append(saved)
                    used.update([key] if key else [])
        except MuninnError as error:
            raise _placed(error, len(results), len(drafts)) from None
        for position, (hits, count) in near.items():
            results[position] = with_nearest(results[position], hits, count)
        if then:
            then(writer, results)
        return results

    return call.write(job, alone=may_promote(fresh) or any(fields.get("replaces") for fields in asked))


def _earlier(call: Call, reader: Reader, spaces: list[int], drafts: Sequence[Draft]) -> dict[str | None, Row]:
    """What this agent has already written with the drafts' idempotency keys. An expired record frees its key."""
    keys = {key for draft in drafts if (key := draft.values.get("idempotency_key"))}
    found = rows.by_idempotency_key(reader, spaces, call.caller.agent, keys)
    return {row.record.idempotency_key: row for row in found if row.state.expires_at > call.now}


def _replay(call: Call, reader: Reader, row: Row, draft: Draft) -> Saved:
    record = row.record
    if not sees(call, row) or any(getattr(record, name) != draft.values.get(name) for name in _SAME_REQUEST):
        raise Conflict(
            f"The idempotency key {record.idempotency_key!r} was used for another record. Give each its own."
        )
    return Saved(
        id=record.id,
        record=present(row),
        facts=tuple(map(present, [row] if record.claim else rows.extracted_from(reader, [row]))),
        masked=tuple(draft.masked),
        position=row.seq,
        replayed=True,
    )


def _placed(error: MuninnError, position: int, count: int) -> MuninnError:
    """The error, naming the record of a batch that caused it."""
    if count > 1:
        error.args = (f"records[{position}]: {error}",)
    return error
