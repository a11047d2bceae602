"""What `muninn install` decided for one client, in a private folder that also has its sockets and sessions.

Clients give their servers and their hooks different environments, and a repository may set `MUNINN_URL` for a program
of its own. So both take the store from here, and no password or key gets into a client's settings.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from muninn.model.errors import NotFound

if TYPE_CHECKING:
    from muninn.api.memory import Memory

STARTING = ".starting"
"""Ends the name of a socket until its server is ready."""

_FILE = "setup.json"
_OURS = "MUNINN_"
_STORE_FOLDERS = ("XDG_DATA_HOME", "XDG_CONFIG_HOME")
_MODEL_FOLDERS = ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")
_OF_PATHS = ("_DIR", "_FILE", "_CONFIG", "_HOME", "_CACHE")


@dataclass
class Setup:
    folder: Path
    """It is named after the client."""
    environment: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """The tenant and the agent, if they were given."""
    found: list[str] = field(default_factory=list)
    """The folders, files and sections that the client had before, and that uninstalling leaves even if empty."""
    replaced: dict[str, Any] | None = None
    """The client's own entry for a server called muninn, which uninstalling puts back."""

    @staticmethod
    def folder_of(client: str) -> Path:
        return platformdirs.user_state_path("muninn", appauthor=False) / "agents" / client

    @classmethod
    def read(cls, folder: Path) -> Setup:
        try:
            return cls(folder, **json.loads((folder / _FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            raise NotFound(
                f"{folder / _FILE} is missing or damaged. Run `muninn install {folder.name}`."
            ) from None

    @property
    def is_briefed(self) -> bool:
        """Whether hooks are sure to brief the model. Codex, for one, skips them until they are approved."""
        return self.folder.name in ("claude-code", "gemini")

    def save(self) -> None:
        from muninn.store.backup import files

        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        with files.staged(self.folder / _FILE) as draft:
            draft.write_text(
                json.dumps({name: each for name, each in vars(self).items() if name != "folder"})
            )
            files.publish(draft, self.folder / _FILE)

    def apply(self) -> None:
        """Give this process the environment that was saved, in place of any settings of ours that it has."""
        for name in [name for name in os.environ if name.startswith(_OURS) or name in _STORE_FOLDERS]:
            del os.environ[name]
        os.environ.update(self.environment)

    @contextmanager
    def applied(self) -> Iterator[None]:
        before = dict(os.environ)
        self.apply()
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)

    def open_memory(self, *, background: bool = False) -> Memory:
        """After `apply`."""
        from muninn import Memory

        return Memory(tenant=self.names.get("tenant"), agent=self.names.get("agent"), background=background)


def worth_saving(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that decide which store and model are used, in a form that holds in any working folder."""
    return {
        name: str(Path(value.removeprefix("sqlite:///")).expanduser().absolute())
        if _is_path(name, value)
        else value
        for name, value in environment.items()
        if value
        and name != "MUNINN_PROJECT"
        and (name.startswith(_OURS) or name in _STORE_FOLDERS + _MODEL_FOLDERS)
    }


def _is_path(name: str, value: str) -> bool:
    if name == "MUNINN_URL":
        return value != ":memory:" and "://" not in value.removeprefix("sqlite:///")
    return name.endswith(_OF_PATHS) or (name == "MUNINN_EMBEDDING_MODEL" and value.startswith("."))
