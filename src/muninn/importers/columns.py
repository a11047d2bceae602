"""From named values, as a table's row or a JSON object has them, to the fields of a memory."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, get_args

from muninn.importers.files import File, Unreadable
from muninn.importers.items import Refused, Row
from muninn.importers.spelling import NO_VALUE, Times, number
from muninn.model.channels import Channel
from muninn.model.errors import InvalidInput, suggest
from muninn.model.records import Tier, Trust
from muninn.text.channels.messages import role_of

USUAL_NAMES = {
    "content": "content text memory message body note notes fact observation utterance comment description",
    "at": "at timestamp datetime created_at created date sent_at occurred_at create_time created_on time ts",
    "speaker": "speaker author sender from actor_id",
    "role": "role",
    "session": "session session_id conversation_id conversation thread_id thread chat_id run_id",
    "person": "person person_id user_id customer_id contact_id user customer",
    "email": "email email_address",
    "phone": "phone phone_number mobile",
    "whatsapp": "whatsapp",
    "agent": "agent_id agent",
    "source": "source url",
    "key": "key",
    "importance": "importance",
    "channel": "channel",
    "tier": "tier",
    "trust": "trust",
    "visibility": "visibility",
}
"""For each field, the likeliest first. Case, spaces and punctuation do not count."""

_IDENTIFIERS = {"person": "id", "email": "email", "phone": "phone", "whatsapp": "whatsapp"}
_CHOICES = {
    "channel": get_args(Channel),
    "tier": get_args(Tier),
    "trust": get_args(Trust),
    "visibility": ("private", "shared"),
}

Layout = dict[str, list[str]]
"""For each field, the names of its columns. All the others are under "metadata"."""


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def check_columns(columns: Mapping[str, Sequence[str]]) -> None:
    for field, names in columns.items():
        if field not in USUAL_NAMES and field != "metadata":
            raise InvalidInput(f"There is no field {field!r}. {suggest(field, [*USUAL_NAMES, 'metadata'])}")
        if len(names) > 1 and field not in ("content", "at", "metadata"):
            raise InvalidInput(
                f"Only content, at and metadata can have several columns, and {field} has more."
            )
    if sum(bool(columns.get(field)) for field in _IDENTIFIERS) > 1:
        raise InvalidInput(f"Give a column for only one of: {', '.join(_IDENTIFIERS)}.")


def layout_of(names: Iterable[str], columns: Mapping[str, Sequence[str]]) -> Layout:
    """What was asked for in `columns`, and then what the usual names say."""
    free = list(names)

    def take(name: str) -> list[str]:
        found = [each for each in free if bare(each) == bare(name)][:1]
        free[:] = [each for each in free if each not in found]
        return found

    layout = {field: [each for name in given for each in take(name)] for field, given in columns.items()}
    for field, usual in USUAL_NAMES.items():
        # A second identifier would link people, which a column's name is no ground for.
        if field not in layout and not (field in _IDENTIFIERS and any(map(layout.get, _IDENTIFIERS))):
            layout[field] = next(filter(None, map(take, usual.split())), [])
            layout[field] += take("time") if [*map(bare, layout[field])] == ["date"] else []
    layout["metadata"] = [*layout.get("metadata", ()), *free]
    return {field: found for field, found in layout.items() if found}


def time_in(values: Mapping[str, Any], layout: Layout) -> str:
    """As it is written."""
    return " ".join(str(values[name]) for name in layout.get("at", ()) if values.get(name) is not None)


def row_of(file: File, line: int, values: Mapping[str, Any], layout: Layout, times: Times) -> Row:
    """`values` has the metadata as it is to be stored."""
    row = Row(file.name, line, {"content": _content(values, layout)})
    record, metadata = row.record, dict[str, Any]()
    for field, names in layout.items():
        name, value = names[0], values.get(names[0])
        if field == "at":
            with _in_column(name):
                record["at"] = times.read(time_in(values, layout), line)
        elif field in ("content", "metadata") or value is None or value == "":
            continue
        elif field in _IDENTIFIERS:
            row.person = (_IDENTIFIERS[field], found) if (found := name_in(name, value)) else None
        elif field == "agent":
            row.agent = name_in(name, value)
        elif field == "importance":
            with _in_column(name):
                record[field] = _share(value)
        elif field in _CHOICES or field == "role":
            if (choice := _choice(field, value)) is not None:
                record[field] = choice
            elif field in ("trust", "visibility"):  # Passing over these would be a risk.
                with _in_column(name):
                    raise InvalidInput(f"{str(value)[:60]!r} is not one of: {', '.join(_CHOICES[field])}.")
            else:
                metadata[field] = value
        else:
            record[field] = name_in(name, value, may_be_none=field in ("source", "session"))
    for name in layout.get("metadata", ()):
        if (value := values.get(name)) is not None and value != "":
            metadata |= _object(value) if bare(name) == "metadata" else {name: value}
    record["metadata"] = metadata or None
    row.record = {field: value for field, value in record.items() if value is not None}
    return row


def name_in(column: str, value: object, *, may_be_none: bool = False) -> str | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InvalidInput(f"{column} must be text or a number, not {type(value).__name__}.")
    # A table with gaps in a column of ids saves 17 as 17.0.
    text = re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", str(value)).strip())
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d\d", text):  # Different people would become one.
        raise InvalidInput(f"{column}: a spreadsheet has rounded this to {text}. Export the column as text.")
    return None if may_be_none and text.lower() in NO_VALUE else text or None


def refusal(file: File, line: int, error: InvalidInput) -> Refused:
    """Unless the fault is the whole file's."""
    if isinstance(error, Unreadable):
        raise error
    return Refused(file.name, line, str(error))


def _content(values: Mapping[str, Any], layout: Layout) -> str:
    if "content" not in layout:
        raise InvalidInput("content is missing. If the text has another name, add --column content=NAME.")
    parts = [value for name in layout["content"] if (value := values.get(name)) not in (None, "")]
    if wrong := [part for part in parts if not isinstance(part, str)]:
        raise InvalidInput(f"{layout['content'][0]} must be text, not {type(wrong[0]).__name__}.")
    if not (content := "\n".join(parts)).strip():
        raise InvalidInput(f"{layout['content'][0]} is empty.")
    return unicodedata.normalize("NFC", content)


def _choice(field: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    return role_of(text) if field == "role" else text if text in _CHOICES[field] else None


def _share(value: object) -> object:
    if not isinstance(value, str):
        return value
    if (text := unicodedata.normalize("NFKC", value).strip()).lower() in NO_VALUE:
        return None
    digits = re.sub(r"^[.,]", "0.", text.removesuffix("%").strip())
    found = number(digits.replace(",", "."), ".")
    if found is None or not 0 <= (share := found / (100 if text.endswith("%") else 1)) <= 1:
        raise InvalidInput(f"{text[:60]!r} is not a number from 0 to 1.")
    return share


def _object(value: object) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(value) if isinstance(value, str) else value, dict):
            return found
    return {"metadata": value}


@contextmanager
def _in_column(name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error} To keep it as it is, add --column metadata={name}.") from None
