"""The adapters beside the frameworks' own stores, and how they bear other people's data.

python benchmarks/frameworks.py CONVERSATIONS.jsonl.gz [--others 20000] [--cpu]
"""

import asyncio
import gzip
import json
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from agents import SQLiteSession
from common.script import parser_for
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from muninn import Memory
from muninn.adapters.langgraph import MuninnStore
from muninn.adapters.openai_agents import MuninnSession

OWN = 100
RUNS = 50
MINE = ("users", "me")


def milliseconds(clock, work):
    def once(number):
        start = clock()
        work(number)
        return clock() - start

    once(0)
    return 1000 * median(map(once, range(RUNS)))


def store_row(store, texts, clock):
    works = {
        "put": lambda n: store.put(MINE, str(n), {"text": texts[n], "n": n}),
        "get": lambda n: store.get(MINE, str(n)),
        "search": lambda n: store.search(MINE),
        "filter": lambda n: store.search(MINE, filter={"n": {"$lt": 5}}),
        "query": lambda n: store.search(MINE, query=texts[-n]),
        "namespaces": lambda n: store.list_namespaces(prefix=MINE),
    }
    if isinstance(store, InMemoryStore):  # which has no model
        del works["query"]
    return {name: milliseconds(clock, work) for name, work in works.items()}


def session_row(session, texts, clock):
    with asyncio.Runner() as runner:
        runner.run(session.add_items([{"role": "user", "content": text} for text in texts[:OWN]]))
        works = {
            "all": lambda n: session.get_items(),
            "last 10": lambda n: session.get_items(10),
            "add": lambda n: session.add_items([{"role": "user", "content": texts[n]}]),
            "pop": lambda n: session.pop_item(),
        }
        return {
            name: milliseconds(clock, lambda n, work=work: runner.run(work(n)))
            for name, work in works.items()
        }


def show(name, row):
    print(f"{name:42}", "  ".join(f"{call} {ms:.3f}" for call, ms in row.items()), flush=True)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--others", type=int, default=20_000, help="items in other namespaces")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    given = parser.parse_args()
    clock = time.process_time if given.cpu else time.perf_counter
    with gzip.open(given.conversations, "rt", encoding="utf-8") as lines:
        texts = [message["text"] for line in lines for message in json.loads(line)["messages"]]
    own = [PutOp(MINE, str(n), {"text": text, "n": n}) for n, text in enumerate(texts[:OWN])]
    others = [
        PutOp(("users", str(n // OWN)), str(n), {"text": text, "n": n})
        for n, text in enumerate(islice(cycle(texts), given.others))
    ]
    print(f"Median ms, with {OWN} items of one's own")
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "m.db"), background=False) as memory:
        stores = {
            "InMemoryStore": InMemoryStore(),
            "MuninnStore": MuninnStore(memory),
            "MuninnStore, people": MuninnStore(memory, people=("users", "{id}")),
        }
        for ops, count in ((own, 0), (others, given.others)):
            for name, store in stores.items():
                store.batch(ops)
                show(f"{name}, {count:,} others", store_row(store, texts, clock))
            show(
                f"MuninnSession, {count:,} others",
                session_row(MuninnSession(str(count), memory), texts, clock),
            )
        show("SQLiteSession", session_row(SQLiteSession("s", Path(folder, "s.db")), texts, clock))


if __name__ == "__main__":
    main()
