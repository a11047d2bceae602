"""A throwaway PostgreSQL for tests, run from whatever binaries the machine has."""

import itertools
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

INSTALL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_binaries():
    """The folder of a PostgreSQL server's programs, or None. A client alone does not count."""
    folders = []
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).resolve().parent)
    if pg_config := shutil.which("pg_config"):
        answer = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True)
        folders += [Path(answer.stdout.strip())] if answer.returncode == 0 else []
    installed = [folder for pattern in INSTALL_FOLDERS for folder in Path("/").glob(pattern)]
    folders += sorted(
        installed, key=lambda folder: [*map(int, re.findall(r"\d+", str(folder)))], reverse=True
    )
    return next((f for f in folders if all((f / name).exists() for name in ("initdb", "postgres"))), None)


def skip_without(service):
    """Skip the test, unless MUNINN_TEST_REQUIRE_ALL=1 says that no backend may be left out."""
    if os.environ.get("MUNINN_TEST_REQUIRE_ALL") == "1":
        pytest.fail(f"{service} is not installed, and MUNINN_TEST_REQUIRE_ALL=1.", pytrace=False)
    pytest.skip(f"{service} is not installed.")


class Postgres:
    """A server on a loopback port. It keeps its port and its data across `stop` and `start`."""

    def __init__(self, binaries, folder, primary=None):
        """With a `primary`, it is that server's standby."""
        self._binaries = binaries
        self._folder = folder
        self._data = folder / "data"
        self._numbers = itertools.count(1)
        self._account = {}
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            import pwd

            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if primary:
            self._run("pg_basebackup", "-D", self._data, "-d", primary.url, "-R", "-N", "--checkpoint=fast")
        else:
            self._run(
                "initdb", "-D", self._data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"
            )
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = self._url("postgres")
        # Without fsync, data still outlives a crash of the server, though not one of the machine.
        with (self._data / "postgresql.conf").open("a") as conf:
            conf.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
                "fsync = off\nmax_connections = 200\n"
            )

    def create_database(self, *, ordinary=False):
        """The URL of a new, empty database: for a superuser, or for an ordinary role that owns it."""
        import psycopg

        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            owner = f"owner_of_{name}" if ordinary else "postgres"
            if ordinary:
                connection.execute(f"CREATE ROLE {owner} LOGIN")
            connection.execute(f"CREATE DATABASE {name} OWNER {owner}")
        return self._url(name).replace("//postgres@", f"//{owner}@")

    def start(self):
        """Return once the server takes connections."""
        if not self._running():
            self._run("pg_ctl", "start", "-w", "-D", self._data, "-l", self._folder / "log")

    def stop(self, mode="fast"):
        """Cut all connections and stop. The mode "immediate" is a crash."""
        if self._running():
            self._run("pg_ctl", "stop", "-w", "-D", self._data, "-m", mode)

    def promote(self):
        """Return once a standby takes writes."""
        self._run("pg_ctl", "promote", "-w", "-D", self._data)

    def sql(self, statement):
        """Runs it as the superuser, and returns its rows."""
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _running(self):
        return (self._data / "postmaster.pid").exists()

    def _url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        done = subprocess.run(
            [self._binaries / program, *arguments],
            cwd=self._folder,
            env=environment | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **self._account,
        )
        if done.returncode:
            log = self._folder / "log"
            tail = log.read_text()[-2000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}{tail}")


@contextmanager
def postgres_server(primary=None):
    """A running `Postgres`, which is stopped and deleted afterwards."""
    binaries = find_binaries() or skip_without("PostgreSQL")
    with tempfile.TemporaryDirectory(prefix="muninn-postgres-") as folder:
        server = Postgres(binaries, Path(folder), primary)
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")
