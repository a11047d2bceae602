"""A text as the index sees it: keys, which are 63-bit hashes of its terms and identifiers, and cues."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from muninn.model.caches import erasable_cache
from muninn.text.identifiers import find_identifiers, find_inner_identifiers, find_letter_codes
from muninn.text.terms import (
    Cue,
    asks_unmarked,
    cues_of,
    fold,
    is_stop_word,
    plain_wording,
    stem,
    topics_of,
    words,
)

VERSION = 9
"""Raise it with any change to the keys or cues of a text, or to a segment's layout. Checkpoints then rebuild."""

WHOLE = 2

_LONGEST_CACHED = 32


class Analysis(NamedTuple):
    terms: list[int]
    """The key of every word, in order."""
    content: list[int]
    """The same, without stop words."""
    topics: list[int]
    """The terms that its words imply."""
    cues: int


def key_of(text: str, kind: str = "term") -> int:
    """A positive hash that is the same in every process. Kinds do not collide."""
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8, person=kind.encode()).digest()
    return int.from_bytes(digest) >> 2


def digest_of(text: str) -> int:
    """The key of a whole text, which its copies share however they are typed."""
    return key_of(plain_wording(text), "text")


def analyse(folded: str) -> Analysis:
    found = _join(
        _cached_chunk(chunk) if len(chunk) <= _LONGEST_CACHED else _chunk(chunk) for chunk in folded.split()
    )
    return found._replace(cues=found.cues | Cue.QUESTION) if asks_unmarked(folded) else found


ANY_CODE, LETTER_CODE = key_of("", "code"), key_of("", "family")
"""The key of every text that has a strict identifier, and the family of the codes that have no digit."""


def identifier_keys(text: str, folded: str) -> dict[int, int]:
    """The keys of a text's identifiers and their families, each with `WHOLE`, or 1 if it is inside another."""
    whole = find_identifiers(folded)
    inner = find_inner_identifiers(folded) if whole else []
    keys = {ANY_CODE: 1, LETTER_CODE: 1} if find_letter_codes(text) else {}
    keys |= {ANY_CODE: 1} if any(one.strict for one in whole) else {}
    keys |= {key_of(one.key, "identifier"): 1 for one in inner}
    keys |= {key_of(one.key, "identifier"): WHOLE for one in whole}
    return keys | {key_of(family, "family"): 1 for family in {one.family for one in whole + inner} if family}


def name_keys(name: str) -> list[int]:
    """The terms by which a query names a speaker. One character of an unspaced name is not enough."""
    parts = [word for word in words(fold(name)) if not is_stop_word(word)]
    return [key_of(stem(word)) for word in parts if len(word) > 1 or word.isascii() or len(parts) == 1]


def terms_of_chunk(chunk: str) -> list[int]:
    """Those of a run of text with no space, less stop words."""
    return _cached_terms(chunk) if len(chunk) <= _LONGEST_CACHED else _terms(chunk)


def _terms(chunk: str) -> list[int]:
    return analyse(fold(chunk)).content


def _join(parts: Iterable[Analysis]) -> Analysis:
    terms: list[int] = []
    content: list[int] = []
    topics: list[int] = []
    cues = 0
    for more_terms, more_content, more_topics, more_cues in parts:
        terms += more_terms
        content += more_content
        topics += more_topics
        cues |= more_cues
    return Analysis(terms, content, topics, cues)


def _word(word: str) -> Analysis:
    key = key_of(stem(word))
    topics = [key_of(stem(topic)) for topic in topics_of(word)]
    return Analysis([key], [] if is_stop_word(word) else [key], topics, cues_of(word))


def _chunk(chunk: str) -> Analysis:
    found = _join(
        _cached_word(word) if len(word) <= _LONGEST_CACHED else _word(word) for word in words(chunk)
    )
    return found._replace(cues=found.cues | Cue.QUESTION) if "?" in chunk or "؟" in chunk else found


_cached_word = erasable_cache(1 << 14)(_word)
_cached_chunk = erasable_cache(1 << 14)(_chunk)
_cached_terms = erasable_cache(1 << 12)(_terms)
