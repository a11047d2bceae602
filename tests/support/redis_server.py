"""A throwaway Redis or Valkey for tests, run from whichever the machine has."""

import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from support.postgres import skip_without


def find_program():
    return shutil.which("valkey-server") or shutil.which("redis-server")


class Redis:
    """A server on a loopback port. It keeps its port and its data across `stop` and `start`."""

    def __init__(self, program, folder):
        self.folder = folder
        self._program = program
        self._process = None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        """Return once the server has loaded its data and answers."""
        if self._process:
            return
        log = self.folder / "log"
        options = {
            "bind": "127.0.0.1",
            "port": self.port,
            "dir": self.folder,
            "logfile": log,
            "save": "3600 1",
        }
        arguments = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        self._process = subprocess.Popen([self._program, *arguments], stdin=subprocess.DEVNULL)
        deadline = time.monotonic() + 30
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop(crash=True)
                raise RuntimeError(f"Redis did not start:\n{log.read_text()[-2000:] if log.exists() else ''}")
            time.sleep(0.01)

    def stop(self, *, crash=False):
        """Cut all connections and stop. A crash loses what was written since the last clean stop."""
        if self._process:
            self.resume()
            self._process.send_signal(signal.SIGKILL if crash else signal.SIGTERM)
            self._process.wait(30)
            self._process = None

    def pause(self):
        """Hang: take connections, and answer nothing until `resume`."""
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1) as connection:
            connection.sendall(b"PING\r\n")
            return connection.recv(64).startswith(b"+PONG")
        return False


@contextmanager
def redis_server():
    """A running `Redis`, which is stopped and deleted afterwards."""
    program = find_program() or skip_without("Redis")
    with tempfile.TemporaryDirectory(prefix="muninn-redis-") as folder:
        server = Redis(program, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop(crash=True)
