"""A file to import, on disk or in a zip archive, which can be gone through several times."""

import gzip
import os
import shutil
import sys
import tempfile
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, cast
from zipfile import BadZipFile, ZipFile, ZipInfo

from muninn.model.errors import InvalidInput
from muninn.text.decoding import NotText, blocks_of, check_encoding, lines_of

MAX_LINE_CHARACTERS = 1 << 26
MAX_UNPACKED_BYTES = 1 << 34
MAX_PACKING = 200
"""How many times its own size an archive may unpack to. Text reaches about 10, and repetitive JSON 50."""
_ANY_PACKING_BELOW = 1 << 28
ZIP = b"PK\x03\x04"
_UTF8_NAMES, _ENCRYPTED = 0x800, 0x1
_HEAD = 1 << 20
SNIFFED = 4096
_CODE_PAGES = (*(f"windows-{n}" for n in (1252, 1250, 1251, 1253, 1254, 1257)), "shift_jis", "gbk", "big5")
_SIGNATURES = {
    ZIP: "an archive or a document. Unpack it, or save its text",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx, CSV, .eml or text",
    b"SQLite format 3": "a database. To move a Muninn store, use `muninn copy`",
    b"%PDF-": "a PDF. Save its text",
    b"\x1f\x8b": "gzipped. Unpack it, or end its name in .gz",
}


class Unreadable(InvalidInput):
    """A fault of a whole file."""

    def __init__(self, file: str, cause: object, line: int | None = None) -> None:
        super().__init__(f"{file}{f', line {line}' if line else ''}: {cause}")
        self.cause, self.line = str(cause), line


@dataclass(frozen=True, slots=True, eq=False)
class Archive:
    zip: ZipFile
    members: dict[Path, ZipInfo]
    """Its files, by the paths that they would have if it were a folder."""


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """For messages."""
    path: Path
    encoding: str = "utf-8"
    is_stream: bool = False
    archive: Archive | None = None
    """The one that it is, or that it is in."""
    within: str | None = None
    """Its path from the folder or archive that is being imported."""
    cache: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)
    """Shared by all the files of one import, for what a reader would otherwise read again for each."""

    @property
    def has_members(self) -> bool:
        return self.within is None and (self.archive is not None or self.path.is_dir())

    @property
    def modified(self) -> datetime | None:
        if self.archive:
            with suppress(ValueError):  # An archive's times have no zone, and some archives have no times.
                year, *_ = written = self.archive.members[self.path].date_time
                return datetime(*written) if year > 1980 else None  # noqa: DTZ001
        return (
            None if self.archive or self.is_stream else datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
        )

    def member(self, path: Path) -> "File":
        within = spelt(path.relative_to(self.path.resolve()))
        return replace(self, name=f"{self.name.rstrip('/')}/{within}", path=path, within=within)

    def beside(self, relative: str) -> "File | None":
        """Another file of the same export, such as "../users.json"."""
        path = Path(os.path.normpath(self.path.absolute().parent / relative))
        is_there = path in self.archive.members if self.archive else not self.is_stream and path.is_file()
        return (
            replace(self, name=os.path.normpath(f"{self.name}/../{relative}"), path=path)
            if is_there
            else None
        )

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def blocks(self) -> Iterator[str]:
        with self.open() as file:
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

    def start(self, size: int = SNIFFED) -> bytes:
        with self.open() as file:
            return file.read(size)

    def binary(self) -> str | None:
        """What it is and what to do, if it is not text."""
        start = self.start()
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
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self._unzipped() if self.archive else self.path.open("rb"))
                is_gzipped = self.path.suffix.lower() == ".gz"
                yield cast(IO[bytes], stack.enter_context(gzip.open(file))) if is_gzipped else file
        except (EOFError, zlib.error, gzip.BadGzipFile, BadZipFile) as error:
            raise self.fault(
                f"It is cut short, or is not {'zip' if self.archive else 'gzip'}: {error}."
            ) from None
        except OSError as error:
            raise self.fault(f"{error.strerror or error}.") from None

    def _unzipped(self) -> IO[bytes]:
        assert self.archive
        member = self.archive.members[self.path]
        if member.flag_bits & _ENCRYPTED:
            raise self.fault("It is protected by a password. Unpack the archive, and import the folder.")
        try:
            return self.archive.zip.open(member)
        except NotImplementedError:
            raise self.fault(
                "Its compression is unknown. Unpack the archive, and import the folder."
            ) from None


def spelt(path: Path) -> str:
    """The same under any locale."""
    return unicodedata.normalize("NFC", os.fsencode(path.as_posix()).decode(errors="backslashreplace"))


def check_unpacked(file: File, size: int) -> None:
    """By the sizes that an archive declares, past which `zipfile` never reads."""
    is_member = file.archive and file.within
    packed = (
        file.archive.members[file.path].compress_size
        if file.archive and is_member
        else file.path.stat().st_size
    )
    if size > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES:,} bytes"
    elif size > max(_ANY_PACKING_BELOW, MAX_PACKING * packed):
        limit = f"{MAX_PACKING} times its own size"
    else:
        return
    raise file.fault(
        f"It unpacks to {size:,} bytes, over the limit of {limit}. Unpack it, and import the folder."
    )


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
    if name != "-" and not path.exists():
        raise InvalidInput(f"{name}: No such file or directory.")
    with ExitStack() as stack:
        file = File(name, path, encoding)
        if name == "-" or not (path.is_file() or path.is_dir()):
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stream")
            with copy.open("wb") as target, sys.stdin.buffer if name == "-" else path.open("rb") as source:
                shutil.copyfileobj(source, target)
            file = File("the standard input" if name == "-" else name, copy, encoding, is_stream=True)
        if file.path.is_file() and file.start().startswith(ZIP):
            archive = stack.enter_context(zip_of(file))
            if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):  # Else it is a document.
                file = replace(file, archive=Archive(archive, _members(file.path.resolve(), archive)))
        yield file


@contextmanager
def zip_of(file: File) -> Iterator[ZipFile]:
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(
                ZipFile(stack.enter_context(file.open()) if file.archive else file.path)
            )
        except (BadZipFile, NotImplementedError, ValueError, OSError):
            raise file.fault("This zip archive is damaged or cut short. Download or copy it again.") from None
        yield archive


def _members(root: Path, archive: ZipFile) -> dict[Path, ZipInfo]:
    found = {}
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")  # as Windows PowerShell writes them
        if not member.flag_bits & _UTF8_NAMES:
            with suppress(UnicodeError):  # macOS and Slack write UTF-8, and do not say so.
                name = name.encode("cp437").decode()
        parts = [os.fsdecode(part.encode()) for part in name.split("/") if part.strip(".")]
        if parts and not name.endswith("/"):
            found[root.joinpath(*parts)] = member
    return found
