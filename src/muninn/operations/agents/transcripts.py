"""A conversation as the items that a model is sent, in order. What was said in it is also episodes.

The episodes outlast a clearing, which leaves a record that says where the history now starts.
"""

import json
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, takewhile
from typing import Annotated, Any

from pydantic import Field

from muninn.model.errors import InvalidInput
from muninn.model.inputs import MAX_NAME_CHARACTERS, Fields, Name, Names, Ttl
from muninn.model.items import Body, Item, body_of, paths_under, value_of
from muninn.model.records import ID, Record
from muninn.model.results import MAX_MESSAGES, Masked
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.operations.agents import item_records
from muninn.operations.agents.items import Count
from muninn.operations.agents.journal import attribution
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.visible import present
from muninn.operations.writing.drafts import Draft, Drafting, masker_of
from muninn.search.columns import Ints
from muninn.search.indexing.listings import ItemRange
from muninn.store.reader import Reader
from muninn.store.tables import lineage, rows
from muninn.store.writer import Writer
from muninn.text.item_text import masked_turn
from muninn.text.quoting import one_line
from muninn.text.turns import Turn, read_turns

_ROOT = "transcript"
_CLEARED = "cleared"
"""The key of the item that a clearing leaves."""
_BEFORE = "before "
"""With the id of the item that it led to, the key of a piece of reasoning. No other item has a key."""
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

    The outputs of `memory_tools` came from memory, and so do not become memories again. Nor do the
    messages that come back, several at once, straight after `clear`: that is how a history is compacted or trimmed.
    """
    values = [value_of(body, f"bodies[{position}]") for position, body in enumerate(bodies)]
    drafting, masker, drafts, report = Drafting(call), masker_of(call), [], list[Masked]()
    places = cache(lambda: _places(call, session))

    def earlier() -> Iterator[Record]:
        return (row.record for row in item_records.rows_at(call, places()[:_LOOKED_BACK], 2))

    said = next((record.content for record in earlier() if record.tier != "data"), "") if values else ""
    rewrites = len(values) > 1 and any(map(_is_clearing, islice(earlier(), 1)))
    episodes = _episodes(call, places()) if rewrites else {}
    tools: dict[str, str] = {}
    for body, given, key in zip(bodies, values, _keys(values), strict=True):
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
        item = Item(namespace=(_ROOT, session), key=key, body=body_of(value, "body") if masked else body)
        fields: Fields = {"session": session, "ttl": ttl}
        text = turn.text if turn else ""
        fields |= attribution(turn) if turn else {}
        if episode := turn and episodes.get((turn.role, text)):
            fields["derived_from"] = [episode]
        elif kind == "compaction":  # Its summary is encrypted, and may say anything that was said.
            fields["derived_from"] = [record.id for record in _spoken(call, places())]
        drafts.append(_draft(drafting, item, "" if episode else text, kind, fields))
        said = text or said
    has_calls = any(map(call_id_of, values))
    history = list(earlier())[::-1] if has_calls else []

    def link_calls(writer: Writer, stored: list[Record]) -> None:
        _link_tool_calls(writer, history, stored, memory_tools or ())

    item_records.write(call, drafts, then=link_calls if has_calls else None)
    return report


@operation("reader", "transcripts")
def read(call: Call, session: Name, limit: Count | None = None) -> list[Record]:
    """The records of this agent's transcript, or the last `limit` of them, oldest first."""
    places = _places(call, session)
    found = item_records.rows_at(call, places, len(places) if limit is None else limit)
    return [present(row) for row in islice(_whole(_history(found)), limit)][::-1]


@operation("writer", "transcripts")
def pop(call: Call, session: Name) -> Record | None:
    """Delete the last item, with its facts, and return its record. No two callers get the same one."""
    places = _places(call, session)

    def job(writer: Writer) -> Record | None:
        for position in range(len(places)):
            for row in _still_at(writer, places[position : position + 1]):
                if _is_clearing(row.record):
                    return None
                item_records.delete(call, writer, [row])
                return present(row)
        return None

    return call.write(job, alone=True) if len(places) else None


@operation("writer", "transcripts")
def clear(call: Call, session: Name, *, forget: bool = False) -> int:
    """Empty the history, and return its length. Its episodes and their facts stay in memory, unless `forget` is set."""
    places = _places(call, session, retracted=True)
    found = list(item_records.rows_at(call, places, len(places)))
    drafting, drafts = Drafting(call), []
    if not forget and (expiries := [row.state.expires_at for row in found if row.record.tier != "data"]):
        ttl = None if NEVER in expiries else (max(expiries) - call.now) / 1e6 + 1
        item = Item(namespace=(_ROOT, session), key=_CLEARED, body="{}")
        drafts.append(_draft(drafting, item, "", _CLEARED, {"session": session, "ttl": ttl}))

    def doomed(writer: Writer, _: list[int]) -> list[Row]:
        return [row for row in _still_at(writer, places) if forget or row.record.tier == "data"]

    item_records.write(call, drafts, doomed if len(places) else None)
    return sum(row.state.status != "retracted" for row in _history(found))


def _history(newest_first: Iterable[Row]) -> Iterator[Row]:
    return takewhile(lambda row: not _is_clearing(row.record), newest_first)


def _keys(values: list[dict[str, Any]]) -> list[str | None]:
    keys: list[str | None] = []
    led_to = None
    for value in reversed(values):
        if value.get("type") == "reasoning":
            keys.append(_BEFORE + json.dumps(led_to) if led_to else None)
        else:
            keys.append(None)
            led_to = value.get("id")
    return keys[::-1]


def _whole(newest_first: Iterable[Row]) -> Iterator[Row]:
    """Leave out reasoning whose message was forgotten or retracted, since OpenAI refuses a request that has any."""
    later = None
    for row in newest_first:
        item = row.record.item
        assert item
        if item.key is None or (later and item.key == _BEFORE + json.dumps(later.value.get("id"))):
            yield row
        later = later if item.key else item


def _draft(drafting: Drafting, item: Item, text: str, label: str, fields: Fields) -> Draft:
    """Draft an item's record. One that is not an episode, such as a system prompt or a tool call, is private."""
    return item_records.draft_of(
        drafting, item, text, label, fields if text else fields | {"visibility": "private"}
    )


def _is_clearing(record: Record) -> bool:
    return record.item is not None and record.item.key == _CLEARED


def _episodes(call: Call, places: Ints) -> dict[tuple[str, str], str]:
    """Return the ids of the episodes at these places, by role and text."""
    return {
        (turn.role, turn.text): record.id
        for record in _spoken(call, places)
        if record.item and (turn := _turn(record.item.value))
    }


def _spoken(call: Call, places: Ints) -> Iterator[Record]:
    return (
        row.record for row in item_records.rows_at(call, places, len(places)) if row.record.tier != "data"
    )


def _places(call: Call, session: str, *, retracted: bool = False) -> Ints:
    start, stop = paths_under((_ROOT, session))
    shelf = ItemRange(start, stop, call.caller.agent, call.now, transcript=True, retracted=retracted)
    return item_records.places_on(call, shelf)


def _still_at(reader: Reader, places: Ints) -> Sequence[Row]:
    return [row for row in rows.at_places(reader, places.tolist()).values() if row.record.item]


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


_COMPARED = 32
"""How many of the user's earlier messages are looked for in a call."""
_SHORTEST_QUOTE = 12
"""A shorter message, such as "yes", may be in a call by chance."""


def call_id_of(value: dict[str, Any]) -> str | None:
    id = value.get("call_id")
    return id if isinstance(id, str) else None


def _link_tool_calls(
    writer: Writer, earlier: Sequence[Record], stored: Sequence[Record], memory_tools: Collection[str]
) -> None:
    """Link tool calls to the records that they may repeat, so that they are deleted with those.

    A call may repeat the user's message that it answers, in any words, and earlier messages word for word. The output
    of a memory tool repeats the records whose ids it gives. A call and its output get the same links, since a model's
    service refuses either without the other.

    `stored` has just been appended to a transcript that ended in `earlier`. Both are oldest first.
    """
    parts: dict[str, list[Record]] = defaultdict(list)
    grounds: dict[str, set[str]] = defaultdict(set)
    cited: dict[str, set[str]] = defaultdict(set)
    asked: deque[Record] = deque(maxlen=_COMPARED)
    new = {record.id for record in stored}
    thoughts: list[Record] = []
    for record in (*earlier, *stored):
        assert record.item
        value = record.item.value
        if value.get("type") == "reasoning":
            thoughts.append(record)
            continue
        if record.role == "user":
            asked.append(record)
        elif id := call_id_of(value):
            parts[id] += [record, *thoughts]
            grounds[id].update(map(_episode_of, _repeated(asked, value)))
            first = parts[id][0].item
            if record.id in new and first and first.value.get("name") in tuple(memory_tools):
                cited[id].update(re.findall(rf"\b{ID}\b", str(value.get("output", ""))))
        thoughts = []
    found = {row.record.id: row for row in rows.latest(writer, set().union(*cited.values()))} if cited else {}
    for id, named in cited.items():
        for row in filter(None, map(found.get, named)):
            grounds[id].update([row.record.id, *(row.record.derived_from if row.origin is not None else ())])
    edges = {
        (lineage.GROUND + each, lineage.node_of(part))
        for id, own in parts.items()
        if any(part.id in new for part in own)
        for each in grounds[id]
        for part in own
    }
    known = lineage.edges_to(writer, {child for _, child in edges})
    writer.link(sorted(edges.difference(known)))


def _repeated(asked: Sequence[Record], value: dict[str, Any]) -> list[Record]:
    text = str(value.get("arguments", "")).casefold()

    def is_quoted(said: str) -> bool:
        spellings = said, json.dumps(said)[1:-1], json.dumps(said, ensure_ascii=False)[1:-1]
        return len(said) >= _SHORTEST_QUOTE and any(each.casefold() in text for each in spellings)

    return [each for each in asked if each is asked[-1] or is_quoted(each.content)]


def _episode_of(message: Record) -> str:
    """After a compaction, the history has a copy of the episode."""
    return next(iter(message.derived_from), message.id)
