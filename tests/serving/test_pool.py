import asyncio
import threading
from types import SimpleNamespace

import pytest

from muninn.model.settings import ServerSettings
from muninn.serving import pool as pools
from muninn.serving.errors import Overloaded


class Jobs:
    """Jobs that last until they are let go."""

    def __init__(self, **settings):
        self.pool = pools.FairPool(ServerSettings(**settings))
        self.ran, self._gate = [], threading.Semaphore(0)

    async def add(self, queue, count=1):
        def job():
            self.ran.append(queue)
            self._gate.acquire()

        tasks = [asyncio.ensure_future(self.pool.run(queue, job, 60)) for _ in range(count)]
        await asyncio.sleep(0)
        return tasks

    async def finish(self, tasks):
        self._gate.release(len(tasks))
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        return sum(isinstance(outcome, Overloaded) for outcome in outcomes)


def run(scenario, **settings):
    jobs = Jobs(**settings)
    asyncio.run(scenario(jobs))
    jobs.pool.close()
    assert (jobs.pool.running, jobs.pool.waiting, jobs.pool._queues) == (0, 0, {})


def test_one_tenant_cannot_take_every_thread():
    async def scenario(jobs):
        flood = await jobs.add("loud", 50)
        assert (jobs.pool.running, jobs.pool.waiting) == (6, 44)
        assert await jobs.pool.run("quiet", lambda: "served", 60) == "served"
        assert await jobs.finish(flood) == 0

    run(scenario)


def test_a_full_queue_sheds_from_the_longest_lane():
    async def scenario(jobs):
        flood, other = await jobs.add("loud", 30), await jobs.add("other")
        late = await jobs.add("quiet", 3)
        assert jobs.pool.waiting == 10
        assert await jobs.finish(flood + other + late) == 22
        assert not any(task.exception() for task in other + late)
        assert jobs.ran.count("loud") == 8

    run(scenario, threads=2, max_waiting=10)


def test_what_waited_too_long_or_was_abandoned_never_runs():
    async def scenario(jobs):
        first, abandoned, late = await jobs.add("a", 3)
        abandoned.cancel()
        with pytest.raises(Overloaded, match="did not start"):
            await late
        assert await jobs.finish([first]) == 0 and jobs.ran == ["a"]

    run(scenario, threads=2, max_wait=0.05)


@pytest.fixture
def machine(monkeypatch):
    """The pool's clock, which moves only when told to, and the share of a core that the process uses."""
    machine = SimpleNamespace(now=1000.0, load=1.0)
    clocks = SimpleNamespace(monotonic=lambda: machine.now, process_time=lambda: machine.now * machine.load)
    monkeypatch.setattr(pools, "time", clocks)
    return machine


async def visit(jobs, machine, queues):
    for queue in [*queues] * 4:
        machine.now += 0.1
        await jobs.pool.run(queue, lambda: None, 60)


@pytest.mark.parametrize(
    ("load", "queues", "running"),
    [(1.0, "ab", 1), (0.1, "ab", 6), (1.0, "a", 6), (1.0, ["a", pools.UNAUTHENTICATED], 6)],
)
def test_a_backlog_is_held_back_only_in_company_on_a_busy_processor(machine, load, queues, running):
    machine.load = load

    async def scenario(jobs):
        await visit(jobs, machine, queues)
        flood = await jobs.add("a", 10)
        assert jobs.pool.running == running
        machine.now += 0.03  # a job that takes long no longer holds up the next
        await asyncio.sleep(0.05)
        assert jobs.pool.running == min(running + 1, 6)
        await jobs.finish(flood)

    run(scenario)


def test_a_backlog_stands_aside_for_a_lone_request_but_not_for_long(machine):
    async def scenario(jobs):
        await visit(jobs, machine, "ab")
        lone = await jobs.add("b")
        first = asyncio.ensure_future(jobs.pool.run("a", lambda: None, 60))
        flood = await jobs.add("a", 5)
        await first
        assert jobs.pool.running == 1
        machine.now += 0.01
        await asyncio.sleep(0.05)
        assert jobs.pool.running == 2
        machine.now += 60
        await jobs.finish(lone + flood)

    run(scenario)
