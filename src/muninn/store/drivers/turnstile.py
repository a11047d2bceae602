"""A fair lock between processes.

SQLite's own lock goes to whoever asks at the right instant, which is nearly always the process that has
just released it. Here a writer first takes the gate, and holds it while it waits for the room, so the
process that leaves the room cannot get back in ahead of it.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from muninn.model.errors import Unavailable

_ROOM_PAUSE = 0.00005
"""Seconds between tries for the room. Only the next writer waits there, and it should lose no time."""
_GATE_PAUSE = 0.001
"""The gate changes hands during a write, so those who wait for it can leave the processor to the writer."""
_LONGEST_PAUSE = 0.005
"""Pauses grow with the wait, up to this, so that a long write is not slowed by those who poll."""


class Turnstile:
    """The two locks of one process, for one thread at a time. The system releases both if the process dies."""

    def __init__(self, store: Path, timeout: float) -> None:
        self._store = store
        self._timeout = timeout
        self._descriptors: list[int] = []

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._descriptors:
            self._descriptors = [
                os.open(f"{self._store}-{name}", os.O_RDWR | os.O_CREAT, 0o600) for name in ("gate", "lock")
            ]
        gate, room = self._descriptors
        began = time.monotonic()
        try:
            self._take(gate, began, _GATE_PAUSE)
            self._take(room, began, _ROOM_PAUSE)
            unlock_descriptor(gate)
            yield
            unlock_descriptor(room)
        except BaseException:
            try:
                self._unlock()
            finally:
                self._unlock()  # again, in case the first was interrupted
            raise

    def _unlock(self) -> None:
        for descriptor in self._descriptors:
            unlock_descriptor(descriptor)

    def _take(self, descriptor: int, began: float, pause: float) -> None:
        while not lock_descriptor(descriptor, blocking=False):
            waited = time.monotonic() - began
            if waited > self._timeout:
                raise Unavailable(
                    f"Another process has been writing to {self._store} for over {self._timeout:g} s. "
                    "Try again, or raise storage.lock_timeout."
                )
            time.sleep(min(_LONGEST_PAUSE, max(pause, waited / 200)))

    def close(self) -> None:
        """Release the files. The next turn opens them again."""
        while self._descriptors:
            os.close(self._descriptors.pop())
