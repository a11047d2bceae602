"""Listing, renaming and exporting projects, and turning their capture off."""

from collections.abc import Sequence
from itertools import groupby

from pydantic import StrictBool

from muninn.model.errors import Conflict, InvalidInput, NotFound
from muninn.model.inputs import Name
from muninn.model.projects import ID_PREFIX, PROJECT, ProjectExport, ProjectInfo
from muninn.model.records import new_id
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.people.history import contents_of
from muninn.operations.people.identity import ids_of, members_of
from muninn.store.reader import Reader
from muninn.store.tables import counts, import_marks, spaces, tenants
from muninn.store.tables.spaces import Identifier, Member
from muninn.store.writer import Writer

MAX_NAMES = 100
"""Each name is a space that every read of the project surveys."""


def own_project(call: Call) -> Identifier:
    if call.caller.project is None:
        raise InvalidInput('This is for one project. Name it with memory.project(...), or in "as" over HTTP.')
    return PROJECT, call.caller.project


@operation("reader", audited=False)
def projects(call: Call) -> list[ProjectInfo]:
    """Every project of the tenant, by name."""
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        found = _described(call, reader, spaces.members_of_projects(reader))
    return sorted(found, key=lambda project: project.name)


@operation("reader", "project", audited=False)
def info(call: Call) -> ProjectInfo:
    """The project's names, its size and its setting. One that does not exist yet has no records."""
    identifier = own_project(call)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        return _info(call, reader, identifier)


@operation("writer", "project")
def rename(call: Call, name: Name) -> ProjectInfo:
    """Give the project another name. The old one still leads to it, so its repositories need no change."""
    old, new = own_project(call), (PROJECT, name)

    def job(writer: Writer) -> ProjectInfo:
        if not (own := members_of(writer, old)):
            raise NotFound(f"There is no project {old[1]!r}. One exists from its first write.")
        if (others := members_of(writer, new)) and others != own:
            raise Conflict(f"The name {name!r} leads to another project. Choose another name.")
        if not others and len(own) >= MAX_NAMES:
            raise Conflict(f"A project can have had {MAX_NAMES} names at most. Choose one of those.")
        now = max(writer.now, own[-1].created_at + 1)
        writer.create_space(new, now, own[0].person, ID_PREFIX + new_id(now))
        spaces.make_newest(writer, new, now)
        _set_capture(writer, [new], on=captures(writer, [member.identifier for member in own]))
        return _info(call, writer, new)

    return call.write(job, alone=True)


@operation("writer", "project")
def set_capture(call: Call, on: StrictBool) -> ProjectInfo:
    """Say whether the hooks store this project's conversations. Either way they recall, and `remember` works.

    The setting outlasts an erasure of the project.
    """
    identifier = own_project(call)

    def job(writer: Writer) -> ProjectInfo:
        tenants.create(writer, writer.now)
        names = [member.identifier for member in members_of(writer, identifier)]
        _set_capture(writer, names or [identifier], on=on)
        return _info(call, writer, identifier)

    return call.write(job, alone=True)


@operation("admin", "project")
def export(call: Call) -> ProjectExport:
    """All that the project holds, at one moment, whichever agent wrote it, and none of the general memory."""
    identifier = own_project(call)
    with call.runtime.store.snapshot(call.caller.tenant) as reader:
        members = members_of(reader, identifier)
        project = _info(call, reader, identifier) if members else None
        contents = contents_of(call, reader, ids_of(members))
    return ProjectExport(
        tenant=call.caller.tenant, exported_at=from_micros(call.now), project=project, **contents()
    )


def captures(reader: Reader, names: Sequence[Identifier]) -> bool:
    """Whether capture is on for the project with these names."""
    return not import_marks.found(reader, [import_marks.of_no_capture(reader, each) for each in names])


def _set_capture(writer: Writer, names: Sequence[Identifier], *, on: bool) -> None:
    marks = [import_marks.of_no_capture(writer, each) for each in names]
    if on:
        import_marks.remove(writer, marks)
    else:
        writer.mark(marks)


def _info(call: Call, reader: Reader, identifier: Identifier) -> ProjectInfo:
    if members := members_of(reader, identifier):
        return _described(call, reader, members)[0]
    return ProjectInfo(name=identifier[1], capture=captures(reader, [identifier]))


def _described(call: Call, reader: Reader, members: Sequence[Member]) -> list[ProjectInfo]:
    sizes = counts.by_space(reader, ids_of(members), call.now)
    stored = spaces.last_stored(reader, ids_of(members))
    marks = {each.space: import_marks.of_no_capture(reader, each.identifier) for each in members}
    off = import_marks.found(reader, marks.values())
    found = []
    for _, group in groupby(members, lambda member: member.person):
        own = list(group)
        *earlier, name = (member.identifier[1] for member in own)
        last = max((stored[space] for space in ids_of(own) if space in stored), default=None)
        found.append(
            ProjectInfo(
                name=name,
                other_names=tuple(earlier),
                records=sum(sizes[space] for space in ids_of(own)),
                last_stored=None if last is None else from_micros(last),
                capture=off.isdisjoint(marks[space] for space in ids_of(own)),
            )
        )
    return found
