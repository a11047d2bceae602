"""What differs between the clients: where their files are, and what their hooks are called."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from muninn.model.errors import InvalidInput, suggest

Step = Literal["start", "prompt", "stop", "compact"]


class Client(NamedTuple):
    name: str
    title: str
    program: str | None
    """Its command, by which it is found before it has made its folder."""
    home: Path
    servers: Path
    """The file that lists its MCP servers."""
    hooks: Path | None = None
    transcripts: Path | None = None


_USUAL: dict[str, Step] = {"SessionStart": "start", "UserPromptSubmit": "prompt", "Stop": "stop"}
EVENTS: dict[str, Mapping[str, Step]] = {
    "claude-code": _USUAL,
    "codex": _USUAL,
    # Gemini's PreCompress fires before every request, so a compaction is read from its transcript.
    "gemini": {"SessionStart": "start", "BeforeAgent": "prompt", "AfterAgent": "stop"},
    "cursor": {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "stop": "stop",
        "preCompact": "compact",
    },
    "claude-desktop": {},
}
"""The events that each client's hooks are registered for, and what each means."""


def all_clients() -> list[Client]:
    """With the folders that this process's environment gives them."""
    home, moved = Path.home(), _folder_in("CLAUDE_CONFIG_DIR")
    claude, codex = moved or home / ".claude", _folder_in("CODEX_HOME") or home / ".codex"
    gemini, cursor = (_folder_in("GEMINI_CLI_HOME") or home) / ".gemini", home / ".cursor"
    desktop = _desktop_folder()
    return [
        Client(
            "claude-code",
            "Claude Code",
            "claude",
            claude,
            (moved or home) / ".claude.json",
            claude / "settings.json",
            claude / "projects",
        ),
        Client(
            "codex", "Codex", "codex", codex, codex / "config.toml", codex / "hooks.json", codex / "sessions"
        ),
        Client(
            "gemini",
            "Gemini CLI",
            "gemini",
            gemini,
            gemini / "settings.json",
            gemini / "settings.json",
            gemini / "tmp",
        ),
        Client(
            "cursor",
            "Cursor",
            "cursor",
            cursor,
            cursor / "mcp.json",
            cursor / "hooks.json",
            cursor / "projects",
        ),
        Client("claude-desktop", "Claude Desktop", None, desktop, desktop / "claude_desktop_config.json"),
    ]


def client_called(name: str) -> Client:
    known = {client.name: client for client in all_clients()}
    if name not in known:
        raise InvalidInput(f"There is no client {name[:60]!r}. {suggest(name, known)}")
    return known[name]


def _folder_in(variable: str) -> Path | None:
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None


def _desktop_folder() -> Path:
    home = Path.home()
    if sys.platform == "darwin":
        return home / "Library/Application Support/Claude"
    if sys.platform == "win32":
        # The build from the Microsoft Store reads a private copy of the roaming folder.
        local = _folder_in("LOCALAPPDATA") or home / "AppData/Local"
        usual = (_folder_in("APPDATA") or home / "AppData/Roaming") / "Claude"
        return next(local.glob("Packages/Claude_*/LocalCache/Roaming/Claude"), usual)
    return (_folder_in("XDG_CONFIG_HOME") or home / ".config") / "Claude"
