"""One node with 1,000 tenants and 20,000 people. Exits 1 if it outgrows its budget, or a tenant pays for the others.

python benchmarks/tenants.py CONVERSATIONS.jsonl.gz sqlite|postgres [--tenants 1000] [--people 20] [--budget 128]

Memory: how far RSS rises, from that of a node that has served one tenant, while people of all tenants are recalled:
every second person, which is enough to fill the budget, or with --everyone all of them.
Latency: that tenant's calls in the full store, in turn with the same calls in a store that holds nobody else.
Vectors are given, so that no embedding time hides a difference.
"""

import multiprocessing
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from common import corpus
from common.script import in_turn, parser_for
from common.services import durable_postgres

from muninn import Memory

EACH = 3
"""Memories for each person."""
MOST_GROWTH = 1.2
VECTORS = np.random.default_rng(0).normal(size=(64, 384)).tolist()


def open_store(url, budget=1024):
    config = {"embedding": {"provider": "none", "dimension": 384}, "storage": {"index_budget_mb": budget}}
    return Memory(url, config=config, background=False)


def fill(url, tenants, people, texts):
    with open_store(url) as memory:
        for tenant in tenants:
            for person in range(people):
                first = (tenant * people + person) * EACH
                memory.tenant(f"tenant-{tenant}").person(f"user-{person}").remember_many(
                    {"content": texts[n % len(texts)], "vector": VECTORS[n % len(VECTORS)]}
                    for n in range(first, first + EACH)
                )


def rss():
    """In MB."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def latencies(stores, people, texts, questions):
    def person(memory, n):
        return memory.tenant("tenant-0").person(f"user-{n % people}")

    def recall(memory, n):
        return person(memory, n).recall(questions[n % len(questions)], vector=VECTORS[n % len(VECTORS)])

    def write(memory, n):
        person(memory, n).remember(texts[n], vector=VECTORS[n % len(VECTORS)])

    return (
        in_turn(stores, {"recall": recall}, range(600))
        | in_turn(stores, {"write": write, "recall after a write": recall}, range(300))
        | in_turn(stores, {"records": lambda memory, n: list(person(memory, n).records())}, range(200))
    )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("--tenants", type=int, default=1000)
    parser.add_argument("--people", type=int, default=20, help="in each tenant")
    parser.add_argument("--budget", type=int, default=128, help="storage.index_budget_mb")
    parser.add_argument("--everyone", action="store_true")
    options = parser.parse_args()
    conversations = corpus.read(options.conversations)
    texts = [each["content"] for each in corpus.memories(conversations, 5000)]
    questions, people = corpus.questions(conversations), options.people

    with ExitStack() as stack:
        if options.database == "postgres":
            new_database = stack.enter_context(durable_postgres())
            urls = new_database(), new_database()
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            urls = str(Path(folder, "alone.db")), str(Path(folder, "full.db"))
        # In other processes, so that this one has no freed memory in which its indexes could grow unseen.
        began = time.perf_counter()
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            shares = [(urls[0], [0]), *((urls[1], range(n, options.tenants, 2)) for n in range(2))]
            for job in [pool.submit(fill, *share, people, texts) for share in shares]:
                job.result()
        print(f"{options.tenants * people:,} people written in {time.perf_counter() - began:.0f} s")

        alone, full = (stack.enter_context(open_store(url, options.budget)) for url in urls)
        began, sizes = time.perf_counter(), []
        for tenant in range(options.tenants):
            for n in range(0, people, 1 if options.everyone else 2):
                person = full.tenant(f"tenant-{tenant}").person(f"user-{n}")
                if not person.recall(
                    questions[(tenant + n) % len(questions)], vector=VECTORS[n % len(VECTORS)]
                ):
                    raise SystemExit(f"Nothing was found for user-{n} of tenant-{tenant}.")
            if tenant % 50 == 0:
                sizes.append(rss())
        rise = max(*sizes, rss()) - sizes[0]
        print(f"recalled in {time.perf_counter() - began:.0f} s")
        print(f"RSS rose by {rise:.0f} MB from {sizes[0]:.0f} MB; the budget is {options.budget} MB")
        times = latencies((alone, full), people, texts, questions)

    print(f"{'median, ms':22}{'alone':>8}{'crowded':>8}{'ratio':>8}")
    medians = {name: np.median(sides, axis=1) for name, sides in times.items()}
    for name, (few, many) in medians.items():
        print(f"{name:22}{few:8.2f}{many:8.2f}{many / few:8.2f}")
    grows = any(many > few * MOST_GROWTH for few, many in medians.values())
    raise SystemExit(int(grows or rise > options.budget))


if __name__ == "__main__":
    main()
