"""What a reader is told, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal

from muninn.model.graph import Triple
from muninn.model.imports import Document, Observed
from muninn.model.records import MessageRole

DateOrder = Literal["day-first", "month-first", "year-first"]
Identifier = tuple[str, str]
"""As `Memory.person` takes it, such as ("email", "asha@example.com")."""


@dataclass(frozen=True, slots=True)
class Reading:
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a field, the columns that hold it. With none, no column does."""
    dates: DateOrder | None = None
    source: str | None = None


@dataclass(frozen=True, slots=True)
class Refused:
    """Something that should have been imported, and was not."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that is no memory. In a report, it stands for the `count` of its kind in the file."""

    file: str
    line: int | None
    what: str
    count: int = 1

    def __str__(self) -> str:
        more = f", and {self.count - 1:,} more" if self.count > 1 else ""
        return f"{self.file}{f', line {self.line}' if self.line else ''}: Skipped {self.what}{more}."


@dataclass(slots=True)
class Found:
    file: str
    line: int | None
    person: Identifier | None = field(default=None, kw_only=True)
    agent: str | None = field(default=None, kw_only=True)
    project: str | None = field(default=None, kw_only=True)
    """Of a coding agent's session. It is left out if that project's capture is off."""

    def refused(self, cause: object) -> Refused:
        return Refused(self.file, self.line, str(cause))


@dataclass(slots=True)
class Row(Found):
    record: dict[str, Any]
    """The fields of `remember`."""
    revised: str | None = None
    id: str | None = None
    """What alone says that it was imported before."""
    known_by: tuple[str, ...] | None = None
    """With no id, the fields that say so. None for all of them."""
    overheard: bool = False
    """It is from a conversation among people, and may be anyone's."""
    chat: tuple[str, int] | None = None
    """The file of a conversation that has no name, and its number there."""
    turn: int = 0
    """How many of that conversation's turns come before it, with those that were refused."""


@dataclass(slots=True)
class Turn(Found):
    """Something said in a conversation, as its reader found it. `turns.rows_of` tidies it."""

    text: str
    _: KW_ONLY
    session: str | None = None
    id: str | None = None
    """Its maker's, after the name of the format. By this it is known in any later export."""
    known_by: tuple[str, ...] | None = None
    """With no id, the fields that will be the same in any later export. None for all of them."""
    at: datetime | str | float | None = None
    revised: datetime | str | float | None = None
    """Where messages can be edited, when this one was last written."""
    role: MessageRole | None = "user"
    """None among people, where only a speaker's name can tell whether it is the person whose memory this is."""
    speaker: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)
    """Any others of `remember`."""


@dataclass(slots=True)
class Thing(Found):
    entity: Observed


@dataclass(slots=True)
class Relation(Found):
    triple: Triple


@dataclass(slots=True)
class Note(Found):
    document: Document


Item = Row | Turn | Thing | Relation | Note | Refused | Skipped
