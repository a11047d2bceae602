"""What upkeep costs when there is nothing to do, and what the consolidator costs besides its LLM.

Usage: python benchmarks/upkeep.py URL [TENANTS [PEOPLE]], where URL is an empty store.
"""

import statistics
import sys
import time

from muninn import Memory
from muninn.operations.jobs.background import Background

CONFIG = {"embedding": {"provider": "none", "dimension": 8}}
TURNS = 2000


def report(label, action, repeats=1, per=1):
    wall, own = [], []
    for _ in range(repeats):
        started = time.perf_counter(), time.thread_time()
        action()
        wall.append(time.perf_counter() - started[0])
        own.append(time.thread_time() - started[1])
    elapsed, cpu = (statistics.median(each) * 1000 / per for each in (wall, own))
    print(f"{label}: {elapsed:.3f} ms, of which this thread's CPU {cpu:.3f} ms", flush=True)


def consolidator(url):
    def llm(messages):
        return {
            "facts": [
                {"turn": 1, "subject": "user", "predicate": "has", "object": f"Ding {len(str(messages))}"}
            ]
        }

    for name, model in (("no LLM", None), ("an LLM", llm)):
        with Memory(url, tenant=name, config=CONFIG, llm=model, background=False) as memory:
            turns = iter(range(TURNS))

            def write(memory=memory, turns=turns):
                number = next(turns)
                memory.remember(f"Satz {number} über das Wetter", session=str(number // 20))

            report(f"a write with {name}", write, TURNS)
            if model:
                report("consolidating a turn, less the LLM", memory.flush, per=TURNS)


def idle_round(url, tenants, people):
    with Memory(url, config=CONFIG, background=False) as memory:
        everyone = [memory.tenant(f"t{n % tenants}").person(f"p{n}") for n in range(people)]
        for person in everyone:
            person.remember("A note", ttl=86_400)
        worker = Background(memory._transport.runtime)
        report(f"an idle round, {tenants:,} tenants and {people:,} people", worker.round, 5)
        for person in everyone:
            person.recall("note")
        report("the same, with every person's index in RAM", worker.round, 5)
        worker.stop()


if __name__ == "__main__":
    url, *sizes = sys.argv[1:]
    consolidator(url)
    idle_round(url, *[*map(int, sizes), *(1000, 20_000)[len(sizes) :]])
