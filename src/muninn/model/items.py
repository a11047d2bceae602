"""Items: JSON objects that a framework stores and wants back whole. Each rides on a record."""

import json
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from muninn.model.errors import InvalidInput

MAX_BODY_BYTES = 1 << 24
MAX_DEPTH = 100
MAX_LABELS = 32
MAX_LABEL_CHARACTERS = 1024
MAX_KEY_CHARACTERS = 8192
NAMESPACE = "item_namespace"
"""The key in a record's metadata by which the index knows its item's namespace."""

_END = "."


def _encodable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("has half of a surrogate pair, which is not text") from None
    return text


def _body(text: str) -> str:
    if len(text) > MAX_BODY_BYTES or len(_encodable(text).encode()) > MAX_BODY_BYTES:
        raise ValueError(f"is over the limit of 16 MB ({MAX_BODY_BYTES:,} bytes as JSON)")
    return text


Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_CHARACTERS), AfterValidator(_encodable)]
Namespace = Annotated[list[Label], Field(max_length=MAX_LABELS)]
Key = Annotated[str, Field(max_length=MAX_KEY_CHARACTERS), AfterValidator(_encodable)]
Body = Annotated[str, AfterValidator(_body)]
"""An object as JSON text, in which no number, key order or character can change on the way."""


class Item(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    namespace: tuple[str, ...]
    key: str | None = None
    """None for what a transcript was given."""
    body: str = Field(repr=False)
    created_at: datetime | None = None
    """When the first version was written, if this is a later one."""
    ttl: float | None = None
    """The seconds that each renewal gives it."""

    @property
    def value(self) -> dict[str, Any]:
        value: dict[str, Any] = json.loads(self.body)
        return value


def body_of(value: object, name: str) -> str:
    """A value as JSON. It refuses what would not come back equal, except a tuple, which comes back as a list."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{name} must be a dict, not {type(value).__name__}.")
    plain = _plain(value, name, 0)
    try:
        text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    except ValueError:
        raise InvalidInput(f"{name} holds a number with too many digits.") from None
    return text.encode(errors="backslashreplace").decode()  # JSON's own escape, for half a surrogate pair


def value_of(body: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InvalidInput(f"{name} must be the JSON text of an object.")
    checked: dict[str, Any] = _plain(value, name, 0)
    return checked


def _plain(value: Any, place: str, depth: int) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if depth >= MAX_DEPTH:
        raise InvalidInput(f"{place[:60]}… is nested deeper than the limit of {MAX_DEPTH} levels.")
    if isinstance(value, list | tuple):
        return [_plain(each, f"{place}[{n}]", depth + 1) for n, each in enumerate(value)]
    if not isinstance(value, Mapping):
        raise InvalidInput(
            f"{place} is a {type(value).__name__}. Convert it to text, a number, a list or a dict."
        )
    for key in value:
        if not isinstance(key, str):
            raise InvalidInput(f"{place} has a key of the type {type(key).__name__}. Keys must be text.")
    return {key: _plain(each, f"{place}[{key[:60]!r}]", depth + 1) for key, each in value.items()}


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each text, number, boolean and null in order, with the nearest key above it."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from leaves(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from leaves(each, key)
    else:
        yield key, value


def refilled(value: Any, new: Iterator[Any]) -> Any:
    """A copy with the same shape, and `new` for its leaves."""
    if isinstance(value, dict):
        return {name: refilled(each, new) for name, each in value.items()}
    return [refilled(each, new) for each in value] if isinstance(value, list) else next(new)


def path_of(namespace: Sequence[str]) -> str:
    """A namespace as one text. It starts with the path of each of the namespace's prefixes, and with no other path."""
    return "".join(label.replace("%", "%25").replace(_END, "%2E") + _END for label in namespace)


def namespace_of(path: str) -> tuple[str, ...]:
    return tuple(label.replace("%2E", _END).replace("%25", "%") for label in path.split(_END)[:-1])


def paths_under(prefix: Sequence[str]) -> tuple[str, str]:
    """The range of the paths under a prefix, which must not be empty: the first of them, and the first path after
    them."""
    path = path_of(prefix)
    return path, path[:-1] + chr(ord(_END) + 1)


# Filters on an item's value, with the meaning that LangGraph gives them.


Test = Callable[[Any], bool]


def _in_order(compare: Callable[[Any, Any], bool], value: Any, operand: Any) -> bool:
    """Compare as numbers if both can be read so, or else as text if both are text. Other values fail the comparison."""
    if isinstance(value, int | float) and isinstance(operand, int | float):
        return compare(value, operand)
    with suppress(TypeError, ValueError, OverflowError):
        return compare(float(value), float(operand))
    return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": partial(_in_order, operator.gt),
    "$gte": partial(_in_order, operator.ge),
    "$lt": partial(_in_order, operator.lt),
    "$lte": partial(_in_order, operator.le),
}


def fields_test(wanted: dict[str, Any]) -> Test:
    """A test of a dict by its fields. A field that is missing counts as null."""
    tests = {name: _test(each) for name, each in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _test(wanted: Any) -> Test:
    if isinstance(wanted, list):
        tests = [*map(_test, wanted)]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(each) for test, each in zip(tests, value, strict=True))
        )
    if not isinstance(wanted, dict):
        return lambda value: bool(value == wanted)
    if not any(name.startswith("$") for name in wanted):
        return fields_test(wanted)
    for name in wanted.keys() - _OPERATORS.keys():
        raise InvalidInput(f"filter: {name[:60]!r} is not an operator. Choose from: {', '.join(_OPERATORS)}.")
    return lambda value: all(_OPERATORS[name](value, operand) for name, operand in wanted.items())
