"""Whose memory the tools work in. Whoever sets up the client decides; the model at most names a person."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from muninn.model.channels import IdentifierKind
from muninn.model.errors import InvalidInput
from muninn.repository import find_project
from muninn.tools.declaration import Place, place_in

if TYPE_CHECKING:
    from muninn.api.memory import Memory

TEAM = "team"
HOW_TO_NAME = '"phone:+14155550123", "email:jo@example.com", "whatsapp:…", "cookie:…" or "id:user-17"'


@dataclass(frozen=True)
class Reach:
    """By default the workspace, and no person's memory."""

    person: tuple[str, str] | None = None
    """The kind and value of the one person's identifier, if the server is pinned."""
    people: bool = False
    """The model names the person in each call. It must, so that a customer's words never land in the workspace."""
    include_workspace: bool = False
    read_only: bool = False
    project: str | None = None
    folders: tuple[Path, ...] = ()
    """The project's, as a `Place` has them."""

    def __post_init__(self) -> None:
        if self.project is not None and (self.person or self.people):
            raise InvalidInput("Name a person or a project, and not both.")

    def in_project(self, folder: Path, name: str | None = None) -> Reach:
        """With the project of a client's folder, if it has one. A `name` takes the place of that project's."""
        if (found := find_project(folder, pin=name is None)) is None:
            return replace(self, project=name)
        root = Path(found.root).resolve()
        # A desktop client starts its servers in "/" or at home, and not all that is there is the project's.
        folders = () if Path.home().resolve().is_relative_to(root) else (root, folder)
        return replace(self, project=found.name if name is None else name, folders=folders)

    def place(self, memory: Memory, named: object = None) -> Place:
        """`named` is the person that the model gave, if it gave one."""
        if (person := self._person(named)) is None:
            return place_in(
                memory if self.project is None else memory.project(self.project), folders=self.folders
            )
        return place_in(memory.person(**dict([person])), include_workspace=self.include_workspace)

    def _person(self, named: object) -> tuple[str, str] | None:
        if not self.people:
            if named:
                whose = "one person's memory" if self.person else "a memory that is not divided by person"
                raise InvalidInput(f"This server has {whose}. Leave out person.")
            return self.person
        if named == TEAM:
            return None
        if not (person := parse_person(named)):
            raise InvalidInput(f'Give person as {HOW_TO_NAME}, or as "{TEAM}" for what is about no customer.')
        return person


def parse_person(text: object) -> tuple[str, str] | None:
    """The two parts of "email:jo@example.com". None if it is not written so."""
    kind, _, value = text.partition(":") if isinstance(text, str) else ("", "", "")
    kind, value = kind.strip().lower(), value.strip()
    return (kind, value) if kind in get_args(IdentifierKind) and value else None
