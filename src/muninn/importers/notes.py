"""Markdown and text, as one file or a folder. A section is a record, and its file's path is its source."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any, cast

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from muninn.importers.columns import layout_of, time_in
from muninn.importers.files import File, Unreadable, spelt
from muninn.importers.items import Item, Note, Reading
from muninn.importers.spelling import Times
from muninn.model.errors import InvalidInput
from muninn.model.imports import MAX_SECTIONS, SECTION
from muninn.model.inputs import MAX_METADATA_BYTES, NewRecord, checked_metadata

MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
TEXT = (".txt", ".text", ".rst", ".org")
MAX_NOTE_CHARACTERS = 1 << 24
MAX_NOTE_LINES = 1_000_000
_MOST_DOTS = 1000
_LONGEST_SECTION = 100_000
_LONGEST_NAME = 500
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_A_SETTING = re.compile(r"\s*[\w-]+ ?[:=]")
_DATED_NAME = re.compile(r"(?<!\d)(\d{4})[-_.](\d\d)[-_.](\d\d)(?!\d)")
_PARSER = MarkdownIt("commonmark")


class _TooMany(Exception):
    """The headings so far make more sections than the limit."""


class _Headings(list[Token]):
    """Keeps the opening and the title of each outermost heading. All tokens would take 1,000 times a note's size."""

    def append(self, token: Token) -> None:
        if len(self) % 2 or (token.type == "heading_open" and token.level == 0):
            super().append(token)
        if len(self) // 2 > 6 * (MAX_SECTIONS + 1):  # A section has one of each level at most.
            raise _TooMany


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


def read(file: File, reading: Reading) -> Iterator[Item]:
    if file.is_stream and not reading.source:
        raise file.fault("A note is known by its path, and this has none. Name it with --source.")
    named = reading.source and "/".join(filter(None, (reading.source, file.within)))
    yield _note(file, reading, named or spelt(file.path.resolve()))


def _note(file: File, reading: Reading, source: str) -> Note:
    if len(text := file.text(MAX_NOTE_CHARACTERS)) > MAX_NOTE_CHARACTERS:
        raise file.fault(f"It is over the limit of {MAX_NOTE_CHARACTERS:,} characters. Split it.")
    if text.count("\n", 0, -1) >= MAX_NOTE_LINES:
        raise file.fault(f"It is over the limit of {MAX_NOTE_LINES:,} lines. Split it.")
    text = "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).split("\n"))
    metadata, text = _front_matter(file, text)
    at = _time(file, reading, metadata)
    found = (
        cast(NewRecord, {"content": part, "at": at, "metadata": metadata | ({SECTION: name} if name else {})})
        for name, content in ([("", text)] if file.suffix in TEXT else _sections(text))
        for part in _parts(content)
    )
    if len(sections := list(islice(found, MAX_SECTIONS + 1))) > MAX_SECTIONS:
        raise file.fault(f"It is over the limit of {MAX_SECTIONS:,} sections. Split it.")
    return Note(file.name, None, {"source": source, "modified": file.modified, "sections": sections})


def _front_matter(file: File, text: str) -> tuple[dict[str, Any], str]:
    """Its values, and the rest. Two rules with prose between them are no front matter."""
    found = _FRONT_MATTER.match(text)
    if not found or not _A_SETTING.match(re.sub(r"(?m)^#.*", "", found[2]).strip() or "empty:"):
        return {}, text
    if len(found[2]) > MAX_METADATA_BYTES:
        raise file.fault(f"The front matter is over the limit of {MAX_METADATA_BYTES:,} characters.", 1)
    try:
        if found[1] == "+++":
            # tomllib takes memory by the square of a dotted key's length.
            if any("=" in line and line.count(".") > _MOST_DOTS for line in found[2].split("\n")):
                raise ValueError(f"a line is over the limit of {_MOST_DOTS:,} dots")
            given = json.loads(json.dumps(tomllib.loads(found[2]), default=str))
        else:
            given = yaml.load(found[2], _Loader) or {}
        if not isinstance(given, dict):
            return {}, text
        return checked_metadata({str(name): value for name, value in given.items()}), text[found.end() :]
    # A value that does not fit its tag, as in `!!bool maybe`, raises one of the last two.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        line = text.count("\n", 0, found.start(2)) + 1 + (mark.line if mark else 0)
        raise file.fault(
            f"The front matter cannot be read: {cause}. Put odd values in quotes.", line
        ) from None


def _time(file: File, reading: Reading, metadata: dict[str, Any]) -> str | None:
    """Takes it out of the front matter. Failing that, a date in the file's name."""
    layout = layout_of(metadata, {"at": reading.columns["at"]} if "at" in reading.columns else {})
    written = time_in(metadata, layout)
    try:
        at = Times(file, reading.dates, lambda: [written]).read(written, None)
    except Unreadable:
        raise
    except InvalidInput:
        at = None  # Such as "Spring 2024", or a template's "{{date}}". It stays in the metadata.
    for name in layout["at"] if at else ():
        del metadata[name]
    with suppress(ValueError):
        if not at and (found := _DATED_NAME.search(file.path.name)):
            return date(*map(int, found.groups())).isoformat()
    return at


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """The name and the text of each. A text starts with the headings above it, which say what it is about."""
    lines, tokens = text.split("\n"), _Headings()
    with suppress(_TooMany):
        _PARSER.block.parse(text.replace("\0", "\ufffd"), _PARSER, {}, tokens)
    headings = [
        (int(token.tag[1]), token.map[0], token.map[1], " ".join(title.content.split()))
        for token, title in zip(tokens[::2], tokens[1::2], strict=True)
        if token.map
    ]
    yield "", "\n".join(lines[: headings[0][1] if headings else None])
    above: list[tuple[int, str]] = []
    for (level, _, end, title), (next_level, stop, _, _) in zip(
        headings, [*headings[1:], (0, len(lines), 0, "")], strict=False
    ):
        above = [*(each for each in above if each[0] < level), (level, title)]
        body = "\n".join(lines[end:stop]).strip("\n")
        if body or next_level <= level:  # Else its subsections carry it.
            trail = "\n".join(f"{'#' * depth} {words}" for depth, words in above)
            yield " > ".join(words for _, words in above)[:_LONGEST_NAME], f"{trail}\n\n{body}"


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
