"""One process that serves: every surface on one event loop, with the upkeep on threads."""

import asyncio
import gc
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import grpc
from starlette.types import ASGIApp, Receive, Scope, Send

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.config.sources import FIELDS
from muninn.model.errors import MuninnError
from muninn.model.settings import Settings
from muninn.operations import faults
from muninn.operations.faults import describe
from muninn.serving import console, mcp, rest, rpc
from muninn.serving.gateway import Gateway
from muninn.serving.http import HttpServer
from muninn.serving.limits import Buckets, HostBuckets
from muninn.serving.listening import Listeners
from muninn.serving.logs import fields, log, set_level
from muninn.serving.services import outages, try_loading_model

_SWITCH_INTERVAL = 0.0005
"""With Python's 5 ms, a request would wait that long behind a busy thread each time it needs the GIL."""
_SAMPLING = 0.5
"""Seconds between samples of the queue and of the event loop's lag. It is well under a usual scrape interval."""
_CHECK_EVERY = 10
"""Seconds between probes of the store and the services, which is about as often as Prometheus scrapes."""
_TENANTS_EVERY = 30
"""Seconds between looks for new tenants. It matches a round of upkeep, which is what needs them."""


@dataclass(frozen=True)
class Plan:
    """All that a worker needs."""

    url: str
    settings: Settings
    listeners: Listeners
    shared: Path | None = None
    """A folder that the workers share, when there are several."""
    upkeep: bool = True
    """Whether this worker keeps up every tenant, and not only those that it serves."""


class Worker:
    def __init__(self, plan: Plan, memory: Memory) -> None:
        assert isinstance(memory._transport, LocalTransport)
        self._plan, self._memory = plan, memory
        self._local = memory._transport
        self.store = self._local.runtime.store
        self._buckets: Buckets = HostBuckets(plan.shared and plan.shared / "buckets")
        if plan.settings.redis.url:
            from muninn.serving.shared_rates import RedisBuckets

            self._buckets = RedisBuckets(plan.settings.redis, self._buckets)
        self.gateway = Gateway(memory, plan.settings, self._buckets)

    async def serve(self, on_ready: Callable[[], None]) -> None:
        """Until `stop`, and then until the requests in hand are answered."""
        sys.setswitchinterval(_SWITCH_INTERVAL)
        faults.listeners.append(self.gateway.meters.count_trouble)
        try:
            agents = mcp.http_app(self.gateway)
            async with agents.lifespan():
                await self._serve(
                    _joined(console.with_console(rest.create_app(self.gateway)), agents), on_ready
                )
        except ExceptionGroup as group:  # the lifespan wraps whatever passes through it
            raise group.exceptions[0] from None
        finally:
            faults.listeners.remove(self.gateway.meters.count_trouble)
            self.gateway.close()
            await self._buckets.close()

    async def _serve(self, app: ASGIApp, on_ready: Callable[[], None]) -> None:
        http, calls = HttpServer(app, self._plan.settings), self._grpc_server()
        await asyncio.to_thread(try_loading_model, self._memory)
        gc.freeze()  # or each full collection would stall the loop to walk every imported module
        await calls.start()
        serving = asyncio.ensure_future(http.serve([self._plan.listeners.rest]))
        watching = asyncio.ensure_future(self._watch())
        try:
            await _first_of(serving, http.listening.wait())
            if not serving.done():
                self.gateway.meters.workers.set(1)
                on_ready()
            await _first_of(serving, self.gateway.draining.wait())
        finally:
            self.stop()
            http.should_exit = True
            await asyncio.gather(serving, calls.stop(self.gateway.settings.server.drain_timeout))
            watching.cancel()

    def stop(self) -> None:
        self.gateway.draining.set()

    def adopt(self, settings: Settings | None) -> None:
        """Go by reloaded settings from now on. None is a reload that failed."""
        self.gateway.meters.reloads.labels("ok" if settings else "failed").inc()
        if settings:
            self.gateway.settings = settings
            self._local.runtime.adopt(settings)
            self.gateway.pool.settings = settings.server
            set_level(settings.log_level)

    def _grpc_server(self) -> grpc.aio.Server:
        """gRPC binds the port that `Listeners` keeps for it, by SO_REUSEPORT, which is its default."""
        server, security = rpc.create_server(self.gateway), self._plan.settings.security
        address = self._plan.listeners.grpc_address
        if security.tls_cert and security.tls_key:
            pair = security.tls_key.read_bytes(), security.tls_cert.read_bytes()
            server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            server.add_insecure_port(address)
        return server

    async def _watch(self) -> None:
        meters, pool = self.gateway.meters, self.gateway.pool
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_every(_CHECK_EVERY, self.gateway.health))
            tasks.create_task(_every(_CHECK_EVERY, lambda: asyncio.to_thread(self._check_services)))
            if self._plan.upkeep:
                tasks.create_task(_every(_TENANTS_EVERY, lambda: asyncio.to_thread(self._find_tenants)))
            while True:
                due = time.monotonic() + _SAMPLING
                await asyncio.sleep(_SAMPLING)
                meters.loop_lag.set(max(0, time.monotonic() - due))
                meters.running.set(pool.running)
                meters.waiting.set(pool.waiting)

    def _check_services(self) -> None:
        self.gateway.meters.show_outages(outages(self._local))

    def _find_tenants(self) -> None:
        """Add every tenant to those that get upkeep. A library keeps up only the tenants that it has used."""
        runtime = self._local.runtime
        try:
            tenants = set(runtime.store.tenants())
        except MuninnError as error:
            log.warning("The tenants could not be listed for upkeep: %s", describe(error))
            return
        if not tenants <= runtime.active_tenants:
            runtime.active_tenants.update(tenants)
            runtime.work_waits.ring()


def _joined(api: ASGIApp, agents: ASGIApp) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await (agents if scope["path"] in ("/mcp", "/mcp/") else api)(scope, receive, send)

    return app


async def _every(seconds: float, step: Callable[[], Any]) -> None:
    while True:
        await step()
        await asyncio.sleep(seconds)


async def _first_of(task: "asyncio.Future[Any]", other: Any) -> None:
    waiting = asyncio.ensure_future(other)
    await asyncio.wait([task, waiting], return_when=asyncio.FIRST_COMPLETED)
    waiting.cancel()


_FIXED_AT_START = (
    "url",
    "storage.",
    "embedding.",
    "llm.",
    "encryption.",
    "security.",
    "redis.",
    *(f"server.{key}" for key in ("host", "rest_port", "grpc_port", "workers", "threads", "otlp_endpoint")),
    "server.drain_timeout",
    "server.max_body_bytes",
)


def reloaded(current: Settings, load: Callable[[], Settings]) -> Settings | None:
    """The settings to go by from now on, or None if the new ones are bad. The log says which, and why."""
    try:
        new = load()
    except MuninnError as error:
        log.error("The configuration was not reloaded, and the old one stays. %s", error)
        return None
    changed = [key for key in FIELDS if _value(new, key) != _value(current, key)]
    fixed = [key for key in changed if key.startswith(_FIXED_AT_START)]
    for key in fixed:
        new = _with(new, current, key)
    applied = [key for key in changed if key not in fixed]
    log.warning("The configuration was reloaded.", extra=fields(applied=applied, needs_restart=fixed))
    return new


def _value(settings: Settings, key: str) -> Any:
    return reduce(getattr, key.split("."), settings)


def _with(section: Any, source: Any, key: str) -> Any:
    """A copy of `section` in which this key has the value that it has in `source`."""
    name, _, rest = key.partition(".")
    value = getattr(source, name)
    return section.model_copy(update={name: _with(getattr(section, name), value, rest) if rest else value})
