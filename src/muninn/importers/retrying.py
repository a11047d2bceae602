"""Waiting out a server's rate limit."""

import time
from collections.abc import Callable
from typing import TypeVar

from muninn.model.errors import RateLimited

R = TypeVar("R")

_LONGEST_WAIT = 120


def patiently(work: Callable[[], R]) -> R:
    """It does not wait for a limit on a source, which may last an hour."""
    waited = 0.0
    while True:
        try:
            return work()
        except RateLimited as error:
            if (waited := waited + (pause := max(error.retry_after, 0.1))) > _LONGEST_WAIT:
                raise
            time.sleep(pause)
