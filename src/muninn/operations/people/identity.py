"""Who a person is: their identifiers, their attributes, and where they were seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import Annotated, Any

from pydantic import BeforeValidator, with_config
from typing_extensions import TypedDict

from muninn.model.errors import InvalidInput
from muninn.model.inputs import CLOSED, Name, Phrase, checked_name
from muninn.model.people import MAX_ATTRIBUTES, Contact, Identity, IdentityLink, KnownAs
from muninn.model.results import Page
from muninn.model.rows import Row
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import sees
from muninn.operations.writing.drafts import masker_of
from muninn.store.reader import Reader
from muninn.store.tables import candidates, links, person_attributes, rows, spaces
from muninn.store.tables.person_attributes import Given
from muninn.store.tables.spaces import Identifier, Member
from muninn.store.writer import Writer

_PEOPLE_A_PAGE = 100
"""It is smaller than other pages, since each person takes several queries."""


def _as_text(value: Any) -> Any:
    """A form's empty field says that nothing is known."""
    text = str(value) if isinstance(value, int | float | date) else value
    return None if isinstance(text, str) and not text.strip() else text


AttributeValue = Annotated[Phrase | None, BeforeValidator(_as_text)]


@with_config(CLOSED)
class OtherIdentifier(TypedDict, total=False):
    """One identifier, as `Memory.person` takes it."""

    phone: Name | None
    whatsapp: Name | None
    email: Name | None
    cookie: Name | None


def own_identifier(call: Call) -> Identifier:
    if call.identifier is None or call.caller.project:
        raise InvalidInput('This is for one person. Name them with memory.person(...), or in "as" over HTTP.')
    return call.identifier


def other_identifier(call: Call, id: str | None, other: OtherIdentifier) -> Identifier:
    named = [(kind, str(value)) for kind, value in {"id": id, **other}.items() if value is not None]
    if len(named) != 1:
        raise InvalidInput("Name the other identifier by exactly one of: id, phone, whatsapp, email, cookie.")
    return own_identifier(Call(call.runtime, replace(call.caller, person=named[0])))


def members_of(reader: Reader, identifier: Identifier) -> list[Member]:
    return spaces.members(reader, spaces.name_of(reader, identifier))


def ids_of(members: Sequence[Member]) -> list[int]:
    return [member.space for member in members]


@operation("reader", "person")
def resolve(call: Call) -> Identity | None:
    """The person's id, identifiers, attributes and channels. None for one who is unknown, and stays so."""
    identifier = own_identifier(call)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        members = members_of(reader, identifier)
        return identity_of(reader, members, lambda row: sees(call, row)) if members else None


@operation("writer", "person")
def describe(call: Call, /, **attributes: AttributeValue) -> Identity:
    """Set attributes, such as `name`, `address` or `topic`, for candidate links. None removes one.

    A value replaces the one given through the same identifier; None removes that of every identifier.
    Values are masked as metadata is. The person exists from now on, even if no attribute is given.
    """
    identifier, masker = own_identifier(call), masker_of(call)
    _check_count(len(attributes))
    given = masker.metadata(
        {checked_name("An attribute's key", key): value for key, value in attributes.items()}
    )[0]

    def job(writer: Writer) -> list[Member]:
        own = [space.id for space in writer.lock_or_create(identifier)]
        old = person_attributes.of(writer, own)
        new = {
            space: {key: each for key, each in old.get(space, {}).items() if given.get(key, "") is not None}
            for space in own
        }
        new[own[0]] |= {key: Given(writer.now, value) for key, value in given.items() if value is not None}
        _check_count(len(new[own[0]]))
        for space in own:
            if new[space] != old.get(space, {}):
                person_attributes.put(writer, space, new[space])
        # Their evidence may be gone. The next search proposes those that still hold.
        if any(
            key not in new[space] or new[space][key].value != each.value
            for space, attributes in old.items()
            for key, each in attributes.items()
        ):
            candidates.drop(
                writer, [pair for pair in candidates.of(writer, own) if pair.status == "proposed"]
            )
        return members_of(writer, identifier)

    return seen_by(call, call.write(job))


@operation("admin", "people")
def list_(call: Call, cursor: Name | None) -> Page[Identity]:
    """Every person in the tenant."""
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        found = spaces.members_after(reader, cursor or "", _PEOPLE_A_PAGE)
        groups = [list(own) for _, own in groupby(found, lambda member: member.person)]
        people = [identity_of(reader, own, lambda row: True) for own in groups]
    return Page(people, people[-1].id if people else None)


def seen_by(call: Call, members: Sequence[Member]) -> Identity:
    return identity_of(call.reader, members, lambda row: sees(call, row))


def identity_of(reader: Reader, members: Sequence[Member], shown: Callable[[Row], bool]) -> Identity:
    own = ids_of(members)
    contacts = {each.space: Contact(kind=each.identifier[0], value=each.identifier[1]) for each in members}
    last = [row for space in own for row in rows.last_on_each_channel(reader, space, shown)]
    said = [row.record for row in sorted(last, key=rows.episode_order, reverse=True)]
    channels = tuple(dict.fromkeys(each.channel for each in said if each.channel))
    attributes = person_attributes.merged(person_attributes.of(reader, own).values())
    return Identity(
        id=members[0].person,
        identifiers=tuple(
            KnownAs(
                **dict(contacts[each.space]), id=each.first_person, created_at=from_micros(each.created_at)
            )
            for each in members
        ),
        links=tuple(
            IdentityLink(
                between=(contacts[one], contacts[other]), linked_by=by, actor=actor, at=from_micros(at)
            )
            for *pair, by, actor, at in links.among(reader, own)
            if pair[1] in contacts
            for one, other in [
                sorted(pair, key=list(contacts).index)
            ]  # the older first, since ids are random
        ),
        attributes={key: values[0] for key, values in attributes.items()},
        other_attributes={key: values[1:] for key, values in attributes.items() if values[1:]},
        channels=channels,
        last_channel=channels[0] if channels else None,
        last_seen=said[0].at if said else None,
    )


def _check_count(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise InvalidInput(
            f"A person has at most {MAX_ATTRIBUTES} attributes, not {count}. Remember the rest."
        )
