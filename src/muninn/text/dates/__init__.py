"""Dates in English, Chinese and Japanese text, resolved from when and where it was said."""

from muninn.text.dates.finding import DateSpan, find_asked_dates, find_dates
from muninn.text.dates.past import asks_about_past

__all__ = ["DateSpan", "asks_about_past", "find_asked_dates", "find_dates"]
