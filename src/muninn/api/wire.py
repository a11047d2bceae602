"""An operation's arguments, result and errors as JSON, for both ends of a connection.

A request is one object of the arguments by name. One that is absent was not given, which is not the same as null.
"""

import json
import math
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, Set
from datetime import date, timedelta
from functools import cache, cached_property
from inspect import Parameter
from typing import Annotated, Any, NotRequired, Required, Unpack, get_args, get_origin, get_type_hints

from pydantic import BaseModel, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from muninn.model.errors import InvalidInput, MuninnError, RateLimited
from muninn.model.filters import parse_filter
from muninn.model.inputs import CLOSED, Name
from muninn.model.results import Page
from muninn.operations.declaration import Arguments

PREFIX = "/api/v1/call/"
"""With an operation's name, its path."""
CALLER = "as"
"""The member of a request that says who asks. It is a keyword in Python, so no argument has that name."""
BYTES = "$base64"
"""The one member of an object that stands for bytes, where an argument may be of any type."""

_DEEPEST = 200
"""Levels of nesting that are searched for a fault. It stays under Python's recursion limit."""
_MOST_BITS = 14_000
"""Python writes no number of more than 4,300 digits."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_CHECKED_BY_OPERATIONS: dict[str, Callable[[Any], object]] = {"where": parse_filter}
"""Arguments in which a set or a time would pass for a list or for text once it was JSON."""


@with_config(CLOSED)
class Asking(TypedDict, total=False):
    """Who asks, where the key leaves that open."""

    tenant: Name
    agent: Name


@with_config(CLOSED)
class Acting(Asking, total=False):
    """Who asks, and at most one project, or identifier of a person, that it is about."""

    id: Name
    phone: Name
    whatsapp: Name
    email: Name
    cookie: Name
    project: Name


class Form:
    """The wire form of one function."""

    def __init__(self, arguments: Arguments) -> None:
        self.name = arguments.name
        self.arguments = arguments
        self.parameters = arguments.signature.parameters
        self.returns: Any = arguments.signature.return_annotation
        self._paged = get_origin(self.returns) is Page
        self._untyped = [name for name, each in self.parameters.items() if each.annotation is Any]
        # Keywords of the caller's own choice go in an object of their own, where they can collide with nothing.
        self._open = next((name for name, each in self.parameters.items() if _is_open(each)), None)

    @cached_property
    def result(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.returns)

    def encode(self, args: tuple[Any, ...], kwargs: dict[str, Any], acting: Mapping[str, str]) -> bytes:
        """A call as a request. It is checked first, so that Python's values mean what they do in-process."""
        args, checked = self.arguments.check(args, kwargs)
        members = dict(zip(self.parameters, args, strict=False)) | {name: checked[name] for name in kwargs}
        if self._open:
            chosen = {
                name: members.pop(name)
                for name in kwargs
                if name not in self.parameters.keys() - {self._open}
            }
            members[self._open] = chosen
        for name, check in _CHECKED_BY_OPERATIONS.items():
            if members.get(name):
                check(members[name])
        for name in self._untyped:
            if isinstance(members.get(name), bytes):
                members[name] = {BYTES: b64encode(members[name]).decode()}
        if acting:
            members[CALLER] = acting
        try:
            return _ENCODER.encode(members).encode()
        except (TypeError, ValueError, RecursionError):
            raise InvalidInput(f"{self.name}: {_fault('', members, _DEEPEST)}.") from None

    def decode(self, members: dict[str, Any]) -> dict[str, Any]:
        """A request, less `CALLER`, as keyword arguments. They are yet to be checked."""
        if self._paged:
            members.setdefault("cursor", None)
        for name in self._untyped:
            if isinstance(value := members.get(name), dict) and value.keys() == {BYTES}:
                try:
                    members[name] = b64decode(value[BYTES], validate=True)
                except (TypeError, ValueError):
                    raise InvalidInput(f"{self.name}: {name}.{BYTES} is not base64.") from None
        if self._open is None:
            return members
        chosen = members.pop(self._open, {})
        if not isinstance(chosen, dict) or members.keys() - self.parameters.keys():
            raise InvalidInput(
                f'{self.name}: give the {self._open} as an object, in {{"{self._open}": {{...}}}}.'
            )
        return chosen | members

    def members(self) -> Iterator[tuple[str, Any]]:
        """Yield the name and the type of each member of a request, annotated as the keys of a typed dict."""
        for name, each in self.parameters.items():
            kind = each.annotation
            if name == self._open:
                yield name, NotRequired[dict[str, kind]]  # type: ignore[valid-type]
            elif each.kind is Parameter.VAR_KEYWORD:
                (fields,) = get_args(kind)
                for key, hint in get_type_hints(fields, include_extras=True).items():
                    yield key, hint if get_origin(hint) is Required else NotRequired[hint]
            elif each.default is not Parameter.empty:
                shown = None if each.default is None else {"default": each.default}
                yield name, NotRequired[Annotated[kind, Field(json_schema_extra=shown)]]
            else:
                yield name, NotRequired[kind] if self._paged and name == "cursor" else kind


form_of = cache(Form)


def error_from(members: Mapping[str, Any]) -> MuninnError:
    """The error that a server described. One of a kind that is unknown here is a plain `MuninnError`."""
    kind = next((each for each in _kinds(MuninnError) if each.code == members["code"]), MuninnError)
    error = kind(members["message"])
    if isinstance(error, RateLimited):
        error.retry_after = members.get("retry_after", 0.0)
    return error


def _kinds(root: type[MuninnError]) -> Iterator[type[MuninnError]]:
    yield root
    for kind in root.__subclasses__():
        yield from _kinds(kind)


def _is_open(parameter: Parameter) -> bool:
    return parameter.kind is Parameter.VAR_KEYWORD and get_origin(parameter.annotation) is not Unpack


def _as_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _fault(place: str, value: Any, room: int) -> str | None:
    """Say where a value holds something that JSON cannot, and what that is. Returns None if it holds nothing such."""
    if room == 0:
        return f"{place[:60]} is nested too deeply"
    if isinstance(value, str):
        return (
            f"{place} has half of a surrogate pair, which is not text" if _SURROGATE.search(value) else None
        )
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str) or _SURROGATE.search(key):
                return f"{place} has a key that is not text"
        inner = [(f"{place}.{key[:60]}" if place else key, each) for key, each in value.items()]
    elif isinstance(value, list | tuple):
        inner = [(f"{place}[{number}]", each) for number, each in enumerate(value)]
    elif isinstance(value, float):
        return None if math.isfinite(value) else f"{place} is {value}, which is not JSON"
    elif isinstance(value, int | None):
        return f"{place} is too large a number" if value and value.bit_length() > _MOST_BITS else None
    else:
        try:
            inner = [(place, _as_json(value))]
        except (TypeError, ValueError):
            return f"{place} is a {type(value).__name__}; convert it to text, a number, a list or a dict"
    return next(filter(None, (_fault(*each, room - 1) for each in inner)), None)


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_json)
