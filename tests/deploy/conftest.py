import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.postgres import skip_without
from support.servers import Server


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def run(root):
    """Runs a program that must succeed, and returns its output. The test is skipped without the program."""

    def run(program, *arguments, cwd=root, **options):
        command = [shutil.which(program) or skip_without(program), *arguments]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("node")) as server:
        yield server


@pytest.fixture(scope="session")
def image(root):
    """The arguments of each kind of instruction in the Dockerfile, in order."""
    instructions = {}
    for name, rest in re.findall(
        r"^([A-Z]+) (.*)", (root / "Dockerfile").read_text().replace("\\\n", ""), re.M
    ):
        instructions.setdefault(name, []).append(rest)
    return instructions


@pytest.fixture(scope="session")
def image_variables(image):
    return dict(re.findall(r"(MUNINN_\w+)=(\S+)", " ".join(image["ENV"])))


@pytest.fixture(scope="session")
def is_healthy(image, run):
    """Runs the image's health check on a loopback port."""
    run("curl", "--version")

    def is_healthy(url):
        variables = {
            "PATH": str(Path(shutil.which("curl")).parent),
            "MUNINN_REST_PORT": url.rpartition(":")[2],
        }
        check = image["HEALTHCHECK"][0].partition("CMD")[2]
        return subprocess.run(check, shell=True, env=variables, capture_output=True).returncode == 0

    return is_healthy


@pytest.fixture
def set_variables(monkeypatch, caplog):
    """An unknown variable may only be warned of, which here is a failure."""

    def set_variables(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    yield set_variables
    assert [record.getMessage() for record in caplog.get_records("call")] == []
