"""What a flooding tenant costs another.

python benchmarks/flood.py CONVERSATIONS.jsonl.gz [--memories 10000] [--url postgresql://...]
"""

import asyncio
import itertools
import json
import multiprocessing
import tempfile
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter, sleep
from urllib.parse import urlsplit

from common import corpus
from common.script import parser_for

from muninn import Memory
from muninn.model.settings import Settings
from muninn.serving.loadtest import latencies
from muninn.serving.process import temporary_server

RETRIEVE = "/api/v1/memory/retrieve"
FLOOD_CONNECTIONS = 64


@contextmanager
def bare_http(started, key):
    """The standard library's client, which adds the least of its own."""
    connection = HTTPConnection(urlsplit(started.rest).netloc)

    def recall(query):
        headers = {"X-Api-Key": key, "Content-Type": "application/json"}
        connection.request("POST", RETRIEVE, json.dumps({"query": query}).encode(), headers)
        response = connection.getresponse()
        reply = json.loads(response.read())
        assert response.status == 200, reply

    yield recall
    connection.close()


def flood(address, key, path, bodies, answered, stop):
    """Each connection sends its next request as soon as it has an answer, whatever that says."""
    head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nX-Api-Key: {key}\r\nContent-Length: %d\r\n\r\n"
    requests = itertools.cycle(head.encode() % len(body) + body for body in bodies)

    async def connection():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while not stop.is_set():
            writer.write(next(requests))
            headers = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(headers.partition(b"content-length: ")[2].partition(b"\r")[0]))
            answered.value += headers.startswith(b"HTTP/1.1 200")
        writer.close()

    async def main():
        await asyncio.gather(*(connection() for _ in range(FLOOD_CONNECTIONS)))

    asyncio.run(main())


@contextmanager
def flooding(started, key, path, bodies):
    context = multiprocessing.get_context("spawn")
    answered, stop = context.RawValue("q"), context.Event()
    encoded = [json.dumps(body).encode() for body in bodies]
    process = context.Process(target=flood, args=(urlsplit(started.rest), key, path, encoded, answered, stop))
    process.start()
    try:
        while answered.value < 4 * FLOOD_CONNECTIONS:
            assert process.is_alive()
            sleep(0.05)
        yield answered
    finally:
        stop.set()
        process.join()


def neighbours(started, key, floods, questions):
    """The quiet tenant pauses for 5 ms after each answer, so that its requests meet the flood at any moment."""

    def measure():
        seconds = []
        for question in questions:
            began = perf_counter()
            recall(question)
            seconds.append(perf_counter() - began)
            sleep(0.005)
        return seconds

    with bare_http(started, key) as recall:
        for name, arguments in floods.items():
            before = measure()
            with flooding(started, *arguments) as answered:
                began, count = perf_counter(), answered.value
                loud = latencies(measure())
                rate = (answered.value - count) / (perf_counter() - began)
            quiet = latencies(before)
            print(
                f"flood of {name:<11} p99 {loud.p99:5.2f} ms, {loud.p99 / quiet.p99:4.2f}x the quiet {quiet.p99:.2f} "
                f"(the goal is 3)   p50 {loud.p50:.2f} against {quiet.p50:.2f}   the flood is served {rate:,.0f}/s"
            )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--url", help="a store for this benchmark alone; by default a temporary file")
    options = parser.parse_args()
    conversations = corpus.read(options.conversations)
    questions, records = corpus.questions(conversations), corpus.memories(conversations, options.memories)

    with tempfile.TemporaryDirectory() as folder:
        url = options.url or str(Path(folder, "memory.db"))
        with Memory(url, tenant="quiet", config=Settings(), background=False) as memory:
            loud = memory.tenant("loud")
            for tenant, own in ((memory, records), (loud, records[:1000])):
                if next(tenant.records(), None) is None:
                    tenant.remember_many(own)
                    tenant.flush()
            key, loud_key = memory.admin.create_key().secret, loud.admin.create_key().secret
            floods = {
                "recalls": (loud_key, RETRIEVE, [{"query": question} for question in questions]),
                "writes": (
                    loud_key,
                    "/api/v1/memory/write",
                    [{"content": each["content"]} for each in records],
                ),
            }
            with temporary_server(Settings(), url) as started:
                neighbours(started, key, floods, questions[:1000])


if __name__ == "__main__":
    main()
