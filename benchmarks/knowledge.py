"""What facts cost: the share that rule extraction adds to a write, and a write among few facts and many.

    python benchmarks/knowledge.py CONVERSATIONS.jsonl.gz [--facts 100000] [--url postgresql://...]

Each comparison writes the same messages to two tenants of one store, in turns, and swaps who goes first.
The messages are a random sample of the file's, with their speakers, roles and sessions.
"""

import random
import time
from datetime import UTC, datetime, timedelta
from statistics import fmean, median

from common import corpus
from common.script import in_turn, parser_for, scratch_store

from muninn import Memory

BATCH = 100
FEW_FACTS = 1000
FACTS_PER_RECORD = 100


def sample(conversations, count):
    messages = [message for conversation in conversations for message in conversation["messages"]]
    return [
        {"content": message["text"], **{name: message.get(name) for name in ("speaker", "role", "session")}}
        for message in random.Random(0).sample(messages, min(count, len(messages)))
    ]


def compare(name, pair, write, items, clock):
    base, other = in_turn(pair, {name: write}, items, clock=clock)[name]
    print(
        f"{name:<42} mean {fmean(base):8.3f} -> {fmean(other):8.3f} ms ({sum(other) / sum(base) - 1:+6.1%})"
        f"   p50 {median(base):8.3f} -> {median(other):8.3f} ms ({median(other) / median(base) - 1:+6.1%})"
    )


def single(memory, record):
    memory.remember(**record)


def batches(records):
    return [records[start : start + BATCH] for start in range(0, len(records), BATCH)]


def fill(memory, count):
    """A tenth of the facts are the user's past homes, which all share the slot that `moves` writes to."""
    start = datetime(2000, 1, 1, tzinfo=UTC)
    records = [
        {
            "content": f"Notes, part {first}",
            "at": start + timedelta(minutes=first),
            "facts": [
                {"subject": f"Person {n // 10}", "predicate": "uses", "object": f"Tool {n}"}
                if n % 10
                else {"subject": "I", "predicate": "lives_in", "object": f"Town {n}"}
                for n in range(first, min(first + FACTS_PER_RECORD, count))
            ],
        }
        for first in range(0, count, FACTS_PER_RECORD)
    ]
    for batch in batches(records):
        memory.remember_many(batch)


def moves(count):
    cities = ["Lisbon", "Berlin", "Oslo", "Nairobi", "Lima"]
    return [{"content": f"I moved to {cities[n % len(cities)]}"} for n in range(count)]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("--messages", type=int, default=2000, help="half are written singly, half in batches")
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--url", help="an empty store; by default a temporary file")
    parser.add_argument(
        "--cpu", action="store_true", help="count this process's CPU time, as on a busy machine"
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    records = sample(corpus.read(options.conversations), options.messages)
    singles, batched = records[::2], batches(records[1::2])

    with scratch_store(options.url) as memory:
        memory.tenant("warm-up").remember("I live in Berlin, and I loaded the model yesterday.")
        pair = memory.tenant("off"), memory.tenant("on")
        pair[0].admin.configure(facts={"extract": False})
        print("Extraction off -> on")
        compare("  remember", pair, single, singles, clock)
        compare(f"  remember_many, {BATCH} messages", pair, Memory.remember_many, batched, clock)
        print(f"  {pair[1].stats().assertions:,} facts from {len(records):,} messages")

        pair = memory.tenant("few"), memory.tenant("many")
        for each, count in zip(pair, (FEW_FACTS, options.facts), strict=True):
            fill(each, count)
        print(f"{FEW_FACTS:,} facts -> {options.facts:,} facts")
        compare("  remember", pair, single, singles[:300], clock)
        compare("  remember, displacing a fact", pair, single, moves(300), clock)
        relations = [
            [{"source": f"Person {n % 50}", "relation": "knows", "target": f"Guest {n}"}] for n in range(300)
        ]
        for each in pair:
            each.graph.upsert([{"name": "Loads the index"}])
        compare("  graph.upsert", pair, lambda each, new: each.graph.upsert(relations=new), relations, clock)


if __name__ == "__main__":
    main()
