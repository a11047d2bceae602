"""The way to Redis: short timeouts, no retries, and no waiting for a server that has just failed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from importlib.resources import files
from typing import Any

import redis

from muninn.model.breaker import CircuitBreaker
from muninn.model.errors import InvalidInput
from muninn.model.settings import RedisSettings
from muninn.store.hot.tier import HotTierDown

_log = logging.getLogger("muninn")

COOLDOWN = 1.0
"""The seconds between two trials of a server that does not answer."""


def source_of(script: str) -> str:
    return files(__package__).joinpath(f"{script}.lua").read_text()


def digest(*parts: object, key: bytes = b"") -> str:
    return blake2b("\0".join(map(str, parts)).encode(), digest_size=16, key=key).hexdigest()


class RedisLink:
    def __init__(self, settings: RedisSettings) -> None:
        self.settings = settings
        self.breaker = CircuitBreaker(1, COOLDOWN, probe=self._probe)
        self._is_closed = False
        self.on_return: Callable[[], None] = lambda: None
        self.on_demotion: Callable[[], None] = lambda: None
        """Called to drop the connections. After a failover they lead to a replica, and new ones lead to the primary."""

    def connect(self, kind: Any = redis.Redis) -> Any:
        """A blocking or an asyncio client, as `kind` says. It opens no connection yet."""
        timeout = self.settings.timeout
        try:
            # Its pool retries nothing. A command that timed out may yet run, so it must not be sent again.
            client = kind.from_url(
                self.settings.url,
                socket_timeout=timeout,
                socket_connect_timeout=timeout,
                max_connections=10_000,
                protocol=2,
            )
            pool = client.connection_pool
            pool.connection_class(**pool.connection_kwargs)
        except (TypeError, ValueError, redis.RedisError):  # its message may quote the address
            raise InvalidInput("redis.url: an option after the ? is unknown, or has a bad value.") from None
        return client

    def key(self, kind: str, *parts: object) -> str:
        return f"{self.settings.prefix}:{kind}:{digest(*parts)}"

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Wrap each use of Redis. After a failure, uses fail at once until the breaker's probe gets an answer."""
        if not self.breaker.allows():
            raise _down(self.breaker.cause)
        try:
            yield
        except redis.ResponseError as error:  # it is up, and a deletion may work where this did not
            if isinstance(error, redis.ReadOnlyError) or "READONLY" in str(
                error
            ):  # as 6.2 tells it of a script
                self.on_demotion()
            raise _down(f"refused a command ({_cause_of_refusal(error)})") from None
        except (redis.RedisError, OSError) as error:
            cause = self._cause(error)
            if self.breaker.failed(cause) and not self._is_closed:
                _log.warning("Redis %s. Until it is back, there is no working memory.", cause)
            raise _down(cause) from None

    def mark_up(self) -> None:
        if self.breaker.succeeded():
            _log.warning("Redis is back.")

    def close(self) -> None:
        """Whoever got a client from `connect` closes that client."""
        self._is_closed = True
        self.breaker.stop_probing()

    def _probe(self) -> None:
        with suppress(redis.RedisError, OSError), self.connect() as client:
            client.ping()
            self.mark_up()
            self.on_return()

    def _cause(self, error: Exception) -> str:
        """Why Redis is out of reach. A server's clients read this text, so it names no address."""
        if isinstance(error, redis.AuthenticationError):
            return "did not accept the user and password in redis.url"
        if isinstance(error, redis.TimeoutError | TimeoutError):
            return f"did not answer in {self.settings.timeout:g} s (redis.timeout)"
        if isinstance(error, redis.BusyLoadingError):
            return "is still loading its data"
        return "cannot be reached"


def _cause_of_refusal(error: redis.ResponseError) -> str:
    return f"{type(error).__name__}: {str(error).partition(' script: ')[0][:200]}"


def _down(cause: str) -> HotTierDown:
    return HotTierDown(
        f"Working memory is unavailable, because Redis {cause}. Other memories are not affected."
    )
