"""A small request with a great many empty parts is refused by its role or its count, before it is built."""

import json

import grpc
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st
from support.protos import channel_to

from muninn import InvalidInput
from muninn.serving import protobuf
from muninn.serving.rpc.messages import MESSAGES
from muninn.serving.walrus import arguments, frames

EMPTY_RECORD = b"\x22\x00"


def empties(count):
    return "[" + ",".join(["{}"] * count) + "]"


def call_of(operation, arguments):
    return MESSAGES.CallRequest(operation=operation, arguments_json=arguments).SerializeToString()


def crowded_batch():
    records = [MESSAGES.WriteRequest(readers=[""] * 1000)] * 1001
    return MESSAGES.WriteManyRequest(records=records).SerializeToString()


RPC_FLOODS = {
    "a reader's batch": ("reader", "WriteMany", lambda: EMPTY_RECORD * 500_000, "needs the role"),
    "a reader's garbage": ("reader", "Write", lambda: b"\xff" * 500_000, "needs the role"),
    "a reader's call": ("reader", "Call", lambda: call_of("remember_many", "no JSON"), "needs the role"),
    "records": ("writer", "WriteMany", lambda: EMPTY_RECORD * 10_001, "records is over the limit of 10,000"),
    "tiers": ("reader", "Retrieve", lambda: b"\x32\x00" * 500_000, "tiers is over the limit"),
    "unknown fields": (
        "reader",
        "Get",
        lambda: b"\xf8\x07\x00" * 500_000,
        "unknown fields is over the limit",
    ),
    "lists in records": ("writer", "WriteMany", crowded_batch, "limit of 1,000,000 values"),
    "a vector": (
        "reader",
        "Retrieve",
        lambda: MESSAGES.RetrieveRequest(embedding=[0] * 20_000).SerializeToString(),
        "embedding is over the limit of 16,384",
    ),
    "JSON": ("reader", "Call", lambda: call_of("recall", f'{{"a": [{empties(500_000)}]}}'), "500,000 lists"),
}


@pytest.mark.parametrize(("role", "method", "make", "named"), RPC_FLOODS.values(), ids=RPC_FLOODS)
def test_grpc(server, tenant, role, method, make, named):
    with channel_to(server) as channel, pytest.raises(grpc.RpcError) as caught:
        call = channel.unary_unary(f"/muninn.MemoryService/{method}")
        call(make(), metadata=[("x-api-key", server.key(tenant, role))])
    assert named in caught.value.details()


@pytest.mark.parametrize(
    ("role", "path", "template", "count", "named"),
    [
        ("reader", "/api/v1/call/remember_many", '{"records": %s', 500_000, "needs the role"),
        ("writer", "/api/v1/call/remember_many", '{"records": %s}', 200_001, "200,000 items"),
        ("reader", "/api/v1/call/recall", '{"where": {"or": %s}}', 500_000, "500,000 lists"),
        ("writer", "/mcp", '{"params": {"arguments": {"queries": %s}}}', 500_000, "500,000 lists"),
    ],
)
def test_http(server, tenant, role, path, template, count, named):
    with server.client(server.key(tenant, role)) as client:
        assert named in client.post(path, content=template % empties(count)).text


def test_walrus():
    history = [{}] * (frames.MAX_MESSAGES + 1)
    body = frames.MESSAGES.ExtRequest(after_run={"history": history}).SerializeToString()
    with pytest.raises(InvalidInput, match="history is over the limit"):
        protobuf.parse(frames.MESSAGES.ExtRequest, body, frames.MAX_MESSAGES)
    with pytest.raises(InvalidInput, match="200,000 items"):
        arguments.parse(arguments.Config, json.dumps({"entities": history}))


@given(st.lists(st.text(max_size=200), min_size=2, max_size=10), st.data())
def test_counting_passes_a_request_within_the_limits_and_not_a_broken_one(texts, data):
    kind = MESSAGES.WriteManyRequest
    request = kind(records=[{"facts": texts, "importance": 0.5, "embedding": [1, 2]} for _ in texts])
    body = request.SerializeToString()
    assert protobuf.parse(kind, body, len(texts)) == request
    with pytest.raises(InvalidInput):
        protobuf.parse(kind, body, len(texts) - 1)
    with pytest.raises(DecodeError):
        protobuf.parse(kind, body[: -data.draw(st.integers(1, 10))], len(texts))
