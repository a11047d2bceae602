"""`Memory("http://...")`. `make test-remote` runs the tests of behaviour through it as well."""

import asyncio
import socket
from datetime import date, datetime, timedelta, timezone
from itertools import islice

import numpy as np
import pytest
from support import OWN_VECTORS, ids, python, texts
from support.lossy import LossyProxy

from muninn import AsyncMemory, Damaged, Forbidden, Hits, InvalidInput, Memory, RateLimited, Unavailable
from muninn.model.errors import Unauthenticated


@pytest.fixture
def remote(server, key):
    with Memory(server.url, api_key=key) as memory:
        yield memory


@pytest.fixture
def local(server, tenant):
    return server.memory.tenant(tenant)


def test_results_are_those_of_the_library(remote, local):
    at = datetime(2024, 2, 14, 23, 30, 0, 7, timezone(timedelta(hours=-8)))
    metadata = {"whole": 1, "real": 1.0, "large": 2**80, "none": None, "numpy": np.int8(3), "pair": (1, "二")}
    vector = np.random.default_rng(1).normal(size=384)
    saved = remote.remember(
        "I moved to Lisbon\0",
        at=at,
        ttl=timedelta(days=9000),
        metadata=metadata,
        vector=vector,
        visibility={"b"},
    )
    assert saved.record == local.get(saved.id) and saved.record.at.isoformat() == at.isoformat()
    assert repr(saved.record.metadata) == repr(local.get(saved.id).metadata)
    assert saved.record.vector == tuple(vector.astype(np.float32).tolist()) and saved.facts == tuple(
        local.facts()
    )
    options = {"now": date(2025, 1, 1), "where": {"whole": {"in": {1, 2}}}, "tiers": ("episodic",)}
    hits = remote.recall("Where do I live?", **options)
    assert (
        isinstance(hits, Hits)
        and hits == local.recall("Where do I live?", **options)
        and hits.candidates == 1
    )
    many = remote.remember_many({"content": text, "source": "crm"} for text in ("One", "Two"))
    assert remote.update(many[0].id, "Three").record.source == "crm"
    assert remote.update(many[0].id, source=None).record.source is None
    assert remote.person("jo").describe(**{"as": "a", "attributes": "b"}).attributes == {
        "as": "a",
        "attributes": "b",
    }
    mail = "From: a@example.com\nSubject: x\nContent-Type: text/plain; charset=latin-1\n\nGrüße".encode(
        "latin-1"
    )
    assert "Grüße" in remote.person("jo").ingest("email", mail)[0].record.content


@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.remember("x", metadata={"when": date(2024, 1, 1)}),
        lambda memory: memory.remember("x", metadata={1: "a"}),
        lambda memory: memory.remember("x", vector=np.array([np.nan])),
        lambda memory: memory.remember("\ud800"),
        lambda memory: memory.remember("x", "y"),
        lambda memory: memory.remember("x", at="soon"),
        lambda memory: memory.recall("x", where={"when": {"gt": date(2024, 1, 1)}}),
        lambda memory: memory.recall("x", where={"tag": {"a"}}),
        lambda memory: memory.recall("x", limt=1),
        lambda memory: memory.person(phone="98765 43210"),
        lambda memory: memory.person(email="nobody"),
    ],
)
def test_bad_input_gets_the_same_error(remote, local, call):
    with pytest.raises(InvalidInput) as here:
        call(local)
    with pytest.raises(InvalidInput) as there:
        call(remote)
    assert str(there.value) == str(here.value)


def test_a_value_that_json_lacks_is_named(remote):
    loop = {}
    loop["again"] = loop
    for value, message in (
        (object(), r"payload\[0\].a is a object"),
        (loop, "too deeply"),
        (10**5000, "too large"),
    ):
        with pytest.raises(InvalidInput, match=message):
            remote.person("jo").ingest("app", [{"a": value}])


def test_the_tenant_and_the_agent_are_the_keys(server, tenant, local):
    key = server.key(tenant, agent="scout")
    with Memory(server.url + "/", api_key=f"{key}\n") as memory:
        assert local.agent("scout").get(memory.remember("A note").id).agent == "scout"
        for overreach in (
            memory.agent("default").conflicts,
            memory.tenant("default").conflicts,
            memory.stats,
        ):
            with pytest.raises(Forbidden):
                overreach()
        server.revoke(tenant, key)
        with pytest.raises(Unauthenticated):
            memory.conflicts()
    with pytest.raises(Unavailable, match="closed"):
        memory.conflicts()


def test_heads_that_the_store_lacks_are_no_failure_of_the_server(server, tenant):
    key, head = server.key(tenant, "admin"), {"seq": 9, "hash": "0" * 64}
    heads = {"tenant": tenant, "at": "2026-01-01T00:00Z", "spaces": {}, "audit": {"admin": head}}
    with Memory(server.url, api_key=key) as memory, pytest.raises(Damaged, match="no longer has"):
        memory.check(heads=heads)
    with server.client(key) as client:
        assert client.post("/api/v1/call/check", json={"heads": heads}).status_code == 409


def test_a_rate_limit_says_when_to_come_back(host):
    config = OWN_VECTORS | {"server": {"key_rate": 0.01, "burst": 150}}
    with host.client(Memory(":memory:", config=config)) as memory:
        memory.conflicts()
        with pytest.raises(RateLimited) as refusal:
            memory.remember("A note")
    assert 10 < refusal.value.retry_after <= 50


def test_awaited(server, key):
    async def main():
        async with AsyncMemory(server.url, api_key=key) as memory:
            events = memory.events.subscribe(await memory.events.cursor(), timeout=30)
            saved = await asyncio.gather(*(memory.remember(f"Note {n}") for n in range(8)))
            assert (
                set(ids(await memory.records()))
                == set(ids(saved))
                == {(await anext(events)).id for _ in saved}
            )

    asyncio.run(main())


def test_a_subscription(remote, local):
    events = remote.events.subscribe(timeout=30)
    saved = local.remember("A note")
    assert ids(islice(events, 1)) == [saved.id]


def test_a_client_loads_no_model_database_or_server(server, key):
    code = """if True:
        import os, sys, muninn
        memory = muninn.Memory(sys.argv[1], api_key=sys.argv[2])
        memory.remember("A note")
        if not os.fork():
            os._exit(len(memory.recall("note")))
        heavy = {"onnxruntime", "tokenizers", "huggingface_hub", "apsw", "psycopg", "starlette", "uvicorn"}
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(memory.recall("note")), heavy & set(sys.modules))
    """
    assert python(code, server.url, key) == "1 1 set()\n"


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("http://memory.invalid", {}, "unencrypted"),
        ("HTTP://localhost.invalid", {}, "unencrypted"),
        ("http://127.0.0.1@memory.invalid", {}, "no user"),
        ("https://", {}, "needs a host"),
        ("https://localhost:port", {}, "Cannot read"),
        ("https://localhost", {"api_key": None}, "MUNINN_API_KEY"),
        ("https://localhost", {"api_key": "one\ntwo"}, "one line"),
        ("https://localhost", {"config": {"masking": {"kinds": []}}}, "masking would have no effect"),
        ("https://localhost", {"llm": print}, "llm would have no effect"),
        ("https://localhost", {"config": {"client": {"ca_file": "missing.pem"}}}, "ca_file"),
    ],
)
def test_opening_refuses_before_anything_is_sent(url, options, message):
    with pytest.raises(InvalidInput, match=message):
        Memory(url, **{"api_key": "key"} | options)


def test_plain_http_can_be_allowed():
    with Memory(
        "http://memory.invalid", api_key="key", config={"client": {"allow_plain_http": True}}
    ) as memory:
        assert not memory._transport._clients  # nothing is sent before the first call


def test_the_key_goes_to_no_redirect_and_no_proxy(server, key, monkeypatch):
    with LossyProxy(server.url) as front, LossyProxy(server.url) as elsewhere:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        front.plan += [
            (307, {"location": f"{elsewhere.url}/api/v1/call/conflicts"}, b""),
            (200, {}, b"<html>"),
        ]
        with Memory(front.url, api_key=key) as memory:
            with pytest.raises(InvalidInput, match="redirect"):
                memory.conflicts()
            with pytest.raises(Unavailable, match="cannot be read"):
                memory.conflicts()
            assert memory.conflicts() == []
        assert (len(front.requests), elsewhere.requests) == (3, [])


def test_a_server_that_is_down_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with (
            Memory(url, api_key="key", config={"client": {"retries": 0}}) as memory,
            pytest.raises(Unavailable) as error,
        ):
            memory.remember("A note")
    assert url in str(error.value) and "may have been made" not in str(error.value)


def test_the_command_line(server, key, local, tmp_path, monkeypatch, capsys):
    from muninn.cli import main

    def muninn(*arguments):
        return main([*arguments, "--url", server.url]), capsys.readouterr().err

    (file := tmp_path / "key").write_text(f"{key}\r\n", encoding="utf-8-sig")
    assert muninn("remember", "One", "--api-key", key)[0] == 0
    assert muninn("--api-key-file", str(file), "remember", "Two")[0] == 0
    assert "MUNINN_API_KEY" in muninn("list")[1] and key not in muninn("list", "--api-key-file", key)[1]
    for name, value in (("MUNINN_API_KEY", key), ("MUNINN_API_KEY_FILE", str(file))):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert muninn("remember", name)[0] == 0
    assert texts(local.records()) == ["One", "Two", "MUNINN_API_KEY", "MUNINN_API_KEY_FILE"]
