"""The values in a JSON or JSON Lines file, each with its line, read one at a time."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from muninn.importers.files import MAX_LINE_CHARACTERS, File
from muninn.importers.items import Refused
from muninn.model.errors import InvalidInput
from muninn.text.decoding import stray_in
from muninn.text.nesting import check_parts

LISTS = ("results", "records", "memories", "messages", "conversations", "entities", "relations")
"""The members of an outermost object whose items are the file's values."""

_BLANK = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


@dataclass(slots=True, eq=False)
class Holder:
    """An outermost list, or an outermost object that has one of `LISTS`."""

    members: dict[str, Any] = field(default_factory=dict)
    """Its other members. They are all there once its last value has been passed."""


@dataclass(slots=True)
class Value:
    line: int
    data: Any
    holder: Holder | None = None
    within: str = ""
    """The name of its list."""


def values(file: File, inside: Collection[str] = ()) -> Iterator[Value | Refused]:
    """A line of JSON Lines is refused by itself. A fault in any other JSON is the whole file's.

    The objects in the members that `inside` names count as outermost too.
    """
    if not _is_lines(file.head()):
        yield from _Scanner(file, inside).values()
        return
    for each in lines(file):
        yield from [each] if isinstance(each, Refused) else _unpacked(*each)


def lines(file: File) -> Iterator[tuple[int, Any] | Refused]:
    for number, line in enumerate(file.lines(), 1):
        # Files that were joined keep their byte-order marks.
        if text := line.lstrip("\ufeff").strip():
            try:
                check_parts(text, "line")
                yield number, json.loads(text)
            except InvalidInput as error:
                yield Refused(file.name, number, str(error))
            except (ValueError, RecursionError) as error:
                hint = (
                    "Each line must be one whole JSON object"
                    if line[-1] == "\n"
                    else "The file may be cut short"
                )
                yield Refused(
                    file.name, number, f"This is not JSON ({_cause(error)}).{stray_in(text) or f' {hint}.'}"
                )


def objects(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    """For JSON Lines that are of use only when whole."""
    for each in lines(file):
        if isinstance(each, Refused):
            raise file.fault(each.cause, each.line)
        if not isinstance(each[1], dict):
            raise file.fault("This is not a JSON object. Put each object on a line of its own.", each[0])
        yield each


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _is_lines(head: list[str]) -> bool:
    def is_whole(line: str) -> bool:
        try:
            return isinstance(json.loads(line), dict | list)
        except (ValueError, RecursionError):
            return False

    first, second, *_ = *(line.rstrip() for line in head if line.strip()), "", ""
    return bool(second) and (is_whole(first) or (not first.endswith(("[", ":")) and is_whole(second)))


def _unpacked(line: int, data: Any) -> list[Value]:
    if isinstance(data, list):
        holder = Holder()
        return [Value(line, each, holder) for each in data]
    if isinstance(data, dict) and (names := [name for name in data if _is_list(name, data[name])]):
        holder = Holder({name: value for name, value in data.items() if name not in names})
        return [Value(line, each, holder, name) for name in names for each in data[name]]
    return [Value(line, data)]


def _is_list(name: str, value: object) -> bool:
    return name in LISTS and isinstance(value, list)


class _Scanner:
    """Walks the outermost brackets, and leaves each value within them to the JSON decoder."""

    def __init__(self, file: File, inside: Collection[str]) -> None:
        self._file, self._blocks, self._inside = file, file.blocks(), inside
        self._text, self._at, self._line = "", 0, 1

    def values(self) -> Iterator[Value]:
        while opening := self._peek():
            if opening == "[":
                yield from self._items(Holder(), "")
            elif opening == "{":
                yield from self._object()
            else:
                raise self._fault("a list or an object should start here")

    def _object(self) -> Iterator[Value]:
        line, holder, has_list = self._line, Holder(), False
        for _ in self._parts("}"):
            if self._peek() != '"':
                raise self._fault("a name in double quotes should come here")
            name = self._value()
            self._expect(":")
            if name in LISTS and self._peek() == "[":
                has_list = True
                yield from self._items(holder, name)
            elif name in self._inside and self._peek() == "{":
                has_list = True
                yield from self._object()
            elif name in self._inside and self._peek() == "[":
                has_list = True
                for _ in self._parts("]"):
                    yield from self._object() if self._peek() == "{" else [Value(self._line, self._value())]
            else:
                holder.members[name] = self._value()
        if not has_list or (self._inside and any(isinstance(each, dict) for each in holder.members.values())):
            yield Value(line, holder.members)

    def _items(self, holder: Holder, name: str) -> Iterator[Value]:
        for _ in self._parts("]"):
            yield Value(self._line, self._value(), holder, name)

    def _parts(self, closing: str) -> Iterator[None]:
        """Stops at the start of each part within the brackets that open here."""
        self._at += 1
        while self._peek() != closing:
            yield
            if self._peek() != closing:
                self._expect(",")
        self._at += 1

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._fault(f"{mark!r} should come here")
        self._at += 1

    def _peek(self) -> str:
        """The next character that is not blank, or "" at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            self._move(blank.end() if blank else self._at)
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                data, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so a fault with a line end after it is not that the text was cut.
                if self._text.find("\n", error.pos) < 0 and self._more():
                    continue
                self._move(error.pos)
                raise self._fault(error.msg.removesuffix(" at")) from None
            except (ValueError, RecursionError) as error:
                raise self._fault(_cause(error)) from None
            # A number, such as "1.5" cut to "1.", may go on in the next block.
            if end + 2 < len(self._text) or not self._more():
                self._move(end)
                return data

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _more(self) -> bool:
        """At least double what is left to read. False at the end of the file, with nothing changed."""
        left, blocks, size = len(self._text) - self._at, [], 0
        if left > MAX_LINE_CHARACTERS:
            raise self._fault(
                f"a value is over the limit of {MAX_LINE_CHARACTERS:,} characters, or is never closed"
            )
        while size <= left and (block := next(self._blocks, "")):
            blocks.append(block)
            size += len(block)
        if blocks:
            self._text, self._at = "".join((self._text[self._at :], *blocks)), 0
            try:
                check_parts(self._text, "value")
            except InvalidInput as error:
                raise self._file.fault(str(error), self._line) from None
        return bool(blocks)

    def _fault(self, cause: str) -> Exception:
        rest, ends, _ = self._text[self._at :].partition("\n")
        hint = stray_in(rest[:200]) or ("" if ends else " The file may be cut short.")
        return self._file.fault(f"This is not JSON ({cause}).{hint}", self._line)
