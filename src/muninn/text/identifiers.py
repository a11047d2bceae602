"""Order codes, numbers, addresses and paths: things that match exactly or not at all."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from muninn.model.caches import deferred
from muninn.text.vocabulary import MONTHS, STOP_WORDS


class Identifier(NamedTuple):
    key: str
    """Its letters and digits alone, so that every spelling has the same key."""
    family: str
    """What it shares with its look-alikes: `ktr#` for KTR-5093 and KTR-5039. Empty if it has none."""
    strict: bool
    """Whether it can only be a code. `gpt-4`, `room 210` and `app.py` may be ordinary words."""


_HINT = deferred(re.compile, r"[0-9]|[a-z][_./\\@][a-z]")
_COMPOUND = deferred(
    re.compile,
    r"(?:[$€£₹¥]|(?<![а-яα-ω])[а-яα-ω]{1,4}-?(?=[0-9]{3}))?"
    r"[a-z0-9]+(?:(?:[-_./\\:@#+]{1,3}|,(?=[0-9]{3}\b))[a-z0-9]+)*",
)
_SPACED = deferred(
    re.compile,
    r"(?<![a-z0-9])(?:([a-z]{1,12}) (?:[-#] ?)?)?([0-9]{1,20})"
    r"((?:\)?[ -]\(?[0-9]{2,6}){0,5})(?![a-z0-9]|[.,:][0-9]|[-/_][a-z/_-]{0,8}[0-9])",
)
"""A label, a number and its further groups, as in `room 210`, `inv 2024 0042` and `98765 43210`."""
_SLASHES = deferred(re.compile, r"[/\\:#@]+")
_EMBEDDED = (deferred(re.compile, r"(?<![a-z0-9])[a-z]+[-_]?[0-9]{3,}(?![a-z0-9])"), re.compile(r"[0-9]{4,}"))
_NOT_KEPT = deferred(re.compile, r"[^a-zа-яα-ω0-9]")
_DIGITS = deferred(re.compile, r"[0-9]+")

_CODE = deferred(
    re.compile,
    r""" .+@.+\..+                                 # an email address
    | (?:[^0-9]*[0-9]){4}.*                        # four digits or more
    | [a-zа-яα-ω]+[-_\#]?[0-9]{3}(?:[-_][a-z]{1,3})?  # ba117, sku-204-xl
    | (?=.{6})(?:.*?[a-z][-_]?[0-9]){2}.*          # x7k9q2
    """,
    re.VERBOSE,
)
_QUANTITY = deferred(
    re.compile,
    r""" [$€£₹¥].* | .*,.* | [1-9][0-9]?00+ | [0-9]+\.[0-9]+                  # amounts
    | (?:(?:mid|early|late|pre|post|fy|q[1-4])-?)?(?:19|20)[0-9]{2}s?         # years
    | (?:19|20)[0-9]{2}[-/](?:19|20)?[0-9]{2}
    | [0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}(?:t.*)?                          # dates
    | [0-9]{1,2}[-/.](?:[0-9]{1,2}|[a-z]{3})[-/.](?:19|20)?[0-9]{2}
    | [0-9]{1,2}[:.][0-9]{2}(?![0-9.]).*                                      # times
    | [0-9.]+(?:-[0-9]+)?(?:[kmgt]?[bgmlwhsp]|[cmk]m|[kmg]?hz|k?cal|px|ft|lbs?|mah|st|nd|rd|th)  # measures
    | [0-9.]*[05](?:-(?=[a-z]*[aeiou])[a-z]{3,})+                             # a 1250-word essay
    | (?:[a-z]+-?)?[0-9]{1,3}(?:\.[0-9]{1,3}){1,2}                            # versions
    | [0-9]{1,2}[-/][0-9]{1,2} | [0-9]+0[-/][0-9]+0 | [0-9]+x[0-9]+           # scores, ranges and sizes
    | [a-z]+://.*                                                             # links, often cut short
    | .*\.[a-z]{1,5}(?::[0-9]+){1,2} | [^@]*[/\\][^/\\]*\.[a-z]{1,5}              # places in source code
    | 0x[0-9a-f]{6,}                                                          # addresses in memory
    """,
    re.VERBOSE,
)
"""What looks like a code, but is a quantity."""
_CAPITALS = deferred(re.compile, r"[A-Z]{4}")
_LETTER_CODE = deferred(
    re.compile,
    r""" (?: \b[A-Z]{2,}[-_](?=[A-Z]{4})                                      # ORD-QDAM
    | \b(?i:order|booking|ref|reference|pnr|ticket|voucher|coupon)[ :\#]{1,3}(?=[A-Z]{5})
    | \b(?=[A-Z]{6}\b)(?=[A-Z]{0,2}[^AEIOUY]{4})                             # no word: XKDQAP
    ) ([A-Z]{4,12})\b(?![-_/.]?[0-9])
    """,
    re.VERBOSE | re.ASCII,
)
_LINE_NUMBER = deferred(re.compile, r"\b(?:line|ln|col|column|pid):? ?[0-9]+\b")
"""These differ each time that one error is printed."""
_HASH = deferred(re.compile, r"(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{12,64}")
_ABBREVIATIONS = range(7, 13)
"""The lengths to which Git abbreviates a commit."""
_CAMEL_CASE = deferred(re.compile, r"\b[A-Za-z][A-Za-z0-9]{0,60}?[a-z][A-Z][A-Za-z0-9]{0,60}\b")
_HUMP = deferred(re.compile, r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_HAS_HUMP = deferred(re.compile, r"[a-z][A-Z]")
_LONGEST = 200
"""In characters. A longer run is data, such as base64, that nobody would search for."""
_NATIONAL_DIGITS = 10
"""The usual length of a phone number without its country code."""


def find_identifiers(folded: str) -> list[Identifier]:
    """The identifiers that a folded text spells out, each whole."""
    if not _HINT.search(folded):
        return []
    folded = _LINE_NUMBER.sub(" ", folded)
    compounds = _compounds(folded)
    abbreviated = [compound[: _ABBREVIATIONS[0]] for compound in compounds if _HASH.fullmatch(compound)]
    return [
        *map(_identifier, compounds),
        *(Identifier(key, "", True) for key in abbreviated),
        *_spaced(folded),
    ]


def with_snake_case(text: str) -> str:
    """Append `get_order_totals` to a text that has `getOrderTotals`, so that either spelling finds the other."""
    if not _HAS_HUMP.search(text):
        return text
    return " ".join([text, *(_HUMP.sub("_", name) for name in dict.fromkeys(_CAMEL_CASE.findall(text)))])


def find_inner_identifiers(folded: str) -> list[Identifier]:
    """Those inside longer ones: KTR-5093 in a link, 5093 in KTR-5093, a number after its country code."""
    if not _HINT.search(folded):
        return []
    pieces = [
        piece
        for compound in _compounds(folded)
        for piece in {
            *_SLASHES.split(compound),
            *(found for rule in _EMBEDDED for found in rule.findall(compound)),
        }
        if piece != compound and _HINT.search(piece)
    ]
    pieces += [
        each[:length] for each in _compounds(folded) if _HASH.fullmatch(each) for length in _ABBREVIATIONS
    ]
    numbers = (one.key for one in find_identifiers(folded) if one.key.isdigit())
    pieces += [key[-_NATIONAL_DIGITS:] for key in numbers if 0 < len(key) - _NATIONAL_DIGITS <= 3]
    return [
        Identifier(piece, "#" * len(piece), True) if piece.isdigit() else _identifier(piece)
        for piece in pieces
    ]


def find_letter_codes(text: str) -> list[str]:
    """The codes with no digit, folded. Only their capitals tell them from words, so shouting has none."""
    if not _CAPITALS.search(text) or (text.isupper() and " " in text.strip()):
        return []
    return [code.lower() for code in _LETTER_CODE.findall(text)]


def _compounds(folded: str) -> list[str]:
    return [
        compound
        for chunk in folded.split()
        if not (chunk.isalpha() and chunk.isascii())
        for compound in _COMPOUND.findall(chunk)
        if len(compound) <= _LONGEST
        and _HINT.search(compound)
        and not (compound.isdigit() and len(compound) < 3)
    ]


def _spaced(folded: str) -> Iterator[Identifier]:
    for label, number, groups in _SPACED.findall(folded):
        whole = number + _NOT_KEPT.sub("", groups)
        if " " in groups:
            yield Identifier(whole, "", False)
        if label and label not in STOP_WORDS and label not in MONTHS:
            # "Bought 3" has no look-alikes, but "room 210" has.
            yield Identifier(label + whole, label + "#" if len(whole) > 2 else "", False)


def _identifier(compound: str) -> Identifier:
    key = _NOT_KEPT.sub("", compound)
    strict = bool(_CODE.fullmatch(compound)) and not _QUANTITY.fullmatch(compound)
    shape = _DIGITS.sub("#", key)
    if "@" in compound:
        family = "@"
    elif key.isdigit():
        family = "#" * len(key) if strict else ""
    elif shape.count("#") > 1:
        family = f"mixed {len(key)}" if strict else ""
    elif shape.find("#") > 0:
        family = shape[: shape.find("#") + 1] if strict else shape
    else:
        family = shape if strict else ""
    return Identifier(key, family, strict)
