"""The image, built from the Dockerfile and started, by buildah. Run it with `make test-image`.

Its processes share this machine's network, and listen on loopback ports that the system picks.
"""

import json
import os
import secrets
import shlex
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest
from support.postgres import postgres_server

from muninn import Memory

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def container(run):
    tag, options = f"muninn-test-{secrets.token_hex(4)}", os.environ.get("MUNINN_TEST_BUILD_OPTIONS", "")
    run("buildah", "build", "--format", "docker", "--tag", tag, *shlex.split(options), ".")
    container = run("buildah", "from", "--pull=never", f"localhost/{tag}").strip()
    yield container
    run("buildah", "rm", container)
    run("buildah", "rmi", f"localhost/{tag}")


@pytest.fixture(scope="module")
def config(container, run):
    return json.loads(run("buildah", "inspect", container))["Docker"]["config"]


@pytest.fixture
def inside(container, config, tmp_path):
    """Makes the arguments of buildah that run a command as the image's user, with the test's own volume.

    The model hub is turned off, so the model must be in the image.
    """
    (volume := tmp_path / "data").mkdir()
    volume.chmod(0o777)

    def inside(*command, **variables):
        variables |= {"HF_HUB_OFFLINE": "1", "MUNINN_SERVER_HOST": "127.0.0.1"}
        settings = [f"--env={name}={value}" for name, value in variables.items()]
        return ["run", "--network=host", f"--volume={volume}:/data", *settings, container, "--", *command]

    return inside


@contextmanager
def serving(inside, config, run, **variables):
    """Starts the image's own command, and gives the server's URL once the image's health check passes."""
    command = [*config["Entrypoint"], *config["Cmd"], "--rest-port", "0", "--grpc-port", "0", "--json"]
    with subprocess.Popen(
        ["buildah", *inside(*command, **variables)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["rest"]
            check = config["Healthcheck"]["Test"][1]
            run("buildah", *inside("sh", "-c", check, MUNINN_REST_PORT=url.rpartition(":")[2]))
            yield url
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)


def test_it_serves_by_meaning_and_keeps_its_store_in_the_volume(inside, config, run):
    assert run("buildah", *inside("id", "-u")).strip() == "10001"
    with serving(inside, config, run) as url:
        key = run("buildah", *inside("muninn", "keys", "create", "--tenant", "acme")).strip()
        with Memory(url, api_key=key) as memory:
            assert not memory.remember("The boiler was serviced in May").degraded
            memory.remember("The ferry leaves at noon")
    with serving(inside, config, run) as url, Memory(url, api_key=key) as memory:
        assert "boiler" in memory.recall("who mended the heating?")[0].content


def test_it_serves_from_postgresql_and_backs_it_up(inside, config, run):
    with postgres_server() as postgres:
        store = {"MUNINN_URL": postgres.create_database(ordinary=True)}
        key = run("buildah", *inside("muninn", "keys", "create", "--tenant", "acme", **store)).strip()
        with serving(inside, config, run, **store) as url, Memory(url, api_key=key) as memory:
            saved = memory.remember("The ferry leaves at noon")
        run("buildah", *inside("muninn", "backup", "acme.backup", **store))
        restored = postgres.create_database(ordinary=True)
        run("buildah", *inside("muninn", "restore", "acme.backup", MUNINN_URL=restored))
        with Memory(restored, tenant="acme") as memory:
            assert memory.get(saved.id).content == "The ferry leaves at noon"
