"""The sign bits and HNSW, against the exact scan."""

import gc
import threading
import time
import weakref

import numpy as np
import pytest
from support import ids, python

from muninn import Memory
from muninn.model.rows import quantize
from muninn.search.indexing import corpus
from muninn.search.vectors import hnsw, table
from muninn.search.vectors.hnsw import Builder, Hnsw
from muninn.search.vectors.proposers import Allowed, SignBits, VectorIndex
from muninn.search.vectors.table import VectorTable

WIDTH = 128
BY_MEANING = {"keyword": 0, "recency": 0}


def topical(count, seed=0):
    """Vectors around a few subjects, as those of texts are."""
    rng, subjects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(12, WIDTH))
    return rng.normal(size=(count, 12)) @ subjects + rng.normal(size=(count, WIDTH))


def filled(floats, builder=None):
    held = VectorIndex.in_memory()
    held.store.put(0, quantize(floats))
    return held._replace(proposers=(Hnsw(held.store, builder, held), *held.proposers)) if builder else held


def nearest(held, query, allowed, count):
    return held.propose(query, Allowed(allowed, len(allowed)), count)


def links_of(held):
    return held.proposers[0].links


def share_found(held, queries, allowed=None, count=200):
    allowed = np.ones(held.store.size, np.bool_) if allowed is None else allowed
    shares = []
    for query in quantize(queries):
        found = nearest(held, query, allowed, count)
        assert allowed[found].all()
        shares.append(np.isin(np.argsort(np.where(allowed, -held.store.scan(query), 9))[:10], found).mean())
    return np.mean(shares)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def has_caught_up(held):
    return links_of(held) is not None and held.store.size - links_of(held).through < hnsw.ROUND


def link(held):
    share_found(held, topical(1))
    eventually(lambda: has_caught_up(held))


@pytest.fixture
def small_graphs(monkeypatch):
    monkeypatch.setattr(hnsw, "BUSY", 1)
    monkeypatch.setattr(hnsw, "ROUND", 64)
    monkeypatch.setattr(hnsw, "_BUILD_BREADTH", 32)
    monkeypatch.setattr(table, "BLOCK", 512)


@pytest.fixture
def builder(small_graphs):
    builder = Builder(100)
    builder.start()
    yield builder
    builder.stop()


@pytest.mark.parametrize("kind", ["topical", "shapeless", "positive", "off-centre"])
@pytest.mark.parametrize("passing", [1, 0.5, 0.2, 0.001])
def test_the_sign_bits_find_the_nearest_even_where_signs_say_little(kind, passing):
    rng = np.random.default_rng(1)
    floats = {
        "topical": lambda: topical(12_010),
        "shapeless": lambda: rng.normal(size=(12_010, WIDTH)),
        "positive": lambda: rng.random((12_010, WIDTH)),
        "off-centre": lambda: topical(12_010) + 12 * rng.normal(size=WIDTH),
    }[kind]()
    allowed = rng.permutation(12_000) < 12_000 * passing
    assert share_found(filled(floats[10:]), floats[:10], allowed) >= 0.97


def test_the_sign_bits_spare_most_of_the_scan_and_follow_changes(monkeypatch):
    held, query = filled(topical(12_000)), topical(1, seed=5)
    share_found(held, query)
    held.store.put(77, quantize(query))
    held.store.put(12_000, quantize(query))
    measured, take = [], held.store.take
    monkeypatch.setattr(held.store, "scan", None)
    monkeypatch.setattr(held.store, "take", lambda passages: measured.append(len(passages)) or take(passages))
    assert {77, 12_000} <= set(nearest(held, quantize(query)[0], np.ones(12_001, np.bool_), 200))
    assert sum(measured) < 3000


def test_the_graph_serves_what_is_linked_new_replaced_or_filtered(builder, monkeypatch):
    held, queries = filled(topical(1500), builder), topical(10, seed=1)
    link(held)
    held.store.put(1500, quantize(queries[:1]))
    held.store.clear(3, 4)
    held.store.put(3, quantize(queries[1:2]))
    assert share_found(held, queries, np.arange(1501) % 50 == 0, 50) == 1
    near_first = held.store.scan(quantize(queries[2])) > np.sort(held.store.scan(quantize(queries[2])))[-300]
    assert share_found(held, queries[2:3], ~near_first, 50) == 1
    monkeypatch.setattr(SignBits, "_distances", None)
    assert share_found(held, queries, count=100) >= 0.98
    for query, passage in ((queries[0], 1500), (queries[1], 3)):
        assert passage in nearest(held, quantize(query), np.ones(1501, np.bool_), 20)


def test_copies_of_one_vector_are_linked_once_and_outlive_the_first(builder):
    floats = topical(1536)
    floats[::2] = floats[0]
    held = filled(floats, builder)
    link(held)
    assert len(links_of(held)._usearch) == 769
    assert share_found(held, floats[1:20:2] - floats[0] / 4, count=100) >= 0.98
    held.store.clear(0, 1)
    assert set(range(2, 1536, 2)) <= set(nearest(held, quantize(floats[0]), np.arange(1536) > 0, 100))


def test_a_graph_whose_vectors_are_mostly_gone_is_built_again(builder):
    held = filled(topical(640), builder)
    link(held)
    first = links_of(held)
    held.store.clear(0, 400)
    link(held)
    assert links_of(held) is not first
    assert len(links_of(held)._usearch) == 240


def test_only_a_large_busy_index_gets_a_graph_and_it_is_counted(builder, monkeypatch):
    monkeypatch.setattr(hnsw, "BUSY", 5)
    off = Builder(0)
    off.start()
    small, quiet, refused, busy = (
        filled(topical(size), own)
        for size, own in ((99, builder), (200, builder), (200, off), (200, builder))
    )
    for held in (small, quiet, refused, busy):
        share_found(held, topical(4 if held is quiet else 5))
    assert [links_of(held) is not None for held in (small, quiet, refused, busy)] == [
        False,
        False,
        False,
        True,
    ]
    assert busy.nbytes == refused.nbytes + 200 * hnsw.BYTES_PER_PASSAGE


def test_building_ends_when_it_is_stopped_or_the_index_is_dropped(builder):
    dropped, stopped = (filled(topical(20_000), builder) for _ in range(2))
    gc.disable()
    try:
        share_found(dropped, topical(1))
        graph, dropped = weakref.ref(links_of(dropped)), None
        eventually(lambda: graph() is None)
    finally:
        gc.enable()
    share_found(stopped, topical(1))
    builder.stop()
    assert not has_caught_up(stopped)
    assert "muninn-hnsw" not in [thread.name for thread in threading.enumerate()]
    assert share_found(stopped, topical(3, seed=1)) >= 0.97


@pytest.mark.slow
def test_a_store_with_a_graph_recalls_as_the_exact_scan_does(tmp_path, small_graphs, monkeypatch):
    monkeypatch.setattr(VectorTable, "depth", 200)
    monkeypatch.setattr("muninn.operations.runtime._RANKINGS", 0)
    config = {"embedding": {"provider": "none", "dimension": WIDTH}, "storage": {"hnsw_threshold": 1000}}
    query, far = topical(2, seed=1).tolist()
    with Memory(tmp_path / "memory.db", config=config) as memory:

        def near(**options):
            options |= {"vector": query, "weights": BY_MEANING, "now": "2030-01-01"}
            with monkeypatch.context() as patch:
                patch.setattr(corpus, "LARGE", 1000)
                found = memory.recall("anything", **options)
            assert ids(found) == ids(memory.recall("anything", **options))
            return ids(found)

        alike = np.array(query) + topical(5200, seed=2) / 2
        memory.remember_many(
            {"content": f"entry {n}", "vector": each} for n, each in enumerate(alike.tolist())
        )
        rare = memory.remember("ranked 5,000th or worse", vector=far, metadata={"rare": True})
        secrets = memory.agent("rival").remember_many([{"content": "secret", "vector": query}] * 300)
        near()
        (mirror,) = memory._transport.runtime.catalog._mirrors.values()
        eventually(lambda: has_caught_up(mirror.index.vector_index))
        first, second, *rest = near()
        assert not {first, second, *rest} & set(ids(secrets))
        assert near(where={"rare": True}) == [rare.id]
        new = memory.remember("just now", vector=query)
        assert near()[0] == new.id
        memory.forget(new.id)
        memory.admin.erase(first)
        assert {new.id, first, second} & set(near()) == {second}
    assert "muninn-hnsw" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.slow
def test_a_child_forked_while_a_graph_is_built_builds_its_own(tmp_path):
    code = f"""
import gc, os, signal, time, numpy as np
from muninn import Memory
from muninn.search.indexing import corpus
from muninn.search.vectors import hnsw
corpus.LARGE, hnsw.BUSY, hnsw.ROUND = 100, 1, 64
config = {{"embedding": {{"provider": "none", "dimension": 64}}, "storage": {{"hnsw_threshold": 100}}}}
floats = np.random.default_rng(0).normal(size=(2000, 64)).tolist()
with Memory({str(tmp_path / "memory.db")!r}, config=config) as memory:
    memory.remember_many({{"content": f"entry {{n}}", "vector": each}} for n, each in enumerate(floats))
    memory.recall("x", vector=floats[0])
    if not (child := os.fork()):
        signal.alarm(120)
        memory.recall("x", vector=floats[1])
        gc.collect()
        (mirror,) = memory._transport.runtime.catalog._mirrors.values()
        while mirror.index.vector_index.proposers[0].links.through < 1984:
            time.sleep(0.01)
        print(memory.recall("x", vector=floats[7])[0].content, flush=True)
        memory.close()
        os._exit(0)
    print(os.waitpid(child, 0)[1], memory.recall("x", vector=floats[8])[0].content)
"""
    assert python(code).split("\n")[:2] == ["entry 7", "0 entry 8"]
