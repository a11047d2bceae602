"""Telling what a file is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from muninn.importers import mcp, mem0, messages, notes, records, table
from muninn.importers.files import File, Unreadable
from muninn.importers.items import Item, Reading
from muninn.importers.json_values import Value, values

READERS: dict[str, Callable[[File, Reading], Iterator[Item]]] = {
    "mem0": mem0.read,
    "mcp": mcp.read,
    "messages": messages.read,
    "records": records.read,
    "csv": table.read,
    "notes": notes.read,
}
EXPORT = "muninn"
FORMATS = (EXPORT, *READERS)

_SAMPLE = 50
_JSON = (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".tab")
_OPENS_JSON = re.compile(r'\s*(?:```json\w*\s*)?(?:\{\s*["}]|\[\s*(?:[\[{]\s*[\[\]{}"]|\]\s*$))')
_ONLY_OURS = frozenset(
    {"speaker", "at", "session", "tier", "key", "facts", "importance", "visibility", "trust", "ttl", "vector"}
    | {"source", "derived_from", "idempotency_key"}
)
"""Fields of `remember` that no chat message has."""


def recognise(file: File, reading: Reading) -> str:
    """By its content. Its name settles only what that leaves open, such as a note that has a table in it."""
    if file.path.is_dir() or file.suffix in notes.MARKDOWN:
        return "notes"
    if file.suffix in _JSON or _OPENS_JSON.match(file.text(1000)):
        return _of_json(file)
    if file.suffix in _TABLES or "content" in reading.columns:
        return "csv"
    # A line of prose may have "notes" between two commas.
    header = table.find_header(file, reading)
    if header and (
        len(header.layout.keys() - {"metadata"}) > 1 or (header.line == 1 and table.is_even(file, header))
    ):
        return "csv"
    if file.suffix not in ("", *notes.TEXT):
        raise file.fault(
            f"This is no format that is known by sight. Name one with --format: {', '.join(FORMATS)}."
        )
    return "notes"


def _of_json(file: File) -> str:
    votes: Counter[str] = Counter()
    with suppress(Unreadable):  # The reader will say so.
        for each in islice(values(file), _SAMPLE):
            votes.update(_votes(each) if isinstance(each, Value) else ())
    if votes[EXPORT] or (votes["ours"] and not votes["parts"]):
        return EXPORT if votes[EXPORT] else "records"
    return max(("mem0", "mcp", "messages", "records"), key=votes.__getitem__) if votes else "records"


def _votes(value: Value) -> list[str]:
    data = value.data
    if value.within == "messages" or isinstance(data, list):
        return ["messages"]
    if not isinstance(data, dict):
        return []
    if data.get("type") == "muninn-export" or (data.get("type") == "record" and "state" in data):
        return [EXPORT]
    if str(data.get("type")).lower() in ("entity", "relation") or data.keys() & {
        "entityType",
        "relationType",
    }:
        return ["mcp"]
    if "memory" in data or "relationship" in data:
        return ["mem0"]
    if "role" in data and (isinstance(data.get("content"), list) or "tool_calls" in data):
        return ["messages", "parts"]
    if "content" in data and data.keys() & _ONLY_OURS:
        return ["ours"]
    is_message = "role" in data and "text" not in data and "message" not in data
    if is_message or isinstance(data.get("messages"), list) or data.get("type") in ("human", "ai"):
        return ["messages"]
    return [] if "call_id" in data else ["records"]
