"""Questions about how things were."""

import re

from muninn.text.dates.words import plain_bytes
from muninn.text.patterns import deferred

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
