"""Every route, RPC and tool, found by asking the server, is tried by callers who must be refused."""

import json
import re
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from muninn.api.wire import CALLER, PREFIX
from muninn.model.access import ROLE_RANK
from muninn.operations.declaration import OPERATIONS
from muninn.serving.rest.app import other_routes

OPEN = {
    "GET /api/healthz",
    "GET /api/readyz",
    "GET /api/metrics",
    "GET /api/openapi.json",
    "muninn.MemoryService.Health",
}
OPEN_SERVICES = {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection"}

ROLES = {
    "POST /api/v1/memory/write": "writer",
    "POST /api/v1/memory/retrieve": "reader",
    "POST /api/v1/memory/search": "reader",
    "GET /api/v1/memory/read": "reader",
    "POST /api/v1/memory/read": "reader",
    "GET /api/v1/memory/{id}": "reader",
    "POST /api/v1/memory/{id}/supersede": "writer",
    "GET /api/v1/memory/{id}/lineage": "reader",
    "DELETE /api/v1/tenants/{tenant_id}/purge": "operator",
    "POST /api/v1/identity/resolve": "reader",
    "POST /api/v1/identity/link": "writer",
    "GET /api/v1/customer/{id}/export": "admin",
    "GET /api/v1/customer/{id}/timeline": "reader",
    "DELETE /api/v1/customer/{id}": "admin",
    "GET /api/v1/stats": "admin",
    "GET /api/v1/events": "reader",
    **{f"muninn.MemoryService.{name}": "writer" for name in ("Write", "WriteMany", "Supersede", "Forget")},
    **{
        f"muninn.MemoryService.{name}": "reader"
        for name in ("Retrieve", "Get", "TraceLineage", "Context", "Subscribe")
    },
    **{f"tool {name}": "reader" for name in ("recall", "context", "trace")},
    **{f"tool {name}": "writer" for name in ("remember", "forget")},
}
"""The least role for each entrance that is shaped by hand. A new one fails the test until it is listed."""


class Entrance(NamedTuple):
    name: str
    knock: object
    """A function of a key and a tenant, which returns the code of the error, or "ok"."""
    role: str | None


def routes(client):
    def knock(method, path, key, tenant):
        generated = path.startswith(PREFIX)
        options = {"json": {CALLER: {"tenant": tenant}}} if generated else {"params": {"tenant_id": tenant}}
        options = {"params": {"tenant": tenant}} if path.endswith("/events") and not generated else options
        address = re.sub(r"{\w+}", "x", path.replace("{tenant_id}", tenant))
        with client.stream(method, address, headers={"X-Api-Key": key} if key else {}, **options) as reply:
            return "ok" if reply.is_success else json.loads(reply.read())["error"]["code"]

    described = client.get("/api/openapi.json").json()["paths"]
    found = {(method.upper(), path) for path, methods in described.items() for method in methods}
    found |= {("POST", PREFIX + name) for name in OPERATIONS}
    # The router is asked too, since a route may have been left out of the description.
    routed = {route.path_format for route in other_routes(None).routes} - {PREFIX + "{operation}"}
    found |= {("GET", path) for path in routed - {path for _, path in found}}
    for method, path in sorted(found):
        role = OPERATIONS[path.removeprefix(PREFIX)].role if path.startswith(PREFIX) else None
        yield Entrance(f"{method} {path}", partial(knock, method, path), role)


def rpcs(channel):
    def knock(method, fields, key, tenant):
        request = message_factory.GetMessageClass(method.input_type)(tenant_id=tenant, **fields)
        call = channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}")
        replies = call(request.SerializeToString(), metadata=[("x-api-key", key)] if key else [], timeout=30)
        try:
            return next(replies) and "ok"
        except grpc.RpcError as error:
            return dict(error.trailing_metadata())["muninn-error"]
        finally:
            replies.cancel()

    database = ProtoReflectionDescriptorDatabase(channel)
    pool = descriptor_pool.DescriptorPool(database)
    for service in set(database.get_services()) - OPEN_SERVICES:
        for method in pool.FindServiceByName(service).methods:
            if method.name == "Call":
                for name, operation in OPERATIONS.items():
                    yield Entrance(
                        f"Call {name}", partial(knock, method, {"operation": name}), operation.role
                    )
            else:
                yield Entrance(method.full_name, partial(knock, method, {}), None)


def tools(client, operator_key):
    def post(method, params, key, tenant):
        headers = {"Accept": "application/json, text/event-stream", "X-Muninn-Tenant": tenant}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return client.post("/mcp", json=body, headers=headers | ({"X-Api-Key": key} if key else {})).json()

    def knock(method, params, key, tenant):
        if "error" in (reply := post(method, params, key, tenant)):
            return reply["error"]["data"]["code"]
        return (
            reply["result"]["content"][0]["text"].partition(":")[0]
            if reply["result"].get("isError")
            else "ok"
        )

    def listed(kind):
        return post(f"{kind}/list", {}, operator_key, "default")["result"][kind]

    for tool in listed("tools"):
        yield Entrance(f"tool {tool['name']}", partial(knock, "tools/call", {"name": tool["name"]}), None)
    for each in listed("resources"):
        yield Entrance(each["uri"], partial(knock, "resources/read", {"uri": each["uri"]}), "reader")
    for each in listed("prompts"):
        yield Entrance(
            f"prompt {each['name']}", partial(knock, "prompts/get", {"name": each["name"]}), "reader"
        )


@pytest.fixture
def entrances(server):
    with (
        server.client() as client,
        grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        found = [*routes(client), *rpcs(channel), *tools(client, server.operator_key)]
        assert {entrance.name for entrance in found if entrance.role is None} == ROLES.keys() | OPEN
        yield [each._replace(role=each.role or ROLES[each.name]) for each in found if each.name not in OPEN]


def test_nothing_is_left_open(server, tenant, entrances):
    keys = SimpleNamespace(
        revoked=server.key(tenant, "admin"),
        foreign=server.key(role="admin"),
        of_role={role: server.key(tenant, role) for role in ("reader", "writer", "admin")},
    )
    memory = server.memory.tenant(tenant)
    memory.remember("Must stay as it is", visibility="shared")
    # Once while it holds, so that the server has seen it.
    assert (
        next(each for each in entrances if each.name.endswith("/stats")).knock(keys.revoked, tenant) == "ok"
    )
    server.revoke(tenant, keys.revoked)
    before = memory.admin.heads().spaces, memory.admin.keys()

    faults = []
    for name, knock, role in entrances:
        callers = {"no key": (None, "unauthenticated"), "revoked": (keys.revoked, "unauthenticated")}
        callers["another tenant's"] = keys.foreign, "forbidden"
        callers |= {
            low: (key, "forbidden")
            for low, key in keys.of_role.items()
            if ROLE_RANK[low] == ROLE_RANK[role] - 1
        }
        answers = {who: (knock(key, tenant), expected) for who, (key, expected) in callers.items()}
        faults += [(name, who, answer) for who, (answer, expected) in answers.items() if answer != expected]
    assert faults == []
    assert (memory.admin.heads().spaces, memory.admin.keys()) == before


def test_no_operation_of_an_admin_is_declared_with_a_lower_role():
    assert [
        name for name, each in OPERATIONS.items() if name.startswith("admin.") and ROLE_RANK[each.role] < 2
    ] == []
