"""Failures of jobs: describing one safely, and counting those that no caller hears of."""

import re
import traceback
from collections.abc import Callable
from pathlib import Path

from muninn.model.errors import MuninnError

_QUOTED = re.compile(r""" \(['"].*['"]\)""")
"""How a message quotes a service, which may in turn quote what it was sent."""


def describe(error: BaseException) -> str:
    """Muninn's own message; or, since any other may hold content, only the kind of error and its place."""
    if isinstance(error, MuninnError):
        return _QUOTED.sub("", str(error))
    frames = traceback.extract_tb(error.__traceback__)
    place = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    return f"Unexpected {type(error).__name__}{place}."


DEGRADED_RECALL = "recall"
"""Any other trouble is the name of an upkeep job that failed."""

listeners: list[Callable[[str], None]] = []
"""Each is called on the thread that met the trouble."""


def report(trouble: str) -> None:
    for listener in listeners.copy():
        listener(trouble)
