import pytest
from support import OWN_VECTORS, ids, vector
from support.loopback import LoopbackServer, error

from muninn import Conflict, InvalidInput, Unavailable

SAME_SIZE = {"embedding": {"model": "Xenova/all-MiniLM-L6-v2", "passage_prefix": "note: "}}


@pytest.fixture
def server():
    with LoopbackServer() as server:
        yield server


def remote(server):
    return {
        "embedding": {"provider": "openai", "base_url": server.url, "model": "test-embedder", "retries": 0}
    }


def test_another_model_of_the_same_size_is_refused_until_the_store_is_reembedded(memory, open_memory):
    dog = memory.remember("We adopted a greyhound")
    memory.remember("The report is late")
    other = open_memory(config=SAME_SIZE)
    for use in (other.recall, other.remember):
        with pytest.raises(Conflict, match="muninn reembed"):
            use("dog")
    assert len(list(other.records())) == 2

    assert sum(step.records for step in other.admin.reembed()) == 2
    assert list(other.admin.reembed()) == []
    # A process that chose no model follows the store.
    assert memory.recall("dog", now="2030-01-01") == other.recall("dog", now="2030-01-01")
    assert memory.recall("dog")[0].id == dog.id
    memory.check()


def test_the_store_remembers_that_callers_bring_the_vectors(open_memory):
    saved = open_memory(config=OWN_VECTORS).remember("A note", vector=vector(1))
    assert ids(open_memory().recall("anything", vector=vector(1))) == [saved.id]


def test_a_store_does_not_choose_a_remote_service_for_its_user(open_memory, server):
    open_memory(config=remote(server)).remember("A note")
    with pytest.raises(Conflict, match="test-embedder"):
        open_memory().recall("note")
    assert len(server.requests) == 1


def test_reembedding_goes_on_where_it_stopped(memory, open_memory, server):
    memory.remember_many({"content": f"note {n}", "vector": vector(n, 384)} for n in range(300))
    memory.tenant("other").person("jo").remember("A heron", vector=vector(1, 384))
    moving = open_memory(config=remote(server))
    server.outage = error(503)
    with pytest.raises(Unavailable):
        moving.admin.reembed()
    assert not memory.recall("note 7").degraded

    server.outage = None
    first = next(moving.admin.reembed()).records
    hits = moving.recall("note 299")
    assert (hits[0].content, hits.degraded) == ("note 299", True)
    assert sum(step.records for step in open_memory(config=remote(server)).admin.reembed()) == 301 - first
    assert not moving.recall("note 299").degraded
    assert not moving.tenant("other").person("jo").recall("heron").degraded
    moving.check()


def test_a_write_commits_while_the_embedder_is_down_and_gets_its_vector_later(open_memory, server):
    memory = open_memory(config=remote(server))
    server.outage = error(503)
    saved, doomed = memory.remember("Herons wade"), memory.remember("Otters swim")
    hits = memory.recall("herons")
    assert (saved.degraded, hits.degraded, hits[0].id) == (True, True, saved.id)
    with pytest.raises(Unavailable):
        memory.flush()

    memory.forget(doomed.id)
    server.outage = None
    assert open_memory(config=remote(server)).flush()["embedding"] == 1
    hits = memory.recall("herons")
    assert (hits.degraded, ids(hits)) == (False, [saved.id])
    assert memory.stats().unembedded == 0
    memory.check()


def test_a_service_that_changes_its_vector_size_mixes_nothing(open_memory, server):
    memory = open_memory(config=remote(server))
    memory.remember("A note")
    server.dimension = 32
    with pytest.raises((Conflict, InvalidInput, Unavailable), match="32"):
        open_memory(config=remote(server)).remember("Another")
    assert memory.stats().records == 1
