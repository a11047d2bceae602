"""`Memory` and `AsyncMemory`: the front door."""

import os
from dataclasses import replace
from typing import Self

from muninn.api.deferred import configuring, ingesting, inspection, projects, upkeep
from muninn.api.handle import Awaited, Blocking, Method, Mode
from muninn.api.namespaces import Admin, People
from muninn.api.scope import Person, Project, Scope
from muninn.api.transport import connect
from muninn.config import Config
from muninn.inference.llm import LlmFunction
from muninn.model.access import Caller
from muninn.model.errors import InvalidInput
from muninn.model.inputs import checked_name


class _Store(Scope[Mode]):
    _owns_store = False

    def __init__(
        self,
        url: str | os.PathLike[str] | None = None,
        *,
        tenant: str | None = None,
        agent: str | None = None,
        api_key: str | None = None,
        config: Config = None,
        background: bool = True,
        llm: LlmFunction | None = None,
    ) -> None:
        """Open a store: a file, which is created if need be; ":memory:"; a postgresql:// URL; or a server's.

        `tenant` and `agent` are "default" unless given, and on a server those of `api_key`.

        `config` is the path of a muninn.toml, or the same as a dict. With `background=False`, queued work
        waits for `flush()`. `llm` takes chat messages and returns a reply; it extracts facts in the background.
        """
        tenant = None if tenant is None else checked_name("tenant", tenant)
        agent = None if agent is None else checked_name("agent", agent)
        self._transport = connect(url, api_key=api_key, config=config, background=background, llm=llm)
        self._caller = Caller(tenant or self._transport.default_name, agent or self._transport.default_name)
        self._owns_store = True

    check = Method(inspection.check)
    stats = Method(inspection.stats)
    flush = Method(upkeep.flush)
    whoami = Method(inspection.whoami)
    weights = Method(configuring.weights)
    receive = Method(ingesting.receive)
    projects = Method(projects.projects)

    @property
    def admin(self) -> Admin[Mode]:
        return Admin._like(self)

    @property
    def people(self) -> People[Mode]:
        return People._like(self)

    def tenant(self, name: str) -> Self:
        """The same store, as another tenant."""
        return self._like(self, replace(self._caller, tenant=checked_name("tenant", name)))

    def person(
        self,
        id: str | None = None,
        *,
        phone: str | None = None,
        whatsapp: str | None = None,
        email: str | None = None,
        cookie: str | None = None,
    ) -> Person[Mode]:
        """One person's memory, by one identifier or by the id that `resolve` gave. They exist from the first write."""
        identifier = one_identifier(id=id, phone=phone, whatsapp=whatsapp, email=email, cookie=cookie)
        caller = replace(self._caller, person=identifier)
        self._transport.admit(caller)
        return Person._like(self, caller)

    def project(self, name: str) -> Project[Mode]:
        """One project's memory, such as a repository's. It exists from its first write."""
        return Project._like(self, replace(self._caller, project=checked_name("project", name)))

    def _close(self) -> None:
        if self._owns_store:
            self._transport.close()


class Memory(_Store[Blocking]):
    """Long-term memory in one store, for one tenant and one agent. Safe across threads."""

    _mode = Blocking

    def close(self) -> None:
        """Close the store, for the handles made from this one too. Closing one of those does nothing."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMemory(_Store[Awaited]):
    """`Memory`, awaited. Calls run on a bounded pool of threads, so they never block the event loop."""

    _mode = Awaited

    async def close(self) -> None:
        await self._on_a_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def one_identifier(**given: str | None) -> tuple[str, str]:
    named = [(kind, value) for kind, value in given.items() if value is not None]
    if len(named) != 1:
        raise InvalidInput(f"Name a person by exactly one of: {', '.join(given)}.")
    kind, value = named[0]
    return kind, checked_name(kind, value)
