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
    """Each store belongs to a new ordinary role, after which its database or its schema is named."""

    def __init__(self, url):
        self.url = url
        self._stores = []

    def create_database(self, *, ordinary=True):
        """The URL of an empty store, in a new database that has the same workers."""
        role, parts, workers = self._create_role(shards=2), urlsplit(self.url), self.workers()
        for port in (None, *workers):
            self.sql(f"CREATE DATABASE {role} OWNER {role}", port=port)
            self.sql("CREATE EXTENSION citus", port=port, dbname=role)
        self.sql("SELECT citus_set_coordinator_host(%s)", [parts.hostname], dbname=role)
        for port, host in workers.items():
            self.sql("SELECT citus_add_node(%s, %s)", [host, port], dbname=role)
        return self._keep(role, parts._replace(path=f"/{role}"))

    def create_schema(self):
        """The URL of an empty store of six shards, in the database that the methods below act on."""
        role = self._create_role(shards=6)
        self.sql(f"CREATE SCHEMA {role} AUTHORIZATION {role}")
        return self._keep(role, urlsplit(self.url))

    def drop(self, url):
        self._stores.remove(url)
        role = urlsplit(url).username
        for port in (None, *self.workers()):
            self.sql(f"DROP DATABASE IF EXISTS {role} WITH (FORCE)", port=port)
        self.sql(f"DROP SCHEMA IF EXISTS {role} CASCADE")
        self.sql(f"DROP ROLE {role}")

    def close(self):
        for url in list(self._stores):
            self.drop(url)

    def sql(self, statement, parameters=None, **where):
        """Runs it as the superuser, on the coordinator or on the worker at `port=`, and returns its rows."""
        import psycopg

        with psycopg.connect(self.url, autocommit=True, **where) as connection:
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

    def _create_role(self, shards):
        role = f"muninn_test_{secrets.token_hex(4)}"
        self.sql(f"CREATE ROLE {role} LOGIN")
        self.sql(f"ALTER ROLE {role} SET citus.shard_count = {shards}")
        return role

    def _keep(self, role, parts):
        self._stores.append(parts._replace(netloc=f"{role}@{parts.netloc.rpartition('@')[2]}").geturl())
        return self._stores[-1]


def setting(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set.")
