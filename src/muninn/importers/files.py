"""A file to import, which can be gone through several times."""

import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from muninn.model.errors import InvalidInput
from muninn.text.decoding import NotText, blocks_of, check_encoding, lines_of

MAX_LINE_CHARACTERS = 1 << 26
_HEAD = 1 << 20
_SNIFFED = 4096
_CODE_PAGES = (*(f"windows-{n}" for n in (1252, 1250, 1251, 1253, 1254, 1257)), "shift_jis", "gbk", "big5")
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV or as text",
    b"SQLite format 3": "a database. To move a Muninn store, use `muninn copy`",
    b"%PDF-": "a PDF. Save its text",
    b"\x1f\x8b": "gzipped. Unpack it, or end its name in .gz",
}


class Unreadable(InvalidInput):
    """A fault of a whole file."""

    def __init__(self, file: str, cause: object, line: int | None = None) -> None:
        super().__init__(f"{file}{f', line {line}' if line else ''}: {cause}")
        self.cause, self.line = str(cause), line


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """For messages."""
    path: Path
    encoding: str = "utf-8"
    is_stream: bool = False

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def blocks(self) -> Iterator[str]:
        with self._bytes() as file:
            try:
                yield from blocks_of(file, self.encoding)
            except NotText as error:
                fix = f"Save the file as UTF-8, or name its encoding.{_readings(error.sample)}"
                raise self.fault(f"{error.fault}. {fix}", error.line) from None

    def lines(self) -> Iterator[str]:
        try:
            yield from lines_of(self.blocks(), MAX_LINE_CHARACTERS)
        except NotText as error:
            raise self.fault(f"{error.fault}.", error.line) from None

    def text(self, most: int) -> str:
        """Its start: all of it, or more than `most` characters."""
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block)
            if (size := size + len(block)) > most:
                break
        return "".join(blocks)

    def head(self) -> list[str]:
        """Its first lines, of which the last may be cut."""
        return self.text(_HEAD).split("\n", 200)[:200]

    def binary(self) -> str | None:
        """What it is and what to do, if it is not text."""
        with self._bytes() as file:
            start = file.read(_SNIFFED)
        if known := next(
            (what for signature, what in _SIGNATURES.items() if start.startswith(signature)), None
        ):
            return known
        is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff")) or "16" in self.encoding
        # Text may have a stray NUL or two, and compressed data has one in 256 bytes.
        if not is_wide and start.count(0) > max(2, len(start) // 1024):
            return "not text. If it is UTF-16 with no byte-order mark, add --encoding utf-16le"
        return None

    def fault(self, cause: object, line: int | None = None) -> Unreadable:
        return Unreadable(self.name, cause, line)

    @contextmanager
    def _bytes(self) -> Iterator[gzip.GzipFile | BufferedReader]:
        try:
            with gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb") as file:
                yield file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.fault(f"It is cut short, or is not gzip: {error}.") from None
        except OSError as error:
            raise self.fault(f"{error.strerror}.") from None


def _readings(sample: bytes) -> str:
    """Only a reader can tell "España" from "Espańa", and Excel saves both as the same bytes."""
    found: dict[str, str] = {}
    for name in _CODE_PAGES:
        if (text := sample.decode(name, "replace")).isprintable() and "\ufffd" not in text[:-1]:
            found.setdefault(text, f"--encoding {name} reads {text!r}")
    return f" {'; '.join(found.values())}." if sample and found else ""


@contextmanager
def opened(name: str, encoding: str = "utf-8") -> Iterator[File]:
    """A stream, such as "-" for the standard input, can be read only once. It is copied to a private folder."""
    check_encoding(encoding)
    path = Path(name).expanduser()
    if name != "-" and (path.is_file() or path.is_dir()):
        yield File(name, path, encoding)
        return
    if name != "-" and not path.exists():
        raise InvalidInput(f"{name}: No such file or directory.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "stream")
        with copy.open("wb") as target, sys.stdin.buffer if name == "-" else path.open("rb") as source:
            shutil.copyfileobj(source, target)
        yield File("the standard input" if name == "-" else name, copy, encoding, is_stream=True)
