"""One connection to PostgreSQL, which sends statements in batches and never waits without a limit.

It drives libpq's pipeline mode through `psycopg.pq`, since psycopg's cursors have no deadline.
"""

import selectors
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import Empty
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper
from psycopg.types.string import StrDumper

from muninn.model.interrupts import SafeSemaphore

Command = tuple[bytes, Sequence[Any], tuple[int, ...], Sequence[int]]
"""A statement, and the values, types and formats of its parameters."""

_MOST_PREPARED = 256
"""The most prepared statements for each connection, which bounds the memory that they take on the server."""
_PLAN_LIFE = 5
"""Seconds for which a plan is used. The server would keep a plan made for an empty table until its next ANALYZE."""
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
# Every statement is written for an index, and none runs long enough to repay compiling.
_PLANNING = b"SET enable_seqscan = off; SET jit = off"


class Silence(psycopg.OperationalError):
    """The server did not answer in time."""


class Pipeline:
    """One connection in libpq's pipeline mode, for one thread at a time.

    Any fault but a statement's own error closes it.
    """

    def __init__(self, url: str, options: dict[str, Any], patience: float) -> None:
        self._raw = psycopg.connect(url, **options)
        for dumper in (Int8Dumper, Int8BinaryDumper):  # one type for every integer, and so one plan
            self._raw.adapters.register_dumper(int, dumper)
        self._raw.adapters.register_dumper(str, StrDumper)  # so that a list of texts has a type
        self._wire = self._raw.pgconn
        self._transformer = Transformer(self._raw)
        self._selector = _Selector()
        self._socket = self._selector.register(self._wire.socket, selectors.EVENT_READ).fd
        self._prepared: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._room = 0
        self._planned_at = time.monotonic()
        try:
            self._wire.enter_pipeline_mode()
            # A pooler announces a process id of its own making. Behind one, nothing may stay in the session.
            if self.run([self.command(b"SELECT pg_backend_pid()")], patience) == [(self._wire.backend_pid,)]:
                self._room = _MOST_PREPARED
                self.run_script(_PLANNING, patience)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._wire.status == pq.ConnStatus.OK

    @property
    def is_idle(self) -> bool:
        return self._wire.transaction_status == pq.TransactionStatus.IDLE

    def command(self, text: bytes, values: Sequence[Any] = ()) -> Command:
        if not values:
            return text, (), (), ()
        transformer = self._transformer
        dumped = transformer.dump_sequence(values, [PyFormat.AUTO] * len(values))
        return text, dumped, transformer.types or (), transformer.formats or ()

    def run(self, commands: Sequence[Command], patience: float | None) -> list[Any]:
        """The rows of the last command, in one round trip. Outside a transaction, the commands make up one."""
        wire, prepared = self._wire, self._prepared
        if prepared and time.monotonic() - self._planned_at > _PLAN_LIFE and self.is_idle:
            self._planned_at = time.monotonic()
            self.run_script(b"DISCARD PLANS", patience)
        preparing: dict[int, tuple[bytes, tuple[int, ...]]] = {}
        results: list[PGresult] = []
        with self._in_step(results):
            for position, (text, values, types, formats) in enumerate(commands):
                name = prepared.get((text, types))
                if name is None and self._room:
                    self._room -= 1
                    name = prepared[text, types] = b"muninn_%d" % self._room
                    preparing[position + len(preparing)] = text, types
                    wire.send_prepare(name, text, types)
                if name is None:
                    wire.send_query_params(text, values, types, formats, pq.Format.BINARY)
                else:
                    wire.send_query_prepared(name, values, formats, pq.Format.BINARY)
            wire.pipeline_sync()
            self._flush(patience)
            while (result := self._next(patience)) is None or result.status != pq.ExecStatus.PIPELINE_SYNC:
                if result is not None:
                    results.append(result)
        for position, key in preparing.items():
            if results[position].status != pq.ExecStatus.COMMAND_OK:
                del prepared[key]
        if error := _first_error(results):
            raise error
        return self._rows(results[-1])

    def run_script(self, script: bytes, patience: float | None) -> None:
        results: list[PGresult] = []
        with self._in_step(results):
            self._wire.exit_pipeline_mode()
            self._wire.send_query(script)
            self._flush(patience)
            while (result := self._next(patience)) is not None:
                results.append(result)
            self._wire.enter_pipeline_mode()
        if error := _first_error(results):
            raise error

    def close(self) -> None:
        self._raw.close()

    @contextmanager
    def _in_step(self, results: list[PGresult]) -> Iterator[None]:
        """Close the connection if an exchange is cut short, or the next exchange would read this one's answers as its
        own."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, psycopg.OperationalError) and (reason := _first_error(results)):
                raise psycopg.OperationalError(str(reason)) from error
            raise

    def _flush(self, patience: float | None) -> None:
        if self._wire.flush():
            self._selector.modify(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while self._wire.flush():
                self._wait(patience)
            self._selector.modify(self._socket, selectors.EVENT_READ)

    def _next(self, patience: float | None) -> PGresult | None:
        while self._wire.is_busy():
            self._wait(patience)
        if (result := self._wire.get_result()) is None and not self.is_open:
            raise psycopg.OperationalError("the connection was lost")
        return result

    def _wait(self, patience: float | None) -> None:
        if not self._selector.select(patience):
            raise Silence(f"it gave no answer for {patience:g} s")
        self._wire.consume_input()

    def _rows(self, result: PGresult) -> list[Any]:
        if not result.ntuples:
            return []
        self._transformer.set_pgresult(result)
        rows: list[Any] = self._transformer.load_rows(0, result.ntuples, tuple)
        self._transformer.set_pgresult(None)
        return rows


def _first_error(results: list[PGresult]) -> psycopg.Error | None:
    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            return psycopg.errors.error_from_result(result)
    return None


# One process's connections to PostgreSQL.
#
# Whoever finds none idle connects in their own thread. So a failure comes at once and with its reason, and the first
# call after an outage succeeds, where a pool that reconnects in the background would still be backing off.


class Connections:
    def __init__(self, connect: Callable[[], Pipeline], size: int, patience: float) -> None:
        self._connect = connect
        self._patience = patience
        self._permits = SafeSemaphore(size)
        self._lock = threading.Lock()
        self._idle: list[Pipeline] = []
        self._closed = False

    @contextmanager
    def place(self) -> Iterator[None]:
        """Reserve the right to use one connection. Hold it from `take` to `give_back`."""
        try:
            with self._permits.taken(timeout=self._patience):
                yield
        except Empty:
            raise psycopg.OperationalError(
                f"all {self._permits.count} connections stayed busy for {self._patience:g} s. "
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
