"""What the hot tier costs and saves on Redis, beside the database, and what a hanging Redis costs.

python benchmarks/hot.py [--url postgresql://...] [--calls 1000]

It starts a Redis of its own. A store that you name must be one that may be filled with notes.
"""

import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from time import perf_counter, sleep

from common.script import parser_for
from common.services import redis_server

from muninn import Memory

VECTORS = {"embedding": {"provider": "none", "dimension": 8}}
VECTOR = [1.0] * 8
WAKINGS = 40


def milliseconds(call, times):
    taken = []
    for _ in range(times):
        began = perf_counter()
        call()
        taken.append(1000 * (perf_counter() - began))
    return taken


def waking(writer, reader):
    """From the start of a write on one handle to its event on another, which has its own connections."""
    events, taken, chance = reader.events.subscribe(), [], random.Random(1)
    with ThreadPoolExecutor(1) as pool:
        for _ in range(WAKINGS):
            heard = pool.submit(lambda: next(events) and perf_counter())
            sleep(chance.uniform(0.05, 0.1))
            began = perf_counter()
            writer.remember("A note", vector=VECTOR, facts=[])
            taken.append(1000 * (heard.result() - began))
    return taken


def measure(url, config, tenant, calls):
    options = {"config": VECTORS | config, "tenant": tenant}
    with Memory(url, **options) as memory, Memory(url, **options) as other:
        asha = memory.person(email="asha@example.com")
        timed = {
            "add": milliseconds(lambda: asha.working.add("s", "The customer has the blue model"), calls),
            "entries (100)": milliseconds(lambda: asha.working.entries("s"), calls),
            "remember": milliseconds(lambda: memory.remember("A note", vector=VECTOR, facts=[]), calls),
            "event": waking(memory, other),
        }
    return {name: round(median(taken), 3) for name, taken in timed.items()}


def hanging(url, redis, calls):
    """Only the first call should wait."""
    with Memory(url, config=VECTORS | {"redis": {"url": redis.url}}, tenant="hanging") as memory:
        memory.working.add("s", "A note")
        memory.context(session="s")
        redis.pause()
        first, *later = milliseconds(lambda: memory.context(session="s"), calls)
        redis.resume()
    return {"first": round(first, 1), "median": round(median(later), 3), "slowest": round(max(later), 1)}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--url")
    parser.add_argument("--calls", type=int, default=1000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, redis_server() as redis:
        url = asked.url or f"{folder}/memory.db"
        with redis.client() as client:
            report = {"ping": round(median(milliseconds(client.ping, asked.calls)), 3)}
        report["database"] = measure(url, {}, "database", asked.calls)
        report["redis"] = measure(url, {"redis": {"url": redis.url}}, "redis", asked.calls)
        report["context while Redis hangs"] = hanging(url, redis, asked.calls)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
