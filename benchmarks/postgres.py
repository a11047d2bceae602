"""A recall and a write on local PostgreSQL, as multiples of SQLite's. Exits 1 if one is over its limit.

python benchmarks/postgres.py CONVERSATIONS.jsonl.gz [--memories 5000] [--calls 600] [--citus URL --plain URL]

Both stores hold the same memories and take the same calls in turn, with the default embedder and fsync on.
With the two URLs, it measures a Citus cluster as multiples of a plain server. It writes to a new tenant in each.
"""

import itertools
import secrets
from contextlib import ExitStack

import numpy as np
from common import corpus
from common.script import in_turn, parser_for, scratch_store
from common.services import durable_postgres

from muninn import Memory

LIMITS = {"recall": 1.5, "write": 2.0}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("--memories", type=int, default=5000)
    parser.add_argument("--calls", type=int, default=600)
    parser.add_argument("--citus", metavar="URL")
    parser.add_argument("--plain", metavar="URL")
    options = parser.parse_args()
    if bool(options.citus) != bool(options.plain):
        parser.error("give both --citus and --plain, or neither")
    conversations = corpus.read(options.conversations)
    memories = corpus.memories(conversations, options.memories + options.calls * 2)
    held, written, mixed = (
        memories[: options.memories],
        memories[options.memories :: 2],
        memories[options.memories + 1 :: 2],
    )
    questions = list(itertools.islice(itertools.cycle(corpus.questions(conversations)), options.calls))

    with ExitStack() as opened:
        if options.citus:
            urls = {"PostgreSQL": options.plain, "Citus": options.citus}
        else:
            urls = {"SQLite": None, "PostgreSQL": opened.enter_context(durable_postgres())()}
        tenant = f"benchmark-{secrets.token_hex(4)}"
        stores = [opened.enter_context(scratch_store(url)).tenant(tenant) for url in urls.values()]
        for memory in stores:
            for start in range(0, len(held), 1000):
                memory.remember_many(held[start : start + 1000])
            for question in questions[:20]:
                memory.recall(question)
            memory.flush()
        times = in_turn(stores, {"recall": Memory.recall}, questions)
        times |= in_turn(stores, {"write": lambda memory, fields: memory.remember(**fields)}, written)
        steps = {
            "write after a recall": lambda memory, pair: memory.remember(**pair[0]),
            "recall after a write": lambda memory, pair: memory.recall(pair[1]),
        }
        times |= in_turn(stores, steps, zip(mixed, questions, strict=True))

    print(f"{options.memories:,} memories, {options.calls} calls; median (95th percentile) in ms")
    print(f"{'':22}{''.join(f'{name:>16}' for name in urls)}  ratio")
    missed = False
    for name, sides in times.items():
        ratio, limit = np.median(sides[1]) / np.median(sides[0]), LIMITS[name.split()[0]]
        figures = "".join(f"{np.median(side):9.2f} ({np.percentile(side, 95):4.1f})" for side in sides)
        print(f"{name:22}{figures}  {ratio:.2f}, {'over' if ratio > limit else 'within'} {limit}")
        missed |= ratio > limit
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
