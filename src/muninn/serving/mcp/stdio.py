"""`muninn mcp`: one client, on the standard streams. The store opens behind the handshake."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol, TypeVar

from mcp.server.stdio import stdio_server

from muninn.model.errors import MuninnError
from muninn.operations.faults import describe
from muninn.serving.errors import Overloaded
from muninn.serving.mcp.reach import TEAM, Reach
from muninn.serving.mcp.server import create_server

if TYPE_CHECKING:
    from muninn.api.memory import Memory

T = TypeVar("T")

PATIENCE = 45.0
"""How long a call waits for the start-up, in seconds. Clients commonly give up at 60."""
_THREADS = 4

_log = logging.getLogger("muninn.mcp")


class _StillStarting(Overloaded):
    retry_after = 15.0


class Guest(Protocol):
    """Something else that this process serves from the same memory, while it lives."""

    def start(self, memory: Memory) -> None:
        """The store is open, and the model is loaded."""

    def close(self) -> None: ...


class LazyAccess:
    """A store that fails to open is tried again at each call, so mending it needs no restart."""

    def __init__(self, open_memory: Callable[[], Memory], reach: Reach, guest: Guest | None = None) -> None:
        self.reach = reach
        self._guest = guest
        self._open_memory = open_memory
        self._memory: Memory | None = None
        self._opening = threading.Lock()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="muninn-mcp")
        self._warm = asyncio.Event()

    def start(self) -> None:
        threading.Thread(target=self._warm_up, args=(asyncio.get_running_loop(),), daemon=True).start()

    async def run(self, route: str, job: Callable[[Memory], T]) -> T:
        if self.is_starting:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._warm.wait(), PATIENCE)
        if self.is_starting:
            raise _StillStarting(
                "Memory is still starting: the first time, it downloads a model. Nothing was done."
            )
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, lambda: job(self._opened())
            )
        except Exception as error:
            if not isinstance(error, MuninnError):
                _log.error("%s failed: %s", route, describe(error))
            raise

    @property
    def is_starting(self) -> bool:
        return not self._warm.is_set()

    def close(self) -> None:
        """Finish the calls that have begun. While it starts there are none, and nothing to save."""
        if self._guest:
            self._guest.close()
        self._threads.shutdown(cancel_futures=True)
        if self._memory and not self.is_starting:
            self._memory.close()

    def _opened(self) -> Memory:
        with self._opening:
            if self._memory is None:
                self._memory = self._open_memory()
            return self._memory

    def _warm_up(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            from muninn.serving.services import load_model  # `initialize` does not wait for the import

            load_model(memory := self._opened())
            place = self.reach.place(memory, TEAM if self.reach.people else None)
            # It builds the index, and has no hit to count as read.
            place.memory.recall(
                "start", min_score=sys.float_info.max, include_workspace=place.include_workspace
            )
            if self._guest:
                self._guest.start(memory)
        except Exception as error:  # noqa: BLE001 - the edge of a job; each call will meet the error itself
            _log.error("%s", describe(error))
        with suppress(RuntimeError):  # The client has gone, and the loop with it.
            loop.call_soon_threadsafe(self._warm.set)


def serve(
    open_memory: Callable[[], Memory], reach: Reach, guest: Guest | None = None, *, briefed: bool = False
) -> None:
    """Serve until the client closes the standard input, or a signal comes."""
    asyncio.run(_serve(LazyAccess(open_memory, reach, guest), briefed))


async def _serve(access: LazyAccess, briefed: bool) -> None:
    server = create_server(lambda _: access, briefed=briefed)
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows
            asyncio.get_running_loop().add_signal_handler(number, _leave, access)
    try:
        async with stdio_server() as (incoming, outgoing):
            access.start()  # Only from here on does whatever a library prints go to stderr.
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* BrokenPipeError:
        pass
    if access.is_starting:
        _leave(access)
    access.close()


def _leave(access: LazyAccess) -> None:
    """A normal exit would wait for the thread that reads the standard input, or for a download."""
    access.close()
    os._exit(0)
