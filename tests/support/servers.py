"""A real `muninn serve`, on loopback ports that the system picks."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

import httpx2

from muninn import Memory
from muninn.config import load_settings


class Server:
    """`url` and `grpc` are its addresses. `memory` is its store, opened directly, which `key` makes keys with."""

    def __init__(self, folder, *arguments, config="", store=None, environment=None):
        """`config` is the text of its muninn.toml. With `store=False`, that file says where the store is."""
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.store = store or str(self.folder / "memory.db")
        self.config = self.folder / "muninn.toml"
        self.config.write_text(config)
        self._log = self.folder / f"server-{secrets.token_hex(4)}.log"
        clean = {name: value for name, value in os.environ.items() if not name.startswith("MUNINN_")}
        options = ["--rest-port", "0", "--grpc-port", "0", "--json", *arguments]
        options += [] if store is False else ["--url", self.store]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "muninn", "serve", *options],
                cwd=self.folder,
                env=clean | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        line = self.process.stdout.readline()
        assert line, self.log_text()
        started = json.loads(line)
        self.store = started["store"] if store is False else self.store
        self.url, self.grpc, self.operator_key = started["rest"], started["grpc"], started["operator_key"]

    @cached_property
    def memory(self):
        return Memory(self.store, config=load_settings(self.config), background=False)

    def tenant(self):
        """The name of a tenant that nothing has used."""
        return f"tenant-{secrets.token_hex(6)}"

    def key(self, tenant=None, role="writer", **options):
        """The secret of a new key, by default of a new tenant. The options are `agent`, `ceiling` and `name`."""
        return self.memory.tenant(tenant or self.tenant()).admin.create_key(role=role, **options).secret

    def revoke(self, tenant, key):
        self.memory.tenant(tenant).admin.revoke_key(key)

    def client(self, key=None, **options):
        headers = {"X-Api-Key": key} if key else {}
        return httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60, **options)

    def log_text(self):
        return self._log.read_text()

    def log(self):
        return [json.loads(line) for line in self.log_text().split("\n")[:-1]]

    def stop(self):
        """Drains it, and returns its exit status."""
        if "memory" in vars(self):
            vars(self).pop("memory").close()
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def eventually(condition, seconds=30):
    """Waits for `condition()` to be true, and returns its value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return value
