"""Marking a record as replaced by another."""

from muninn.model.errors import Conflict, InvalidInput
from muninn.model.inputs import Name
from muninn.model.records import TRUST_RANK, Record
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

    def job(writer: Writer) -> Record:
        old, new = find(call, writer, [id, by], within)
        check_trusted_enough(call, old)
        _check_successor(old, new, {space.id for space in writer.lock_with(old.space)})
        if old.state.ended_at != NEVER:
            if old.state.superseded_by != by:
                raise Conflict(f"Record {id} has already been superseded.")
            return present(old)
        doomed = [*rows.extracted_from(writer, [old]), *restatements(call, writer, old)]
        if any(row.record.id == by for row in doomed):
            raise InvalidInput(f"Record {by} says what {id} says, so it cannot supersede it.")
        valid_until = max(micros(new.record.at), micros(old.record.at))
        ended = [
            writer.restate(row, "supersede", ended_at=writer.now, valid_until=valid_until, superseded_by=by)
            for row in (*doomed, old)
            if row.state.ended_at == NEVER
        ]
        lineage.drop_supersessions(writer, nodes := [lineage.node_of(row.record) for row in ended])
        writer.link((lineage.supersession_node(writer.actor, writer.now, by), node) for node in nodes)
        return present(ended[-1])

    return call.write(job, alone=True)


def _check_successor(old: Row, new: Row, spaces: set[int]) -> None:
    if new.state.status != "active" or new.state.ended_at != NEVER:
        raise Conflict(f"Record {new.record.id} is {present(new).status}, so it can supersede nothing.")
    if new.space not in spaces or new.state.audience != old.state.audience:
        raise Conflict("A record supersedes only one about the same person, with the same visibility.")
    if TRUST_RANK[new.state.trust] < TRUST_RANK[old.state.trust]:
        raise Conflict(f"A {new.state.trust} record cannot supersede a {old.state.trust} one.")
