"""The SQLite driver: one file, open to many threads and processes."""

import json
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import apsw

from muninn.model.errors import Damaged, InvalidInput, MuninnError, Unavailable
from muninn.model.interrupts import SafeSemaphore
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


@dataclass(slots=True, eq=False)
class _QueuedWrite:
    job: Callable[[Transaction], Any]
    is_taken: bool = False
    is_committed: bool = False
    result: Any = None
    error: Exception | None = None


class Sqlite:
    def __init__(self, target: str, settings: StorageSettings) -> None:
        self._path = None if target == ":memory:" else Path(target).expanduser().resolve()
        self.name = str(self._path or target)
        self._wal = Path(f"{self.name}-wal")
        self._timeout = settings.lock_timeout
        self._turnstile = Turnstile(self._path, settings.lock_timeout) if self._path else None
        self._closed = self._has_written = False
        # A database in memory is its one connection, so its users take turns.
        self._permits = SafeSemaphore(settings.pool_size + 1 if self._path else 1)
        self._entrance = threading.Lock()
        """Held while the files are closed, so that new users do not compete for the permits."""
        self._lending = threading.Lock()
        self._idle: list[_Connection] = []
        self._files: dict[Path, os.stat_result] = {}
        """The database and its write-ahead log, by path, as they were when they were opened."""
        self._waiting: list[_QueuedWrite] = []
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
            self._files[path] = path.stat()
        except OSError as error:
            raise Unavailable(f"Cannot create {path}: {error.strerror}.") from error

    def query(self, statement: str, parameters: Parameters, /) -> list[Any]:
        with self._connection() as connection:
            return connection.query(statement, parameters)

    @contextmanager
    def snapshot(self) -> Iterator[Queries]:
        with self._connection() as connection:
            connection.raw.execute("BEGIN")
            yield connection

    def write(self, job: Callable[[Transaction], T], *, tenant: str | None, alone: bool = False) -> T:
        """Whichever thread gets there first runs every waiting job, and they share one commit."""
        queued = _QueuedWrite(job)
        try:
            self._waiting.append(queued)
            with self._leader:
                if not queued.is_taken:
                    self._lead()
        finally:
            self._waiting.remove(queued)
        if queued.error:
            raise queued.error
        if not queued.is_committed:
            raise Unavailable(
                "The thread that was committing this write was interrupted, so it may or may not have landed. "
                "With an idempotency key, it is safe to send again."
            )
        return cast(T, queued.result)

    def _lead(self) -> None:
        writes: list[_QueuedWrite] = []
        try:
            with (
                self._connection() as connection,
                self._turnstile.turn() if self._turnstile else nullcontext(),
            ):
                writes = [queued for queued in self._waiting.copy() if not queued.is_taken]
                for queued in writes:
                    queued.is_taken = True
                self._commit(connection, writes)
        except Exception as error:
            for queued in writes:
                queued.error = queued.error or error
            raise
        for queued in writes:
            queued.is_committed = True

    def _commit(self, connection: _Connection, writes: list[_QueuedWrite]) -> None:
        if not self._has_written:  # not at opening, when the file may yet prove to be someone else's
            connection.run_script("PRAGMA journal_mode = WAL")
            self._has_written = True
        try:
            connection.raw.execute("BEGIN IMMEDIATE")
            self._note_wal(connection)
            self.probe()
            if len(writes) == 1:
                writes[0].result = writes[0].job(connection)
            else:
                for queued in writes:
                    try:
                        with connection.raw:  # a savepoint, so that one job's failure spares the others
                            queued.result = queued.job(connection)
                    except _FAULTS:
                        raise
                    except Exception as error:  # noqa: BLE001 - raised again in the job's own thread
                        queued.error = error
            connection.raw.execute("COMMIT")
            self.probe()
        finally:
            connection.roll_back()

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        """Lend a connection, and end any transaction that is left open on it."""
        with self._entrance:
            pass
        connection = None
        with self._permits.taken():
            try:
                if self._closed:
                    raise Unavailable("This memory is closed. Open it again.")
                with self._lending:
                    if self._idle:  # An interrupt after `pop()` would drop the connection, and so close it.
                        connection = self._idle[-1]
                        del self._idle[-1]
                if connection is None:
                    self.probe()
                    with _CREATING:
                        connection = _Connection(self.name, self._timeout)
                    self._note_wal(connection)
                try:
                    yield connection
                finally:
                    connection.roll_back()
            except _FAULTS as error:
                raise self._explain(error) from error
            finally:
                if connection:
                    try:
                        connection.roll_back()  # again, in case the first was interrupted
                    finally:
                        self._idle.append(connection)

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

    def lay_out(self, transaction: Transaction, *, is_new: bool) -> None:
        """The tables need nothing more."""

    def probe(self) -> None:
        """Raise if the files were deleted or replaced.

        Open connections would go on working, and lose what they write.
        """
        for path, opened in self._files.copy().items():
            try:
                is_intact = os.path.samestat(path.stat(), opened)
            except OSError:
                is_intact = False
            if not is_intact:
                raise Unavailable(
                    f"{path} was deleted, moved or replaced while it was open, so writes would be lost. "
                    "Put the right file in place, and open the store again."
                )

    def _note_wal(self, connection: _Connection) -> None:
        """Remember which file is the write-ahead log, for `probe`.

        SQLite keeps that file until the last connection closes.
        """
        if self._wal not in self._files and connection.query("PRAGMA journal_mode", {}) == [("wal",)]:
            self._files[self._wal] = self._wal.stat()

    def wal_bytes(self) -> int:
        try:
            return self._wal.stat().st_size if self._path else 0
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
        with self._leader, self._entrance, self._permits.taken(self._permits.count):
            if self._turnstile:
                self._turnstile.close()
            while self._idle and (self._path or self._closed):
                self._idle.pop().raw.close()
            self._files.pop(self._wal, None)  # SQLite deletes it with the last connection.
            yield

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


def _after_fork_in_child() -> None:
    _held_for_fork.close()
    for database in list(_OPEN):  # The parent's other threads may have been waiting for a permit or a commit.
        database._permits = SafeSemaphore(database._permits.count)
        database._waiting.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_held_for_fork.close, after_in_child=_after_fork_in_child
    )
