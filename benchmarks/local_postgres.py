"""A throwaway PostgreSQL for the benchmarks: the tests' own, but waiting for its disk."""

import runpy
from contextlib import contextmanager
from pathlib import Path

# By path, since benchmarks/postgres.py has the same name.
_postgres_server = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/postgres.py"))[
    "postgres_server"
]


@contextmanager
def durable_postgres():
    """Gives a function that makes an empty database. Its role is an ordinary one, so row-level security applies."""
    with _postgres_server() as server:
        server.sql("ALTER SYSTEM SET fsync = on")
        server.stop()
        server.start()
        if server.sql("SHOW fsync") != [("on",)]:
            raise SystemExit("PostgreSQL runs without fsync.")
        yield lambda: server.create_database(ordinary=True)
