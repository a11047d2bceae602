"""Dates in English, Chinese and Japanese text, resolved from when and where it was said.

Each rule names the words that it cannot match without, so a text with none of them runs no pattern.
"""

import re
import string
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from muninn.text.han_dates import in_english
from muninn.text.patterns import deferred


class DateSpan(NamedTuple):
    """`text[start:end]` names the half-open period from `since` to `until`."""

    start: int
    end: int
    since: datetime
    until: datetime


_Days = tuple[date, date]
_Match = re.Match[str]
_Resolver = Callable[[_Match, date], _Days | None]
_DAY = timedelta(days=1)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
} | {"sept": 9}
_WEEKDAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
_WEEKDAYS = {name: number for number, name in enumerate(_WEEKDAY_NAMES.split())}
_SHORT_WEEKDAYS = {"mon": 0, "tue": 1, "tues": 1, "wed": 2, "thu": 3, "thurs": 3, "fri": 4, "sat": 5}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""The first month of each, in the northern hemisphere."""
_QUARTERS = {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
_UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "weekend": 7, "fortnight": 14}
_UNIT_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {name: (number, number) for number, name in enumerate(_NUMBER_NAMES.split(), 1)} | {
    "a": (1, 1),
    "fifteen": (15, 15),
    "twenty": (20, 20),
    "thirty": (30, 30),
    "couple": (2, 3),
    "few": (2, 5),
    "several": (3, 7),
}
"""The least and the most that each word can mean."""
_NEAR_DAYS = {
    "the day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
    "the day after tomorrow": 2,
}
_DIRECTIONS = {"last": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "4th": 3}
_THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}


def _any_of(*tables: dict[str, int] | dict[str, tuple[int, int]]) -> str:
    return "|".join(sorted((word for table in tables for word in table), key=len, reverse=True))


_MONTH = rf"(?P<month>{_any_of(_MONTHS)})\b"
_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)\b(?![-/.,:]\d| ?%)"
_NTH = r"(?:st|nd|rd|th)?\b"
_UNIT = rf"(?P<unit>{_any_of(_UNIT_DAYS, _UNIT_MONTHS)})s?\b"
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{_any_of(_COUNTS)})(?: of)?"
_DIRECTION = rf"(?P<direction>{_any_of(_DIRECTIONS)})"
_OF_YEAR = rf"(?:\.?(?: ?,)? ?(?:of |in )?(?:{_YEAR}|(?P<which>last|this|next) year\b))"
_THROUGH = r" ?(?:-|to|and|through|until) ?"
_NAMED = rf"(?P<name>{_any_of(_MONTHS, _SEASONS, _QUARTERS)})\b"
_PREPOSITION = "in|since|during|until|till|before|after|from|by|for|of|around|through|between|early|late|mid"

# Both tables keep offsets. The second leaves only words, with every digit a 9, to look up rules by.
_UPPER, _LOWER = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
_FOLD = bytes.maketrans(_UPPER + b"\t\n\r", _LOWER + b"   ")
_SHAPE = bytes(57 if 48 <= code <= 57 else code if 97 <= code <= 122 else 32 for code in range(256))
_TYPOGRAPHY = {"’": "'", "–": "-", "—": "-", "\u00a0": " ", "\u202f": " "}

_TENSE = deferred(
    re.compile,
    r"\b(?:(?P<past>did|was|were|had|went|got|took|saw|met|said|told|made|came|left|bought|began|since"
    r"|(?!need|planned|scheduled|booked|excited|supposed|expected)[a-z]{2,20}ed)"
    r"|will|ll|shall|going to|gonna|due|upcoming|coming|planning|planned|scheduled|until|deadline"
    r"|(?:am|'m|'re) [a-z]{2,20}ing)\b",
)
_AFTER_PREPOSITION = deferred(re.compile, rf"\b(?:{_PREPOSITION})[ -]$")
_AFTER_DETERMINER = deferred(re.compile, r"\b(?:the|my|your|his|her|its|our|their|every|each|a|any) $")
_AFTER_CUE = deferred(
    re.compile, r"\b(?:in|since|during|until|till|before|after|circa|year|early|late|mid)[ -]$"
)
_AFTER_WEAK_CUE = deferred(re.compile, r"\b(?:from|by|for|between|around|through|the|my|our|his|her|their) $")
_COUNTED = deferred(
    re.compile,
    r"[ -](?!(?:was|has|his|this|plus|does|its|yes|taxes)\b)(?:[a-z]{2,20}s|ms|[kmg]b|km|kg|px|people|usd)\b",
)
_NAME_GOES_ON = deferred(re.compile, r"'s\b|[-_/]\w| [A-Z][a-z]")


def _month_start(year: int, month: int) -> date:
    """The first day of a month, which may be counted past either end of `year`."""
    years, index = divmod(month - 1, 12)
    return date(year + years, index + 1, 1)


def _months(year: int, month: int, length: int) -> _Days:
    return _month_start(year, month), _month_start(year, month + length)


def _unit(unit: str, today: date, steps: int) -> _Days:
    """The calendar day, week, month or year that is `steps` from today's. Weeks start on Monday."""
    if length := _UNIT_MONTHS.get(unit):
        first = today.month - (today.month - 1) % min(length, 12)
        return _months(today.year, first + steps * length, min(length, 12))
    day = today + steps * _UNIT_DAYS[unit] * _DAY
    if _UNIT_DAYS[unit] == 1:
        return day, day + _DAY
    monday = day - day.weekday() * _DAY
    return monday + (5 if unit == "weekend" else 0) * _DAY, monday + 7 * _DAY


def _shifted(day: date, unit: str, steps: int) -> date:
    if length := _UNIT_MONTHS.get(unit):
        first, after = _months(day.year, day.month + steps * length, 1)
        return min(first + (day.day - 1) * _DAY, after - _DAY)
    return day + steps * _UNIT_DAYS[unit] * _DAY


def _count(word: str | None) -> tuple[int, int]:
    return _COUNTS.get(word or "a") or (int(word or 1), int(word or 1))


def _follows(pattern: re.Pattern[str], match: _Match) -> bool:
    return pattern.search(match.string, max(0, match.start() - 10), match.start()) is not None


def _tense(match: _Match) -> int:
    """-1, 1 or 0, as the words before a date in its sentence look back, look ahead or don't say."""
    before = re.split(r"[.?!;] ", match.string[max(0, match.start() - 80) : match.start()])[-1]
    cues = [cue["past"] is not None for cue in _TENSE.finditer(before)]
    if not cues:
        return 0
    return -1 if cues[-1] or "did " in before else 1


def _in_year(match: _Match, today: date, period: Callable[[int], _Days], lead: int = 0) -> _Days:
    """`period` in the stated year, or as the tense says, or the last to start within `lead` days."""
    if match["year"]:
        return period(int(match["year"]))
    if match["which"]:
        return period(today.year + _DIRECTIONS[match["which"]])
    periods = []
    for year in range(today.year - 4, today.year + 5):
        try:
            periods.append(period(year))
        except ValueError:  # 29 February
            continue
    tense = _tense(match)
    if tense > 0:
        return min(days for days in periods if days[1] > today)
    return max(days for days in periods if days[0] <= today + (0 if tense else lead) * _DAY)


def _day_of_month(match: _Match, today: date) -> _Days | None:
    # "these 2 may fail" and "5 march in line" are verbs.
    plain = not (match["year"] or match["nth"] or match.start("month") < match.start("day"))
    if plain and match["month"] in ("may", "march", "mar") and _VERB_GOES_ON.match(match.string, match.end()):
        return None
    month, first = _MONTHS[match["month"]], int(match["day"])
    last = max(first, int(match["last"] or 0))
    return _in_year(
        match, today, lambda year: (date(year, month, first), date(year, month, last) + _DAY), 120
    )


_VERB_GOES_ON = deferred(
    re.compile,
    r" (?!(?:at|and|or|to|in|on|for|with|until|through|by|from|when|i|we|he|she|they|is|was|the|but|so)\b)[a-z]",
)


def _named(name: str) -> Callable[[int], _Days]:
    first = _MONTHS.get(name) or _SEASONS.get(name) or _QUARTERS[name]
    return lambda year: _months(year, first, 1 if name in _MONTHS else 3)


def _named_period(match: _Match, today: date) -> _Days | None:
    name = match["name"]
    if match["year"] and name == "winter":
        return _named(name)(int(match["year"]) - 1)
    if not (match["year"] or match["which"]):
        spelled_out = len(name) > 3 or name not in ("jan", "mar", "jun")
        if name not in _MONTHS or not spelled_out or not _follows(_AFTER_PREPOSITION, match):
            return None
    return _in_year(match, today, _named(name))


def _season(match: _Match, today: date) -> _Days:
    return _in_year(match, today, _named(match["name"]))


def _directed_period(match: _Match, today: date) -> _Days | None:
    """ "Last March" is the latest that is over, "next March" the first to come, "this March" the nearest."""
    name, direction = match["name"], _DIRECTIONS[match["direction"]]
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


def _weekday(match: _Match, today: date) -> _Days | None:
    word, name = match["direction"], match["name"]
    if _follows(_AFTER_DETERMINER, match) or (name in _SHORT_WEEKDAYS and word not in ("last", "next")):
        return None
    weekday = (_WEEKDAYS | _SHORT_WEEKDAYS)[name]
    if match["which"]:
        ahead = 7 * _DIRECTIONS[match["which"]] + weekday - today.weekday()
    elif word == "this":
        ahead = weekday - today.weekday()
        ahead += 7 if ahead < 0 and _tense(match) >= 0 else 0
    elif (_DIRECTIONS[word] if word else _tense(match)) > 0:
        ahead = (weekday - today.weekday()) % 7 or 7
    else:
        ahead = -((today.weekday() - weekday) % 7 or (7 if word else 0))
    return _unit("day", today, ahead)


def _directed_unit(match: _Match, today: date) -> _Days | None:
    if _follows(_AFTER_DETERMINER, match):  # "my last year at school", "the next week"
        return None
    return _unit(match["unit"], today, _DIRECTIONS[match["direction"]])


def _rolling(match: _Match, today: date) -> _Days | None:
    if not match["count"] and (match["way"] == "next" or match["unit"] in ("day", "night")):
        return None
    if match["unit"] == "weekend" and not match["count"]:
        return _unit("weekend", today, 1 if match["way"] == "coming" else -1)
    most = _count(match["count"])[1]
    if match["way"] in ("next", "coming"):
        return today, _shifted(today, match["unit"], most) + _DAY
    return _shifted(today, match["unit"], -most), today + _DAY


def _ago(match: _Match, today: date) -> _Days:
    least, most = _count(match["count"])
    return _unit(match["unit"], today, -most)[0], _unit(match["unit"], today, -least)[1]


def _ahead(match: _Match, today: date) -> _Days | None:
    if match[0].startswith("in ") and _tense(match) < 0:  # "I read it in two days" is a duration.
        return None
    least, most = _count(match["count"])
    return _unit(match["unit"], today, least)[0], _unit(match["unit"], today, most)[1]


def _iso(match: _Match, today: date) -> _Days:
    return _unit("day", date(int(match["year"]), int(match["month"]), int(match["day"])), 0)


def _numeric(match: _Match, today: date) -> _Days | None:
    month, day = sorted((int(match["one"]), int(match["other"])))
    if day <= 12 and day != month:
        return None
    return _unit("day", date(int(match["year"]), month, day), 0)


def _year(match: _Match, today: date) -> _Days | None:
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
    shapes = needs.encode().translate(_SHAPE).split()
    return _Rule(
        frozenset(shapes), deferred(re.compile, rf"\b(?<![$#/_.])(?<!\w-(?=\d{{4}}-)){pattern}"), resolve
    )


_NAMES = _any_of(_MONTHS, _SEASONS, _QUARTERS)
_UNITS = " ".join(f"{unit} {unit}s" for unit in _UNIT_DAYS | _UNIT_MONTHS)
_RULES = (
    _rule("9999", r"(?P<year>[12]\d{3})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?![-/.]?\d)", _iso),
    _rule("9999", rf"(?P<one>\d\d?)([-/.])(?P<other>\d\d?)\2{_YEAR}", _numeric),
    _rule(
        "9999",
        r"(?P<year>(?:1[5-9]|2[01])\d\d)\b" rf"(?:{_THROUGH}(?P<last>(?:19|20)\d\d)\b)?(?![-/.,:]\d| ?%)",
        _year,
    ),
    _rule("9999s", r"(?<=the )(?P<year>(?:19|20)\d0)s\b", lambda m, _: _months(int(m["year"]), 1, 120)),
    _rule(
        _any_of(_MONTHS),
        rf"(?<!:)(?P<day>\d\d?)(?P<nth>st|nd|rd|th)?(?:{_THROUGH}(?P<last>\d\d?){_NTH})?(?: of |[ -]){_MONTH}"
        rf"(?:-(?=\d{{4}}))?{_OF_YEAR}?",
        _day_of_month,
    ),
    _rule(
        _any_of(_MONTHS),
        rf"{_MONTH}\.? (?:the )?(?P<day>\d\d?)(?P<nth>st|nd|rd|th)?\b(?![:.]\d|%)"
        rf"(?:{_THROUGH}(?P<last>\d\d?){_NTH}(?![:.]\d| ?[ap]m))?{_OF_YEAR}?",
        _day_of_month,
    ),
    _rule(_NAMES, rf"{_NAMED}{_OF_YEAR}?", _named_period),
    _rule(_any_of(_SEASONS), rf"(?:in|during|over) the (?P<name>{_any_of(_SEASONS)})\b{_OF_YEAR}?", _season),
    _rule(_NAMES, rf"{_DIRECTION} {_NAMED}(?!,? \d)", _directed_period),
    _rule(
        _any_of(_WEEKDAYS, _SHORT_WEEKDAYS),
        rf"(?:{_DIRECTION} )?(?P<name>{_any_of(_WEEKDAYS, _SHORT_WEEKDAYS)})\b"
        r"(?: (?:of )?(?P<which>last|this|next) week\b)?",
        _weekday,
    ),
    _rule(
        "yesterday night today tonight morning afternoon evening tomorrow",
        rf"(?<!the )(?:{_any_of(_NEAR_DAYS)})\b",
        lambda m, today: _unit("day", today, _NEAR_DAYS[m[0]]),
    ),
    _rule("other", r"the other (?:day|night)\b", lambda _, today: (today - 7 * _DAY, today)),
    _rule(_UNITS, rf"{_DIRECTION} (?P<unit>weekend|week|month|quarter|year)\b", _directed_unit),
    _rule(_UNITS, r"(?:over|during) the weekend\b", lambda m, t: _unit("weekend", t, -(_tense(m) <= 0))),
    _rule(
        _UNITS, r"the (?P<unit>weekend|week|month|year) before last\b", lambda m, t: _unit(m["unit"], t, -2)
    ),
    _rule(
        _UNITS,
        rf"(?:the |(?=\w+ (?:\d|few|couple|{_NUMBER_NAMES.replace(' ', '|')})))(?P<way>last|past|next|coming)"
        rf" (?:{_COUNT} )?{_UNIT}(?! (?:of|before)\b)",
        _rolling,
    ),
    _rule("ago back", rf"{_COUNT} {_UNIT} (?:ago|back)\b", _ago),
    _rule("ago", r"(?:an?|\d\d?|few|two|three) (?:minute|hour)s? ago\b", lambda _, t: _unit("day", t, 0)),
    _rule(_UNITS, rf"(?:in (?!a day)|(?=[\w ]{{5,30}} from now)){_COUNT} {_UNIT}(?: from now)?", _ahead),
)
_TRIGGERS = frozenset[bytes]().union(*(rule.needs for rule in _RULES))

_PART = deferred(
    re.compile,
    rf"\b(?:(?P<third>{_any_of(_THIRDS)})(?: of(?: the)? | in |[ -])"
    rf"|(?P<nth>{_any_of(_ORDINALS)}|last|final) (?P<part>weekend|week|half) (?:of|in) "
    rf"|(?:{_COUNT} |the |last ){_UNIT} (?P<way>before|after|prior to) )$",
)
_RANGE_OPENS = deferred(re.compile, r"\b(?:between|from) $")
_RANGE_JOINS = deferred(re.compile, rf"{_THROUGH}(?:the )?")
_WEEKDAY_LEADS = deferred(re.compile, rf"(?:{_any_of(_WEEKDAYS)}),? (?:the )?")
_REACH = 40
"""How far before a date its qualifier is looked for."""


def _part_of(match: _Match, days: _Days) -> _Days:
    """What "the end of", "the second week of" or "two days before" makes of a period."""
    since, until = days
    length = (until - since).days
    if match["way"]:
        unit, (least, most) = match["unit"], _count(match["count"])
        if match["way"] == "after":
            return _unit(unit, until - _DAY, least)[0], _unit(unit, until - _DAY, most)[1]
        return _unit(unit, since, -most)[0], _unit(unit, since, -least)[1]
    if length < 28:
        return days
    if match["third"]:
        third = _THIRDS[match["third"]]
        return since + length * third // 3 * _DAY, since + length * (third + 1) // 3 * _DAY
    size = (length + 1) // 2 if match["part"] == "half" else 7
    first = min(since + _ORDINALS.get(match["nth"], length) * size * _DAY, until - size * _DAY)
    return first, first + size * _DAY


class _Found(NamedTuple):
    start: int
    end: int
    days: _Days


def _near(pattern: re.Pattern[str], folded: str, shape: bytes, words: frozenset[bytes]) -> Iterator[_Match]:
    """The matches around `words`, which saves trying `pattern` at every word of a long text."""
    places = sorted(found.start() for word in words for found in re.finditer(b" %b(?= )" % word, shape))
    done = 0
    for place in places:
        if place < done:
            continue
        for match in pattern.finditer(folded, max(done, place - _REACH), place + 2 * _REACH):
            if match.start() > place:
                break
            done = match.end()
            yield match


def _matches(text: str, folded: str, shape: bytes, words: frozenset[bytes], today: date) -> list[_Found]:
    """What each rule finds, in order of position and the longest first."""
    found = []
    for rule in _RULES:
        if rule.needs.isdisjoint(words):
            continue
        for match in _near(rule.pattern, folded, shape, rule.needs & words):
            # "a gift for May Chen" and "from April's desk" name people.
            if match[0] in _MONTHS and _NAME_GOES_ON.match(text, match.end()):
                continue
            try:
                days = rule.resolve(match, today)
            except (
                ValueError,
                OverflowError,
            ):  # "31 February" is no date, nor is its month meant.
                days = (today, today)
            if days:
                found.append(_Found(*match.span(), days))
    return sorted(found, key=lambda one: (one.start, -one.end))


def _combined(folded: str, found: list[_Found]) -> list[_Found]:
    """The dates that don't overlap, each with its qualifier, and the two ends of a range as one."""
    kept: list[_Found] = []
    for start, end, days in found:
        if kept and start < kept[-1].end:
            if end > kept[-1].end and end - start > kept[-1].end - kept[-1].start:
                kept[-1] = _Found(start, end, days)
            continue
        if part := _PART.search(folded, max(0, start - _REACH), start):
            while kept and kept[-1].end > part.start():
                kept.pop()
            try:
                start, days = part.start(), _part_of(part, days)
            except (ValueError, OverflowError):
                continue
        if kept and _WEEKDAY_LEADS.fullmatch(folded, kept[-1].start, start):
            start = kept.pop().start
        if kept and _is_range(folded, kept[-1], start):
            first = kept.pop()
            start, days = (
                first.start,
                (_start_before(first.days[0], days, folded[first.start : first.end]), days[1]),
            )
        kept.append(_Found(start, end, days))
    return kept


def _is_range(folded: str, first: _Found, start: int) -> bool:
    if not _RANGE_JOINS.fullmatch(folded, first.end, start):
        return False
    opening = _RANGE_OPENS.search(folded, max(0, first.start - 8), first.start)
    return opening is not None and ("and" in folded[first.end : start]) == (opening[0] == "between ")


def _start_before(since: date, last: _Days, wording: str) -> date:
    """A range's start. In "between 3 May and 9 June 2021" it takes its year from the end."""
    if re.search(r"\d{4}", wording) or _MONTHS.keys().isdisjoint(wording.split()):
        return since
    years = last[0].year - since.year - ((since.month, since.day) > (last[0].month, last[0].day))
    return _shifted(since, "year", years) if 1 < since.year + years < 9999 else since


def _fold(text: str) -> bytes:
    """`text` in lower-case ASCII, one byte a character."""
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    return text.encode("ascii", "replace").translate(_FOLD)


def find_dates(text: str, now: datetime) -> list[DateSpan]:
    """The dates that `text` names, in order, as whole days in `now`'s zone. It never raises.

    A date that could be read in two ways, such as 01/02/2024, is left out.
    """
    found = _english_dates(text, now)
    if text.isascii():
        return found
    for start, end, english in in_english(text):
        found += [span._replace(start=start, end=end) for span in _english_dates(english, now)[:1]]
    return sorted(found)


def _english_dates(text: str, now: datetime) -> list[DateSpan]:
    folded = _fold(text)
    shape = folded.translate(_SHAPE)
    words = _TRIGGERS.intersection(shape.split())
    if not words:
        return []
    lower, midnight = folded.decode(), time(tzinfo=now.tzinfo or UTC)
    return [
        DateSpan(start, end, datetime.combine(since, midnight), datetime.combine(until, midnight))
        for start, end, (since, until) in _combined(
            lower, _matches(text, lower, b" %b " % shape, words, now.date())
        )
        if since < until
    ]


_PAST = deferred(
    re.compile,
    r"\b(?:(?<!\bam )(?<!'m )(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bget )(?<!\bgot )(?<!getting )used to"
    r"|did(?:n't)? (?:\w+ ){1,4}use to|previous(?:ly)?|former(?:ly)?|original(?:ly)?|initial(?:ly)?|at first"
    r"|in the past(?! (?:\w+ )?(?:day|week|month|year))|back (?:then|when|in)|at (?:the|that) time|ago|prior to"
    r"|earlier|no longer|history of|over (?:time|the years)|ever|growing up|gr[eo]w up|as a (?:child|kid)"
    r"|before(?= (?:\w+ ){1,3}(?:\w+ed|left|got|went|became|quit|took|began)\b| that| then"
    r"| \d|\W{0,3}$)|(?:did|was|were) .{1,80} before|when (?:i|we|he|she|they) (?:was|were|\w+ed)"
    r"|(?:my|our|your|his|her|their|the|'s) (?:old|ex|prior|past)"
    r"|where (?:did|have|has|had) (?:\w+ ){1,3}(?:live|work)d?(?:ed)?)\b",
)


def asks_about_past(query: str) -> bool:
    """Whether `query` asks how things were, so that an outdated memory may be its answer.

    A past tense alone is not enough: "where did I move?" wants the latest answer.
    """
    return _PAST.search(_fold(query).decode()) is not None
