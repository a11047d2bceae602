"""A throwaway PgBouncer in transaction mode, in front of the tests' PostgreSQL.

As a plugin, it fronts every test's PostgreSQL store: `PYTHONPATH=tests pytest -p support.pgbouncer tests/behaviour`.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.postgres import Postgres, skip_without


def find_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin:/usr/local/sbin")


@contextmanager
def pgbouncer(postgres, pool_size):
    """Gives a function from the URL of one of the server's databases to its URL through PgBouncer."""
    program = find_program() or skip_without("PgBouncer")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="muninn-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text('"postgres" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {folder / 'users'}\nauth_user = postgres\n"
            "auth_query = SELECT usename, '' FROM pg_user WHERE usename = $1\n"
            f"pool_mode = transaction\ndefault_pool_size = {pool_size}\nserver_round_robin = 1\n"
            "server_idle_timeout = 5\n"
        )
        account = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
        command = [program, *account, folder / "pgbouncer.ini"]
        with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
            try:
                while not _listens(port):
                    assert process.poll() is None, (folder / "log").read_text()
                    time.sleep(0.01)
                yield lambda url: url.replace(f":{postgres.port}/", f":{port}/")
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session", autouse=True)
def behind_pgbouncer(postgres):
    create = Postgres.create_database
    with pgbouncer(postgres, pool_size=4) as through, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Postgres, "create_database", lambda self, **options: through(create(self, **options)))
        yield
