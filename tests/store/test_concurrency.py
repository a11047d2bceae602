import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import OWN_VECTORS, ids, python, texts, vector

from muninn import Memory, NotFound, Unavailable
from muninn.store.drivers.turnstile import Turnstile

WRITER = """
import itertools, sys, muninn
url, name, first = sys.argv[1:]
memory = muninn.Memory(url)
for n in itertools.count(int(first)):
    memory.remember(f"{name} {n}", vector=[n + 1.0] + [1.0] * 383, idempotency_key=f"{name} {n}")
    print(n, flush=True)
"""

COUNTER = """
import sys, muninn
memory, steps = muninn.Memory(sys.argv[1]), 0
while steps < 25:
    record = memory.get(sys.argv[2])
    try:
        memory.update(record.id, str(int(record.content) + 1), if_version=record.version)
        steps += 1
    except muninn.Conflict:
        pass
"""


@pytest.mark.slow
def test_writers_killed_at_random_lose_and_double_nothing(url, open_memory):
    def write_and_die(name):
        generator, acknowledged = random.Random(name), 0
        for _ in range(2):
            command = [sys.executable, "-c", WRITER, url, name, str(acknowledged)]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                lines = [process.stdout.readline() for _ in range(generator.randrange(20, 60))]
                process.kill()
                assert all(lines)
                acknowledged += len(lines) + len(process.stdout.readlines())
        return acknowledged

    with ThreadPoolExecutor(4) as pool:
        counts = dict(zip("abcd", pool.map(write_and_die, "abcd"), strict=True))
    memory = open_memory()
    memory.check()
    stored = texts(memory.records())
    for name, count in counts.items():
        own = [text for text in stored if text.startswith(name)]
        assert own == [f"{name} {n}" for n in range(len(own))]
        assert count <= len(own) <= count + 1


def test_two_processes_count_to_fifty(url, open_memory):
    memory = open_memory(config=OWN_VECTORS)
    id = memory.remember("0").id
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: python(COUNTER, url, id), range(2)))
    assert memory.get(id).content == "50"


def test_threads_see_their_own_writes_and_one_failure_spares_the_rest(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    shared = memory.remember("shared").id

    def work(n):
        if n % 5 == 0:
            with pytest.raises(NotFound):
                memory.remember_many([{"content": "half"}, {"content": "x", "derived_from": ["missing"]}])
        saved = memory.remember(f"note {n}", vector=vector(n))
        memory.update(shared, metadata={str(n): n})
        assert memory.recall(f"note {n}", vector=vector(n))[0].id == saved.id

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(60)))
    assert (memory.stats().records, len(memory.get(shared).metadata)) == (61, 60)
    memory.check()


def test_results_are_the_same_after_each_restart(url):
    contents = ["We adopted a greyhound", "The report is late", "Rain again", "我的猫叫团团"]
    with Memory(url) as memory:
        saved = memory.remember_many({"content": content} for content in contents)
        before = [memory.recall(content, now="2030-01-01") for content in contents]
    assert [hits[0].id for hits in before] == ids(saved)
    for _ in range(2):
        with Memory(url) as memory:
            assert [memory.recall(content, now="2030-01-01") for content in contents] == before


def test_a_handle_works_on_both_sides_of_a_fork(url, open_memory):
    code = """
import os, sys, muninn
memory = muninn.Memory(sys.argv[1])
memory.remember("before")
memory.recall("before")
child = os.fork()
for n in range(20):
    id = memory.remember(f"{bool(child)} {n}").id
    assert id in [hit.id for hit in memory.recall(f"{bool(child)} {n}", limit=50)]
assert not child or os.waitpid(child, 0)[1] == 0
"""
    python(code, url)
    memory = open_memory()
    assert memory.stats().records == 41
    memory.check()


def test_a_writer_that_leaves_cannot_get_back_in_ahead_of_one_that_waits(tmp_path):
    one, other = Turnstile(tmp_path / "store", 10), Turnstile(tmp_path / "store", 10)
    order = []

    def enter(turnstile):
        with turnstile.turn():
            order.append(turnstile)

    with one.turn():
        (waiter := threading.Thread(target=enter, args=[other])).start()
        waiter.join(0.3)
    enter(one)
    assert order == [other, one]


def test_a_stuck_writer_gives_others_a_clear_error_and_no_late_write(tmp_path):
    with Memory(
        path := tmp_path / "memory.db", config=OWN_VECTORS | {"storage": {"lock_timeout": 0.05}}
    ) as memory:
        with Turnstile(path, 1).turn(), pytest.raises(Unavailable, match="lock_timeout"):
            memory.remember("refused")
        memory.remember("accepted")
        assert texts(memory.records()) == ["accepted"]


@pytest.mark.slow
def test_work_goes_on_after_postgres_crashes(postgres):
    with Memory(postgres.create_database(), config=OWN_VECTORS | {"storage": {"lock_timeout": 5}}) as memory:
        memory.remember("before")
        postgres.stop("immediate")
        postgres.start()
        memory.remember("after")
        assert texts(memory.records()) == ["before", "after"]
