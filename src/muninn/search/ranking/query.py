"""Parsing a query: its terms, identifiers and dates, and the kind of answer that it wants."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import regex

from muninn.model.records import MessageRole
from muninn.model.times import micros
from muninn.search.analysis import LETTER_CODE, Analysis, analyse, key_of, terms_of_chunk
from muninn.search.indexing.corpus import Corpus
from muninn.text.dates import find_asked_dates
from muninn.text.identifiers import find_identifiers, find_letter_codes, with_snake_case
from muninn.text.requests import asks_about_past
from muninn.text.terms import Cue, fold, stem

_ASKS_FOR = {
    Cue.TIME: re.compile(
        r"^\W*when\b|\b(?:how long|wh(?:at|ich) (?:year|month|day|date|time))\b"
        r"|什么时候|何时|多久|哪一?[天年]|几[月号点]|いつ"
    ),
    Cue.NUMBER: re.compile(r"\bhow (?:many|much|old|far|often)\b|多少|几[个次岁]"),
}
_MOST_PERIODS = 16
"""Each costs a pass through the rows, and a pasted log may name thousands."""
_TOOK_PLACE = "happen talk discuss say tell ask chat"
_SPEECH_VERBS = "say said tell told write wrote written send sent mention post reply mail email message text"
_FILLER_WORDS = "show anything new news last latest lately recent recently"
_NAMES_SPEECH = re.compile(
    rf"\b(?:(?:{_SPEECH_VERBS.replace(' ', '|')})(?:s|ed)?|(?:anything|news|new) from)\b"
)
_OF_OTHERS_WORDS = re.compile(r"\b(?:i|we|you|about|to (?!me\b|us\b)\w+)\b")
_LATIN_LETTER = regex.compile(r"\p{Latin}")
_PAIR = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]{2}")
_OTHER_LETTER = regex.compile(r"[^\P{L}\p{Latin}]")
_ASKS_THE_ASSISTANT = re.compile(
    r"\b(?:you(?:'ve|'d| have| had)?(?: \w+ly)? (?:said|told|gave|wrote|made|sent|\w{3,}ed)|(?:did|have|had) you"
    r"|your (?:\w+ )?(?:advice|answer|explanation|recommendation|reply|response|suggestion)s?"
    r"|the (?:assistant|bot) (?:say|said|tell|told|give|gave|suggest|recommend)\w*)\b"
    r"|你(?:之前|以前|上次|曾经?)?(?:给我|跟我|向我)?(?:说|推荐|建议|告诉|提到)"
)


@dataclass(frozen=True, slots=True)
class Code:
    """An identifier, as keys."""

    key: int
    family: int
    strict: bool


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    now: datetime
    """Anchors the dates in the text, and recency."""
    analysis: Analysis
    terms: list[int]
    """Each once, and without stop words unless there is nothing else."""
    codes: list[Code]
    periods: list[tuple[int, int]]
    period_terms: list[int]
    """The terms that only point at a period, as in "what happened yesterday"."""
    cues: int
    asks_for: int
    """The cues that an answer is likely to have."""
    about: MessageRole | None
    """Whose words it asks about."""
    about_past: bool
    """Whether it asks how things were, so that an outdated memory may be its answer."""
    latin: bool
    """Most of it is in the Latin script."""
    only_codes: bool
    """It is nothing but strict identifiers."""


def parse(text: str, now: datetime) -> Query:
    folded = fold(with_snake_case(text))
    analysis = analyse(folded)
    identifiers = dict.fromkeys(find_identifiers(folded))
    strict = "".join(one.key for one in identifiers if one.strict)
    dates = find_asked_dates(text, now)
    codes = [
        Code(key_of(key, "identifier"), key_of(family or "none", "family"), s)
        for key, family, s in identifiers
    ]
    # The index has these as words.
    codes += [Code(key_of(stem(code)), LETTER_CODE, True) for code in find_letter_codes(text)]
    return Query(
        text=text,
        now=now,
        analysis=analysis,
        terms=terms_in(analysis),
        codes=codes,
        periods=[*dict.fromkeys((micros(date.since), micros(date.until)) for date in dates)][-_MOST_PERIODS:],
        period_terms=analyse(fold(" ".join([_TOOK_PLACE, *(text[d.start : d.end] for d in dates)]))).content
        if dates
        else [],
        cues=analysis.cues,
        asks_for=sum(cue for cue, pattern in _ASKS_FOR.items() if pattern.search(folded)),
        about="assistant"
        if _ASKS_THE_ASSISTANT.search(folded)
        else "user"
        if analysis.cues & Cue.SELF
        else None,
        about_past=asks_about_past(text),
        latin=folded.isascii() or 2 * len(_OTHER_LETTER.findall(folded)) < len(_LATIN_LETTER.findall(folded)),
        only_codes=bool(strict) and strict == "".join(filter(str.isalnum, folded)),
    )


def terms_in(analysis: Analysis) -> list[int]:
    return [*dict.fromkeys(analysis.content or analysis.terms)]


def asks_only_what_was_said(query: Query, other_terms: list[int]) -> bool:
    """Whether a query that names a speaker wants all that they said, as in "What did Ana write?".

    `other_terms` are its terms besides the name. "What did I write to Ana?" is about another speaker's words.
    """
    if query.periods or not _speech_terms().issuperset(other_terms):
        return False
    folded = fold(query.text)
    return bool(_NAMES_SPEECH.search(folded)) and not _OF_OTHERS_WORDS.search(folded)


@cache
def _speech_terms() -> frozenset[int]:
    return frozenset(analyse(f"{_SPEECH_VERBS} {_FILLER_WORDS}").terms)


def text_to_embed(corpus: Corpus, text: str) -> str:
    """The query, less the names of the corpus's speakers.

    People seldom say their own names, so with "Ana" in it a query is nearest to greetings addressed to Ana.
    The speaker signal stands in for the name.
    """
    if not any(index.speakers for index in corpus.indexes):
        return text
    return without_terms(text, lambda term: bool(corpus.speakers_named(term)))


def without_terms(text: str, unwanted: Callable[[int], bool]) -> str:
    """`text` less the words that are only unwanted terms, or all of it if no other term would be left."""
    if not text.isascii():
        text = _without_pairs(text, unwanted)
    chunks = [(chunk, terms_of_chunk(chunk)) for chunk in text.split()]
    kept = [(chunk, terms) for chunk, terms in chunks if not (terms and all(map(unwanted, terms)))]
    if len(kept) == len(chunks) or not any(terms for _, terms in kept):
        return text
    return " ".join(chunk for chunk, _ in kept)


def _without_pairs(text: str, unwanted: Callable[[int], bool]) -> str:
    """The same where words are not spaced, and terms are pairs of characters."""
    pairs = _PAIR.finditer(text, overlapped=True)
    cut = {at for pair in pairs if unwanted(key_of(fold(pair[0]))) for at in range(*pair.span())}
    left = " ".join("".join(" " if at in cut else letter for at, letter in enumerate(text)).split())
    return left if cut and analyse(fold(left)).content else text
