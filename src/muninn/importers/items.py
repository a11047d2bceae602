"""What a reader is told, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from muninn.model.graph import Triple
from muninn.model.imports import Document, Observed

DateOrder = Literal["day-first", "month-first"]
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

    def refused(self, cause: object) -> Refused:
        return Refused(self.file, self.line, str(cause))


@dataclass(slots=True)
class Row(Found):
    record: dict[str, Any]
    """The fields of `remember`."""
    revised: str | None = None
    chat: int | None = None
    """The number in its file of a conversation that has no name."""
    turn: int = 0
    """How many of that conversation's turns come before it, with those that were refused."""


@dataclass(slots=True)
class Thing(Found):
    entity: Observed


@dataclass(slots=True)
class Relation(Found):
    triple: Triple


@dataclass(slots=True)
class Note(Found):
    document: Document


Item = Row | Thing | Relation | Note | Refused | Skipped
