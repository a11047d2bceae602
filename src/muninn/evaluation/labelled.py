"""Labelled conversations: JSON Lines, one conversation a line, with questions and their evidence."""

import gzip
import re
import zlib
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self, TypeVar, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from muninn.model.errors import InvalidInput
from muninn.model.inputs import NewRecord
from muninn.model.records import MessageRole
from muninn.model.times import parse_moment
from muninn.text.decoding import NotText, blocks_of, stray_in

_MESSAGES = re.compile(r'(?<!\\)"messages"\s*:')


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


_Text = Annotated[str, AfterValidator(_not_blank)]
_Time = Annotated[datetime, AfterValidator(lambda at: parse_moment("at", at, UTC))]


class _Labelled(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)


_Line = TypeVar("_Line", bound=_Labelled)


class Message(_Labelled):
    id: str
    text: _Text
    session: str | None = None
    speaker: str | None = None
    role: MessageRole | None = None
    at: _Time | None = None
    labels: list[str] = []
    """What it tells about its speaker. Only training reads this and the next."""
    updates: list[str] = []
    """The ids of the earlier messages that it changes, corrects or settles."""

    def fields(self) -> NewRecord:
        """The message as an item for `Memory.remember_many`."""
        return cast(
            NewRecord,
            {
                "content": self.text,
                **self.model_dump(exclude={"id", "text", "labels", "updates"}, exclude_none=True),
            },
        )


class Question(_Labelled):
    text: _Text
    evidence: list[str]
    """The ids of the messages that answer it. There are none if nothing bears on it."""
    stale: list[str] = []
    """The ids of the messages that answered it once, and no longer do."""
    kind: str = "all"


class StoreQuestion(Question):
    """Its evidence is the ids of records."""

    evidence: list[str] = Field(min_length=1)
    now: _Time | None = None
    """When it is asked."""


class Conversation(_Labelled):
    id: str
    messages: list[Message] = Field(min_length=1)
    questions: list[Question]

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        counts = Counter(message.id for message in self.messages)
        for name, count in counts.items():
            if count > 1:
                raise ValueError(f"{count} messages have the id {name!r}")
        for number, question in enumerate(self.questions):
            if unknown := [name for name in question.evidence + question.stale if name not in counts]:
                raise ValueError(f"questions.{number}.evidence: no message has the id {unknown[0]!r}")
        return self

    @property
    def now(self) -> datetime | None:
        """When its questions are asked: at the last message."""
        return max((message.at for message in self.messages if message.at), default=None)

    def bare(self) -> "Conversation":
        """The same, with only the text of each message: no speaker, role, session or time."""
        return self.model_copy(update={"messages": [Message(id=m.id, text=m.text) for m in self.messages]})


def read_conversations(path: str | Path) -> list[Conversation]:
    """Read a `.jsonl` or `.jsonl.gz` file. Raises `InvalidInput`, naming the line, if it is not valid."""
    found = [_parse(Conversation, line, where) for where, line in _lines(path)]
    if not any(conversation.questions for conversation in found):
        raise InvalidInput(f"{path} has no questions. Each line needs id, messages and questions.")
    return found


def read_labelled(path: str | Path) -> list[Conversation | StoreQuestion]:
    """The same, for a file whose lines may also be questions about a store."""
    found: list[Conversation | StoreQuestion] = [
        _parse(Conversation, line, where) if _MESSAGES.search(line) else _parse(StoreQuestion, line, where)
        for where, line in _lines(path)
    ]
    if not any(isinstance(line, StoreQuestion) or line.questions for line in found):
        raise InvalidInput(f"{path} has no questions. A line needs text and evidence, or is a conversation.")
    return found


def _lines(path: str | Path) -> list[tuple[str, str]]:
    """Those that are not blank, each after its place."""
    path = Path(path).expanduser()
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            lines = "".join(blocks_of(file)).split("\n")
    except NotText as error:
        raise InvalidInput(f"{path}: {error}. Save it as UTF-8, or name it .gz if it is gzipped.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    return [(f"{path}, line {number}", line) for number, line in enumerate(lines, 1) if line.strip()]


def _parse(kind: type[_Line], line: str, where: str) -> _Line:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ").replace(" at line 1 column", " at column")
        if first["type"].startswith("datetime"):
            reason = f"{first['input']!r:.60} is not a time. Write it as 2025-06-10 or 2025-06-10T14:30Z."
        elif not field:
            reason += "." + (
                stray_in(line) or " Put each conversation on one line, with no list around them."
            )
        raise InvalidInput(": ".join(filter(None, (where, field, reason)))) from None
