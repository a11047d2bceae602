"""The HTTP API on a thread of the test process, where a test's clock and settings reach it."""

import asyncio
import itertools
import socket
import threading
from contextlib import ExitStack

import uvicorn

from muninn import Memory
from muninn.operations.oversight.keys import first_operator_key
from muninn.serving.gateway import Gateway
from muninn.serving.rest import create_app


class _Client(Memory):
    server = ExitStack()

    def close(self):
        super().close()
        self.server.close()


class Host:
    """One loopback port. Each store that it serves has a path of its own."""

    def __init__(self):
        self._apps, self._keys = {}, {}
        self._numbers = itertools.count()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        options = {
            "interface": "asgi3",
            "lifespan": "off",
            "ws": "none",
            "log_config": None,
            "access_log": False,
        }
        self._server = uvicorn.Server(uvicorn.Config(self._app, timeout_graceful_shutdown=1, **options))
        self._thread = threading.Thread(target=lambda: asyncio.run(self._server.serve([self._socket])))

    def client(self, memory, **names):
        """An operator's handle on a new server of this open store. Closing it closes both of those too."""
        runtime, path = memory._transport.runtime, str(next(self._numbers))
        gateway, store = Gateway(memory, runtime.settings), runtime.store
        self._apps[path] = create_app(gateway)
        key = self._keys[store.database.name] = first_operator_key(store) or self._keys[store.database.name]
        address = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{path}"
        client = _Client(address, api_key=key, config={"client": {"retries": 0}}, **names)
        client.address, client.key, client.server = address, key, ExitStack()
        client.server.enter_context(memory)
        client.server.callback(gateway.close)
        client.server.callback(self._apps.pop, path)
        return client

    async def _app(self, scope, receive, send):
        _, name, path = scope["path"].split("/", 2)
        await self._apps[name](scope | {"path": f"/{path}"}, receive, send)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
