"""Tying a transcript's tool calls to the records that they may repeat, so that they are deleted with those.

A call may repeat the user's message that it answers, in any words, and earlier messages word for word. The output
of a memory tool repeats the records whose ids it gives. A call and its output get the same ties, since a model's
service refuses either without the other.
"""

import json
import re
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from typing import Any

from muninn.model.records import ID, Record
from muninn.store.tables import lineage, rows
from muninn.store.writer import Writer

_COMPARED = 32
"""How many of the user's earlier messages are looked for in a call."""
_SHORTEST_QUOTE = 12
"""A shorter message, such as "yes", may be in a call by chance."""


def call_id_of(value: dict[str, Any]) -> str | None:
    id = value.get("call_id")
    return id if isinstance(id, str) else None


def link(
    writer: Writer, earlier: Sequence[Record], stored: Sequence[Record], memory_tools: Collection[str]
) -> None:
    """`stored` has just been appended to a transcript that ended in `earlier`. Both are oldest first."""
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
