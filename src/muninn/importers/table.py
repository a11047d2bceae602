"""CSV and TSV, as spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from muninn.importers.columns import Layout, bare, layout_of, refusal, row_of, time_in
from muninn.importers.files import MAX_LINE_CHARACTERS, File
from muninn.importers.items import Item, Reading, Refused, Skipped
from muninn.importers.spelling import DAY_AND_MONTH, NO_VALUE, DecimalMark, Times, number
from muninn.model.errors import InvalidInput, suggest

MAX_COLUMNS = 2000
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 30
_DECLARED = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_CODE = re.compile(r"(?:^|_)(?:id|code|zip|postcode|phone|version|number|no|sku|pin)$")
"""A column whose digits are no quantity."""
_MARKS: tuple[DecimalMark, ...] = ".", ","


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    names: list[str]
    layout: Layout


def read(file: File, reading: Reading) -> Iterator[Item]:
    header = find_header(file, reading) or _no_header(file)
    if len(header.names) > MAX_COLUMNS:
        raise file.fault(f"It is over the limit of {MAX_COLUMNS:,} columns.", header.line)
    for name in (name for names in reading.columns.values() for name in names):
        if bare(name) not in map(bare, header.names):
            raise file.fault(
                f"There is no column {name!r}. {suggest(name.lower(), header.names)}", header.line
            )
    for line, text in enumerate(islice(file.lines(), header.line - 1), 1):
        if bare(text[:200]) and not _DECLARED.fullmatch(text):
            yield Skipped(file.name, line, "a row above the header")

    def rows() -> Iterator[dict[str, str]]:
        found = (each[1] for each in _rows(file, header) if isinstance(each, tuple))
        return (row for row in found if any(map(row.get, header.layout["content"])))

    kinds = _survey(rows(), header.layout.get("metadata", ()))
    dated = [name for name, kind in kinds.items() if kind.are_dates]
    times = Times(
        file,
        reading.dates,
        lambda: (each for row in rows() for each in (time_in(row, header.layout), *map(row.get, dated))),
    )
    readers = _readers(kinds, header.separator, times)
    for each in _rows(file, header):
        if not isinstance(each, tuple):
            yield each
            continue
        line, cells = each
        try:
            typed = {name: read(cells[name]) for name, read in readers.items() if _has_value(cells[name])}
            yield row_of(file, line, cells | typed, header.layout, times)
        except InvalidInput as error:
            yield refusal(file, line, error)


def find_header(file: File, reading: Reading) -> Header | None:
    """The row near the top that has a column of text, is as wide as the rows below, and names the most fields."""
    head = [line + "\n" for line in file.head()]
    declared = _DECLARED.fullmatch(head[0])
    candidates = []
    for separator in declared[1] if declared else _SEPARATORS:
        rows = [
            each for each in islice(_cells(head, separator), 2 * _HEADER_WITHIN) if isinstance(each[1], list)
        ]
        for position, (line, cells) in enumerate(rows[:_HEADER_WITHIN]):
            assert isinstance(cells, list)
            names = _names(cells[: MAX_COLUMNS + 1])
            if "content" not in (layout := layout_of(names, reading.columns)):
                continue
            width, below = _width(cells), [_width(each) for _, each in rows[position + 1 :]]
            fits = 2 * sum(each <= width for each in below) >= len(below)
            if width > 1 or position == 0:
                score = width > 1, fits, len(layout.keys() - {"metadata"}), -line
                candidates.append(
                    (score, Header(line, separator if width > 1 else _NO_SEPARATOR, names, layout))
                )
    if not candidates:
        return None
    best = max(candidates, key=lambda each: each[0])[1]
    return None if best.separator == _NO_SEPARATOR and _is_title(head[best.line :]) else best


def _is_title(below: list[str]) -> bool:
    """Whether a lone word such as "Notes" stands over a table, rather than over its own column."""
    for separator in _SEPARATORS:
        widths = [len(cells) for _, cells in _cells(below, separator) if isinstance(cells, list)]
        if len(widths) > 1 and min(widths) == max(widths) > 2:
            return True
    return False


def _no_header(file: File) -> Header:
    head = [line + "\n" for line in file.head()]
    rows = (cells for separator in _SEPARATORS for _, cells in islice(_cells(head, separator), 5))
    widest = max((cells for cells in rows if isinstance(cells, list)), key=_width, default=[])
    raise file.fault(
        f"No column is called content, text or the like. The first row seems to be: {', '.join(widest)[:200]}. "
        "Name the column of text with --column content=NAME, or add a row of names."
    )


def _cells(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str] | str]]:
    """Each row that is not blank, or what is wrong with it, by the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=True)
    while True:
        start = reader.line_num + 1
        try:
            if any(cells := [unicodedata.normalize("NFC", cell.strip()) for cell in next(reader)]):
                yield start, cells
        except StopIteration:
            return
        except csv.Error:
            span = f" The row runs on to line {reader.line_num}." if reader.line_num > start else ""
            yield (
                start,
                f'A quote is not closed, or has text after it.{span} Within quotes, write a quote as "".',
            )


def _width(cells: list[str] | str) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _names(cells: list[str]) -> list[str]:
    """In lower case with underscores, and each different."""
    names: dict[str, None] = {}
    for place, cell in enumerate(cells, 1):
        name = "_".join(cell.lower().split()) or f"column_{place}"
        names[f"{name}_{place}" if name in names else name] = None
    return list(names)


def _rows(file: File, header: Header) -> Iterator[tuple[int, dict[str, str]] | Refused | Skipped]:
    names, content = header.names, header.layout["content"]
    for start, cells in _cells(islice(file.lines(), header.line - 1, None), header.separator):
        if start == 1:
            continue
        line = start + header.line - 1
        if isinstance(cells, str):
            yield Refused(
                file.name, line, re.sub(r"\d+", lambda end: str(int(end[0]) + header.line - 1), cells)
            )
        elif len(cells) > len(names) and _width(cells) > len(names):
            cause = f"It has {_width(cells)} cells, and the header {len(names)}."
            yield Refused(
                file.name, line, f"{cause} Put text that has {header.separator!r} in double quotes."
            )
        elif len(names) > 1 and cells[0].lower()[:1] == names[0][:1] and _names(cells) == names:
            yield Skipped(file.name, line, "a repeat of the header")
        elif cells[0] == "```" and _width(cells) == 1:
            yield Skipped(file.name, line, "a code fence")
        else:
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            yield Skipped(file.name, line, "a row of totals") if _is_total(row, content) else (line, row)


def _is_total(row: dict[str, str], content: list[str]) -> bool:
    label, *others = filter(None, row.values())
    return bool(
        others
        and _TOTAL.fullmatch(label)
        and all(row[name] in ("", label) for name in content)
        and all(any(number(each, mark) is not None for mark in _MARKS) for each in others)
    )


@dataclass(slots=True)
class _Kind:
    """What all the cells of a column could be."""

    marks: list[DecimalMark]
    """The decimal marks under which they are numbers."""
    mark_matters: bool = False
    are_dates: bool = True
    are_booleans: bool = True


def _has_value(cell: str) -> bool:
    """One "n/a" or "#DIV/0!" stays text, and does not make text of its whole column."""
    return cell.lower() not in NO_VALUE and not (cell.startswith("#") and cell.endswith(("!", "?")))


def _survey(rows: Iterable[dict[str, str]], names: Iterable[str]) -> dict[str, _Kind]:
    """Of the columns that may be more than text."""
    kinds = {name: _Kind(list(_MARKS)) for name in names if not _CODE.search(name)}
    for row in rows:
        for name, kind in [*kinds.items()]:
            if not _has_value(cell := row[name]):
                continue
            readings = {mark: found for mark in kind.marks if (found := number(cell, mark)) is not None}
            kind.marks, kind.mark_matters = [*readings], kind.mark_matters or len({*readings.values()}) > 1
            kind.are_dates &= bool((date := DAY_AND_MONTH.fullmatch(cell)) and len(date[4]) == 4)
            kind.are_booleans &= cell.lower() in ("true", "false")
            if not (kind.marks or kind.are_dates or kind.are_booleans):
                del kinds[name]
        if not kinds:
            break
    return kinds


def _readers(kinds: dict[str, _Kind], separator: str, times: Times) -> dict[str, Callable[[str], Any]]:
    """A column that could be read two ways, as one of "1,234" can, stays text unless another column decides."""
    shown = {kind.marks[0] for kind in kinds.values() if len(kind.marks) == 1}

    def as_number(kind: _Kind) -> Callable[[str], Any]:
        marks = kind.marks if len(kind.marks) == 1 or not kind.mark_matters else [*shown]
        if not marks and separator == ",":
            return lambda cell: cell if "," in cell else number(cell, ".")
        if kind.mark_matters and len(marks) != 1:
            return str
        return lambda cell: number(cell, marks[0])

    def as_date(cell: str) -> str:
        with suppress(InvalidInput):
            return (times.read(cell, None) or cell).removesuffix("T00:00:00")
        return cell

    return {
        name: as_number(kind)
        if kind.marks
        else as_date
        if kind.are_dates
        else lambda cell: cell.lower() == "true"
        for name, kind in kinds.items()
    }


def is_even(file: File, header: Header) -> bool:
    """Whether the first rows are all as wide as a header of several columns."""
    rows = islice(_cells(file.lines(), header.separator), _HEADER_WITHIN)
    widths = [len(cells) for _, cells in rows]
    return len(widths) > 1 and {*widths} == {len(header.names)} != {1}
