"""Chats, as the models' clients and LangChain keep them: lists of messages, bare or as {"messages": [...]}."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any

from muninn.importers.columns import USUAL_NAMES, layout_of, name_in, refusal, row_of, time_in
from muninn.importers.files import File
from muninn.importers.items import Item, Reading, Refused, Row, Skipped
from muninn.importers.json_values import Value, values
from muninn.importers.spelling import Times
from muninn.model.errors import InvalidInput
from muninn.text.turns import in_usual_shape, read_message

_OF_THE_API = frozenset(
    {
        "role",
        "content",
        "name",
        "type",
        "id",
        "status",
        "tool_call_id",
        "call_id",
        "output",
        "refusal",
        "weight",
    }
    | {"reasoning", "reasoning_content"}
)
_OF_A_TURN = ("at", "speaker", "session", "person", "agent", "channel")
"""The fields that a message, or its chat for it, may give by their usual names."""


@dataclass(slots=True)
class _Chat:
    number: int
    about: dict[str, Any]
    """What stands beside its messages."""
    tools: dict[str, object] = field(default_factory=dict)
    length: int = 0
    turns: int = 0


def read(file: File, reading: Reading) -> Iterator[Item]:
    columns = {name: () for name in USUAL_NAMES if name not in _OF_A_TURN} | {**reading.columns}

    def samples() -> Iterator[str]:
        for each in _messages(file):
            if not isinstance(each, Refused):
                for data in (each[0].about, each[2]):
                    yield time_in(data, layout_of(data, columns)) if isinstance(data, dict) else ""

    reader = _Reader(file, columns, Times(file, reading.dates, samples))
    for each in _messages(file):
        if isinstance(each, Refused):
            yield each
            continue
        chat, line, message = each
        chat.length += 1
        try:
            yield from reader.turns(chat, line, message)
        except InvalidInput as error:
            chat.turns += 1
            yield Refused(file.name, line, f"Message {chat.length}: {refusal(file, line, error).cause}")


def _messages(file: File) -> Iterator[tuple[_Chat, int, Any] | Refused]:
    """Messages that stand alone on their lines are all one chat."""
    loose, number = _Chat(0, {}), 0
    for holder, group in groupby(values(file), lambda each: each.holder if isinstance(each, Value) else None):
        chat = loose if holder is None else _Chat(number := number + 1, holder.members)
        for each in group if holder is None else _whole_chats(group):
            if isinstance(each, Refused):
                chat.turns += 1
                yield each
            elif (nested := _nested(each.data)) is None:
                yield chat, each.line, each.data
            else:
                inner = _Chat(number := number + 1, each.data if isinstance(each.data, dict) else {})
                yield from ((inner, each.line, message) for message in nested)


def _whole_chats(group: Iterator[Value | Refused]) -> Iterator[Value | Refused]:
    """A chat's id and person may follow its messages, so these are held back until it ends."""
    held: list[Value | Refused] = []
    for each in group:
        if isinstance(each, Value) and each.within == "messages":
            held.append(each)
        else:
            yield each
    yield from held


def is_foreign(data: dict[str, Any]) -> bool:
    """Whether it is a message or a chat of Gemini's or LangChain's."""
    return "additional_kwargs" in data or in_usual_shape(data) is not data or _of_gemini(data) is not None


def _nested(data: object) -> list[Any] | None:
    found = (_of_gemini(data) or data.get("messages")) if isinstance(data, dict) else data
    return found if isinstance(found, list) else None


def _of_gemini(chat: dict[str, Any]) -> list[Any] | None:
    """The messages of a request, or of a saved chat."""
    found = chat.get("contents") or chat.get("history")
    if not (isinstance(found, list) and isinstance(found[0], dict) and "parts" in found[0]):
        return None
    has_prompt = chat.get("systemInstruction") or chat.get("system_instruction")
    return [{"role": "system"}, *found] if has_prompt else found


class _Reader:
    def __init__(self, file: File, columns: dict[str, Any], times: Times) -> None:
        self._file, self._times = file, times
        self._layout = lru_cache(maxsize=1024)(lambda names: layout_of(names, columns))

    def turns(self, chat: _Chat, line: int, message: object) -> Iterator[Row | Skipped]:
        if not isinstance(message, dict):
            raise InvalidInput("This is not a JSON object.")
        message = dict(in_usual_shape(message))
        try:
            turns = read_message(message, chat.tools)
        except InvalidInput as error:
            raise InvalidInput(f"It {error}") from None
        if not turns:
            role = str(message.get("role", message.get("type"))).strip().lower()
            is_prompt = role in ("system", "developer")
            calls = message.keys() & {"tool_calls", "function_call", "refusal", "audio", "type"}
            if not (is_prompt or calls or "content" in message) or (
                role == "user" and message.get("content") is None
            ):
                raise InvalidInput("It has no content.")
            yield Skipped(self._file.name, line, "a system prompt" if is_prompt else "a message with no text")
            return
        outer, inner = (
            self._fields(line, chat.about, is_message=False),
            self._fields(line, message, is_message=True),
        )
        shared = outer.record | inner.record
        if metadata := outer.record.get("metadata", {}) | inner.record.get("metadata", {}):
            shared["metadata"] = metadata
        if "session" not in shared and (id := chat.about.get("id")) is not None:
            shared["session"] = name_in("id", id)
        for turn in turns:
            record = shared | {"content": unicodedata.normalize("NFC", turn.text), "role": turn.role}
            if turn.name:
                record |= {"source": f"tool:{turn.name}"} if turn.role == "tool" else {"speaker": turn.name}
            yield Row(
                self._file.name,
                line,
                record,
                chat=None if record.get("session") else (self._file.name, chat.number),
                turn=chat.turns,
                person=inner.person or outer.person,
                agent=inner.agent or outer.agent,
            )
            chat.turns += 1

    def _fields(self, line: int, data: dict[str, Any], *, is_message: bool) -> Row:
        """A message's other members are metadata. A chat's, such as `model` and `tools`, are the request's."""
        plain = {
            name: value
            for name, value in data.items()
            if name == "metadata" or not (name in _OF_THE_API or isinstance(value, dict | list))
        }
        layout = self._layout(tuple(plain)) | {"content": ["content"]}
        layout |= {} if is_message else {"metadata": ["metadata"]}
        return row_of(self._file, line, plain | {"content": "-"}, layout, self._times)
