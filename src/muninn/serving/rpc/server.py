"""The gRPC server: the service, health and reflection on one port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_health.v1.health_pb2_grpc import HealthServicer
from grpc_reflection.v1alpha import reflection, reflection_pb2

from muninn.serving.gateway import Gateway
from muninn.serving.rpc import service
from muninn.serving.rpc.messages import MESSAGES, SERVICE

_OPTIONS = {
    # A client that has vanished would keep its streams for two hours.
    "grpc.keepalive_time_ms": 60_000,
    # By default, a client that pings more often than every five minutes is disconnected.
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 5000,
}


def create_server(gateway: Gateway) -> grpc.aio.Server:
    """Make the gRPC server. The caller adds its port."""
    options = _OPTIONS | {"grpc.max_receive_message_length": gateway.settings.server.max_body_bytes}
    server = grpc.aio.server(handlers=[service.handler(gateway)], options=list(options.items()))
    health_pb2_grpc.add_HealthServicer_to_server(Health(gateway), server)
    names = [SERVICE.full_name]
    for file in (health_pb2.DESCRIPTOR, reflection_pb2.DESCRIPTOR):
        MESSAGES.pool.AddSerializedFile(file.serialized_pb)
        names += [each.full_name for each in file.services_by_name.values()]
    reflection.enable_server_reflection(names, server, MESSAGES.pool)
    return server


_KNOWN = ("", SERVICE.full_name)
_LOOK_EVERY = 2
"""Seconds between the checks for a `Watch`. Each asks the store, and load balancers need no quicker news."""


class Health(HealthServicer):  # type: ignore[misc]
    """The standard `grpc.health.v1.Health`, for probes and load balancers. It reports readiness, and needs no key."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def Check(self, request: Any, context: Any) -> Any:
        if request.service not in _KNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"The only service here is {SERVICE.full_name}.")
        return await self._status(request.service)

    async def List(self, request: Any, context: Any) -> Any:
        return health_pb2.HealthListResponse(statuses=dict.fromkeys(_KNOWN, await self._status("")))

    async def Watch(self, request: Any, context: Any) -> AsyncIterator[Any]:
        """Each change, until the server drains."""
        draining, told = self._gateway.draining, None
        while True:
            is_last = draining.is_set()
            if (status := await self._status(request.service)) != told:
                yield (told := status)
            if is_last:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(draining.wait(), _LOOK_EVERY)

    async def _status(self, service: str) -> Any:
        if service not in _KNOWN:
            return health_pb2.HealthCheckResponse(status="SERVICE_UNKNOWN")
        return health_pb2.HealthCheckResponse(
            status="SERVING" if (await self._gateway.health()).ready else "NOT_SERVING"
        )
