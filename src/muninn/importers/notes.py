"""Markdown and text. A note's properties and each of its sections are a record, with its path as the source."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any, cast

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from muninn.importers.columns import layout_of, time_in
from muninn.importers.files import File, Unreadable, spelt
from muninn.importers.items import Item, Note, Reading, Skipped
from muninn.importers.spelling import Times
from muninn.model.errors import InvalidInput
from muninn.model.imports import MAX_SECTIONS, SECTION
from muninn.model.inputs import MAX_METADATA_BYTES, NewRecord, checked_metadata

MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
TEXT = (".txt", ".text", ".rst", ".org")
MAX_NOTE_CHARACTERS = 1 << 24
MAX_NOTE_LINES = 1_000_000
_LONGEST_SECTION = 100_000
_LONGEST_NAME = 500
_PROPERTIES = "(properties)"
_NO_WORDS = re.compile(
    r"!\[\[[^\[\]\n]*\]\]|!\[[^\[\]\n]{0,20}\]\([^()\n]*\)|<!--[^<>]*-->|%%[^%]*%%|^[-*_=+ \t]+$",
    re.MULTILINE,
)
"""Embeds, images with no more than a short label, comments, rules and empty bullets."""
_NO_PROPERTY = re.compile(
    r"\S+\.(?:jpe?g|png|gif|webp|svg|avif)(?:\]\]|\?\S*)?|\{\{.*\}\}|<%.*%>", re.IGNORECASE
)
"""A picture, or a template's blank. These stay in the metadata."""
_NOTION_ID = re.compile(r" [0-9a-f]{32}$")
_DATED_NAME = re.compile(r"(?<!\d)(\d{4})[-_.](\d\d)[-_.](\d\d)(?!\d)")
_PARSER = MarkdownIt("commonmark")
_MOST_DOTS = 1000
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_A_PROPERTY = re.compile(r"""^["']?([^\s"':=#*>\[{-][^"':=\n]{0,60}?)["']? ?[:=](?!//)""", re.MULTILINE)
_A_TAG = re.compile(r"[:-][ \t]+#[^\s#]")
"""To YAML, `tags: #travel` is a comment."""
_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_UNPARSED = yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError, TypeError
"""A value that does not fit its tag, as in `!!bool maybe`, raises one of the last three."""


class _TooMany(Exception):
    """The headings so far make more sections than the limit."""


class _Headings(list[Token]):
    """Keeps the opening and the title of each outermost heading. All tokens would take 1,000 times a note's size."""

    def append(self, token: Token) -> None:
        if len(self) % 2 or (token.type == "heading_open" and token.level == 0):
            super().append(token)
        if len(self) // 2 > 6 * (MAX_SECTIONS + 1):  # A section has one of each level at most.
            raise _TooMany


def read(file: File, reading: Reading) -> Iterator[Item]:
    if file.is_stream and not reading.source:
        raise file.fault("A note is known by its path, and this has none. Name it with --source.")
    properties, text = front_matter(file, _text(file))
    metadata, at = dict(properties), None
    try:
        at = _time(file, reading, metadata)
    except Unreadable:
        yield Skipped(file.name, None, "a date that can be read in several ways, which --dates would settle")
    at = at or _day_in_name(file)
    named = next((name for name in properties if name.lower() == "title" and properties[name]), None)
    title = in_words({"": properties[named]})[2:] if named else _title_in_name(file)

    parts = []
    for name, content, body in [("", text, text)] if file.suffix in TEXT else _sections(text):
        if body.strip() and not _NO_WORDS.sub("", body).strip():
            yield Skipped(file.name, None, "a section that has only embeds, rules or comments")
        else:
            parts += [(name, part) for part in _parts(content)]
        if len(parts) > MAX_SECTIONS:
            raise file.fault(f"It is over the limit of {MAX_SECTIONS:,} sections. Split it.")
    # Every section has the title and the date already.
    others = {
        name: value
        for name, value in metadata.items()
        if name != named and not _NO_PROPERTY.fullmatch(str(value))
    }
    if listed := in_words(others) or ("" if parts else in_words(properties)):
        parts.insert(0, (_PROPERTIES, listed))
    if not parts:
        yield Skipped(file.name, None, "a note with no text and no properties")
    sections = [
        cast(NewRecord, {"content": part, "at": at, "metadata": metadata | ({SECTION: name} if name else {})})
        for name, part in parts
    ]
    source = reading.source and "/".join(filter(None, (reading.source, file.within)))
    # One with no sections is sent too, to end those that it had.
    yield Note(
        file.name,
        None,
        {
            "source": source or spelt(file.path.resolve()),
            "title": " ".join(title.split())[:_LONGEST_NAME] or None,
            "modified": file.modified,
            "sections": sections,
        },
    )


def _text(file: File) -> str:
    if len(text := file.text(MAX_NOTE_CHARACTERS)) > MAX_NOTE_CHARACTERS:
        raise file.fault(f"It is over the limit of {MAX_NOTE_CHARACTERS:,} characters. Split it.")
    if text.count("\n", 0, -1) >= MAX_NOTE_LINES:
        raise file.fault(f"It is over the limit of {MAX_NOTE_LINES:,} lines. Split it.")
    return "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).split("\n"))


def _title_in_name(file: File) -> str:
    """A name that is only a date, or that every folder has, says nothing of the note."""
    name = spelt(file.path).rpartition("/")[2].removesuffix(".gz")
    stem = _NOTION_ID.sub("", name[: len(name) - len(file.suffix)])
    says_nothing = _DATED_NAME.fullmatch(stem) or stem.lower() in ("index", "_index", "readme", "untitled")
    return "" if says_nothing or (file.is_stream and not file.within) else stem


def _time(file: File, reading: Reading, metadata: dict[str, Any]) -> str | None:
    """Takes it out of the properties. A note has no other date to settle one that is ambiguous."""
    layout = layout_of(metadata, {"at": reading.columns["at"]} if "at" in reading.columns else {})
    written = time_in(metadata, layout)
    try:
        at = Times(file, reading.dates, lambda: [written], year_first_with="-/.").read(written, None)
    except Unreadable:
        raise
    except InvalidInput:
        return None  # Such as "Spring 2024", or a template's "{{date}}". It stays a property.
    for name in layout["at"] if at else ():
        del metadata[name]
    return at


def _day_in_name(file: File) -> str | None:
    with suppress(ValueError):
        if found := _DATED_NAME.search(file.path.name):
            return date(*map(int, found.groups())).isoformat()
    return None


def _sections(text: str) -> Iterator[tuple[str, str, str]]:
    """The name, the text and the body of each. A text starts with the headings above it, which say what it is about."""
    lines, tokens = text.split("\n"), _Headings()
    with suppress(_TooMany):
        _PARSER.block.parse(text.replace("\0", "\ufffd"), _PARSER, {}, tokens)
    headings = [
        (int(token.tag[1]), token.map[0], token.map[1], " ".join(title.content.split()))
        for token, title in zip(tokens[::2], tokens[1::2], strict=True)
        if token.map
    ]
    opening = "\n".join(lines[: headings[0][1] if headings else None])
    yield "", opening, opening
    above: list[tuple[int, str]] = []
    for (level, _, end, title), (next_level, stop, _, _) in zip(
        headings, [*headings[1:], (0, len(lines), 0, "")], strict=False
    ):
        above = [*(each for each in above if each[0] < level), (level, title)]
        body = "\n".join(lines[end:stop]).strip("\n")
        if body or next_level <= level:  # Else its subsections carry it.
            trail = "\n".join(f"{'#' * depth} {words}" for depth, words in above)
            yield " > ".join(words for _, words in above)[:_LONGEST_NAME], f"{trail}\n\n{body}", body


def _parts(text: str) -> Iterator[str]:
    """A very long text is cut at a paragraph, a line or a word."""
    start = 0
    while start < len(text):
        end = start + _LONGEST_SECTION
        if end < len(text):
            cuts = (text.rfind(gap, start + _LONGEST_SECTION // 2, end) for gap in ("\n\n", "\n", " "))
            end = next((cut for cut in cuts if cut > 0), end)
        if (part := text[start:end].strip("\n")).strip():
            yield part
        start = end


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
