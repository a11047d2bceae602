"""A throwaway llama.cpp server on a loopback port."""

import http.client
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from support.postgres import skip_without


def find_program():
    beside = Path(sys.prefix, "llama.cpp", "bin")
    return shutil.which("llama-server") or shutil.which("llama-server", path=beside)


@contextmanager
def llama_server(model, *options):
    """Serves the file that `model()` gives, and gives the `base_url`."""
    program = find_program() or skip_without("llama.cpp")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "--model", model(), "--host", "127.0.0.1", "--port", str(port), "--parallel", "1"]
    with subprocess.Popen([*command, "--threads", "1", "--log-verbosity", "1", *options]) as server:
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(port):
                assert server.poll() is None and time.monotonic() < deadline, "llama-server did not start."
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
