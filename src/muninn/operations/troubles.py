"""Faults that this process works around. No caller gets an error for them, so a server counts them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

DEGRADED_RECALL = "recall"
"""Any other trouble is the name of an upkeep job that failed."""

_listeners: list[Callable[[str], None]] = []


def report(trouble: str) -> None:
    for listener in _listeners.copy():
        listener(trouble)


@contextmanager
def heard_by(listener: Callable[[str], None]) -> Iterator[None]:
    """It is called on the thread that met the trouble."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
