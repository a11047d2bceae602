"""Times as models give them: ISO 8601 when they follow the schema, and "2026-03" or "yesterday" when not."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from muninn.model import times
from muninn.text.dates import find_dates

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")
_LONGEST = 40
"""A longer text is a sentence and not a time, so it is not searched for dates."""
_INSTANT = timedelta(microseconds=1)


def _now(info: ValidationInfo) -> datetime:
    """The validation's context is the tool's place."""
    return times.from_micros(times.clock()).astimezone(info.context.zone if info.context else UTC)


def _period(time: str, now: datetime) -> tuple[datetime, datetime] | None:
    """Its first and last instants, with no zone, if it is one period and no ISO 8601 time."""
    time = time.strip()
    with suppress(ValueError):
        datetime.fromisoformat(time)
        return None
    if found := _YEAR_OR_MONTH.fullmatch(time):
        year, month = int(found[1]), int(found[2] or 12)
        with suppress(ValueError):
            since = datetime(year, month if found[2] else 1, 1)  # noqa: DTZ001
            return since, since.replace(year=year + month // 12, month=month % 12 + 1) - _INSTANT
    spans = find_dates(time, now) if len(time) <= _LONGEST else []
    if len(spans) != 1 or time[: spans[0].start].lower() not in ("", "in ", "on ") or time[spans[0].end :]:
        return None
    return spans[0].since.replace(tzinfo=None), spans[0].until.replace(tzinfo=None) - _INSTANT


def _start(time: str, info: ValidationInfo) -> str:
    return period[0].isoformat() if (period := _period(time, _now(info))) else time


def _end(time: str, info: ValidationInfo) -> str | None:
    """By a date, a model means all of that day, and the library its first instant."""
    if time.lower() == "now":
        return None
    if _DAY.fullmatch(time):
        return f"{time}T23:59:59.999999"
    return period[1].isoformat() if (period := _period(time, _now(info))) else time


def _happened(time: str, info: ValidationInfo) -> str | None:
    """The end of its period, so that it follows what was said during that. For one that is not over, now."""
    now = _now(info)
    if time.lower() == "now" or time in (now.date().isoformat(), now.astimezone().date().isoformat()):
        return None
    if (period := _period(time, now)) is None:
        return time
    return None if period[0] <= now.replace(tzinfo=None) <= period[1] else period[1].isoformat()


Start = Annotated[str, AfterValidator(_start)]
End = Annotated[str, AfterValidator(_end)]
Happened = Annotated[str, AfterValidator(_happened)]
