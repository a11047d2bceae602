"""Marking a record as replaced by another: by `supersede`, or by a write that names it in `replaces`."""

from collections.abc import Collection

from muninn.model.errors import Conflict, InvalidInput
from muninn.model.inputs import Name
from muninn.model.records import TRUST_RANK, Record
from muninn.model.results import Saved
from muninn.model.rows import Row
from muninn.model.times import NEVER, micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import check_trusted_enough, find, present, reach, restatements
from muninn.store.tables import lineage, rows
from muninn.store.writer import Writer


@operation("writer")
def supersede(call: Call, id: Name, by: Name) -> Record:
    """Mark a record as replaced by another. This settles a conflict.

    Forgetting or retracting `by` undoes it, and so does retracting the agent that called this.
    """
    if id == by:
        raise InvalidInput("A record cannot supersede itself.")
    within = reach(call, include_workspace=False)
    return call.write(lambda writer: _end(call, writer, *find(call, writer, [id, by], within)), alone=True)


def replace(
    call: Call, writer: Writer, saved: Saved, ids: Collection[str], within: Collection[int] | None
) -> Saved:
    """Supersede these records by the one that this transaction has just saved. The transaction must run alone.

    A record that the write has replaced anyway, through its key, may be among them.
    """
    (new,) = rows.latest(writer, [saved.id])
    ended = {record.id: record for record in saved.superseded}
    for id in ids:
        if id != saved.id:
            (old,) = find(call, writer, [id], within)
            ended[id] = _end(call, writer, old, new)
    still_open = [
        each for each in saved.conflicts if {each.other.id, *each.other.derived_from}.isdisjoint(ids)
    ]
    return saved.model_copy(update={"superseded": tuple(ended.values()), "conflicts": tuple(still_open)})


def _end(call: Call, writer: Writer, old: Row, new: Row) -> Record:
    id, by = old.record.id, new.record.id
    check_trusted_enough(call, old)
    _check_successor(old, new, {space.id for space in writer.lock_with(old.space)})
    if old.state.ended_at != NEVER:
        if old.state.superseded_by != by:
            successor = f", by {old.state.superseded_by}" if old.state.superseded_by else ""
            raise Conflict(f"Record {id} has already been superseded{successor}.")
        return present(old)
    doomed = [*rows.extracted_from(writer, [old]), *restatements(call, writer, old)]
    if any(row.record.id == by or (row.space, row.origin) == new.place for row in doomed):
        raise InvalidInput(f"The later record says what {id} says, so it cannot supersede it.")
    valid_until = max(micros(new.record.at), micros(old.record.at))
    ended = [
        writer.restate(row, "supersede", ended_at=writer.now, valid_until=valid_until, superseded_by=by)
        for row in (*doomed, old)
        if row.state.ended_at == NEVER
    ]
    lineage.drop_supersessions(writer, nodes := [lineage.node_of(row.record) for row in ended])
    writer.link((lineage.supersession_node(writer.actor, writer.now, by), node) for node in nodes)
    return present(ended[-1])


def _check_successor(old: Row, new: Row, spaces: set[int]) -> None:
    refused = f"Record {old.record.id} cannot be superseded by"
    if new.state.status != "active" or new.state.ended_at != NEVER:
        raise Conflict(f"{refused} a record that is {present(new).status}.")
    if new.space not in spaces:
        raise Conflict(
            f"{refused} a record that is not in the same person's, project's or general memory. Write the "
            "new record where the old one is."
        )
    if new.state.audience != old.state.audience:
        raise Conflict(
            f"{refused} a record with other readers. Its visibility is {present(old).visibility!r}."
        )
    if TRUST_RANK[new.state.trust] < TRUST_RANK[old.state.trust]:
        raise Conflict(f"{refused} a {new.state.trust} record, since it is {old.state.trust}.")
