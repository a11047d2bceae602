"""Months that a question names in another language than English, by Arrow's locale data."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import regex

from muninn.model.caches import deferred
from muninn.text.dates.words import MONTH_NAMES


class _Grammar(NamedTuple):
    """How a language says "in May". Many month names are also people's names or common words."""

    prepositions: str
    """One of these must come before the name. Empty if the name is unmistakable by itself."""
    listed_ending: str = ""
    """A pattern for the case ending that the name has in the locale data."""
    endings: str = ""
    """A pattern for the endings that it may have in a sentence."""


_LANGUAGES = {
    "de": _Grammar("im seit vom ab anfang mitte ende letzten"),
    "nl": _Grammar("in sinds afgelopen"),
    "sv": _Grammar("i sedan"),
    "da": _Grammar("i siden"),
    "nb": _Grammar("i siden"),
    "fr": _Grammar("en de depuis"),
    "es": _Grammar("en de desde"),
    "pt": _Grammar("em de desde"),
    "it": _Grammar("a ad in di da"),
    "ro": _Grammar("în din"),
    "id": _Grammar("bulan pada sejak"),
    "pl": _Grammar("w we od", "i?e[ńc]|y", "[nc]?i?[ua]|ym|ego"),
    "ru": _Grammar("в за с начале конце", "[ая]", "[аеяйь]?"),
    "uk": _Grammar("в у з", "я|а|ого", "і|я|а|ому|ого"),
    "el": _Grammar("τον το", "ου", "ο"),
    "tr": _Grammar("", "", "'?[dt][ae]| ayında"),
    "ar": _Grammar("في شهر منذ"),
    "he": _Grammar(""),
    "hi": _Grammar(""),
    "ko": _Grammar("", "", r"\w*"),
    "vi": _Grammar(""),
}
_PREFIXES = {"he": "ב"}
"""Hebrew writes its preposition onto the word."""
_WORD = deferred(regex.compile, r"\w+")
_YEAR = r"(?: (?:de |del )?(?P<year>[12]\d{3})\b)?"
_PREPOSITIONS = {code: frozenset(grammar.prepositions.split()) for code, grammar in _LANGUAGES.items()}


def months_in_english(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the English wording of each month that the text names."""
    words = set(_WORD.findall(text.lower()))
    for code, prepositions in _PREPOSITIONS.items():
        if words & prepositions or (not prepositions and not text.isascii()):
            for match in _pattern(code).finditer(text):
                month = next(name for name in MONTH_NAMES if match[name])
                yield *match.span(), f"in {month} {match['year'] or ''}"


@cache
def _pattern(code: str) -> regex.Pattern[str]:
    from arrow.locales import get_locale

    grammar = _LANGUAGES[code]
    stems = {
        month: regex.sub(f"(?:{grammar.listed_ending})$", "", name.strip())
        for month, name in zip(MONTH_NAMES, get_locale(code).month_names[1:], strict=True)
    }
    # The longest come first, since one name may be the start of another.
    names = "|".join(f"(?P<{month}>{stems[month]})" for month in sorted(stems, key=lambda m: -len(stems[m])))
    before = (
        f"(?:{grammar.prepositions.replace(' ', '|')}) " if grammar.prepositions else _PREFIXES.get(code, "")
    )
    return regex.compile(rf"\b{before}(?:{names})(?:{grammar.endings})\b{_YEAR}", regex.IGNORECASE)
