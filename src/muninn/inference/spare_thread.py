"""A spare thread that runs a model, so that its caller can do other work meanwhile.

`concurrent.futures` does not serve here: its threads do not survive a fork, and Ctrl-C can wedge its locks.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar, cast

T = TypeVar("T")

_Replies = SimpleQueue[tuple[Any, BaseException | None]]


class _Spare:
    def __init__(self) -> None:
        self.is_free = True
        self.claiming = threading.Lock()
        self.jobs: SimpleQueue[tuple[Callable[[], Any], _Replies]] = SimpleQueue()
        threading.Thread(target=self._serve, name="muninn-spare", daemon=True).start()

    def _serve(self) -> None:
        while True:
            self._run(*self.jobs.get())

    def _run(self, job: Callable[[], Any], replies: _Replies) -> None:
        """It replies once when it begins, and once with the outcome."""
        replies.put((None, None))
        try:
            replies.put((job(), None))
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
            replies.put((None, error))
        finally:
            self.is_free = True


_spares: dict[int, _Spare] = {}
"""By process, since a thread does not survive a fork."""


def start(job: Callable[[], T]) -> Callable[[], T]:
    """Begin `job` on the spare thread, and return a function that waits for its result.

    If that thread is busy, the cores are too, so the function that is returned runs the job itself.
    """
    try:
        spare = _spares.get(os.getpid()) or _spares.setdefault(os.getpid(), _Spare())
    except RuntimeError:  # No thread can be started, as while the interpreter exits.
        return job
    replies: _Replies = SimpleQueue()
    with spare.claiming:
        if not spare.is_free:
            return job
        # No call comes between these two steps, so an interrupt cannot part them.
        spare.is_free = False
        spare.jobs.put((job, replies))
    # Waiting hands over the interpreter's lock. The job keeps it until its model runs, and then this thread goes on.
    replies.get()

    def result() -> T:
        value, error = replies.get()
        if error:
            raise error
        return cast(T, value)

    return result
