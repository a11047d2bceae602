"""An index that follows the log, or is loaded from checkpoints, answers as one built from the rows."""

import random

import pytest
from support import OWN_VECTORS, ids, notes, sql, vector

from muninn.search.indexing.checkpoint import Stretch
from muninn.store.tables.checkpoints import STRETCH


def answers(memory):
    queries = [
        (n, options) for n in range(5) for options in ({}, {"tiers": ["semantic"]}, {"where": {"n": 1}})
    ]
    found = [
        memory.recall(f"topic {n} city", vector=vector(n), now="2030-01-01", **more) for n, more in queries
    ]
    return [[(hit.record, round(hit.score, 5), hit.facts) for hit in hits] for hits in found], list(
        memory.facts()
    )


def stretches(url):
    return sorted(number for (number,) in sql(url, "SELECT stretch FROM checkpoints"))


@pytest.fixture
def writer(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember_many(notes(2 * STRETCH + 10))
    return memory


def test_following_the_log_equals_loading_and_rebuilding(open_memory, url):
    generator = random.Random(5)
    writer, follower = open_memory(config=OWN_VECTORS), open_memory()
    alive = []
    for _ in range(12):
        batch = notes(150, visibility="shared", metadata={"n": generator.randrange(3)})
        for note in generator.sample(batch, 30):
            fact = {"subject": f"P{generator.randrange(9)}", "predicate": "lives in"}
            note |= {
                "facts": [fact | {"object": f"city {generator.randrange(4)}"}],
                "at": f"20{generator.randrange(10, 25)}-01-01",
            }
        alive += ids(writer.remember_many(batch))
        writer.forget(alive.pop(generator.randrange(len(alive))))
        writer.flush()
        writer.update(generator.choice(alive), "topic 1 changed", vector=vector(1))
        writer.update(generator.choice(alive), visibility="private")
        follower.agent("b").recall("topic")
    assert stretches(url) == [0, 1]
    loaded = answers(open_memory().agent("b"))
    sql(url, "DELETE FROM checkpoints")
    assert answers(follower.agent("b")) == loaded == answers(open_memory().agent("b"))


def test_a_read_leaves_checkpoints_that_the_next_process_uses(writer, open_memory, url, monkeypatch):
    expected = answers(writer)
    writer.close()
    assert stretches(url) == [0, 1]
    built, build = [], Stretch.build
    monkeypatch.setattr(Stretch, "build", lambda rows, *more: built.append(len(rows)) or build(rows, *more))
    assert answers(open_memory()) == expected
    assert built == [10]


def test_forgetting_drops_the_checkpoint_and_one_built_before_is_not_stored(writer, open_memory, url):
    slow = open_memory()
    slow.recall("topic")
    writer.flush()
    writer.forget(next(writer.records()).id)
    assert stretches(url) == [1]
    slow.close()
    assert stretches(url) == [1]
    writer.flush()
    assert stretches(url) == [0, 1]


def test_a_damaged_checkpoint_is_built_again(writer, open_memory, url):
    writer.flush()
    expected = answers(writer)
    sql(url, "UPDATE checkpoints SET body = :junk", junk=b"junk bytes")
    reader = open_memory()
    assert answers(reader) == expected
    reader.close()
    writer.check()


def test_an_index_ahead_of_a_restored_store_is_dropped(memory, open_memory, url):
    kept = memory.remember("Herons wade")
    ((hash,),) = sql(url, "SELECT hash FROM spaces")
    memory.remember("Herons nest")
    assert len(memory.recall("herons")) == 2
    for table in ("records", "log"):
        sql(url, f"DELETE FROM {table} WHERE seq > 1")
    sql(url, "UPDATE spaces SET seq = 1, hash = :hash", hash=hash)
    other = open_memory().remember("Otters swim")
    assert ids(memory.recall("otters")) == [other.id, kept.id][: len(memory.recall("otters"))]


def test_an_index_does_not_grow_with_what_has_come_and_gone(open_memory):
    memory, alive, sizes = open_memory(config=OWN_VECTORS), [], []
    for _ in range(10):
        alive += ids(memory.remember_many(notes(50)))
        if len(alive) > 100:
            memory.forget([alive.pop(0) for _ in range(50)])
        assert set(ids(memory.recall("topic", vector=vector(1), limit=200))) <= set(alive)
        (mirror,) = memory._transport.runtime.catalog._mirrors.values()
        sizes.append(len(mirror.index))
    assert max(sizes) <= 250
    assert answers(memory) == answers(open_memory())


@pytest.mark.slow
def test_indexes_stay_within_the_budget(open_memory):
    memory = open_memory(config=OWN_VECTORS | {"storage": {"index_budget_mb": 1}})
    people = [memory.person(f"p{n}") for n in range(40)]
    saved = [person.remember_many(notes(100)) for person in people]
    for _ in range(2):
        for person, own in zip(people, saved, strict=True):
            assert person.recall("note 7", vector=vector(7))[0].id == own[7].id
    assert 0 < memory._transport.runtime.catalog.nbytes <= 1 << 20
