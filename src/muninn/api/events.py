"""Following the feed of changes, from a thread or from an event loop."""

import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, overload

from muninn.api.handle import Awaited, Blocking, Handle, Method, Mode
from muninn.model.audit import Event, Events
from muninn.operations.oversight import events

LEAST_PAUSE = 0.01
"""The seconds between two looks at a feed, however many changes there are that its subscriber may not see."""


class EventFeed(Handle[Mode]):
    """`memory.events`: what changes, as it happens."""

    cursor = Method(events.cursor)
    read = Method(events.read)

    @overload
    def subscribe(
        self: "EventFeed[Blocking]", cursor: str | None = None, *, timeout: float | None = None
    ) -> Iterator[Event]: ...
    @overload
    def subscribe(
        self: "EventFeed[Awaited]", cursor: str | None = None, *, timeout: float | None = None
    ) -> AsyncIterator[Event]: ...
    def subscribe(self, cursor: str | None = None, *, timeout: float | None = None) -> Any:
        """Each event after `cursor`, from any process. With no cursor, each from this call on.

        It waits for the next for ever, or ends after `timeout` seconds without one.
        """
        # Taken now and not at the first step, so that nothing between the two is missed.
        start = self._transport.run(events.cursor, self._caller, (), {}) if cursor is None else cursor
        follower = _Follower(self, start, timeout)
        return self._follow_awaited(follower) if self._mode is Awaited else self._follow(follower)

    def _follow(self, follower: "_Follower") -> Iterator[Event]:
        changed = threading.Event()
        with watching(self, changed.set):
            while (step := follower.step()) is not None:
                yield from step.events
                if not (step.more or step.events):
                    time.sleep(LEAST_PAUSE)
                    changed.wait(self._transport.poll_pause - LEAST_PAUSE)
                changed.clear()

    async def _follow_awaited(self, follower: "_Follower") -> AsyncIterator[Event]:
        import asyncio

        changed = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
        with watching(self, wake):
            while (step := await self._on_a_thread(follower.step)) is not None:
                for event in step.events:
                    yield event
                if not (step.more or step.events):
                    await asyncio.sleep(LEAST_PAUSE)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._transport.poll_pause - LEAST_PAUSE):
                            await changed.wait()
                changed.clear()


def watching(feed: Handle[Any], wake: Callable[[], object]) -> AbstractContextManager[None]:
    """Meanwhile `wake` is called when the feed may have grown, if the store is opened directly and has Redis."""
    runtime = getattr(feed._transport, "runtime", None)
    return runtime.hot.watching(feed._caller.tenant, wake) if runtime else nullcontext()


class _Follower:
    def __init__(self, handle: Handle[Any], cursor: str, timeout: float | None) -> None:
        self._handle = handle
        self._cursor = cursor
        self._timeout = float("inf") if timeout is None else timeout
        self._quiet_since: float | None = None

    def step(self) -> Events | None:
        """None when the time is up."""
        step: Events = self._handle._transport.run(events.read, self._handle._caller, (self._cursor,), {})
        self._cursor, now = step.cursor, time.monotonic()
        if step.events:
            self._quiet_since = None
            return step
        self._quiet_since = self._quiet_since or now
        return step if step.more or now - self._quiet_since < self._timeout else None
