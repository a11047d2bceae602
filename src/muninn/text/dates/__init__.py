"""Dates in English, Chinese and Japanese text, resolved from when and where it was said."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from muninn.model.caches import deferred
from muninn.text.dates.languages import in_english, months_in_english
from muninn.text.dates.rules import RULES, TRIGGERS
from muninn.text.dates.words import (
    COUNT,
    DAY,
    MONTHS,
    ORDINALS,
    SHAPE,
    THIRDS,
    THROUGH,
    UNIT,
    WEEKDAYS,
    Days,
    any_of,
    calendar_unit,
    count_of,
    plain_bytes,
    shifted,
)


class DateSpan(NamedTuple):
    """`text[start:end]` names the half-open period from `since` to `until`."""

    start: int
    end: int
    since: datetime
    until: datetime


_Match = re.Match[str]
_NAME_GOES_ON = deferred(re.compile, r"'s\b|[-_/]\w| [A-Z][a-z]")
_PART = deferred(
    re.compile,
    rf"\b(?:(?P<third>{any_of(THIRDS)})(?: of(?: the)? | in |[ -])"
    rf"|(?P<nth>{any_of(ORDINALS)}|last|final) (?P<part>weekend|week|half) (?:of|in) "
    rf"|(?:{COUNT} |the |last ){UNIT} (?P<way>before|after|prior to) )$",
)
_RANGE_OPENS = deferred(re.compile, r"\b(?:between|from) $")
_RANGE_JOINS = deferred(re.compile, rf"{THROUGH}(?:the )?")
_WEEKDAY_LEADS = deferred(re.compile, rf"(?:{any_of(WEEKDAYS)}),? (?:the )?")
_REACH = 40
"""How far before a date its qualifier is looked for."""


def _part_of(match: _Match, days: Days) -> Days:
    """What "the end of", "the second week of" or "two days before" makes of a period."""
    since, until = days
    length = (until - since).days
    if match["way"]:
        unit, (least, most) = match["unit"], count_of(match["count"])
        if match["way"] == "after":
            return calendar_unit(unit, until - DAY, least)[0], calendar_unit(unit, until - DAY, most)[1]
        return calendar_unit(unit, since, -most)[0], calendar_unit(unit, since, -least)[1]
    if length < 28:
        return days
    if match["third"]:
        third = THIRDS[match["third"]]
        return since + length * third // 3 * DAY, since + length * (third + 1) // 3 * DAY
    size = (length + 1) // 2 if match["part"] == "half" else 7
    first = min(since + ORDINALS.get(match["nth"], length) * size * DAY, until - size * DAY)
    return first, first + size * DAY


class _Found(NamedTuple):
    start: int
    end: int
    days: Days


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
    for rule in RULES:
        if rule.needs.isdisjoint(words):
            continue
        for match in _near(rule.pattern, folded, shape, rule.needs & words):
            # "a gift for May Chen" and "from April's desk" name people.
            if match[0] in MONTHS and _NAME_GOES_ON.match(text, match.end()):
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
    """The dates that don't overlap, each with its qualifier. The two ends of a range become one date."""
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


def _start_before(since: date, last: Days, wording: str) -> date:
    """A range's start. In "between 3 May and 9 June 2021" it takes its year from the end."""
    if re.search(r"\d{4}", wording) or MONTHS.keys().isdisjoint(wording.split()):
        return since
    years = last[0].year - since.year - ((since.month, since.day) > (last[0].month, last[0].day))
    return shifted(since, "year", years) if 1 < since.year + years < 9999 else since


def find_dates(text: str, now: datetime) -> list[DateSpan]:
    """The dates that `text` names, in order, as whole days in `now`'s zone. It never raises.

    A date that could be read in two ways, such as 01/02/2024, is left out.
    """
    found = _english_dates(text, now)
    return found if text.isascii() else _with_translated(found, in_english(text), now)


def find_asked_dates(question: str, now: datetime) -> list[DateSpan]:
    """The same for a question, in which months are also read in other languages.

    A statement is not read so, since only its tense would tell whether "im Mai" is past or to come.
    """
    return _with_translated(find_dates(question, now), months_in_english(question), now)


def _with_translated(
    found: list[DateSpan], translated: Iterator[tuple[int, int, str]], now: datetime
) -> list[DateSpan]:
    """Add the dates that were put into English, unless they overlap one that was found."""
    for start, end, english in translated:
        if not any(
            span.start < end and start < span.end and span.end - span.start >= end - start for span in found
        ):
            found += [span._replace(start=start, end=end) for span in _english_dates(english, now)[:1]]
    kept: list[DateSpan] = []
    for span in sorted(found):  # "9 June 2024年2月" has one year for two dates.
        kept += [span] if not kept or kept[-1].end <= span.start else []
    return kept


def _english_dates(text: str, now: datetime) -> list[DateSpan]:
    folded = plain_bytes(text)
    shape = folded.translate(SHAPE)
    words = TRIGGERS.intersection(shape.split())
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
