"""The socket's file, and the connections to it."""

import os
import signal
import socket
import socketserver
import stat
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from muninn.api.memory import Memory
from muninn.model.errors import Conflict, InvalidInput
from muninn.model.settings import Settings
from muninn.serving.protobuf import parse
from muninn.serving.walrus.extension import Extension
from muninn.serving.walrus.frames import MAX_MESSAGES, MESSAGES, read_frame, refusal, write_frame

_LOOK = 0.1
"""Seconds between looks at whether to stop."""


def serve(
    path: str | os.PathLike[str], open_memory: Callable[[Settings], Memory], settings: Settings
) -> None:
    """Answer on `path` until the daemon says `shutdown`, a signal comes, or the socket's file is taken away.

    `open_memory` is given `settings` with the daemon's own laid over them.
    """
    with _Listener(Path(path), lambda: Extension(open_memory, settings)) as listener:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: listener.stop())
        while listener.is_wanted():
            listener.handle_request()


class _Listener(socketserver.ThreadingUnixStreamServer):
    timeout = _LOOK

    def __init__(self, path: Path, new_extension: Callable[[], Extension]) -> None:
        self._path, self._new_extension = path, new_extension
        self._file: os.stat_result | None = None
        self._connections: set[socket.socket] = set()
        self._stopping = False
        try:
            _remove_if_stale(path)
            super().__init__(str(path), socketserver.BaseRequestHandler)
        except OSError as error:
            raise InvalidInput(f"Cannot make the socket {path}: {error.strerror or error}.") from None

    def server_bind(self) -> None:
        super().server_bind()
        self._file = self._path.lstat()
        self._path.chmod(0o600)  # Nobody can connect yet, since `listen` comes after.

    def stop(self) -> None:
        self._stopping = True

    def is_wanted(self) -> bool:
        """A daemon that starts again removes the file and starts its own extension, so this one would linger."""
        return not self._stopping and self._owns_file()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with closing(self._new_extension()) as extension, suppress(ConnectionError, TimeoutError):
                self._converse(request, extension)
        finally:
            self._connections.discard(request)

    def server_close(self) -> None:
        """Each connection first finishes the request that it has."""
        if self._owns_file():
            self._path.unlink()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        super().server_close()

    def _converse(self, connection: socket.socket, extension: Extension) -> None:
        while True:
            try:
                if (body := read_frame(connection)) is None:
                    return
            except InvalidInput as error:
                write_frame(connection, refusal(str(error)))
                return
            try:
                request = parse(MESSAGES.ExtRequest, body, MAX_MESSAGES)
            except InvalidInput as error:
                write_frame(connection, refusal(str(error)))
                continue
            except DecodeError:
                write_frame(connection, refusal("That frame is not a walrus.ext.ExtRequest."))
                continue
            if request.HasField("shutdown"):
                self.stop()
                return
            if not request.HasField("event"):  # An event tells nothing that `after_run` will not.
                write_frame(connection, extension.answer(request))

    def _owns_file(self) -> bool:
        try:
            return self._file is not None and os.path.samestat(self._file, self._path.lstat())
        except OSError:
            return False


def _remove_if_stale(path: Path) -> None:
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISSOCK(mode):
        raise Conflict(f"{path} exists and is not a socket, so it was left alone. Give another path.")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            with suppress(BlockingIOError):  # Its queue is full, so it is alive.
                probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink(missing_ok=True)
            return
    raise Conflict(f"Another process is listening on {path}. Stop it, or give another path.")
