import json
import re
import socket
import tomllib

from muninn.cli import main
from muninn.serving import process
from muninn.serving.listening import resolve


def test_its_command_would_listen_on_the_ports_that_it_exposes(
    image, image_variables, set_variables, monkeypatch, tmp_path
):
    loaded = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(process, "serve", lambda load, _: loaded.append(load()))  # tests stay on loopback
    set_variables(image_variables)
    assert json.loads(image["ENTRYPOINT"][0]) == ["muninn"]
    assert main(json.loads(image["CMD"][0])) == 0

    (settings,) = loaded
    assert resolve(settings)[1] == "0.0.0.0"
    assert image["EXPOSE"] == [f"{settings.server.rest_port} {settings.server.grpc_port}"]
    assert image["VOLUME"] == [str(settings.storage.data_dir)]
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", image["USER"][-1])


def test_the_build_has_its_files_and_extras(image, root):
    copied = {name for line in image["COPY"] if "--from" not in line for name in line.split()[:-1]}
    assert copied == set(re.findall(r"^!(.*)", (root / ".dockerignore").read_text(), re.M))
    assert [name for name in copied if not (root / name).exists()] == []

    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert {project["readme"], *project["license-files"]} <= copied
    assert set(image["ARG"][0].removeprefix("EXTRAS=").split(",")) <= project["optional-dependencies"].keys()


def test_the_health_check_tells_a_server_from_none(is_healthy, node):
    assert is_healthy(node.url)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert not is_healthy(f":{silent.getsockname()[1]}")
