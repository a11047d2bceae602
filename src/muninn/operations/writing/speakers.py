"""Who "I" is in a turn, and the claims that a speaker's words make.

In a person's memory "I" is that person, whenever the turn is known to be theirs.
"""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime

from muninn.model.access import SHARED
from muninn.model.claims import USER, Claim
from muninn.model.projects import is_person
from muninn.model.records import MessageRole
from muninn.model.rows import Row
from muninn.operations.call import Call
from muninn.operations.faults import describe
from muninn.operations.visible import sees
from muninn.store.tables import person_attributes, rows, spaces
from muninn.store.tables.spaces import WORKSPACE
from muninn.text.channels.messages import role_of
from muninn.text.channels.sides import Names, names_in
from muninn.text.extraction import extract_claims

_log = logging.getLogger("muninn")

_LAST = 4
"""How many of the latest names and turns are read. People seldom go by more than a few names at a time."""
_FIRST_ROWS = 32
"""How many rows at each end of a space are searched for its first named speaker."""


def is_personal(call: Call, space: int | None) -> bool:
    """Whether a space is a person's; with None, whether the one that the call writes to is."""
    if space is None:
        return call.caller.person is not None
    owners = {each.id: each.person for each in call.survey.spaces}
    return is_person((owners if space in owners else spaces.people_of(call.reader, [space])).get(space, ""))


def speaker_of(call: Call, row: Row) -> str | None:
    """A record's speaker, or None if that is the person whose memory this is."""
    record = row.record
    may_be_own = record.role == "user" and is_personal(call, row.space)
    is_own = may_be_own and Speakers(call, row.space).is_the_person(record.speaker or USER, record.channel)
    return None if is_own else record.speaker


def _stated_names(call: Call, own: Sequence[int]) -> list[str]:
    """The names that a person's attributes and own words give, and the labels under which those words were said."""
    described = person_attributes.descriptions(person_attributes.of(call.reader, own).values())
    names = [name for attributes in described for name in names_in(attributes)]
    for slot in (f"{USER}|name", f"{USER}|nickname"):
        for row in rows.in_slot(call.reader, own, slot, [SHARED], _LAST):
            if (claim := row.record.claim) and not claim.negated:
                names += [claim.object, *filter(_is_name, [row.record.speaker or USER])]
    return names


def _is_name(speaker: str) -> bool:
    """False for a label such as "Caller", a number or an address."""
    return role_of(speaker) is None and "@" not in speaker and any(map(str.isalpha, speaker))


def known_names(call: Call) -> Names:
    """What the call's person is called: by their attributes, their own words, their last turns and their ids."""
    if call.identifier is None or call.caller.project:
        return Names()
    own = call.space_ids()
    names = _stated_names(call, own)
    turns = (row for space in own for row in rows.last_written(call.reader, space, _LAST))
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


class Speakers:
    """Tells who the speakers in a person's memory are. It reads the store only when a name must be judged."""

    def __init__(self, call: Call, space: int | None = None) -> None:
        self._call = call
        self.space = space
        """The space of the stored record in question, or None for the space that the call writes to."""
        self._names: Names | None = None
        self._first_heard: list[str] = []
        self._verdicts: dict[tuple[str, bool], bool] = {}

    def hear(self, speaker: str | None, role: MessageRole | None) -> None:
        """Take note of a turn that is not stored yet."""
        if speaker and role == "user" and not self._first_heard and _is_name(speaker):
            self._first_heard = [speaker]

    def is_the_person(self, speaker: str, channel: str | None) -> bool:
        """Whether someone who speaks as a user is the person, and not another member of a group or a household."""
        if (key := (speaker, bool(channel))) not in self._verdicts:
            self._verdicts[key] = not _is_name(speaker) or self._judge(speaker, bool(channel))
        return self._verdicts[key]

    def _judge(self, speaker: str, has_channel: bool) -> bool:
        call = self._call
        linked = None if self.space is None else spaces.members_with(call.reader, self.space)
        own = call.space_ids() if linked is None else [member.space for member in linked]
        stated = _stated_names(call, own)
        if Names(stated).fit(speaker):
            return True
        if stated and not has_channel:  # A channel shows people under display names of any kind.
            return False
        # Otherwise each identifier belongs to the first who spoke through it.
        firsts = {space: self._first_speaker(space) for space in own}
        names = [name for name in firsts.values() if name]
        if self.space is None:
            target = spaces.name_of(call.reader, call.identifier) if call.identifier else WORKSPACE
            if not any(firsts.get(each.id) for each in call.spaces() if each.name == target):
                names += self._first_heard
        return not names or speaker in names or Names(names).fit(speaker)

    def _first_speaker(self, space: int) -> str | None:
        def first(found: Iterable[Row]) -> str | None:
            turns = (
                row.record for row in found if row.record.role == "user" and row.state.status == "active"
            )
            return next((turn.speaker for turn in turns if turn.speaker and _is_name(turn.speaker)), None)

        reader = self._call.reader
        return first(rows.page(reader, space, 0, _FIRST_ROWS)) or first(
            reversed(rows.last_written(reader, space, _FIRST_ROWS))
        )

    def role_of(self, speaker: str) -> MessageRole | None:
        """The role of a turn that comes with a speaker alone."""
        if role := role_of(speaker):
            return role
        if speaker == self._call.caller.agent:
            return "assistant"
        if self._names is None:
            self._names = known_names(self._call)
        return "user" if self._names.fit(speaker) else None


def claims_of_text(text: str, me: str, role: MessageRole | None, at: datetime) -> list[Claim]:
    """Run the extraction rules, with `me` as "I". A fault in them must not cost the caller the memory itself."""
    try:
        return extract_claims(text, me=me, role=role, at=at)
    except Exception as error:  # noqa: BLE001 - the edge of the extraction
        _log.warning("No facts were extracted from a record. Please report this. %s", describe(error))
        return []


def claims_of_note(note: str, me: str, at: datetime) -> list[Claim]:
    """The claims of a fact that a caller gave as a sentence, which may leave out its subject: "Wants a refund"."""
    if claims := claims_of_text(note, me, None, at):
        return claims
    claims = claims_of_text(f"The user {note[:1].lower()}{note[1:]}", me, None, at)
    # In "Likes are down" the first word is no verb, and "the user likes" would be read as a thing.
    return [claim for claim in claims if not claim.object.lower().startswith("user ")]
