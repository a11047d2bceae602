"""The HTTP server: uvicorn, with limits on what a connection may hold before it has shown a key."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from muninn.model.settings import Settings
from muninn.serving.listening import uvicorn_config

MAX_HEAD_BYTES = 1 << 17
"""It is well above the cookies and tokens that proxies add to a request."""
HEAD_TIMEOUT = 20.0
"""Seconds to send a request's headers. A client that sends them slowly could otherwise hold a connection for ever."""
_KEEP_ALIVE = 75
"""Longer than proxies keep an idle connection, so that it is they who close it."""


class _Connection(HttpToolsProtocol):
    """On its own, uvicorn waits for ever for the end of a request's headers, and keeps all that comes."""

    _in_head = True
    _head_bytes = 0
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()

    def connection_lost(self, error: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(error)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data) if self._in_head else 0
        super().data_received(data)
        if self._in_head and self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request's line and headers are over {MAX_HEAD_BYTES:,} bytes.")
        elif self.cycle and self.cycle.response_complete:  # part of the next head, or of a refused body
            self._wait()

    def on_headers_complete(self) -> None:
        self._in_head, self._head_bytes = False, 0
        self._stop_waiting()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head = True
        super().on_message_complete()

    def _wait(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEAD_TIMEOUT, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        config = uvicorn_config(
            app,
            http=_Connection,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=max(1, round(settings.server.drain_timeout)),
            ssl_certfile=settings.security.tls_cert,
            ssl_keyfile=settings.security.tls_key,
        )
        super().__init__(config)
        self.listening = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The signals are the worker's, which has more than HTTP to stop."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.listening.set()
