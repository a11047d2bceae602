"""The SQLite driver: one file, open to many threads and processes."""

import json
import os
import re
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import apsw

from muninn.model.errors import Damaged, InvalidInput, MuninnError, Unavailable
from muninn.model.settings import StorageSettings
from muninn.store.database import Parameters, Queries, Transaction
from muninn.store.drivers.turnstile import Turnstile

T = TypeVar("T")

_PRAGMAS = """
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA trusted_schema = OFF; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 67108864;
"""
_RESPELLINGS = {
    " FOR UPDATE SKIP LOCKED": "",
    " FOR UPDATE": "",
    " AND txn < oldest_running_txn()": "",
    # The clock keeps the order rising even after the newest entries are erased.
    "next_txn()": "(SELECT max(:at, coalesce(max(txn), 0) + 1) FROM log WHERE tenant = :tenant)",
}
_FAULTS = (
    apsw.BusyError,
    apsw.CantOpenError,
    apsw.CorruptError,
    apsw.FullError,
    apsw.IOError,
    apsw.NotADBError,
    apsw.ReadOnlyError,
    OSError,
)


@cache
def translate(statement: str) -> tuple[str, list[str]]:
    """The statement as SQLite spells it, and the parameters that are lists."""
    for portable, own in _RESPELLINGS.items():
        statement = statement.replace(portable, own)
    lists = re.compile(r"IN :(\w+)")
    return lists.sub(r"IN (SELECT value FROM json_each(:\1))", statement), lists.findall(statement)


class _Connection:
    def __init__(self, target: str, timeout: float) -> None:
        self.raw = apsw.Connection(target, flags=apsw.SQLITE_OPEN_READWRITE, statementcachesize=256)
        self.raw.set_busy_timeout(int(timeout * 1000))
        self.run_script(_PRAGMAS)

    def query(self, statement: str, parameters: Parameters, /) -> list[Any]:
        text, lists = translate(statement)
        if lists:
            parameters = {**parameters, **{name: json.dumps(list(parameters[name])) for name in lists}}
        return self.raw.execute(text, parameters).fetchall()

    def run_many(self, statement: str, rows: Sequence[Parameters], /) -> None:
        self.raw.executemany(translate(statement)[0], rows)

    def run_script(self, script: str, /) -> None:
        self.raw.execute(script).fetchall()

    def roll_back(self) -> None:
        if self.raw.in_transaction:
            self.run_script("ROLLBACK")


@dataclass(slots=True)
class _Ticket:
    job: Callable[[Transaction], Any]
    done: bool = False
    result: Any = None
    error: BaseException | None = None


class Sqlite:
    def __init__(self, target: str, settings: StorageSettings) -> None:
        self._path = None if target == ":memory:" else Path(target).expanduser().resolve()
        self.name = str(self._path or target)
        self._timeout = settings.lock_timeout
        self._turnstile = Turnstile(self._path, settings.lock_timeout) if self._path else None
        self._closed = self._has_written = False
        # A database in memory is its one connection, so its users take turns.
        self._capacity = settings.pool_size + 1 if self._path else 1
        self._idle: list[_Connection] = []
        self._lent = 0
        self._returned = threading.Condition(threading.Lock())
        self._waiting: deque[_Ticket] = deque()
        self._leader = threading.Lock()
        if self._path:
            self._create(self._path)
        _OPEN.add(self)

    def _create(self, path: Path) -> None:
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder. Name a file in it, such as {path / 'memory.db'}.")
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Closing a descriptor of a file that SQLite has open drops its locks, so only a new one is touched.
            with _CREATING:
                if not path.exists():
                    path.touch(mode=0o600)
            self._file = path.stat()
        except OSError as error:
            raise Unavailable(f"Cannot create {path}: {error.strerror}.") from error

    def query(self, statement: str, parameters: Parameters, /) -> list[Any]:
        with self._connection() as connection:
            return connection.query(statement, parameters)

    @contextmanager
    def snapshot(self) -> Iterator[Queries]:
        with self._connection() as connection:
            try:
                connection.raw.execute("BEGIN")
                yield connection
            finally:
                connection.roll_back()

    def write(self, job: Callable[[Transaction], T], *, tenant: str | None, alone: bool = False) -> T:
        """Whichever thread gets there first runs every waiting job, and they share one commit."""
        ticket = _Ticket(job)
        self._waiting.append(ticket)
        try:
            with self._leader:
                if not ticket.done:
                    self._lead()
        finally:
            ticket.done = True  # so that a job whose caller gave up is not run later
        if ticket.error:
            raise ticket.error
        return cast(T, ticket.result)

    def _lead(self) -> None:
        tickets: list[_Ticket] = []
        try:
            with (
                self._connection() as connection,
                self._turnstile.turn() if self._turnstile else nullcontext(),
            ):
                tickets = [self._waiting.popleft() for _ in range(len(self._waiting))]
                tickets = [ticket for ticket in tickets if not ticket.done]
                self._commit(connection, tickets)
        except BaseException as error:
            failure = error if isinstance(error, Exception) else Unavailable("The write was interrupted.")
            for ticket in tickets:
                ticket.error = ticket.error or failure
            raise
        finally:
            for ticket in tickets:
                ticket.done = True

    def _commit(self, connection: _Connection, tickets: list[_Ticket]) -> None:
        if not self._has_written:  # not at opening, when the file may yet prove to be someone else's
            connection.run_script("PRAGMA journal_mode = WAL")
            self._has_written = True
        try:
            connection.raw.execute("BEGIN IMMEDIATE")
            if len(tickets) == 1:
                tickets[0].result = tickets[0].job(connection)
            else:
                for ticket in tickets:
                    try:
                        with connection.raw:  # a savepoint, so that one job's failure spares the others
                            ticket.result = ticket.job(connection)
                    except _FAULTS:
                        raise
                    except Exception as error:  # noqa: BLE001 - raised again in the job's own thread
                        ticket.error = error
            connection.raw.execute("COMMIT")
        finally:
            connection.roll_back()

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        with self._returned:
            while self._lent >= self._capacity:
                self._returned.wait()
            if self._closed:
                raise Unavailable("This memory is closed. Open it again.")
            connection = self._idle.pop() if self._idle else None
            self._lent += 1
        try:
            if connection is None:
                with _CREATING:
                    connection = _Connection(self.name, self._timeout)
            yield connection
        except _FAULTS as error:
            raise self._explain(error) from error
        finally:
            with self._returned:
                self._lent -= 1
                if connection:
                    self._idle.append(connection)
                self._returned.notify_all()

    def _explain(self, error: Exception) -> MuninnError:
        if isinstance(error, apsw.NotADBError):
            return self._foreign()
        if isinstance(error, apsw.CorruptError):
            return Damaged(f"{self.name} is damaged ({error}). Restore it from a backup.")
        # SQLite names a full disk only when it meets one in the database or its log.
        full = isinstance(error, apsw.FullError | apsw.IOError)
        fix = " Check that its disk has room, and is sound. It resumes by itself." if full else ""
        return Unavailable(f"Cannot use {self.name}: {error}.{fix}")

    def _foreign(self) -> InvalidInput:
        return InvalidInput(f"{self.name} is not a Muninn store, and was left as it is. Choose another file.")

    def is_initialised(self, queries: Queries) -> bool:
        tables = {name for (name,) in queries.query("SELECT name FROM sqlite_schema", {})}
        # SQLite takes a file of one byte for an empty database.
        if "muninn" not in tables and (tables or (self._path and self._path.stat().st_size == 1)):
            raise self._foreign()
        return bool(tables)

    def probe(self) -> None:
        """Open connections go on working after their file is deleted, and what they write is lost with them."""
        if self._path and not (self._path.exists() and os.path.samestat(self._path.stat(), self._file)):
            raise Unavailable(f"{self.name} was deleted or replaced while it was open. Restart.")

    def wal_bytes(self) -> int:
        try:
            return Path(f"{self._path}-wal").stat().st_size if self._path else 0
        except FileNotFoundError:
            return 0

    def verify(self) -> list[str]:
        return [problem for (problem,) in self.query("PRAGMA integrity_check(10)", {}) if problem != "ok"]

    def scrub(self, patience: float = 1.0) -> bool:
        """`secure_delete` has zeroed the pages, and this empties the WAL of their old copies.

        That fails, without an error, for as long as another connection reads from before the deletion.
        Litestream always does, and it keeps old pages in a folder of its own, which outlasts its process.
        """
        if self._turnstile is None or self._path is None:
            return True
        replicated = self._path.with_name(f".{self._path.name}-litestream").exists()
        with self._leader, self._connection() as connection, self._turnstile.turn():
            connection.raw.set_busy_timeout(0 if replicated else int(patience * 1000))
            try:
                busy = connection.query("PRAGMA wal_checkpoint(TRUNCATE)", {})[0][0]
                return not (busy or replicated)
            finally:
                connection.raw.set_busy_timeout(int(self._timeout * 1000))

    def rewrite(self) -> None:
        if self._turnstile:
            with self._leader, self._connection() as connection, self._turnstile.turn():
                connection.run_script("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")

    @contextmanager
    def _let_go(self) -> Iterator[None]:
        """Wait for every user, close every file, and keep new users out meanwhile."""
        with self._leader, self._returned:
            capacity, self._capacity = self._capacity, 0
            try:
                self._returned.wait_for(lambda: not self._lent)
                if self._turnstile:
                    self._turnstile.close()
                while self._idle and (self._path or self._closed):
                    self._idle.pop().raw.close()
                yield
            finally:
                self._capacity = capacity
                self._returned.notify_all()

    def close(self) -> None:
        self._closed = True
        _OPEN.discard(self)
        with self._let_go():
            pass


_CREATING = threading.Lock()
_OPEN: weakref.WeakSet[Sqlite] = weakref.WeakSet()
_FORKING = threading.Lock()
_held_for_fork = ExitStack()


def _before_fork() -> None:
    """A child that inherits a connection believes that it holds the parent's locks, so none crosses a fork."""
    _FORKING.acquire()
    _held_for_fork.callback(_FORKING.release)
    for database in list(_OPEN):
        _held_for_fork.enter_context(database._let_go())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_held_for_fork.close, after_in_child=_held_for_fork.close
    )
