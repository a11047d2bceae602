"""Muninn's own export. It is of use only whole, so any fault stops it before anything is stored."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from muninn.api.memory import Memory
from muninn.importers.files import File
from muninn.importers.json_values import objects
from muninn.importers.report import Progress
from muninn.model.errors import InvalidInput, MuninnError
from muninn.model.export_lines import CompletenessCheck, parsed

CHUNK_LINES = 500
CHUNK_CHARACTERS = 2_000_000

_POSITION = re.compile(r"(?:[\w.]+: )?lines\[(\d+)\][.:]? ?")

Chunk = list[tuple[int, dict[str, Any]]]


def check(file: File) -> int:
    """All that can be checked without a store. Returns the number of lines."""
    completeness, count = CompletenessCheck(), 0
    for number, line in objects(file):
        try:
            completeness.add(parsed(line))
        except InvalidInput as error:
            raise file.fault(error, number) from None
        count += 1
    try:
        completeness.finish()
    except InvalidInput as error:
        raise file.fault(error) from None
    return count


def load(memory: Memory, file: File, count: int, progress: Progress, *, dry_run: bool) -> Counter[str]:
    def one_pass(stage: str, dry_run: bool) -> Counter[str]:
        totals: Counter[str] = Counter()
        # Until it is written, the header is all that tells a new store which vectors it is for.
        header = [next(objects(file))] if dry_run else []
        with progress(stage, count) as advance:
            for chunk in _chunks(file):
                sent = chunk if chunk[:1] == header else header + chunk
                try:
                    done = memory.admin.import_([line for _, line in sent], dry_run=dry_run, partial=True)
                except MuninnError as error:
                    if found := _POSITION.match(str(error)):
                        raise file.fault(str(error)[found.end() :], sent[int(found[1])][0]) from error
                    raise
                totals.update(dict(done))
                advance(len(chunk))
        return totals

    foreseen = one_pass("Checking", dry_run=True)
    return foreseen if dry_run else one_pass("Importing", dry_run=False)


def _chunks(file: File) -> Iterator[Chunk]:
    chunk: Chunk = []
    size = 0
    for numbered in objects(file):
        chunk.append(numbered)
        size += len(repr(numbered[1]))
        if len(chunk) >= CHUNK_LINES or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
