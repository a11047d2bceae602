"""A ranking that is kept gives the answer that a new one would."""

import random
from datetime import UTC, datetime
from functools import partial

import pytest
from support import OWN_VECTORS, notes, texts, vector

from muninn import Memory
from muninn.model import times
from muninn.operations.finding import searching


@pytest.fixture
def clock(monkeypatch):
    """It stands still at the start of a minute, until a test adds to `clock[0]`."""
    now = [1_750_000_020_000_000]
    monkeypatch.setattr(times, "clock", lambda: now[0])
    return now


@pytest.fixture
def rankings(monkeypatch):
    made, find = [], searching.with_current_facts
    monkeypatch.setattr(searching, "with_current_facts", lambda *a, **k: made.append(1) or find(*a, **k))
    return made


@pytest.fixture
def stores(tmp_path, clock):
    """Two processes on one file."""
    opened = partial(Memory, tmp_path / "memory.db", config=OWN_VECTORS, background=False)
    with opened() as one, opened() as other:
        yield one, other


def test_the_same_search_is_ranked_once_and_its_hits_are_the_callers_own(stores, rankings):
    memory = stores[0]
    memory.remember_many(notes(20, metadata={"n": 1}))
    first = memory.recall("topic 3", vector=vector(1))
    expected = [hit.model_copy(deep=True) for hit in first]
    first[0].breakdown.clear()
    first[0].record.metadata.clear()
    assert memory.recall("topic 3", vector=vector(1)) == expected
    assert len(rankings) == 1


def test_yesterday_is_ranked_again_at_midnight(stores, clock, rankings):
    memory = stores[0]
    for day in (14, 15):
        memory.remember(f"A walk on day {day}", at=f"2025-06-{day}T12:00", vector=vector(1))
    clock[0], found = times.micros(datetime(2025, 6, 15, 23, 59, 50, tzinfo=UTC)), []
    for _ in range(3):
        found += texts(memory.recall("the walk yesterday", vector=vector(1), limit=1))
        clock[0] += 6_000_000
    assert (found[1:], len(rankings)) == ([found[0], "A walk on day 15"], 2)
    assert found[0] == "A walk on day 14"


def test_a_record_that_expires_gives_its_place_to_the_next(stores, clock):
    memory = stores[0]
    memory.remember("green tea", ttl=5, vector=vector(1))
    memory.remember("tea and cake on Sundays", vector=vector(2))
    assert texts(memory.recall("green tea", limit=1, vector=vector(1))) == ["green tea"]
    clock[0] += 5_000_000
    assert texts(memory.recall("green tea", limit=1, vector=vector(1))) == ["tea and cake on Sundays"]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_between_two_searches_the_answer_is_a_fresh_one(stores, clock, rankings, seed):
    (memory, other), draw = stores, random.Random(seed)
    cities = ["Berlin", "Lisbon", "Oslo", "Rome"]

    def write():
        at = times.from_micros(clock[0] + draw.choice([-(10**12), 0, 10**8, 2 * 10**8]))
        other.agent(draw.choice("ab")).remember(
            f"I live in {draw.choice(cities)}",
            at=at,
            ttl=draw.choice([None, 7, 45]),
            vector=vector(draw.random()),
            visibility=draw.choice(["private", "shared"]),
            metadata={"n": draw.choice([1, True, "1"])},
        )

    def wait():
        clock[0] += draw.choice([1, 4, 20, 70]) * 10**6

    def forget():
        for record in [*other.agent("a").records()][-1:]:
            other.agent("a").forget(record.id)

    def tune():
        other.admin.set_weights({"importance": draw.random()}, agent="a")

    options = [
        {},
        {"limit": 1},
        {"weights": "classic"},
        {"vector": vector(1)},
        {"vector": vector(2)},
        {"tiers": ["semantic"]},
        {"where": {"n": 1}},
        {"where": {"n": True}},
        {"now": "2020-01-01"},
        {"until": times.from_micros(clock[0] + 50 * 10**6)},
    ]
    searches = [(agent, {"vector": vector(0), **each}) for agent in "ab" for each in options]
    write()
    spared = 0
    for _ in range(25):
        draw.choice([write, write, wait, wait, wait, wait, forget, tune])()
        for agent, given in searches:
            before = len(rankings)
            kept = memory.agent(agent).recall("Where do I live?", **given)
            spared += len(rankings) == before
            other._transport.runtime.rankings.cache_clear()
            assert kept == other.agent(agent).recall("Where do I live?", **given)
    assert spared > 20
