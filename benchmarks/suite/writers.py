"""Durable writes with given vectors, so that only the store is timed: one writer, eight, and batches."""

import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from muninn import Memory
from suite.contenders.own import FSYNC, Fsync
from suite.timing import in_turns, require, timed

WRITERS = 8
ONE, THREADS, PROCESSES, BATCH = "one writer", "eight threads", "eight processes", "one batch"
CONFIG = {"embedding": {"provider": "none", "dimension": 384}}
_process = {}


def _write(memory, records, barrier=None):
    """When it began and ended, on a clock that processes share."""
    if barrier:
        barrier.wait(120)
    began = time.monotonic()
    for record in records:
        memory.remember(**record)
    return began, time.monotonic()


def _open_in_process(url, barrier):
    _process.update(memory=Memory(url, config=CONFIG), barrier=barrier)


def _write_in_process(records):
    return _write(records=records, **_process)


def _span(times):
    began, ended = zip(*times, strict=True)
    return max(ended) - min(began)


def writers(data, effort):
    """Writes a second, for each way. Each has a store of its own, and gets the same records."""
    count, rounds, draw = 5 * WRITERS * effort.run, 2 * effort.rounds, np.random.default_rng(0)
    new = ({**each, "vector": draw.normal(size=384).tolist()} for each in data.new_memories(0))
    *runs, warm_up = (list(itertools.islice(new, count)) for _ in range(rounds + 1))
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(WRITERS)

    with ExitStack() as stack:
        folder = stack.enter_context(data.scratch())
        urls = {name: folder / f"{name}.db" for name in (ONE, THREADS, PROCESSES, BATCH)}
        stores = {name: stack.enter_context(Memory(url, config=CONFIG)) for name, url in urls.items()}
        threads = stack.enter_context(ThreadPoolExecutor(WRITERS))
        processes = stack.enter_context(
            ProcessPoolExecutor(WRITERS, context, _open_in_process, (urls[PROCESSES], barrier))
        )
        disk = Fsync(folder)

        def shares(records):
            return [records[number::WRITERS] for number in range(WRITERS)]

        ways = {
            FSYNC: lambda records: timed(lambda: [disk.write() for _ in records])[0],
            ONE: lambda records: _span([_write(stores[ONE], records)]),
            THREADS: lambda records: _span(
                threads.map(lambda own: _write(stores[THREADS], own, barrier), shares(records))
            ),
            PROCESSES: lambda records: _span(processes.map(_write_in_process, shares(records))),
            BATCH: lambda records: timed(stores[BATCH].remember_many, records)[0],
        }
        for way in ways.values():
            way(warm_up)
        samples = in_turns({name: lambda n, way=way: [way(runs[n])] for name, way in ways.items()}, rounds)
        for name, memory in stores.items():
            require(memory.stats().records == count * (rounds + 1), f"{name} stored {memory.stats().records}")
    return {name: {"per_second": count * rounds / sum(seconds)} for name, seconds in samples.items()}
