"""Following the event feed through the gateway, for the surfaces that stream it."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from muninn.api.events import LEAST_PAUSE, EventFeed, watching
from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.model.audit import Event
from muninn.model.errors import RateLimited, Unavailable
from muninn.serving.errors import failure
from muninn.serving.gateway import Credentials, Gateway

T = TypeVar("T")

_PAUSE = 0.1
"""Seconds between two polls of a quiet feed. It bounds an event's delay where no Redis announces changes."""
_HEARTBEAT = 15
"""Proxies close a connection that is silent for long."""


class Step(NamedTuple, Generic[T]):
    events: list[T]
    cursor: str
    more: bool = False


async def follow(
    gateway: Gateway,
    credentials: Credentials,
    source: Callable[[Memory], tuple[EventFeed[Blocking], str | None]],
    render: Callable[[Event, str], T],
) -> AsyncGenerator[Step[T], None]:
    """The first step, each that has events, and one now and then as a heartbeat, until the server drains.

    `source` gives the feed and where to start: after a cursor, at the beginning for "", or now for None. `render`
    is given each event and its tenant. Both run on a thread. A revoked key raises at the next step; a limit or an
    outage only delays an open stream.
    """

    feeds: list[EventFeed[Blocking]] = []

    def read(cursor: str | None, memory: Memory) -> Step[T]:
        feed, start = source(memory)
        feeds[:] = [feed]
        if (cursor := cursor or start) is None:
            return Step([], feed.cursor())
        page = feed.read(cursor or None)
        return Step([render(event, feed._caller.tenant) for event in page.events], page.cursor, page.more)

    last = await gateway.run(credentials, partial(read, None))
    yield last
    spoke, rest, pause, changed = time.monotonic(), 0.0, 0.0, asyncio.Event()
    wake = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
    with watching(feeds[0], wake):
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(rest):
                    await gateway.draining.wait()
                    return
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await changed.wait()
            changed.clear()
            try:
                last = await gateway.run(credentials, partial(read, last.cursor), poll=True)
                rest, pause = (0, 0) if last.more else (LEAST_PAUSE, _PAUSE - LEAST_PAUSE)
            except (RateLimited, Unavailable) as error:
                last, rest, pause = Step([], last.cursor), min(failure(error).retry_after or 1, _HEARTBEAT), 0
            if last.events or time.monotonic() - spoke > _HEARTBEAT:
                yield last
                spoke = time.monotonic()
