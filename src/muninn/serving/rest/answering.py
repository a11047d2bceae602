"""From an HTTP request to its reply: its key, its body within the limits, and one hop to a thread."""

import asyncio
import json
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from muninn.api.events import EventFeed
from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport
from muninn.model.access import Caller
from muninn.model.audit import Event
from muninn.model.errors import InvalidInput
from muninn.model.inputs import checked_name
from muninn.model.settings import ServerSettings
from muninn.operations.declaration import Operation
from muninn.operations.repeated_requests import Attempt
from muninn.operations.runtime import Runtime
from muninn.serving import event_stream
from muninn.serving.access import KeyedTransport, keyed, runtime_of
from muninn.serving.errors import failure
from muninn.serving.event_stream import Step
from muninn.serving.gateway import Credentials, Gateway, presented_key, request_id
from muninn.serving.limits import Room
from muninn.serving.rest.endpoints import Asked, Endpoint, read_acting
from muninn.serving.shapes import require_role, scope_of
from muninn.text.nesting import check_request

_QUICKLY_READ = 1 << 14
"""The bytes of a body that the event loop may parse."""


async def answer(gateway: Gateway, endpoint: Endpoint, request: Request) -> Response:
    credentials, settings = credentials_of(request, endpoint.path), gateway.settings.server
    asked = None

    def job(memory: Memory) -> bytes:
        if len(body) > _QUICKLY_READ:
            require_role(memory, endpoint.operation)
        own = asked or endpoint.read(
            members_of(request, body, brings_data=endpoint.operation.role != "reader")
        )
        memory = endpoint.handle(memory, own)
        if (name := request.headers.get("idempotency-key")) is None or endpoint.method == "GET":
            return endpoint.form.result.dump_json(endpoint.run(memory, own))
        secret = f"{credentials.key} {checked_name('Idempotency-Key', name)}".encode()
        content = b"%a %a %b" % (request.scope["path"], request.scope["query_string"], body)
        return _once(endpoint, memory, own, secret, content)

    try:
        key = await gateway.recognise(credentials)  # so that a stranger's body is never read
        with gateway.bodies.room(key, settings) as room:
            body = await body_of(request, settings, room)
            if key.tenant is None and len(body) <= _QUICKLY_READ:
                with suppress(InvalidInput):  # for the log; the job raises it again
                    asked = endpoint.read(members_of(request, body))
                    credentials = replace(credentials, tenant=asked.tenant)
            reply = await gateway.run(credentials, job)
    except Exception as error:  # noqa: BLE001 - the edge of a request
        gateway.note_failure(credentials, error)
        return refusal(error, credentials)
    return Response(reply, headers=headers_for(credentials), media_type="application/json")


def refusal(error: Exception, credentials: Credentials) -> Response:
    told = failure(error)
    return JSONResponse(told.body, told.status, told.headers | headers_for(credentials))


def headers_for(credentials: Credentials) -> dict[str, str]:
    """Return the headers of every reply.

    They forbid caching, since a shared cache does not take X-Api-Key for authorisation, and would show one
    tenant's reply to another.
    """
    return {"x-request-id": credentials.request_id or "", "cache-control": "no-store"}


def _once(endpoint: Endpoint, memory: Memory, asked: Asked, secret: bytes, content: bytes) -> bytes:
    form, caller, runtime = endpoint.form, memory._caller, runtime_of(memory)
    attempt = Attempt(runtime, caller, secret, content, form.returns, form.result.dump_json)
    memory = KeyedTransport(_Attempting(runtime, attempt), keyed(memory).key).handle(
        caller.tenant, caller.agent
    )
    return attempt.reply(lambda: endpoint.run(memory, asked))


class _Attempting(LocalTransport):
    """The transport for one attempt at a request that has an idempotency key. It does not own the store."""

    def __init__(self, runtime: Runtime, attempt: Attempt) -> None:
        self.runtime = runtime
        self._attempt = attempt

    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any:
        return operation(self._attempt.call(caller), *args, **kwargs)


def credentials_of(request: Request, route: str) -> Credentials:
    header = request.headers.get
    return Credentials(
        presented_key(header("x-api-key"), header("authorization")),
        route=route,
        request_id=request_id(header("x-request-id")),
        traceparent=header("traceparent"),
    )


async def body_of(request: Request, settings: ServerSettings, room: Room) -> bytes:
    """Read the body. No more of it is held than the limit allows, whatever length it declares."""
    if (declared := request.headers.get("content-length", "")).isdecimal():
        room(int(declared))
    chunks, size = [], 0
    try:
        async with asyncio.timeout(settings.request_timeout):
            async for chunk in request.stream():
                room(size := size + len(chunk))
                chunks.append(chunk)
    except (TimeoutError, ClientDisconnect):
        raise InvalidInput("The request's body did not arrive whole, or not in time.") from None
    return b"".join(chunks)


def members_of(request: Request, body: bytes, *, brings_data: bool = False) -> dict[str, Any]:
    """Gather the arguments from the body, the query and the path."""
    check_request(body, brings_data=brings_data)
    try:
        members = from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False) if body else {}
    except ValueError as error:
        raise InvalidInput(f"The body is not valid JSON in UTF-8: {error}.") from None
    if not isinstance(members, dict):
        raise InvalidInput("The body must be a JSON object, with the arguments by name.")
    in_query = request.query_params.multi_items() if request.scope["query_string"] else ()
    for name, value in (*in_query, *request.path_params.items()):
        if members.setdefault(name, value) != value:
            raise InvalidInput(f"{name[:60]!r} is given twice, with different values.")
    return members


EVENTS_PATH = "/api/v1/events"


async def stream_events(gateway: Gateway, request: Request) -> Response:
    """Answer with the event feed, as server-sent events."""
    credentials = credentials_of(request, EVENTS_PATH)

    def source(memory: Memory) -> tuple[EventFeed[Blocking], str | None]:
        members = members_of(request, b"")
        start = members.pop("cursor", None)
        asked = read_acting(members)
        memory = keyed(memory).handle(asked.tenant, asked.agent)
        feed = scope_of(memory, asked.scope).events
        return feed, request.headers.get("last-event-id") or start

    def render(event: Event, tenant: str) -> str:
        return f"id: {event.cursor}\ndata: {event.model_dump_json()}\n\n"

    steps = event_stream.follow(gateway, credentials, source, render)
    try:
        first = await anext(steps)
    except Exception as error:  # noqa: BLE001 - the edge of a request
        return refusal(error, credentials)
    headers = headers_for(credentials) | {"x-accel-buffering": "no"}
    return StreamingResponse(_stream(first, steps), headers=headers, media_type="text/event-stream")


async def _stream(first: Step[str], steps: AsyncIterator[Step[str]]) -> AsyncIterator[str]:
    """An id with no data is no event. It moves the place that a client resumes from, and is the heartbeat."""
    yield f"{''.join(first.events)}id: {first.cursor}\n\n"
    try:
        async for step in steps:
            yield "".join(step.events) or f"id: {step.cursor}\n\n"
    except Exception as error:  # noqa: BLE001 - the edge of a request
        yield f"event: error\ndata: {json.dumps(failure(error).body)}\n\n"
