"""Printing, and writing files. Results go to stdout and all else to stderr.

No text that is printed through here can act on a terminal. As the name of a file, "-" is the standard output.
"""

from __future__ import annotations

import gzip
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TextIO

from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]
"""Text, or text and a rich style."""

# Controls, line separators, and the marks that reorder what follows them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_ACTIVE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text on one line, with whatever a terminal would obey spelt out, as in `\\n` and `\\x1b`."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*parts: Part) -> None:
    """Print one line."""
    pairs = [(inert(part), "") if isinstance(part, str) else (inert(part[0]), part[1]) for part in parts]
    if sys.stdout.isatty():
        from rich.text import Text

        _console(sys.stdout).print(Text.assemble(*pairs), soft_wrap=True)
    else:
        sys.stdout.write("".join(text for text, _ in pairs) + "\n")


def paragraph(text: str, *, indent: int = 0, style: str = "") -> None:
    """Print text with its own line breaks. Indent stored text, so that no line of it can pose as one of ours."""
    for line in re.split(r"\r?\n", text):
        say(" " * indent, (line.expandtabs(4), style))


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(inert(text), file=sys.stderr)


def table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut or wrapped, so that ids can be copied and lines can be searched."""
    from rich.cells import cell_len

    lines = [[inert(_cell(value)) for value in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        padded = (text + " " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        say(("  ".join(padded).rstrip(), "bold" if header and not number else ""))


def fields(result: Any) -> None:
    """Print a result or a mapping as names and values. Nested names are joined by dots."""
    table(None, _flattened(plain(result), ""))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def plain(result: Any) -> Any:
    """A result as the lists, dicts and scalars of JSON."""
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(result)


def json_value(result: Any) -> None:
    _write_utf8(_json(result) + "\n")


def json_array(items: Iterable[Any]) -> None:
    """One item a line."""
    opening = "[\n"
    for item in items:
        _write_utf8(opening + _json(item))
        opening = ",\n"
    _write_utf8("[]\n" if opening == "[\n" else "\n]\n")


def json_escaped(text: str) -> str:
    """The same JSON, with the escapes that JSON does not need and a terminal does."""
    return _ACTIVE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances a bar. The bar is drawn only if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn(inert(label), markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=_console(sys.stderr), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda count: bar.advance(task, count)


def _json(value: Any) -> str:
    from pydantic_core import to_json

    return json_escaped(to_json(value, inf_nan_mode="null").decode())


def _write_utf8(text: str) -> None:
    """JSON is UTF-8, whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _flattened(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


@lru_cache(maxsize=2)
def _console(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(file=stream, markup=False, highlight=False, emoji=False)


def check_free(name: str, *, replace: bool) -> None:
    """Refuse a name that is taken, before any work is done. Even with `replace`, a slip must not overwrite a store."""
    if name != "-" and (path := Path(name).expanduser()).is_file():
        if path.suffix.lower() not in (".jsonl", ".ndjson", ".json", ".gz"):
            raise InvalidInput(f"{name} exists, and is not named as JSON. Choose another name.")
        if not replace:
            raise InvalidInput(f"{name} exists. Add --replace to replace it.")


@contextmanager
def replacing(name: str) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """A new file of mode 0600, gzipped if its name says so. It takes the name once it is whole and on disk."""
    path = Path(name).expanduser()
    if name == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
    else:
        with _staged(path.resolve()) as file:
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 6, file) as zipped:
                    yield zipped
            else:
                yield file


@contextmanager
def _staged(path: Path) -> Iterator[IO[bytes]]:
    from muninn.store.backup import files

    with files.staged(path) as staged:
        with staged.open("wb") as file:
            yield file
        files.publish(staged, path)
