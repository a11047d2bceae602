"""Working memory: an agent's notes for one session, few and short-lived."""

from typing import Any, cast

from muninn.inference.tokenizer import counter_of
from muninn.model.errors import InvalidInput, NotFound
from muninn.model.inputs import Content, Fields, Metadata, Name, Names, Readers, Source, Ttl
from muninn.model.records import MessageRole, Record, Status, Trust, least_trust, new_id, status_for
from muninn.model.results import PROMOTION_KEY, Noted, Saved
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.lookup import retracted_sources, session_of, working_entries
from muninn.operations.trust.loaded_lineage import LoadedLineage
from muninn.operations.visible import parents_of, reach, sees
from muninn.operations.writing.drafts import Drafting
from muninn.operations.writing.remember import store
from muninn.store.tables import lineage, rows
from muninn.store.writer import Writer

_PROMOTED = ("speaker", "role", "session", "at", "trust", "source", "metadata")


@operation("writer", "working")
def add(
    call: Call,
    session: Name,
    content: Content,
    *,
    key: Name | None = None,
    speaker: Name | None = None,
    role: MessageRole | None = None,
    trust: Trust | None = None,
    source: Source | None = None,
    derived_from: Names | None = None,
    metadata: Metadata | None = None,
    ttl: Ttl | None = None,
) -> Noted:
    """Note something for a session. It replaces any entry with the same `key`. The oldest make room for it."""
    limits = call.settings.working
    fields: Fields = {"tier": "working", "visibility": "private", "session": session, "key": key, "ttl": ttl}
    fields |= {"speaker": speaker, "role": role, "trust": trust, "source": source, "metadata": metadata}
    draft = Drafting(call).draft(
        content,
        fields,
        turn_before=lambda: "".join(each.content for each in entries.function(call, session)[-1:]),
    )
    if (tokens := counter_of(call.settings.context.tokenizer)(draft.values["content"])) > limits.max_tokens:
        raise InvalidInput(
            f"This entry has {tokens:,} tokens, and a session holds {limits.max_tokens:,} (working.max_tokens). "
            "Store it with remember()."
        )
    parents = parents_of(call, call.reader, derived_from or (), reach(call, include_workspace=True))
    trust = least_trust(draft.trust, *(row.state.trust for row in parents))
    status: Status = status_for(trust)
    if source and retracted_sources(call.reader, {source}):
        status = "retracted"
    record = Record(
        **draft.values,
        derived_from=tuple(dict.fromkeys(lineage.node_of(row.record) for row in parents)),
        id=new_id(call.now),
        agent=call.caller.agent,
        trust=trust,
        status=status,
        stored_at=from_micros(call.now),
        expires_at=from_micros(draft.expires_at),
    )
    noted = Noted(id=record.id, record=record, masked=draft.masked)
    return call.runtime.hot.add(call, session_of(call, session), noted, tokens, limits)


@operation("reader", "working")
def entries(call: Call, session: Name) -> list[Record]:
    """This agent's entries for a session, oldest first, less those whose source or parent is retracted or gone."""
    return working_entries(call, session)


@operation("writer", "working")
def clear(call: Call, session: Name, ids: Names | None = None) -> int:
    """Delete a session's entries, or some of them, and return how many there were."""
    return call.runtime.hot.remove(call, session_of(call, session), ids)


@operation("writer", "working")
def promote(
    call: Call, session: Name, ids: Names | None = None, *, visibility: Readers | None = None
) -> list[Saved]:
    """Turn a session's entries, or some of them, into episodes with the same times, trust and sources."""
    chosen = [record for record in working_entries(call, session) if ids is None or record.id in ids]
    for id in set(ids or ()) - {record.id for record in chosen}:
        raise NotFound(f"The session has no entry {id!r}.")
    if not chosen:
        return []
    versions = rows.versions(
        call.reader, {lineage.id_of(node) for each in chosen for node in each.derived_from}
    )
    within = reach(call, include_workspace=True)
    hidden = {
        row.record.id for row in versions if not (sees(call, row) and (within is None or row.space in within))
    }

    def link_hidden(writer: Writer, saved: list[Saved]) -> None:
        """A write may name only what its writer sees now. The entry came from the others all the same."""
        for entry, each in zip(chosen, saved, strict=True):
            if nodes := [node for node in entry.derived_from if lineage.id_of(node) in hidden]:
                _link(writer, nodes, each.record)

    # If we stop between the two steps, the keys keep a second attempt from doubling the episodes.
    saved = store(
        call, [(each.content, _as_episode(each, visibility, hidden)) for each in chosen], then=link_hidden
    )
    call.runtime.hot.remove(call, session_of(call, session), [record.id for record in chosen])
    return saved


def delete_expired_entries(call: Call) -> int:
    return call.runtime.hot.delete_expired(call)


def _link(writer: Writer, parents: list[str], child: Record) -> None:
    loaded = LoadedLineage(writer)
    loaded.load(parents)
    for node in parents:
        if node not in loaded.rows or loaded.rows[node].state.status == "retracted":
            raise NotFound("A record that an entry was derived from has just gone, so nothing was promoted.")
    # A fact that has descendants needs an edge from its episode.
    writer.link((loaded.episodes[node], node) for node in parents if node in loaded.episodes)
    writer.link((node, lineage.node_of(child)) for node in parents)


def _as_episode(record: Record, visibility: Readers | None, hidden: set[str]) -> Fields:
    fields: dict[str, Any] = {name: getattr(record, name) for name in _PROMOTED}
    fields["derived_from"] = [node for node in record.derived_from if lineage.id_of(node) not in hidden]
    if record.role == "tool" and record.trust == "untrusted":
        del fields["trust"]  # it follows from the role, and only a declared one is charged to the limits
    return cast(Fields, {**fields, "visibility": visibility, "idempotency_key": PROMOTION_KEY + record.id})
