"""Costly things that are made once in a process."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Shared(Generic[K, V]):
    """Calls `make` once for each key, however many threads ask. A failure is not remembered."""

    def __init__(self, make: Callable[[K], V], *, survives_fork: bool) -> None:
        self._make = make
        self._survives_fork = survives_fork
        self._made: dict[K, V] = {}
        self._lock = threading.Lock()
        _ALL.add(self)

    def __call__(self, key: K) -> V:
        with suppress(KeyError):
            return self._made[key]
        with self._lock:
            if key not in self._made:
                self._made[key] = self._make(key)
            return self._made[key]

    def discard(self, key: K) -> None:
        """Have it made anew for the next caller."""
        with self._lock:
            self._made.pop(key, None)

    def _after_fork(self) -> None:
        # The thread that may have held the lock does not exist in the child.
        self._lock = threading.Lock()
        if not self._survives_fork:
            self._made = {}


_ALL: weakref.WeakSet[Shared[Any, Any]] = weakref.WeakSet()


def _after_fork() -> None:
    for shared in _ALL:
        shared._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
