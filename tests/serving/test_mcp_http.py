"""/mcp on a real server."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client
from support.mcp_clients import connected, said

from muninn.tools import TOOLS

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
REQUESTS = [
    ("initialize", HELLO),
    *(
        (method, {})
        for method in ("ping", "tools/list", "resources/list", "resources/templates/list", "prompts/list")
    ),
    ("resources/read", {"uri": "muninn://profile"}),
    ("prompts/get", {"name": "save"}),
    ("no/such/method", {}),
    *(("tools/call", {"name": name, "arguments": {}}) for name in [*TOOLS, "no_such_tool"]),
]


def agent_of(server, key, mode="auto", **headers):
    @asynccontextmanager
    async def transport():
        named = {f"X-Muninn-{name.replace('_', '-')}": value.encode() for name, value in headers.items()}
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {key}", **named}, trust_env=False, timeout=60
            ) as http,
            streamable_http_client(f"{server.url}/mcp", http_client=http) as streams,
        ):
            yield streams

    return connected(transport(), mode=mode)


def post(client, method="ping", params=None, **options):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    headers = {"Accept": "application/json, text/event-stream", **options.pop("headers", {})}
    return client.post("/mcp", json=body, headers=headers, **options)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_uses_every_tool(server, tenant, key, mode):
    with agent_of(server, key, mode, agent="助手") as agent:
        assert set(agent.tools()) == set(TOOLS) and agent.client.instructions
        saved = agent("remember", content="I live in Köln")
        assert server.memory.tenant(tenant).agent("助手").get(saved["id"]).content == "I live in Köln"
        assert said(agent.found("Where do I live?")) == ["I live in Köln"]
        assert agent("context")["ids"] == [saved["id"]]
        assert "Köln" in agent.read_resource("muninn://profile").contents[0].text
        assert "Köln" in agent.get_prompt("brief").messages[0].content.text
        assert said(agent("trace", ids=[saved["id"]])["memories"]) == ["I live in Köln"]
        with agent_of(server, server.key(), mode, agent="助手") as stranger:
            assert stranger.found("Where do I live?") == []
            assert "not_found" in stranger.error("forget", ids=[saved["id"]])
        assert agent("forget", ids=[saved["id"]])["forgotten"] == [saved["id"]]
        assert "content is missing" in agent.error("remember")
        server.revoke(tenant, key)
        with pytest.raises(MCPError, match="revoked"):
            agent("context")


@pytest.mark.parametrize(("method", "params"), REQUESTS)
def test_every_request_needs_a_live_key_of_its_tenant(server, tenant, key, method, params):
    with server.client() as nobody, server.client(key) as client:
        assert post(nobody, method, params).status_code == 401
        assert post(client, method, params, headers={"X-Muninn-Tenant": "other"}).status_code == 403
        allowed = post(client, method, params)
        assert allowed.status_code == 200 and "mcp-session-id" not in allowed.headers
        server.revoke(tenant, key)
        refused = post(client, method, params)
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
        assert "result" not in refused.json()


def test_the_key_limits_the_tools(server, tenant):
    rule = server.memory.tenant(tenant).remember("Refunds take 14 days", trust="verified")
    with agent_of(server, server.key(tenant, "reader")) as reader:
        assert set(reader.tools()) == {"recall", "context", "trace"} and reader.found("refunds")
        assert "forbidden" in reader.error("remember", content="A note")
    with agent_of(server, server.key(tenant, "admin")) as admin:
        assert "forbidden" in admin.error("forget", ids=[rule.id])
    with agent_of(server, server.key(tenant, ceiling="untrusted")) as scout:
        assert scout("remember", content="A note", origin="user")["quarantined"]


def test_headers_choose_whose_memory(server, tenant, key):
    server.memory.tenant(tenant).remember("Refunds take 14 days", visibility="shared")
    with agent_of(server, key, person="*") as desk:
        desk("remember", content="I live in Pune", person="email:asha@example.com")
        assert "Give person" in desk.error("context")
    with agent_of(server, key, person="email:Asha@example.com", include_workspace="true") as asha:
        assert asha.found("Where do I live?") and asha.found("How long do refunds take?")
    with server.client(key) as client:
        for header in ("X-Muninn-Person", "X-Muninn-Include-Workspace"):
            for value in ("Asha", ""):
                refused = post(client, headers={header: value})
                assert refused.status_code == 400 and header in refused.json()["error"]["message"]


def test_a_header_names_the_project(server, key):
    with agent_of(server, key, project="shöp") as shop, agent_of(server, key, project="blog") as blog:
        shop("remember", content="We deploy with Kamal")
        assert not blog.found("How do we deploy?")
        assert blog.found("How do we deploy?", all_projects=True)[0]["project"] == "shöp"
    with server.client(key) as client:
        assert post(client, headers={"X-Muninn-Project": "shop", "X-Muninn-Person": "*"}).status_code == 400


def test_the_gateways_limits_hold_and_nothing_said_is_logged(start_server):
    server = start_server(config="[server]\nkey_rate = 0.01\nburst = 300\nmax_body_bytes = 100000\n")
    call = {"name": "remember", "arguments": {"content": "The zebra sleeps", "at": "zebra"}}
    with server.client(server.key()) as client:
        assert post(client, "ping", {"x": "x" * 100_000}).status_code == 413
        assert "nested deeper" in client.post("/mcp", content=b"[" * 90_000).text
        assert client.post("/mcp", content=b"{zebra").status_code in (400, 406)
        assert post(client, "tools/call", call).json()["result"]["isError"]
        assert post(client, "tools/list").status_code == 200
        for limited in (post(client, "tools/call", call), post(client, "tools/list")):
            assert limited.status_code == 429 and int(limited.headers["retry-after"]) > 0
    server.stop()
    assert "zebra" not in server.log_text()


def test_a_web_page_is_refused_by_its_origin(server, key):
    own = ("http://localhost:6274", "http://127.0.0.1", "http://[::1]:80", "vscode-file://vscode-app")
    foreign = ("https://example.com", "http://localhost.example.com", "HTTP://example.com:3000", "null")
    with server.client(key) as client:
        found = {origin: post(client, headers={"Origin": origin}).status_code for origin in own + foreign}
    assert found == dict.fromkeys(own, 200) | dict.fromkeys(foreign, 403)
