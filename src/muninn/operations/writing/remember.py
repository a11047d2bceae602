"""Storing records. `store` is the whole path of a write, and each stage takes and returns frozen values."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np

from muninn.model.errors import Conflict, InvalidInput, MuninnError
from muninn.model.inputs import MAX_BATCH_CHARACTERS, MAX_QUERY_CHARACTERS, Batch, Content, Fields
from muninn.model.results import Hit, Saved
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.embedding_model import Model
from muninn.operations.finding.recall import recall
from muninn.operations.visible import present, reach, sees
from muninn.operations.writing.analysis import analyse
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.drafts import Draft, Drafting, previous_turn
from muninn.operations.writing.screening import may_promote
from muninn.store.reader import Reader
from muninn.store.tables import rows
from muninn.store.writer import Writer

Request = tuple[str, Fields]
"""A record's content, and its other fields."""
Attempts = Mapping[str | None, Row]
"""What earlier attempts at the same writes have stored, by idempotency key."""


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


class _Prepared(NamedTuple):
    """All that a write brings to its transaction."""

    drafts: Sequence[Draft]
    new: Mapping[int, Draft]
    """The drafts that are no retries, by position, with their vectors and facts."""
    attempts: Attempts
    model: Model
    reach: Collection[int] | None


def store(
    call: Call,
    requests: Sequence[Request],
    *,
    share_facts: bool = False,
    then: Callable[[Writer, list[Saved]], None] | None = None,
) -> list[Saved]:
    """Store the records in one transaction, at the end of which `then` runs."""
    # 1. Mask each record, and settle its time, its readers and its trust.
    drafts = _draft(call, requests, share_facts)

    # 2. Set retries aside, so that they cost no embedding.
    attempts = _attempts(call, call.reader, call.space_ids(), drafts)
    positions = [n for n, draft in enumerate(drafts) if draft.idempotency_key not in attempts]

    # 3. Embed the rest, and extract their facts while the model runs.
    new = dict(zip(positions, analyse(call, [drafts[n] for n in positions]), strict=True))

    # 4. If asked, search for the nearest memories before the new ones are among them.
    nearest = {n: _search_near(call, new.get(n, draft)) for n, draft in enumerate(drafts) if draft.nearest}

    # 5. Lock, screen and append, in one transaction. No model runs inside it.
    prepared = _Prepared(drafts, new, attempts, call.model, reach(call, include_workspace=True))

    def transaction(writer: Writer) -> list[Saved]:
        results = _commit(call, writer, prepared)
        for n, hits in nearest.items():
            results[n] = _with_nearest(results[n], hits, drafts[n].nearest)
        if then:
            then(writer, results)
        return results

    # A promotion or a replacement may change any of the tenant's spaces, so no other write may run beside it.
    return call.write(transaction, alone=may_promote(new.values()) or any(each.replaces for each in drafts))


def _draft(call: Call, requests: Sequence[Request], share_facts: bool) -> list[Draft]:
    drafting, drafts = Drafting(call), list[Draft]()
    try:
        for content, fields in requests:
            if fields.get("if_version") is not None and fields.get("key") is None:
                raise InvalidInput("if_version needs a key. To change a record by its id, use update().")
            turn_before = partial(previous_turn, call, fields)
            drafts.append(drafting.draft(content, fields, turn_before=turn_before, share_facts=share_facts))
    except MuninnError as error:
        raise _with_position(error, len(drafts), len(requests)) from None
    return drafts


def _commit(call: Call, writer: Writer, prepared: _Prepared) -> list[Saved]:
    drafts, new = prepared.drafts, list(prepared.new.values())
    locked = writer.lock_or_create(call.identifier)
    spaces = [space.id for space in locked]
    reachable = None if prepared.reach is None else {*prepared.reach, *spaces}
    commit = Commit(call, writer, locked, prepared.model.confirm(writer, [draft.embedding for draft in new]))
    # Two attempts may race, so the keys are looked up again under the lock.
    attempts = {**prepared.attempts, **_attempts(call, writer, spaces, new)}
    screened = dict(zip(prepared.new, commit.screen(new), strict=True))
    results: list[Saved] = []
    used_keys: set[str] = set()
    try:
        for n, draft in enumerate(drafts):
            if (key := draft.idempotency_key) in used_keys:  # by an earlier record of this batch
                attempts |= _attempts(call, writer, spaces, [draft])
            if key in attempts:
                results.append(_replay(call, writer, attempts[key], draft))
            else:
                results.append(commit.remember(screened[n], reachable))
                used_keys.update([key] if key else [])
    except MuninnError as error:
        raise _with_position(error, len(results), len(drafts)) from None
    return results


def _with_position(error: MuninnError, position: int, count: int) -> MuninnError:
    """The error, naming the record of a batch that caused it."""
    if count > 1:
        error.args = (f"records[{position}]: {error}",)
    return error


# Retries

_SAME_REQUEST = ("content", "speaker", "role", "session", "channel", "source", "key")
"""What a retry must repeat. Its time is not among them, since a caller may take that from the clock on each attempt."""


def _attempts(call: Call, reader: Reader, spaces: list[int], drafts: Sequence[Draft]) -> Attempts:
    """What this agent has already written with the drafts' idempotency keys. An expired record frees its key."""
    if not (keys := {key for draft in drafts if (key := draft.idempotency_key)}):
        return {}
    found = rows.by_idempotency_key(reader, spaces, call.caller.agent, keys)
    return {row.record.idempotency_key: row for row in found if row.state.expires_at > call.now}


def _replay(call: Call, reader: Reader, row: Row, draft: Draft) -> Saved:
    """The result of a retry, from the row that the first attempt stored."""
    record = row.record
    if not sees(call, row) or any(getattr(record, name) != draft.values.get(name) for name in _SAME_REQUEST):
        raise Conflict(
            f"The idempotency key {record.idempotency_key!r} was used for another record. Give each its own."
        )
    return Saved(
        id=record.id,
        record=present(row),
        facts=tuple(map(present, [row] if record.claim else rows.extracted_from(reader, [row]))),
        masked=draft.masked,
        position=row.seq,
        replayed=True,
    )


# The earlier memories that are nearest to a new one, by which its writer can tell whether it replaces any.

_LIKENESS = {"profile": "classic", "relevance": 1, "keyword": 0.15, "recency": 0, "importance": 0}
"""The default weights look for the answer to a question. What is wanted here is a statement on the same matter."""
_SPARE_HITS = 10
"""The search asks for this many more, to take the place of hits that the write turns out to replace."""


def _search_near(call: Call, draft: Draft) -> list[Hit]:
    """Search with the draft's own vector, so that nothing is embedded twice."""
    passages = draft.embedding.vectors
    total = np.zeros(1) if passages is None else passages.sum(axis=0, dtype=np.float32)
    hits = recall.function(
        call,
        draft.values["content"][:MAX_QUERY_CHARACTERS],
        limit=draft.nearest + _SPARE_HITS,
        min_score=0,
        include_workspace=False,  # A project's write cannot replace what the general memory holds.
        weights=_LIKENESS,
        vector=total.tolist() if total.any() else None,
        as_of=call.local_now(),  # A date in the text must not make this a question about the past.
    )
    return list(hits)


def _with_nearest(saved: Saved, hits: list[Hit], count: int) -> Saved:
    """Add the best of the hits that still hold after the write, in whole or in part."""
    ended = {saved.id, *(record.id for record in saved.superseded)}

    def holds(hit: Hit) -> bool:
        standing = [each.status != "superseded" and each.id not in ended for each in (hit.record, *hit.facts)]
        return standing[0] and any(standing[1:] or [True])

    return saved.model_copy(update={"nearest": tuple(filter(holds, hits))[:count]})
