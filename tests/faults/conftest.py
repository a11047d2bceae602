"""Two nodes on one store, and eight clients that keep account of what they were told."""

import itertools
import re
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
from support.loopback import LoopbackServer
from support.servers import Server, eventually

from muninn import Memory, Unavailable

CLIENTS = 8
PATIENCE = 120
PAUSE = 0.1
"""Between a client's rounds, which bounds the load."""
CONFIG = """
[embedding]
provider = "openai"
base_url = "{url}"
model = "test-embedder"
dimension = 16
timeout = 2
retries = 0
breaker_failures = 2
breaker_cooldown = 1
"""


class Nodes:
    def __init__(self, folder, store, embedder, environment):
        self._folder, self._store, self._environment = folder, store, environment
        self._config = CONFIG.format(url=embedder.url)
        self.embedder = embedder
        self.started = []
        self.running = [None, None]
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self._ports = [each.getsockname()[1] for each in (one, other)]

    def start(self, number):
        """A node that was here before gets its port back."""
        port = ["--rest-port", str(self._ports[number])]
        options = {"config": self._config, "store": self._store, "environment": self._environment}
        self.running[number] = Server(self._folder / f"node-{number}", *port, **options)
        self.started.append(self.running[number])

    def kill(self, number):
        self.running[number].process.kill()
        self.running[number].process.wait()

    def ready(self):
        """Of each node, whether it says that it is."""
        answers = [httpx2.get(f"{node.url}/api/readyz", trust_env=False, timeout=60) for node in self.running]
        return [answer.status_code == 200 for answer in answers]

    def clients(self, opened, retries=1):
        """A handle on each node."""
        [key] = filter(None, (node.operator_key for node in self.started))
        config = {"client": {"retries": retries}}
        return [opened.enter_context(Memory(node.url, api_key=key, config=config)) for node in self.running]


class Load:
    """Each client writes to one node and at once reads from the other, and then they change places.

    The even clients send a failed write to the other node, with the same `idempotency_key`. The odd ones have none,
    and give up. Half work in the workspace, and half share two people.
    """

    def __init__(self, nodes, opened):
        self.nodes = nodes
        self.direct = nodes.clients(opened, retries=10)
        self.acknowledged, self.in_doubt = {}, set()
        self.errors = []
        self.writes, self.reads, self.degraded = Counter(), Counter(), Counter()
        """By client and node."""
        self._stop = threading.Event()
        pool = opened.enter_context(ThreadPoolExecutor(CLIENTS))
        self._clients = [pool.submit(self._run, n, nodes.clients(opened)) for n in range(CLIENTS)]
        opened.callback(self._stop.set)

    def _run(self, client, handles):
        scopes = [scope_of(handle, client) for handle in handles]
        for turn in itertools.count():
            if self._stop.wait(PAUSE):
                return
            word, node = f"word{client}x{turn}x", (client // 2 + turn) % 2
            self.in_doubt.add(text := f"note {word}")
            key = {} if client % 2 else {"idempotency_key": word}
            while not self._stop.is_set():
                try:
                    saved = scopes[node].remember(text, **key)
                    self.acknowledged[text] = saved.id
                    self.writes[client, node] += 1
                    self._read(client, 1 - node, scopes[1 - node], word, saved)
                    break
                except Unavailable as error:
                    self.errors.append(str(error))
                    if not key or text in self.acknowledged or self._stop.wait(PAUSE):
                        break
                    node = 1 - node

    def _read(self, client, node, scope, word, saved):
        assert scope.get(saved.id).content == saved.record.content
        hits = scope.recall(word, limit=50)
        assert saved.id in [hit.id for hit in hits], f"node {node} does not find an acknowledged write"
        self.reads[client, node] += 1
        self.degraded[client, node] += hits.degraded

    def until(self, condition):
        def checked():
            for client in self._clients:
                if client.done():
                    client.result()  # any error but Unavailable ends a client, and fails the test
            return condition()

        return eventually(checked, PATIENCE)

    def advances(self, counts, nodes=(0, 1), by=1):
        """Waits until every client has added to `counts` on each of these nodes."""
        then = counts.copy()
        pairs = list(itertools.product(range(CLIENTS), nodes))
        self.until(lambda: all(counts[pair] >= then[pair] + by for pair in pairs))

    def is_served(self):
        self.advances(self.reads, by=2)
        self.until(lambda: all(self.nodes.ready()))

    def fails_with(self, cause):
        """Waits for as many new errors that name the cause as there are clients."""
        then = len(self.errors)
        self.until(lambda: sum(bool(re.search(cause, error)) for error in self.errors[then:]) >= CLIENTS)

    def settle(self, *causes):
        """Stops, and compares the store with the accounts. Each error must have named one of the causes."""
        self._stop.set()
        for client in self._clients:
            client.result()
        assert [error for error in self.errors if not any(re.search(each, error) for each in causes)] == []
        for memory in self.direct:
            found = [each for client in (0, 4, 6) for each in scope_of(memory, client).records()]
            assert Counter(each.content for each in found).most_common(1)[0][1] == 1, "a write was doubled"
            stored = {each.content: each.id for each in found}
            assert self.acknowledged.items() <= stored.items(), "an acknowledged write was lost"
            assert stored.keys() <= self.in_doubt
        self.direct[0].check()
        for node in self.nodes.started:
            assert "Traceback" not in node.log_text() and '"code": "internal' not in node.log_text()


def scope_of(memory, client):
    return memory if client < CLIENTS // 2 else memory.person(f"person-{client // 2}")


@pytest.fixture
def opened():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def start_nodes(tmp_path, opened):
    def start_nodes(store, **environment):
        nodes = Nodes(tmp_path, str(store), opened.enter_context(LoopbackServer()), environment)
        opened.callback(lambda: [node.stop() for node in nodes.started])
        with ThreadPoolExecutor(2) as pool:  # together, as a deployment starts them
            list(pool.map(nodes.start, (0, 1)))
        return nodes

    return start_nodes


@pytest.fixture
def start_load(start_nodes, opened):
    def start_load(store, **environment):
        load = Load(start_nodes(store, **environment), opened)
        load.is_served()
        return load

    return start_load
