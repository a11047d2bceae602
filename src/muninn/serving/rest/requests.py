"""Taking in a request: its key, and its body within the limits."""

import asyncio
from codecs import BOM_UTF8
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request

from muninn.model.errors import InvalidInput
from muninn.model.settings import ServerSettings
from muninn.serving.gateway import Credentials, presented_key, request_id
from muninn.serving.limits import Room
from muninn.text.nesting import check_request


def credentials_of(request: Request, route: str) -> Credentials:
    header = request.headers.get
    return Credentials(
        presented_key(header("x-api-key"), header("authorization")),
        route=route,
        request_id=request_id(header("x-request-id")),
        traceparent=header("traceparent"),
    )


async def body_of(request: Request, settings: ServerSettings, room: Room) -> bytes:
    """No more of it is held than the limit allows, whatever length it declares."""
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
    """All that the body, the query and the path give."""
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
