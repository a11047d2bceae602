"""Finding the request in a long message, which may be mostly instructions or a pasted log."""

import re

_LONG = 400
"""In characters. A shorter message of a line or two is searched as it is."""
_MANY_LINES = 4
_LONGEST_REQUEST = 300
_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])")
_QUESTION = re.compile(r"\w ?[?？؟][!?\"”') ]*$")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_READ = 8000
"""Only so many characters are read at each end of the message."""


def request_in(message: str) -> str | None:
    """The part of a long message that says what is wanted, or None if the message is to be searched whole.

    People put it last, or else first. So it is a question at either end, and failing that the end.
    """
    if len(message) <= _LONG and message.count("\n") < _MANY_LINES - 1:
        return None
    prose = _FENCED.sub("\n", message)
    if len(prose) > 2 * _READ:
        prose = f"{prose[:_READ]}\n{prose[-_READ:]}"
    if not (lines := [line.strip() for line in prose.splitlines() if any(map(str.isalpha, line))]):
        return None
    last, first = _pieces(lines[-1]), _pieces(lines[0])
    ends = [*reversed(last[-2:]), *(lines[-2:-1]), first[0]]
    asked = next(
        (piece for piece in ends if _QUESTION.search(piece) and len(piece) <= _LONGEST_REQUEST), None
    )
    if asked is None and len(lines) > 1 and lines[0].endswith(":") and len(lines[0].split()) > 4:
        asked = first[-1]
    return (asked or last[-1])[-_LONGEST_REQUEST:]


def _pieces(line: str) -> list[str]:
    """A short line is one piece, since its sentences belong together."""
    return [line] if len(line) <= _LONGEST_REQUEST else [each for each in _SENTENCE_END.split(line) if each]
