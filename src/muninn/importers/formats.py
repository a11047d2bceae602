"""Telling what a file is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from muninn.importers import (
    assistants,
    coding_agents,
    mail,
    mcp,
    mem0,
    messages,
    notes,
    records,
    slack,
    table,
    telegram,
    whatsapp,
    workbook,
)
from muninn.importers.files import File, Unreadable
from muninn.importers.items import Item, Reading
from muninn.importers.json_values import Value, values


class Reader(NamedTuple):
    read: Callable[[File, Reading], Iterator[Item]]
    knows: Callable[[dict[str, Any]], bool] | None = None
    """Whether a JSON object near the start of a file can only be of this format."""
    in_folders: bool = True
    """Whether a folder's files are read in this format even if it is not named."""


READERS = {
    "chatgpt": Reader(assistants.read_chatgpt, assistants.is_chatgpt),
    "claude": Reader(assistants.read_claude, assistants.is_claude),
    **{
        name: Reader(coding_agents.reader_of(kind), kind.knows)
        for name, kind in coding_agents.TRANSCRIPTS.items()
    },
    "slack": Reader(slack.read, slack.knows),
    "telegram": Reader(telegram.read, telegram.knows),
    "whatsapp": Reader(whatsapp.read),
    "mail": Reader(mail.read),
    "mem0": Reader(mem0.read, in_folders=False),
    "mcp": Reader(mcp.read, in_folders=False),
    "messages": Reader(messages.read, in_folders=False),
    "records": Reader(records.read, records.is_stored, in_folders=False),
    "csv": Reader(table.read, in_folders=False),
    "xlsx": Reader(workbook.read, in_folders=False),
    "notes": Reader(notes.read),
}
EXPORT = "muninn"
FORMATS = (EXPORT, *READERS)
BINARY = ("xlsx", "mail")
"""The formats that are not read as text in one encoding."""
JSON = (".json", ".jsonl", ".ndjson")

_SAMPLE = 50
_TABLES = (".csv", ".tsv", ".tab")
_OPENS_JSON = re.compile(r'\s*(?:```json\w*\s*)?(?:\{\s*["}]|\[\s*(?:[\[{]\s*[\[\]{}"]|\]\s*$))')
_ONLY_OURS = frozenset(
    {"speaker", "at", "session", "tier", "key", "facts", "importance", "visibility", "trust", "ttl", "vector"}
    | {"source", "derived_from", "idempotency_key"}
)
"""Fields of `remember` that no chat message has."""


def recognise(file: File, reading: Reading) -> str:
    """By its content. Its name settles only what that leaves open, such as a note that has a table in it."""
    if workbook.is_workbook(file):
        return "xlsx"
    if file.suffix not in notes.MARKDOWN and mail.is_mail(file):
        return "mail"
    if what := file.binary():
        raise file.fault(f"This is {what}.")
    if file.suffix in notes.MARKDOWN:
        return "notes"
    if file.suffix in JSON or _OPENS_JSON.match(file.text(1000)):
        return "telegram" if telegram.is_account(file.text(1000)) else _of_json(file)
    if file.suffix not in _TABLES and whatsapp.is_chat(file):
        return "whatsapp"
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
            if not isinstance(each, Value):
                continue
            for name, reader in READERS.items():
                if reader.knows and isinstance(each.data, dict) and reader.knows(each.data):
                    return name
            votes.update(_votes(each))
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
    if messages.is_foreign(data):
        return ["messages", "parts"]
    if "role" in data and (isinstance(data.get("content"), list) or "tool_calls" in data):
        return ["messages", "parts"]
    if "content" in data and data.keys() & _ONLY_OURS:
        return ["ours"]
    is_message = "role" in data and "text" not in data and "message" not in data
    if is_message or isinstance(data.get("messages"), list) or data.get("type") in ("human", "ai"):
        return ["messages"]
    return [] if "call_id" in data else ["records"]
