"""Text as search terms, in any script."""

import threading
import unicodedata

import regex
import Stemmer

from muninn.text.folding import fold
from muninn.text.vocabulary import IRREGULAR, STOP_CHARACTERS, STOP_WORDS, TOPICS

STEMMER_VERSION: str = Stemmer.version()

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
_WORD = regex.compile(
    rf"(?P<run>{_UNSPACED}+)|(?P<word>[a-z](?:\+\+|#)(?!\w)|{_LETTER}+)(?:'(?:s|t|d|m|re|ve|ll)\b)?"
    r"|(?P<word>[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+|\p{So})",
    regex.VERSION1,
)
_AS_WRITTEN = regex.compile(rf"(?=({_UNSPACED}{{1,2}}))|({_LETTER}+|\d+)", regex.VERSION1)
_CHARACTER = regex.compile(r".\p{M}*")
_WORD_BY_ITSELF = regex.compile(r"[\p{Han}\p{Hangul}]")
_ARTICLE = regex.compile(r"^(?:[وبفك]?ال|لل)(?=..)")
_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "DEVANAGARI": "hindi", "TAMIL": "tamil"}
"""The stemmer for each script but the Latin, which gets the English one."""
_SUFFIXING = regex.compile(
    r"[\p{Bengali}\p{Gujarati}\p{Oriya}\p{Telugu}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Georgian}\p{Armenian}]"
)
"""Scripts with no stemmer, in which "in", "to" and "of" are endings of the word."""
_LAST_VOWEL = regex.compile(r"(?<=...)[\p{M}აეი]$")
_PARTICLES = regex.compile(r"(?:[והבלמשכ]{1,3}|[وف]?[بلك]|[وف]|[በለየከ])(?=...)")
"""What Hebrew, Arabic and Amharic write onto the start of a word."""
_SHORTEST_STEM, _LONGEST_ENDING = 3, 8
"""In a script with no stemmer, a word is found by its beginnings.

These bound how short they get, and how many there are.
"""
_LONGEST_STEMMED = 40
"""A longer word is a code or a blob, and is kept as it is."""
_local = threading.local()


def words(folded: str) -> list[str]:
    """The words of a folded text. A script without spaces gives each pair of adjacent characters."""
    found: list[str] = []
    for run, word in _WORD.findall(folded):
        if word:
            found.append(word.replace(",", ""))
            continue
        characters = _CHARACTER.findall(run)
        found += map(str.__add__, characters, characters[1:])
        found += characters if len(characters) == 1 else _WORD_BY_ITSELF.findall(run)
    return found


def is_stop_word(word: str) -> bool:
    if len(word) == 2 and not STOP_CHARACTERS.isdisjoint(word):
        return bool(_WORD_BY_ITSELF.search(word))
    return word in STOP_WORDS


def topics_of(word: str) -> list[str]:
    """The other words that a word should be found by: more general ones, and what it may be a form of."""
    if _SUFFIXING.match(word) and len(word) <= _LONGEST_STEMMED:
        return [word[:end] for end in range(max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM), len(word))]
    if particles := _PARTICLES.match(word):
        return [word[start + 1 :] for start in range(particles.end())]
    return [topic for topic, told_with in TOPICS.items() if word in told_with]


def stem(word: str) -> str:
    """The term that a word shares with its other forms."""
    language = (
        "english" if word.isascii() else _LANGUAGES.get(unicodedata.name(word[0], "").partition(" ")[0])
    )
    if language is None or len(word) > _LONGEST_STEMMED:
        return _LAST_VOWEL.sub("", word) if _SUFFIXING.match(word) else _ARTICLE.sub("", word)
    stemmers = vars(_local)  # A stemmer has state, so threads cannot share one.
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return str(stemmers[language].stemWord(IRREGULAR.get(word, word)))


def stems_of(text: str) -> list[str]:
    """Those of a text's words that are no stop words, in order."""
    return [stem(word) for word in words(fold(text)) if not is_stop_word(word)]


def matching_words(query: str, text: str) -> tuple[str, ...]:
    """The words of `text` that the query's words would find, each once, and spelled as they are there."""
    asked = set(stems_of(query))

    def matches(written: str) -> bool:
        whole = [word for word in words(fold(written))[:1] if not is_stop_word(word)]
        return any(stem(form) in asked for word in whole for form in (word, *topics_of(word)))

    return tuple(filter(matches, dict.fromkeys(pair or word for pair, word in _AS_WRITTEN.findall(text))))
