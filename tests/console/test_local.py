"""`muninn ui`: who gets in, and what it leaves behind."""

import shlex
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support import contents
from support.servers import eventually

from muninn import InvalidInput, Memory, Unavailable
from muninn.cli.commands.serving import ui as command
from muninn.cli.invocation import Invocation
from muninn.model.keys import hashed, new_secret

from .local import Ui


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Memory(path := tmp_path_factory.mktemp("ui") / "memory.db", background=False) as memory:
        memory.remember("The depot closes at six")
    return str(path)


@pytest.fixture(scope="module")
def ui(store):
    with Ui(store, "--no-browser") as ui:
        yield ui


def test_it_works_without_the_server_extra(ui):
    assert "main.js" in ui.client.get("/console/").text
    assert ui.call("recall", query="When does it shut?").json()["hits"][0]["content"].endswith("at six")
    assert urlsplit(ui.url).hostname == "127.0.0.1"


def test_only_this_runs_key_is_accepted(ui, store):
    with Memory(store, background=False) as memory:
        stored = memory.admin.create_key(role="operator").secret
    like_it = ui.key[:-1] + ("1" if ui.key.endswith("0") else "0")
    for key in ("", like_it, new_secret()[1], stored):
        assert ui.call("records", {"X-Api-Key": key}).status_code == 401
    assert ui.call("records").status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:PORT", "Origin": "http://localhost:PORT"}, 200),
        ({"Host": "rebound.example:PORT"}, 403),
        ({"Host": "rebound.example:PORT", "Origin": "http://rebound.example:PORT"}, 403),
        ({"Host": "localhost.rebound.example:PORT"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_get_nothing_even_with_the_key(ui, headers, status):
    headers = {name: value.replace("PORT", str(urlsplit(ui.url).port)) for name, value in headers.items()}
    assert ui.call("records", headers).status_code == status
    assert ui.client.get("/console/", headers=headers).status_code == status


def test_no_route_without_a_key_is_there(ui):
    for path in ("/api/metrics", "/api/healthz", "/api/openapi.json", "/mcp"):
        assert ui.client.get(path).status_code == 404


def test_the_browser_is_opened_without_showing_the_key_and_nothing_is_left(store, tmp_path):
    seen = tmp_path / "arguments"
    browser = shlex.join(
        [sys.executable, "-c", f"import sys; open({str(seen)!r}, 'w').write(sys.argv[1])", "%s"]
    )
    with Ui(store, "--tenant", "acme", BROWSER=browser) as ui:
        given = eventually(lambda: seen.exists() and seen.read_text())
        page = Path(urlsplit(given).path)
        assert ui.key not in given and ui.key in page.read_text() and "tenant=acme" in ui.link
        assert page.stat().st_mode & 0o077 == page.parent.stat().st_mode & 0o077 == 0
        assert ui.call("admin.create_key", **{"as": {"tenant": "acme"}}).status_code == 401
        assert ui.call("records").status_code == 200
        status, errors = ui.stop(signal.SIGINT)
    assert (status, "Traceback" in errors, ui.key in errors, page.exists()) == (0, False, False, False)
    assert ui.key.encode() not in (stored := contents(store)) and hashed(ui.key) not in stored
    with Memory(store, background=False) as memory:
        assert ui.key.split("_")[1] in {entry.detail.get("key") for entry in memory.admin.audit(kind="read")}


@pytest.mark.slow
def test_it_starts_a_store_that_does_not_exist_and_says_so(tmp_path):
    with Ui(store := str(tmp_path / "new.db"), "--no-browser") as ui:
        assert ui.call("stats").json()["records"] == 0
        assert f"Nothing is stored at {store} yet" in " ".join(ui.stop()[1].split())


def test_what_it_cannot_open_is_explained(store):
    with pytest.raises(InvalidInput, match="/console/"):
        command(Invocation(url="https://muninn.example"))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Unavailable, match="--port"):
        try:
            command(run := Invocation(url=store), port=taken.getsockname()[1])
        finally:
            run.close()
