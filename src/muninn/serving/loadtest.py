"""Writing and recalling through a server from several clients, and then looking for every write."""

import math
import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta

from muninn.api.memory import Memory
from muninn.model.errors import MuninnError
from muninn.model.records import Frozen

_TEAMS = ("billing", "support", "design", "platform", "sales", "research", "security", "logistics")
_VERBS = ("reviewed", "postponed", "approved", "rewrote", "tested", "shipped", "discussed", "measured")
_THINGS = ("invoice", "roadmap", "contract", "dashboard", "migration", "survey", "budget", "checklist")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
_LEFT_FOR = timedelta(days=1)
"""What a test that was killed could not forget expires after this."""
_GIVE_UP_AFTER = 20
"""A client stops after this many errors in a row, since the server is then down."""
_FORGOTTEN_AT_ONCE = 500
"""A forget holds up the tenant's other writers, so each is kept short."""


class Latencies(Frozen):
    """In milliseconds, of the calls that succeeded."""

    count: int
    p50: float
    p95: float
    p99: float
    max: float


class Report(Frozen):
    planned: int
    done: int
    seconds: float
    per_second: float
    latencies: dict[str, Latencies]
    errors: dict[str, int]
    """By code."""
    first_error: str | None
    written: int
    found: int
    """Of the acknowledged writes, those that a recall of their text returned afterwards."""

    @property
    def passed(self) -> bool:
        return self.done == self.planned and not self.errors and self.found == self.written


@dataclass
class _Client:
    memory: Memory
    stopping: threading.Event
    generator: random.Random = field(default_factory=lambda: random.Random(secrets.randbits(64)))
    seconds: dict[str, list[float]] = field(default_factory=lambda: {"remember": [], "recall": []})
    errors: list[MuninnError] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)
    found: int = 0
    _failing: int = 0

    def load(self, operations: int, deadline: float) -> None:
        for number in range(operations):
            if not self._goes_on(deadline):
                return
            kind, call = ("recall", self._recall) if number % 2 else ("remember", self._remember)
            began = time.perf_counter()
            if self._succeeds(call):
                self.seconds[kind].append(time.perf_counter() - began)

    def verify(self, deadline: float) -> None:
        def look_for(id: str, text: str) -> None:
            self.found += any(hit.id == id and hit.record.content == text for hit in self.memory.recall(text))

        for id, text in self.written.items():
            if self._goes_on(deadline):
                self._succeeds(look_for, id, text)

    def forget(self) -> None:
        ids = list(self.written)
        for start in range(0, len(ids), _FORGOTTEN_AT_ONCE):
            if not self._succeeds(self.memory.forget, ids[start : start + _FORGOTTEN_AT_ONCE]):
                return

    def _remember(self) -> None:
        pick = self.generator.choice
        name = "".join(self.generator.choices(_SYLLABLES, k=6)).title()
        text = f"The {pick(_TEAMS)} team {pick(_VERBS)} the {pick(_THINGS)} for project {name}."
        self.written[self.memory.remember(text, visibility="private", ttl=_LEFT_FOR).id] = text

    def _recall(self) -> None:
        pick = self.generator.choice
        self.memory.recall(f"Which {pick(_THINGS)} was {pick(_VERBS)} by {pick(_TEAMS)}?", limit=5)

    def _goes_on(self, deadline: float) -> bool:
        return time.monotonic() < deadline and self._failing < _GIVE_UP_AFTER and not self.stopping.is_set()

    def _succeeds(self, call: Callable[..., object], *arguments: object) -> bool:
        try:
            call(*arguments)
        except MuninnError as error:
            self.errors.append(error)
            self._failing += 1
            return False
        self._failing = 0
        return True


def loadtest(memory: Memory, *, workers: int, operations: int, seconds: float, forget: bool) -> Report:
    """Each worker writes and recalls in turn. The load and the search for its writes each get `seconds` at most."""
    memory.recall("Is the server there, and does it take this key?")
    stopping = threading.Event()
    clients = [_Client(memory, stopping) for _ in range(workers)]
    with ThreadPoolExecutor(workers) as threads:
        try:
            began = time.monotonic()
            list(threads.map(lambda client: client.load(operations, began + seconds), clients))
            ended = time.monotonic()
            list(threads.map(lambda client: client.verify(ended + seconds), clients))
        finally:
            stopping.set()
            threads.shutdown()
            for client in clients if forget else ():
                client.forget()
    timings = {
        kind: [each for client in clients for each in client.seconds[kind]] for kind in clients[0].seconds
    }
    errors = [error for client in clients for error in client.errors]
    done = sum(map(len, timings.values()))
    return Report(
        planned=workers * operations,
        done=done,
        seconds=ended - began,
        per_second=done / (ended - began),
        latencies={kind: latencies(each) for kind, each in timings.items() if each},
        errors=Counter(error.code for error in errors),
        first_error=str(errors[0]) if errors else None,
        written=sum(len(client.written) for client in clients),
        found=sum(client.found for client in clients),
    )


def latencies(seconds: Sequence[float]) -> Latencies:
    """Compute percentiles by the nearest-rank method."""
    ordered = sorted(seconds)
    p50, p95, p99, most = (
        ordered[math.ceil(len(ordered) * rank / 100) - 1] * 1000 for rank in (50, 95, 99, 100)
    )
    return Latencies(count=len(ordered), p50=p50, p95=p95, p99=p99, max=most)
