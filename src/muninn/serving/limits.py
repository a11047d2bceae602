"""The limits on requests: their size, which a surface checks before it parses anything, and their rate."""

import mmap
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, Protocol

from muninn.model.keys import ApiKey
from muninn.model.settings import ServerSettings
from muninn.serving.errors import Overloaded, TooLarge

_SMALL_BODY = 1 << 16
"""Bodies up to this many bytes are not counted, since the limit on waiting requests already bounds their memory."""
_BODIES_A_TENANT, _BODIES_IN_ALL = 4, 8
"""In units of the largest body. One tenant can take only half of the room, so it cannot shut the others out."""

Room = Callable[[int], None]
"""Call it with a body's declared length, and again as the body arrives. It raises if that cannot be held."""


class Bodies:
    """The bytes of the large requests that one worker holds. Use it from the event loop."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()

    @contextmanager
    def room(self, key: ApiKey, settings: ServerSettings) -> Iterator[Room]:
        """For one request, until it has been answered."""
        held, owner, own = self._held, key.tenant or key.id, 0

        def grow_to(size: int) -> None:
            nonlocal own
            check_size(size, settings)
            if size <= max(own, _SMALL_BODY):
                return
            more, largest = size - own, settings.max_body_bytes
            if (
                held[owner] + more > _BODIES_A_TENANT * largest
                or held.total() + more > _BODIES_IN_ALL * largest
            ):
                raise Overloaded(
                    "The server holds too many large requests to start this one. Try again shortly."
                )
            held[owner] += more
            own = size

        try:
            yield grow_to
        finally:
            if own:
                held -= Counter({owner: own})


def check_size(size: int, settings: ServerSettings) -> None:
    if size > settings.max_body_bytes:
        raise TooLarge(
            f"The request is over the limit of {settings.max_body_bytes:,} bytes (server.max_body_bytes). "
            "Send it in parts."
        )


_SLOTS = 1 << 17
"""The buckets in the shared hash table, which takes 2 MB. That is more than the keys that are in use at once."""
_PROBES = 16
"""How many neighbouring slots a bucket may be in. It bounds the work for each request."""
_BYTES = 16 * (_SLOTS + _PROBES)


class Limit(NamedTuple):
    name: str
    rate: float
    """Requests a second."""
    burst: float
    """How many seconds' worth may come at once."""


class Refusal(NamedTuple):
    limit: Limit
    wait: float


class Buckets(Protocol):
    """Counts requests by the generic cell rate algorithm: a bucket is the time at which it will be empty again."""

    async def take(self, limits: Sequence[Limit]) -> Refusal | None:
        """Count one request against all these limits, or against none if one of them has no room."""

    async def close(self) -> None: ...


class HostBuckets:
    """Buckets in memory that the workers of one server share, through a file. Without one, this process's own.

    There is no lock, which would stall an event loop: two workers that count in the same microsecond count once.
    """

    def __init__(self, file: Path | None = None) -> None:
        if file is None:
            shared = mmap.mmap(-1, _BYTES)
        else:
            with file.open("a+b") as opened:
                opened.truncate(_BYTES)
                shared = mmap.mmap(opened.fileno(), _BYTES)
        self._owners = memoryview(shared)[: _BYTES // 2].cast("Q")
        self._paid_at = memoryview(shared)[_BYTES // 2 :].cast("d")

    async def take(self, limits: Sequence[Limit]) -> Refusal | None:
        now, taken = time.monotonic(), []
        for limit in limits:
            slot, cost = self._slot(limit, now), 1 / limit.rate
            paid_at = max(self._paid_at[slot], now)
            if (wait := paid_at - now - max(0, limit.burst - cost)) > 1e-6:
                return Refusal(limit, wait)
            taken.append((slot, paid_at + cost))
        for slot, paid_at in taken:
            self._paid_at[slot] = paid_at
        return None

    async def close(self) -> None:
        pass

    def _slot(self, limit: Limit, now: float) -> int:
        """Find the bucket's slot, or else take the nearby one that has been idle longest. A new rate starts a new
        bucket.
        """
        owner = _number_of(limit)
        nearby = range(owner % _SLOTS, owner % _SLOTS + _PROBES)
        for slot in nearby:
            if self._owners[slot] == owner:
                return slot
        slot = min(nearby, key=self._paid_at.__getitem__)
        self._owners[slot], self._paid_at[slot] = owner, now
        return slot


@lru_cache(maxsize=4096)
def _number_of(limit: Limit) -> int:
    return int.from_bytes(blake2b(f"{limit.rate} {limit.name}".encode(), digest_size=8).digest())
