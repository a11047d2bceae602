"""Input just past each limit, and far past it, on each surface of a process whose memory is capped."""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import grpc
import pytest
from limits import oversized
from limits.oversized import CALLS, FILES, TOO_LARGE_TO_SEND, Limit, M, cap, keys, names, text
from support.daemon import Daemon, history
from support.protos import Client, channel_to
from support.servers import Server

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")]

CONFIG = '[embedding]\nprovider = "none"\ndimension = 8\n'


def past(limits):
    return pytest.mark.parametrize(
        ("case", "limit", "size"),
        [
            pytest.param(case, limit, size, id=f"{case}-{how}")
            for case, limit in limits.items()
            for how, size in {"just": limit.most + 1, "far": limit.far}.items()
        ],
    )


def names_a_limit(limit, size, message):
    """A request that is far too large may meet a limit of the whole request, before it is parsed."""
    whole_request = ("limit of 200,000 items", "limit of 500,000 lists and objects")
    return limit.is_named_in(message) or (
        size == limit.far and any(each in message for each in whole_request)
    )


@pytest.fixture(scope="module")
def library():
    with ProcessPoolExecutor(1, get_context("spawn"), cap) as process:
        yield process


@pytest.fixture
def refusal(library, tmp_path):
    return lambda *attempt: library.submit(oversized.refusal, tmp_path / "memory.db", *attempt).result(300)


@past(CALLS | TOO_LARGE_TO_SEND)
def test_the_library(refusal, case, limit, size):
    assert limit.is_named_in(refusal(oversized.call, case, size))


def test_a_persons_identifiers(refusal):
    assert "1,000 identifiers" in refusal(oversized.link, 1001)


@past(FILES)
def test_a_file(refusal, tmp_path, case, limit, size):
    assert limit.is_named_in(refusal(oversized.load, oversized.save(limit, size, tmp_path)))


COMMANDS = {
    "content": Limit("remember", M, 2 * M, lambda n: [text(n)]),
    "name": Limit("remember", 512, M, lambda n: ["a", "--speaker", text(n)]),
    "depth": Limit("remember", 32, 500, lambda n: ["a", "--metadata", '{"a":' * n + "1" + "}" * n]),
    "ttl": Limit("remember", 10, 5000, lambda n: ["a", "--ttl", "9" * n], "1000 years"),
    "query": Limit("recall", 32_768, M, lambda n: [text(n)]),
    "hits": Limit("recall", 10_000, 10**400, lambda n: ["a", "--limit", str(n)]),
}


@past(COMMANDS)
def test_a_command(refusal, tmp_path, case, limit, size):
    words = [limit.name, *limit.make(size), "--url", str(tmp_path / "memory.db")]
    assert limit.is_named_in(refusal(oversized.command, words))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["remember"], "1 MB"),
        (["recall", "-"], "1 MB"),
        (["remember", "a", "--config", "FILE"], "1,000,000 characters"),
        (["import", "FILE"], "not text"),
    ],
)
def test_a_file_that_is_larger_than_memory(refusal, tmp_path, words, said):
    with (path := tmp_path / "sparse").open("wb") as file:
        file.truncate(4000 * M)
    words = [str(path) if word == "FILE" else word for word in words]
    assert said in refusal(oversized.command, [*words, "--url", str(tmp_path / "memory.db")], path)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), config=CONFIG) as server:
        cap(server.process.pid)
        yield server


@pytest.fixture
def key(server):
    """Of a tenant that must have nothing afterwards, on a server that still works."""
    yield (key := server.key(role="admin"))
    with server.client(key) as client:
        assert client.post("/api/v1/call/stats").json()["records"] == 0
        assert client.post("/api/v1/call/remember", json={"content": "more"}).status_code == 200


def compact(members):
    return json.dumps(members, separators=(",", ":"))


@past(CALLS)
def test_rest(server, key, case, limit, size):
    members = limit.make(size) | ({"as": {"id": "jo"}} if limit.name.startswith("person.") else {})
    with server.client(key) as client:
        reply = client.post(f"/api/v1/call/{limit.name}", content=compact(members))
    assert reply.status_code == 400 and names_a_limit(limit, size, reply.json()["error"]["message"])


BODIES = {
    "members": Limit("", 100_000, 10 * M, lambda n: b'{"a":[{' + b'"":1,' * (n - 1) + b'"":1}]}'),
    "bytes": Limit("", 64 * M, 2000 * M, lambda n: iter([*[b" " * M] * (n // M), b" " * (n % M)])),
    "depth": Limit("", 128, 3 * M, lambda n: b"[" * n + b"]" * n),
    "parts": Limit("", 4_000_000, 20 * M, lambda n: b"[" + b"{}," * (n - 2) + b"{}]"),
}


@past(BODIES)
@pytest.mark.parametrize("path", ["/api/v1/call/remember", "/mcp"])
def test_a_body(server, key, path, case, limit, size):
    if (path, case) == ("/mcp", "parts"):
        limit = limit._replace(most=500_000)
        size = size if size == limit.far else limit.most + 1
    with server.client(key) as client:
        reply = client.post(path, content=limit.make(size))
    assert reply.status_code in (400, 413) and names_a_limit(limit, size, reply.json()["error"]["message"])


def grpc_refusal(server, key, method, **fields):
    with channel_to(server) as channel, pytest.raises(grpc.RpcError) as caught:
        getattr(Client(channel, key), method)(**fields)
    assert caught.value.code().name in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED")
    return caught.value.details()


@past({case: CALLS[case] for case in ("metadata's depth", "batch", "filter's values", "unknown fields")})
def test_a_call_of_grpc(server, key, case, limit, size):
    arguments = compact(limit.make(size))
    assert names_a_limit(
        limit, size, grpc_refusal(server, key, "Call", operation=limit.name, arguments_json=arguments)
    )


METHODS = {
    "members": Limit(
        "Call", 100_000, 2 * M, lambda n: {"operation": "remember", "arguments_json": compact(keys(n))}
    ),
    "request": Limit("Write", 64 * M, 200 * M, lambda n: {"content": text(n)}),
    "content": Limit("Write", M, 60 * M, lambda n: {"content": text(n)}),
    "facts": Limit("Write", 1000, 5 * M, lambda n: {"content": "a", "facts": names(n)}),
    "vector": Limit("Write", 16_384, 10 * M, lambda n: {"content": "a", "embedding": [0.5] * n}),
    "depth": Limit("Write", 128, 3 * M, lambda n: {"metadata_json": "[" * n + "]" * n}),
    "parts": Limit("Write", 500_000, 20 * M, lambda n: {"metadata_json": "[" + "{}," * (n - 2) + "{}]"}),
    "batch": Limit("WriteMany", 10_000, M, lambda n: {"records": [{"content": "a"}] * n}),
    "query": Limit("Retrieve", 32_768, 60 * M, lambda n: {"query": text(n)}),
    "hits": Limit("Retrieve", 10_000, 2**32 - 1, lambda n: {"query": "a", "max_results": n}),
    "ids": Limit("Forget", 1000, 5 * M, lambda n: {"ids": names(n)}),
}


@past(METHODS)
def test_a_method_of_grpc(server, key, case, limit, size):
    assert names_a_limit(limit, size, grpc_refusal(server, key, limit.name, **limit.make(size)))


TOOLS = {
    "content": Limit("remember", M, 60 * M, lambda n: {"content": text(n)}),
    "queries": Limit("recall", 20, 5 * M, lambda n: {"queries": names(n)}),
    "query": Limit("recall", 32_768, 60 * M, lambda n: {"queries": [text(n)]}),
    "hits": Limit("recall", 50, 10**400, lambda n: {"queries": ["a"], "limit": n}),
    "tokens": Limit("context", 20_000, 10**400, lambda n: {"tokens": n}),
    "ids": Limit("forget", 100, 5 * M, lambda n: {"ids": names(n)}),
    "answer": Limit("trace", 20_000, 60 * M, lambda n: {"answer": text(n)}),
    "traced ids": Limit("trace", 20, 5 * M, lambda n: {"ids": names(n)}),
    "unknown arguments": Limit("remember", 0, 90_000, keys, "argument"),
}


@past(TOOLS)
def test_a_tool_of_mcp(server, key, case, limit, size):
    asked = {"name": limit.name, "arguments": limit.make(size)}
    with server.client(key) as client:
        reply = client.post(
            "/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": asked},
            headers={"Accept": "application/json, text/event-stream"},
        ).json()["result"]
    assert reply["isError"] and limit.is_named_in(reply["content"][0]["text"])


@pytest.fixture(scope="module")
def walrus():
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "muninn.toml")).write_text(f"url = 'memory.db'\n{CONFIG}")
        path = Path(folder, "memory.sock")
        words = [sys.executable, "-m", "muninn", "serve", "--socket", path, "--config", config]
        with subprocess.Popen(words) as process:
            cap(process.pid)
            yield path
            process.terminate()


def tool_call(name, **arguments):
    return {"tool_call": {"name": name, "args": compact(arguments)}}


REQUESTS = {
    "queries": Limit("", 100, 3 * M, lambda n: tool_call("recall", queries=names(n))),
    "hits": Limit("", 100, 10**400, lambda n: tool_call("recall", queries=["a"], limit=n)),
    "entities": Limit("", 1000, 3 * M, lambda n: tool_call("extract", entities=[{}] * n)),
    "rows": Limit(
        "", 10_000, 10**400, lambda n: {"service_query": {"query": compact({"op": "entities", "limit": n})}}
    ),
    "history": Limit("", 200_000, M, lambda n: {"after_run": {"history": history("a") * n}}),
}


@past(REQUESTS)
def test_a_request_of_walrus(walrus, case, limit, size):
    with closing(Daemon(walrus)) as daemon:
        daemon.send(**limit.make(size))
        assert names_a_limit(limit, size, str(daemon.receive()))
        assert daemon.query("journals") == daemon.query("entities") == []


@pytest.mark.parametrize("length", [16 * M + 1, 2**32 - 1])
def test_a_frame_of_walrus(walrus, length):
    with closing(Daemon(walrus)) as daemon:
        daemon.socket.sendall(length.to_bytes(4))
        assert "16 MiB" in daemon.receive().error.message
    with closing(Daemon(walrus)) as daemon:
        assert daemon.query("entities") == []
