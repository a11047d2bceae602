"""A routine as text, and back. The text is all that is stored, so an edit of it is an edit of the routine.

its name
what it is for, on one line, if given

1. a step
   and its further lines
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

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
