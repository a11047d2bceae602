"""Reading free-form attributes into the traits that are compared."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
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


# How surprising it is that two people share a value.


Feature = tuple[Role, str]

_USUAL_SHARE: dict[Role, float] = {
    "name": 1 / 56,
    "birth": 1 / 10_000,
    "place": 1 / 16,
    "contact": 1 / 100_000,
    "other": 1 / 2,
    "topic": 1 / 4,
}
"""The share of people who have a given value, as assumed before any are counted."""
_CODE_SHARE = 1 / 2000
"""The same for a code such as an order number."""
_ASSUMED_PEOPLE = 100
"""How many counted people weigh as much as the assumption."""
_LEAST_PEOPLE = 1000
"""Few profiles do not make a coincidence rare: the people who might write in are many more."""


def features_of(traits: Traits) -> Iterator[Feature]:
    yield from (("name", word) for word in traits.name)
    yield from (("place", word) for word in traits.place)
    yield from (("contact", value) for value in traits.contact)
    yield from (("other", f"{key}={value}") for key, value in traits.other.items())
    yield from (("topic", word) for word in traits.topic)
    if traits.birth:
        yield "birth", traits.birth


class Population:
    """Counts of the values among some people. All weights are in bits: one bit doubles the odds."""

    def __init__(self, people: Iterable[Traits] = ()) -> None:
        """A person who has several profiles counts once for each value."""
        by_person: dict[str, list[Traits]] = {}
        for traits in people:
            by_person.setdefault(traits.person, []).append(traits)
        self._counts = Counter[Feature]()
        self._names = Counter[frozenset[str]]()
        for own in by_person.values():
            self._counts.update({feature for traits in own for feature in features_of(traits)})
            self._names.update({frozenset(traits.name) for traits in own})
        self._size = len(by_person)
        self.doubt = math.log2(max(self._size, _LEAST_PEOPLE))
        """The evidence that brings two people picked at random to even odds."""

    def bits(self, role: Role, value: str) -> float:
        others = max(self._counts.get((role, value), 0) - 2, 0)
        share = (others + _ASSUMED_PEOPLE * _usual_share(role, value)) / (self._size + _ASSUMED_PEOPLE)
        return -math.log2(share)

    def namesakes(self, name: tuple[str, ...]) -> int:
        """How many have just this name."""
        return self._names[frozenset(name)]


def _usual_share(role: Role, value: str) -> float:
    if role == "name" and value >= "\u3040" and len(value) > 1:
        return _USUAL_SHARE[role] ** 2  # A Chinese, Japanese or Korean full name is one word.
    if role in ("other", "topic") and sum(map(str.isdigit, value.rpartition("=")[2])) >= (
        6 if role == "other" else 4
    ):
        return _CODE_SHARE
    return _USUAL_SHARE[role]
