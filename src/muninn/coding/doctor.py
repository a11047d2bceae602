"""Trying a client's whole path as the client would: its settings, the server, and the hooks with and without it."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from muninn.coding.clients import EVENTS, Client
from muninn.coding.events import LAST_FAILURE, SESSION, TRIAL
from muninn.coding.installing import Installation
from muninn.coding.settings_files import settings_file
from muninn.coding.setup import Setup
from muninn.model.errors import MuninnError

APPROVE = "Codex skips hooks until you approve them: start it, and run /hooks."

_SECONDS = 120
_PASSED_ON = (
    "HOME",
    "PATH",
    "LANG",
    "TMPDIR",
    "USERPROFILE",
    "SYSTEMROOT",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
)
"""Some clients give a server little more than these."""
_SWITCHES = {"claude-code": (["disableAllHooks"], True), "gemini": (["hooksConfig", "enabled"], False)}
"""The setting that turns all of a client's hooks off, and its value then."""
_RECENT_SECONDS = 7 * 24 * 3600


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "note", "failed"]
    says: str


def examine(client: Client) -> Iterator[Finding]:
    """A part is not tried once one that it depends on has failed."""
    again = f"Run `muninn install {client.name}`."
    try:
        installation = Installation(client)
        server, commands = installation.server, installation.hook_commands
        setup = Setup.read(installation.setup.folder)
    except MuninnError as error:
        yield Finding("settings", "failed", str(error))
        return
    if not server:
        yield Finding("settings", "failed", f"{client.servers} does not have the MCP server. {again}")
        return
    if missing := [event for event in EVENTS[client.name] if event not in commands]:
        yield Finding("settings", "failed", f"{client.hooks} has no hook for {', '.join(missing)}. {again}")
    elif (
        client.hooks
        and (off := _SWITCHES.get(client.name))
        and settings_file(client.hooks).get(off[0]) is off[1]
    ):
        yield Finding(
            "settings", "failed", f"Hooks are turned off. Remove {'.'.join(off[0])} from {client.hooks}."
        )
    else:
        yield Finding("settings", "ok", f"They have the MCP server{' and the hooks' * bool(commands)}.")
    history = list(_history(client, setup)) if commands else []
    with tempfile.TemporaryDirectory() as folder:
        yield from _try([server["command"], *server["args"]], [*{*commands.values()}], folder, again)
    yield from history


def _try(server: list[str], hooks: list[str], folder: str, again: str) -> Iterator[Finding]:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    options: dict[str, Any] = {"cwd": folder, "env": environment, "encoding": "utf-8", "errors": "replace"}
    try:
        process = subprocess.Popen(
            server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
        )
    except OSError as error:
        yield Finding("server", "failed", f"{server[0]} does not start: {error.strerror}. {again}")
        return
    (watchdog := threading.Timer(_SECONDS, process.kill)).start()
    try:
        if (result := _recall_from(process)) is None:
            said = process.communicate()[1].strip().splitlines() or ["It gave no answer."]
            yield Finding("server", "failed", f"{said[-1]} {again}")
        elif result.get("isError"):
            yield Finding("server", "failed", result["content"][0]["text"].partition(" Tell the user")[0])
        else:
            yield Finding("server", "ok", "It starts, opens the store and searches it.")
            yield from (_try_hook("hook", each, options, again) for each in hooks)
    finally:
        if process.returncode is None:
            process.communicate()
        watchdog.cancel()
    if result and not result.get("isError"):
        yield from (_try_hook("hook with no server", each, options, again, alone=True) for each in hooks)


def _recall_from(process: subprocess.Popen[str]) -> dict[str, Any] | None:
    """The result of the tool, or None if the server ends first."""
    assert process.stdin and process.stdout
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    }
    recall = {"name": "recall", "arguments": {"queries": ["the trial of the server"]}}
    result = None
    with suppress(OSError, ValueError, KeyError):
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": recall},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            result = json.loads(process.stdout.readline())["result"] if "id" in message else None
        return result
    return None


def _try_hook(
    check: str, command: str, options: dict[str, Any], again: str, *, alone: bool = False
) -> Finding:
    event, started = json.dumps({"hook_event_name": TRIAL}), time.monotonic()
    done = subprocess.run(command.removeprefix("& "), shell=True, input=event, capture_output=True, **options)
    took = f"{(time.monotonic() - started) * 1000:,.0f} ms"
    try:
        answer = json.loads(done.stdout)
    except ValueError:
        if said := done.stderr.strip().splitlines():
            return Finding(check, "failed", f"{said[-1].removesuffix(' Run `muninn doctor`.')} {again}")
        return Finding(check, "failed", "It gave up waiting. End any program that keeps the store locked.")
    if not answer.get("recalled"):
        cause = answer.get("systemMessage", "What it stored was not found. Run `muninn check`.")
        return Finding(check, "failed", cause.removesuffix(" Run `muninn doctor`."))
    if not (alone or answer["by_server"] or sys.platform == "win32"):
        return Finding(
            check, "note", f"It works, but took {took}, since it could not reach the server's socket."
        )
    return Finding(check, "ok", f"It stores, recalls and forgets a memory in {took}.")


def _history(client: Client, setup: Setup) -> Iterator[Finding]:
    """Whether the client itself runs the hooks, and how they have fared."""
    if times := [path.stat().st_mtime for path in setup.folder.glob(f"*{SESSION}")]:
        yield Finding("use", "ok", f"{client.title} last ran a hook at {_time(max(times))}.")
    else:
        fix = APPROVE if client.name == "codex" else "Start a new session."
        yield Finding("use", "note", f"{client.title} has not run a hook yet. {fix}")
    with suppress(OSError):
        path = setup.folder / LAST_FAILURE
        if time.time() - (failed := path.stat().st_mtime) < _RECENT_SECONDS:
            yield Finding(
                "use", "note", f"A hook failed at {_time(failed)}: {path.read_text(encoding='utf-8')}"
            )


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone():%Y-%m-%d %H:%M}"
