"""Excel's .xlsx. Each sheet is read as the CSV that it would be, with its rows' numbers for lines."""

import csv
import io
import json
import warnings
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

from muninn.importers import table
from muninn.importers.files import ZIP, File, Unreadable, check_unpacked, zip_of
from muninn.importers.items import Item, Reading, Refused, Skipped
from muninn.importers.turns import MISSHAPEN

_LAST_ROW = 1 << 20
_EXACT_BELOW = 10**15


@dataclass(frozen=True, slots=True)
class _Sheet(File):
    """Rows of CSV, each kept as a JSON string so that it is one line, whatever its cells hold."""

    def lines(self) -> Iterator[str]:
        return map(json.loads, File.lines(self))

    def head(self) -> list[str]:
        return [line.removesuffix("\n") for line in islice(self.lines(), 200)] or [""]


def is_workbook(file: File) -> bool:
    if not file.start().startswith(ZIP):
        return False
    with zip_of(file) as archive:
        return "xl/workbook.xml" in archive.namelist()


def read(file: File, reading: Reading) -> Iterator[Item]:
    # A table is gone through several times, and a workbook is slow to read.
    with TemporaryDirectory() as folder:
        sheets = list(_saved(file, Path(folder)))
        shown = [each for each in sheets if isinstance(each, File)]
        tables = [each for each in shown if table.find_header(each, reading)] or shown[:1]
        for sheet in sheets:
            if isinstance(sheet, Skipped):
                yield sheet
            elif sheet not in tables:
                yield Skipped(sheet.name, None, "a sheet with no column of text")
            else:
                try:
                    yield from table.read(sheet, reading)
                except Unreadable as error:
                    if len(tables) == 1:
                        raise
                    yield Refused(sheet.name, error.line, error.cause)


def _saved(file: File, folder: Path) -> Iterator[File | Skipped]:
    try:
        import openpyxl
    except ImportError:
        raise file.fault("Reading a workbook needs openpyxl: pip install 'muninn-memory[xlsx]'.") from None
    with zip_of(file) as archive:
        check_unpacked(file, sum(member.file_size for member in archive.infolist()))
    try:
        # It warns of every feature that it could not write back.
        with file.open() as opened, warnings.catch_warnings(action="ignore", category=UserWarning):
            for number, sheet in enumerate(
                openpyxl.load_workbook(opened, read_only=True, data_only=True).worksheets
            ):
                name = f"{file.name}, sheet {sheet.title}"
                if sheet.sheet_state != "visible":
                    yield Skipped(name, None, "a hidden sheet")
                    continue
                sheet.reset_dimensions()  # Many programs state them wrongly.
                if _save(islice(sheet.iter_rows(), _LAST_ROW), path := folder / str(number)):
                    yield _Sheet(name, path)
                else:
                    yield Skipped(name, None, "an empty sheet")
    except Unreadable:
        raise
    except (*MISSHAPEN, SyntaxError, BadZipFile, zlib.error):
        raise file.fault("This workbook is damaged. Open it, and save it again.") from None


def _save(rows: Iterable[Iterable[Any]], path: Path) -> bool:
    """False if no cell has a value."""
    has_values = False
    with path.open("w", encoding="ascii") as target:
        for row in rows:
            cells = [_written(cell.value, cell.number_format) for cell in row]
            while cells and not cells[-1]:  # A cell may have a colour and no value.
                cells.pop()
            has_values |= bool(cells)
            csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(cells)
            target.write(json.dumps(line.getvalue()) + "\n")
    return has_values


def _written(value: object, number_format: str | None) -> str:
    if isinstance(value, date | time):
        is_day = isinstance(value, datetime) and value.time() == time()
        return value.isoformat()[: 10 if is_day else None]
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) >= _EXACT_BELOW:  # Excel has lost its last digits, and the table's reader will say so.
            return f"{value:.14E}"
        # A format of zeros is how a postcode keeps its own.
        return f"{value:.15g}".zfill(
            len(number_format) if number_format and not number_format.strip("0") else 0
        )
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
