"""What the readers of conversations share: making a row of a turn, and keeping a fault to the item that has it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from muninn.importers.columns import refusal
from muninn.importers.files import File
from muninn.importers.items import Item, Refused, Row, Skipped, Turn
from muninn.importers.json_values import values
from muninn.importers.spelling import moment_of
from muninn.model.errors import InvalidInput
from muninn.model.inputs import MAX_NAME_CHARACTERS
from muninn.text.quoting import one_line
from muninn.text.turns import storable_parts, whole_characters

ATTACHMENT = "an attachment with no text"
NOTICE = "a notice from the app itself"
MISSHAPEN = KeyError, IndexError, TypeError, AttributeError, ValueError, OverflowError, RecursionError
"""What reading JSON of an unexpected shape raises. The readers follow the makers' shapes, and do not check them."""


def each_object(file: File, read: Callable[[File, int, Any], Iterable[Item]]) -> Iterator[Item]:
    """What `read` finds in each of the values of a JSON file, which it is given with their lines."""
    for each in values(file):
        yield from (
            [each]
            if isinstance(each, Refused)
            else guarded(file, each.line, read(file, each.line, each.data))
        )


def guarded(file: File, line: int, items: Iterable[Item]) -> Iterator[Item]:
    """The items of one conversation or message. If it has a fault, it is refused and the file is read on."""
    try:
        yield from items
    except InvalidInput as error:
        yield refusal(file, line, error)
    except MISSHAPEN as error:
        yield Refused(file.name, line, f"This is not shaped as its format is: {misshapen(error)}.")


def misshapen(error: Exception) -> str:
    return f"it has no {error}" if isinstance(error, KeyError) else "a value is of the wrong type"


def rows_of(turn: Turn) -> list[Row] | list[Skipped]:
    """One row, or several for a turn that is too long for a record."""
    parts = storable_parts(unicodedata.normalize("NFC", turn.text))
    if not parts:
        what = "a block of recalled memories" if turn.text.strip() else "a message with no text"
        return [Skipped(turn.file, turn.line, what)]
    metadata = {name: _tidy(value) for name, value in turn.metadata.items() if value not in (None, "", [])}
    given = {
        "role": turn.role,
        "speaker": _name(turn.speaker),
        "session": _name(turn.session),
        "at": moment_of(turn.at),
        "metadata": metadata or None,
    }
    fields = {name: value for name, value in (given | turn.fields).items() if value is not None}
    rows = []
    for number, part in enumerate(parts):
        row = Row(turn.file, turn.line, fields | {"content": part}, person=turn.person, agent=turn.agent)
        row.overheard = turn.role is None
        row.project = turn.project
        suffix = f"#{number + 1}" if number else ""
        if "idempotency_key" in fields:
            row.record["idempotency_key"] += suffix
        elif turn.id and turn.revised:
            # An edit is a new version. Other changes, such as to its speaker's name, are not.
            row.record["key"], row.revised = turn.id + suffix, moment_of(turn.revised)
            row.known_by = ("key", "content")
        elif turn.id:
            row.id = turn.id + suffix
        else:
            row.known_by = turn.known_by
        rows.append(row)
    return rows


def _name(text: object) -> str | None:
    return one_line(_tidy(str(text or "")))[:MAX_NAME_CHARACTERS].strip() or None


def _tidy(value: Any) -> Any:
    """A title that was cut to length may end in half an emoji."""
    return unicodedata.normalize("NFC", whole_characters(value)) if isinstance(value, str) else value
