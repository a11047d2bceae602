"""Procedures, as callers see them and as they are stored."""

import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field, computed_field

from muninn.model.inputs import MAX_LIST_ITEMS, Phrase
from muninn.model.records import Frozen, Record

Steps = Annotated[list[Phrase], Field(min_length=1, max_length=MAX_LIST_ITEMS)]


class Tally(Frozen):
    successes: int = 0
    failures: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def success_rate(self) -> float | None:
        """None until an outcome is recorded."""
        return self.successes / runs if (runs := self.successes + self.failures) else None


class Procedure(Tally):
    """One version of a routine. Its counts are this version's own."""

    name: str
    version: int
    description: str
    steps: tuple[str, ...]
    overall: Tally
    """Of all its versions."""
    record: Record


class FoundProcedure(Procedure):
    score: float
    breakdown: dict[str, float]
    """Each signal's share of the score. `track_record` is that of its outcomes."""
    weak: bool


# A routine as text, and back. The text is all that is stored, so an edit of it is an edit of the routine.
#
# its name
# what it is for, on one line, if given
#
# 1. a step
#    and its further lines


_STEP = re.compile(r"^\d{1,4}[.)] ", re.MULTILINE)
_INDENT = "\n   "


class Routine(NamedTuple):
    name: str
    description: str
    steps: tuple[str, ...]


def write_routine(name: str, description: str, steps: Sequence[str]) -> str:
    heading = [name, " ".join(description.split())] if description.strip() else [name]
    listed = [f"{number}. " + step.strip().replace("\n", _INDENT) for number, step in enumerate(steps, 1)]
    return "\n".join([*heading, "", *listed])


def read_routine(text: str) -> Routine:
    """Any text is some routine: its first line is the name, and its numbered lines are the steps."""
    heading, _, rest = text.partition("\n\n")
    if not _STEP.match(rest):
        heading, rest = text[: found.start()] if (found := _STEP.search(text)) else text, text
    name, _, description = heading.strip().partition("\n")
    steps = (step.replace(_INDENT, "\n").strip() for step in _STEP.split(rest)[1:])
    return Routine(name, " ".join(description.split()), tuple(steps))
