"""A note's properties: the YAML or TOML between two rules at its start, which people write loosely."""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

import yaml

from muninn.importers.files import File
from muninn.model.inputs import MAX_METADATA_BYTES, checked_metadata

_MOST_DOTS = 1000
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_A_PROPERTY = re.compile(r"""^["']?([^\s"':=#*>\[{-][^"':=\n]{0,60}?)["']? ?[:=](?!//)""", re.MULTILINE)
_A_TAG = re.compile(r"[:-][ \t]+#[^\s#]")
"""To YAML, `tags: #travel` is a comment."""
_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_UNPARSED = yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError, TypeError
"""A value that does not fit its tag, as in `!!bool maybe`, raises one of the last three."""


class _Loader(yaml.SafeLoader):
    """Leaves as text what YAML 1.1 would guess at: dates, "no" for false, and "12:30" for 750."""

    yaml_implicit_resolvers: Any = {}  # noqa: RUF012 - the library's own way to configure a loader

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """No merges, of which a few lines can ask for billions."""


for _tag, _pattern in {
    "bool": "true|false|True|False",
    "int": r"-?(?:0|[1-9]\d{0,14})",
    "float": r"-?\d{1,15}\.\d*[1-9]",
    "null": "~|null|",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def front_matter(file: File, text: str) -> tuple[dict[str, Any], str]:
    """The properties, and the rest of the text. Two rules with prose between them are no front matter."""
    found = _FRONT_MATTER.match(text)
    if not found or not _A_PROPERTY.match(re.sub(r"(?m)^#.*", "", found[2]).strip() or "empty:"):
        return {}, text
    written, is_toml = found[2], found[1] == "+++"
    if len(written) > MAX_METADATA_BYTES:
        raise file.fault(f"The front matter is over the limit of {MAX_METADATA_BYTES:,} characters.", 1)
    # tomllib takes memory by the square of a dotted key's length.
    if is_toml and any("=" in line and line.count(".") > _MOST_DOTS for line in written.split("\n")):
        raise file.fault(f"A line of the front matter is over the limit of {_MOST_DOTS:,} dots.", 1)
    if (properties := _parsed(written, is_toml=is_toml)) is None:
        properties = _one_by_one(written, is_toml=is_toml)
    return properties, text[found.end() :]


def _parsed(written: str, *, is_toml: bool) -> dict[str, Any] | None:
    with suppress(*_UNPARSED):
        if is_toml:
            given = json.loads(json.dumps(tomllib.loads(written), default=str))
        else:
            given = None if _A_TAG.search(written) else yaml.load(written, _Loader) or {}
        if isinstance(given, dict):
            return checked_metadata({str(name): value for name, value in given.items()})
    return None


def _one_by_one(written: str, *, is_toml: bool) -> dict[str, Any]:
    """A property that does not parse, such as `title: Retro: what went wrong`, is the text after its name."""
    properties: dict[str, Any] = {}
    written = re.sub(r"(?m)^#.*\n", "", written).strip()
    starts = list(_A_PROPERTY.finditer(written))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), None], strict=False):
        lines = [line.strip() for line in written[start.end() : end].strip().split("\n")]
        loose = (
            [line[1:].strip() for line in lines]
            if all(line[:2] == "- " for line in lines)
            else "\n".join(lines)
        )
        properties |= _parsed(written[start.start() : end], is_toml=is_toml) or {start[1].strip(): loose}
    return properties


def in_words(properties: dict[str, Any]) -> str:
    """A line for each that has a value, by which the note can be found. They stay apart when shown on one line."""
    return ";\n".join(f"{name}: {text}" for name, value in properties.items() if (text := _value(value)))


def _value(value: object) -> str:
    if isinstance(value, dict):
        return in_words(value).replace(";\n", ", ")
    if isinstance(value, list):
        return ", ".join(filter(None, map(_value, value)))
    return (
        ""
        if value is None
        else _LINK.sub(r"\1", value if isinstance(value, str) else json.dumps(value)).strip()
    )
