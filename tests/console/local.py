"""A real `muninn ui`, in a Python that cannot import what the `server` extra adds."""

import json
import os
import signal
import subprocess
import sys
from urllib.parse import parse_qs

import httpx2

_MAIN = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from muninn.cli import main
sys.exit(main())
"""
_OF_THE_EXTRA = (
    "grpc grpc_health grpc_reflection google.protobuf httptools opentelemetry prometheus_client uvloop"
)


class Ui:
    def __init__(self, store, *arguments, **environment):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("MUNINN_")}
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-c",
                _MAIN,
                _OF_THE_EXTRA,
                "ui",
                "--json",
                "--url",
                store,
                *arguments,
            ],
            env=clean | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.link = json.loads(line)["url"]
        self.url = self.link.partition("/console/")[0]
        (self.key,) = parse_qs(self.link.partition("?")[2])["key"]
        self.client = httpx2.Client(base_url=self.url, trust_env=False, timeout=60)

    def call(self, name, headers=None, **members):
        headers = {"X-Api-Key": self.key} | (headers or {})
        return self.client.post(f"/api/v1/call/{name}", json=members, headers=headers)

    def stop(self, how=signal.SIGTERM):
        """Returns its exit status and what it wrote to stderr."""
        self.client.close()
        self.process.send_signal(how)
        errors = self.process.communicate(timeout=60)[1]
        return self.process.returncode, errors

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()
