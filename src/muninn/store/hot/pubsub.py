"""Messages between nodes, by pub/sub. They only save time, since a node that misses one finds out from the store."""

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

from muninn.store.hot.redis_link import COOLDOWN, RedisLink, digest
from muninn.store.hot.tier import HotTierDown

_log = logging.getLogger("muninn")

_GATHER = 0.005
"""The least seconds between two announcements of changes. A lone change is announced at once."""
_SILENCE = 10
"""After so many quiet seconds a listener pings, and after as many again it connects anew."""


class PubSub:
    def __init__(self, link: RedisLink, client: Any) -> None:
        self._link, self._client = link, client
        self._changes, self._erasures = link.key("changes"), link.key("erasures")
        self._work: dict[str, Callable[[], None]] = {}
        self._start_afresh()
        _OPEN.add(self)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._closed, self._has_changed = threading.Event(), threading.Event()
        self._changed: set[str] = set()
        self._watchers: dict[str, set[Callable[[], object]]] = {}
        self._node = os.urandom(8).hex()
        work, self._work = self._work, {}
        for name, target in work.items():
            self._keep_running(name, target)

    def announce_change(self, tenant: str) -> None:
        self._changed.add(tenant)
        self._has_changed.set()
        self._keep_running("announcer", self._announce)

    def announce_erasure(self, spaces: Collection[int]) -> None:
        self._publish(self._erasures, [self._node, *map(str, spaces)])

    def listen(self, on_erasure: Callable[[list[int]], None], on_connect: Callable[[], None]) -> None:
        def hear(words: list[str]) -> None:
            if words[0] != self._node:
                on_erasure([int(space) for space in words[1:]])

        self._link.on_return = on_connect  # a Redis that only hung has kept its connections
        self._keep_running("erasures", lambda: self._follow(self._erasures, hear, on_connect))

    @contextmanager
    def watching(self, tenant: str, wake: Callable[[], object]) -> Iterator[None]:
        name = digest(tenant)
        with self._lock:
            self._watchers.setdefault(name, set()).add(wake)
        # Only a node that has had a subscriber pays for hearing of every write.
        self._keep_running("changes", lambda: self._follow(self._changes, self._wake, self._wake_all))
        try:
            yield
        finally:  # without the lock, since the collector may close a subscriber on any thread
            self._watchers.get(name, set()).discard(wake)

    def close(self) -> None:
        _OPEN.discard(self)
        self._closed.set()
        self._has_changed.set()
        self._publish_changes()

    def _keep_running(self, name: str, target: Callable[[], None]) -> None:
        if name not in self._work and self._work.setdefault(name, target) is target:
            threading.Thread(target=target, name=f"muninn-{name}", daemon=True).start()

    def _announce(self) -> None:
        while self._has_changed.wait() and not self._closed.is_set():
            self._has_changed.clear()
            self._publish_changes()
            if self._closed.wait(_GATHER):
                return

    def _publish_changes(self) -> None:
        if changed := self._changed.copy():
            self._changed -= changed
            self._publish(self._changes, [digest(tenant) for tenant in changed])

    def _publish(self, channel: str, words: list[str]) -> None:
        with suppress(HotTierDown), self._link.trying(), self._unless_closed():
            self._client.publish(channel, " ".join(words))

    @contextmanager
    def _unless_closed(self) -> Iterator[None]:
        """Ignore an error after `close`, which cuts the connections of any thread that is using one."""
        try:
            yield
        except Exception:
            if not self._closed.is_set():
                raise

    def _wake(self, names: list[str]) -> None:
        for name in names:
            for wake in list(self._watchers.get(name, ())):
                with suppress(RuntimeError):  # its event loop has closed
                    wake()

    def _wake_all(self) -> None:
        self._wake(list(self._watchers))

    def _follow(
        self, channel: str, hear: Callable[[list[str]], None], on_connect: Callable[[], None]
    ) -> None:
        while not self._closed.is_set():
            # A client of its own, which only this thread closes.
            with (
                suppress(redis.RedisError, OSError),
                self._link.connect() as client,
                client.pubsub() as heard,
            ):
                client.ping()  # unlike subscribing, it fails while Redis loads its data
                heard.subscribe(channel)
                for message in self._messages(heard):
                    try:
                        if message["type"] == "subscribe":
                            self._link.mark_up()
                            on_connect()
                        elif message["type"] == "message":
                            hear(message["data"].decode().split())
                    except Exception as error:  # noqa: BLE001 - the edge of a job
                        if not self._closed.is_set():
                            _log.warning(
                                "A message from another node was not acted on: %s", type(error).__name__
                            )
            self._closed.wait(COOLDOWN)

    def _messages(self, heard: Any) -> Iterator[dict[str, Any]]:
        """Yield messages until this is closed, or the connection seems dead."""
        last, pinged = time.monotonic(), False
        while not self._closed.is_set() and (quiet := time.monotonic() - last) < 2 * _SILENCE:
            if quiet > _SILENCE and not pinged:
                heard.ping()
                pinged = True
            if (message := heard.get_message(timeout=1)) and not self._closed.is_set():
                yield message
                last, pinged = time.monotonic(), False


def _after_fork() -> None:
    for news in list(_OPEN):
        news._start_afresh()


_OPEN: weakref.WeakSet[PubSub] = weakref.WeakSet()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
