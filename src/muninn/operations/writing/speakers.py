"""Who "I" is. In a person's memory it is that person, under any name, whenever the turn is known to be theirs."""

from muninn.model.access import SHARED
from muninn.model.entities import USER
from muninn.model.records import MessageRole
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.visible import sees
from muninn.store.tables import episodes, person_attributes, rows, spaces
from muninn.store.tables.spaces import WORKSPACE
from muninn.text.channels.messages import role_of
from muninn.text.channels.sides import Names, names_in

_LAST = 4


def is_personal(call: Call, space: int | None) -> bool:
    """Whether a space is a person's; with None, whether the one that the call writes to is."""
    if space is None:
        return call.caller.person is not None
    return not any(each.id == space and each.name == WORKSPACE for each in call.survey.spaces)


def speaker_of(call: Call, row: Row) -> str | None:
    """None where it is the person whose memory this is."""
    return None if row.record.role == "user" and is_personal(call, row.space) else row.record.speaker


def known_names(call: Call) -> Names:
    """What the call's person is called: by their attributes, their own words, their last turns and their ids."""
    if call.identifier is None:
        return Names()
    own = call.space_ids()
    described = person_attributes.descriptions(person_attributes.of(call.reader, own).values())
    names = [name for attributes in described for name in names_in(attributes)]
    for slot in (f"{USER}|name", f"{USER}|nickname"):
        claims = (row.record.claim for row in rows.in_slot(call.reader, own, slot, [SHARED], _LAST))
        names += [claim.object for claim in claims if claim and not claim.negated]
    turns = (row for space in own for row in episodes.last_written(call.reader, space, _LAST))
    names += [
        row.record.speaker
        for row in turns
        if row.record.role == "user"
        and row.record.speaker
        and row.state.status == "active"
        and sees(call, row)
    ]
    linked = spaces.members(call.reader, spaces.name_of(call.reader, call.identifier))
    identifiers = {call.identifier, *(member.identifier for member in linked)}
    return Names(names, [value.partition("@")[0] for kind, value in identifiers if kind in ("id", "email")])


class Cast:
    """Tells the role of a turn that comes with a speaker alone. It reads the store once at most."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._names: Names | None = None

    def role_of(self, speaker: str) -> MessageRole | None:
        if role := role_of(speaker):
            return role
        if speaker == self._call.caller.agent:
            return "assistant"
        if self._names is None:
            self._names = known_names(self._call)
        return "user" if self._names.fit(speaker) else None
