"""How a handle reaches the operations."""

import atexit
import gc
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Protocol

from muninn.config import default_store_url, load_settings
from muninn.inference.llm import LlmFunction
from muninn.model.access import DEFAULT_NAME, Caller
from muninn.model.errors import InvalidInput
from muninn.model.interrupts import interruptible
from muninn.operations.call import Call
from muninn.operations.declaration import Operation
from muninn.operations.runtime import Runtime
from muninn.operations.scheduling.background import Background

_OF_A_CLIENT = ("url", "api_key", "client", "log_level")


class Transport(Protocol):
    default_name: str
    """Of the tenant and the agent, for a caller that names none."""
    poll_pause: float
    """The seconds between two looks at a quiet event feed."""

    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any: ...

    def admit(self, caller: Caller) -> None:
        """Raise now if every call of this caller would fail for who it claims to be."""

    @property
    def threads(self) -> Executor:
        """Where awaited calls run."""

    def close(self) -> None: ...


class LocalTransport:
    """Runs operations in this process."""

    default_name = DEFAULT_NAME
    poll_pause = 0.05

    def __init__(self, runtime: Runtime, *, background: bool) -> None:
        self.runtime = runtime
        runtime.trail.timed = background
        worker = Background(runtime) if background else None
        self._finalizer = closer(self, partial(_shut_down, runtime, worker))

    @interruptible
    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any:
        close_put_off()
        return operation(Call(self.runtime, caller), *args, **kwargs)

    @interruptible
    def admit(self, caller: Caller) -> None:
        Call(self.runtime, caller).identifier  # noqa: B018 - parsing it is the check

    @cached_property
    def threads(self) -> Executor:
        return ThreadPoolExecutor(self.runtime.settings.storage.pool_size, thread_name_prefix="muninn")

    @interruptible
    def close(self) -> None:
        self._finalizer()


def _shut_down(runtime: Runtime, worker: Background | None) -> None:
    if worker:
        worker.stop()
    runtime.close()


def connect(
    url: str | os.PathLike[str] | None,
    *,
    api_key: str | None,
    config: Any,
    background: bool,
    llm: LlmFunction | None = None,
) -> Transport:
    settings = load_settings(config)
    if not isinstance(url, str | os.PathLike | None):
        raise InvalidInput(f"The store must be a path or a URL, not a {type(url).__name__}.")
    target = default_store_url(settings) if url is None else os.fspath(url)
    if not is_server(target):
        if api_key is not None:
            raise InvalidInput("api_key is for a Muninn server. A store that you open directly needs none.")
        return LocalTransport(Runtime(target, settings, llm), background=background)

    from muninn.api.remote import RemoteTransport

    given = [*(config if isinstance(config, Mapping) else ()), *(["llm"] if llm else ())]
    if unheeded := [name for name in given if not name.lower().startswith(_OF_A_CLIENT)]:
        raise InvalidInput(
            f"{unheeded[0]} would have no effect: a server goes by its own settings. Set it there, "
            "or for one tenant with admin.configure()."
        )
    if api_key is None and settings.api_key:
        api_key = settings.api_key.get_secret_value()
    return RemoteTransport(target, api_key, settings.client)


def is_server(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


# Python's cycle collector runs in the middle of any code, such as a write to the same file. Closing a dropped store
# then would wait for locks that its own thread holds, so that is put off until the next call, or the exit.
_put_off: deque[Callable[[], None]] = deque()
_collecting: set[int] = set()
"""The thread that the collector runs in, while it does."""


def closer(owner: object, close: Callable[[], None]) -> Callable[[], None]:
    """Calls `close` once: when it is called, when `owner` is dropped, or at exit. `close` must not hold `owner`."""
    return weakref.finalize(owner, _close_or_put_off, close)


def close_put_off() -> None:
    """Close the stores whose closing was put off. Call it with no lock held."""
    while _put_off:
        with suppress(IndexError):  # another thread took the last
            _put_off.popleft()()


def _close_or_put_off(close: Callable[[], None]) -> None:
    if threading.get_ident() in _collecting:
        _put_off.append(close)
    else:
        close()


def _follow_collector(phase: str, _: object) -> None:
    _collecting.clear()
    if phase == "start":
        _collecting.add(threading.get_ident())


gc.callbacks.append(_follow_collector)
atexit.register(close_put_off)
