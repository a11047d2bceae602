"""The workload of Muninn's namesake in Rust: 1,000 records, given vectors of 128 numbers, the classic profile.

Its figures come with no definitions. Here a cold recall is a new query, a hot one is the same query again, every
write is a durable call of its own, and the mixed load is a write and a recall by turns.
"""

import itertools

import numpy as np

from muninn import Memory
from suite.timing import require, summary, timed

DIMENSION = 128
CONFIG = {
    "embedding": {"provider": "none", "dimension": DIMENSION},
    "retrieval": {"default_weights": "classic"},
}
PUBLISHED = {"cold": 1.1, "hot": 0.26, "writes": 3852, "mixed": 2024}
"""On other hardware: p99 in ms, and operations a second."""


def reference(data, effort):
    count, draw = 100 * effort.run, np.random.default_rng(0)

    def vector():
        return draw.normal(size=DIMENSION).tolist()

    new = ({"content": each["content"], "vector": vector()} for each in data.new_memories(0))
    queries = ({"query": each, "vector": vector()} for each in data.questions())

    def write(record):
        return timed(memory.remember, **record)[0]

    def recall(query):
        seconds, hits = timed(memory.recall, **query)
        require(len(hits) == 10, f"{query['query']} found {len(hits)}")
        return seconds

    with data.scratch() as folder, Memory(folder / "memory.db", config=CONFIG) as memory:
        samples = {"writes": [write(next(new)) for _ in range(count)], "cold": [], "hot": [], "mixed": []}
        recall(next(queries))
        for _ in range(count // 20):
            run = list(itertools.islice(queries, 20))
            samples["cold"] += map(recall, run)
            samples["hot"] += [recall(run[-1]) for _ in run]
        for _ in range(count // 2):
            samples["mixed"] += write(next(new)), recall(next(queries))
        require(memory.stats().records == count + count // 2, "writes are missing")
    return {name: summary(seconds) for name, seconds in samples.items()}
