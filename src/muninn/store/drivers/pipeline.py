"""One connection to PostgreSQL, which sends statements in batches and never waits without a limit.

It drives libpq's pipeline mode through `psycopg.pq`, since psycopg's cursors have no deadline.
"""

import selectors
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper
from psycopg.types.string import StrDumper

Command = tuple[bytes, Sequence[Any], tuple[int, ...], Sequence[int]]
"""A statement, and the values, types and formats of its parameters."""

_MOST_PREPARED = 256
_PLAN_LIFE = 5
"""Seconds. The server would keep a plan that it made for an empty table until it next analyses that."""
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
# Every statement is written for an index, and none runs long enough to repay compiling.
_PLANNING = b"SET enable_seqscan = off; SET jit = off"


class Silence(psycopg.OperationalError):
    """The server did not answer in time."""


class Pipeline:
    """For one thread at a time. Any fault but a statement's own error closes it."""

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
        """An exchange that is cut short leaves answers on the way, which the next one must not take for its own."""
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
