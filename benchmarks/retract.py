"""Retracting a source, against the time that it took to store its descendants with given vectors.

python benchmarks/retract.py CONVERSATIONS.jsonl.gz [--descendants 10000] [--records 100000] [--url postgresql://...]

The descendants are stored in ten batches, between batches of other records. They are a random tree under one
page, or with --shape flat they all name the page as their source, which is the cheapest way to store them.
"""

import random
import time

import numpy as np
from common import corpus
from common.script import parser_for, scratch_store

PAGE = "https://example.com/post"
DIMENSION = 384
ROUNDS = 10
AGENTS = 3
CITIES = ["Berlin", "Lisbon", "Oslo"]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("--descendants", type=int, default=10_000)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--shape", choices=["tree", "flat"], default="tree")
    parser.add_argument("--facts", action="store_true", help="give every descendant a fact")
    parser.add_argument("--url", help="an empty store; by default a temporary file")
    parser.add_argument(
        "--cpu", action="store_true", help="count this process's CPU time, for a busy machine"
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    records = corpus.memories(corpus.read(options.conversations), options.records)
    choices, vectors = random.Random(0), np.random.default_rng(0)
    choices.shuffle(records)
    tainted, others = records[: options.descendants], records[options.descendants :]

    def timed(function, *arguments, **keywords):
        began = clock()
        return function(*arguments, **keywords), clock() - began

    def prepared(batch):
        return [
            {**record, "visibility": "shared", "vector": vectors.normal(size=DIMENSION)} for record in batch
        ]

    def descendant(record, family):
        subject = f"Firm {choices.randrange(options.descendants)}"
        facts = {"facts": [{"subject": subject, "predicate": "located_in", "object": choices.choice(CITIES)}]}
        origin = {"source": PAGE} if options.shape == "flat" else {"derived_from": [choices.choice(family)]}
        return record | origin | (facts if options.facts else {})

    config = {"embedding": {"provider": "none", "dimension": DIMENSION}}
    with scratch_store(options.url, config) as memory:
        (page,) = memory.remember_many(prepared([{"content": "The page", "source": PAGE}]))
        family, storing = [page.id], 0.0
        for turn in range(ROUNDS):
            memory.remember_many(prepared(others[turn::ROUNDS]))
            batch = [descendant(each, family) for each in prepared(tainted[turn::ROUNDS])]
            saved, seconds = timed(memory.agent(f"agent-{turn % AGENTS}").remember_many, batch)
            family += [each.id for each in saved]
            storing += seconds

        _, previewing = timed(memory.admin.retract, source=PAGE, dry_run=True)
        done, retracting = timed(memory.admin.retract, source=PAGE)
        undone, undoing = timed(memory.admin.undo, done.id)
        if not {*family} == {each.id for each in done.records} == {each.id for each in undone.records}:
            raise SystemExit("The retraction did not reach exactly the page's descendants.")

    print(f"{len(tainted):,} descendants with {len(done.facts):,} facts, among {len(records):,} records")
    for name, seconds in (
        ("store", storing),
        ("dry run", previewing),
        ("retract", retracting),
        ("undo", undoing),
    ):
        print(f"{name:<8} {seconds:6.2f} s   {seconds / storing:4.2f}x the storing")


if __name__ == "__main__":
    main()
