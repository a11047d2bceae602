"""Normal forms of names and phrases. Stored slots and keys are built from them: see docs/format.md before a change."""

import re
import unicodedata
from typing import NamedTuple

import regex

_ASCII_WORD = re.compile(r"(?:(?<!\S)\.)?[a-z]+(?:'[a-z]+)*(?:-$|[+#]*)|(?<![a-z0-9])-\d+|\d+|[$%@]")
_WORD = regex.compile(
    r"(?:(?<!\S)\.)?[\p{L}\p{M}]+(?:'\p{L}+)*(?:-$|[+#]*)|(?<![\p{L}\d])-\d+|\p{N}+|[\p{Sc}\p{So}%@]"
)
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_ARTICLES = frozenset({"a", "an", "the"})
_DETERMINERS = _ARTICLES | {"my", "our", "their", "his", "her", "your", "some", "any"}
_ENDINGS = {"ies": "y", "ie": "y", "sses": "ss", "ches": "ch", "che": "ch", "shes": "sh", "xes": "x"}
_ENDINGS |= {"oes": "o", "oe": "o", "ss": "ss", "us": "us", "s": ""}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = (
        _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
        .replace("’", "'")
        .replace("−", "-")
    )
    return _WORD.findall(unicodedata.normalize("NFC", plain))


def entity_key(name: str) -> str:
    """The normal form of a name, without case, Latin accents, punctuation or a leading "the".

    "KTR-5093" and "ktr5093" are one entity. Names that differ in a letter or a digit never are, and the marks of
    ".NET", "C#" and "B-" count as letters.
    """
    words = _words(name)
    if len(words) > 1 and words[0] == "the":
        del words[0]
    return " ".join(words) or name.strip()


def _singular(word: str) -> str:
    """One form for a noun's singular and plural, which need not be a word: "movie" and "movies" are "movy"."""
    if len(word) > 3 and word[-1] in "se" and word[-2] != "'":
        for ending, replacement in _ENDINGS.items():
            if word.endswith(ending):
                return word[: -len(ending)] + replacement
    return word


def _terms(phrase: str) -> list[str]:
    words = _words(phrase)
    # A last "a" is a letter, as in "vitamin A".
    return [_singular(word) for word in words[:-1] if word not in _DETERMINERS] + [
        *map(_singular, words[-1:])
    ]


def phrase_key(phrase: str) -> str:
    """The normal form of a common noun phrase: that of a name, without articles and plurals."""
    return " ".join(_terms(phrase)) or phrase.strip()


_NUMERALS = "no one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: str(count) for count, word in enumerate(_NUMERALS.split())}
_SAME_NOUNS = {"child": "kid", "children": "kid"}


_NAMING = re.compile(r" (?:named|called) ")


def given_name(phrase: str) -> str:
    """The "Rex" of "a dog named Rex", if there is one."""
    return "".join(_NAMING.split(phrase, maxsplit=1)[1:])


def counted(phrase: str) -> tuple[str, str]:
    """How many, if it says, and of what: "two children" is "2" and "kid", and "a dog named Rex" is a "dog"."""
    first, *rest = _terms(_NAMING.split(phrase, maxsplit=1)[0]) or [phrase.strip()]
    count = (first if first.isdecimal() else _COUNTS.get(first, "")) if rest else ""
    things = " ".join(rest if count else [first, *rest])
    return count, _SAME_NOUNS.get(things, things)


class Taste(NamedTuple):
    """What is liked. "Horror films at night" has the topic "horror", the medium "film" and the scope "at night"."""

    topic: str
    medium: str
    scope: str


_MEDIA = {
    _singular(word): medium
    for medium, words in {
        "book": "book novel writing story literature",
        "film": "film movie cinema",
        "music": "music song album",
        "place": "climate weather destination region place trip vacation holiday",
        "food": "food cuisine",
        "": "work stuff genre theme style acting voice performance topic subject role",
    }.items()
    for word in words.split()
}
_TASTE_LEAD = re.compile(
    r"(?:(?:idea|thought) of |(?:to be|being) (?:contacted|reached) (?:by|via|on) |to )?"
    r"(?:(?:(?:read|watch|eat|drink|visit|explor)(?:e|ing)?|listen(?:ing)? to|(?:travell?|go)(?:ing)? to)"
    r" (?:about )?(?!(?:in|at|on|with|for|when|out)\b))?"
    rf"(?:(?:\w+ (?=\w+ (?:about|by) ))?(?P<medium>{'|'.join(_MEDIA)}|author|actor|director|artist|band)"
    r" (?:about|by|from|of|on|to|with|like|set in|(?:focus|cent)\w+ (?:on|around)|dealing with|directed by"
    r"|featuring|starring|exploring|involving"
    r"|(?:that|which) (?:(?:\w+ ){1,3}(?:on|about|with|into|around)|are|explore|feature|involve)) )?"
)
_SCOPE_WORDS = _set("in at on for with without when while during after before as over than from")


def taste_of(phrase: str) -> Taste:
    terms = " ".join(_terms(phrase))
    lead = _TASTE_LEAD.match(terms)
    assert lead is not None  # Every part of the pattern is optional.
    words, medium = terms[lead.end() :].split(), _MEDIA.get(lead["medium"], "")
    cut = next((i for i, word in enumerate(words) if i and word in _SCOPE_WORDS), len(words))
    topic = words[:cut]
    while len(topic) > 1 and topic[-1] in _MEDIA:
        medium = _MEDIA[topic.pop()] or medium
    scope = words[cut:]
    if len(scope) == 2 and scope[0] == "in" and scope[1] in _MEDIA:  # "tragedy in books"
        medium, scope = _MEDIA[scope[1]], []
    for index, word in enumerate(topic):
        if word.endswith("'s"):  # "Ana's cooking" is a part of Ana.
            part = topic[index + 1 :]
            topic, scope = [*topic[:index], _singular(word[:-2])], ["of", *part, *scope] if part else scope
            break
    return Taste(" ".join(topic) or phrase.strip(), medium, " ".join(scope))


RIVALS = {
    phrase_key(option): choice
    for choice, options in {
        "theme": "dark mode, light mode",
        "seat": "window seat, aisle seat, middle seat",
        "indent": "tabs, spaces",
        "units": "metric, imperial, metric units, imperial units",
        "temperature": "celsius, fahrenheit",
        "contact": "email, phone, phone calls, calls, sms, texts, text messages, whatsapp",
        "answers": "short answers, brief answers, concise answers, long answers, detailed answers",
        "meetings": "morning meetings, afternoon meetings, evening meetings",
    }.items()
    for option in options.split(", ")
}
"""Topics of which one prefers a single one at a time, and the choice that they belong to."""


class Matter(NamedTuple):
    """What an intent, an issue or a resolution is about."""

    reference: str
    """The number of an order, a ticket or the like, if it names one."""
    kind: str
    """What that number numbers, if it says."""
    thing: str
    remedy: str
    action: str
    """The verb of "to buy a bike"."""


_REFERENCE = re.compile(
    r"\b(?P<kind>order|ticket|invoice|booking|reservation|case|claim|issue|bug|shipment|parcel|package|flight"
    r"|account|policy|request|transaction|payment|room|incident)(?: (?:number|no\.?|id))?[ :]{1,2}#?"
    r"(?P<numbered>[a-z]{1,6}-?\d[\w-]*|\d{2}[\w-]*|\d\b(?! [a-z]{3,}s\b))"
    r"|(?:#|\b(?=[a-z]{2,6}-?\d{3})|\bfor (?=\d{4,}\b)(?!(?:19|20)\d\d\b))(?P<bare>[a-z]{0,6}-?\d[\w-]*)"
)
_NUMBER = re.compile(r"\d+")
_REMEDIES = {
    word: remedy
    for remedy, words in {
        "refund": "refund refunded reimbursement reimbursed money",
        "replacement": "replacement replace replaced exchange exchanged",
        "repair": "repair repaired fix",
        "return": "return returned",
        "cancellation": "cancel cancellation cancelled canceled",
        "credit": "voucher compensation credit",
    }.items()
    for word in words.split()
}
_NO_THING = _set(
    "new full partial store back for of on about with to get be it another second this that issue problem trouble"
    " having am unable access open connect locked out into log sign charged overcharged twice receive received been"
)
_JOURNEYS = _set("trip holiday vacation")
_THING_ENDS = _set(
    "is are was were has have had does do did will keep kept isn't aren't wasn't hasn't haven't doesn't don't didn't"
    " won't can't cannot not never still stopped broke crashed failed arrived came work finally now got"
    " for in on at by from with before after because next last this tomorrow today yesterday soon again and"
)


def names_reference(text: str) -> bool:
    """Whether `text` holds a numbered order, ticket or the like."""
    return _NUMBER.search(text) is not None and _REFERENCE.search(text.lower()) is not None


def matter_of(phrase: str) -> Matter:
    reference = kind = action = remedy = ""
    if _NUMBER.search(phrase) and (found := _REFERENCE.search(unicodedata.normalize("NFKC", phrase).lower())):
        reference, kind = entity_key(found["numbered"] or found["bare"]), found["kind"] or ""
    terms = _terms(phrase)
    if len(terms) > 2 and terms[0] == "to":
        action, terms = terms[1], terms[2:]
    thing: list[str] = []
    ended = False
    for term, following in zip([action, *terms], [*terms, ""], strict=True):
        if term in _REMEDIES and following != "card" and (term != "money" or following == "back"):
            remedy = remedy or _REMEDIES[term]
        elif thing and term in _THING_ENDS:
            ended = True
        elif not ended and term != action and term not in _NO_THING and term not in _THING_ENDS:
            thing.append(term)
    if len(thing) > 1 and not _JOURNEYS.isdisjoint(thing):  # "A trip to Japan" is "to go to Japan".
        thing, action = [term for term in thing if term not in _JOURNEYS], action or "go"
    if not thing and not {"log", "sign"}.isdisjoint(terms):
        thing = ["login"]
    return Matter(reference, kind, " ".join(thing), remedy, action)


# Whether two short texts differ only by slips of the keyboard.


def within_slips(a: str, b: str, allowed: int) -> bool:
    """Whether two texts differ by at most `allowed` typos.

    A typo adds, drops or changes a character, or swaps two neighbours. It is quick for up to two.
    """
    if a == b:
        return True
    if not allowed or abs(len(a) - len(b)) > allowed:
        return False
    # Nearly all pairs end here: one slip leaves one end alone, and each takes away at most one character.
    if allowed == 1:
        end = min(len(a), len(b)) // 2 - 1
        if end > 0 and a[:end] != b[:end] and a[-end:] != b[-end:]:
            return False
    elif len(set(a).difference(b)) > allowed:
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    left = allowed - 1
    return (
        not (a and b)
        or within_slips(a[1:], b[1:], left)
        or within_slips(a[1:], b, left)
        or within_slips(a, b[1:], left)
        or (a[1::-1] == b[:2] and within_slips(a[2:], b[2:], left))
    )
