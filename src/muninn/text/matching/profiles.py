"""Reading free-form attributes into the traits that are compared."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import regex

from muninn.model.caches import erasable_cache

Role = Literal["name", "birth", "place", "contact", "other", "topic"]

_ROLE_OF_KEY: tuple[tuple[Role, str], ...] = (
    ("other", r"company|employer|business|organi[sz]ation|product|user ?name|agent|maiden|\bip\b|ship$"),
    ("other", r"place of birth|birth ?(?:place|city|town|country)|\bpet\b|father|mother|spouse"),
    ("birth", r"birth|\bdob\b|\bborn\b|geburt|nacimiento|naissance|nascimento"),
    ("contact", r"mail$|e ?mail|phone|mobile|\bcell\b|\btel\b|whatsapp"),
    ("place", r"addr|adres|street|city|town|suburb|village|locality|district|county|province|region|country"),
    ("place", r"\bstate\b|post(?:al)? ?code|\bzip|pin ?code|\bhouse|location|stra(?:ss|ß)e|\bplz\b|\bort\b"),
    ("name", r"name|^(?:first|last|given|family|middle|nom|prenom|nome|nombre|apellidos?)$"),
)
"""The first pattern that an attribute's key matches says what it holds. Any other key is `other`."""

_TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "shri", "smt", "herr", "frau"}
_UNKNOWN = regex.compile(
    r"\W*(?:(?:unknown|none|null|n/?a|no name|anonymous|guest|visitor|caller|customer|user|0)\W*)*"
    r"|\[[a-z_]+\]"
)
"""What systems write where they know nothing, and what masking leaves."""
_NICKNAMES = {
    short: full
    for full, shorts in {
        "robert": ("bob", "bobby"),
        "william": ("bill", "billy", "liam"),
        "richard": ("dick", "rick"),
        "james": ("jim", "jimmy"),
        "john": ("jack", "johnny"),
        "joseph": ("joe",),
        "michael": ("mike",),
        "thomas": ("tom", "tommy"),
        "anthony": ("tony",),
        "edward": ("ted", "eddie"),
        "david": ("dave",),
        "charles": ("chuck", "charlie"),
        "andrew": ("andy", "drew"),
        "nicholas": ("nick",),
        "elizabeth": ("liz", "beth", "betty"),
        "margaret": ("peggy", "maggie", "meg"),
        "katherine": ("kate", "katie", "kathy"),
        "susan": ("sue",),
        "rebecca": ("becky",),
        "mohammed": ("muhammad", "mohammad", "mohamed", "mohd"),
    }.items()
    for short in shorts
}
_STREET_WORDS = {
    "st": "street",
    "rd": "road",
    "ave": "avenue",
    "ln": "lane",
    "dr": "drive",
    "apt": "apartment",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_DROPPED = regex.compile(r"[\u0300-\u036f'’]")
_LONGEST_VALUE, _MOST_WORDS, _MOST_ATTRIBUTES = 200, 24, 64
"""Whatever is past these is not read, so that one comparison has a bounded cost."""


@dataclass(frozen=True, slots=True)
class Profile:
    """What is known of one person. Attributes may have any keys, and two people need not use the same."""

    person: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    last_seen: datetime | None = None
    topics: Collection[str] = ()
    """Words from what they last talked about."""


class Traits(NamedTuple):
    person: str
    name: tuple[str, ...]
    birth: str
    """Year, month and day as eight digits, where the date could be read."""
    place: tuple[str, ...]
    contact: tuple[str, ...]
    other: dict[str, str]
    topic: tuple[str, ...]
    seen: float | None


def traits_of(profile: Profile) -> Traits:
    found: dict[Role, list[str]] = {"name": [], "birth": [], "place": [], "contact": []}
    other: dict[str, str] = {}
    for key, raw in list(profile.attributes.items())[:_MOST_ATTRIBUTES]:
        value = _fold(str(raw)[:_LONGEST_VALUE])
        if _UNKNOWN.fullmatch(value):
            continue
        label, role = _read_key(key)
        if role == "other":
            other[label] = "".join(_WORD.findall(value))
        else:
            found[role].append(value)
    seen = profile.last_seen
    topics = [profile.topics] if isinstance(profile.topics, str) else profile.topics
    return Traits(
        profile.person,
        tuple(_NICKNAMES.get(word, word) for word in _words(found["name"]) if word not in _TITLES),
        _date(" ".join(found["birth"])),
        tuple(_STREET_WORDS.get(word, word) for word in _words(found["place"])),
        tuple(map(_contact, found["contact"])),
        other,
        _words([_fold(topic) for topic in topics]),
        seen.replace(tzinfo=seen.tzinfo or UTC).timestamp() if seen else None,
    )


@erasable_cache(1024)
def _read_key(key: str) -> tuple[str, Role]:
    label = " ".join(_WORD.findall(_fold(regex.sub(r"(?<=\p{Ll})(?=\p{Lu})", " ", key))))
    return label, next((role for role, pattern in _ROLE_OF_KEY if regex.search(pattern, label)), "other")


def _fold(text: str) -> str:
    """In lower case, without accents and apostrophes. The marks of Indic scripts are letters, and stay."""
    if text.isascii():
        return text.lower().replace("'", "")
    return unicodedata.normalize("NFC", _DROPPED.sub("", unicodedata.normalize("NFKD", text.casefold())))


def _words(values: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_WORD.findall(" ".join(values))))[:_MOST_WORDS]


def _contact(value: str) -> str:
    digits = regex.sub(r"\D", "", value)
    # The last nine digits are the same with or without a country code.
    return digits[-9:] if len(digits) >= 7 and "@" not in value else value.strip()


def _date(text: str) -> str:
    """A date that is written day first, or month first, comes out alike or with the two swapped."""
    numbers = regex.findall("[0-9]+", regex.sub(r"t?\d\d:\d\d.*", "", text))
    if len(numbers) == 1 and len(digits := numbers[0]) == 8:
        year_last = digits[4:6] in ("19", "20") and digits[:2] <= "31"
        numbers = (
            [digits[:2], digits[2:4], digits[4:]] if year_last else [digits[:4], digits[4:6], digits[6:]]
        )
    years = [number for number in numbers if len(number) == 4]
    rest = [str(month) for month, name in enumerate(_MONTHS, 1) if name in text]
    rest += [number for number in numbers if len(number) <= 2]
    if len(years) != 1 or len(rest) != 2:
        return "".join(_WORD.findall(text))
    if int(rest[0]) > 12:
        rest.reverse()
    return f"{years[0]}{rest[0]:0>2}{rest[1]:0>2}"
