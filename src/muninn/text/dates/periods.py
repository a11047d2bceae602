"""Counting in calendar days, weeks, months and years."""

from datetime import date, timedelta

from muninn.text.dates.words import UNIT_DAYS, UNIT_MONTHS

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
