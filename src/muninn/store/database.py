"""The seam between Muninn's SQL and a database.

Statements are written once. Parameters are `:name`, and `IN :names` takes a list of texts or integers.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, LiteralString, Protocol, TypeVar

T = TypeVar("T")
Parameters = Mapping[str, Any]

POSTGRES = ("postgresql://", "postgres://")
"""The prefixes of PostgreSQL's URLs."""
EVERY_TENANT: LiteralString = "/* every tenant */ "
"""Starts a statement that spans tenants. PostgreSQL confines any other to the rows of its `:tenant`."""


class Queries(Protocol):
    def query(self, statement: LiteralString, parameters: Parameters, /) -> list[Any]:
        """Run one statement, and return all its rows, so that no cursor stays open."""


class Transaction(Queries, Protocol):
    def run_many(self, statement: LiteralString, rows: Sequence[Parameters], /) -> None: ...

    def run_script(self, script: str, /) -> None: ...


class Database(Queries, Protocol):
    """Safe across threads and forks. Its own `query` is for reading, outside any transaction."""

    name: str
    """The database's name, for error messages. It holds no password."""

    def snapshot(self) -> AbstractContextManager[Queries]:
        """Open a read transaction, in which all queries see the same moment."""

    def write(self, job: Callable[[Transaction], T], *, tenant: str | None, alone: bool = False) -> T:
        """Run `job` atomically, and return once its changes are on disk.

        With `alone`, no other write to the tenant runs meanwhile; with no tenant, no other write at all,
        and its statements may span tenants. The job may run on another thread, and a statement that returns no rows
        may raise only at a later one, or at the commit.
        """

    def is_initialised(self, queries: Queries) -> bool:
        """Whether Muninn's tables are there. Raises `InvalidInput` if the database belongs to something else."""

    def lay_out(self, transaction: Transaction, *, is_new: bool) -> None:
        """Give tables that were just created what this database adds, such as row security or distribution."""

    def probe(self) -> None:
        """Raise `Unavailable` if it is known that writes would fail or be lost."""

    def wal_bytes(self) -> int:
        """The size of SQLite's write-ahead log, or what PostgreSQL has added to its own since a checkpoint."""

    def verify(self) -> list[str]:
        """What the database's own check finds wrong."""

    def scrub(self, patience: float = 1.0) -> bool:
        """Try for `patience` seconds to clear deleted data from the files. Returns whether it is known to be gone."""

    def rewrite(self) -> None:
        """Write every table anew, without its dead rows. It may take long, and others wait."""

    def close(self) -> None: ...


def stored_root(queries: Queries) -> bytes | None:
    wrapped: bytes | None = queries.query("SELECT wrapped_key FROM muninn", {})[0][0]
    return wrapped
