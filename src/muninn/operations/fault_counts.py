"""Faults that this process works around. No caller gets an error for them, so a server counts them."""

from collections.abc import Callable

DEGRADED_RECALL = "recall"
"""Any other trouble is the name of an upkeep job that failed."""

listeners: list[Callable[[str], None]] = []
"""Each is called on the thread that met the trouble."""


def report(trouble: str) -> None:
    for listener in listeners.copy():
        listener(trouble)
