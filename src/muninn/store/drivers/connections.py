"""One process's connections to PostgreSQL.

Whoever finds none idle connects in their own thread. So a failure comes at once and with its reason, and the first
call after an outage succeeds, where a pool that reconnects in the background would still be backing off.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty

import psycopg

from muninn.model.interrupts import Places
from muninn.store.drivers.pipeline import Pipeline


class Connections:
    def __init__(self, connect: Callable[[], Pipeline], size: int, patience: float) -> None:
        self._connect = connect
        self._patience = patience
        self._places = Places(size)
        self._lock = threading.Lock()
        self._idle: list[Pipeline] = []
        self._closed = False

    @contextmanager
    def place(self) -> Iterator[None]:
        """The right to one connection. Hold it from `take` to `give_back`."""
        try:
            with self._places.taken(timeout=self._patience):
                yield
        except Empty:
            raise psycopg.OperationalError(
                f"all {self._places.count} connections stayed busy for {self._patience:g} s. "
                "If the server is well, raise storage.pool_size."
            ) from None

    def take(self) -> Pipeline:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        return self._connect()

    def renew(self) -> Pipeline:
        """A new connection, in place of one that was taken and has died."""
        self.drop_idle()
        return self._connect()

    def give_back(self, pipeline: Pipeline) -> None:
        with self._lock:
            if pipeline.is_idle and not self._closed:
                self._idle.append(pipeline)
                return
        if not pipeline.is_open:  # whatever befell it has most likely befallen the others
            self.drop_idle()
        pipeline.close()

    def drop_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for pipeline in idle:
            pipeline.close()

    def close(self) -> None:
        self._closed = True
        self.drop_idle()
