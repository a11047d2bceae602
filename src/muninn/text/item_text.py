"""The text in an item: masking it without breaking the item, and what of it is searched."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.model.items import body_of, leaves, refilled, value_of
from muninn.model.results import Masked
from muninn.text.masking import Masker

LONGEST_SEARCHED = 1 << 17
"""The most characters of an item that are indexed for search."""

_DATA_URL = re.compile(r"data:[\w.+-]+/[\w.+-]+;base64,[A-Za-z0-9+/=]*+")
_TOKEN = re.compile(r"[\w+/=.:-]*+", re.ASCII)
_OPAQUE = re.compile(
    r"(?:(?:call|caller|file|container|response|approval_request)_)?id"
    r"|(?:thought_)?signature|encrypted_content|fingerprint"
)
"""The fields of a provider's item that hold its own tokens. It refuses them if they change."""
_BASE64 = re.compile(r"[\w+/-]{200,}+=*", re.ASCII)
_FILES = ("file_data", "data", "result")
_PROSE = ("content", "text", "output", "arguments", "input")
_SAY_NOTHING = ("text", "content", "data", "memory", "value", "")


def masked_value(masker: Masker, value: dict[str, Any]) -> tuple[dict[str, Any], list[Masked]]:
    """An item's value, masked without changing its shape. The bytes of a file are not text, and are left alone."""
    return _masked(masker, value, lambda _, text: text if _DATA_URL.fullmatch(text) else None, "value")


def masked_turn(masker: Masker, item: dict[str, Any], prompt: str) -> tuple[dict[str, Any], list[Masked]]:
    """Like `masked_value`, for an item of a model's input. `prompt` is the turn before it."""
    report: list[Masked] = []

    def apart(key: str, text: str) -> str | None:
        if _DATA_URL.fullmatch(text) or (_OPAQUE.fullmatch(key) and _TOKEN.fullmatch(text)):
            return text
        if key in _FILES and _BASE64.fullmatch(text):
            return text
        if key not in _PROSE:
            return None
        text, found = _masked_json(masker, key, text) or masker.text(text, key, prompt=prompt)
        report.extend(found)
        return text

    masked, found = _masked(masker, item, apart, "item")
    return masked, report + found


def _masked_json(masker: Masker, key: str, text: str) -> tuple[str, list[Masked]] | None:
    """Mask a call's arguments or output so that they stay JSON, which a bare placeholder in place of a number is
    not."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        masked, found = masked_value(masker, value_of(json.dumps({"": json.loads(text)}), key))
    except (ValueError, RecursionError, InvalidInput):
        return None
    return body_of(masked, key).removeprefix('{"":').removesuffix("}") if found else text, found


def _masked(
    masker: Masker, value: dict[str, Any], apart: Callable[[str, str], str | None], field: str
) -> tuple[dict[str, Any], list[Masked]]:
    """`apart` takes a key and its text, and gives what is to stand there, or None to leave that to the masker."""
    pairs = [(leaf, apart(key, leaf) if isinstance(leaf, str) else None) for key, leaf in leaves(value)]
    rest = refilled(value, (leaf if own is None else None for leaf, own in pairs))
    masked, report = masker.metadata(rest, field)
    both = zip(leaves(masked), pairs, strict=True)
    return refilled(masked, (leaf if own is None else own for (_, leaf), (_, own) in both)), report


def searched_text(value: dict[str, Any], chosen: Collection[int] | None) -> str:
    """The leaves at the `chosen` positions, or all, one a line. A key that says something stands before its value."""
    lines = [
        str(leaf) if key.lower() in _SAY_NOTHING else f"{key}: {leaf}"
        for position, (key, leaf) in enumerate(leaves(value))
        if (chosen is None or position in chosen) and leaf not in (None, "")
        if not (isinstance(leaf, str) and _DATA_URL.fullmatch(leaf))
    ]
    return "\n".join(lines).strip()[:LONGEST_SEARCHED].encode(errors="replace").decode()
