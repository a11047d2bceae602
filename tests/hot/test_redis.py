"""What is particular to the hot tier on Redis."""

import asyncio
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from uuid import uuid4

import httpx2
import pytest
from support import OWN_VECTORS, texts, vector
from support.redis_server import redis_server
from support.relay import Relay
from support.servers import Server

from muninn import AsyncMemory, InvalidInput, Memory, Unavailable
from muninn.api import copying
from muninn.api.transport import LocalTransport
from muninn.config import load_settings
from muninn.serving import event_stream as streams
from muninn.serving.limits import HostBuckets, Limit
from muninn.serving.shared_rates import RedisBuckets
from muninn.store.hot import redis_link, redis_sessions
from muninn.store.tables import spaces

ENCRYPTED = OWN_VECTORS | {"encryption": {"key": "ab" * 32}}


@pytest.fixture
def node(tmp_path):
    """Opens one SQLite store, or by `name` another."""
    with ExitStack() as opened:

        def node(name="memory.db", config=OWN_VECTORS, background=False):
            return opened.enter_context(Memory(tmp_path / name, config=config, background=background))

        yield node


def contents(redis):
    """All its keys and values."""
    read = {b"hash": ["HGETALL"], b"zset": ["ZRANGE", 0, -1], b"set": ["SMEMBERS"]}
    with redis.client() as client:
        how = {key: read.get(client.type(key), ["GET"]) for key in client.scan_iter()}
        return repr({key: client.execute_command(name, key, *rest) for key, (name, *rest) in how.items()})


def eventually(check):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            if found := check():
                return found
        time.sleep(0.01)
    pytest.fail("It never came about.")


def listeners(redis):
    with redis.client() as client:
        return sum(int(each["sub"]) for each in client.client_list())


@pytest.mark.parametrize("seed", range(2))
def test_it_does_as_the_database_does(node, monkeypatch, wait, seed):
    config = OWN_VECTORS | {"working": {"max_entries": 4, "max_tokens": 30}}
    hot = node("hot.db", config)
    monkeypatch.delenv("MUNINN_REDIS_URL")
    stores, chance = (hot, node("plain.db", config)), random.Random(seed)
    for step in range(100):
        who, session = chance.choice(["a", "b"]), chance.choice(["s", "s", "t ✓"])
        text, key = f"{step} " + "word " * chance.randrange(16), chance.choice([None, None, "k", "-"])
        ttl, roll = chance.choice([None, 5400]), chance.random()
        wait(hours=int(chance.random() < 0.1))
        outcomes = []
        for memory in stores:
            person = memory.person(who)
            if roll < 0.8:
                outcome = texts(person.working.add(session, text, key=key, ttl=ttl).evicted)
            elif roll < 0.9:
                chosen = [each.id for each in person.working.entries(session)[1:2]]
                outcome = person.working.clear(session, chosen if roll < 0.88 else None)
            elif roll < 0.95:
                outcome = bool(memory.person("a").link(id="b"))
            else:
                outcome = texts(person.export().working)
            outcomes.append((outcome, texts(person.working.entries(session))))
        assert outcomes[0] == outcomes[1]


def test_an_entry_follows_its_identifier_through_link_unlink_and_erase_on_another_node(node):
    one, other = node(), node()
    mail, phone = one.person(email="asha@example.com"), one.person(phone="+91 98765 43210")
    mail.working.add("s", "by mail")
    phone.working.add("s", "by phone")
    there = other.person(email="asha@example.com")
    there.link(phone="+919876543210")
    assert texts(phone.working.entries("s")) == ["by mail", "by phone"]
    there.unlink(phone="+919876543210")
    assert texts(phone.working.entries("s")) == ["by phone"]
    there.erase()
    assert (mail.working.entries("s"), texts(phone.working.entries("s"))) == ([], ["by phone"])


def test_an_identifier_costs_no_query_of_its_own(node, monkeypatch):
    """The query that every call makes, to be up to date, also finds the person."""
    memory = node()
    database, asked = memory._transport.runtime.store.database, []
    handles = [
        memory,
        memory.person("u-1"),
        memory.person(email="a@example.com"),
        memory.person(phone="+919876543210"),
    ]
    for handle in handles:
        handle.working.add("s", "first")
        handle.working.entries("s")
    query = database.query
    monkeypatch.setattr(database, "query", lambda *given: asked.append(given) or query(*given))
    with monkeypatch.context() as patched:
        patched.setattr(database, "write", None)
        for handle in handles:
            handle.working.add("s", "Nothing here is written to the database")
    assert len(asked) == len(handles)


def test_names_are_unreadable_and_encryption_covers_old_entries_too(node, redis):
    def asha(memory):
        return memory.tenant("acme").agent("scout").person(email="asha@example.com")

    with node() as plain:
        asha(plain).working.add("ticket", "The parcel is lost", key="status")
    with redis.client() as client:
        keys = list(client.scan_iter())
        assert all(client.ttl(key) > 0 for key in keys)
    words = ["acme", "scout", "asha", "ticket", "status", "parcel"]
    assert keys and not [word for word in words if word in repr(keys)]
    assert "parcel" in contents(redis)

    memory = node(config=ENCRYPTED)
    memory.admin.encrypt()
    assert texts(asha(memory).working.entries("ticket")) == ["The parcel is lost"]
    asha(memory).working.add("ticket", "The parcel is found", key="status")
    assert texts(asha(memory).export().working) == ["The parcel is found"]
    assert not [word for word in words if word in contents(redis)]


def test_erasure_takes_a_persons_or_a_tenants_entries_and_no_others(open_memory, node, redis):
    memory, apart = open_memory(config=OWN_VECTORS), node("another.db")
    for store, word in ((memory, "ours"), (apart, "theirs")):
        store.person("asha").working.add("s", f"{word} asha")
        store.agent("b").person("asha").working.add("t", f"{word} asha again")
        store.working.add("s", f"{word} team")
    assert len(memory.person("asha").export().working) == 2
    assert memory.person("asha").erase().deleted["working"] == 2
    assert "ours asha" not in contents(redis) and "ours team" in contents(redis)
    assert memory.admin.purge().deleted["working"] == 1
    assert "ours" not in contents(redis)
    assert texts(apart.person("asha").working.entries("s")) == ["theirs asha"]


def test_erasure_reaches_more_sessions_than_one_step_takes(node, redis, monkeypatch):
    monkeypatch.setattr(redis_sessions, "_AT_ONCE", 4)
    asha = node().person("asha")
    for number in range(10):
        asha.working.add(f"s{number}", "parcel")
    assert asha.erase().deleted["working"] == 10
    assert "parcel" not in contents(redis)


def test_what_was_erased_while_redis_was_down_goes_when_it_is_back(open_memory, redis, backend):
    memory = open_memory(config=OWN_VECTORS, background=True)
    memory.person("asha").working.add("s", "doomed person")
    memory.tenant("acme").working.add("s", "doomed tenant")
    memory.working.add("s", "spared")
    redis.stop()
    assert memory.person("asha").erase().status == memory.tenant("acme").admin.purge().status == "pending"
    memory.flush()
    assert [each.status for each in memory.admin.receipts()] == ["pending"]
    redis.start()
    eventually(lambda: "doomed" not in contents(redis))
    assert texts(eventually(lambda: memory.working.entries("s"))) == ["spared"]
    memory.flush()
    assert [each.status for each in memory.admin.receipts()] == [
        "scrubbed" if backend == "sqlite" else "pending"
    ]


def test_an_erasure_is_done_again_if_redis_goes_back_to_older_data(node, redis):
    memory = node()
    for name in ("first", "second", "third"):
        memory.person(name).working.add("s", f"doomed {name}")
    memory.person("first").erase()
    redis.stop()
    redis.start()
    memory = node()
    assert memory.person("second").erase().status == memory.person("third").erase().status == "scrubbed"
    redis.stop(crash=True)
    redis.start()
    assert "doomed third" in contents(redis)
    memory = node()
    assert memory.person("third").working.entries("s") == []
    memory.flush()
    assert "doomed" not in contents(redis)


@pytest.mark.parametrize("config", [OWN_VECTORS, ENCRYPTED], ids=["plain", "encrypted"])
def test_an_entry_that_an_erasure_overtakes_starts_a_new_person(node, monkeypatch, config):
    memory = node(config=config)
    memory.person("asha").working.add("s", "before")
    hot = memory._transport.runtime.hot
    add = hot.add
    monkeypatch.setattr(hot, "add", lambda *given: memory.person("asha").erase() and add(*given))
    memory.person("asha").working.add("s", "after")
    assert texts(memory.person("asha").export().working) == ["after"]


def test_a_person_whom_a_restore_brings_back_can_have_entries(node, tmp_path):
    with node() as memory:
        memory.person("asha").working.add("s", "before")
    (tmp_path / "restored.db").write_bytes((tmp_path / "memory.db").read_bytes())
    node().person("asha").erase()
    asha = node("restored.db").person("asha")
    asha.working.add("s", "after")
    assert texts(asha.working.entries("s")) == ["after"]


@pytest.mark.parametrize(
    ("fault", "cure", "cause"), [("stop", "start", "reached"), ("pause", "resume", "answer")]
)
def test_only_working_memory_fails_with_redis_and_it_resumes(node, redis, monkeypatch, fault, cure, cause):
    monkeypatch.setenv("MUNINN_REDIS_TIMEOUT", "0.2")
    memory = node()
    eventually(lambda: memory.working.add("s", "The draft is ready", key="draft"))
    getattr(redis, fault)()
    for attempt in (lambda: memory.working.entries("s"), lambda: memory.person("new").working.add("s", "x")):
        with pytest.raises(Unavailable, match=f"Working memory.*Redis.*{cause}") as raised:
            attempt()
        assert str(redis.port) not in str(raised.value)
    saved = memory.remember("I live in Lisbon", vector=vector(1))
    assert node().recall("Lisbon", vector=vector(1))[0].id == saved.id
    context = memory.context(session="s")
    assert context.degraded and "Lisbon" in context.text
    memory.flush()

    getattr(redis, cure)()
    eventually(lambda: "draft" in memory.context(session="s").text)
    assert not memory.context(session="s").degraded


def test_after_a_failure_nobody_waits_for_redis_until_the_next_trial(node, redis, monkeypatch):
    monkeypatch.setattr(redis_link, "COOLDOWN", 3600)
    memory = node()
    memory.working.add("s", "kept")
    redis.stop()
    with pytest.raises(Unavailable):
        memory.working.entries("s")
    redis.start()
    with pytest.raises(Unavailable):
        memory.working.entries("s")


def test_a_full_redis_refuses_entries_and_still_erases(node, redis):
    asha = node().person("asha")
    asha.working.add("s", "doomed", key="k")
    with redis.client() as client:
        client.config_set("maxmemory", 1)
        try:
            with pytest.raises(Unavailable, match="maxmemory"):
                asha.working.add("s", "too much", key="k")
            assert texts(asha.working.entries("s")) == ["doomed"]
            assert asha.erase().status == "scrubbed"
        finally:
            client.config_set("maxmemory", 0)
    assert "doomed" not in contents(redis)


def test_other_nodes_drop_an_erased_persons_index_unasked(node, redis):
    eventually(lambda: listeners(redis) == 0)
    one, other = node(), node(background=True)
    one.person("asha").remember("I live in Jaipur", vector=vector(1))
    one.remember("The depot is in Pune", vector=vector(2))
    other.person("asha").recall("Jaipur", vector=vector(1), include_workspace=True)
    catalog = other._transport.runtime.catalog
    assert len(catalog.held()["default"]) == 2
    eventually(lambda: listeners(redis) == 1)
    one.person("asha").erase()
    workspace = [space.id for space in spaces.every(one._transport.runtime.store.reader("default"))]
    eventually(lambda: catalog.held() == {"default": workspace})


@pytest.mark.parametrize("awaited", [False, True])
def test_a_subscriber_is_woken_by_another_nodes_write(node, tmp_path, monkeypatch, awaited):
    monkeypatch.setattr(LocalTransport, "poll_pause", 30)
    writer, heard = node(), threading.Semaphore(0)
    cursor = writer.events.cursor()

    def follow():
        for _ in zip(range(3), node().events.subscribe(cursor), strict=False):
            heard.release()

    async def follow_awaited():
        async with AsyncMemory(tmp_path / "memory.db", config=OWN_VECTORS, background=False) as memory:
            events = memory.events.subscribe(cursor)
            for _ in range(3):
                await anext(events)
                heard.release()

    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(lambda: asyncio.run(follow_awaited()) if awaited else follow())
        for number in range(3):
            time.sleep(0.05)  # for the subscriber to fall asleep
            writer.remember(f"note {number}", vector=vector(number), facts=[])
            assert heard.acquire(timeout=15)
        following.result()


def test_a_servers_stream_is_woken_by_another_nodes_write(host, node, monkeypatch):
    monkeypatch.setattr(streams, "_PAUSE", 30)
    writer = node()
    with host.client(node()) as client:
        options = {"headers": {"X-Api-Key": client.key}, "timeout": 15, "trust_env": False}
        with httpx2.stream("GET", f"{client.address}/api/v1/events", **options) as reply:
            events = (line for line in reply.iter_lines() if line.startswith("data:"))
            for number in range(3):
                time.sleep(0.05)
                saved = writer.remember(f"note {number}", vector=vector(number), facts=[])
                assert saved.id in next(events)


def test_an_erasure_that_redis_hung_through_is_finished_when_it_answers(node, redis, monkeypatch):
    monkeypatch.setenv("MUNINN_REDIS_TIMEOUT", "0.2")
    asha = node(background=True).person("asha")
    eventually(lambda: asha.working.add("s", "doomed"))
    redis.pause()
    assert asha.erase().status == "pending"
    redis.resume()
    eventually(lambda: "doomed" not in contents(redis))


def test_nodes_share_rate_limits_and_keep_their_own_while_redis_is_down(redis):
    async def admitted(nodes, *limits):
        refusals = await asyncio.gather(*(each.take(limits) for each in nodes for _ in range(20)))
        assert all(each.wait > 0 and each.limit in limits for each in refusals if each)
        return refusals.count(None)

    async def main():
        nodes = [RedisBuckets(load_settings(None).redis, HostBuckets()) for _ in range(2)]
        tenant = Limit("tenant", 0.01, 1000)
        assert await admitted(nodes, tenant, Limit("key", 0.01, 300)) == 3
        assert await admitted(nodes, tenant) == 7
        redis.stop()
        assert await admitted(nodes, Limit("other", 0.01, 500)) == 10
        redis.start()
        eventually(lambda: not any(each._link.breaker.is_open for each in nodes))
        assert await admitted(nodes, Limit("third", 0.01, 500)) == 5
        for each in nodes:
            await each.close()

    asyncio.run(main())


def test_a_request_that_is_sent_again_adds_and_clears_once(host, tmp_path):
    with host.client(Memory(tmp_path / "memory.db", config=OWN_VECTORS, background=False)) as client:

        def send(name, request, **arguments):
            headers = {"X-Api-Key": client.key, "Idempotency-Key": request}
            address = f"{client.address}/api/v1/call/working.{name}"
            return httpx2.post(address, json={"session": "s", **arguments}, headers=headers, trust_env=False)

        adding, clearing = uuid4().hex, uuid4().hex
        first, again = (send("add", adding, content="Only once") for _ in range(2))
        assert (first.status_code, first.json()) == (200, again.json())
        assert send("add", adding, content="Something else").status_code == 409
        assert send("clear", clearing).json() == 1
        assert send("add", uuid4().hex, content="Later").status_code == 200
        assert send("clear", clearing).json() == 1
        assert send("add", adding, content="Only once").status_code == 409


@pytest.mark.faults
def test_real_servers_share_a_tenants_rate_with_their_own_store_alone(tmp_path):
    config = "[embedding]\nprovider = 'none'\ndimension = 8\n[server]\ntenant_rate = 0.01\nburst = 600\n"
    options = {"config": config, "environment": {k: v for k, v in os.environ.items() if "_REDIS_" in k}}
    with (
        Server(tmp_path / "one", **options) as one,
        Server(tmp_path / "two", store=one.store, **options) as two,
        Server(tmp_path / "apart", **options) as apart,
    ):

        def admitted(server, key):
            with server.client(key) as client:
                replies = [client.post("/api/v1/call/events.cursor", json={}) for _ in range(4)]
            return [reply.status_code for reply in replies].count(200)

        assert [admitted(each, each.key("acme")) for each in (one, two, apart)] == [4, 2, 4]


@pytest.mark.parametrize(
    "url", ["hunter2", "http://:hunter2@127.0.0.1", "redis://:hunter2@127.0.0.1/x", "?a=hunter2"]
)
def test_a_bad_address_is_refused_and_not_repeated(node, redis, monkeypatch, url):
    monkeypatch.setenv("MUNINN_REDIS_URL", redis.url + url if url.startswith("?") else url)
    with pytest.raises(InvalidInput, match=r"redis\.url") as raised:
        node()
    assert "hunter2" not in str(raised.value)


def test_without_the_setting_the_library_is_not_imported(monkeypatch):
    monkeypatch.delenv("MUNINN_REDIS_URL")
    program = f"""
import sys, muninn
muninn.Memory(":memory:", config={OWN_VECTORS}).working.add("s", "x")
sys.exit("redis" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_node_follows_its_address_to_the_new_primary(node, redis):
    with redis_server() as promoted, Relay(redis.port) as address, redis.client() as old:
        memory = node(config=OWN_VECTORS | {"redis": {"url": f"redis://127.0.0.1:{address.port}"}})
        memory.working.add("s", "before")
        old.replicaof("127.0.0.1", promoted.port)
        try:
            address._target = ("127.0.0.1", promoted.port)
            with pytest.raises(Unavailable, match="refused"):
                memory.working.add("s", "refused")
            memory.working.add("s", "after")
            assert texts(memory.working.entries("s")) == ["after"]
        finally:
            old.replicaof("NO", "ONE")


def test_a_copy_that_deletes_its_source_deletes_the_working_memory_too(node, redis):
    source = node()
    source.person("asha").working.add("s", "On hold")
    with redis.client() as client:
        (session,) = client.keys("*:session:*")
        copying.copy(source, target := node("new.db"), delete_source=True)
        assert not client.exists(session)
    assert texts(target.person("asha").working.entries("s")) == ["On hold"]


def test_erasure_finds_a_session_whose_index_was_evicted(node, redis):
    memory = node()
    memory.person("asha").working.add("s", "doomed")
    with redis.client() as client:
        indexes = client.keys("*:space:*")
        memory.person("ben").working.add("s", "spared")
        for index in indexes:
            client.expire(index, 60)
        # Only keys that expire are evicted, so this has Redis take the index and nothing else.
        lives = {
            key: life for key in client.scan_iter() if key not in indexes and (life := client.pttl(key)) > 0
        }
        for key in lives:
            client.persist(key)
        try:
            client.config_set("maxmemory-policy", "volatile-lru")
            client.config_set("maxmemory", 1)
            eventually(lambda: not client.exists(*indexes))
        finally:
            client.config_set("maxmemory", 0)
            client.config_set("maxmemory-policy", "noeviction")
        for key, life in lives.items():
            client.pexpire(key, life)
        assert memory.person("asha").erase().status == "scrubbed"
        client.config_resetstat()
    assert "doomed" not in contents(redis)
    assert texts(memory.person("ben").working.entries("s")) == ["spared"]
