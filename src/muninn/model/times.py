"""Times. People give datetimes, dates or ISO 8601 text; the store and the index count microseconds."""

import time
from datetime import UTC, date, datetime, timedelta, tzinfo

from muninn.model.errors import InvalidInput

Moment = datetime | date | str

NEVER = 2**62
"""Later than any real time, in microseconds."""
MINUTE = 60_000_000
DAY = 1440 * MINUTE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def clock() -> int:
    """The present, in microseconds. Call it as `times.clock()`, so that tests can replace it."""
    return time.time_ns() // 1000


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND


def parse_moment(name: str, moment: Moment, zone: tzinfo) -> datetime:
    """`moment` as an aware datetime. One with no zone is in `zone`, and a date is its first instant."""
    try:
        if not isinstance(moment, datetime):
            moment = datetime.fromisoformat(str(moment).strip())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
    except ValueError:
        raise InvalidInput(
            f"{name}: {str(moment)[:60]!r} is not a time. Use ISO 8601, as in 2025-06-10 or 2025-06-10T14:30Z."
        ) from None
    if not 1000 <= moment.year <= 9000:
        raise InvalidInput(f"{name}: the year must be from 1000 to 9000, not {moment.year}.")
    return moment
