"""One run of one command: the shared options, the store that they name, and the way to show a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from muninn.cli import output
from muninn.model.errors import InvalidInput, NotFound
from muninn.repository import find_project

if TYPE_CHECKING:
    from muninn.api.handle import Blocking
    from muninn.api.memory import Memory
    from muninn.api.scope import Person, Scope
    from muninn.model.settings import Settings

T = TypeVar("T")

HERE = "."
"""In place of a project's name, that of the working folder's repository."""
_PERSON_FLAGS = "--person, --phone, --whatsapp, --email or --cookie"


@dataclass
class Invocation:
    """An option that was not given is None."""

    url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    api_key_file: str | None = None
    tenant: str | None = None
    agent: str | None = None
    person: str | None = None
    phone: str | None = None
    whatsapp: str | None = None
    email: str | None = None
    cookie: str | None = None
    project: str | None = None
    config: str | None = None
    json: bool = False
    debug: bool = False
    _opened: ExitStack = field(default_factory=ExitStack)

    def memory(self, *, create: bool = False, background: bool = False) -> Memory:
        """Open the store, until the command ends. Without `create`, it must exist."""
        from muninn import Memory
        from muninn.config import default_store_url, load_settings

        settings = load_settings(self.config)
        url = default_store_url(settings) if self.url is None else self.url
        if not create:
            _check_exists(url, settings)
        names: dict[str, Any] = given(tenant=self.tenant, agent=self.agent, api_key=self._given_key())
        return self._opened.enter_context(Memory(url, config=settings, background=background, **names))

    def _given_key(self) -> str | None:
        from muninn.config.sources import read_text

        if self.api_key_file is None:
            return self.api_key
        if self.api_key is not None:
            raise InvalidInput("Give --api-key or --api-key-file, and not both.")
        # The key itself is sometimes put where its path belongs, so no message repeats the path.
        return read_text(Path(self.api_key_file).expanduser(), "the file that --api-key-file names")

    def scope(self, *, create: bool = False) -> Scope[Blocking]:
        """The memory of the person or the project that the options name, or else the workspace."""
        if self.identifiers and self.project is None:
            return self.named_person(create=create)
        return self.within(self.memory(create=create))

    def within(self, memory: Memory) -> Scope[Blocking]:
        """As `scope`, in a store that is open already."""
        if self.project is None:
            return memory.person(**self.identifiers) if self.identifiers else memory
        if self.identifiers:
            raise InvalidInput("Name a person or a project, and not both.")
        return memory.project(project_named(self.project))

    def named_person(self, *, create: bool = False) -> Person[Blocking]:
        if len(identifiers := self.identifiers) != 1:
            raise InvalidInput(f"Name the person by exactly one of {_PERSON_FLAGS}.")
        return self.memory(create=create).person(**identifiers)

    def show(self, result: T, draw: Callable[[T], None] = output.fields) -> None:
        """Print a result: as JSON if that was asked for, or else by `draw`."""
        if self.json:
            output.json_value(result)
        else:
            draw(result)

    def show_each(self, items: Iterable[T], draw: Callable[[T], None], *, if_none: str = "") -> None:
        """As `show`, for items that are printed as they come. As JSON, they are one array."""
        if self.json:
            output.json_array(items)
            return
        count = 0
        for count, item in enumerate(items, 1):  # noqa: B007
            draw(item)
        if if_none and not count:
            output.note(if_none)

    def close(self) -> None:
        self._opened.close()

    @property
    def identifiers(self) -> dict[str, Any]:
        """The person options that were given, as `Memory.person` takes them."""
        return given(
            id=self.person, phone=self.phone, whatsapp=self.whatsapp, email=self.email, cookie=self.cookie
        )


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}


def project_named(name: str) -> str:
    if name != HERE:
        return name
    if found := find_project(Path.cwd()):
        return str(found.name)
    raise InvalidInput("This folder is in no repository, so it has no project. Give the project's name.")


def _check_exists(url: str, settings: Settings) -> None:
    """Opening a store creates it, so a slip in its name would look like an empty memory."""
    from muninn.store.drivers import open_database

    name = url.removeprefix("sqlite:///")
    if name.startswith(("postgresql://", "postgres://")):
        database = open_database(url, settings.storage)
        try:
            name, exists = database.name, database.is_initialised(database)
        finally:
            database.close()
    else:
        exists = "://" in name or name in (":memory:", "") or Path(name).expanduser().exists()
    if not exists:
        raise NotFound(f"There is no store at {name}. Check --url, or start one with `muninn remember`.")
