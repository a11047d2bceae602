"""Reading a request: where it is in a long message, and whether it asks about the past."""

import re

from muninn.model.caches import deferred
from muninn.text.dates.words import plain_bytes

_LONG = 400
"""In characters. A shorter message of a line or two is searched as it is."""
_MANY_LINES = 4
"""A message with this many lines is long whatever its length, since it usually holds something pasted."""
_LONGEST_REQUEST = 300
"""In characters. A request is a sentence or two, and more would dilute its vector."""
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


# Questions about how things were.


_PAST = deferred(
    re.compile,
    r"\b(?:(?<!\bam )(?<!'m )(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bget )(?<!\bgot )(?<!getting )used to"
    r"|did(?:n't)? (?:\w+ ){1,4}use to|previous(?:ly)?|former(?:ly)?|original(?:ly)?|initial(?:ly)?|at first"
    r"|in the past(?! (?:\w+ )?(?:day|week|month|year))|back (?:then|when|in)|at (?:the|that) time|ago|prior to"
    r"|earlier|no longer|history of|over (?:time|the years)|ever|growing up|gr[eo]w up|as a (?:child|kid)"
    r"|before(?= (?:\w+ ){1,3}(?:\w+ed|left|got|went|became|quit|took|began)\b| that| then"
    r"| \d|\W{0,3}$)|(?:did|was|were) .{1,80} before|when (?:i|we|he|she|they) (?:was|were|\w+ed)"
    r"|(?:my|our|your|his|her|their|the|'s) (?:old|ex|prior|past)"
    r"|where (?:did|have|has|had) (?:\w+ ){1,3}(?:live|work)d?(?:ed)?)\b",
)


def asks_about_past(query: str) -> bool:
    """Whether `query` asks how things were, so that an outdated memory may be its answer.

    A past tense alone is not enough: "where did I move?" wants the latest answer.
    """
    return _PAST.search(plain_bytes(query).decode()) is not None
