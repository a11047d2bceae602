"""Throwaway servers: the tests' own, but PostgreSQL waits for its disk."""

import sys
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.postgres import postgres_server
from support.redis_server import redis_server

__all__ = ["durable_postgres", "redis_server"]


@contextmanager
def durable_postgres():
    """Gives a function that makes an empty database. Its role is an ordinary one, so row-level security applies."""
    with postgres_server() as server:
        server.sql("ALTER SYSTEM SET fsync = on")
        server.stop()
        server.start()
        if server.sql("SHOW fsync") != [("on",)]:
            raise SystemExit("PostgreSQL runs without fsync.")
        yield lambda: server.create_database(ordinary=True)
