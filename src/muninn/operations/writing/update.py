"""Changing a record."""

from typing import Any, Unpack, cast

from muninn.model.errors import Conflict, Forbidden, InvalidInput
from muninn.model.inputs import Changes, Content, Fields, Name, checked_metadata
from muninn.model.records import TRUST_RANK, Record, least_trust
from muninn.model.results import Saved
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import check_trusted_enough, check_version, find, present, reach
from muninn.operations.writing.analysis import analyse
from muninn.operations.writing.commit import Commit
from muninn.operations.writing.drafts import Draft, Drafting
from muninn.operations.writing.screening import may_promote
from muninn.store.tables import rows
from muninn.store.writer import Writer

_KEPT = ("tier", "key", "speaker", "role", "session", "channel", "source", "pinned")
_KEPT_UNLESS_SET = ("at", "importance", "visibility")
"""These cannot be empty, so None leaves them as they are."""
_SHAPE_FACTS = ("speaker", "role", "at", "facts")
"""A change to one of these can change which facts the same text states."""


@operation("writer")
def update(call: Call, id: Name, content: Content | None = None, **changes: Unpack[Changes]) -> Saved:
    """Make a record's next version. What is not given stays, and None clears a field.

    `metadata` is merged by key, where None removes the key. `derived_from` adds to the record's sources.
    """
    based_on = changes.pop("based_on", None)
    if content is None and not changes.keys() - {"if_version"}:
        raise InvalidInput("update: nothing to change. Give content, or a field such as metadata.")
    while (saved := _attempt(call, id, content, changes, based_on)) is None:
        call = Call(call.runtime, call.caller)
    return saved


def _attempt(
    call: Call, id: str, content: str | None, changes: Changes, based_on: int | None
) -> Saved | None:
    """Store the new version. Returns None if the record changed while its new version was being embedded."""
    (old,) = find(call, call.reader, [id], reach(call, include_workspace=False), call.survey.generation)
    check_version(f"Record {id}", old.record.version, changes.get("if_version"))
    _check_changeable(call, old)
    draft = _draft(call, old, content, changes)
    if draft.audience != old.state.audience and old.record.agent != call.caller.agent:
        raise Forbidden(f"Only its owner, {old.record.agent!r}, may change who sees record {id}.")
    model, sources = call.model, reach(call, include_workspace=True)

    def job(writer: Writer) -> Saved | None:
        locked = writer.lock_with(old.space)
        if [(row.seq, row.state) for row in rows.latest(writer, [id])] != [(old.seq, old.state)]:
            return None
        commit = Commit(call, writer, locked, model.confirm(writer, [draft.embedding]))
        (screened,) = commit.screen([draft], editing=old)
        return commit.update(screened, old, sources, based_on)

    return call.write(job, alone=may_promote([draft]))


def _draft(call: Call, old: Row, content: str | None, changes: Changes) -> Draft:
    record = present(old)
    same_text = content in (None, record.content)
    fields: dict[str, Any] = {name: getattr(record, name) for name in _KEPT} | dict(changes)
    fields |= {name: getattr(record, name) for name in _KEPT_UNLESS_SET if fields.get(name) is None}
    # What was declared stays, so that a record held back by its sources is still freed with them.
    declared = least_trust(old.record.trust, call.caller.highest_trust)
    fields["trust"] = max(declared, old.state.trust, key=TRUST_RANK.__getitem__)
    if changes.get("role") == "tool" and not (same_text and record.role == "tool"):
        fields["trust"] = "untrusted"
    fields["metadata"] = _merged(record, changes)
    if record.entity:
        fields.setdefault("facts", [])
    draft = Drafting(call, old.space).draft(
        content or record.content, cast(Fields, fields), owner=record.agent
    )
    if record.entity:
        draft = draft.with_values(entity=record.entity)
    if "ttl" not in changes:
        draft = draft._replace(expires_at=old.state.expires_at)

    # While the text is the same, so are the vectors, and so are the facts unless the rules now read it otherwise.
    keeps_text = draft.values["content"] == record.content
    if same_text and keeps_text and "vector" not in changes and old.embedding.vectors is not None:
        draft = draft.with_values(vector=record.vector)._replace(embedding=old.embedding)
    (draft,) = analyse(call, [draft], old.space)
    is_reread = draft.claims and not changes.keys().isdisjoint(_SHAPE_FACTS)
    if keeps_text and "facts" not in changes and not is_reread:
        stated = [old, *rows.extracted_from(call.reader, [old])]
        return draft._replace(
            claims=tuple(row.record.claim for row in stated if row.record.claim), dropped=()
        )
    return draft


def _merged(record: Record, changes: Changes) -> dict[str, Any]:
    if "metadata" not in changes:
        return record.metadata
    if (given := changes["metadata"]) is None:
        return {}
    merged = {
        key: value
        for key, value in (record.metadata | given).items()
        if key not in given or value is not None
    }
    try:
        return checked_metadata(merged)
    except ValueError as error:
        raise InvalidInput(f"update: with these keys added, metadata {error}.") from None


def _check_changeable(call: Call, row: Row) -> None:
    record, state = row.record, row.state
    if row.origin is not None:
        raise InvalidInput(
            f"Record {record.id} is a fact extracted from {record.derived_from[0]}. Update that record, or "
            "remember what is true now."
        )
    if record.item:
        raise InvalidInput(
            f"Record {record.id} carries a framework's item. Change it through the framework, or forget it."
        )
    if state.status == "retracted" or state.ended_at != NEVER:
        raise Conflict(f"Record {record.id} is {present(row).status}. Remember a new record instead.")
    check_trusted_enough(call, row)
