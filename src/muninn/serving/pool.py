"""A bounded pool of threads that tenants share fairly. All its bookkeeping happens on the event loop.

Each tenant has a queue, and the queue with the fewest jobs running goes next. That alone is not enough: a process
has one interpreter, so each job that runs slows every other. While the CPU is saturated and several tenants are
active, a tenant's backlog therefore waits in its queue, and not on the threads.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

from muninn.model.settings import ServerSettings
from muninn.serving.errors import Overloaded, TimedOut

T = TypeVar("T")

UNAUTHENTICATED = ""
"""The queue of requests whose key is not yet known, so that made-up keys delay only each other."""

_ACTIVE_FOR = 10.0
"""Seconds after its last request for which a tenant counts as active. It bridges the pauses in a conversation."""
_WINDOW = 0.05
"""Seconds over which the CPU's load is sampled. It spans several requests, yet a flood is noticed at once."""
_SATURATED, _IDLING = 0.8, 0.6
"""Shares of one core. Above the first the limit halves, and below the second it grows. The gap keeps it steady."""
_SLOW_START = 0.001
"""A process that gets less than a core never looks saturated, but its jobs take longer than this to begin."""
_HOLD_BACK = 0.025
"""Seconds that a queue at its limit waits before it starts another job, in case the running one is blocked on I/O.

Each further job past the limit waits four times as long.
"""
_YIELD_FOR = 0.005
"""Seconds that a queue with a backlog waits between its jobs while another tenant's runs. It is about one recall."""

_BUSY = "The server is overloaded, and did not start this request. Try again shortly."


@dataclass(slots=True, eq=False)
class _TenantQueue:
    name: str
    waiting: deque["_Task"] = field(default_factory=deque)
    running: dict["_Task", float] = field(default_factory=dict)
    """With the time at which each started, oldest first."""
    finished_at: float = -math.inf


@dataclass(slots=True, eq=False)
class _Task:
    queue: _TenantQueue
    job: Callable[[], Any]
    outcome: "asyncio.Future[Any]"
    started: bool = False
    begun: float = 0
    """When its thread got to it."""


_Inbox = SimpleQueue[_Task | None]


class _ConcurrencyLimit:
    """How many jobs one tenant may have running before further ones are held back."""

    def __init__(self, most: int) -> None:
        self._most = self._allowed = most
        self._sampled = time.monotonic(), time.process_time()
        self.start_delay = 0.0
        """A moving average."""
        self._latest, self._latest_at, self._shared_until = UNAUTHENTICATED, -math.inf, -math.inf

    def notice(self, tenant: str, now: float) -> None:
        if tenant == UNAUTHENTICATED:
            return
        if tenant != self._latest:
            self._shared_until = self._latest_at + _ACTIVE_FOR
        self._latest, self._latest_at = tenant, now

    def current(self, now: float) -> int:
        """Return the limit now. Jobs that wait for a disk or a service leave the CPU idle, and then it grows again."""
        then, used = self._sampled
        if now - then >= _WINDOW:
            self._sampled = now, time.process_time()
            load = (self._sampled[1] - used) / (now - then)
            if load > _SATURATED or self.start_delay > _SLOW_START:
                self._allowed = max(1, self._allowed // 2)
            elif load < _IDLING:
                self._allowed = min(self._most, self._allowed + 1)
        return self._allowed if now < self._shared_until else self._most


class FairPool:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.waiting = 0
        self._queues: dict[str, _TenantQueue] = {}
        self._ready: dict[_TenantQueue, None] = {}
        """The queues in which something waits, next first."""
        # One tenant never has every thread, so its slow jobs cannot shut the others out.
        self._most = settings.threads - max(1, settings.threads // 4)
        self._limit = _ConcurrencyLimit(self._most)
        self._alarm: asyncio.TimerHandle | None = None
        self._inboxes: list[_Inbox] = [SimpleQueue() for _ in range(settings.threads)]
        self._idle = self._inboxes.copy()
        """A stack, so that work goes to the thread whose memory is still in the processor's cache."""
        for inbox in self._inboxes:
            threading.Thread(target=self._work, args=(inbox,), name="muninn-request", daemon=True).start()

    @property
    def running(self) -> int:
        return len(self._inboxes) - len(self._idle)

    async def run(self, tenant: str, job: Callable[[], T], timeout: float) -> T:
        """Raises `Overloaded` if the job never started, and `TimedOut` if it is still running."""
        loop = asyncio.get_running_loop()
        queue = self._queues.get(tenant) or self._queues.setdefault(tenant, _TenantQueue(tenant))
        task = _Task(queue, job, loop.create_future())
        queue.waiting.append(task)
        self._ready[queue] = None
        self.waiting += 1
        self._limit.notice(tenant, time.monotonic())
        timers = [loop.call_later(timeout, self._time_out, task, timeout)]
        self._dispatch()  # The thread that this wakes waits for the GIL, so little may follow.
        if self.waiting > self.settings.max_waiting:
            self._shed(max(self._ready, key=lambda queue: len(queue.waiting)).waiting[-1])
        if not task.started:
            timers.append(loop.call_later(self.settings.max_wait, self._shed, task))
        try:
            result: T = await task.outcome
            return result
        finally:
            for timer in timers:
                timer.cancel()
            self._withdraw(task)

    def close(self) -> None:
        for inbox in self._inboxes:
            inbox.put(None)

    def _dispatch(self) -> None:
        while self._ready and self._idle:
            now = time.monotonic()
            limit = self._limit.current(now)
            free = (queue for queue in self._ready if self._free_at(queue, limit) <= now)
            if queue := min(free, key=lambda queue: len(queue.running), default=None):
                self._start(queue, now)
            else:
                self._alarm = self._alarm or asyncio.get_running_loop().call_later(
                    _YIELD_FOR, self._look_again
                )
                return

    def _free_at(self, queue: _TenantQueue, limit: int) -> float:
        """Return the time from which a queue may start its next job."""
        if (count := len(queue.running)) < limit:
            gives_way = limit == 1 and len(queue.waiting) > 1 and len(self._queues) > len(self._ready)
            return queue.finished_at + _YIELD_FOR if gives_way else -math.inf
        if count >= self._most:
            return math.inf
        return next(reversed(queue.running.values())) + _HOLD_BACK * 4.0 ** (count - limit)

    def _look_again(self) -> None:
        self._alarm = None
        self._dispatch()

    def _start(self, queue: _TenantQueue, now: float) -> None:
        task = queue.waiting.popleft()
        del self._ready[queue]
        if queue.waiting:
            self._ready[queue] = None
        self.waiting -= 1
        queue.running[task], task.started = now, True
        self._idle.pop().put(task)

    def _work(self, inbox: _Inbox) -> None:
        while task := inbox.get():
            self._execute(inbox, task)
            del task  # an idle thread holds no request's content

    def _execute(self, inbox: _Inbox, task: _Task) -> None:
        result = failure = None
        task.begun = time.monotonic()
        try:
            result = task.job()
        except BaseException as error:  # noqa: BLE001 - raised again in the request's own task
            failure = error
        with suppress(RuntimeError):  # the loop has closed
            task.outcome.get_loop().call_soon_threadsafe(self._finish, inbox, task, result, failure)

    def _finish(self, inbox: _Inbox, task: _Task, result: Any, failure: BaseException | None) -> None:
        self._idle.append(inbox)
        task.queue.finished_at = time.monotonic()
        self._limit.start_delay += (task.begun - task.queue.running.pop(task) - self._limit.start_delay) / 16
        self._drop_if_empty(task.queue)
        if not task.outcome.done():
            if failure is None:
                task.outcome.set_result(result)
            else:
                task.outcome.set_exception(failure)
        self._dispatch()

    def _shed(self, task: _Task) -> None:
        """Refuse a task as overloaded, unless it has started."""
        if self._withdraw(task) and not task.outcome.done():
            task.outcome.set_exception(Overloaded(_BUSY))

    def _time_out(self, task: _Task, timeout: float) -> None:
        self._shed(task)
        if not task.outcome.done():
            task.outcome.set_exception(
                TimedOut(
                    f"The request took over {timeout:g} s (server.request_timeout), and may still finish. "
                    "Send a write again only with the same idempotency key."
                )
            )

    def _withdraw(self, task: _Task) -> bool:
        """Take a task out of its queue, and return whether it was still waiting there."""
        queue = task.queue
        if task.started or task not in queue.waiting:
            return False
        queue.waiting.remove(task)
        self.waiting -= 1
        if not queue.waiting:
            del self._ready[queue]
        self._drop_if_empty(queue)
        return True

    def _drop_if_empty(self, queue: _TenantQueue) -> None:
        if not (queue.running or queue.waiting):
            del self._queues[queue.name]
