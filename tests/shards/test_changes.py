"""Shards that leave the store, go back in time, or share a Qdrant."""

import pytest
from support import sql, texts, vector
from support.populating import other_shard, placed
from support.qdrants import LoopbackQdrant

from muninn.api import copying
from muninn.cli import main
from muninn.model.errors import Conflict, InvalidInput, Unavailable
from muninn.store.tables import placements


def home_and_others(memory):
    ids = [shard.id for shard in sorted(copying.shards(memory), key=lambda shard: not shard.home)]
    return ids[0], *ids[1:]


def url_of(urls, id):
    return next(url for url in urls if sql(url, "SELECT shard FROM muninn") == [(id,)])


def read(memory, tenant):
    return texts(memory.tenant(tenant).records())


@pytest.mark.slow
def test_a_store_shrinks_to_one_database_and_grows_again(node, urls, postgres, monkeypatch, capsys):
    urls = [*urls, postgres.create_database(ordinary=True)]
    memory, running = node(urls), node(urls)
    home, middle, last = home_and_others(memory)
    memory.tenant("a").remember("of a")
    for shard in (home, middle):
        copying.move(memory, "a", shard, delete_source=True)
    with pytest.raises(InvalidInput, match="home shard"):
        copying.remove_shard(memory, home)
    with pytest.raises(Conflict, match=r"still has tenants.*: a"):
        copying.remove_shard(memory, middle)
    copying.move(memory, "a", last)  # the way to it now leads through the middle one
    with pytest.raises(Conflict, match="old copies"):
        copying.remove_shard(memory, middle)
    copying.move(memory, "a", last, delete_source=True)

    monkeypatch.setenv("MUNINN_STORAGE_SHARDS", ",".join(urls))
    with monkeypatch.context() as patch:
        patch.setattr("muninn.api.sharded.mend", lambda shards: None)
        assert main(["shards", "--remove", middle]) == 0 and middle not in capsys.readouterr().out
    monkeypatch.delenv("MUNINN_STORAGE_SHARDS")
    gone, kept = url_of(urls, middle), [url_of(urls, home), url_of(urls, last)]
    assert sql(kept[0], "SELECT shard FROM placements") == [(last,)]
    for name in "bcd":
        running.tenant(name).remember(f"of {name}")
    for each in (running, node(urls), node(kept)):
        assert [read(each, name) for name in "abcd"] == [[f"of {name}"] for name in "abcd"]
        assert each.check().spaces == 4 and set(placed(each).values()) == {home, last}
    with pytest.raises(InvalidInput, match="was removed"):
        node(gone)

    for name, shard in placed(running).items():
        if shard == last:
            copying.move(running, name, home, delete_source=True)
    copying.remove_shard(running, last)
    whole = node(kept[0])
    whole.tenant("e").remember("of e")
    grown = node([kept[0], postgres.create_database()])
    assert placed(grown) == dict.fromkeys("abcde", home) and read(grown, "e") == ["of e"]


def test_a_removal_that_is_cut_short_admits_no_tenant_and_can_be_finished(node, urls, monkeypatch):
    memory = node(urls)
    home, other = home_and_others(memory)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(placements, "bypass", lambda *_, **__: 1 / 0)
        copying.remove_shard(memory, other)
    # As a node does that chose the shard a moment before.
    memory._transport.shards.home.claim("raced", placements.Placement("away", other))
    later = node(urls)
    for name in "ab":
        later.tenant(name).remember("x")
    for refused in (lambda: later.tenant("raced").remember("x"), lambda: copying.move(later, "a", other)):
        with pytest.raises(Unavailable, match="being removed"):
            refused()
    copying.remove_shard(later, other)
    memory.tenant("raced").remember("x")
    assert placed(later) == dict.fromkeys(["a", "b", "raced"], home)


def test_a_node_that_missed_a_move_does_not_need_the_old_shard(node, urls):
    mover, reader, writer = (node(urls) for _ in range(3))
    home, other = home_and_others(mover)
    mover.remember("Before")
    copying.move(mover, "default", other, delete_source=True)
    assert read(reader, "default") == read(writer, "default") == ["Before"]
    copying.move(mover, "default", home, delete_source=True)
    for each in (reader, writer):
        each._transport.shards.by_id(other).store.close()
    writer.remember("After")
    assert read(reader, "default") == ["Before", "After"]


def test_a_home_shard_that_goes_back_in_time_hides_no_tenant(node, urls):
    memory, running = node(urls), node(urls)
    home, other = home_and_others(memory)
    for name in ("moved", "later"):
        memory.tenant(name).remember("Before")
        copying.move(memory, name, home, replace=True, delete_source=True)
    copying.move(memory, "later", other, delete_source=True)
    copying.move(memory, "moved", other)
    memory.tenant("moved").remember("After")
    sql(url_of(urls, home), "DELETE FROM placements WHERE tenant = 'later'")
    sql(url_of(urls, home), "UPDATE placements SET state = 'here', shard = :id, move = move - 1", id=home)

    assert read(running, "later") == ["Before"]
    restarted = node(urls)
    assert read(restarted, "moved") == ["Before", "After"]
    assert placed(restarted) == {"moved": other, "later": other}


def test_an_old_copy_that_an_erasure_missed_goes_when_its_shard_is_back(node, urls):
    memory = node(urls)
    memory.person("asha").remember("Private")
    home, other = home_and_others(memory)
    copying.move(memory, "default", other, delete_source=True)
    copying.move(memory, "default", home)
    old = url_of(urls, other)
    node(urls)
    assert sql(old, "SELECT 1 FROM records")

    away = memory._transport.shards.by_id(other)
    away.fault, away.suspect = "It is down.", lambda: None
    memory.person("asha").erase()
    assert sql(old, "SELECT 1 FROM records")
    away.check()
    assert not sql(old, "SELECT 1 FROM records")


@pytest.fixture
def qdrant():
    with LoopbackQdrant() as qdrant:
        yield qdrant


@pytest.fixture
def large(node, urls, qdrant):
    memory = node(urls, qdrant={"url": qdrant.url, "prefix": qdrant.prefix, "threshold": 10, "cooldown": 0})
    memory.person("asha").remember_many({"content": f"entry w{n}x", "vector": vector(n)} for n in range(10))
    return memory


@pytest.mark.parametrize("outage", [None, 503])
def test_a_move_drops_the_collection_and_upkeep_fills_it_again(large, qdrant, outage):
    large.flush()
    qdrant.outage = outage
    copying.move(large, "default", other_shard(large, "default"), delete_source=True)
    assert bool(qdrant.collections()) == bool(outage)
    qdrant.outage = None
    large.flush()
    hits = large.person("asha").recall("anything", vector=vector(3), weights={"keyword": 0, "recency": 0})
    assert (hits[0].content, hits.degraded, len(qdrant.payloads())) == ("entry w3x", False, 10)
    large.person("asha").erase()
    assert qdrant.collections() == []


@pytest.mark.slow
def test_vectors_that_the_old_shard_sends_after_a_move_are_erased_too(large, node, urls, qdrant, wait):
    mover = node(urls)

    def move_first(method, path, body):
        if (method, path.rpartition("/")[2]) == ("PUT", "points"):
            qdrant.before = lambda *request: None
            copying.move(mover, "default", other_shard(mover, "default"), delete_source=True)

    qdrant.before = move_first
    large.flush()
    assert len(qdrant.payloads()) == 10
    large.person("asha").erase()
    wait(minutes=3)
    large.flush()
    assert qdrant.payloads() == []
