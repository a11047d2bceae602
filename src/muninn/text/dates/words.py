"""The words of dates, the spelling in which patterns see a text, and calendar arithmetic."""

import string
from datetime import date, timedelta

MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTHS = {spelling: number for number, name in enumerate(MONTH_NAMES, 1) for spelling in (name, name[:3])} | {
    "sept": 9
}
_WEEKDAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
WEEKDAYS = {name: number for number, name in enumerate(_WEEKDAY_NAMES.split())}
SHORT_WEEKDAYS = {"mon": 0, "tue": 1, "tues": 1, "wed": 2, "thu": 3, "thurs": 3, "fri": 4, "sat": 5}
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""The first month of each, in the northern hemisphere."""
QUARTERS = {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "weekend": 7, "fortnight": 14}
UNIT_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {name: (number, number) for number, name in enumerate(NUMBER_NAMES.split(), 1)} | {
    "a": (1, 1),
    "fifteen": (15, 15),
    "twenty": (20, 20),
    "thirty": (30, 30),
    "couple": (2, 3),
    "few": (2, 5),
    "several": (3, 7),
}
"""The least and the most that each word can mean."""
NEAR_DAYS = {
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
DIRECTIONS = {"last": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "4th": 3}
THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}


def any_of(*tables: dict[str, int] | dict[str, tuple[int, int]]) -> str:
    return "|".join(sorted((word for table in tables for word in table), key=len, reverse=True))


MONTH = rf"(?P<month>{any_of(MONTHS)})\b"
YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)\b(?![-/.,:]\d| ?%)"
NTH = r"(?:st|nd|rd|th)?\b"
UNIT = rf"(?P<unit>{any_of(UNIT_DAYS, UNIT_MONTHS)})s?\b"
COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{any_of(_COUNTS)})(?: of)?"
DIRECTION = rf"(?P<direction>{any_of(DIRECTIONS)})"
OF_YEAR = rf"(?:\.?(?: ?,)? ?(?:of |in )?(?:{YEAR}|(?P<which>last|this|next) year\b))"
THROUGH = r" ?(?:-|to|and|through|until) ?"
NAMED = rf"(?P<name>{any_of(MONTHS, SEASONS, QUARTERS)})\b"
PREPOSITION = "in|since|during|until|till|before|after|from|by|for|of|around|through|between|early|late|mid"

# Both tables keep offsets. The second leaves only words, with every digit a 9, to look up rules by.
_UPPER, _LOWER = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
_FOLD = bytes.maketrans(_UPPER + b"\t\n\r", _LOWER + b"   ")
SHAPE = bytes(57 if 48 <= code <= 57 else code if 97 <= code <= 122 else 32 for code in range(256))
_TYPOGRAPHY = {"’": "'", "–": "-", "—": "-", "\u00a0": " ", "\u202f": " "}


def count_of(word: str | None) -> tuple[int, int]:
    return _COUNTS.get(word or "a") or (int(word or 1), int(word or 1))


def plain_bytes(text: str) -> bytes:
    """`text` in lower-case ASCII, one byte a character."""
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    return text.encode("ascii", "replace").translate(_FOLD)


# Counting in calendar days, weeks, months and years.


Days = tuple[date, date]
DAY = timedelta(days=1)


def _month_start(year: int, month: int) -> date:
    """The first day of a month, which may be counted past either end of `year`."""
    years, index = divmod(month - 1, 12)
    return date(year + years, index + 1, 1)


def months_from(year: int, month: int, length: int) -> Days:
    return _month_start(year, month), _month_start(year, month + length)


def calendar_unit(unit: str, today: date, steps: int) -> Days:
    """The calendar day, week, month or year that is `steps` from today's. Weeks start on Monday."""
    if length := UNIT_MONTHS.get(unit):
        first = today.month - (today.month - 1) % min(length, 12)
        return months_from(today.year, first + steps * length, min(length, 12))
    day = today + steps * UNIT_DAYS[unit] * DAY
    if UNIT_DAYS[unit] == 1:
        return day, day + DAY
    monday = day - day.weekday() * DAY
    return monday + (5 if unit == "weekend" else 0) * DAY, monday + 7 * DAY


def shifted(day: date, unit: str, steps: int) -> date:
    if length := UNIT_MONTHS.get(unit):
        first, after = months_from(day.year, day.month + steps * length, 1)
        return min(first + (day.day - 1) * DAY, after - DAY)
    return day + steps * UNIT_DAYS[unit] * DAY
