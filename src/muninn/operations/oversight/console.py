"""What only the console asks: that a sign-in be noted, whose a record is, and who has written in a memory."""

from muninn.model.access import by_key
from muninn.model.inputs import Names
from muninn.model.keys import AgentStats, Whose
from muninn.model.projects import is_person, is_project
from muninn.operations.audit_trail import Note
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import sees
from muninn.store.tables import counts, rows, spaces
from muninn.store.tables.audit import Happening


@operation("reader", "console", audited=False)
def sign_in(call: Call) -> None:
    """Enter in the audit that someone has opened the console with this key. It is kept as admins' calls are."""
    caller = call.caller
    detail = {"role": caller.role, **by_key(caller.key)}
    call.runtime.trail.note(
        Note(caller.tenant, "admin", Happening(call.now, caller.agent, sign_in.name, detail))
    )


@operation("reader", "console", audited=False)
def whose(call: Call, ids: Names) -> dict[str, Whose]:
    """By id, the person or the project whose memory each record is in.

    One that does not exist is left out, and so is one that the caller may not see, unless that is an admin.
    """
    is_admin = call.caller.is_at_least("admin")
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        found = [row for row in rows.latest(reader, ids) if is_admin or sees(call, row)]
        owners = spaces.people_of(reader, {row.space for row in found}) if found else {}
        names = {
            space: spaces.members_with(reader, space)[-1].identifier[1]  # The last is the newest.
            for space, owner in owners.items()
            if is_project(owner)
        }
    people = {space: owner for space, owner in owners.items() if is_person(owner)}
    return {
        row.record.id: Whose(
            person=people.get(row.space),
            project=names.get(row.space),
            episode=None if row.origin is None else row.record.derived_from[0],
        )
        for row in found
    }


@operation("admin", "console", audited=False)
def writers(call: Call) -> list[AgentStats]:
    """The agents that own a record in this person's or project's memory, or else in the workspace.

    The one with the most records comes first.
    """
    own = call.space_ids()
    found = counts.by_agent_within(call.reader, own).most_common() if own else []
    return [AgentStats(name=name, records=records) for name, records in found]
