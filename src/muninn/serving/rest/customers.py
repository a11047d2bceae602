"""The hand-shaped routes about people, who are named by a channel and an identifier, or by their id."""

from collections import Counter
from datetime import datetime
from hashlib import sha256
from itertools import islice
from typing import Annotated, Any, ClassVar

from pydantic import Field

from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Person
from muninn.model.channels import CHANNELS, Channel
from muninn.model.errors import InvalidInput, NotFound
from muninn.model.inputs import Limit, Name, Phrase, Query
from muninn.model.people import Identity, KnownAs, Likeness, LinkedBy
from muninn.model.predicates import FactType
from muninn.model.receipts import Receipt
from muninn.model.records import Frozen, Record
from muninn.model.results import MAX_TOKENS
from muninn.operations.call import Call
from muninn.operations.finding import context, recall
from muninn.operations.oversight import inspection
from muninn.operations.people import history, identity, linking
from muninn.operations.people.history import timeline as person_timeline
from muninn.operations.privacy import erasure
from muninn.operations.privacy.erasure import Reason
from muninn.serving.access import runtime_of
from muninn.serving.rest.endpoints import shaped


class Remembered(Frozen):
    memory_id: str
    fact: str
    type: FactType
    salience: float
    channel: Channel | None
    score: float
    weak: bool


class Searched(Frozen):
    results: list[Remembered]


class Briefing(Frozen):
    context: str
    tokens: int
    memory_ids: tuple[str, ...]


class Customer(Frozen):
    id: str
    channels: tuple[Channel, ...]
    last_channel: Channel | None
    identifiers: tuple[KnownAs, ...]
    metadata: dict[str, str]
    other_metadata: dict[str, tuple[str, ...]]


class Linked(Frozen):
    customer_id: str
    identifier_id: str


class CustomerExport(Frozen):
    tenant_id: str
    exported_at: datetime
    customer: Customer
    memories: tuple[Record, ...]
    old_versions: tuple[Record, ...]
    facts: tuple[Record, ...]
    working: tuple[Record, ...]
    candidates: tuple[Likeness, ...]


class Timeline(Frozen):
    items: list[Record]


class CustomerErased(Frozen):
    quotes_nothing: ClassVar[bool] = True

    receipt_id: str
    tenant_id: str
    customer_id: str
    reason: str
    timestamp: datetime
    deleted: dict[str, int]
    receipt_hash: str
    """SHA-256 of what the receipt's signature covers."""
    receipt: Receipt


class Totals(Frozen):
    total_customers: int
    total_memories: int
    channels: dict[Channel, int]
    """How many people have used each."""


def person_on(memory: Memory, channel: Channel, identifier: str) -> Person[Blocking]:
    return memory.person(**_named(channel, identifier))


@shaped("POST", "/memory/search", recall.recall)
def search(
    memory: Memory, *, channel: Channel, identifier: Name, query: Query, max_results: Limit = 5
) -> Searched:
    """Search one person's memory, on all their channels."""
    return Searched(
        results=[
            Remembered(
                memory_id=hit.id,
                fact=hit.content,
                type=next((each.type for each in (hit.record, *hit.facts) if each.type), "event"),
                salience=hit.record.importance,
                channel=hit.record.channel,
                score=hit.score,
                weak=hit.weak,
            )
            for hit in person_on(memory, channel, identifier).recall(query, limit=max_results)
        ]
    )


@shaped("POST", "/memory/read", context.context)
@shaped("GET", "/memory/read", context.context)
def read(
    memory: Memory,
    *,
    channel: Channel,
    identifier: Name,
    target_channel: Channel | None = None,
    token_budget: Annotated[int, Field(ge=0, le=MAX_TOKENS)] = 2000,
    fact_type: FactType | None = None,
    query: Query | None = None,
) -> Briefing:
    """What is known of a person, written for a prompt on `target_channel`, or else on `channel`."""
    person = person_on(memory, channel, identifier)
    found = person.context(query, tokens=token_budget, channel=target_channel or channel, type=fact_type)
    return Briefing(context=found.text, tokens=found.tokens, memory_ids=found.ids)


@shaped("POST", "/identity/resolve", identity.resolve)
def resolve(
    memory: Memory,
    *,
    channel: Channel,
    identifier: Name,
    hint_name: Phrase | None = None,
    hint_topic: Phrase | None = None,
    auto_create: bool = True,
) -> Customer:
    """Who has this identifier. To create them or to store a hint takes a writer. A hint never links two people."""
    person = person_on(memory, channel, identifier)
    hints = {name: hint for name, hint in {"name": hint_name, "topic": hint_topic}.items() if hint}
    found = person.resolve() if auto_create else _known(person)
    if found is None or not hints.items() <= found.attributes.items():
        found = person.describe(**hints)
    return _customer(found, channel)


@shaped("POST", "/identity/link", linking.link)
def link(
    memory: Memory,
    *,
    customer_id: Name | None = None,
    channel_a: Channel | None = None,
    identifier_a: Name | None = None,
    channel_b: Channel,
    identifier_b: Name,
    linked_by: LinkedBy = "manual",
    force: bool = False,
) -> Linked:
    """Make the second identifier the first person's too, with any history that it has."""
    if customer_id and not (channel_a or identifier_a):
        _known(person := memory.person(customer_id))
    elif channel_a and identifier_a and not customer_id:
        person = person_on(memory, channel_a, identifier_a)
    else:
        raise InvalidInput("link: give either customer_id, or channel_a and identifier_a.")
    added = Call(runtime_of(memory), person_on(memory, channel_b, identifier_b)._caller).identifier
    linked = person.link(linked_by=linked_by, force=force, **_named(channel_b, identifier_b))
    own = next((each.id for each in linked.identifiers if (each.kind, each.value) == added), linked.id)
    return Linked(customer_id=linked.id, identifier_id=own)


@shaped("GET", "/customer/{id}/export", history.export)
def export(memory: Memory, *, id: Name) -> CustomerExport:
    """All that is held of a person."""
    held = memory.person(id).export()
    if held.person is None:
        raise _unknown()
    return CustomerExport(
        tenant_id=held.tenant,
        exported_at=held.exported_at,
        customer=_customer(held.person),
        memories=held.records,
        old_versions=held.old_versions,
        facts=held.facts,
        working=held.working,
        candidates=held.candidates,
    )


@shaped("GET", "/customer/{id}/timeline", person_timeline)
def timeline(memory: Memory, *, id: Name, limit: Limit = 50) -> Timeline:
    """A person's episodes on every channel, the latest first."""
    person = memory.person(id)
    if not (items := list(islice(person.timeline(), limit))):
        _known(person)
    return Timeline(items=items)


@shaped("DELETE", "/customer/{id}", erasure.erase_)
def erase(memory: Memory, *, id: Name, reason: Reason = "gdpr_request") -> CustomerErased:
    """Erase a person under all their identifiers, and all that was derived from their records."""
    receipt = memory.person(id).erase(reason=reason)
    return CustomerErased(
        receipt_id=receipt.id,
        tenant_id=receipt.tenant,
        customer_id=id,
        reason=receipt.reason,
        timestamp=receipt.at,
        deleted=receipt.deleted,
        receipt_hash=sha256(receipt.signed_part()).hexdigest(),
        receipt=receipt,
    )


@shaped("GET", "/stats", inspection.stats)
def stats(memory: Memory) -> Totals:
    """Counts for the tenant. It reads every person's episodes, which the operation `stats` does not."""
    counted = memory.stats()
    channels = Counter(channel for person in memory.people.list() for channel in person.channels)
    return Totals(total_customers=counted.people, total_memories=counted.records, channels=channels)


def _named(channel: Channel, identifier: str) -> dict[str, Any]:
    return {CHANNELS[channel].identifier: identifier}


def _known(person: Person[Blocking]) -> Identity:
    if (found := person.resolve()) is None:
        raise _unknown()
    return found


def _unknown() -> NotFound:
    return NotFound("There is no such customer.")


def _customer(person: Identity, now_on: Channel | None = None) -> Customer:
    channels = tuple(dict.fromkeys((*person.channels, *([now_on] if now_on else ()))))
    return Customer(
        id=person.id,
        channels=channels,
        last_channel=person.last_channel or now_on,
        identifiers=person.identifiers,
        metadata=person.attributes,
        other_metadata=person.other_attributes,
    )
