from collections import Counter
from dataclasses import dataclass

import pytest
from support.exports import save_file, save_files

from muninn.importers.files import opened
from muninn.importers.items import Note, Refused, Row, Skipped
from muninn.importers.report import no_progress
from muninn.importers.running import Import


@dataclass
class Found:
    format: str
    rows: list
    notes: list
    skipped: Counter
    refused: list

    def __call__(self, *fields):
        """These fields of each row."""
        return [tuple(map(row.get, fields)) if fields[1:] else row.get(fields[0]) for row in self.rows]


@pytest.fixture
def found(tmp_path):
    """What an import would send of a file, or with `files` of a folder or an archive."""

    def found(name, data=None, *, files=None, format=None, dates=None):
        path = save_files(tmp_path / name, files) if files else save_file(tmp_path / name, data)
        with opened(str(path)) as file:
            ready = Import(file, format, {}, dates, {}, no_progress)
            items = list(ready._items())
        return Found(
            ready._format,
            [each.record for each in items if isinstance(each, Row)],
            [each.document for each in items if isinstance(each, Note)],
            sum((Counter({each.what: each.count}) for each in items if isinstance(each, Skipped)), Counter()),
            [each for each in items if isinstance(each, Refused)],
        )

    return found
