"""The methods of the workspace and of a person's memory."""

from dataclasses import replace
from typing import Self

from muninn.api.deferred import (
    audit,
    candidates,
    configuring,
    context,
    erasure,
    facts,
    forget,
    history,
    identity,
    ingesting,
    lineage,
    linking,
    lookup,
    projects,
    recall,
    remember,
    supersede,
    update,
)
from muninn.api.events import EventFeed
from muninn.api.handle import Handle, Iterating, Method, Mode
from muninn.api.namespaces import Graph, Hooks, Imports, Items, Procedures, Transcripts, Working
from muninn.model.inputs import checked_name


class Scope(Handle[Mode]):
    """What can be done both in the workspace and in a person's memory."""

    remember_many = Method(remember.remember_many)
    remember = Method(remember.remember)
    recall = Method(recall.recall)
    context = Method(context.context)
    get = Method(lookup.get)
    records = Iterating(lookup.records)
    history = Method(lookup.history)
    lineage = Method(lineage.lineage)
    usage = Method(audit.usage_)
    update = Method(update.update)
    forget = Method(forget.forget)
    supersede = Method(supersede.supersede)
    conflicts = Method(facts.conflicts)
    facts = Iterating(facts.facts)
    _timezone = Method(configuring.timezone)

    @property
    def graph(self) -> Graph[Mode]:
        return Graph._like(self)

    @property
    def hooks(self) -> Hooks[Mode]:
        return Hooks._like(self)

    @property
    def _imports(self) -> Imports[Mode]:
        return Imports._like(self)

    @property
    def events(self) -> EventFeed[Mode]:
        return EventFeed._like(self)

    @property
    def working(self) -> Working[Mode]:
        return Working._like(self)

    @property
    def procedures(self) -> Procedures[Mode]:
        return Procedures._like(self)

    @property
    def _items(self) -> Items[Mode]:
        return Items._like(self)

    @property
    def _transcripts(self) -> Transcripts[Mode]:
        return Transcripts._like(self)

    def agent(self, name: str) -> Self:
        """The same memory, as another agent."""
        return self._like(self, replace(self._caller, agent=checked_name("agent", name)))


class Person(Scope[Mode]):
    """From `memory.person(...)`. What is written here is shared with the tenant's agents by default."""

    resolve = Method(identity.resolve)
    describe = Method(identity.describe)
    link = Method(linking.link)
    unlink = Method(linking.unlink)
    match = Method(candidates.match)
    candidates = Iterating(candidates.candidates_)
    ingest = Method(ingesting.ingest)
    receive = Method(ingesting.receive)
    timeline = Iterating(history.timeline)
    export = Method(history.export)
    erase = Method(erasure.erase_)


class Project(Scope[Mode]):
    """From `memory.project(name)`. It has its own records, keys and facts, and reads the general memory too."""

    info = Method(projects.info)
    rename = Method(projects.rename)
    set_capture = Method(projects.set_capture)
    export = Method(projects.export)
    erase = Method(erasure.erase__)
