"""The gRPC service of a real server, through a client built from the .proto."""

import json
import re
import signal
from datetime import UTC, datetime
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from support.protos import Client, channel_to, rpc

SERVING, NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING


@pytest.fixture(scope="module")
def channel(server):
    with channel_to(server) as channel:
        yield channel


@pytest.fixture
def client(channel, key):
    return Client(channel, key)


def refused(call, code, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        reply = call(**fields)
        next(reply)  # A stream fails when it is read.
    assert caught.value.code() == code, caught.value.details()
    return caught.value


def contents(reply):
    return [result.content for result in reply.results]


def next_event(stream):
    return next(response for response in stream if response.HasField("event"))


def test_a_write_is_retrieved_and_read_back(client, tenant):
    who = {"tenant_id": tenant, "agent_id": "agent-a"}
    client.Write(**who, content="Lunch is at noon")
    written = client.Write(
        **who, content="The project deadline is March 15", importance=0.8, visibility="private"
    )
    assert written.wal_offset > 1 and written.status == "active"
    assert abs(datetime.now(UTC) - datetime.fromisoformat(written.timestamp)).total_seconds() < 600

    reply = client.Retrieve(**who, query="What is the project deadline?", max_results=5)
    best = reply.results[0]
    assert (best.id, best.rank, best.tier, best.trust_tier) == (written.record_id, 1, "episodic", "standard")
    assert not best.weak and reply.total_candidates >= 1 and reply.query_time_us > 0
    parts = best.score_breakdown
    assert parts.total_score == best.score == pytest.approx(sum(parts.signals.values()))
    assert parts.trust_multiplier == pytest.approx(0.9) and parts.cosine_similarity > 0

    record = client.Get(id=written.record_id).record
    assert (record.tenant_id, record.agent_id, record.created_at) == (tenant, "agent-a", written.timestamp)
    assert (record.visibility, record.retention_class) == ("private", "standard")
    assert not record.HasField("superseded_by")
    assert not client.Retrieve(agent_id="agent-b", query="project deadline").results


def test_rest_and_grpc_give_the_same_answers(server, client, key):
    first = client.Write(content="The office is in Porto", tier="shared").record_id
    client.Write(content="Book the Porto office for Monday", source_ids=[first])
    with server.client(key) as http:
        results = http.post("/api/v1/memory/retrieve", json={"query": "Porto office"}).json()["results"]
        lineage = http.get(f"/api/v1/memory/{first}/lineage").json()
    found = client.Retrieve(query="Porto office").results
    assert [(each.id, each.tier) for each in found] == [(each["id"], each["tier"]) for each in results]
    assert [each.score for each in found] == pytest.approx([each["score"] for each in results], rel=1e-3)
    assert client.TraceLineage(record_id=first) == rpc()[0].LineageResponse(**lineage)


def test_zero_values_mean_not_given_and_an_explicit_zero_is_kept(server, client, tenant):
    batch = [{"content": f"I adopted cat number {n}"} for n in range(12)]
    batch[1]["importance"], batch[2]["importance"] = 0, 0.8
    ids = [each.record_id for each in client.WriteMany(records=batch).results]
    stored = [server.memory.tenant(tenant).get(id).importance for id in ids[:3]]
    assert stored[0] > 0 and stored[1:] == [0, 0.8]
    assert len(client.Retrieve(query="adopted cat", max_results=0).results) == 10
    assert not client.Retrieve(query="adopted cat", min_score=99).results
    assert client.Context(query="adopted cat").text and not client.Context(query="adopted cat", tokens=0).text
    client.Write(content="One", key="plan", if_version=0)
    refused(client.Write, StatusCode.ABORTED, content="Two", key="plan", if_version=0)
    assert client.Write(content="Two", key="plan").version == 2


def test_every_field_of_a_write_is_stored(client):
    parent = client.Write(content="A call came in").record_id
    same = {
        "content": "先确认再改★ \0",
        "speaker": "Ana",
        "role": "user",
        "session": "s1",
        "channel": "voice",
    }
    same |= {
        "source": "phone",
        "source_ids": [parent],
        "key": "call",
        "readers": ["scout"],
        "tier": "episodic",
    }
    same |= {"at": "2024-02-14T23:30:00-08:00", "metadata_json": '{"n": 9007199254740993}'}
    same |= {"embedding": [0.5] * 384, "trust_tier": "standard"}
    written = client.Write(**same, ttl_seconds=3600, facts=["Ana lives in Lisbon"])
    record = client.Get(id=written.record_id).record
    assert {name: getattr(record, name) for name in same} == same
    assert (record.visibility, record.retention_class, len(written.fact_ids)) == ("listed", "ephemeral", 1)


def test_a_retry_writes_once(client):
    first, second = (client.Write(content="Card 4111 1111 1111 1111", idempotency_key="k") for _ in range(2))
    assert (second.record_id, second.replayed, first.replayed) == (first.record_id, True, False)
    assert len(first.masked) == 1
    refused(client.Write, StatusCode.ABORTED, content="Something else", idempotency_key="k")


def test_the_shared_tier(client):
    client.Write(agent_id="a", content="Deploys happen on Tuesdays", tier="shared")
    client.Write(agent_id="b", content="Deploys scare me", tier="semantic")
    found = client.Retrieve(agent_id="b", query="deploys", tiers=["shared"]).results
    assert [(each.content, each.tier) for each in found] == [("Deploys happen on Tuesdays", "shared")]


def test_filters_times_and_passages(client):
    client.Write(content="I live in Berlin", at="2022-05-01", metadata_json='{"year": 2022}')
    assert client.Write(content="I moved to Lisbon", at="2025-06-10").superseded
    ask = {"query": "Where do I live?", "max_results": 1}
    assert contents(client.Retrieve(**ask)) == ["I moved to Lisbon"]
    for option in ({"as_of": "2023-01-01"}, {"until": "2023-01-01"}, {"where_json": '{"year": 2022}'}):
        assert contents(client.Retrieve(**ask, **option)) == ["I live in Berlin"]
    client.Write(content=(long := "It rained all day. " * 300 + "The bike shed code is 2648."))
    assert contents(client.Retrieve(query="bike shed code"))[0] == long
    passage = contents(client.Retrieve(query="bike shed code", passages=True))[0]
    assert passage.endswith("2648.") and len(passage) < len(long) / 2


def test_a_persons_memory_is_apart(client):
    client.Write(person={"phone": "+91 98765 43210"}, content="I want a refund for order 7731")
    asha = {"whatsapp": "919876543210@s.whatsapp.net"}
    assert contents(client.Retrieve(person=asha, query="refund")) == ["I want a refund for order 7731"]
    assert "7731" in client.Context(person=asha, query="refund").text
    assert not client.Retrieve(query="refund").results


def test_supersede_lineage_and_forget(client):
    old = client.Write(
        agent_id="a", content="The vendor is Acme", visibility="shared", source="memo"
    ).record_id
    new = client.Write(agent_id="b", content="Use Bolt now", visibility="shared", source_ids=[old]).record_id
    assert client.Supersede(record_id=old, superseded_by=new).success
    assert client.Get(id=old).record.superseded_by == new
    lineage = client.TraceLineage(record_id=old)
    assert (lineage.root_id, lineage.sources, lineage.affects_other_agents) == (old, ["memo"], True)
    assert {(old, True), (new, False)} <= {(node.id, node.is_superseded) for node in lineage.nodes}
    assert (old, new) in [(getattr(edge, "from"), edge.to) for edge in lineage.edges]
    assert client.Forget(agent_id="b", ids=[new]).ids == [new]
    refused(client.Get, StatusCode.NOT_FOUND, id=new)


def test_call_reaches_any_operation(client):
    client.Call(operation="graph.upsert", arguments_json='{"entities": [{"name": "Ana", "type": "person"}]}')
    page = json.loads(client.Call(operation="graph.entities").result_json)
    assert [node["name"] for node in page["items"]] == ["Ana"]
    assert "graph.upsert" in refused(client.Call, StatusCode.NOT_FOUND, operation="graph.upsrt").details()
    refused(client.Call, StatusCode.PERMISSION_DENIED, operation="admin.retract")
    refused(
        client.Call, StatusCode.INVALID_ARGUMENT, operation="get", arguments_json='{"call": 1, "self": 2}'
    )


@pytest.mark.parametrize(
    ("method", "fields", "named"),
    [
        ("Write", {}, "content"),
        ("Write", {"content": "x", "importance": float("nan")}, "importance"),
        ("Write", {"content": "x", "importance": 1.5}, "importance"),
        ("Write", {"content": "x", "tier": "Episodic"}, "tier"),
        ("Write", {"content": "x", "trust_tier": "high"}, "trust"),
        ("Write", {"content": "x", "visibility": "public"}, "visibility"),
        ("Write", {"content": "x", "tier": "shared", "visibility": "private"}, "shared"),
        ("Write", {"content": "x", "visibility": "shared", "readers": ["a"]}, "readers"),
        ("Write", {"content": "x", "ttl_seconds": 0}, "ttl"),
        ("Write", {"content": "x", "at": "é" * 100_000}, "at"),
        ("Write", {"content": "x", "metadata_json": "[1]"}, "metadata_json"),
        ("Write", {"content": "x", "metadata_json": "[" * 100_000}, "metadata_json"),
        ("Write", {"content": "x", "person": {}}, "person"),
        ("Write", {"content": "x", "person": {"id": ""}}, "id"),
        ("Write", {"content": "x" * (2 << 20)}, "1 MB"),
        (
            "WriteMany",
            {"records": [{"content": "x"}, {"content": "y", "person": {"id": "jo"}}]},
            "records[1]",
        ),
        ("WriteMany", {"records": [{"content": "x"}, {"content": "y", "tenant_id": "other"}]}, "records[1]"),
        ("Retrieve", {"keyword_query": "x", "max_results": 2**32 - 1}, "limit"),
        ("Retrieve", {}, "query"),
        ("Retrieve", {"query": "x", "tiers": ["deep"]}, "tiers"),
        ("Get", {}, "id"),
        ("Subscribe", {"cursor": "yesterday"}, "cursor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_stores_nothing(server, client, tenant, method, fields, named):
    error = refused(getattr(client, method), StatusCode.INVALID_ARGUMENT, **fields)
    assert named in error.details() and dict(error.trailing_metadata())["muninn-error"] == "invalid_input"
    assert server.memory.tenant(tenant).stats().records == 0


def test_a_request_that_is_not_a_message_or_never_comes(channel, key):
    path, metadata = "/muninn.MemoryService/Write", [("x-api-key", key), ("x-request-id", "mine-1")]
    for body in (b"\xff\xff", b"\x1a\x02\xc3\x28"):
        call = channel.unary_unary(path)
        error = refused(call, StatusCode.INVALID_ARGUMENT, request=body, metadata=metadata)
        assert dict(error.trailing_metadata())["x-request-id"] == "mine-1"
    call = channel.stream_unary(path)
    refused(call, StatusCode.INVALID_ARGUMENT, request_iterator=iter(()), metadata=metadata)


def test_every_method_but_health_needs_a_live_key_of_its_tenant(server, channel, tenant):
    revoked, stranger = server.key(tenant), server.key()
    Client(channel, revoked).Write(content="Known to the server")
    server.revoke(tenant, revoked)
    for name in {*rpc()[0].DESCRIPTOR.services_by_name["MemoryService"].methods_by_name} - {"Health"}:
        for key in (None, "nonsense", revoked):
            refused(getattr(Client(channel, key), name), StatusCode.UNAUTHENTICATED, tenant_id=tenant)
        refused(getattr(Client(channel, stranger), name), StatusCode.PERMISSION_DENIED, tenant_id=tenant)


def test_a_key_bounds_agent_role_and_trust(server, channel, client, tenant):
    id = client.Write(agent_id="a", content="My own note").record_id
    reader, bound = (
        Client(channel, key) for key in (server.key(tenant, "reader"), server.key(tenant, agent="b"))
    )
    for name in ("Write", "WriteMany", "Supersede", "Forget"):
        refused(getattr(reader, name), StatusCode.PERMISSION_DENIED)
    refused(bound.Retrieve, StatusCode.PERMISSION_DENIED, agent_id="a", query="note")
    for other in (bound, Client(channel, server.key())):
        refused(other.Get, StatusCode.NOT_FOUND, id=id)
        refused(other.TraceLineage, StatusCode.NOT_FOUND, record_id=id)
    refused(client.Write, StatusCode.PERMISSION_DENIED, content="Trust me", trust_tier="verified")
    operator = Client(channel, f"Bearer {server.operator_key}", "authorization")
    assert operator.Get(id=id).record.tenant_id == tenant


def test_health_needs_no_key_and_counts_only_for_an_admin(server, channel, client, tenant):
    client.Write(content="Something")
    for key, count in ((None, 0), ("nonsense", 0), (server.key(tenant), 0), (server.key(tenant, "admin"), 1)):
        health = Client(channel, key).Health()
        assert (health.status, health.records_count) == ("ok", count) and health.version
        assert health.wal_bytes == 0
    assert Client(channel, server.key(tenant, "operator")).Health().wal_bytes > 0
    check = health_pb2_grpc.HealthStub(channel).Check
    for service in ("", "muninn.MemoryService"):
        assert check(health_pb2.HealthCheckRequest(service=service)).status == SERVING
    refused(check, StatusCode.NOT_FOUND, request=health_pb2.HealthCheckRequest(service="other"))
    listed = health_pb2_grpc.HealthStub(channel).List(health_pb2.HealthListRequest())
    assert listed.statuses["muninn.MemoryService"].status == SERVING


def test_reflection_describes_each_service(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    names = database.get_services()
    assert {"muninn.MemoryService", "grpc.health.v1.Health"} < set(names)
    for name in names:
        file = database.FindFileContainingSymbol(name)
        assert name in [f"{file.package}.{service.name}" for service in file.service]


def test_the_stream_shows_what_its_agent_may_see_and_resumes(client):
    client.Write(agent_id="a", content="Before", facts=["Before"], visibility="shared")
    stream = client.Subscribe(agent_id="b")
    assert not next(stream).HasField("event")
    client.Write(agent_id="a", content="Secret")
    first = client.Write(agent_id="a", content="First", visibility="shared")
    seen = next_event(stream)
    assert (seen.event.action, seen.event.actor, seen.event.record_id) == ("write", "a", first.record_id)
    stream.cancel()
    client.Write(agent_id="a", content="Second", visibility="shared")
    for start, content in (({"cursor": seen.cursor}, "Second"), ({"from_start": True}, "Before")):
        stream = client.Subscribe(agent_id="b", **start)
        assert next_event(stream).event.record.content == content
        stream.cancel()


def test_a_long_backlog_comes_whole_and_in_order(client):
    batch = [{"content": f"n{n}", "embedding": [1] * 384} for n in range(450)]
    ids = [each.record_id for each in client.WriteMany(records=batch).results]
    stream = client.Subscribe(from_start=True)
    assert [next_event(stream).event.record_id for _ in ids] == ids
    stream.cancel()


def test_the_stream_ends_when_its_key_is_revoked(server, client, tenant, key):
    stream = client.Subscribe()
    next(stream)
    server.revoke(tenant, key)
    refused(lambda: stream, StatusCode.UNAUTHENTICATED)


def test_limits_and_draining(start_server):
    config = "[server]\nmax_body_bytes = 4096\nkey_rate = 0.2\nburst = 10\n"
    config += "[embedding]\nprovider = 'none'\ndimension = 2"
    server = start_server(config=config)
    with channel_to(server) as channel:
        refused(Client(channel, server.key()).Write, StatusCode.RESOURCE_EXHAUSTED, content="x" * 5000)
        hasty = Client(channel, server.key())
        hasty.Retrieve(query="one")
        hasty.Retrieve(query="two")
        told = dict(refused(hasty.Retrieve, StatusCode.RESOURCE_EXHAUSTED, query="three").trailing_metadata())
        assert told["muninn-error"] == "rate_limited" and 1 <= int(told["retry-after"]) <= 5
        assert 0 < int(told["grpc-retry-pushback-ms"]) <= 5000

        stream = Client(channel, server.key()).Subscribe()
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), timeout=60)
        assert next(stream).cursor and next(watch).status == SERVING
        server.process.send_signal(signal.SIGTERM)
        assert "stopping" in refused(lambda: stream, StatusCode.UNAVAILABLE).details()
        assert [each.status for each in watch] == [NOT_SERVING]
    assert server.process.wait(60) == 0


def test_the_example_in_the_manual(server, key):
    page = (Path(__file__).parents[2] / "docs/grpc.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["deadline"](server.grpc, key) == "The project deadline is March 15"


def test_a_purge_that_names_a_person_is_refused(server, channel, client, tenant):
    kept = client.Write(content="The team meets on Monday").record_id
    operator, named = Client(channel, server.operator_key), {"tenant_id": tenant, "person": {"id": "asha"}}
    refused(operator.Call, StatusCode.INVALID_ARGUMENT, operation="admin.purge", **named)
    assert client.Get(id=kept).record.content == "The team meets on Monday"


def test_a_record_shows_its_legal_hold_and_its_model(server, client, tenant):
    ids = [client.Write(content=text).record_id for text in ("The contract is signed", "Lunch is at noon")]
    server.memory.tenant(tenant).admin.place_hold("a dispute", record=ids[0])
    held, free = (client.Get(id=id).record for id in ids)
    assert (held.retention_class, free.retention_class) == ("legal_hold", "standard")
    assert "MiniLM" in free.embedding_model_version


@pytest.mark.slow
def test_a_deep_retrieval_shows_the_reranker(client):
    client.Write(content="The lift is serviced on Fridays")
    (first,) = client.Retrieve(query="When is the lift serviced?", deep=True).results
    assert first.score_breakdown.signals["reading"] > 0


def test_a_write_pins_replaces_and_gives_the_nearest(client):
    old = client.Write(content="Deploys go out on Tuesdays", pinned=False).record_id
    other = client.Write(content="Deploys need a review", nearest=2)
    assert [(near.id, near.content) for near in other.nearest] == [(old, "Deploys go out on Tuesdays")]
    new = client.Write(content="Deploys go out on Fridays", replaces=[old], pinned=True)
    assert new.superseded == [old]
    records = [client.Get(id=id).record for id in (old, other.record_id, new.record_id)]
    assert [each.pinned if each.HasField("pinned") else None for each in records] == [False, None, True]
