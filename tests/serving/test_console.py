"""The console's files on a real server, and what a key learns there. The browser's tests are in tests/console."""

import re
from pathlib import Path

import pytest

from muninn.api.deferred import every_operation
from muninn.api.wire import PREFIX
from muninn.serving import console

STATIC = Path(console.__file__).parent / "static"
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@pytest.fixture
def client(server):
    with server.client() as client:
        yield client


def test_every_file_is_served_under_the_policy(client):
    for file in (each for each in STATIC.rglob("*") if each.is_file()):
        reply = client.get(f"/console/{file.relative_to(STATIC).as_posix()}")
        assert reply.content == file.read_bytes()
        assert reply.headers["content-type"].partition(";")[0] == TYPES[file.suffix]
        assert reply.headers["x-content-type-options"] == "nosniff"
        policy = dict(each.split(" ", 1) for each in reply.headers["content-security-policy"].split("; "))
        assert policy.pop("require-trusted-types-for") == "'script'"
        assert set(policy.values()) == {"'self'", "'none'"}
        assert {policy[name] for name in ("default-src", "frame-ancestors", "trusted-types")} == {"'none'"}


def test_the_root_leads_there_and_an_unchanged_file_is_not_sent_again(client):
    page = client.get("/", follow_redirects=True)
    assert (page.url.path, page.content) == ("/console/", (STATIC / "index.html").read_bytes())
    assert client.get("/console/", headers={"If-None-Match": page.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["%2e%2e/pages.py", "..%2fpages.py", "views", "main.js%00", "/main.js"])
def test_no_other_file_is_served(client, path):
    assert client.get(f"/console/{path}").status_code == 404


def test_another_site_can_neither_send_a_key_nor_borrow_one(client, key):
    origin = {"Origin": "https://other.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-api-key"}
    replies = [
        client.get("/console/"),
        client.post(f"{PREFIX}whoami", headers={"X-Api-Key": key} | origin),
        client.options(f"{PREFIX}whoami", headers=origin | asking),
        client.post(f"{PREFIX}whoami", headers=origin | {"Cookie": f"x-api-key={key}"}),
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 405, 401]
    assert not [
        name for reply in replies for name in reply.headers if name.startswith(("access-", "set-cookie"))
    ]


def test_a_key_learns_what_it_grants_and_lists_no_more_than_that(server, client, tenant):
    def call(name, key):
        return client.post(PREFIX + name, headers={"X-Api-Key": key})

    reader, admin = server.key(tenant, "reader", agent="scout", name="wall"), server.key(tenant, "admin")
    told = call("whoami", reader)
    asker = told.json()
    assert (asker["tenant"], asker["agent"], asker["role"], asker["key"]["name"]) == (
        tenant,
        "scout",
        "reader",
        "wall",
    )
    assert reader not in told.text
    assert call("whoami", server.operator_key).json()["key"]["tenant"] is None
    assert [call("admin.agents", key).status_code for key in (reader, admin)] == [403, 200]
    assert [call("admin.tenants", key).status_code for key in (admin, server.operator_key)] == [403, 200]


def test_the_scripts_call_only_operations_that_exist_and_parse_no_markup():
    scripts = "".join(file.read_text() for file in STATIC.rglob("*.js"))
    called = set(re.findall(r'\b(?:call|callForText|ask|every)\(\s*"([\w.]+)"', scripts))
    assert {"recall", "admin.retract"} < called
    assert called <= every_operation().keys()
    assert not re.findall(
        r"innerHTML|outerHTML|insertAdjacentHTML|DOMParser|document\.(?:write|cookie)", scripts
    )
