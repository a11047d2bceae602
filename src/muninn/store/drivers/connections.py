"""One process's connections to PostgreSQL.

Whoever finds none idle connects in their own thread. So a failure comes at once and with its reason, and the first
call after an outage succeeds, where a pool that reconnects in the background would still be backing off.
"""

import threading
from collections.abc import Callable

import psycopg

from muninn.store.drivers.pipeline import Pipeline


class Connections:
    def __init__(self, connect: Callable[[], Pipeline], size: int, patience: float) -> None:
        self._connect = connect
        self._size = size
        self._patience = patience
        self._places = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[Pipeline] = []
        self._closed = False

    def take(self) -> Pipeline:
        if not self._places.acquire(timeout=self._patience):
            raise psycopg.OperationalError(
                f"all {self._size} connections stayed busy for {self._patience:g} s. "
                "If the server is well, raise storage.pool_size."
            )
        try:
            with self._lock:
                if self._idle:
                    return self._idle.pop()
            return self._connect()
        except BaseException:
            self._places.release()
            raise

    def renew(self) -> Pipeline:
        """A new connection, in place of one that was taken and has died."""
        self.drop_idle()
        return self._connect()

    def give_back(self, pipeline: Pipeline) -> None:
        try:
            with self._lock:
                if pipeline.is_idle and not self._closed:
                    self._idle.append(pipeline)
                    return
            if not pipeline.is_open:  # whatever befell it has most likely befallen the others
                self.drop_idle()
            pipeline.close()
        finally:
            self._places.release()

    def drop_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for pipeline in idle:
            pipeline.close()

    def close(self) -> None:
        self._closed = True
        self.drop_idle()
