"""A spare thread, for the work that a call can do while its model runs outside the interpreter's lock."""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar, cast

A = TypeVar("A")
B = TypeVar("B")

_Outcome = SimpleQueue[tuple[Any, BaseException | None]]


class _Spare:
    def __init__(self) -> None:
        self.is_free = True
        self.claiming = threading.Lock()
        self.jobs: SimpleQueue[tuple[Callable[[], Any], _Outcome]] = SimpleQueue()
        threading.Thread(target=self._serve, name="muninn-spare", daemon=True).start()

    def _serve(self) -> None:
        while True:
            self._run(*self.jobs.get())

    def _run(self, job: Callable[[], Any], outcome: _Outcome) -> None:
        try:
            outcome.put((job(), None))
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
            outcome.put((None, error))
        finally:
            self.is_free = True


class _Own(threading.local):
    job: Callable[[], Any] | None = None
    outcome: _Outcome | None = None


_own = _Own()
_spares: dict[int, _Spare] = {}
"""By process, since a thread does not survive a fork."""


def meanwhile(embed: Callable[[], A], job: Callable[[], B]) -> tuple[A, B]:
    """The results of both. `job` runs while `embed` waits for a model, or else after it."""
    _own.job = job
    try:
        embedded = embed()
    finally:
        outcome, _own.job, _own.outcome = _own.outcome, None, None
        result, error = outcome.get() if outcome else (None, None)  # No job outlasts its call.
    if outcome is None:
        return embedded, job()
    if error:
        raise error
    return embedded, cast(B, result)


def about_to_wait() -> None:
    """For an embedder to call last of all. A job that began earlier would take the lock, and delay the model.

    If the spare thread is busy, the cores are too, and the job is left to its caller.
    """
    if (job := _own.job) is None:
        return
    _own.job = None
    try:
        spare = _spares.get(os.getpid()) or _spares.setdefault(os.getpid(), _Spare())
    except RuntimeError:  # no thread can be started, as while the interpreter exits
        return
    outcome: _Outcome = SimpleQueue()
    with spare.claiming:
        if spare.is_free:  # No call comes before `put`, so an interrupt cannot part these three steps.
            spare.is_free = False
            _own.outcome = outcome
            spare.jobs.put((job, outcome))
