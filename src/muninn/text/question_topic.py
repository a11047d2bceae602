"""What a plain English question is after: "my mother's name" is about a mother, and "my shoe size" about shoes."""

import re
from typing import NamedTuple

from muninn.text.kinship import KIN, Kin
from muninn.text.patterns import deferred
from muninn.text.vocabulary import STOP_WORDS


class Sought(NamedTuple):
    kin: Kin | None = None
    qualifier: str = ""
    """What tells the attribute from others of its kind: the "shoe" of "shoe size", the "film" of "favourite film"."""
    attribute: str = ""
    trait: tuple[str, ...] = ()
    """Words of which an answer has one, as that to "What is my salary?" has "salary", "earn" or the like."""


_TRAITS = """
    salary income wage wages: earn earnings pay paid raise make compensation gross annual year month hourly
    birthday birthdate: born birth turn bday dob
    allergy allergies: allergic intolerant intolerance reaction react anaphylaxis epipen coeliac celiac rash hives
    height: tall cm centimetres metres meters feet foot ft inches
    weight: weigh kg kilos kilograms lb lbs pounds stone
    phone mobile: cell telephone tel call text reach contact whatsapp iphone android pixel galaxy samsung
    email: mail reach contact write address com org net edu io
"""
"""Each can hardly be told without one of its words. Those before the colon ask for it."""


_TRAIT_WORDS = {
    name: tuple(f"{names} {others}".split())
    for names, others in (line.split(":") for line in _TRAITS.strip().splitlines())
    for name in names.split()
}
_VAGUE = "full first last real given current new old usual exact main previous latest home little big older younger"
_ATTRIBUTES = "size number name type color colour code password pin address date id birthday age brand"
_SKIPPED = f"(?:(?:{'|'.join(_VAGUE.split())}) )*+"
_OWNER = rf"\b(?:my|our|his|her|their|the|(?!what's|who's|when's|where's)\S+'s) {_SKIPPED}"
_WORD = rf"(?!(?:{'|'.join(sorted(filter(str.isascii, STOP_WORDS)))})\b)[a-z][a-z-]*+"
_QUALIFIER = rf"(?P<qualifier>{_WORD}(?: {_WORD})?)"
_ATTRIBUTE = rf"(?P<attribute>{'|'.join(_ATTRIBUTES.split())})\b"
_PHRASES = [
    deferred(re.compile, pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_OWNER}(?P<attribute>favou?rite|preferred) (?:(?:kind|type|sort) of )?{_QUALIFIER}",
        rf"{_OWNER}{_QUALIFIER}(?:'s)? {_SKIPPED}{_ATTRIBUTE}",
        rf"\b{_ATTRIBUTE} (?:of|for|is|are) {_OWNER}{_QUALIFIER}",
        rf"\b(?:what|which) {_QUALIFIER} {_ATTRIBUTE}",
        rf"\b(?:what|which) {_ATTRIBUTE} (?:of )?{_QUALIFIER}",
        rf"{_OWNER}{_QUALIFIER} (?P<attribute>called|named)\b",
    )
]
# One who is named, as in "my sister Ana", may be known by that name alone.
_RELATIVE = deferred(
    re.compile, rf"{_OWNER}({'|'.join(KIN)})\b(?!-|,? (?-i:[A-Z]))", re.IGNORECASE | re.ASCII
)
_TRAIT = deferred(
    re.compile,
    rf"{_OWNER}({'|'.join(_TRAIT_WORDS)})(?: number| address)?(?: is| was| are)?\W*$",
    re.IGNORECASE | re.ASCII,
)
_HINTS = frozenset(
    [*KIN, *_TRAIT_WORDS, *_ATTRIBUTES.split(), "favorite", "favourite", "preferred", "called", "named"]
)
"""A question with none of these is spared the patterns."""
_WORDS = deferred(re.compile, r"[a-z]+")
_ASKING = frozenset({"what", "which", "who", "where", "when", "how", "is", "does", "did", "has", "was"})
_JOINING = frozenset({"and", "or"})
_ASKER = frozenset({"i", "we", "us"})
_IDLE = STOP_WORDS | {"s", "remember", "know", "recall", "say", "said", "told", "wear", "use", "like"}
_LONGEST = 160


def sought_by(question: str) -> Sought | None:
    """None unless the question asks one thing. "What should I cook for my mother?" is not about her alone."""
    words = _WORDS.findall(question.lower()) if len(question) <= _LONGEST else []
    if _HINTS.isdisjoint(words) or not _JOINING.isdisjoint(words):
        return None
    text = " ".join(question.replace("’", "'").split())
    qualifier = attribute = ""
    found = _TRAIT.search(text)
    alone = found and (_IDLE | {"tell"}).issuperset(_WORDS.findall(text[: found.start()].lower()))
    trait = _TRAIT_WORDS[found[1].lower()] if found and alone else ()
    for found in filter(None, (pattern.search(text) for pattern in _PHRASES)):
        rest = _WORDS.findall(f"{text[: found.start()]} {text[found.end() :]}".lower())
        if _IDLE.issuperset(rest) and found["qualifier"].lower() not in _VAGUE.split():
            qualifier, attribute = found["qualifier"].lower(), found["attribute"].lower()
            break
    relatives = _RELATIVE.findall(text)
    about_them = qualifier or (words[0] in _ASKING and _ASKER.isdisjoint(words))
    kin = KIN[relatives[0].lower()] if len(relatives) == 1 and about_them else None
    if kin and not kin.is_pet:
        return Sought(kin)
    return Sought(kin, qualifier, attribute, trait) if kin or qualifier or trait else None
