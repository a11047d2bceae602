"""Values as they are typed on a command line."""

import json
import re
import sys
from collections.abc import Iterable
from typing import Any

from muninn.model.errors import InvalidInput

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def text_or_stdin(text: str) -> str:
    """The argument, or for "-" the standard input without its last line break."""
    if text != "-":
        # Bytes that the locale could not decode arrive escaped. They are most likely UTF-8.
        return text.encode(errors="surrogateescape").decode(errors="surrogateescape")
    from muninn.model.inputs import MAX_CONTENT_BYTES

    data = sys.stdin.buffer.read(2 * MAX_CONTENT_BYTES)
    if len(data) == 2 * MAX_CONTENT_BYTES:
        raise InvalidInput("The standard input is over the limit of 1 MB. Store it in parts.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError:
        raise InvalidInput("The standard input is not UTF-8 text.") from None


def json_option(flag: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{flag} is not valid JSON: {error}.") from None


def pairs(flag: str, items: Iterable[str] | None) -> dict[str, Any] | None:
    """Each item is a JSON object, or `name=value`, whose value is text unless it is spelt as JSON would spell it."""
    if not items:
        return None
    found: dict[str, Any] = {}
    for item in items:
        name, equals, value = item.partition("=")
        if item.lstrip().startswith("{"):
            found |= json_option(flag, item)
        elif name and equals:
            found[name] = _value(value)
        else:
            raise InvalidInput(f"{flag} takes name=value or a JSON object, not {item[:60]!r}.")
    return found


def facts(items: list[str]) -> list[Any]:
    """Each item is a sentence, or a JSON object."""
    return [json_option("--fact", item) if item.startswith("{") else item for item in items]


def where(items: list[str] | None) -> dict[str, Any] | None:
    """Make one filter of several, all of which must hold, even if two are about one name."""
    return {"and": [pairs("--where", [item]) for item in items]} if items else None


def weights(items: Iterable[str] | None) -> dict[str, Any] | None:
    """As `pairs`, where a bare word names a profile. A number may be spelt in any way."""
    found = pairs("--weights", [item if {"=", "{"} & {*item} else f"profile={item}" for item in items or ()])
    return found and {name: _number(value) for name, value in found.items()}


def duration(flag: str, text: str | None) -> float | None:
    """Seconds, from text such as 90, 15m, 12h, 30d or 2w."""
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", text.strip())):
        raise InvalidInput(f"{flag} takes a duration such as 90s, 15m, 12h, 30d or 2w, not {text[:60]!r}.")
    return float(found[1]) * _SECONDS[found[2]]


def _value(text: str) -> Any:
    """Read a value as JSON, or else as text. A number must survive the round trip, so 1.10, 12e3 and NaN stay text."""
    try:
        value = json.loads(text)
        return (
            value if text.startswith(('"', "[", "{")) or json.dumps(value, allow_nan=False) == text else text
        )
    except (ValueError, RecursionError):
        return text


def _number(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value
