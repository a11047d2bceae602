"""A conversation as the items that a model is sent, in order. What was said in it is also episodes."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Annotated, Any

from pydantic import Field

from muninn.model.context import MAX_MESSAGES
from muninn.model.errors import InvalidInput
from muninn.model.inputs import MAX_NAME_CHARACTERS, Fields, Name, Names, Ttl
from muninn.model.items import Body, Item, body_of, paths_under, value_of
from muninn.model.masks import Masked
from muninn.model.records import Record
from muninn.model.rows import Row
from muninn.operations import shelving
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.drafts import Drafting, masker_of
from muninn.operations.items import Count
from muninn.operations.journal import attribution
from muninn.operations.visible import present
from muninn.search.columns import Ints
from muninn.search.shelves import Shelf
from muninn.store import rows
from muninn.store.reader import Reader
from muninn.store.writer import Writer
from muninn.text.item_text import masked_turn
from muninn.text.quoting import one_line
from muninn.text.turns import Turn, read_turns

_ROOT = "transcript"
_LOOKED_BACK = 64
"""How many stored items are read for the question that is answered, or the call that an output is of."""


@operation("writer", "transcripts")
def add(
    call: Call,
    session: Name,
    bodies: Annotated[list[Body], Field(max_length=MAX_MESSAGES, fail_fast=True)],
    *,
    ttl: Ttl | None = None,
    memory_tools: Names | None = None,
) -> list[Masked]:
    """Append items of OpenAI's Responses API, all or nothing, and say what was masked.

    The outputs of `memory_tools` came from memory, and so do not become memories again.
    """
    values = [value_of(body, f"bodies[{position}]") for position, body in enumerate(bodies)]
    drafting, masker, drafts, report = Drafting(call), masker_of(call), [], list[Masked]()
    places = cache(lambda: _places(call, session)[:_LOOKED_BACK])

    def earlier() -> Iterator[Record]:
        return (row.record for row in shelving.rows_at(call, places(), 2))

    said = next((record.content for record in earlier() if record.tier != "data"), "") if values else ""
    tools: dict[str, str] = {}
    for body, given in zip(bodies, values, strict=True):
        value, masked = masked_turn(masker, given, said)
        report += masked
        tools.update(_called(value))
        kind = one_line(str(value.get("type") or "message"))[:MAX_NAME_CHARACTERS] or "item"
        turn = _turn(value)
        if kind.endswith("_output"):
            stored = (pair for record in earlier() if record.item for pair in _called(record.item.value))
            name = next(
                (name for id, name in chain(tools.items(), stored) if id == value.get("call_id")), None
            )
            turn = None if name in (memory_tools or ()) else Turn("tool", turn.text if turn else "", name)
        item = Item(namespace=(_ROOT, session), body=body_of(value, "body") if masked else body)
        fields: Fields = {"session": session, "ttl": ttl}
        text = turn.text if turn else ""
        drafts.append(
            shelving.draft_of(drafting, item, text, kind, fields | attribution(turn) if turn else fields)
        )
        said = text or said
    shelving.write(call, drafting, drafts)
    return report


@operation("reader", "transcripts")
def read(call: Call, session: Name, limit: Count | None = None) -> list[Record]:
    """The records of this agent's transcript, or the last `limit` of them, oldest first."""
    places = _places(call, session)
    found = islice(shelving.rows_at(call, places, len(places) if limit is None else limit), limit)
    return [present(row) for row in found][::-1]


@operation("writer", "transcripts")
def pop(call: Call, session: Name) -> Record | None:
    """Delete the last item, with its facts, and return its record. No two callers get the same one."""
    places = _places(call, session)

    def job(writer: Writer) -> Record | None:
        for position in range(len(places)):
            for row in _still_at(writer, places[position : position + 1]):
                shelving.delete(call, writer, [row])
                return present(row)
        return None

    return call.write(job, alone=True) if len(places) else None


@operation("writer", "transcripts")
def clear(call: Call, session: Name) -> int:
    """Delete every item, with its facts, and return how many there were."""
    places = _places(call, session, retracted=True)

    def job(writer: Writer) -> int:
        shelving.delete(call, writer, doomed := _still_at(writer, places))
        return len(doomed)

    return call.write(job, alone=True) if len(places) else 0


def _places(call: Call, session: str, *, retracted: bool = False) -> Ints:
    start, stop = paths_under((_ROOT, session))
    shelf = Shelf(start, stop, call.caller.agent, call.now, transcript=True, retracted=retracted)
    return shelving.places_on(call, shelf)


def _still_at(reader: Reader, places: Ints) -> Sequence[Row]:
    seqs = {space: places[places[:, 0] == space, 1].tolist() for space in set(places[:, 0].tolist())}
    return [row for space, own in seqs.items() for row in rows.at(reader, space, own) if row.record.item]


def _called(value: dict[str, Any]) -> list[tuple[str, str]]:
    """The id of the call and the name of its tool, if the item is a call."""
    id, name = value.get("call_id"), value.get("name")
    known = isinstance(id, str) and isinstance(name, str) and one_line(name)[:MAX_NAME_CHARACTERS]
    return [(str(id), known)] if known else []


def _turn(value: dict[str, Any]) -> Turn | None:
    """What the item says, or the start of it. An item of any other shape is stored all the same."""
    try:
        return next(iter(read_turns([value])), None)
    except InvalidInput:
        return None
