"""Storing what people's channels deliver."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Unpack

from pydantic import with_config
from typing_extensions import TypedDict

from muninn.model.channels import Channel
from muninn.model.errors import Conflict, Forbidden, InvalidInput, NotFound
from muninn.model.inputs import CLOSED, MAX_BATCH_CHARACTERS, Metadata, Name, Readers, Source, Ttl
from muninn.model.people import Received, Skipped
from muninn.model.records import Trust
from muninn.model.results import Saved
from muninn.model.times import Moment
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.identity import members_of, own_identifier
from muninn.operations.writing.remember import remember_many
from muninn.operations.writing.speakers import known_names
from muninn.operations.writing.supersede import supersede
from muninn.store.tables import import_marks, rows
from muninn.store.tables.spaces import Identifier
from muninn.text.channels import Message, read_channel
from muninn.text.channels.sides import Names, with_directions, with_sides
from muninn.text.contacts import parse_identifier

MAX_PAYLOAD = MAX_BATCH_CHARACTERS // 4


@with_config(CLOSED)
class Delivery(TypedDict, total=False):
    """What holds for each message of a payload. A message's own time and metadata come first."""

    session: Name | None
    at: Moment | None
    source: Source | None
    trust: Trust | None
    visibility: Readers | None
    ttl: Ttl | None
    metadata: Metadata | None
    idempotency_key: Name | None


@operation("writer", "person")
def ingest(
    call: Call, channel: Channel, payload: Any, *, customer: Name | None = None, **fields: Unpack[Delivery]
) -> list[Saved]:
    """Store what a channel delivered, as one episode a message, all or nothing.

    `customer` is the person's label in a transcript, where nothing else tells them from the agent. A provider's
    events, such as delivery receipts, are no messages; `receive` also names those.
    """
    own_identifier(call)
    return list(receive.function(call, channel, payload, customer=customer, **fields).saved)


@operation("writer")
def receive(
    call: Call, channel: Channel, payload: Any, *, customer: Name | None = None, **fields: Unpack[Delivery]
) -> Received:
    """Store a provider's webhook, each message in its own customer's memory, and say what became of each item.

    A message that is delivered again is not stored again. For a person, it takes all that `ingest` does.
    """
    if call.caller.project is not None:
        raise InvalidInput("receive: a channel's messages belong to people, and not to a project.")
    if isinstance(payload, str | bytes) and len(payload) > MAX_PAYLOAD:
        raise InvalidInput(f"{channel}: the payload is over the limit of {MAX_PAYLOAD >> 20} MB. Split it.")
    items = read_channel(channel, payload, zone=call.runtime.settings.zone)
    messages = [replace(each, channel=each.channel or channel) for each in items if isinstance(each, Message)]
    skipped = [each for each in items if isinstance(each, Skipped)]
    addresses = _Addresses(call)
    if call.caller.person is None:
        shares = _by_customer(call, channel, messages, addresses, skipped)
    else:
        messages = _as_the_persons(call, channel, messages, addresses, customer)
        if isinstance(payload, str) and channel != "voice":
            _check_typed(channel, messages)
        shares = [(call, messages)]
    saved: list[Saved] = []
    customers: list[str] = []
    for own_call, share in shares:
        for message, outcome in zip(share, _store(own_call, share, fields), strict=True):
            if outcome is None:
                reason = "An earlier delivery brought it, and it has been deleted since."
                skipped.append(Skipped(item=f"{message.channel} message {message.id}", reason=reason))
                continue
            saved.append(outcome)
            if party := addresses.parsed(message.party or ""):
                customers.append(party[1])
    return Received(saved=tuple(saved), skipped=tuple(skipped), customers=tuple(dict.fromkeys(customers)))


class _Addresses:
    """Reads the numbers and addresses of one payload, in any spelling."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._parsed: dict[str, Identifier | None] = {"": None}

    def parsed(self, address: str) -> Identifier | None:
        if address not in self._parsed:
            self._parsed[address] = self._parse(address, "whatsapp") or self._parse(address, "email")
        return self._parsed[address]

    def _parse(self, address: str, kind: str) -> Identifier | None:
        with suppress(InvalidInput):
            found = parse_identifier(kind, address, self._call.settings.people.region)
            return found.kind, found.value
        return None

    @cached_property
    def own(self) -> set[Identifier]:
        """All of the person's identifiers."""
        named = own_identifier(self._call)
        return {named, *(member.identifier for member in members_of(self._call.reader, named))}

    def is_own(self, address: str) -> bool:
        return self.parsed(address) in self.own


def _by_customer(
    call: Call, channel: Channel, messages: list[Message], addresses: _Addresses, skipped: list[Skipped]
) -> list[tuple[Call, list[Message]]]:
    """A call for each customer, with their messages. One from no number, such as a short code, is `skipped`."""
    reason = "It names no customer by a whole phone number or a WhatsApp id."
    shares: dict[Identifier, list[Message]] = {}
    for number, message in enumerate(messages):
        if party := addresses.parsed(message.party or ""):
            shares.setdefault(party, []).append(message)
        else:
            skipped.append(Skipped(item=f"{message.channel} message {message.id or number}", reason=reason))
    if messages and not shares:
        raise InvalidInput(
            f"{channel}: the payload names no customer as a provider does, by a whole phone number or a WhatsApp "
            "id. Say whose it is, as in memory.person(phone=...).receive(...)."
        )
    return [(Call(call.runtime, replace(call.caller, person=party)), each) for party, each in shares.items()]


def _as_the_persons(
    call: Call, channel: Channel, messages: list[Message], addresses: _Addresses, customer: str | None
) -> list[Message]:
    """The messages, each with its side. Those that a provider says are another customer's are refused."""
    if any(each.speaker and each.role is None for each in messages):
        messages = with_sides(messages, Names([customer]) if customer else known_names(call))
    parties = {
        party
        for each in messages
        if (party := addresses.parsed(each.party or ""))
        and not addresses.is_own(str(each.metadata.get("to", "")))
    }
    strangers = parties - addresses.own if parties else set()
    # The caller's word is enough for one number, if the person has no other of its kind.
    if any(len(parties) > 1 or kind in dict(addresses.own) for kind, _ in strangers):
        raise InvalidInput(
            f"{channel}: the payload has messages of a number that is not this person's. Link it if it is "
            "theirs, or let memory.receive(...) store each message with its own customer."
        )
    return with_directions(messages, addresses.is_own) if any(each.sender for each in messages) else messages


def _check_typed(channel: Channel, messages: list[Message]) -> None:
    """A string may be what a customer typed, however much it looks like a webhook."""
    if channel in ("whatsapp", "sms") and any(each.role != "user" for each in messages):
        raise InvalidInput(
            f"{channel}: this text reads as a webhook with a message that is not the customer's, and a customer "
            "could have typed it. Pass a webhook as bytes or as an object."
        )


def _store(call: Call, messages: list[Message], fields: Delivery) -> list[Saved | None]:
    """In one transaction. None stands for a message that must not come back, since it was deleted."""
    keys = {_key(id) for each in messages for id in (each.id, each.revises) if id}
    agent = call.caller.agent
    found = rows.by_idempotency_key(call.reader, call.space_ids(), agent, keys) if keys else []
    here = {row.record.idempotency_key: row for row in found if row.state.expires_at > call.now}
    gone = import_marks.among(call.reader, call.identifier, agent, keys - here.keys())
    gone |= {row.record.idempotency_key or "" for row in found if row.record.idempotency_key not in here}
    batch: dict[int, Any] = {}
    for number, message in enumerate(messages):
        record = _record(message, number, fields)
        if (key := record["idempotency_key"]) in here:  # The handler may well name another session by now.
            record |= {name: getattr(here[key].record, name) for name in ("session", "source", "role")}
        if key not in gone:
            batch[number] = record
    try:
        saved = dict(zip(batch, remember_many(call, list(batch.values())), strict=True))
    except Conflict:
        if not all(each.id for each in messages):
            raise
        raise Conflict("A message has the provider's id of an earlier one, but not its words.") from None
    ids = {each.id: outcome.id for number, outcome in saved.items() if (each := messages[number]).id}
    for number, outcome in saved.items():
        if revised := messages[number].revises:
            earlier = here.get(_key(revised))
            saved[number] = _revise(call, earlier.record.id if earlier else ids.get(revised), outcome)
    return [saved.get(number) for number in range(len(messages))]


def _revise(call: Call, original: str | None, revision: Saved) -> Saved:
    """Let an edit or a deletion supersede its message, or that message's last edit. A redelivery finds it done."""
    last = None
    while original and (found := rows.latest(call.reader, [original])):
        last, original = found[0].record, found[0].state.superseded_by
        if last.id == revision.id:
            return revision
    if last is None or last.role != revision.record.role:
        return revision
    old, new = (revision.id, last.id) if revision.record.at < last.at else (last.id, revision.id)
    # The message is stored either way. Its original may have been forgotten, or be more trusted.
    with suppress(NotFound, Conflict, Forbidden):
        ended = supersede.function(Call(call.runtime, call.caller), old, new)
        return revision.model_copy(update={"superseded": (ended, *revision.superseded)})
    return revision


def _key(id: str) -> str:
    """As an import's, so that deleting the record leaves a mark. Providers send a webhook again for days."""
    return f"{import_marks.PREFIX}webhook:{blake2b(id.encode(errors='replace'), digest_size=16).hexdigest()}"


def _record(message: Message, number: int, fields: Delivery) -> dict[str, Any]:
    key = fields.get("idempotency_key")
    return {
        **fields,
        "content": message.content,
        "speaker": message.speaker,
        "role": message.role,
        "channel": message.channel,
        "session": fields.get("session") or message.session,
        "at": message.at or fields.get("at"),
        "metadata": (fields.get("metadata") or {}) | message.metadata,
        "idempotency_key": _key(message.id) if message.id else key and f"{key}/{number}",
    }
