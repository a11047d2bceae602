"""A Citus cluster that someone else has started. docs/citus.md lists the variables that name it."""

import os
import secrets
import shlex
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

URL = os.environ.get("MUNINN_TEST_CITUS_URL")


class Cluster:
    """Citus belongs to one database, so each store is a schema, named after the ordinary role that owns it."""

    def __init__(self, url):
        self.url = url
        self._roles = []

    def create_database(self, *, ordinary=True, shards=2):
        """The URL of a new, empty store."""
        self._roles.append(role := f"muninn_test_{secrets.token_hex(4)}")
        self.sql(f"CREATE ROLE {role} LOGIN")
        self.sql(f"CREATE SCHEMA {role} AUTHORIZATION {role}")
        self.sql(f"ALTER ROLE {role} SET citus.shard_count = {shards}")
        parts = urlsplit(self.url)
        return parts._replace(netloc=f"{role}@{parts.netloc.rpartition('@')[2]}").geturl()

    def drop(self, url):
        self._drop(urlsplit(url).username)

    def close(self):
        for role in list(self._roles):
            self._drop(role)

    def sql(self, statement, parameters=None, *, port=None):
        """Runs it as the superuser, on the coordinator or on the worker at `port`, and returns its rows."""
        import psycopg

        with psycopg.connect(self.url, autocommit=True, port=port) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def workers(self):
        """The host of each, by its port."""
        return dict(
            self.sql("SELECT nodeport, nodename FROM pg_dist_node WHERE groupid <> 0 ORDER BY nodeport")
        )

    def place_of(self, url, tenant):
        """The tenant's shard, and the port of the worker that has it."""
        statement = """
            SELECT shardid, nodeport FROM pg_dist_shard_placement
            WHERE shardid = get_shard_id_for_distribution_column(%s, %s::text)
        """
        return self.sql(statement, [f"{urlsplit(url).username}.tenants", tenant])[0]

    def move(self, url, tenant):
        """Moves the tenant's shard to another worker, while it is in use."""
        (shard, port), workers = self.place_of(url, tenant), self.workers()
        other = next(each for each in workers if each != port)
        statement = "SELECT citus_move_shard_placement(%s, %s, %s, %s, %s)"
        self.sql(statement, [shard, workers[port], port, workers[other], other])

    @contextmanager
    def killed(self, port):
        """Crashes a worker, and starts it again afterwards."""
        pg_ctl = shlex.split(setting("MUNINN_TEST_CITUS_PG_CTL").format(port=port))
        options = {"check": True, "stdout": subprocess.DEVNULL, "cwd": "/"}
        subprocess.run([*pg_ctl, "stop", "-w", "-m", "immediate"], **options)
        try:
            yield
        finally:
            subprocess.run([*pg_ctl, "start", "-w"], **options)

    def _drop(self, role):
        self._roles.remove(role)
        self.sql(f"DROP SCHEMA {role} CASCADE")
        self.sql(f"DROP ROLE {role}")


def setting(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set.")
