"""Whether a server's memory, threads, descriptors and write-ahead log stay flat under a steady, mixed load.

python benchmarks/soak.py CONVERSATIONS.jsonl.gz [--minutes 20] [--rounds-per-second 2]

It reads /proc, so it needs Linux.
"""

import itertools
import json
import socket
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from threading import Thread
from time import monotonic, sleep
from urllib.parse import urlsplit

import grpc
from common import corpus
from common.script import parser_for

from muninn import Memory

LIVE_NOTES, LIVE_PEOPLE = 2000, 30
DELETE_EVERY = 30
"""Rounds. Deleting empties the write-ahead log and some caches, which would hide their growth."""
SLACK = {"RSS, MB": 5, "threads": 2, "descriptors": 4, "WAL, MB": 2}
"""How far the last quarter of the run may be above the second. The first is for warming up."""

messages, services = grpc.protos_and_services("muninn/serving/rpc/muninn.proto")


class Load:
    """Each round has new connections. As much is deleted as is written. A wrong status ends the run."""

    def __init__(self, started, key, notes, texts, questions):
        self.rest, self.grpc, self.key = urlsplit(started["rest"]), started["grpc"], key
        self.notes, self.texts, self.questions = (
            deque(notes),
            itertools.cycle(texts),
            itertools.cycle(questions),
        )
        self.customers, self.requests = deque(), 0

    def connect(self):
        return closing(HTTPConnection(self.rest.netloc, timeout=120))

    def post(self, path, body, status=200, **headers):
        self.requests += 1
        body = body if isinstance(body, bytes) else json.dumps(body)
        self.http.request("POST", path, body, {"X-Api-Key": self.key, **headers})
        response = self.http.getresponse()
        reply = response.read()
        if response.status != status:
            raise SystemExit(f"{path} answered {response.status}, not {status}: {reply[:500]}")
        return json.loads(reply)

    def call(self, operation, who=None, status=200, **arguments):
        return self.post(f"/api/v1/call/{operation}", {"as": who or {}, **arguments}, status)

    def rpc(self, method, request):
        self.requests += 1
        return method(request, metadata=[("x-api-key", self.key)], timeout=120)

    def tool(self, name, **arguments):
        body = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments},
        }
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        return self.post("/mcp", body, **headers)["result"]["structuredContent"]

    def events(self, connection):
        connection.request("GET", "/api/v1/events", headers={"X-Api-Key": self.key})
        return connection.getresponse()

    def listen(self):
        with self.connect() as connection:
            deque(self.events(connection), maxlen=0)

    def round(self, n):
        with (
            self.connect() as self.http,
            self.connect() as subscriber,
            grpc.insecure_channel(self.grpc, [("grpc.enable_http_proxy", 0)]) as channel,
        ):
            stub = services.MemoryServiceStub(channel)
            streams = self.events(subscriber), self.rpc(stub.Subscribe, messages.SubscribeRequest())
            self.workspace(n, stub)
            self.people(n)
            self.refusals(n)
            if n % DELETE_EVERY == 0:
                self.delete()
            streams[0].readline(), next(streams[1])
            streams[0].close()

    def workspace(self, n, stub):
        once = {"Idempotency-Key": f"write-{n}"}
        self.notes.append(self.post("/api/v1/call/remember", {"content": next(self.texts)}, **once)["id"])
        self.notes.append(self.rpc(stub.Write, messages.WriteRequest(content=next(self.texts))).record_id)
        self.notes.append(self.tool("remember", content=next(self.texts))["id"])
        self.call("remember", {"agent": f"agent-{n}"}, content=next(self.texts), session=f"s{n}", ttl=20)
        self.call("recall", query=f"{next(self.questions)} {n}")
        self.call("context", query=next(self.questions))
        self.rpc(stub.Retrieve, messages.RetrieveRequest(query=next(self.questions)))
        self.tool("recall", queries=[next(self.questions)])

    def people(self, n):
        caller, visitor = {"phone": f"+9198{n:08}"}, {"cookie": f"cookie-{n}"}
        call = f"Agent: Hello.\nCaller: I want a refund for order {n}. My card is 4111 1111 1111 1111."
        self.call("person.ingest", caller, channel="voice", payload=call, session=f"call-{n}")
        self.call("person.ingest", visitor, channel="web", payload=next(self.texts))
        self.call("person.describe", caller, attributes={"name": f"Customer {n}"})
        self.call("person.link", caller, **visitor)
        self.call("recall", visitor, query="refund", include_workspace=True)
        self.call("context", caller, channel="whatsapp")
        self.customers.append(visitor)

    def delete(self):
        self.call("forget", id=[self.notes.popleft() for _ in range(len(self.notes) - LIVE_NOTES)])
        while len(self.customers) > LIVE_PEOPLE:
            self.call("person.export", leaver := self.customers.popleft())
            self.call("person.erase", leaver)

    def refusals(self, n):
        self.call("get", status=404, id=f"{n:032x}")
        self.call("recall", {"tenant": f"other-{n}"}, status=403, query="refund")
        self.post("/api/v1/call/recall", b'{"query": ', 400)
        self.post(f"/api/v1/nothing-{n}", {}, 404)
        self.post("/api/v1/call/recall", {}, 401, **{"X-Api-Key": f"mnn_{n:012}_wrong"})
        cut = f"POST /api/v1/call/remember HTTP/1.1\r\nHost: x\r\nX-Api-Key: {self.key}\r\nContent-Length: 99\r\n\r\n{{"
        for sent in (b"", b"\x00not HTTP\r\n\r\n", cut.encode()):
            with socket.create_connection((self.rest.hostname, self.rest.port)) as connection:
                connection.sendall(sent)


def sample(pid, store):
    """In the order of SLACK."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return (
        int(status["VmRSS"].split()[0]) / 1024,
        int(status["Threads"]),
        len(list(Path(f"/proc/{pid}/fd").iterdir())),
        Path(f"{store}-wal").stat().st_size / 2**20,
    )


def flat(samples):
    """Prints each measure's median and peak in each quarter of the run."""
    verdicts = []
    for (name, slack), values in zip(SLACK.items(), zip(*samples, strict=True), strict=True):
        quarters = [values[len(values) * n // 4 : len(values) * (n + 1) // 4] for n in range(4)]
        verdicts.append(median(quarters[3]) <= median(quarters[1]) + slack)
        figures = "".join(f"{median(each):9.1f} ({max(each):5.1f})" for each in quarters)
        print(f"{name:<12}{figures}   {'flat' if verdicts[-1] else 'GROWS'}")
    return all(verdicts)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rounds-per-second", type=float, default=2)
    options = parser.parse_args()
    conversations = corpus.read(options.conversations)
    records = corpus.memories(conversations, 4 * LIVE_NOTES)

    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "memory.db")
        with Memory(store, background=False) as memory:
            notes = [saved.id for saved in memory.remember_many(records[:LIVE_NOTES])]
            key = memory.admin.create_key(role="admin").secret
        command = [sys.executable, "-m", "muninn", "serve", "--url", store, "--json"]
        ports = ["--rest-port", "0", "--grpc-port", "0"]
        with subprocess.Popen([*command, *ports], stdout=subprocess.PIPE, cwd=folder) as server:
            try:
                texts = [each["content"] for each in records[LIVE_NOTES:]]
                load = Load(
                    json.loads(server.stdout.readline()), key, notes, texts, corpus.questions(conversations)
                )
                Thread(target=load.listen, daemon=True).start()
                samples, began = [], monotonic()
                while monotonic() < began + 60 * options.minutes:
                    load.round(len(samples))
                    samples.append(sample(server.pid, store))
                    if len(samples) % 120 == 0:
                        print(
                            f"{monotonic() - began:5.0f} s",
                            *(f"{each:8.1f}" for each in samples[-1]),
                            flush=True,
                        )
                    sleep(max(0, began + len(samples) / options.rounds_per_second - monotonic()))
            finally:
                server.terminate()
    print(f"{len(samples):,} rounds, {load.requests:,} requests. The median (and peak) of each quarter:")
    sys.exit(0 if flat(samples) and server.returncode == 0 else 1)


if __name__ == "__main__":
    main()
