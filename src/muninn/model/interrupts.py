"""Locks that an interrupt cannot leave held.

Python runs a signal handler, and so raises `KeyboardInterrupt`, at the start of any function, after any call and at
the end of any loop. That includes the Python code inside `threading.Condition`, `Semaphore` and `Event`, and the gap
between `acquire()` and `try`. Code that a user's thread runs therefore uses only `with` on a plain `threading.Lock`,
or this module, which takes and gives back inside single calls to C.
"""

import threading
from _thread import LockType
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import wraps
from operator import methodcaller
from queue import SimpleQueue
from traceback import walk_tb
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def _holding(taking: Iterable[T], give_back: Callable[[T], object]) -> Iterator[list[T]]:
    """Hold what `taking` yields during the block.

    It is a lazy iterator, and both it and `give_back` must be built-ins.
    """
    held: list[T] = []
    giving_back = map(give_back, held)
    try:
        held.extend(taking)
        yield held
    finally:
        list(giving_back)


def locked(locks: list[LockType], *, wait: bool = True) -> AbstractContextManager[list[LockType]]:
    """Hold the locks, taken in their order. Without `wait`, it holds and yields only those that were free."""
    return _holding(filter(methodcaller("acquire", wait), locks), LockType.release)


class SafeSemaphore:
    """A counting semaphore that an interrupt cannot leave held."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._free: SimpleQueue[int] = SimpleQueue()
        for permit in range(count):
            self._free.put(permit)

    def taken(self, count: int = 1, timeout: float | None = None) -> AbstractContextManager[list[int]]:
        """Hold `count` permits. Entering raises `queue.Empty` if none comes free within `timeout` seconds."""
        return _holding(map(self._free.get, [True] * count, [timeout] * count), self._free.put)


class Alarm:
    """Any thread may ring it, to wake the one thread that waits for it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Make it silent, as a forked child must before it waits."""
        self._silence = threading.Lock()
        self._silence.acquire()

    def ring(self) -> None:
        with suppress(RuntimeError):  # It is ringing already.
            self._silence.release()

    def wait(self, seconds: float) -> bool:
        """Whether it has rung since the last wait, or rings within `seconds`."""
        return self._silence.acquire(timeout=max(0, seconds))


def interruptible(function: Callable[P, T]) -> Callable[P, T]:
    """For the outermost function of a call: finish the `@contextmanager` blocks that an interrupt left open.

    An interrupt inside `contextlib` leaves the generator suspended, with all that it holds, for as long as the
    traceback refers to it. A shell or a notebook keeps the last traceback. Clearing those frames closes the generator.
    """

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            _clear_context_frames(error)
            raise

    return guarded


def _clear_context_frames(error: BaseException | None) -> None:
    while error is not None:
        for frame, _ in walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") == "contextlib":
                with suppress(RuntimeError):  # The frame belongs to the caller, and is still running.
                    frame.clear()
        error = error.__context__
