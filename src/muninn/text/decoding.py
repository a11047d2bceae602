"""The lines of a text file."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Protocol

import webencodings

from muninn.model.errors import InvalidInput

_BLOCK = 1 << 16
_UNDECODED = re.compile('[\udc80-\udcff][^\t\n,;"]{0,24}')
_STRAYS = {
    r"^\s*```": "Remove the code fence.",
    r"^\s*(?://|/\*)": "Remove the comment.",
    r"(?:^|[=:,{\[])\s*[“”‘’]": "Type straight quotes in place of the curly ones.",
    r'^[^"]*[\u00a0\u200b\u202f\u3000]': "It has a no-break or invisible space. Type a plain one.",
}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class NotText(InvalidInput):
    """A file is not text. The caller adds which file it was, and the fix."""

    def __init__(self, line: int, what: str, sample: bytes = b"") -> None:
        super().__init__(f"line {line} is {what}")
        self.sample = sample
        """The first words that could not be read."""
        self.line, self.fault = line, f"This is {what}"


def check_encoding(label: str) -> None:
    if not webencodings.lookup(label):
        raise InvalidInput(
            f"There is no encoding {label[:40]!r}. Some are utf-8, utf-16le, windows-1252, macintosh and shift_jis."
        )


def stray_in(line: str) -> str:
    """Advice on what pasting has left in a line that a parser refuses. It starts with a space, or is empty."""
    return next((f" {fix}" for pattern, fix in _STRAYS.items() if re.search(pattern, line)), "")


def blocks_of(file: Readable, encoding: str = "utf-8") -> Iterator[str]:
    """The text, with every line end as "\\n". A byte-order mark overrules `encoding`."""
    line, ends = 1, io.IncrementalNewlineDecoder(None, translate=True)
    try:
        blocks, used = webencodings.iter_decode(
            iter(lambda: file.read(_BLOCK), b""), encoding, "surrogateescape"
        )
        for block in chain(blocks, [""]):
            block = ends.decode(block, final=not block)
            if not block.isascii() and (fault := _UNDECODED.search(block)):
                line += block.count("\n", 0, fault.start())
                start = re.split(r"\W", block[: fault.start()][-12:])[-1]
                sample = used.codec_info.encode(start + fault[0], "surrogateescape")[0]
                raise NotText(line, f"not {used.name.upper()} text", sample)
            line += block.count("\n")
            if block:
                yield block
    except UnicodeDecodeError as error:
        raise NotText(line, f"cut short, or not {error.encoding.upper()} text") from None


def lines_of(blocks: Iterator[str], longest: int) -> Iterator[str]:
    """Each with its line end, if it has one."""
    number, parts, size = 1, list[str](), 0
    for block in blocks:
        *whole, rest = block.split("\n")
        for line in whole:
            yield "".join((*parts, line, "\n")) if parts else line + "\n"
            number, parts, size = number + 1, [], 0
        parts.append(rest)
        if (size := size + len(rest)) > longest:
            raise NotText(number, f"over the limit of {longest:,} characters")
    if size:
        yield "".join(parts)
