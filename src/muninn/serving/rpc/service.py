"""From a call of `muninn.MemoryService` to its reply, through the gateway."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from muninn.api.memory import Memory
from muninn.model.audit import Event
from muninn.model.errors import InvalidInput, MuninnError, Unavailable
from muninn.serving.errors import failure
from muninn.serving.event_stream import follow
from muninn.serving.gateway import Credentials, Gateway, presented_key, request_id
from muninn.serving.protobuf import parse
from muninn.serving.rpc.messages import MESSAGES, SERVICE, event_message
from muninn.serving.rpc.methods import MAX_RECORDS, METHODS, WRITES, scope_of
from muninn.serving.services import wal_bytes
from muninn.serving.shapes import require_role

Context = Any
Answer = Callable[[Gateway, Credentials, Context], Awaitable[bytes | None]]

_QUICKLY_READ = 1 << 14
"""The bytes of a request that the event loop may parse."""
_LONGEST_DETAIL = 2000
"""In bytes. It travels percent-encoded in a header, and clients refuse more than 8 KB of those."""


def handler(gateway: Gateway) -> grpc.GenericRpcHandler:
    """Each request is taken as a stream of one. On the wire that is the same, and the key can come first."""
    handlers: dict[str, Any] = {}
    for method in SERVICE.methods:
        answer = _OWN_ANSWERS.get(method.name) or partial(_unary, method, METHODS[method.name])
        wrap = (
            grpc.stream_stream_rpc_method_handler
            if method.server_streaming
            else grpc.stream_unary_rpc_method_handler
        )
        handlers[method.name] = wrap(_handler_of(gateway, method.name, answer))
    return grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)


def _handler_of(gateway: Gateway, route: str, answer: Answer) -> Any:
    async def behaviour(_: object, context: Context) -> bytes | None:
        header = dict(context.invocation_metadata() or ()).get
        credentials = Credentials(
            presented_key(header("x-api-key"), header("authorization")),
            surface="grpc",
            route=route,
            request_id=request_id(header("x-request-id")),
            traceparent=header("traceparent"),
        )
        trailers = {"x-request-id": credentials.request_id}
        context.set_trailing_metadata(tuple(trailers.items()))
        try:
            return await answer(gateway, credentials, context)
        except Exception as error:  # noqa: BLE001 - the edge of a request
            gateway.note_failure(credentials, error)
            told = failure(error)
        trailers |= {"muninn-error": told.code, **told.headers}
        if told.retry_after is not None:  # what gRPC's own retry policies wait for
            trailers["grpc-retry-pushback-ms"] = str(round(told.retry_after * 1000))
        detail = told.message.encode()[:_LONGEST_DETAIL].decode(errors="ignore")
        await context.abort(grpc.StatusCode[told.grpc], detail, tuple(trailers.items()))
        return None

    return behaviour


@asynccontextmanager
async def _received(
    gateway: Gateway, credentials: Credentials, context: Context, kind: Any
) -> AsyncIterator[tuple[Credentials, Callable[[Memory], Any]]]:
    """Receive a request, and give a function that parses it. Nothing is read until the key is known."""
    key, settings = await gateway.recognise(credentials), gateway.settings.server
    body = grpc.aio.EOF
    with suppress(TimeoutError):
        async with asyncio.timeout(settings.request_timeout):
            body = await context.read()
    if not isinstance(body, bytes):
        raise InvalidInput("The request did not arrive whole, or not in time.")

    @cache
    def parsed() -> Any:
        try:
            return parse(kind, body, MAX_RECORDS)
        except DecodeError:
            raise InvalidInput(f"The request is not a {kind.DESCRIPTOR.full_name} with UTF-8 text.") from None

    def read(memory: Memory) -> Any:
        if len(body) > _QUICKLY_READ and credentials.route in WRITES:
            require_role(memory, WRITES[credentials.route])
        return parsed()

    if key.tenant is None and len(body) <= _QUICKLY_READ:
        with suppress(InvalidInput):  # for the log; the job raises it again
            credentials = replace(credentials, tenant=parsed().tenant_id or None)
    with gateway.bodies.room(key, settings) as room:
        room(len(body))  # The transport's own limit is that from before any reload.
        yield credentials, read


async def _unary(
    method: Any,
    translate: Callable[[Memory, Any], dict[str, Any]],
    gateway: Gateway,
    credentials: Credentials,
    context: Context,
) -> bytes:
    request, response = getattr(MESSAGES, method.input_type.name), getattr(MESSAGES, method.output_type.name)
    async with _received(gateway, credentials, context, request) as (credentials, read):
        reply: bytes = await gateway.run(
            credentials, lambda memory: response(**translate(memory, read(memory))).SerializeToString()
        )
    return reply


async def _subscribe(gateway: Gateway, credentials: Credentials, context: Context) -> None:
    def source(memory: Memory) -> tuple[Any, str | None]:
        request = read(memory)
        return scope_of(memory, request).events, request.cursor or ("" if request.from_start else None)

    def render(event: Event, tenant: str) -> Any:
        return MESSAGES.SubscribeResponse(cursor=event.cursor, event=event_message(event, tenant))

    async with (
        _received(gateway, credentials, context, MESSAGES.SubscribeRequest) as (credentials, read),
        aclosing(follow(gateway, credentials, source, render)) as steps,
    ):
        async for step in steps:
            for response in step.events or [MESSAGES.SubscribeResponse(cursor=step.cursor)]:
                await context.write(response.SerializeToString())
    raise Unavailable("The server is stopping. Subscribe again, with the last cursor.")


async def _health(gateway: Gateway, credentials: Credentials, context: Context) -> bytes:
    def measure(memory: Memory) -> tuple[int, int]:
        """The log's size tells of every tenant's writes, so it is for operators."""
        may = memory._caller.is_at_least
        return memory.stats().records if may("admin") else 0, wal_bytes(memory) if may("operator") else 0

    health = await gateway.health()
    response = MESSAGES.HealthResponse(**health.model_dump())
    if credentials.key and health.ready:
        with suppress(MuninnError):  # A key that is refused makes the server no less healthy.
            response.records_count, response.wal_bytes = await gateway.run(credentials, measure)
    reply: bytes = response.SerializeToString()
    return reply


_OWN_ANSWERS: dict[str, Answer] = {"Subscribe": _subscribe, "Health": _health}
