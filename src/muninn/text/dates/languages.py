"""Dates in other languages than English, put into the English words that the rules resolve.

Chinese and Japanese have rules of their own. Other languages have only the names of their months.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import regex

from muninn.model.caches import deferred
from muninn.text.dates.words import MONTH_NAMES

_WEEKDAYS = {"一": "mon", "二": "tues", "三": "wednes", "四": "thurs", "五": "fri", "六": "satur"}
_WAYS = {"上": "last", "去": "last", "昨": "last", "先": "last", "下": "next", "明": "next", "来": "next"}
_UNITS = {"天": "day", "日": "day", "月": "month", "年": "year", "末": "weekend"}
_DAYS = {
    "大前天": "3 days ago",
    "前天 一昨日": "the day before yesterday",
    "昨天 昨晚 昨日": "yesterday",
    "今天 今晚 今早 今日": "today",
    "明天 明晚 明早 明日": "tomorrow",
    "后天 後天 明後日": "the day after tomorrow",
    "前年": "2 years ago",
}
_NEAR = {word: english for words, english in _DAYS.items() for word in words.split()}

_NUMERALS = "一二三四五六七八九十两兩"
_NUMBER = rf"(?<![\d{_NUMERALS}])(?:\d\d?|[{_NUMERALS}]{{1,3}})"
_YEAR = r"(?:(?<!\d)(?P<year>[12１２]\d{3})|(?P<way>[去昨今明来]))\s?年"
_WEEK = "(?:[周週]|星期|礼拜|禮拜)"


def _number(word: str) -> int:
    tens, ten, ones = word.replace("两", "二").replace("兩", "二").rpartition("十")
    if not ten:
        return int("".join(str(int(unicodedata.numeric(digit))) for digit in ones))
    return 10 * _number(tens or "1") + _number(ones or "0")


def _calendar(match: re.Match[str]) -> str:
    year = str(int(match["year"])) if match["year"] else f"{_way(match)} year" if match["way"] else ""
    if not match.groupdict().get("month"):
        return f"in {year}"
    if not 1 <= (month := _number(match["month"])) <= len(MONTH_NAMES):
        return ""
    return f"in {MONTH_NAMES[month - 1]} {_number(match['day']) if match['day'] else ''} {year}".replace(
        "  ", " "
    )


def _way(match: re.Match[str]) -> str:
    return _WAYS.get(match["way"], "this")


def _unit(match: re.Match[str]) -> str:
    return _UNITS.get(match[0].rstrip("前以之")[-1], "week")


_RULES: dict[str, Callable[[re.Match[str]], str]] = {
    rf"(?:{_YEAR}的?\s?)?(?P<month>{_NUMBER})\s?月(?:\s?(?P<day>{_NUMBER})\s?[日号號])?": _calendar,
    _YEAR: _calendar,
    rf"(?P<count>{_NUMBER})(?:天|日|[个個ヶか]月|年|[个個]?{_WEEK}間?)[以之]?前": (
        lambda match: f"{_number(match['count'])} {_unit(match)}s ago"
    ),
    rf"(?<![以之目提])(?:{'|'.join(_NEAR)})": lambda match: _NEAR[match[0]],
    rf"(?<![晚早马馬一])(?P<way>[上下这這本])[个個]?{_WEEK}(?P<day>[一二三四五六日天])": (
        lambda match: f"{_WEEKDAYS.get(match['day'], 'sun')}day {_way(match)} week"
    ),
    rf"(?<![晚早马馬一])(?P<way>[上下这這本先今来])[个個]?(?:{_WEEK}末?|月)(?![亮饼光围边])": (
        lambda match: f"{_way(match)} {_unit(match)}"
    ),
}
_PATTERNS = [(deferred(re.compile, pattern), english) for pattern, english in _RULES.items()]
_TRIGGER = deferred(re.compile, "[年月日天周週期拜晚早]")


def in_english(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, the end and the English of each date. Of two that overlap, the earlier rule's is kept."""
    taken: set[int] = set()
    for pattern, english in _PATTERNS if _TRIGGER.search(text) else ():
        for match in pattern.finditer(text):
            if taken.isdisjoint(span := range(*match.span())):
                taken.update(span)
                yield *match.span(), english(match)


# Months that a question names in another language than English, by Arrow's locale data.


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
_YEAR_AFTER_MONTH = r"(?: (?:de |del )?(?P<year>[12]\d{3})\b)?"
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
    return regex.compile(
        rf"\b{before}(?:{names})(?:{grammar.endings})\b{_YEAR_AFTER_MONTH}", regex.IGNORECASE
    )
