"""The one way from a network surface to the operations."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal, TypeVar

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model.access import DEFAULT_NAME
from muninn.model.errors import InvalidInput, RateLimited, Unauthenticated
from muninn.model.inputs import checked_name
from muninn.model.keys import SECRET, ApiKey, hashed
from muninn.model.records import Frozen
from muninn.model.settings import Settings
from muninn.operations.faults import describe
from muninn.serving.access import Credentials, KeyedTransport, presented_key
from muninn.serving.errors import Overloaded, TimedOut, failure
from muninn.serving.limits import Bodies, Buckets, HostBuckets, Limit
from muninn.serving.logs import REQUEST_ID, fields, log, request_id
from muninn.serving.pool import UNAUTHENTICATED, FairPool
from muninn.store.tables import keys, tenants

if TYPE_CHECKING:
    from muninn.serving.metrics import Metrics
    from muninn.serving.traces import Traces

__all__ = ["Credentials", "Gateway", "Health", "presented_key", "request_id"]

T = TypeVar("T")

_KNOWN_KEYS = 100_000
"""The cache of keys is emptied at this size, which bounds its memory and is far above the keys in use at once."""
_REFUSAL_PAUSE = 0.1
"""Seconds before a refused client gets its answer. One that retries at once would otherwise occupy the loop."""
_CHECK_TIMEOUT = 2.0
"""Seconds that the store has to answer a readiness check, so that a probe gets a 503 and does not hang."""
_NOTED = "_noted_by_gateway"
_NOT_ACCEPTED = "This API key is unknown or was revoked. An admin makes one with `muninn keys create`."


class Health(Frozen):
    status: Literal["ok", "unavailable", "draining"]
    version: str
    uptime_seconds: int

    @property
    def ready(self) -> bool:
        return self.status == "ok"


@dataclass(slots=True)
class _Request:
    credentials: Credentials
    id: str
    arrived: float
    key: ApiKey | None = None
    tenant: str | None = None
    started: float | None = None


class Gateway:
    """Authenticates, limits, schedules and records. Use it from one event loop."""

    is_metered = True
    """Whether requests are counted, which needs the `server` extra."""

    def __init__(self, memory: Memory, settings: Settings, buckets: Buckets | None = None) -> None:
        """`memory` is the store, opened directly."""
        if not isinstance(memory._transport, LocalTransport):
            raise InvalidInput("A server needs a store of its own: a file or a postgresql:// URL.")
        self._local = memory._transport
        self.settings = settings
        """Read it for each request, since a reload replaces it."""
        self.version = version("muninn-memory")
        self.draining = asyncio.Event()
        """Set when the server begins to stop. An open-ended stream must then end."""
        self.pool = FairPool(settings.server)
        self.bodies = Bodies()
        self._buckets = buckets or HostBuckets()
        self._known: dict[bytes, KeyedTransport] = {}
        self._born = time.monotonic()
        self._check: asyncio.Future[bool] | None = None
        self._traces: Traces | None = None
        if settings.server.otlp_endpoint:
            from muninn.serving import traces  # only a server that traces pays for the import

            self._traces = traces.Traces(settings.server.otlp_endpoint, self.version)

    @cached_property
    def meters(self) -> "Metrics":
        from muninn.serving.metrics import Metrics

        return Metrics()

    async def run(self, credentials: Credentials, job: Callable[[Memory], T], *, poll: bool = False) -> T:
        """Run `job` on a thread, with a handle that is bound to the key. Parse and serialise inside it.

        A stream calls this for each of its steps, so that it ends when its key is revoked. Each after the first is
        a `poll`. Polls have rate limits apart from requests', and only their failures are recorded.
        """
        request = _Request(credentials, request_id(credentials.request_id), time.perf_counter())
        try:
            result = await self._run(request, job, " polls" if poll else "")
        except BaseException as error:
            self._record(request, error)
            if isinstance(error, RateLimited | Overloaded):
                await asyncio.sleep(min(error.retry_after, _REFUSAL_PAUSE))
            raise
        if not poll:
            self._record(request, None)
        return result

    async def recognise(self, credentials: Credentials) -> ApiKey:
        """Look up the request's key, which a surface does before it reads a body. Only `run` is sure to see a
        revocation.
        """
        try:
            return (await self._identify(credentials.key))[1].key
        except Exception as error:
            self.note_failure(credentials, error)
            raise

    def note_failure(self, credentials: Credentials, error: Exception) -> None:
        """Count and log an error that a surface met on its own. One from `run` is not counted twice."""
        if not hasattr(error, _NOTED):
            self._record(
                _Request(credentials, request_id(credentials.request_id), time.perf_counter()), error
            )

    def liveness(self) -> Health:
        return self._health("ok")

    async def health(self) -> Health:
        """Readiness: whether the store answers now. It needs no key, and does not queue behind requests."""
        if self.draining.is_set():
            return self._health("draining")
        if self._check is None or self._check.done():  # however many ask, one thread waits for the store
            self._check = asyncio.ensure_future(asyncio.to_thread(self._store_answers))
        done, _ = await asyncio.wait([self._check], timeout=_CHECK_TIMEOUT)
        is_up = any(check.result() for check in done)
        self.meters.store_up.set(is_up)
        return self._health("ok" if is_up else "unavailable")

    async def metrics(self) -> tuple[bytes, str]:
        """All workers' metrics for Prometheus, and their content type."""
        from muninn.serving.metrics import CONTENT_TYPE

        return await asyncio.to_thread(self.meters.render), CONTENT_TYPE

    def close(self) -> None:
        """The store stays open."""
        self.pool.close()
        if self._traces:
            self._traces.close()

    async def _run(self, request: _Request, job: Callable[[Memory], T], bucket: str) -> T:
        credentials, server = request.credentials, self.settings.server
        hash, keyed = await self._identify(credentials.key)
        request.key = key = keyed.key
        named = DEFAULT_NAME if credentials.tenant is None else checked_name("tenant", credentials.tenant)
        request.tenant = tenant = key.tenant or named
        limits = [Limit(f"key {key.id}{bucket}", server.key_rate, server.burst)]
        if key.tenant:  # an operator must be able to revoke the key that is using up a tenant's rate
            limits.append(
                Limit(f"tenant {tenant} {keyed.tenant_since}{bucket}", server.tenant_rate, server.burst)
            )
        if refusal := await self._buckets.take(limits):
            whose = refusal.limit.name.partition(" ")[0]
            raise RateLimited(
                f"This {whose} is over its limit of {refusal.limit.rate:g} requests a second (server.{whose}_rate). "
                "Slow down, or send memories in batches.",
                refusal.wait,
            )

        def on_a_thread() -> T:
            request.started = time.perf_counter()
            REQUEST_ID.set(request.id)
            self._confirm(key, hash)
            return job(keyed.handle(credentials.tenant, credentials.agent))

        return await self.pool.run(key.tenant or key.id, on_a_thread, server.request_timeout)

    async def _identify(self, secret: str | None) -> tuple[bytes, KeyedTransport]:
        """What a key grants never changes, so it is remembered. Whether it still holds is asked each time."""
        if not secret:
            raise Unauthenticated("This needs an API key, in X-Api-Key or as `Authorization: Bearer KEY`.")
        if not SECRET.fullmatch(secret):
            raise Unauthenticated("That is not a whole API key. One has 65 characters, and starts with mnn_.")
        if not (keyed := self._known.get(hash := hashed(secret))):
            look_up = partial(self._look_up, hash)
            keyed = await self.pool.run(UNAUTHENTICATED, look_up, self.settings.server.request_timeout)
            if len(self._known) >= _KNOWN_KEYS:
                self._known.clear()
            self._known[hash] = keyed
        return hash, keyed

    def _look_up(self, hash: bytes) -> KeyedTransport:
        store = self._local.runtime.store
        key = keys.by_hash(store.database, hash)
        if key is None or key.revoked_at:
            raise Unauthenticated(_NOT_ACCEPTED)
        since = tenants.created_at(store.reader(key.tenant)) if key.tenant else None
        return KeyedTransport(self._local, key, since)

    def _confirm(self, key: ApiKey, hash: bytes) -> None:
        if not keys.is_live(self._local.runtime.store.database, hash):
            self._known.pop(hash, None)
            raise Unauthenticated(_NOT_ACCEPTED)

    def _store_answers(self) -> bool:
        try:
            self._local.runtime.store.probe()
        except Exception as error:  # noqa: BLE001 - the edge of a job
            log.warning("The store failed the readiness check: %s", describe(error))
            return False
        return True

    def _health(self, status: Literal["ok", "unavailable", "draining"]) -> Health:
        return Health(status=status, version=self.version, uptime_seconds=int(time.monotonic() - self._born))

    def _record(self, request: _Request, error: BaseException | None) -> None:
        credentials, seconds = request.credentials, time.perf_counter() - request.arrived
        code = "ok"
        if error:
            code = _outcome(error)
            setattr(error, _NOTED, True)
        if self.is_metered:
            self.meters.count(credentials.surface, credentials.route, code, seconds)
        level = _LEVELS.get(code, logging.INFO)
        if not (self._traces or log.isEnabledFor(level)):
            return
        about: dict[str, str | float] = {
            "request_id": request.id,
            "surface": credentials.surface,
            "route": credentials.route,
            "code": code,
            "ms": round(seconds * 1000, 3),
        }
        if request.key and request.tenant:
            about |= {"key": request.key.id, "tenant": request.tenant}
        if request.started:
            about["waited_ms"] = round((request.started - request.arrived) * 1000, 3)
        if self._traces:
            name = f"{credentials.surface} {credentials.route}"
            about["trace_id"] = self._traces.record(
                name, credentials.traceparent, seconds, about, code in _LEVELS
            )
        if error and code in _LEVELS:  # the message of a client's own mistake may quote what it sent
            about["cause"] = describe(error)
        log.log(level, "request", extra=fields(**about), exc_info=error if code == "internal" else None)


_LEVELS = {
    "internal": logging.ERROR,
    "damaged": logging.ERROR,
    "unavailable": logging.WARNING,
    "timed_out": logging.WARNING,
}
"""The outcomes that are the server's fault."""
_OWN_OUTCOMES: dict[type, str] = {
    Overloaded: "overloaded",
    TimedOut: "timed_out",
    asyncio.CancelledError: "cancelled",
}


def _outcome(error: BaseException) -> str:
    return _OWN_OUTCOMES.get(type(error)) or failure(error).code
