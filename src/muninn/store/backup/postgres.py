"""A PostgreSQL store's backup is an archive of pg_dump, in its custom format."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from muninn.model.errors import Conflict, InvalidInput, Unavailable
from muninn.model.settings import StorageSettings
from muninn.store.database import Database, Transaction
from muninn.store.drivers import citus, dialect
from muninn.store.drivers.dialect import WHOLE_STORE
from muninn.store.drivers.postgres import Postgres
from muninn.store.migrate import migrate, table_names

T = TypeVar("T")


def dump(url: str, copy: Path, settings: StorageSettings) -> None:
    """Only Muninn's tables, since the schema may be shared. pg_dump reads them all in one snapshot.

    On Citus that is one snapshot on each worker, which would not see a shard that arrived later.
    """
    options = conninfo_to_dict(url).get("options", os.environ.get("PGOPTIONS", ""))
    url = make_conninfo(url, options=f"{options} -c muninn.scope={WHOLE_STORE}")
    schema = _schema_in_full_view(url, settings).replace('"', '""')
    tables = [f'--table="{schema}".{name}' for name in table_names()]
    with closing(Postgres(url, settings)) as database:
        before = database.on_citus and citus.placements(database)
        _run("pg_dump", url, "--format=custom", "--enable-row-security", f"--file={copy}", *tables)
        if before and citus.placements(database) != before:
            raise Unavailable("Citus moved a shard during the backup, so none was written. Run it again.")


def load(backup: Path, url: str, settings: StorageSettings, verify: Callable[[str], T]) -> tuple[T, str]:
    """Restore into a database that has no store. A node creates a store as it starts, so no node is running there."""
    backup = backup.resolve()
    with closing(Postgres(url, settings)) as database:
        if database.is_initialised(database):
            raise Conflict(
                f"{database.name} holds a store, and was left as it is. Restore to a new database, and then "
                "give the nodes its URL."
            )
        if (schema := _schema_in(backup)) != _schema(database):
            raise InvalidInput(
                f"The backup is of the schema {schema!r}. Create that schema, and put it first in search_path."
            )
        own = ("--no-owner", "--no-privileges", "--no-tablespaces")
        _run("pg_restore", url, "--single-transaction", *own, str(backup))
        try:
            migrate(database)
            database.write(_settle, tenant=None)
            verified = verify(url)
            if database.on_citus:
                database.distribute()
            return verified, database.name
        except BaseException:
            database.write(_drop, tenant=None)
            raise


def _schema_in_full_view(url: str, settings: StorageSettings) -> str:
    """A pooler refuses the URL's options or drops them, and row-level security would then hide every row."""
    fix = "A backup cannot go through a pooler: give the server's own URL."
    try:
        with closing(Postgres(url, settings)) as database:
            if database.query("SELECT current_setting('muninn.scope', true)", {})[0][0] != WHOLE_STORE:
                raise InvalidInput(f"{database.name} ignores the options of a connection. {fix}")
            return _schema(database)
    except Unavailable as error:
        raise Unavailable(f"{error} {fix}") from error


def _settle(transaction: Transaction) -> None:
    """Have new events numbered after the old ones, and add statistics, and the row security that Citus lacks."""
    transaction.query("UPDATE event_clocks SET server_started = 0", {})
    dialect.guard(transaction)
    transaction.run_script(f"ANALYZE {_tables(transaction)}")


def _drop(transaction: Transaction) -> None:
    transaction.run_script(f"DROP TABLE {_tables(transaction)}")


def _tables(transaction: Transaction) -> str:
    found = transaction.query("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()", {})
    return ", ".join(name for (name,) in found if name in table_names())


def _schema(database: Database) -> str:
    return str(database.query("SELECT coalesce(current_schema()::text, '')", {})[0][0])


def _schema_in(backup: Path) -> str:
    with backup.open("rb") as file:
        is_archive = file.read(5) == b"PGDMP"
    listing = _run("pg_restore", None, "--list", str(backup)) if is_archive else ""
    if not (found := re.search(r" TABLE DATA (.+) muninn \S", listing)):
        raise InvalidInput(
            f"{backup} is not a backup of a PostgreSQL store. One of SQLite is restored to a file, and "
            "`muninn copy` moves it from there."
        )
    return found[1]


def _run(program: str, url: str | None, *arguments: str) -> str:
    if not (path := shutil.which(program)):
        raise Unavailable(f"{program} is not on PATH. Install PostgreSQL's client, no older than the server.")
    with _connecting(url) as (options, secrets):
        done = subprocess.run(
            [path, *options, *arguments],
            env=os.environ | secrets,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    if done.returncode:
        # Later lines may quote a row.
        cause = next(iter(done.stderr.splitlines()), f"exit status {done.returncode}")
        raise Unavailable(f"{program} failed, and nothing was changed: {cause}")
    return done.stdout


@contextmanager
def _connecting(url: str | None) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The options and the variables for a client program. Other users can read its options, so they hold no secret."""
    parts, secrets = conninfo_to_dict(url or ""), {}
    if password := parts.pop("password", None):
        secrets["PGPASSWORD"] = str(password)
    with TemporaryDirectory() as private:
        if password := parts.pop("sslpassword", None):  # libpq has no variable for it
            if parts.get("service") or os.environ.get("PGSERVICE"):
                raise InvalidInput("Move sslpassword from the URL into the connection's service file.")
            (file := Path(private, "service.conf")).write_text(f"[muninn]\nsslpassword={password}\n")
            parts["service"], secrets["PGSERVICEFILE"] = "muninn", str(file)
        yield [f"--dbname={make_conninfo('', **parts)}", "--no-password"] if url else [], secrets
