"""The console on a local store, for the one user who started it. It needs no extra."""

import asyncio
import html
import signal
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from hmac import compare_digest
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from muninn.api.memory import Memory
from muninn.api.wire import PREFIX
from muninn.model.errors import Forbidden, MuninnError, NotFound, Unauthenticated, Unavailable
from muninn.model.keys import ApiKey, hashed, new_secret
from muninn.model.settings import Settings
from muninn.serving.access import KeyedTransport
from muninn.serving.console.pages import PATH, with_console
from muninn.serving.errors import failure
from muninn.serving.gateway import Gateway
from muninn.serving.listening import uvicorn_config
from muninn.serving.logs import json_logs
from muninn.serving.rest import create_app
from muninn.serving.services import try_loading_model

_LOOPBACK = "127.0.0.1"
_DRAIN = 5


class _OneKeyGateway(Gateway):
    """It accepts one operator's key, which is in this process's memory and nowhere else."""

    is_metered = False

    def __init__(self, memory: Memory, settings: Settings) -> None:
        super().__init__(memory, settings)
        id, self.secret = new_secret()
        self._key = ApiKey(
            id=id, tenant=None, agent=None, role="operator", ceiling="verified", created_at=datetime.now(UTC)
        )

    def _look_up(self, hash: bytes) -> KeyedTransport:
        self._confirm(self._key, hash)
        return KeyedTransport(self._local, self._key)

    def _confirm(self, key: ApiKey, hash: bytes) -> None:
        if not compare_digest(hash, hashed(self.secret)):
            raise Unauthenticated("This console opens only with the link that `muninn ui` printed this time.")


def serve(memory: Memory, settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `announce` gets the link that signs in, once it can be followed."""
    with (
        _listen(port) as listener,
        closing(_OneKeyGateway(memory, settings)) as gateway,
        json_logs(settings.log_level),
        suppress(KeyboardInterrupt),
    ):
        port = listener.getsockname()[1]
        app = _only_from_itself(with_console(_only_calls(create_app(gateway))), port)
        config = uvicorn_config(app, timeout_graceful_shutdown=_DRAIN)
        # uvicorn raises a signal again once it has stopped, and the store is still to be closed then.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=try_loading_model, args=(memory,), name="muninn-warming").start()
        # A browser sends no fragment, so the key is in no request line.
        start = {"tenant": memory._caller.tenant, "agent": memory._caller.agent, "key": gateway.secret}
        announce(f"http://{_LOOPBACK}:{port}{PATH}#/search?{urlencode(start)}")
        asyncio.run(uvicorn.Server(config).serve([listener]))


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise Unavailable(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits for an ACK
    return listener


def _only_from_itself(inner: ASGIApp, port: int) -> ASGIApp:
    """Another site's script shows in `Origin`; one whose name was pointed at this machine shows in `Host`."""
    hosts = {name if port == 80 else f"{name}:{port}" for name in (_LOOPBACK, "localhost")}
    refusal = _refusal(Forbidden(f"This console answers only its own pages, at {_LOOPBACK}:{port}."))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        is_own = host in hosts and headers.get("origin") in (None, f"http://{host}")
        await (inner if is_own else refusal)(scope, receive, send)

    return app


def _only_calls(api: ASGIApp) -> ASGIApp:
    """The API's other routes include some that need no key."""
    refusal = _refusal(NotFound("This is only the console. `muninn serve` has the whole API."))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await (api if scope["path"].startswith(PREFIX) else refusal)(scope, receive, send)

    return app


def _refusal(error: MuninnError) -> JSONResponse:
    told = failure(error)
    return JSONResponse(told.body, told.status)


@contextmanager
def opened_in_browser(link: str) -> Iterator[None]:
    """Any local user can read a program's arguments, so the browser is given a private file that leads on."""
    with tempfile.TemporaryDirectory(prefix="muninn-") as folder:
        page = Path(folder, "console.html")
        page.touch(0o600)
        page.write_text(
            f'<!doctype html><title>Muninn</title><meta http-equiv="refresh" content="0;url={html.escape(link)}">'
        )
        # With some browsers, the call returns only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
