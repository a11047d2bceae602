"""The PostgreSQL driver. What a statement needs is set for its transaction alone, so it works behind a pooler."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import blake2b
from math import ceil
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from muninn.model.errors import Damaged, InvalidInput, NotFound, Unavailable
from muninn.model.settings import StorageSettings
from muninn.store.database import Parameters, Queries, Transaction
from muninn.store.drivers import citus, dialect
from muninn.store.drivers.dialect import READ_SHIFT, READ_TXN, SAVE_SHIFT, SERVER_STARTED, respell, translate
from muninn.store.drivers.pipeline import Command, Connections, Pipeline, Silence
from muninn.store.migrate import migrate, table_names

T = TypeVar("T")

_STORE_LOCK = int.from_bytes(b"muninn")
_LIMITS = b"SELECT set_config('lock_timeout', $1, true), set_config('idle_in_transaction_session_timeout', $2, true)"
# A server tuned not to wait for its disk would acknowledge writes that it can lose.
_WAIT_FOR_DISK = """
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
"""
_LOCK_STORE = b"SELECT pg_advisory_xact_lock(%d)" % _STORE_LOCK
_LOCK_TENANT = b"SELECT pg_advisory_xact_lock_shared(%d), pg_advisory_xact_lock($1)" % _STORE_LOCK
_SHARE_TENANT = b"SELECT pg_advisory_xact_lock_shared(%d), pg_advisory_xact_lock_shared($1)" % _STORE_LOCK
# On Citus this runs on the tenant's worker, which has settings of its own.
_START_WRITE = f"""
    SELECT event_clocks.server_started = {SERVER_STARTED}, format, wrapped_key, model, generation,
        set_config('lock_timeout', :lock_timeout, true), {_WAIT_FOR_DISK}
    FROM muninn LEFT JOIN event_clocks ON event_clocks.tenant = :tenant
"""

_CONNECTING = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "fallback_application_name": "muninn",
}
"""The connection options that apply unless the URL sets others."""
_GRACE = 5
"""Seconds that an answer may take, beyond the longest wait for a lock."""
_LARGE = 20
"""How many times longer a statement may take in a write that runs alone, such as a purge or a migration."""
_LEAST_IDLE = 60
"""Seconds of silence after which the server may end a transaction, and so free the locks of a node that hangs."""
_MOST_QUEUED = 512
"""Queued statements are sent once there are this many, which bounds the memory of a large batch."""
_MOST_PROBES = 100
"""A list of up to this many items is sent as one statement for each item, in place of one for the whole list."""
_FAULTS = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.InvalidSchemaName,
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.UndefinedTable,
)


class _Connection:
    """One use of a connection. Statements are queued, and sent when one of them has rows to give."""

    def __init__(self, connections: Connections, patience: float, on_citus: bool) -> None:
        self._connections = connections
        self.patience: float | None = patience
        self._on_citus = on_citus
        self.pipeline = connections.take()
        self.is_whole_store = self.is_writing = self._has_begun = False
        self.known: dict[str, list[Any]] = {}
        """Results that were fetched with the start of the transaction, by statement, to save their round trips."""
        self._queued: list[Command] = []
        self._scope: str | None = None
        self._txn: int | None = None
        self._has_answered = False

    def begin(self, isolation: bytes) -> None:
        self.queue(b"BEGIN ISOLATION LEVEL " + isolation)
        self._has_begun = True

    def query(self, statement: str, parameters: Parameters, /) -> list[Any]:
        if statement in self.known:
            return self.known[statement]
        translation = translate(statement)
        if translation.needs_items and not any(len(parameters[name]) for name in translation.lists):
            return []
        self._add(statement, parameters)
        return [] if translation.can_wait and self.is_writing else self.send()

    def run_many(self, statement: str, rows: Sequence[Parameters], /) -> None:
        for row in rows:
            self._add(statement, row)

    def run_script(self, script: str, /) -> None:
        self.send()
        self.known = {}
        try:
            for part in citus.statements_of(script) if self._on_citus else [script]:
                self.pipeline.run_script(respell(part).encode(), self.patience)
        except psycopg.errors.DuplicateTable as error:
            raise InvalidInput(
                f"This schema belongs to something else ({error.diag.message_primary}), and was left as it "
                "is. Give Muninn a database of its own, or a schema of its own through search_path."
            ) from error

    def queue(self, text: bytes, *values: Any) -> None:
        self._queued.append(self.pipeline.command(text, values))

    def send(self) -> list[Any]:
        """Send the queue, and return the rows of the last statement.

        If the connection is dead at the first batch, nothing can have been committed, so it is replaced.
        """
        commands, self._queued = self._queued, []
        if not commands:
            return []
        try:
            rows = self.pipeline.run(commands, self.patience)
        except psycopg.OperationalError as error:
            if self._has_answered or self.pipeline.is_open or isinstance(error, Silence):
                raise
            self.pipeline = self._connections.renew()
            rows = self.pipeline.run(commands, self.patience)
        self._has_answered = True
        if self.pipeline.is_idle:
            self._scope = None
        return rows

    def roll_back(self) -> None:
        self._queued.clear()
        self._scope = None
        if self.pipeline.is_open and not self.pipeline.is_idle:
            with suppress(psycopg.OperationalError):  # the server rolls back what a lost connection leaves
                self.pipeline.run_script(b"ROLLBACK", self.patience)

    def _add(self, statement: str, parameters: Parameters) -> None:
        if len(self._queued) >= _MOST_QUEUED:
            self.send()
        scope = dialect.WHOLE_STORE if self.is_whole_store else dialect.scope_of(statement, parameters)
        if scope not in (None, self._scope):
            self.queue(citus.SET_SCOPE if self._on_citus else dialect.SET_SCOPE, scope)
            self._scope = scope
            if self._on_citus and self._has_begun and scope != dialect.WHOLE_STORE:
                self.queue(citus.HOLD_SHARD, parameters["tenant"])
        # Citus takes no subquery among the values of an INSERT.
        if self._on_citus and "next_txn()" in statement:
            self._txn = self._txn or self.query(READ_TXN, parameters)[0][0]
            statement, parameters = statement.replace("next_txn()", ":txn"), {**parameters, "txn": self._txn}
        if "UPDATE muninn" in statement:
            self.known = {}
        text, names, lists, _, for_one, _ = translate(statement)
        items = {name: sorted(set(parameters[name])) for name in lists}
        if for_one and len(only := next(iter(items.values()))) <= _MOST_PROBES:
            for item in only:
                self.queue(for_one, *[item if name in lists else parameters[name] for name in names])
        else:
            self.queue(text, *[items[name] if name in lists else parameters[name] for name in names])


class Postgres:
    def __init__(self, url: str, settings: StorageSettings, *, check_tables: bool = True) -> None:
        try:
            parts = conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            # The library's message may quote the password.
            raise InvalidInput(
                "Cannot read the URL. Write postgresql://user:password@host:port/name."
            ) from None
        self.name = f"PostgreSQL database {parts.get('dbname', '')!r} on {parts.get('host', 'localhost')}"
        self._settings = settings
        self._patience = settings.lock_timeout + _GRACE
        options = {name: value for name, value in _CONNECTING.items() if name not in parts}
        self._connect = partial(Pipeline, url, {**options, "client_encoding": "utf8"}, self._patience)
        self._pools: dict[int, Connections] = {}
        self._closed = False
        self.on_citus = False
        try:
            self.on_citus = citus.is_installed(self)
            if self.on_citus:
                citus.check_connection(self, self.name)
                if check_tables:
                    citus.check_tables(self, self.name)
        except BaseException:
            self.close()
            raise

    def _pool(self) -> Connections:
        """This process's connections. A forked child opens its own, and leaves its parent's sockets alone."""
        if self._closed:
            raise Unavailable("This memory is closed. Open it again.")
        return self._pools.get(process := os.getpid()) or self._pools.setdefault(
            process, Connections(self._connect, self._settings.pool_size, self._settings.lock_timeout)
        )

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        pool = self._pool()
        try:
            with pool.place():
                connection = _Connection(pool, self._patience, self.on_citus)
                try:
                    yield connection
                except psycopg.errors.ReadOnlySqlTransaction:
                    connection.pipeline.close()  # after a failover, the URL may lead to the new primary
                    raise
                finally:
                    try:
                        connection.roll_back()
                    finally:
                        pool.give_back(connection.pipeline)
        except _FAULTS as error:
            raise Unavailable(f"Cannot use {self.name}: {_reason(error)}") from error
        except psycopg.DataError as error:
            if error.sqlstate:
                raise
            raise InvalidInput(f"An argument cannot be sent: {_reason(error)}") from error  # it has a NUL
        except (psycopg.errors.DataCorrupted, psycopg.errors.IndexCorrupted) as error:
            raise Damaged(f"{self.name} is damaged: {_reason(error)}") from error

    def query(self, statement: str, parameters: Parameters, /) -> list[Any]:
        with self._connection() as connection:
            return connection.query(statement, parameters)

    @contextmanager
    def snapshot(self) -> Iterator[Queries]:
        with self._connection() as connection:
            connection.begin(b"REPEATABLE READ")
            yield connection

    def write(self, job: Callable[[Transaction], T], *, tenant: str | None, alone: bool = False) -> T:
        with self._connection() as connection:
            self._begin(connection, tenant, alone)
            result = job(connection)
            connection.queue(b"COMMIT")
            try:
                connection.send()
            except psycopg.OperationalError as error:
                if connection.pipeline.is_open:
                    raise
                raise _in_doubt(self.name, _reason(error)) from error
            except psycopg.errors.InternalError_ as error:
                if not _reason(error).startswith(citus.UNCONFIRMED_COMMIT):
                    raise
                raise _in_doubt(f"a worker of {self.name}", _reason(error)) from error
            return result

    def _begin(self, connection: _Connection, tenant: str | None, alone: bool) -> None:
        patience = self._patience * (_LARGE if alone or tenant is None else 1)
        lock_timeout, idle_timeout = (
            str(min(ceil(seconds * 1000), 2**31 - 1))
            for seconds in (self._settings.lock_timeout, max(patience, _LEAST_IDLE))
        )
        while True:
            connection.begin(b"READ COMMITTED")
            connection.queue(_LIMITS, lock_timeout, idle_timeout)
            if tenant is None:
                connection.queue(_LOCK_STORE)
                if self.on_citus:
                    connection.queue(citus.ONE_CONNECTION_EACH)
                connection.query(f"SELECT {_WAIT_FOR_DISK}", {})
                break
            number = int.from_bytes(blake2b(tenant.encode(), digest_size=7).digest())
            connection.queue(_LOCK_TENANT if alone else _SHARE_TENANT, number)
            values = {"tenant": tenant, "lock_timeout": lock_timeout}
            ((is_shifted, *guards, model, generation, _, _),) = connection.query(_START_WRITE, values)
            if is_shifted:
                connection.known = {
                    "SELECT format, wrapped_key FROM muninn": [tuple(guards)],
                    "SELECT model, generation FROM muninn": [(model, generation)],
                }
                break
            # Committed at once, so that the tenant's clock is never locked together with a space.
            ((started, offset),) = connection.query(READ_SHIFT, values)
            connection.query(SAVE_SHIFT, {"tenant": tenant, "started": started, "offset": offset})
            connection.queue(b"COMMIT")
            connection.send()
        connection.is_writing, connection.is_whole_store, connection.patience = True, tenant is None, patience

    def is_initialised(self, queries: Queries) -> bool:
        return bool(
            queries.query(
                "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'muninn'", {}
            )
        )

    def lay_out(self, transaction: Transaction, *, is_new: bool) -> None:
        """A store that was there before Citus stays on the coordinator, until `distribute` is asked for."""
        if self.on_citus and (is_new or citus.is_distributed(transaction)):
            self._distribute(transaction)
        else:
            dialect.guard(transaction)

    def distribute(self) -> int:
        """Spread an existing store over the workers, in one transaction. Returns how many tables that changed."""
        if not self.on_citus:
            raise InvalidInput(f"{self.name} is no Citus cluster. Run CREATE EXTENSION citus in it first.")
        if not self.is_initialised(self):
            raise NotFound(f"There is no store at {self.name}. A new one is distributed as it is made.")
        migrate(self)
        return self.write(self._distribute, tenant=None)

    def _distribute(self, transaction: Transaction) -> int:
        assert isinstance(transaction, _Connection)
        transaction.patience = None  # it copies every row
        try:
            return citus.distribute(transaction, self._settings.shard_count)
        except (psycopg.NotSupportedError, psycopg.DataError, psycopg.InternalError) as error:
            raise InvalidInput(f"Citus would not distribute {self.name}: {_reason(error)}") from error

    def probe(self) -> None:
        if self.query("SELECT current_setting('transaction_read_only')", {})[0][0] == "on":
            self._pool().drop_idle()  # a node that is not ready gets no write that would make it reconnect
            raise Unavailable(f"{self.name} is read-only, as a standby is until it is promoted.")

    def wal_bytes(self) -> int:
        """The WAL of the whole server. An ordinary role may not list its files, but may ask for this figure."""
        statement = "SELECT (pg_current_wal_insert_lsn() - redo_lsn)::bigint FROM pg_control_checkpoint()"
        return int(self.query(statement, {})[0][0])

    def verify(self) -> list[str]:
        """The server checks its own pages as it reads them."""
        return []

    def scrub(self, patience: float = 1.0) -> bool:
        """Dead rows stay until vacuum, and in the server's WAL until it is recycled; a client cannot tell when."""
        return False

    def rewrite(self) -> None:
        tables = self.query(
            "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()", {}
        )
        ours = [name for (name,) in tables if name in table_names()]
        with self._connection() as connection:
            connection.pipeline.run_script(f"VACUUM FULL {', '.join(ours)}".encode(), None)

    def close(self) -> None:
        self._closed = True
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()


def _in_doubt(what: str, reason: str) -> Unavailable:
    return Unavailable(
        f"Lost {what} during a commit, so the write may have landed: {reason} "
        "With an idempotency key, it is safe to send again."
    )


def _reason(error: psycopg.Error) -> str:
    return " ".join((error.diag.message_primary or str(error)).split()).rstrip(".") + "."
