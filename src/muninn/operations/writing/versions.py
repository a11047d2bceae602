"""Versions and keys: which stored record a write replaces, and how that record makes way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from muninn.model.access import SHARED, common_audience
from muninn.model.errors import Conflict
from muninn.model.records import TRUST_RANK, Record, Trust
from muninn.model.rows import Row
from muninn.model.times import NEVER, micros
from muninn.operations.call import Call
from muninn.operations.visible import check_version, holders, named_by, sees
from muninn.operations.writing.drafts import Draft
from muninn.store.tables import rows, spaces
from muninn.store.writer import Writer


class KeyHolders(NamedTuple):
    """The stored records that have a draft's key, sorted by what the write does to them."""

    audience: str
    """The readers of the new version."""
    least_version: int
    replaced: Sequence[Row]
    """Those of which the draft can be the next version. It follows the last."""
    linked: Sequence[Row]
    """Those under the person's other identifiers, which it supersedes."""
    more_trusted: Sequence[Row]
    """Those that it may not replace. They stay, and are reported as conflicts."""
    other_readers: Sequence[Row]
    """One that its writer may have meant to replace, but that has other readers. It is reported too."""


def key_holders(call: Call, writer: Writer, within: Sequence[int], draft: Draft, trust: Trust) -> KeyHolders:
    """Find the holders of the draft's key, and check `if_version`. New records go to the first space of `within`."""
    key, audience, least_version = draft.values["key"], draft.audience, 1
    namesakes = holders(call, writer, within, key)
    is_new = all(row.state.audience != audience for row in namesakes)
    other_readers = namesakes[-1:] if is_new and not draft.has_explicit_visibility else []
    if other_readers and draft.if_version:  # The version can only be that of the record that `get` gave.
        meant, other_readers = other_readers[0].state.audience, []
        if audience != SHARED:
            fix = '"shared"' if meant == SHARED else "[its readers]"
            raise Conflict(
                f"You have no private record with the key {key!r}, and a write with no visibility is "
                f"private. To replace the one that others can read, give visibility={fix}."
            )
        audience = meant

    rivals = [row for row in namesakes if row.state.audience == audience]
    more_trusted = [row for row in rivals if TRUST_RANK[row.state.trust] > TRUST_RANK[trust]]
    if (
        draft.if_version
        and not namesakes
        and call.caller.project
        and (general := named_by(call, writer, key))
    ):
        # `get` gave the general memory's record. The project's goes on from its number, so no edit can pass twice.
        check_version(f"The key {key!r}", general.record.version, draft.if_version)
        least_version = draft.if_version + 1
    elif draft.if_version is not None:
        check_version(f"The key {key!r}", rivals[-1].record.version if rivals else 0, draft.if_version)
        if more_trusted:
            raise Conflict(f"The key {key!r} holds a more trusted record than this {trust} one.")

    others = [row for row in rivals if TRUST_RANK[row.state.trust] <= TRUST_RANK[trust]]
    # A procedure can be rolled back, so its versions stay in one record.
    linked = [row for row in others if row.space != within[0] and row.record.tier != "procedural"]
    least_version = max([least_version, *(row.record.version + 1 for row in linked)])
    replaced = [row for row in others if row not in linked]
    return KeyHolders(audience, least_version, replaced, linked, more_trusted, other_readers)


class Succession(NamedTuple):
    """What a new version takes over from the one that it ends."""

    values: Mapping[str, Any]
    """The fields that make a record the next version."""
    ended: Row
    concurrent: list[Row]
    """The versions that its author had not seen."""


def succeed(
    call: Call, writer: Writer, old: Row, draft: Draft, valid_until: int, based_on: int | None = None
) -> Succession:
    """End `old`, and the facts extracted from it, as of `valid_until` in the world."""
    record, agent = old.record, call.caller.agent
    newest = [old, *rows.numbered(writer, record.id, record.concurrent)]
    everything = _join(row.record.clock for row in newest)
    seen = everything if based_on is None else _base(call, writer, old, based_on).record.clock
    concurrent = [row for row in newest if not _has_seen(seen, row.record.clock)]
    values: dict[str, Any] = {
        "id": record.id,
        "version": rows.last_version(writer, record.id) + 1,
        "agent": record.agent,
        "editor": None if agent == record.agent else agent,
        "via": via_of(call, writer, old),
        "clock": {**seen, agent: everything.get(agent, 0) + 1},
        "concurrent": tuple(sorted(row.record.version for row in concurrent)),
    }
    for fact in rows.extracted_from(writer, [old]):
        _end(writer, fact, valid_until)
    _end(writer, old, valid_until, latest=False)
    _narrow(writer, old, draft)
    ended = rows.numbered(writer, record.id, {record.version, *values["concurrent"]})
    return Succession(
        values,
        next(row for row in ended if row.seq == old.seq),
        [row for row in ended if row.record.version in values["concurrent"] and sees(call, row)],
    )


def via_of(call: Call, writer: Writer, old: Row) -> str | None:
    """The id of the identifier through which the call writes to `old`, unless that is the row's own."""
    members = spaces.members_with(writer, old.space) if call.identifier else []
    others = (each for each in members if each.space != old.space)
    return next((each.first_person for each in others if each.identifier == call.identifier), None)


def _base(call: Call, writer: Writer, old: Row, version: int) -> Row:
    for row in rows.numbered(writer, old.record.id, [version]):
        if sees(call, row):
            return row
    raise Conflict(f"Record {old.record.id} has no version {version} to base an edit on.")


def _end(writer: Writer, row: Row, valid_until: int, **more: Any) -> None:
    if row.state.ended_at == NEVER:  # so any record that superseded it has been retracted
        more["superseded_by"] = None
    ended_at, valid_until = min(row.state.ended_at, writer.now), min(row.state.valid_until, valid_until)
    writer.restate(row, "replace", ended_at=ended_at, valid_until=valid_until, **more)


def _narrow(writer: Writer, old: Row, draft: Draft) -> None:
    """Old versions and their facts neither outlive the record, nor stay open to readers that it has lost."""
    state = old.state
    if (
        common_audience(state.audience, draft.audience) == state.audience
        and draft.expires_at >= state.expires_at
    ):
        return
    versions = rows.versions(writer, [old.record.id])
    for row in (*versions, *rows.extracted_from(writer, versions)):
        audience = common_audience(row.state.audience, draft.audience)
        writer.restate(
            row, "replace", audience=audience, expires_at=min(row.state.expires_at, draft.expires_at)
        )


# Writing to a key that a person holds under another of their identifiers.
#
# A next version would put what was said through one identifier in the space of another, where an unlink would leave
# it. So each identifier has its own record for the key, and the newest supersedes the others.


def take_back(writer: Writer, own: Row, others: Collection[Row]) -> Row:
    """Reopen a record that gave way to one of these, so that only its own next version ends it."""
    if own.state.superseded_by in {row.record.id for row in others}:
        for row in (*rows.extracted_from(writer, [own]), own):
            own = writer.restate(row, "replace", ended_at=NEVER, valid_until=NEVER, superseded_by=None)
    return own


def hand_over(writer: Writer, others: Collection[Row], to: Record) -> list[Row]:
    """Supersede those of these records that still stand, with their facts. Returns the records."""
    standing = [row for row in others if row.state.ended_at == NEVER]
    ended = [
        writer.restate(row, "supersede", ended_at=writer.now, valid_until=micros(to.at), superseded_by=to.id)
        for row in (*standing, *rows.extracted_from(writer, standing))
        if row.state.ended_at == NEVER
    ]
    return ended[: len(standing)]


# Vector clocks, which tell an edit that followed another from one made without seeing it.

Clock = Mapping[str, int]


def _join(clocks: Iterable[Clock]) -> dict[str, int]:
    joined: dict[str, int] = {}
    for clock in clocks:
        for agent, count in clock.items():
            joined[agent] = max(count, joined.get(agent, 0))
    return joined


def _has_seen(clock: Clock, other: Clock) -> bool:
    return all(count <= clock.get(agent, 0) for agent, count in other.items())
