"""/mcp: streamable HTTP with no sessions, so that any worker can answer any request."""

import asyncio
import re
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import TypeVar

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from muninn.api.memory import Memory
from muninn.model.errors import Forbidden, InvalidInput
from muninn.serving.errors import failure
from muninn.serving.gateway import Credentials, Gateway
from muninn.serving.limits import Room
from muninn.serving.mcp.reach import HOW_TO_NAME, Reach, parse_person
from muninn.serving.mcp.server import Request, create_server
from muninn.serving.rest.answering import body_of, credentials_of, headers_for
from muninn.text.nesting import check_request

T = TypeVar("T")

_VISIT = "muninn.visit"
_LARGE_BODY = 1 << 16
_OWN_ORIGIN = re.compile(
    r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?|(?!https?:)[a-z][a-z0-9+.-]*://.*", re.IGNORECASE
)
"""A page of the user's own machine, or an installed app. After DNS rebinding, Host would agree with any site."""


@dataclass
class _Visit:
    """One HTTP request."""

    gateway: Gateway
    credentials: Credentials
    reach: Reach
    admitted: bool = False
    refusal: Exception | None = None

    async def run(self, route: str, job: Callable[[Memory], T]) -> T:
        def once_admitted(memory: Memory) -> T:
            self.admitted = True
            return job(memory)

        try:
            return await self.gateway.run(replace(self.credentials, route=route), once_admitted)
        except Exception as error:
            self.refusal = None if self.admitted else error
            raise

    async def admit(self) -> None:
        """Raise unless the gateway lets this request in. It is asked once, whether or not a handler had a job."""
        if self.refusal:
            raise self.refusal
        if not self.admitted:
            await self.run(self.credentials.route, lambda _: None)


class HttpApp:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._protocol = StreamableHTTPSessionManager(
            create_server(_visit_of), stateless=True, json_response=True, max_request_body_size=sys.maxsize
        )

    def lifespan(self) -> AbstractAsyncContextManager[None]:
        return self._protocol.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HttpRequest(scope, receive)
        credentials = _credentials(request)
        try:
            answer = await self._answer(request, credentials)
        except Exception as error:  # noqa: BLE001 - the edge of a request
            self._gateway.note_failure(credentials, error)
            answer = _refusal(error)
        for message in answer:
            if "headers" in message:
                MutableHeaders(scope=message).update(headers_for(credentials))
            await send(message)

    async def _answer(self, request: HttpRequest, credentials: Credentials) -> list[Message]:
        """It is held back until the gateway has admitted the request, so that no method can be left open."""
        if (origin := request.headers.get("origin")) and not _OWN_ORIGIN.fullmatch(origin):
            raise Forbidden("/mcp does not answer web pages, and this request has the Origin of one.")
        key = await self._gateway.recognise(credentials)
        visit = _Visit(self._gateway, credentials, _reach(request.headers, read_only=key.role == "reader"))
        unread: list[Message] = []
        answer: list[Message] = []

        async def replay() -> Message:
            return unread.pop() if unread else await request.receive()

        async def hold(message: Message) -> None:
            answer.append(message)

        with self._gateway.bodies.room(key, self._gateway.settings.server) as room:
            unread.append({"type": "http.request", "body": await self._body(request, room)})
            await self._protocol.handle_request({**request.scope, _VISIT: visit}, replay, hold)
        await visit.admit()
        return answer

    async def _body(self, request: HttpRequest, room: Room) -> bytes:
        limits = self._gateway.settings.server
        if len(body := await body_of(request, limits, room)) > _LARGE_BODY:
            await asyncio.to_thread(check_request, body, brings_data=False)
        else:
            check_request(body, brings_data=False)
        return body


def _visit_of(request: Request) -> _Visit:
    assert request.request is not None
    visit: _Visit = request.request.scope[_VISIT]
    return visit


def _credentials(request: HttpRequest) -> Credentials:
    tenant, agent = (_text(request.headers, name) for name in ("x-muninn-tenant", "x-muninn-agent"))
    return replace(credentials_of(request, "protocol"), surface="mcp", tenant=tenant, agent=agent)


def _reach(headers: Headers, *, read_only: bool) -> Reach:
    """Headers are the client's settings, which a model cannot write."""
    named = _text(headers, "x-muninn-person")
    person = parse_person(named)
    if named not in (None, "*") and person is None:
        raise InvalidInput(f'Give X-Muninn-Person as {HOW_TO_NAME}, or as "*" to let the model name people.')
    if (workspace := headers.get("x-muninn-include-workspace", "false").lower()) not in ("true", "false"):
        raise InvalidInput("Give X-Muninn-Include-Workspace as true or false.")
    return Reach(person, named == "*", workspace == "true", read_only, _text(headers, "x-muninn-project"))


def _text(headers: Headers, name: str) -> str | None:
    return (
        None
        if (value := headers.get(name)) is None
        else value.encode("latin-1").decode(errors="surrogateescape")
    )


def _refusal(error: Exception) -> list[Message]:
    failed = failure(error)
    body = {"code": failed.json_rpc, "message": failed.text, "data": failed.body["error"]}
    response = JSONResponse({"jsonrpc": "2.0", "id": None, "error": body}, failed.status, failed.headers)
    return [
        {"type": "http.response.start", "status": failed.status, "headers": response.raw_headers},
        {"type": "http.response.body", "body": response.body},
    ]
