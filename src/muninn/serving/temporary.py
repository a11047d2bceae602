"""A server that lasts for one block of code, in a process of its own."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from muninn.model.errors import MuninnError, Unavailable
from muninn.model.settings import SecuritySettings, Settings
from muninn.serving.process import Started, serve


@contextmanager
def temporary_server(settings: Settings, url: str | None = None) -> Iterator[Started]:
    """On loopback ports that the system picks. Without `url`, on an empty store that is deleted afterwards."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(settings, url, theirs))
    process.start()
    theirs.close()
    try:
        try:
            started = ours.recv()
        except EOFError:
            started = "It ended."
        if not isinstance(started, Started):
            raise Unavailable(f"The temporary server did not start. {started}")
        yield started
    finally:
        ours.close()
        process.join()


def _serve(settings: Settings, url: str | None, owner: Connection) -> None:
    def stop_with_owner() -> None:
        with suppress(EOFError, OSError):
            owner.recv()
        os.kill(os.getpid(), signal.SIGTERM)

    def announce(started: Started) -> None:
        threading.Thread(target=stop_with_owner, daemon=True).start()
        owner.send(started)

    server = settings.server.model_copy(update={"host": "127.0.0.1", "rest_port": 0, "grpc_port": 0})
    with (
        suppress(KeyboardInterrupt, BrokenPipeError),
        tempfile.TemporaryDirectory(prefix="muninn-") as folder,
    ):
        own = {"url": url or str(Path(folder, "memory.db")), "server": server, "security": SecuritySettings()}
        try:
            serve(lambda: settings.model_copy(update=own), announce)
        except MuninnError as error:
            owner.send(str(error))
