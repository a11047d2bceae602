import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
import redis
import yaml
from support.postgres import find_binaries, postgres_server, skip_without
from support.servers import eventually

from muninn import Memory
from muninn.config import load_settings
from muninn.serving.process import _SHUTDOWN_TIMEOUT


@pytest.fixture(scope="module")
def project(root, run, tmp_path_factory):
    """A folder that was set up by the steps in the docs, with every option on."""
    folder, page = tmp_path_factory.mktemp("compose"), (root / "docs/deployment.md").read_text()
    shutil.copy(root / "compose.yaml", folder)
    run("openssl", "version")
    run("sh", "-ec", re.search(r"```sh\n(mkdir .*?)```", page, re.S)[1], cwd=folder)
    (folder / ".env").write_text(re.search(r"```ini\n(.*?)```", page, re.S)[1])
    return folder


@pytest.fixture(scope="module")
def compose(root):
    return yaml.safe_load((root / "compose.yaml").read_text())


@pytest.mark.parametrize("options", [True, False])
def test_compose_accepts_it_and_the_nodes_settings_load(
    project, run, image_variables, set_variables, options
):
    arguments = ["--profile", "redis", "--profile", "qdrant"] if options else ["--env-file", "empty"]
    (project / "empty").touch()
    services = yaml.safe_load(
        run("docker-compose", *arguments, "config", cwd=project, env={"PATH": os.environ["PATH"]})
    )["services"]
    variables = services["node-1"]["environment"]
    assert variables == services["node-2"]["environment"]
    mounted = {each["source"] for each in services["node-1"]["secrets"]}
    assert set(re.findall(r"/run/secrets/(\w+)", json.dumps(variables))) <= mounted

    set_variables(image_variables | {name: v.replace("/run", str(project)) for name, v in variables.items()})
    settings = load_settings()
    password = (project / "secrets/database_password").read_text().strip()
    assert len(password) == 48 and settings.url == f"postgresql://muninn:{password}@postgres/muninn"
    assert bool(settings.redis.url) == bool(settings.qdrant.url) == options


def test_every_mounted_file_exists(compose, project, root):
    assert all((project / secret["file"]).read_text().strip() for secret in compose["secrets"].values())
    assert (project / "secrets").stat().st_mode & 0o077 == 0
    for service in compose["services"].values():
        assert set(re.findall(r"/run/secrets/(\w+)", json.dumps(service))) <= set(service.get("secrets", []))
        for volume in service.get("volumes", []):
            source = volume.partition(":")[0]
            assert source in compose["volumes"] or (root / source).is_file()


def test_ports_are_published_on_loopback_only(compose):
    ports = [port for service in compose["services"].values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    assert len({port.split(":")[1] for port in ports}) == len(ports)


def test_each_node_is_scraped_and_has_time_to_stop(compose, root):
    nodes = {name: service for name, service in compose["services"].items() if "build" in service}
    server = load_settings().server
    (job,) = yaml.safe_load((root / "monitoring/prometheus.yml").read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"{name}:{server.rest_port}" for name in nodes]}]
    for node in nodes.values():
        assert int(node["stop_grace_period"].removesuffix("s")) > server.drain_timeout + _SHUTDOWN_TIMEOUT


@pytest.mark.faults
def test_the_first_start_makes_an_ordinary_role_that_can_keep_a_store(compose, project, run):
    script = compose["services"]["postgres"]["environment"]["FIRST_START"].replace("/run", str(project))
    with postgres_server() as postgres:
        run(find_binaries() / "psql", "-X", "-v", "ON_ERROR_STOP=1", postgres.url, input=script)
        (rules,) = postgres.sql("SHOW hba_file")[0]
        Path(rules).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        postgres.stop()
        postgres.start()

        url = (project / "secrets/database_url").read_text().strip()
        url = url.replace("@postgres/", f"@127.0.0.1:{postgres.port}/")
        with Memory(url) as memory:
            assert memory.get(memory.remember("The deadline is March 15").id)
        with psycopg.connect(url) as connection:
            powers = "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"
            assert connection.execute(powers).fetchone() == (False,)
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(url, password="another")


def test_redis_takes_only_its_password_and_saves_nothing(compose, project, tmp_path):
    program = shutil.which("redis-server") or shutil.which("valkey-server") or skip_without("Redis")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (script,) = compose["services"]["redis"]["command"]
    script = script.replace("$$", "$").replace("/run", str(project)).replace("redis-server", program)
    script = script.replace("\nEND", f"\nbind 127.0.0.1\nport {port}\nEND")
    url = (project / "secrets/redis_url").read_text().strip().replace("redis:6379", f"127.0.0.1:{port}")

    def saving():
        with suppress(redis.ConnectionError), redis.Redis.from_url(url) as client:
            return client.config_get("save")

    with subprocess.Popen(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            assert eventually(saving) == {"save": ""}
            with pytest.raises(redis.AuthenticationError):
                redis.Redis.from_url(f"redis://127.0.0.1:{port}").ping()
        finally:
            server.kill()
