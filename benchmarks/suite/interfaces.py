"""The ways to reach a store. Each is opened on a scene, and gives a `send`.

`send(request)` gives the seconds from the request to the parsed reply, and the reply. It raises `Lacking` if the
interface cannot say that request. Listings are read to their end.
"""

import json
import os
import subprocess
import sys
import warnings
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from functools import cache
from http.client import HTTPConnection
from operator import attrgetter
from time import perf_counter
from urllib.parse import urlsplit

import grpc
import httpx2
from anyio.from_thread import start_blocking_portal
from google.protobuf.message_factory import GetMessageClass
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from muninn import AsyncMemory
from muninn.serving.rpc.messages import MESSAGES
from suite.contenders.own import Fsync
from suite.timing import require, timed
from suite.vectors import bare

MUNINN = [sys.executable, "-m", "muninn"]
LISTINGS = {"admin.export", "records", "facts"}


class Lacking(Exception):
    pass


def _row(table, request):
    if request.call not in table:
        raise Lacking
    return table[request.call]


@contextmanager
def floor(scene, server):
    disk = Fsync(scene.folder)
    calls = {
        "embed": lambda text: bare().one(text).size,
        "embed_many": lambda texts: len(bare().many(texts)),
        "fsync": disk.write,
    }
    yield lambda request: timed(_row(calls, request), **request.arguments)


def _method(memory, request):
    if request.call == "ping":
        raise Lacking
    scope = memory.person(request.person) if request.person else memory
    return attrgetter(request.call.removeprefix("person.").replace(".import", ".import_"))(scope)


@contextmanager
def library(scene, server):
    def send(request):
        method, finish = _method(scene.memory, request), list if request.call in LISTINGS else lambda it: it
        return timed(lambda: finish(method(**request.arguments)))

    yield send


async def _awaited(function, *arguments, **keywords):
    """Timed inside the event loop."""
    began = perf_counter()
    result = await function(*arguments, **keywords)
    return perf_counter() - began, result


@contextmanager
def asynchronous(scene, server):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(AsyncMemory(scene.url)) as memory,
    ):

        def send(request):
            method = _method(memory, request)
            return portal.call(lambda: _awaited(method, **request.arguments))

        yield send


def _options(arguments):
    for name, value in arguments.items():
        yield f"--{name}"
        if value is not True:
            yield value if isinstance(value, str) else json.dumps(value)


COMMANDS = {
    "recall": lambda query, **rest: ["recall", *_options(rest), "--", query],
    "context": lambda query=None, **rest: ["context", *_options(rest), *(["--", query] if query else [])],
    "remember": lambda content: ["remember", "--", content],
    "get": lambda id: ["get", id],
    "forget": lambda id: ["forget", id],
    "lineage": lambda id: ["lineage", id],
    "graph.neighbours": lambda name: ["graph", "neighbours", name],
    "graph.recall": lambda queries: ["graph", "recall", *queries],
    "graph.upsert": lambda **batch: ["graph", "upsert", json.dumps(batch)],
    "person.resolve": lambda: ["person", "show"],
    "person.link": lambda cookie: ["person", "link", f"cookie={cookie}"],
    "person.export": lambda: ["person", "export"],
    "person.erase": lambda: ["person", "erase", "--yes"],
    "admin.erase": lambda id: ["erase", id, "--yes"],
    "admin.retract": lambda source=None, agent=None: [
        "retract",
        *(["--source", source] if source else ["--writer", agent]),
    ],
    "admin.export": lambda: ["export"],
    "admin.import": lambda lines: ["import", "-"],
}


@contextmanager
def command_line(scene, server):
    """Each call is a new process, which opens the store and loads what it needs."""

    def send(request):
        words = _row(COMMANDS, request)(**request.arguments)
        shared = ["--url", scene.url, "--json", *(["--person", request.person] if request.person else [])]
        lines = "".join(json.dumps(line) + "\n" for line in request.arguments.get("lines", ()))
        seconds, done = timed(
            subprocess.run, [*MUNINN, *shared, *words], input=lines.encode(), capture_output=True
        )
        require(done.returncode == 0, done.stderr.decode())
        return seconds, done.stdout.decode()

    yield send


def _paged(request, call):
    """`call` sends arguments as JSON, and parses the reply."""
    pages = [call(request.arguments)]
    while request.call in LISTINGS and pages[-1]["cursor"] is not None:
        pages.append(call({**request.arguments, "cursor": pages[-1]["cursor"]}))
    return pages


@contextmanager
def rest(scene, server):
    """Through the standard library's client, which adds the least of its own."""
    connection = HTTPConnection(urlsplit(server.rest).netloc)
    headers = {"X-Api-Key": server.key, "Content-Type": "application/json"}

    def ask(verb, path, body=None):
        connection.request(verb, path, body, headers)
        response = connection.getresponse()
        reply = json.loads(response.read())
        require(response.status == 200, reply)
        return reply

    def send(request):
        nonlocal used
        if perf_counter() - used > 2:  # The server closes idle connections.
            connection.close()
            connection.connect()
        if request.call == "ping":
            result = timed(ask, "GET", "/api/healthz")
        else:
            _method(scene.memory, request)
            path, caller = (
                f"/api/v1/call/{request.call}",
                {"as": {"id": request.person}} if request.person else {},
            )
            result = timed(
                _paged, request, lambda body: ask("POST", path, json.dumps(body | caller).encode())
            )
        used = perf_counter()
        return result

    used = 0
    yield send
    connection.close()


def _retrieve(query, limit, where=None, **rest):
    return {"query": query, "max_results": limit, "where_json": where and json.dumps(where), **rest}


METHODS = {
    "ping": ("Health", dict),
    "recall": ("Retrieve", _retrieve),
    "context": ("Context", dict),
    "remember": ("Write", dict),
    "remember_many": ("WriteMany", dict),
    "get": ("Get", dict),
    "forget": ("Forget", lambda id: {"ids": [id]}),
    "lineage": ("TraceLineage", lambda id: {"record_id": id}),
}
"""The other operations go through `Call`."""
_RPCS = MESSAGES.file.services_by_name["MemoryService"].methods_by_name


@contextmanager
def rpc(scene, server):
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
    with grpc.insecure_channel(server.grpc, options) as channel:

        @cache
        def method(name):
            request, response = map(GetMessageClass, (_RPCS[name].input_type, _RPCS[name].output_type))
            call = channel.unary_unary(
                f"/muninn.MemoryService/{name}", request.SerializeToString, response.FromString
            )
            metadata = [] if name == "Health" else [("x-api-key", server.key)]
            return lambda **fields: call(request(**fields), metadata=metadata)

        def send(request):
            name, translate = METHODS.get(request.call, ("Call", dict))
            fields = translate(**request.arguments)
            if name != "Call" and fields.keys() <= {*_RPCS[name].input_type.fields_by_name}:
                seconds, reply = timed(method(name), **fields)
                return seconds, str(reply)
            _method(scene.memory, request)
            call, named = (
                method("Call"),
                {"operation": request.call, "person": request.person and {"id": request.person}},
            )
            return timed(
                _paged,
                request,
                lambda body: json.loads(call(**named, arguments_json=json.dumps(body)).result_json),
            )

        yield send


TOOLS = {
    "recall": ("recall", lambda query, **rest: {"queries": [query], "include_weak": True, **rest}),
    "context": ("context", dict),
    "remember": ("remember", dict),
    "forget": ("forget", lambda id: {"ids": [id]}),
    "lineage": ("trace", lambda id: {"ids": [id]}),
}


@contextmanager
def _mcp(connected):
    """Through the official client."""
    # Closed without being told of an error, which its task groups would bury in their own.
    with start_blocking_portal() as portal, closing(ExitStack()) as stack:
        client = stack.enter_context(portal.wrap_async_context_manager(connected))
        takes = {
            tool.name: tool.input_schema["properties"].keys() for tool in portal.call(client.list_tools).tools
        }

        def send(request):
            if request.call == "ping":
                with warnings.catch_warnings(
                    action="ignore"
                ):  # that later versions of the protocol have none
                    return portal.call(_awaited, client.send_ping)
            tool, translate = _row(TOOLS, request)
            if not (arguments := translate(**request.arguments)).keys() <= takes[tool]:
                raise Lacking
            seconds, result = portal.call(_awaited, client.call_tool, tool, arguments)
            require(not result.is_error, result)
            return seconds, result.structured_content

        yield send


def mcp_stdio(scene, server):
    words = [*MUNINN[1:], "mcp", "--url", scene.url, "--agent", "default", "--no-project"]
    return _mcp(
        Client(StdioServerParameters(command=MUNINN[0], args=words, env=dict(os.environ)), mode="legacy")
    )


def mcp_http(scene, server):
    @asynccontextmanager
    async def connected():
        async with (
            httpx2.AsyncClient(headers={"X-Api-Key": server.key}, trust_env=False, timeout=120) as http,
            Client(streamable_http_client(server.mcp, http_client=http), mode="legacy") as client,
        ):
            yield client

    return _mcp(connected())


INTERFACES = {
    "floor": floor,
    "library": library,
    "async": asynchronous,
    "REST": rest,
    "gRPC": rpc,
    "MCP, stdio": mcp_stdio,
    "MCP, HTTP": mcp_http,
    "CLI": command_line,
}
STARTS_AFRESH = {"CLI"}
"""Nothing warms these up."""
