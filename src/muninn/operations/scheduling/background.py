"""The threads that do upkeep for the tenants that this process uses.

The consolidator has a thread of its own, so that a slow LLM holds up no other job. The jobs are imported for
the first round, which a short program does not live to see.
"""

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from muninn.model import times
from muninn.model.access import Caller
from muninn.model.errors import MuninnError
from muninn.operations import faults
from muninn.operations.call import Call
from muninn.operations.faults import describe
from muninn.operations.runtime import Runtime
from muninn.store.tables import extractions

if TYPE_CHECKING:
    from muninn.operations.jobs.consolidation import Consolidator

_log = logging.getLogger("muninn")

# In seconds.
ROUND = 30.0
"""Seconds between rounds of upkeep. An idle store is polled seldom, and work that cannot wait wakes the thread."""
SWEEP = 3600.0
"""Between two passes of retention through a tenant."""
POLL = 5.0
"""Between two looks at the consolidator's queue, which other processes also add to."""
GATHER = 0.25
"""After a wake-up: for the write to commit, and for the next turn to share its call."""
_TIME_SLICE = 2.0
"""Seconds that one job may spend on one tenant while others wait."""
_UPKEEP_STOP_TIMEOUT, _LLM_STOP_TIMEOUT = 10.0, 1.0
"""Seconds that closing waits for each thread. A step of upkeep is short, while an LLM call can be made again."""

OWN_JOBS = ("consolidation", "eviction", "retention")
"""Those that are not in `upkeep.JOBS`."""

_REST_FACTOR = 20
"""However often it is woken, the thread rests this many times as long as a round took."""


class Background:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._start()
        _RUNNING.add(self)
        runtime.hot.listen(self._evict, self._catch_up_on_erasures)

    def stop(self) -> None:
        """Let the step in hand end, but leave a slow LLM's jobs to whoever opens the store next."""
        _RUNNING.discard(self)
        self._stopping.set()
        self._runtime.work_waits.ring()
        self._queue_grew.set()
        self._runtime.vector_indexes.stop_building()
        for thread, timeout in self._threads:
            if thread is not threading.current_thread():
                thread.join(timeout)
        with suppress(MuninnError):  # the lease then runs out by itself
            if self._consolidator:
                self._consolidator.give_back()

    def _start(self) -> None:
        self._stopping, self._queue_grew = threading.Event(), threading.Event()
        self._consolidator: Consolidator | None = None
        self._sweeps: dict[str, Iterator[int]] = {}
        self._swept_at: dict[str, float] = {}
        self._logged: dict[str, tuple[str, float]] = {}
        self._runtime.vector_indexes.start_building()
        self._threads = [(_thread(self._keep_up, "muninn-upkeep"), _UPKEEP_STOP_TIMEOUT)]
        if self._runtime.llm:
            from muninn.operations.jobs import consolidation

            self._consolidator = consolidation.Consolidator(self._runtime)
            self._threads.append((_thread(self._consolidate, "muninn-consolidator"), _LLM_STOP_TIMEOUT))

    def _restart_in_child(self) -> None:
        """The new threads have nothing to do until the child uses the store."""
        self._runtime.active_tenants.clear()
        self._runtime.work_waits.reset()
        self._start()

    def _evict(self, spaces: Collection[int]) -> None:
        """Another process has announced an erasure in these spaces."""
        with _IMPORTING:
            from muninn.operations.privacy.copies import evict
        evict(self._runtime, spaces)

    def _catch_up_on_erasures(self) -> None:
        """Erasures that were made while the hot tier was down reached neither it nor this process."""
        with _IMPORTING:
            from muninn.operations.privacy.copies import evict_erased
        with self._logging_failures("eviction"):
            self._runtime.hot.finish_erasures()
            evict_erased(self._runtime)

    def _keep_up(self) -> None:
        woken = self._runtime.work_waits
        rested = time.monotonic() + 1
        due = time.monotonic() + ROUND
        while not self._stopping.is_set():
            if woken.wait(due - time.monotonic()):
                self._queue_grew.set()
                due = min(due, max(rested, time.monotonic() + GATHER))
                with self._logging_failures("checkpoints"):
                    self._runtime.catalog.save_checkpoints()
                self._stopping.wait(min(GATHER, due - time.monotonic()))
            if (started := time.monotonic()) >= due and not self._stopping.is_set():
                unfinished = self.round()
                ended = time.monotonic()
                rested = ended + max(1, _REST_FACTOR * (ended - started))
                due = ended if unfinished else ended + ROUND

    def round(self) -> bool:
        """Give each job a turn with each tenant that has work for it. Returns whether any is unfinished."""
        runtime, unfinished = self._runtime, False
        if not (active := set(runtime.active_tenants)):
            return False
        with _IMPORTING:
            from muninn.operations.jobs.consolidation import ACTOR
            from muninn.operations.privacy.copies import evict_erased
            from muninn.operations.scheduling.upkeep import JOBS, steps
        with self._logging_failures("eviction"):
            evict_erased(runtime)
        with self._logging_failures("retention"):
            self._begin_sweeps(active)
        for tenant, sweep in list(self._sweeps.items()):
            if not self._run_slice("retention", sweep):
                del self._sweeps[tenant]
        for name, job in JOBS.items():
            with self._logging_failures(name):
                for tenant in active & job.tenants(runtime):
                    unfinished |= self._run_slice(name, steps(runtime, Caller(tenant, ACTOR), job))
        return unfinished or bool(self._sweeps)

    def _begin_sweeps(self, active: set[str]) -> None:
        with _IMPORTING:
            from muninn.operations.jobs.consolidation import ACTOR
            from muninn.operations.jobs.retention import apply_retention
            from muninn.operations.scheduling.upkeep import configuring
        runtime, now = self._runtime, time.monotonic()
        for tenant in configuring(runtime, "retention") & active - self._sweeps.keys():
            if now - self._swept_at.get(tenant, now - 2 * SWEEP) >= SWEEP:
                self._swept_at[tenant] = now
                self._sweeps[tenant] = apply_retention(Call(runtime, Caller(tenant, ACTOR)))

    def _run_slice(self, name: str, work: Iterator[int]) -> bool:
        """Run a job for one time slice, and return whether it was cut short."""
        end = time.monotonic() + _TIME_SLICE
        with self._logging_failures(name):
            while not self._stopping.is_set() and next(work, None) is not None:
                if time.monotonic() > end:
                    return True
        return False

    def _consolidate(self) -> None:
        while not self._stopping.wait(GATHER):
            self._queue_grew.clear()
            # One call for each tenant in turn. One that fails, or has nothing free, sits out for a while.
            resting: dict[str, float] = {}
            while due := self._due() - {
                tenant for tenant, until in resting.items() if until > time.monotonic()
            }:
                resting |= {tenant: time.monotonic() + POLL for tenant in due if not self._step(tenant)}
            if not self._stopping.is_set():
                self._queue_grew.wait(POLL)

    def _due(self) -> set[str]:
        runtime = self._runtime
        with self._logging_failures("consolidation"):
            if runtime.active_tenants and not self._stopping.is_set():
                return extractions.tenants_due(runtime.store.database, times.clock()) & runtime.active_tenants
        return set()

    def _step(self, tenant: str) -> bool:
        with self._logging_failures("consolidation"):
            assert self._consolidator
            return not self._stopping.is_set() and self._consolidator.step(tenant)
        return False

    @contextmanager
    def _logging_failures(self, job: str) -> Iterator[None]:
        """Log a failure and go on. The same failure is logged at most once a round."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - the edge of a job
            if not self._stopping.is_set():
                faults.report(job)
            cause, now = describe(error), time.monotonic()
            last, logged_at = self._logged.get(job, ("", now))
            if not self._stopping.is_set() and (cause != last or now - logged_at >= ROUND):
                self._logged[job] = cause, now
                _log.warning("The upkeep job %r failed: %s", job, cause)


def _thread(target: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def _after_fork() -> None:
    for background in list(_RUNNING):
        background._restart_in_child()


_RUNNING: weakref.WeakSet[Background] = weakref.WeakSet()
_IMPORTING = threading.Lock()
"""A fork waits for it: the child of a half-done import would hang on that module."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_IMPORTING.acquire, after_in_parent=_IMPORTING.release, after_in_child=_IMPORTING.release
    )
    os.register_at_fork(after_in_child=_after_fork)
