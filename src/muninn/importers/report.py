"""What an import did, or in a dry run would do."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from muninn.importers.items import Refused, Skipped
from muninn.model.records import Frozen

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Called with the name and the size of each stage. It gives a function that is told of each advance."""


def no_progress(stage: str, total: int | None) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda count: None)


def by_reason(skipped: Iterable[Skipped]) -> list[Skipped]:
    """The first for each reason, standing for those of all files."""
    firsts: dict[str, Skipped] = {}
    for each in skipped:
        first = firsts.get(each.what)
        firsts[each.what] = replace(first, count=first.count + each.count) if first else each
    return [*firsts.values()]


class Report(Frozen):
    format: str
    """Of a folder with several, their names with commas between."""
    dry_run: bool = False
    records: int = 0
    """Those that were added. This and the next two count nothing that was there already."""
    entities: int = 0
    relations: int = 0
    facts: int = 0
    """Extracted from the records. A dry run counts them only in an export."""
    people: int = 0
    """To whom something was added."""
    projects: int = 0
    """Those that a tenant's export added."""
    updated: int = 0
    """Records and entities that got a new version."""
    ended: int = 0
    """Sections that their file no longer has, and that are now superseded."""
    present: int = 0
    forgotten: int = 0
    """Left out, since they were imported before and then deleted."""
    not_captured: int = 0
    """Turns that were left out, since their project has capture off."""
    settings: int = 0
    embedded: int = 0
    """Records of an export whose vectors were computed again."""
    refused: tuple[Refused, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    example: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
    """Whose the first new memory is, if the file says: an `agent`, or an identifier of a person."""
