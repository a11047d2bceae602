"""The pattern of each way to write a date in English, and the days that it means.

Each rule names the words that it cannot match without, so a text with none of them runs no pattern.
"""

import re
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from muninn.model.caches import deferred
from muninn.text.dates.words import (
    COUNT,
    DAY,
    DIRECTION,
    DIRECTIONS,
    MONTH,
    MONTHS,
    NAMED,
    NEAR_DAYS,
    NTH,
    NUMBER_NAMES,
    OF_YEAR,
    PREPOSITION,
    QUARTERS,
    SEASONS,
    SHAPE,
    SHORT_WEEKDAYS,
    THROUGH,
    UNIT,
    UNIT_DAYS,
    UNIT_MONTHS,
    WEEKDAYS,
    YEAR,
    Days,
    any_of,
    calendar_unit,
    count_of,
    months_from,
    shifted,
)

_Match = re.Match[str]
_Resolver = Callable[[_Match, date], Days | None]

_TENSE = deferred(
    re.compile,
    r"\b(?:(?P<past>did|was|were|had|went|got|took|saw|met|said|told|made|came|left|bought|began|since"
    r"|(?!need|planned|scheduled|booked|excited|supposed|expected)[a-z]{2,20}ed)"
    r"|will|ll|shall|going to|gonna|due|upcoming|coming|planning|planned|scheduled|until|deadline"
    r"|(?:am|'m|'re) [a-z]{2,20}ing)\b",
)
_AFTER_PREPOSITION = deferred(re.compile, rf"\b(?:{PREPOSITION})[ -]$")
_AFTER_DETERMINER = deferred(re.compile, r"\b(?:the|my|your|his|her|its|our|their|every|each|a|any) $")
_AFTER_CUE = deferred(
    re.compile, r"\b(?:in|since|during|until|till|before|after|circa|year|early|late|mid)[ -]$"
)
_AFTER_WEAK_CUE = deferred(re.compile, r"\b(?:from|by|for|between|around|through|the|my|our|his|her|their) $")
_COUNTED = deferred(
    re.compile,
    r"[ -](?!(?:was|has|his|this|plus|does|its|yes|taxes)\b)(?:[a-z]{2,20}s|ms|[kmg]b|km|kg|px|people|usd)\b",
)


def _follows(pattern: re.Pattern[str], match: _Match) -> bool:
    return pattern.search(match.string, max(0, match.start() - 10), match.start()) is not None


def _tense(match: _Match) -> int:
    """-1 if the words before a date in its sentence look back, 1 if they look ahead, and 0 if they don't say."""
    before = re.split(r"[.?!;] ", match.string[max(0, match.start() - 80) : match.start()])[-1]
    cues = [cue["past"] is not None for cue in _TENSE.finditer(before)]
    if not cues:
        return 0
    return -1 if cues[-1] or "did " in before else 1


def _in_year(match: _Match, today: date, period: Callable[[int], Days], lead: int = 0) -> Days:
    """`period` in the stated year, or as the tense says, or the last to start within `lead` days."""
    if match["year"]:
        return period(int(match["year"]))
    if match["which"]:
        return period(today.year + DIRECTIONS[match["which"]])
    periods = []
    for year in range(today.year - 4, today.year + 5):
        try:
            periods.append(period(year))
        except ValueError:  # 29 February
            continue
    tense = _tense(match)
    if tense > 0:
        return min(days for days in periods if days[1] > today)
    return max(days for days in periods if days[0] <= today + (0 if tense else lead) * DAY)


def _day_of_month(match: _Match, today: date) -> Days | None:
    # "these 2 may fail" and "5 march in line" are verbs.
    plain = not (match["year"] or match["nth"] or match.start("month") < match.start("day"))
    if plain and match["month"] in ("may", "march", "mar") and _VERB_GOES_ON.match(match.string, match.end()):
        return None
    month, first = MONTHS[match["month"]], int(match["day"])
    last = max(first, int(match["last"] or 0))
    return _in_year(match, today, lambda year: (date(year, month, first), date(year, month, last) + DAY), 120)


_VERB_GOES_ON = deferred(
    re.compile,
    r" (?!(?:at|and|or|to|in|on|for|with|until|through|by|from|when|i|we|he|she|they|is|was|the|but|so)\b)[a-z]",
)


def _named(name: str) -> Callable[[int], Days]:
    first = MONTHS.get(name) or SEASONS.get(name) or QUARTERS[name]
    return lambda year: months_from(year, first, 1 if name in MONTHS else 3)


def _named_period(match: _Match, today: date) -> Days | None:
    name = match["name"]
    if match["year"] and name == "winter":
        return _named(name)(int(match["year"]) - 1)
    if not (match["year"] or match["which"]):
        spelled_out = len(name) > 3 or name not in ("jan", "mar", "jun")
        if name not in MONTHS or not spelled_out or not _follows(_AFTER_PREPOSITION, match):
            return None
    return _in_year(match, today, _named(name))


def _season(match: _Match, today: date) -> Days:
    return _in_year(match, today, _named(match["name"]))


def _directed_period(match: _Match, today: date) -> Days | None:
    """ "Last March" is the latest that is over, "next March" the first to come, "this March" the nearest."""
    name, direction = match["name"], DIRECTIONS[match["direction"]]
    if _follows(_AFTER_DETERMINER, match) or (
        name == "may" and match["direction"] == "this" and _VERB_GOES_ON.match(match.string, match.end())
    ):
        return None
    periods = [_named(name)(today.year + step) for step in (-2, -1, 0, 1)]
    if direction < 0:
        return max(days for days in periods if days[1] <= today)
    if direction > 0:
        return min(days for days in periods if days[0] > today)
    return periods[1] if name == "winter" and today.month < 6 else periods[2]


def _weekday(match: _Match, today: date) -> Days | None:
    word, name = match["direction"], match["name"]
    if _follows(_AFTER_DETERMINER, match) or (name in SHORT_WEEKDAYS and word not in ("last", "next")):
        return None
    weekday = (WEEKDAYS | SHORT_WEEKDAYS)[name]
    if match["which"]:
        ahead = 7 * DIRECTIONS[match["which"]] + weekday - today.weekday()
    elif word == "this":
        ahead = weekday - today.weekday()
        ahead += 7 if ahead < 0 and _tense(match) >= 0 else 0
    elif (DIRECTIONS[word] if word else _tense(match)) > 0:
        ahead = (weekday - today.weekday()) % 7 or 7
    else:
        ahead = -((today.weekday() - weekday) % 7 or (7 if word else 0))
    return calendar_unit("day", today, ahead)


def _directed_unit(match: _Match, today: date) -> Days | None:
    if _follows(_AFTER_DETERMINER, match):  # "my last year at school", "the next week"
        return None
    return calendar_unit(match["unit"], today, DIRECTIONS[match["direction"]])


def _rolling(match: _Match, today: date) -> Days | None:
    if not match["count"] and (match["way"] == "next" or match["unit"] in ("day", "night")):
        return None
    if match["unit"] == "weekend" and not match["count"]:
        return calendar_unit("weekend", today, 1 if match["way"] == "coming" else -1)
    most = count_of(match["count"])[1]
    if match["way"] in ("next", "coming"):
        return today, shifted(today, match["unit"], most) + DAY
    return shifted(today, match["unit"], -most), today + DAY


def _ago(match: _Match, today: date) -> Days:
    least, most = count_of(match["count"])
    return calendar_unit(match["unit"], today, -most)[0], calendar_unit(match["unit"], today, -least)[1]


def _ahead(match: _Match, today: date) -> Days | None:
    if match[0].startswith("in ") and _tense(match) < 0:  # "I read it in two days" is a duration.
        return None
    least, most = count_of(match["count"])
    return calendar_unit(match["unit"], today, least)[0], calendar_unit(match["unit"], today, most)[1]


def _iso(match: _Match, today: date) -> Days:
    return calendar_unit("day", date(int(match["year"]), int(match["month"]), int(match["day"])), 0)


def _numeric(match: _Match, today: date) -> Days | None:
    month, day = sorted((int(match["one"]), int(match["other"])))
    if day <= 12 and day != month:
        return None
    return calendar_unit("day", date(int(match["year"]), month, day), 0)


def _year(match: _Match, today: date) -> Days | None:
    """Four digits are a year only after a word that leads to one, and when they count nothing."""
    year = int(match["year"])
    last = int(match["last"] or year)
    likely = 1950 <= year <= today.year + 10 and year != 2000
    cued = _follows(_AFTER_CUE, match) or (likely and _follows(_AFTER_WEAK_CUE, match))
    if not cued or last < year or _COUNTED.match(match.string, match.end()):
        return None
    return date(year, 1, 1), date(last + 1, 1, 1)


class _Rule(NamedTuple):
    needs: frozenset[bytes]
    pattern: re.Pattern[str]
    resolve: _Resolver


def _rule(needs: str, pattern: str, resolve: _Resolver) -> _Rule:
    shapes = needs.encode().translate(SHAPE).split()
    return _Rule(
        frozenset(shapes), deferred(re.compile, rf"\b(?<![$#/_.])(?<!\w-(?=\d{{4}}-)){pattern}"), resolve
    )


_NAMES = any_of(MONTHS, SEASONS, QUARTERS)
_UNITS = " ".join(f"{unit} {unit}s" for unit in UNIT_DAYS | UNIT_MONTHS)
RULES = (
    _rule("9999", r"(?P<year>[12]\d{3})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?![-/.]?\d)", _iso),
    _rule("9999", rf"(?P<one>\d\d?)([-/.])(?P<other>\d\d?)\2{YEAR}", _numeric),
    _rule(
        "9999",
        r"(?P<year>(?:1[5-9]|2[01])\d\d)\b" rf"(?:{THROUGH}(?P<last>(?:19|20)\d\d)\b)?(?![-/.,:]\d| ?%)",
        _year,
    ),
    _rule("9999s", r"(?<=the )(?P<year>(?:19|20)\d0)s\b", lambda m, _: months_from(int(m["year"]), 1, 120)),
    _rule(
        any_of(MONTHS),
        rf"(?<!:)(?P<day>\d\d?)(?P<nth>st|nd|rd|th)?(?:{THROUGH}(?P<last>\d\d?){NTH})?(?: of |[ -]){MONTH}"
        rf"(?:-(?=\d{{4}}))?{OF_YEAR}?",
        _day_of_month,
    ),
    _rule(
        any_of(MONTHS),
        rf"{MONTH}\.? (?:the )?(?P<day>\d\d?)(?P<nth>st|nd|rd|th)?\b(?![:.]\d|%)"
        rf"(?:{THROUGH}(?P<last>\d\d?){NTH}(?![:.]\d| ?[ap]m))?{OF_YEAR}?",
        _day_of_month,
    ),
    _rule(_NAMES, rf"{NAMED}{OF_YEAR}?", _named_period),
    _rule(any_of(SEASONS), rf"(?:in|during|over) the (?P<name>{any_of(SEASONS)})\b{OF_YEAR}?", _season),
    _rule(_NAMES, rf"{DIRECTION} {NAMED}(?!,? \d)", _directed_period),
    _rule(
        any_of(WEEKDAYS, SHORT_WEEKDAYS),
        rf"(?:{DIRECTION} )?(?P<name>{any_of(WEEKDAYS, SHORT_WEEKDAYS)})\b"
        r"(?: (?:of )?(?P<which>last|this|next) week\b)?",
        _weekday,
    ),
    _rule(
        "yesterday night today tonight morning afternoon evening tomorrow",
        rf"(?<!the )(?:{any_of(NEAR_DAYS)})\b",
        lambda m, today: calendar_unit("day", today, NEAR_DAYS[m[0]]),
    ),
    _rule("other", r"the other (?:day|night)\b", lambda _, today: (today - 7 * DAY, today)),
    _rule(_UNITS, rf"{DIRECTION} (?P<unit>weekend|week|month|quarter|year)\b", _directed_unit),
    _rule(
        _UNITS, r"(?:over|during) the weekend\b", lambda m, t: calendar_unit("weekend", t, -(_tense(m) <= 0))
    ),
    _rule(
        _UNITS,
        r"the (?P<unit>weekend|week|month|year) before last\b",
        lambda m, t: calendar_unit(m["unit"], t, -2),
    ),
    _rule(
        _UNITS,
        rf"(?:the |(?=\w+ (?:\d|few|couple|{NUMBER_NAMES.replace(' ', '|')})))(?P<way>last|past|next|coming)"
        rf" (?:{COUNT} )?{UNIT}(?! (?:of|before)\b)",
        _rolling,
    ),
    _rule("ago back", rf"{COUNT} {UNIT} (?:ago|back)\b", _ago),
    _rule(
        "ago", r"(?:an?|\d\d?|few|two|three) (?:minute|hour)s? ago\b", lambda _, t: calendar_unit("day", t, 0)
    ),
    _rule(_UNITS, rf"(?:in (?!a day)|(?=[\w ]{{5,30}} from now)){COUNT} {UNIT}(?: from now)?", _ahead),
)
TRIGGERS = frozenset[bytes]().union(*(rule.needs for rule in RULES))
