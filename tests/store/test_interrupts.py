"""Ctrl-C can arrive at any point of a call, and must leave the memory usable from every thread."""

import inspect
import itertools
import random
import sys
import threading
from contextlib import suppress

import pytest

from muninn import Conflict, Memory, Unavailable
from muninn.model.interrupts import Alarm

CONFIG = {
    "embedding": {"provider": "none", "dimension": 2},
    "storage": {"pool_size": 1, "lock_timeout": 5},
}
VECTOR = [1, 0]
LOCKING = ("contextlib", "threading", "filelock", "httpcore2._sync", "muninn.store.drivers")
LOCKING += ("muninn.model.interrupts", "muninn.search.indexing.mirror")

# An interrupted call may drop a connection, which then closes itself and says so.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


def run_with_interrupt(call, is_the_point):
    """Run `call`, and interrupt it at the first point that is chosen, among those where Python checks for signals."""

    def profile(frame, event, _):
        # A profiler's error on resuming a generator would skip its handlers, which a signal's does not.
        is_start = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        if (is_start or event == "c_return") and is_the_point(frame, event):
            raise KeyboardInterrupt  # This also removes the profiler.

    try:
        sys.setprofile(profile)
        call()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.setprofile(None)
    return None


def place_of(frame, event):
    callers = frame.f_back, frame.f_back.f_back
    return event, frame.f_code, frame.f_lasti, *[(each.f_code, each.f_lasti) for each in callers]


def points_of(call, sample):
    """Points in the code that locks, and some of all others."""
    locking, others = {}, {}

    def note(frame, event):
        is_locking = frame.f_globals.get("__name__", "").startswith(LOCKING)
        (locking if is_locking else others)[place_of(frame, event)] = None

    run_with_interrupt(call, note)
    draw = random.Random(0).sample
    return draw(list(locking), min(sample, len(locking))) + draw(list(others), min(sample // 5, len(others)))


def in_another_thread(job):
    results = []
    thread = threading.Thread(target=lambda: results.append(job()), daemon=True)
    thread.start()
    thread.join(30)
    assert results, "The memory hangs, or fails."
    return results[0]


def survives_interrupts(memory, other, sample):
    numbers = itertools.count()
    memory.remember("first", key="taken", vector=VECTOR)

    def call():
        memory.remember(f"note {next(numbers)}", vector=VECTOR)
        memory.recall("note", vector=VECTOR, limit=1)
        with suppress(Conflict):
            memory.remember("refused", key="taken", if_version=0, vector=VECTOR)

    def is_usable():
        word = f"probe{next(numbers)}"
        saved = other.remember(word, vector=[0, 1])
        found = memory.recall(word, vector=[0, 1], limit=1)[0].id
        memory.forget(saved.id)
        return found == saved.id

    call()
    assert is_usable()
    kept = []  # as a notebook keeps a traceback, and every frame in it
    for point in points_of(call, sample):
        kept.append(run_with_interrupt(call, lambda *now, point=point: place_of(*now) == point))
        assert in_another_thread(is_usable), point
    assert sum(each is not None for each in kept) > len(kept) / 2
    stored = sorted(record.id for record in memory.records())
    assert sorted(hit.id for hit in memory.recall("note", vector=VECTOR, limit=10_000)) == stored
    memory.check()


SAMPLES = [25, pytest.param(300, marks=pytest.mark.slow)]


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_store_survives_an_interrupt_at_any_point(open_memory, sample):
    survives_interrupts(open_memory(config=CONFIG), open_memory(config=CONFIG), sample)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_store_in_memory_survives_an_interrupt_at_any_point(sample):
    with Memory(":memory:", config=CONFIG) as memory:
        survives_interrupts(memory, memory, sample)


@pytest.mark.slow
def test_a_client_survives_an_interrupt_at_any_point(host, tmp_path):
    with Memory(tmp_path / "memory.db", config=CONFIG) as served, host.client(served) as client:
        survives_interrupts(client, client, 100)


def test_a_write_that_shares_an_interrupted_commit_is_acknowledged_only_if_stored(tmp_path):
    with Memory(tmp_path / "memory.db", config=CONFIG, background=False) as memory:
        database = memory._transport.runtime.store.database
        acknowledged, refused = [], []

        def follow(text):
            try:
                acknowledged.append(memory.remember(text, vector=VECTOR).id)
            except Unavailable:
                refused.append(text)

        def lead_with_a_follower(steps):
            follower, seen = threading.Thread(target=follow, args=(f"note {steps}",)), itertools.count()

            def is_the_point(frame, event):
                if frame.f_code.co_name == "_lead" and not follower.ident:
                    follower.start()
                    while len(database._waiting) < 2:
                        follower.join(0.001)
                is_counted = follower.ident and frame.f_globals["__name__"] == "muninn.store.drivers.sqlite"
                return is_counted and next(seen) == steps

            interrupt = run_with_interrupt(lambda: memory.remember("leader", vector=VECTOR), is_the_point)
            follower.join()
            return interrupt

        memory.remember("first", vector=VECTOR)
        steps = next(steps for steps in itertools.count() if not lead_with_a_follower(steps))
        assert refused
        assert len(acknowledged) + len(refused) == steps + 1
        assert set(acknowledged) <= {record.id for record in memory.records()}


def test_an_alarm_wakes_once_however_often_it_rings():
    alarm = Alarm()
    assert not alarm.wait(-1)
    alarm.ring()
    alarm.ring()
    assert (alarm.wait(0), alarm.wait(0)) == (True, False)
