"""The socket on which `muninn mcp` answers hooks, so that they need not load the model and the index themselves."""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from contextlib import chdir, suppress
from typing import TYPE_CHECKING

from muninn.coding.hook import GREETING, SOCKET, socket_prefix
from muninn.coding.setup import STARTING, Setup

if TYPE_CHECKING:
    from muninn.api.memory import Memory

_READ_SECONDS = 10
_CLOSING_SECONDS = 5

_log = logging.getLogger("muninn.mcp")


class Listener:
    """Only the user can reach it, since the setup's folder is private. Make it before any thread starts."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._path = setup.folder / f"{socket_prefix()}{os.getpid()}-{os.urandom(4).hex()}{SOCKET}"
        self._unready = self._path.with_suffix(STARTING)
        self._answering: list[threading.Thread] = []
        self._socket = socket.socket(socket.AF_UNIX)
        with chdir(setup.folder):  # The whole path could be too long for a socket.
            self._socket.bind(self._unready.name)

    @classmethod
    def of(cls, setup: Setup) -> Listener | None:
        """None where there can be no such socket, as on Windows. Each hook then does its own work."""
        try:
            return cls(setup) if hasattr(socket, "AF_UNIX") else None
        except OSError as error:
            _log.warning("Hooks will be slow, since there can be no socket in %s: %s", setup.folder, error)
            return None

    def start(self, memory: Memory) -> None:
        """Hooks find the socket only from now on, so none waits for a download or for a store that cannot open."""
        from muninn.coding.events import Hooks

        hooks = Hooks(self._setup, lambda: memory)
        self._socket.listen(socket.SOMAXCONN)
        self._unready.rename(self._path)

        def answer(connection: socket.socket) -> None:
            def send(line: bytes) -> None:
                with suppress(OSError):  # The hook has given up. Its turn is stored all the same.
                    connection.sendall(line)

            with connection, connection.makefile("rb") as stream, suppress(OSError):
                connection.settimeout(_READ_SECONDS)
                connection.sendall(GREETING)
                if request := stream.read():
                    hooks.answer(request, send)

        def accept() -> None:
            with suppress(OSError):  # It was closed.
                while True:
                    thread = threading.Thread(target=answer, args=self._socket.accept()[:1], daemon=True)
                    thread.start()
                    self._answering = [*filter(threading.Thread.is_alive, self._answering), thread]

        threading.Thread(target=accept, name="muninn-hooks", daemon=True).start()
        threading.Thread(target=hooks.catch_up, name="muninn-catch-up", daemon=True).start()

    def close(self) -> None:
        """Finish the answers that have begun, which may be for the sessions of other processes."""
        for path in (self._unready, self._path):
            path.unlink(missing_ok=True)
        self._socket.close()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._answering:
            thread.join(max(deadline - time.monotonic(), 0))
