"""The event feed as server-sent events."""

import json
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from muninn.api.events import EventFeed
from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.model.audit import Event
from muninn.serving import event_stream
from muninn.serving.access import keyed
from muninn.serving.errors import failure
from muninn.serving.event_stream import Step
from muninn.serving.gateway import Gateway
from muninn.serving.rest.answering import credentials_of, headers_for, members_of, refusal
from muninn.serving.rest.endpoints import read_acting
from muninn.serving.shapes import scope_of

PATH = "/api/v1/events"


async def follow(gateway: Gateway, request: Request) -> Response:
    credentials = credentials_of(request, PATH)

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
