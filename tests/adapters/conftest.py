"""The frameworks take seconds to import, so only fixtures and tests import them, and never collection."""

import pytest
from support import OWN_VECTORS

from muninn import Memory


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
def plain():
    """A store with no model, which searches by keyword."""
    with Memory(":memory:", config=OWN_VECTORS, background=False) as memory:
        yield memory


@pytest.fixture
def smart():
    with Memory(":memory:", background=False) as memory:
        yield memory


@pytest.fixture(params=["sqlite", "postgres", "server"])
def anywhere(request, tmp_path):
    """As `plain`, on each database and through a server."""
    url = tmp_path / "memory.db"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").create_database(ordinary=True)
    with Memory(url, config=OWN_VECTORS, background=False) as memory:
        if request.param != "server":
            yield memory
            return
        with request.getfixturevalue("host").client(memory) as client:
            yield client


@pytest.fixture
def keyed(host, plain):
    """Gives a client of `plain`, with a key that has these rights."""
    with host.client(plain) as operator:
        opened = []

        def keyed(**rights):
            opened.append(Memory(operator.address, api_key=operator.admin.create_key(**rights).secret))
            return opened[-1]

        yield keyed
        for client in opened:
            client.close()
