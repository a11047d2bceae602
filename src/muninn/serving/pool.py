"""A bounded pool of threads that tenants share fairly. All its bookkeeping happens on the event loop.

Each tenant has a lane, and the lane with the fewest jobs running goes next. That alone is not enough: a process
has one interpreter, so each job that runs slows every other. While the processor is what is short and several
tenants are about, a lane's backlog therefore waits in the lane, and not in the threads.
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

STRANGERS = ""
"""The lane of requests whose key is not yet known. Made-up keys crowd out only each other."""

_COMPANY = 10.0
"""For this many seconds after its last request, a tenant counts as being about."""
_WINDOW = 0.05
_SATURATED, _IDLING = 0.8, 0.6
"""Of one core, over a window."""
_SLOW_START = 0.001
"""A process that gets less than a core never looks saturated, but its jobs take longer than this to begin."""
_PATIENCE = 0.025
"""How long a job holds up the next in its lane. Each further job past the lane's share waits four times as long."""
_COURTESY = 0.005
"""How long a lane with a backlog stands aside, between two of its jobs, for a running lane that has none."""

_BUSY = "The server is overloaded, and did not start this request. Try again shortly."


@dataclass(slots=True, eq=False)
class _Lane:
    name: str
    waiting: deque["_Task"] = field(default_factory=deque)
    running: dict["_Task", float] = field(default_factory=dict)
    """With the time at which each started, oldest first."""
    finished_at: float = -math.inf


@dataclass(slots=True, eq=False)
class _Task:
    lane: _Lane
    job: Callable[[], Any]
    outcome: "asyncio.Future[Any]"
    started: bool = False
    begun: float = 0
    """When its thread got to it."""


_Inbox = SimpleQueue[_Task | None]


class _Crowd:
    """How many jobs a lane may have running before further ones are held back."""

    def __init__(self, most: int) -> None:
        self._most = self._share = most
        self._sampled = time.monotonic(), time.process_time()
        self.start_delay = 0.0
        """A moving average."""
        self._latest, self._latest_at, self._company_until = STRANGERS, -math.inf, -math.inf

    def notice(self, lane_name: str, now: float) -> None:
        if lane_name == STRANGERS:
            return
        if lane_name != self._latest:
            self._company_until = self._latest_at + _COMPANY
        self._latest, self._latest_at = lane_name, now

    def share(self, now: float) -> int:
        """Jobs that wait for a disk or a service leave the processor idle, and then the share grows again."""
        then, used = self._sampled
        if now - then >= _WINDOW:
            self._sampled = now, time.process_time()
            load = (self._sampled[1] - used) / (now - then)
            if load > _SATURATED or self.start_delay > _SLOW_START:
                self._share = max(1, self._share // 2)
            elif load < _IDLING:
                self._share = min(self._most, self._share + 1)
        return self._share if now < self._company_until else self._most


class FairPool:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.waiting = 0
        self._lanes: dict[str, _Lane] = {}
        self._turns: dict[_Lane, None] = {}
        """The lanes in which something waits, next first."""
        # One tenant never has every thread, so its slow jobs cannot shut the others out.
        self._most = settings.threads - max(1, settings.threads // 4)
        self._crowd = _Crowd(self._most)
        self._alarm: asyncio.TimerHandle | None = None
        self._inboxes: list[_Inbox] = [SimpleQueue() for _ in range(settings.threads)]
        self._idle = self._inboxes.copy()
        """A stack, so that work goes to the thread whose memory is still in the processor's cache."""
        for inbox in self._inboxes:
            threading.Thread(target=self._work, args=(inbox,), name="muninn-request", daemon=True).start()

    @property
    def running(self) -> int:
        return len(self._inboxes) - len(self._idle)

    async def run(self, lane_name: str, job: Callable[[], T], timeout: float) -> T:
        """Raises `Overloaded` if the job never started, and `TimedOut` if it is still running."""
        loop = asyncio.get_running_loop()
        lane = self._lanes.get(lane_name) or self._lanes.setdefault(lane_name, _Lane(lane_name))
        task = _Task(lane, job, loop.create_future())
        lane.waiting.append(task)
        self._turns[lane] = None
        self.waiting += 1
        self._crowd.notice(lane_name, time.monotonic())
        timers = [loop.call_later(timeout, self._time_out, task, timeout)]
        self._dispatch()  # The thread that this wakes waits for the GIL, so little may follow.
        if self.waiting > self.settings.max_waiting:
            self._shed(max(self._turns, key=lambda lane: len(lane.waiting)).waiting[-1])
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
        while self._turns and self._idle:
            now = time.monotonic()
            share = self._crowd.share(now)
            free = (lane for lane in self._turns if self._free_at(lane, share) <= now)
            if lane := min(free, key=lambda lane: len(lane.running), default=None):
                self._start(lane, now)
            else:
                self._alarm = self._alarm or asyncio.get_running_loop().call_later(
                    _COURTESY, self._look_again
                )
                return

    def _free_at(self, lane: _Lane, share: int) -> float:
        if (count := len(lane.running)) < share:
            gives_way = share == 1 and len(lane.waiting) > 1 and len(self._lanes) > len(self._turns)
            return lane.finished_at + _COURTESY if gives_way else -math.inf
        if count >= self._most:
            return math.inf
        return next(reversed(lane.running.values())) + _PATIENCE * 4.0 ** (count - share)

    def _look_again(self) -> None:
        self._alarm = None
        self._dispatch()

    def _start(self, lane: _Lane, now: float) -> None:
        task = lane.waiting.popleft()
        del self._turns[lane]
        if lane.waiting:
            self._turns[lane] = None
        self.waiting -= 1
        lane.running[task], task.started = now, True
        self._idle.pop().put(task)

    def _work(self, inbox: _Inbox) -> None:
        while task := inbox.get():
            self._carry_out(inbox, task)
            del task  # an idle thread holds no request's content

    def _carry_out(self, inbox: _Inbox, task: _Task) -> None:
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
        task.lane.finished_at = time.monotonic()
        self._crowd.start_delay += (task.begun - task.lane.running.pop(task) - self._crowd.start_delay) / 16
        self._tidy(task.lane)
        if not task.outcome.done():
            if failure is None:
                task.outcome.set_result(result)
            else:
                task.outcome.set_exception(failure)
        self._dispatch()

    def _shed(self, task: _Task) -> None:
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
        """Returns whether it was still waiting."""
        lane = task.lane
        if task.started or task not in lane.waiting:
            return False
        lane.waiting.remove(task)
        self.waiting -= 1
        if not lane.waiting:
            del self._turns[lane]
        self._tidy(lane)
        return True

    def _tidy(self, lane: _Lane) -> None:
        if not (lane.running or lane.waiting):
            del self._lanes[lane.name]
