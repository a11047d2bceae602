"""What any route does with a request, good or bad."""

import json
import socket
from base64 import b64encode
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from support.servers import eventually

RECALL, REMEMBER = "/api/v1/call/recall", "/api/v1/call/remember"


@pytest.fixture
def client(server, key):
    with server.client(key) as client:
        yield client


def test_a_call_is_its_arguments_by_name(client):
    jo = {"as": {"agent": "desk", "email": "Jo@Example.com"}}
    saved = client.post(REMEMBER, json={"content": "A note", "source": "crm", "ttl": 60, **jo}).json()
    assert saved["record"]["agent"] == "desk"
    edited = client.post("/api/v1/call/update", json={"id": saved["id"], "source": None, **jo}).json()[
        "record"
    ]
    assert (edited["source"], edited["expires_at"]) == (None, saved["record"]["expires_at"])
    assert client.post("/api/v1/call/records", json=jo).json() == {"items": [edited], "cursor": None}
    assert client.post("/api/v1/call/records").json()["items"] == []
    mail = {"channel": "email", "payload": {"$base64": b64encode("Grüße".encode()).decode()}, **jo}
    assert client.post("/api/v1/call/person.ingest", json=mail).json()[0]["record"]["content"] == "Grüße"


def test_a_file_saved_with_a_byte_order_mark_is_read(client):
    response = client.post(REMEMBER, content='{\r\n"content": "Köln\\u0000"}\r\n'.encode("utf-8-sig"))
    assert response.json()["record"]["content"] == "Köln\0"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"query": "x"', "not valid JSON"),
        (b'{"query": "x"} {}', "not valid JSON"),
        (b'{"query": "x", "min_score": NaN}', "not valid JSON"),
        (b'{"query": "x", "min_score": 1e999}', "min_score"),
        (b'{"query": "x", "limit": 1' + b"0" * 5000 + b"}", "not valid JSON"),
        (b'{"query": "\\ud800"}', "not valid JSON"),
        (b'{"query": "\xff"}', "UTF-8"),
        ('{"query": "x"}'.encode("utf-16"), "UTF-8"),
        (b'["x"]', "JSON object"),
        (b"", "query is missing"),
        (b'{"query": "x", "call": 1}', "unknown field 'call'"),
        (b'{"query": "x", "where": ' + b"[" * 100_000, "nested deeper"),
        (b'{"query": "x", "as": "a"}', "must be an object"),
        (b'{"query": "x", "as": {"agnet": "a"}}', "Did you mean 'agent'"),
        (b'{"query": "x", "as": {"agent": "a\\u0000"}}', "control character"),
        (b'{"query": "x", "as": {"tenant": ["a"]}}', "must be text"),
        (b'{"query": "x", "as": {"id": "a", "cookie": "b"}}', "exactly one"),
        (b'{"query": "x", "as": {"id": null}}', "exactly one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_explained(client, body, message):
    response = client.post(RECALL, content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "invalid_input")
    assert message in response.json()["error"]["message"]


def test_a_purge_that_names_a_person_erases_nothing(server, tenant):
    saved = server.memory.tenant(tenant).remember("A note")
    with server.client(server.operator_key) as client:
        response = client.post("/api/v1/call/admin.purge", json={"as": {"tenant": tenant, "id": "jo"}})
    assert response.status_code == 400 and server.memory.tenant(tenant).get(saved.id)


def test_brackets_in_text_are_not_nesting(client):
    assert client.post(REMEMBER, json={"content": '\\"' + "[" * 500}).status_code == 200


def exchange(server, head, parts=()):
    """The status of a request whose body is never finished."""
    with socket.create_connection(
        ("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=30
    ) as connection:
        connection.sendall(f"POST {REMEMBER} HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode())
        for part in parts:
            connection.sendall(part)
        return int(connection.recv(4096).split()[1])


def test_a_request_is_refused_before_its_body_is_whole(server, key):
    assert exchange(server, "Content-Length: 1000") == 401
    assert exchange(server, f"X-Api-Key: {key}\r\nContent-Length: {(64 << 20) + 1}") == 413
    megabyte = b"100000\r\n" + b" " * (1 << 20) + b"\r\n"
    assert exchange(server, f"X-Api-Key: {key}\r\nTransfer-Encoding: chunked", [megabyte] * 65) == 413


def test_a_wrong_path_or_method_is_explained(client):
    missing = client.post("/api/v1/call/recal")
    assert missing.status_code == 404 and "Did you mean 'recall'?" in missing.json()["error"]["message"]
    assert client.get("/api/v2").json()["error"]["code"] == "not_found"
    for path in (RECALL, "/api/v1/memory/write"):
        assert (client.get(path).status_code, client.get(path).headers["allow"]) == (405, "POST")
    assert client.get("/api/v1/memory/a%00b").status_code == 400
    assert client.post(f"{RECALL}?query=a", json={"query": "b"}).status_code == 400


def test_replies_carry_the_request_id_and_are_not_cached(client):
    for response in (
        client.post(path, headers={"X-Request-Id": "r-1"}) for path in (RECALL, "/api/v1/call/conflicts")
    ):
        assert (response.headers["x-request-id"], response.headers["cache-control"]) == ("r-1", "no-store")


def test_health_needs_no_key(server):
    with server.client() as client:
        for path in ("/api/healthz", "/api/readyz"):
            assert client.get(path).json().keys() == {"status", "version", "uptime_seconds"}


def messages(response):
    message = {}
    for line in response.iter_lines():
        if line:
            message.update([line.split(": ", 1)])
        else:
            yield message
            message = {}


def test_a_stream_follows_resumes_and_ends_with_its_key(server, tenant):
    memory, key = server.memory.tenant(tenant), server.key(tenant, "reader", agent="b")
    early = memory.remember("Before anyone listens", visibility="shared")
    with server.client(key) as client:
        with client.stream("GET", "/api/v1/events") as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            stream = messages(response)
            assert "data" not in next(stream)
            memory.remember("Private")
            one = memory.remember("One\n\ndata: forged", visibility="shared")
            first = next(stream)
            assert json.loads(first["data"])["record"]["content"] == one.record.content
        two = memory.remember("Two", visibility="shared")
        with client.stream("GET", "/api/v1/events?cursor=") as response:
            assert json.loads(next(messages(response))["data"])["id"] == early.id
        with client.stream(
            "GET", "/api/v1/events?cursor=", headers={"Last-Event-ID": first["id"]}
        ) as response:
            stream = messages(response)
            assert json.loads(next(stream)["data"])["id"] == two.id
            server.revoke(tenant, key)
            *_, last = stream
        assert (last["event"], json.loads(last["data"])["error"]["code"]) == ("error", "unauthenticated")


def test_a_stream_that_cannot_start_has_a_status(client):
    assert client.get("/api/v1/events?cursor=nonsense").status_code == 400
    assert client.get("/api/v1/events?tenant=another").status_code == 403


@pytest.mark.slow
def test_bodies_that_are_still_arriving_leave_room_for_other_tenants(start_server):
    server = start_server(config="[server]\nmax_body_bytes = 100000")
    key, other = server.key(), server.key()
    body = b'{"query": "tea"}'.ljust(100_000)

    def status(key):
        with server.client(key) as http:
            return http.post("/api/v1/call/recall", content=body).status_code

    assert status(key) == 200
    with ExitStack() as slow:
        for _ in range(4):
            connection = slow.enter_context(closing(HTTPConnection(server.url.removeprefix("http://"))))
            connection.request(
                "POST", "/api/v1/call/recall", headers={"X-Api-Key": key, "Content-Length": len(body)}
            )
        assert (status(other), status(key)) == (200, 503)
    eventually(lambda: status(key) == 200)
