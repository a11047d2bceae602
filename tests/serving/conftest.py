import pytest
from support.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, with the default model. Each test keeps to tenants of its own."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def tenant(server):
    return server.tenant()


@pytest.fixture
def key(server, tenant):
    """A writer's key for `tenant`, as any agent. `server.key(tenant, role, agent=, ceiling=)` makes others."""
    return server.key(tenant)


@pytest.fixture
def start_server(tmp_path):
    """Starts a server for this test alone. It takes `Server`'s arguments, after the folder."""
    started = []

    def start_server(*arguments, **options):
        started.append(Server(tmp_path / "server", *arguments, **options))
        return started[-1]

    yield start_server
    for server in started:
        server.stop()
