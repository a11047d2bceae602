"""Times and numbers, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from dateutil import parser

from muninn.importers.files import File, Unreadable
from muninn.importers.items import DateOrder
from muninn.model.errors import InvalidInput

DecimalMark = Literal[".", ","]

NO_VALUE = frozenset({"", "-", "n/a", "na", "nan", "nat", "none", "null", "#n/a", "\\n"})
"""What exports put in an empty cell."""

DAY_AND_MONTH = re.compile(
    r"(?:[^\W\d]+\.?,? )?(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])[ ,T]*(.*)"
)
_COUNT = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?: ?([ap])m)?", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\d{4}[-/.]")
_NAMED_OFFSET = re.compile(r"\b(?:GMT|UTC) ?([-+]\d[\d:]*)(?: \(.*\))?")
_SERIAL_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 - a spreadsheet's times have no zone
_DEFAULTS = datetime(2004, 1, 1), datetime(2008, 3, 3)  # noqa: DTZ001 - they show which parts a text lacks
_NUMBERS = {
    mark: re.compile(
        rf"-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d+)?(?:[eE][-+]\d\d?)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_EXACT_DIGITS = 15


def number(text: str, mark: DecimalMark) -> int | float | None:
    """None if it is none, or would not survive as one, as "007" and an account number would not."""
    if len(text) > 40 or not _NUMBERS[mark].fullmatch(text := unicodedata.normalize("NFKC", text)):
        return None
    bare = re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", ".")
    if len(bare.partition(".")[0]) > _EXACT_DIGITS:
        return None
    return int(value) if (value := float(bare)).is_integer() and abs(value) < 2**53 else value


class Times:
    """Reads the times of one file. `samples` gives them all, and is called if one could be read two ways.

    A date such as 22-10-06 may have its year first if its separator is one of `year_first_with`.
    """

    def __init__(
        self,
        file: File,
        order: DateOrder | None,
        samples: Callable[[], Iterable[object]],
        year_first_with: str = "-",
    ) -> None:
        self._file, self._given, self._samples = file, order, samples
        self._year_first_with = year_first_with
        self._has_year_last: bool | None = None
        self._shown: dict[DateOrder, str] | None = None

    def read(self, value: object, line: int | None) -> str | None:
        """In ISO 8601, with no zone if it has none. None for an empty value."""
        text = " ".join(unicodedata.normalize("NFKC", str(value)).split())
        if text.lower() in NO_VALUE:
            return None
        try:
            return self._moment(text[:80], line).isoformat()
        except Unreadable:
            raise
        except (ValueError, ArithmeticError):
            raise InvalidInput(
                f"{text[:60]!r} is not a time. Write it as 2025-06-10, or as 2025-06-10T14:30+01:00."
            ) from None

    def _moment(self, text: str, line: int | None) -> datetime:
        if _COUNT.fullmatch(text) and not (len(text) == 8 and text.isdigit()):
            return _counted(text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if found := DAY_AND_MONTH.fullmatch(text):
            numbers = int(found[1]), int(found[3]), int(found[4])
            self._check_year(found, line)
            is_plain = numbers[0] == numbers[1] and not self._given
            year, month, day = in_order(
                numbers, "day-first" if is_plain else self._order(text, line, found[2])
            )
            year += 0 if year > 99 else 2000 if year < 69 else 1900
            if clock := _CLOCK.fullmatch(found[5] or "0:00"):  # The usual case, without the slow parser.
                hour = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
                return datetime.combine(date(year, month, day), time(hour, int(clock[2]), int(clock[3] or 0)))
            text = f"{date(year, month, day)} {found[5]}"
        elif not (_YEAR_FIRST.match(text) or re.search("[A-Za-z]{3}", text)):
            raise ValueError(text)
        return _worded(text)

    def _check_year(self, found: re.Match[str], line: int | None) -> None:
        if self._given or found[2] not in self._year_first_with or not _may_open_with_year(found):
            return
        if self._has_year_last is None:
            self._has_year_last = not all(map(_may_open_with_year, self._dates()))
        if not self._has_year_last:
            fix = "Add --dates year-first, --dates day-first or --dates month-first."
            raise self._file.fault(
                f"{found[0]!r} may have the year first or last, and no other date decides. {fix}", line
            )

    def _dates(self) -> Iterator[re.Match[str]]:
        texts = (unicodedata.normalize("NFKC", str(sample)).strip() for sample in self._samples())
        return filter(None, map(DAY_AND_MONTH.match, texts))

    def _order(self, text: str, line: int | None, separator: str) -> DateOrder:
        if self._given:
            return self._given
        if self._shown is None:
            self._shown = {}
            for each in self._dates():
                if min(int(each[1]), int(each[3])) <= 12 < max(int(each[1]), int(each[3])) <= 31:
                    self._shown.setdefault("day-first" if int(each[1]) > 12 else "month-first", each[0])
        if len(self._shown) == 1:
            return next(iter(self._shown))
        if not self._shown and separator == ".":
            return "day-first"  # No country puts the month first between points.
        if (
            not self._shown
            and (found := DAY_AND_MONTH.match(text))
            and max(int(found[1]), int(found[3])) > 12
        ):
            raise ValueError(text)
        why = (
            "the file has both {!r} and {!r}".format(*self._shown.values())
            if self._shown
            else "no other date decides"
        )
        fix = "Add --dates day-first or --dates month-first."
        raise self._file.fault(f"{text!r} may have the day or the month first, and {why}. {fix}", line)


def in_order(numbers: Sequence[int], order: DateOrder) -> tuple[int, int, int]:
    """The year, the month and the day among the three numbers of a date."""
    first, second, third = numbers
    if order == "year-first":
        return first, second, third
    return (third, second, first) if order == "day-first" else (third, first, second)


def _may_open_with_year(found: re.Match[str]) -> bool:
    return len(found[1]) == len(found[4]) == 2 and int(found[3]) <= 12 and 1 <= int(found[4]) <= 31


def moment_of(value: object) -> str | None:
    """A time that a program wrote, in ISO 8601 or as a count since 1970."""
    if not value or isinstance(value, datetime):
        return value.isoformat() if isinstance(value, datetime) else None
    text = str(value).strip()
    try:
        return (_counted(text) if _COUNT.fullmatch(text) else datetime.fromisoformat(text)).isoformat()
    except (ValueError, ArithmeticError):
        raise InvalidInput(f"{text[:60]!r} is not a time.") from None


def _counted(text: str) -> datetime:
    """A spreadsheet's days since 1900, or seconds, milliseconds, microseconds or nanoseconds since 1970."""
    count = float(text.replace(",", "."))
    if 10_000 <= count < 100_000:
        return _SERIAL_ZERO + timedelta(seconds=round(count * 86_400))
    for unit in (1, 1e3, 1e6, 1e9):
        if 1e8 <= count / unit < 1e10 and not (
            "e" in text.lower() and len(text) < 14
        ):  # which has lost digits
            return datetime.fromtimestamp(count / unit, UTC)
    raise ValueError(text)


def _worded(text: str) -> datetime:
    # The parser reads "GMT+2" as POSIX does, as two hours behind.
    text = _NAMED_OFFSET.sub(r" \1", text)
    one, other = (parser.parse(text, default=each, tzinfos=_zone) for each in _DEFAULTS)
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    """A name such as IST or CST stands for several zones."""
    if name and offset is None:
        raise ValueError(name)
    return offset
