from concurrent.futures import ThreadPoolExecutor

import pytest
from support import OWN_VECTORS, notes, sql, texts
from support.populating import other_shard, placed
from support.postgres import postgres_server
from support.servers import Server, eventually

from muninn import Memory
from muninn.api import copying
from muninn.config import load_settings
from muninn.config.master_keys import new_master_key
from muninn.model.errors import Damaged, Forbidden, InvalidInput, Unauthenticated, Unavailable
from muninn.model.keys import hashed


def write(memory, *tenants):
    for tenant in tenants:
        memory.tenant(tenant).remember(f"of {tenant}")


def read(memory, *tenants):
    return [text for tenant in tenants for text in texts(memory.tenant(tenant).records())]


def test_a_store_grows_and_its_list_is_reordered_and_nobody_moves(node, urls, postgres):
    old = node(urls[0])
    write(old, "a", "b")
    grown = node(urls[::-1])
    write(grown, "c", "d", "e")
    before = placed(grown)
    assert before["a"] == before["b"] != before["c"] == before["d"]

    third = postgres.create_database()
    larger = node([third, *urls])
    assert placed(larger) == before
    write(larger, "f")
    assert placed(larger)["f"] not in before.values()
    assert read(larger, *"abcdef") == [f"of {name}" for name in "abcdef"]

    # Processes that began earlier go on where they can, and elsewhere say why not.
    write(old, "a")
    with pytest.raises(Unavailable, match="now has shards"):
        write(old, "c")
    for span in (lambda: read(grown, "f"), grown.check, lambda: list(grown.admin.all_receipts())):
        with pytest.raises(Unavailable, match="added after this process began"):
            span()
    with pytest.raises(Unavailable, match="added after this process began"):
        grown._transport.key_by_hash(hashed(larger.tenant("f").admin.create_key().secret))

    with pytest.raises(InvalidInput, match="lacks the shard"):
        node(urls)
    with pytest.raises(InvalidInput, match=r"lacks the shard.*is not it"):
        node([*urls, postgres.create_database()])
    with pytest.raises(InvalidInput, match="one shard of a store that has 3"):
        node(urls[1])
    with pytest.raises(InvalidInput, match="one shard twice"):
        node([*urls, third, f"{third}?application_name=again"])


def test_a_node_with_the_single_url_gives_no_empty_or_stale_answer(node, urls):
    old = node(urls[0])
    write(old, "stays", "moves")
    grown = node(urls)
    write(grown, "new")
    copying.move(grown, "moves", other_shard(grown, "moves"))
    assert read(old, "stays") == ["of stays"]
    for name in ("new", "moves"):
        there, id = old.tenant(name), grown.tenant(name).remember("Later").id
        for ask in (
            lambda memory: memory.recall("of"),
            lambda memory: list(memory.records()),
            lambda memory: memory.get(id),  # noqa: B023
            lambda memory: memory.forget(id),  # noqa: B023
            lambda memory: memory.stats(),
            lambda memory: memory.events.read(),
            lambda memory: memory.working.entries("s"),
            lambda memory: memory.person("asha").resolve(),
            lambda memory: list(memory.admin.export()),
            lambda memory: memory._transport.key_by_hash(b"of another shard"),
        ):
            with pytest.raises(Unavailable, match="now has shards"):
                ask(there)


def test_a_database_with_a_store_of_its_own_is_not_taken_in(node, urls, postgres):
    own = postgres.create_database()
    write(node(own), "x")
    write(node(urls), "a")
    with pytest.raises(InvalidInput, match="holds a store of its own"):
        node([*urls, own])
    assert read(node(own), "x") + read(node(urls), "a") == ["of x", "of a"]


def test_nodes_that_start_and_meet_tenants_together_agree_and_reading_places_nothing(node, urls):
    tenants = [f"t{number}" for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        nodes = list(pool.map(node, [urls, urls[::-1], urls]))
        list(pool.map(lambda memory: write(memory, *tenants), nodes))
    assert [len(read(nodes[0], tenant)) for tenant in tenants] == [3] * 6
    assert sorted(name for shard in copying.shards(nodes[1]) for name in shard.tenants) == tenants

    stranger = nodes[0].tenant("stranger")
    assert not stranger.recall("anything") and not list(stranger.records()) and not stranger.admin.keys()
    stranger.stats(), stranger.flush(), list(stranger.admin.export())
    assert "stranger" not in placed(stranger)
    assert len(stranger.remember_many(iter(notes(3)))) == 3


def test_a_shard_that_is_swapped_under_a_running_node_is_an_error(node, urls):
    memory = node(urls)
    write(memory, "a")
    for url in urls:
        sql(url, "UPDATE muninn SET shard = NULL, members = NULL")
    with pytest.raises(Unavailable, match="no longer the shard"):
        read(memory, "a")


def test_what_spans_tenants_spans_shards(node, urls):
    memory = node(urls)
    write(memory, "a", "b", "c")
    assert memory.check().spaces == 3
    assert [report.tenant for report in memory.admin.upkeep()] == ["a", "b", "c"]
    receipts = [memory.tenant(name).admin.erase(memory.tenant(name).remember("x").id) for name in "ab"]
    assert {each.id for each in memory.admin.all_receipts()} == {each.id for each in receipts}
    assert [each.outcome for each in memory.admin.replay_erasures(receipts)] == ["known"] * 2

    first, second = new_master_key(), new_master_key()
    node(urls, encryption={"key": first}).admin.encrypt()
    assert node(urls, encryption={"key": second, "previous_key": first}).admin.rotate_master_key() == 3
    assert not any(b"of " in body for url in urls for (body,) in sql(url, "SELECT body FROM records"))
    with pytest.raises(Forbidden):
        node(urls, encryption={"key": first})

    memory = node(urls, encryption={"key": second}, embedding={"provider": "onnx"})
    assert sorted(step.tenant for step in memory.admin.reembed()) == ["a", "b", "c"]
    for url in urls:
        memory.check()
        sql(url, "UPDATE records SET trust = 'verified'")
        with pytest.raises(Damaged):
            memory.check()
        sql(url, "UPDATE records SET trust = 'standard'")


def test_keys_work_on_every_shard_and_follow_a_move(node, urls, host):
    direct = node(urls)
    with host.client(node(urls)) as operator:
        keys = {name: operator.tenant(name).admin.create_key().secret for name in "ab"}
        assert len(set(placed(direct).values())) == 2

        def client(key):
            return Memory(operator.address, api_key=key, config={"client": {"retries": 0}})

        for name, key in keys.items():
            with client(key) as user:
                user.remember(f"of {name}")
            extra = operator.tenant(name).admin.create_key(role="operator")
            with client(extra.secret) as second:
                assert read(second, name) == [f"of {name}"]
                assert all(extra.id in [each.id for each in second.tenant(t).admin.keys()] for t in "ab")  # noqa: SIM118
                operator.tenant("b").admin.revoke_key(extra.id)
                with pytest.raises(Unauthenticated):
                    read(second, name)
        assert operator.check().spaces == 2

        with client(keys["a"]) as user:
            copying.move(direct, "a", placed(direct)["b"])
            user.remember("after the move")
            assert texts(user.records()) == ["of a", "after the move"]
            direct.tenant("a").admin.revoke_key(keys["a"])  # the old shard still has it, unrevoked
            for _ in range(2):
                with pytest.raises(Unauthenticated):
                    user.recall("move")


def test_the_list_comes_from_a_variable_or_a_file_and_stays_secret(monkeypatch, tmp_path):
    urls = ("postgresql://u:hush@one,standby/db", "postgres://u:hush@two/db")
    (file := tmp_path / "shards").write_text("\r\n".join(urls) + "\n")
    assert load_settings({"storage": {"shards_file": file, "shard_count": 2}}).storage.shards == urls
    monkeypatch.setenv("MUNINN_STORAGE_SHARDS", ", ".join(urls))
    assert load_settings().storage.shards == urls and "hush" not in repr(load_settings())
    for config, cause in [
        ({"storage": {"shard_count": 3}}, "must be 2"),
        ({"storage": {"shards": [urls[0], urls[0]]}}, "twice"),
        ({"storage": {"shards": ["memory.db", urls[0]]}}, "postgresql://"),
        ({"storage": {"shards": [urls[0], "memory.db"]}}, "postgresql://"),
        ({"url": "memory.db"}, "another store"),
    ]:
        with pytest.raises(InvalidInput, match=cause) as refusal:
            load_settings(config)
        assert "hush" not in str(refusal.value)


@pytest.mark.faults
@pytest.mark.parametrize("failing", ["home", "other"])
def test_a_shard_that_is_down_spares_the_other(node, postgres, tmp_path, failing):
    with postgres_server() as fragile:
        urls = [fragile.create_database(), postgres.create_database()][:: 1 if failing == "home" else -1]
        write(node(urls[0]), "a")
        storage = {"shards": urls, "lock_timeout": 1}
        memory = node(urls, storage=storage)
        write(memory, "b")
        hit, spared = ("a", "b") if failing == "home" else ("b", "a")
        keys = {name: memory.tenant(name).admin.create_key().secret for name in "ab"}
        fragile.stop("immediate")

        late = node(urls, storage=storage)
        for each in (memory, late):
            with pytest.raises(Unavailable):
                read(each, hit)
            write(each, spared)
            assert set(read(each, spared)) == {f"of {spared}"}
            with pytest.raises(Unavailable):
                each.check()
        if failing == "other":
            write(late, "new")
        else:
            with pytest.raises(Unavailable):
                read(late, "new")

        environment = {"MUNINN_STORAGE_SHARDS": ",".join(urls), "MUNINN_EMBEDDING_PROVIDER": "none"}
        environment["MUNINN_EMBEDDING_DIMENSION"] = str(OWN_VECTORS["embedding"]["dimension"])
        with Server(
            tmp_path, "--workers", "2" if failing == "home" else "1", store=False, environment=environment
        ) as server:

            def status(tenant):
                with server.client(keys[tenant]) as client:
                    return client.post("/api/v1/call/recall", json={"query": "of"}).status_code

            with server.client() as client:
                assert client.get("/api/readyz").status_code == 200
                eventually(lambda: 'service_down{service="shard"} 1' in client.get("/api/metrics").text)
            assert (status(spared), status(hit)) == (200, 503)
            fragile.start()
            eventually(lambda: status(hit) == 200)
        for each in (memory, late):
            eventually(lambda each=each: not any(shard.error for shard in copying.shards(each)))
            assert read(each, hit) == [f"of {hit}"]
