"""Registering the MCP server and the hooks in a client's settings, and taking just those out again."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from muninn.coding import hook
from muninn.coding.clients import EVENTS, Client, all_clients
from muninn.coding.settings_files import Keys, SettingsFile, settings_file
from muninn.coding.setup import Setup, worth_saving
from muninn.model.errors import InvalidInput, NotFound

SERVER = "muninn"
STORE_OPTIONS = {
    "url": "MUNINN_URL",
    "config": "MUNINN_CONFIG",
    "api_key": "MUNINN_API_KEY",
    "api_key_file": "MUNINN_API_KEY_FILE",
}
"""The variable that stands for each option of the command line."""
NAME_OPTIONS = ("tenant", "agent")

_HOOK_SECONDS = 30
"""Only a backstop, since the hook gives up sooner by itself."""
_OUR_HOOK = re.compile(r"muninn[./\\]coding[./\\]hook\b")


def present_clients() -> list[Client]:
    return [
        each
        for each in all_clients()
        if each.home.is_dir() or each.servers.is_file() or (each.program and shutil.which(each.program))
    ]


def installed_clients() -> list[Client]:
    """Even if its settings cannot be read, a client that has a setup is among them."""

    def has_muninn(client: Client) -> bool:
        with suppress(InvalidInput):
            return Setup.folder_of(client.name).is_dir() or Installation(client).is_present
        return False

    return [*filter(has_muninn, all_clients())]


class Installation:
    """One client's settings. All are read and checked before any is written."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._files = {path: settings_file(path) for path in (client.servers, client.hooks) if path}
        self._servers, self._hooks = self._files[client.servers], client.hooks and self._files[client.hooks]
        self._server_keys = "mcp_servers" if client.servers.suffix == ".toml" else "mcpServers", SERVER
        self._events = EVENTS[client.name]
        try:
            self.setup, self._is_known = Setup.read(Setup.folder_of(client.name)), True
        except NotFound:
            self.setup, self._is_known = Setup(Setup.folder_of(client.name)), False

    @property
    def server(self) -> dict[str, Any] | None:
        """The entry that starts our server, if the client has one."""
        entry = self._servers.get(self._server_keys, dict)
        return entry if entry and "--setup" in (entry.get("args") or ()) else None

    @property
    def hook_commands(self) -> dict[str, str]:
        """Ours, by event."""
        return {event: entry["command"] for event in self._events for _, entry in self._our_hooks(event)}

    @property
    def is_present(self) -> bool:
        return bool(self._is_known or self.server or self.hook_commands)

    def prepare(self, options: Mapping[str, str]) -> None:
        """Work out the changes. `options` name the store, over this process's environment and any earlier install."""
        before = repr(self.setup)
        if not self.is_present:
            self.setup.found = self._parts()
        if (entry := self._servers.get(self._server_keys)) and not self.server:
            self._adopt(entry)
        self._choose_store(worth_saving(os.environ), options)
        self._changes = [*self._put_server(), *self._put_hooks()]
        self._has_new_setup = not self._is_known or repr(self.setup) != before

    def install(self) -> list[str]:
        """Write what was prepared, and say what that is."""
        if self._has_new_setup:
            self.setup.save()
            for path in self.setup.folder.glob(f"*{hook.SOCKET}"):  # These servers have the store of before.
                path.unlink(missing_ok=True)
            self._changes.append(f"Noted which store to use in {self.setup.folder}.")
        for file in self._files.values():
            if file.is_changed:
                file.save()
        return self._changes

    def uninstall(self) -> list[str]:
        """Say what was changed."""
        changes, found = [], self.setup.found
        if self.server and self.setup.replaced:
            self._servers.put(self._server_keys, self.setup.replaced)
            changes.append(f"Put your own entry for the MCP server back in {self._servers.path}.")
        elif self.server:
            self._servers.remove(self._server_keys)
            changes.append(f"Removed the MCP server from {self._servers.path}.")
        if self._hooks and self.hook_commands:
            for event in self._events:
                self._remove_hooks(self._hooks, event)
            changes.append(f"Removed the hooks from {self._hooks.path}.")
        for file, keys in reversed(self._sections()):
            if file.is_changed and file.get(keys) in ({}, []) and _name(file, keys) not in found:
                file.remove(keys)
        if (hooks := self._hooks) and hooks.get(()) == {"version": 1} and str(hooks.path) not in found:
            hooks.remove(["version"])
        for file in (file for file in self._files.values() if file.is_changed):
            if file.is_empty and str(file.path) not in found and not file.path.is_symlink():
                file.path.unlink()
            else:
                file.save()
        shutil.rmtree(self.setup.folder, ignore_errors=True)
        if self._is_known and str(self.client.home) not in found:
            with suppress(OSError):  # The client has put files of its own there.
                self.client.home.rmdir()
        return changes

    def _choose_store(self, variables: dict[str, str], options: Mapping[str, str]) -> None:
        given = {STORE_OPTIONS[name]: value for name, value in options.items() if name in STORE_OPTIONS}
        for layer in (variables, worth_saving(given)):
            for name in layer:  # A secret is given by its value or by its file, and the later way wins.
                self.setup.environment.pop(
                    name.removesuffix("_FILE") if "_FILE" in name else f"{name}_FILE", None
                )
            self.setup.environment |= layer
        self.setup.names |= {name: options[name] for name in NAME_OPTIONS if name in options}

    def _adopt(self, entry: dict[str, Any]) -> None:
        """Take over an entry that the user wrote, with its store, so that their memories stay in use."""
        words = [
            part for word in entry.get("args") or () for part in re.split(r"(?<=\w)=", str(word), maxsplit=1)
        ]
        rest = words[words.index("mcp") + 1 :] if "mcp" in words else ["?"]
        options = {
            flag[2:].replace("-", "_"): value for flag, value in zip(rest[::2], rest[1::2], strict=False)
        }
        is_ours = Path(str(entry.get("command"))).stem == SERVER or SERVER in words
        if not is_ours or len(rest) % 2 or options.keys() - {*STORE_OPTIONS, *NAME_OPTIONS}:
            raise InvalidInput(
                f"{self._servers.path} has a server called {SERVER} that is set up in another way. "
                "Rename or remove it, and try again."
            )
        self.setup.replaced = entry
        self._choose_store(worth_saving(entry.get("env") or {}), options)

    def _put_server(self) -> Iterator[str]:
        # -E and -P keep a repository's PYTHONPATH and its own modules out of our process.
        arguments = ["-E", "-P", "-m", "muninn", "mcp", "--setup", str(self.setup.folder)]
        arguments += {"cursor": ["--folder", "${workspaceFolder}"], "claude-desktop": ["--no-project"]}.get(
            self.client.name, []
        )
        old = self._servers.get(self._server_keys) or {}
        if (new := old | {"command": sys.executable, "args": arguments}) != old:
            self._servers.put(self._server_keys, new)
            yield f"{'Updated' if old else 'Added'} the MCP server in {self._servers.path}."

    def _put_hooks(self) -> Iterator[str]:
        if not (file := self._hooks):
            return
        is_flat, command, added = self.client.name == "cursor", self._hook_command(), []
        entry = {"command": command, "timeout": _HOOK_SECONDS * (1000 if self.client.name == "gemini" else 1)}
        if is_flat and file.get(["version"]) is None:
            file.put(["version"], 1)
        for event in self._events:
            if [each["command"] for _, each in self._our_hooks(event)] != [command]:
                self._remove_hooks(file, event)
                end = len(file.get(["hooks", event]) or ())
                file.put(
                    ["hooks", event, end], entry if is_flat else {"hooks": [{"type": "command", **entry}]}
                )
                added.append(event)
        if added:
            yield f"Added hooks for {', '.join(added)} in {file.path}."

    def _hook_command(self) -> str:
        """It must not exit with 2, which blocks the prompt. Python does so for a script that is missing."""
        if sys.platform != "win32":
            return (
                shlex.join([sys.executable, "-E", "-P", "-S", hook.__file__, str(self.setup.folder)])
                + " || true"
            )
        words = [
            Path(sys.executable).as_posix(),
            "-E",
            "-P",
            "-m",
            hook.__name__,
            self.setup.folder.as_posix(),
        ]
        in_powershell = " " in words[0] and self.client.name != "claude-code"
        return "& " * in_powershell + subprocess.list2cmdline(words)

    def _our_hooks(self, event: str) -> Iterator[tuple[Keys, dict[str, Any]]]:
        """Each with the keys of what goes when it is removed: its group, unless that has other hooks too."""
        groups = self._hooks.get(["hooks", event], list) if self._hooks else None
        for number, group in enumerate(groups or ()):
            inner = group.get("hooks") if isinstance(group, dict) else None
            entries = inner if isinstance(inner, list) else [group]
            for place, entry in enumerate(entries):
                if isinstance(entry, dict) and _OUR_HOOK.search(str(entry.get("command"))):
                    within = ["hooks", place] if len(entries) > 1 else []
                    yield ["hooks", event, number, *within], entry  # type: ignore[list-item]

    def _remove_hooks(self, file: SettingsFile, event: str) -> None:
        while ours := next(self._our_hooks(event), None):
            file.remove(ours[0])

    def _sections(self) -> list[tuple[SettingsFile, Keys]]:
        """Those that hold our entries, the outer ones first."""
        of_hooks = [["hooks"], *(["hooks", event] for event in self._events)]
        return [
            (self._servers, self._server_keys[:1]),
            *((self._hooks, each) for each in of_hooks if self._hooks),
        ]

    def _parts(self) -> list[str]:
        paths = [str(path) for path in (self.client.home, *self._files) if path.exists()]
        return paths + [_name(file, keys) for file, keys in self._sections() if file.get(keys) is not None]


def _name(file: SettingsFile, keys: Keys) -> str:
    return f"{file.path}#{'.'.join(map(str, keys))}"
