import itertools
import os
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from hypothesis import settings
from support import citus as cluster
from support.postgres import postgres_server

from muninn import Memory
from muninn.model import times
from muninn.store.migrate import MIGRATIONS, table_names

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATABASES = ["sqlite", "postgres", *["citus"] * bool(cluster.URL)]


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "remote: runs through a server; only with `-m remote`, or `make test-remote`"
    )
    config.addinivalue_line(
        "markers", "in_process(reason): a test of behaviour that cannot apply to a server"
    )


def pytest_generate_tests(metafunc):
    """A test with a store runs on each database, and a test of behaviour through a server too."""
    if "backend" in metafunc.fixturenames:
        test = metafunc.definition
        asked = "remote" in metafunc.config.getoption("markexpr") and "open_memory" in metafunc.fixturenames
        applies = is_behaviour(test) and not test.get_closest_marker("in_process")
        remote = [pytest.param("remote", marks=pytest.mark.remote)] if asked and applies else []
        metafunc.parametrize("backend", DATABASES + remote)


@pytest.fixture(autouse=True)
def no_user_settings(monkeypatch, tmp_path_factory):
    """Keeps the tests away from the settings and the store of whoever runs them."""
    for name in list(os.environ):
        if name.startswith("MUNINN_") and not name.startswith("MUNINN_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "home"))


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def citus():
    with closing(cluster.Cluster(cluster.setting("MUNINN_TEST_CITUS_URL"))) as running:
        yield running


@pytest.fixture(scope="session")
def host():
    from support.hosting import Host

    with Host() as host:
        yield host


@pytest.fixture(scope="session")
def spare_databases():
    return {"postgres": [], "citus": []}


@pytest.fixture
def new_url(request, backend, tmp_path, spare_databases):
    """Makes the URL of an empty store. A test that uses it runs on each database."""
    numbers, taken = itertools.count(), []
    if backend not in spare_databases:
        yield lambda: str(tmp_path / f"memory-{next(numbers)}.db")
        return
    server = request.getfixturevalue(backend)
    # Emptying a database is far quicker than making one. Only the other tests care whether it has tables yet.
    spare = spare_databases[backend] if is_behaviour(request.node) else []

    def new_url():
        taken.append(spare.pop() if spare else server.create_database(ordinary=True))
        return taken[-1]

    yield new_url
    for url in taken:
        if is_behaviour(request.node):
            spare.append(emptied(url))
        elif backend == "citus":  # each database keeps a background process on every server
            server.drop(url)


def is_behaviour(test):
    return test.path.parent.name == "behaviour"


def emptied(url):
    import psycopg

    with psycopg.connect(url) as connection:
        if connection.execute("SELECT to_regclass('muninn')").fetchone()[0]:
            connection.execute("SET LOCAL muninn.scope = '*'")
            connection.execute("".join(f"DELETE FROM {table};" for table in table_names()))
            connection.execute("INSERT INTO muninn (format, generation) VALUES (%s, 1)", [len(MIGRATIONS)])
    return url


@pytest.fixture
def url(new_url):
    return new_url()


@pytest.fixture
def open_memory(request, backend, url):
    """Opens the test's store again, as another process would: with its own connections and indexes.

    With the backend "remote", that process is a server, and the handle is its client.
    """
    with ExitStack() as opened:

        def open_memory(target=url, *, background=False, **options):
            memory = opened.enter_context(Memory(target, background=background, **options))
            if backend != "remote":
                return memory
            names = {name: options.get(name) for name in ("tenant", "agent")}
            return opened.enter_context(request.getfixturevalue("host").client(memory, **names))

        yield open_memory


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def wait(monkeypatch):
    """Moves Muninn's clock on, as in `wait(hours=2)`, and returns the time that it then shows."""
    real, ahead = times.clock, [0]
    monkeypatch.setattr(times, "clock", lambda: real() + ahead[0])

    def wait(**duration):
        ahead[0] += timedelta(**duration) // timedelta(microseconds=1)
        return times.from_micros(times.clock())

    return wait
