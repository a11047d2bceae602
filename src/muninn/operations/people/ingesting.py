"""Storing what a person's channels deliver."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Unpack

from pydantic import with_config
from typing_extensions import TypedDict

from muninn.model.channels import Channel
from muninn.model.errors import InvalidInput
from muninn.model.inputs import CLOSED, MAX_BATCH_CHARACTERS, Metadata, Name, Readers, Source, Ttl
from muninn.model.records import Trust
from muninn.model.results import Saved
from muninn.model.times import Moment
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.identity import members_of, own_identifier
from muninn.operations.writing.remember import remember_many
from muninn.operations.writing.speakers import known_names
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

    `customer` is the person's label in a transcript, where nothing else tells them from the agent.
    """
    own_identifier(call)
    if isinstance(payload, str | bytes) and len(payload) > MAX_PAYLOAD:
        raise InvalidInput(f"{channel}: the payload is over the limit of {MAX_PAYLOAD >> 20} MB. Split it.")
    messages = read_channel(channel, payload, zone=call.runtime.settings.zone)
    if any(each.speaker and each.role is None for each in messages):
        messages = with_sides(messages, Names([customer]) if customer else known_names(call))
    if any(each.sender for each in messages):
        messages = with_directions(messages, _own_addresses(call))
    batch: list[Any] = [_record(channel, each, number, fields) for number, each in enumerate(messages)]
    return remember_many(call, batch)


def _own_addresses(call: Call) -> Callable[[str], bool]:
    """Tells whether a number or an address, in any spelling, is the person's."""
    named = own_identifier(call)
    own = {named, *(member.identifier for member in members_of(call.reader, named))}

    @cache
    def is_own(address: str) -> bool:
        for kind in ("whatsapp", "email"):
            with suppress(InvalidInput):
                found = parse_identifier(kind, address, call.settings.people.region)
                return (found.kind, found.value) in own
        return False

    return is_own


def _record(channel: Channel, message: Message, number: int, fields: Delivery) -> dict[str, Any]:
    key = fields.get("idempotency_key")
    return {
        **fields,
        "content": message.content,
        "speaker": message.speaker,
        "role": message.role,
        "channel": channel,
        "at": message.at or fields.get("at"),
        "metadata": (fields.get("metadata") or {}) | message.metadata,
        "idempotency_key": key and f"{key}/{number}",
    }
