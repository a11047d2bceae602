"""Spaces, and the people and projects that they make up. What is said of a person here holds for a project too."""

import json
import re
import secrets
from collections.abc import Collection
from typing import Any, LiteralString, NamedTuple

from muninn.model.projects import ID_PREFIX, PROJECT
from muninn.model.records import new_id
from muninn.store.reader import Reader
from muninn.store.tables import tenants

WORKSPACE = ""
"""The name, and the person, of a tenant's workspace."""

OF_A_PROJECT: LiteralString = "substr(person, 1, 8) = 'project-'"
_OF_PROJECTS: LiteralString = f"person > 'project' AND person < 'projecu' AND {OF_A_PROJECT}"
"""Selects the spaces of projects. The range lets the index find them among any number of people, in any collation."""

_ID = re.compile("[0-9a-f]{26}")

Identifier = tuple[str, str]
"""A kind and a value."""


class Space(NamedTuple):
    id: int
    name: str
    """The digest of its identifier."""
    person: str
    seq: int
    hash: bytes


class Member(NamedTuple):
    """One of a person's spaces."""

    space: int
    person: str
    first_person: str
    created_at: int
    identifier: Identifier


class Survey(NamedTuple):
    """All that a call must know to be up to date, from one query."""

    model: str | None
    generation: int
    revision: int | None
    """Of the tenant's settings; None for a tenant that has never written."""
    spaces: list[Space]
    last_stored: tuple[int, ...]
    """When the newest record of each space was stored."""


def name_of(reader: Reader, identifier: Identifier | None) -> str:
    return WORKSPACE if identifier is None else reader.codec.digest("space", reader.tenant, *identifier)


_SURVEY: LiteralString = """
    SELECT muninn.model, muninn.generation, tenants.revision,
           own.id, own.name_digest, own.person, own.seq, own.hash, own.created_at, muninn.wrapped_key,
           own.last_stored
"""
_SURVEYED: LiteralString = " FROM muninn LEFT JOIN tenants ON tenants.tenant = :tenant "
_OWN: LiteralString = " LEFT JOIN spaces AS own ON own.tenant = :tenant AND own.person = named.person"
_BY_NAME: LiteralString = f"""{_SURVEY}{_SURVEYED}
    LEFT JOIN spaces AS named ON named.tenant = :tenant AND named.name_digest IN (:name, :other) {_OWN}
"""
_OF_WORKSPACE: LiteralString = f"""{_SURVEY}{_SURVEYED}
    LEFT JOIN spaces AS own ON own.tenant = :tenant AND own.name_digest = :name
"""
"""The survey of the workspace alone.

It saves a join, which counts where each statement is planned anew, as on Citus.
"""
_BY_ID: LiteralString = f"""{_SURVEY}, own.first_person, own.body {_SURVEYED}
    LEFT JOIN spaces AS named ON named.tenant = :tenant AND named.name_digest IN (
        (SELECT name_digest FROM spaces WHERE tenant = :tenant AND id = :space), :other
    ) {_OWN}
"""


def survey(reader: Reader, name: str, *, with_workspace: bool = False) -> Survey:
    """The spaces of the person who has the space `name`, or the workspace, oldest first."""
    statement = _OF_WORKSPACE if name == WORKSPACE else _BY_NAME
    return _survey(reader, reader.query(statement, name=name, other=WORKSPACE if with_workspace else name))


def survey_from(reader: Reader, space: int) -> tuple[Survey, Member | None]:
    """As `survey` with the workspace, by the id of a person's space; and that space, if it exists."""
    found = reader.query(_BY_ID, space=space, other=WORKSPACE)
    surveyed = _survey(reader, found)
    for own in found:
        if own[3] == space and own[5] != WORKSPACE:
            return surveyed, Member(space, own[5], own[11], own[8], _identifier(reader, space, own[12]))
    return surveyed, None


def _survey(reader: Reader, found: list[Any]) -> Survey:
    reader.codec.admit(found[0][9])
    model, generation, revision = found[0][:3]
    if len(found) > 1:
        found.sort(key=lambda space: (space[8], space[3]))
    own = [Space(*space[3:8]) for space in found if space[3] is not None]
    last_stored = tuple(space[10] for space in found if space[10] is not None)
    return Survey(model, generation, revision, own, last_stored)


_SELECT = "SELECT id, name_digest, person, seq, hash FROM spaces WHERE tenant = :tenant "


def by_id(reader: Reader, space: int) -> Space | None:
    found = reader.query(_SELECT + "AND id = :space", space=space)
    return Space(*found[0]) if found else None


def beside(reader: Reader, space: int) -> list[int]:
    """The ids of all the spaces of the person who has this one."""
    condition = "AND person = (SELECT person FROM spaces WHERE tenant = :tenant AND id = :space)"
    return [found[0] for found in reader.query(_SELECT + condition, space=space)]


def first_from(reader: Reader, lowest: int) -> Space | None:
    """The space with the lowest id from `lowest` on, for going through a tenant's spaces."""
    found = reader.query(_SELECT + "AND id >= :lowest ORDER BY id LIMIT 1", lowest=lowest)
    return Space(*found[0]) if found else None


def every(reader: Reader) -> list[Space]:
    return [Space(*space) for space in reader.query(_SELECT + "ORDER BY created_at, id")]


def of_projects(reader: Reader) -> list[Space]:
    return [Space(*space) for space in reader.query(f"{_SELECT} AND {_OF_PROJECTS} ORDER BY created_at, id")]


def last_stored(reader: Reader, spaces: Collection[int]) -> dict[int, int]:
    """When each of these spaces last got a record, if it ever did."""
    statement = (
        "SELECT id, last_stored FROM spaces WHERE tenant = :tenant AND id IN :ids AND last_stored IS NOT NULL"
    )
    return dict(reader.query(statement, ids=spaces))


def longer_than(reader: Reader, entries: int) -> list[Space]:
    return [Space(*space) for space in reader.query(_SELECT + "AND seq > :entries", entries=entries)]


def lock_person(reader: Reader, name: str) -> list[Space]:
    """Lock, until the transaction ends, all the spaces of the person who has the space `name`."""
    found = reader.query(
        _SELECT
        + """
        AND person = (SELECT person FROM spaces WHERE tenant = :tenant AND name_digest = :name)
        ORDER BY id FOR UPDATE
        """,
        name=name,
    )
    return [Space(*space) for space in found]


def create(
    reader: Reader,
    identifier: Identifier | None,
    now: int,
    person: str | None = None,
    first_person: str | None = None,
) -> str | None:
    """For `Writer.create_space`. Returns the id of the new space's person, or None if the space was there."""
    tenants.create(reader, now)
    space = secrets.randbits(62) + 1
    if identifier is None:
        person = first_person = WORKSPACE
    elif not first_person or leading_to(reader, first_person):
        fresh = (ID_PREFIX if identifier[0] == PROJECT else "") + new_id(now)
        first_person = person if person and not leading_to(reader, person) else fresh
    added = reader.query(
        """
        INSERT INTO spaces (tenant, id, name_digest, person, first_person, created_at, seq, hash, wrapped_key, body)
        VALUES (:tenant, :space, :name, :person, :first_person, :now, 0, :hash, :key, :body)
        ON CONFLICT (tenant, name_digest) DO NOTHING RETURNING person
        """,
        space=space,
        name=name_of(reader, identifier),
        person=person or first_person,
        first_person=first_person,
        now=now,
        hash=b"",
        key=reader.codec.new_key(space),
        body=identifier and reader.codec.seal(space, "identifier", json.dumps(identifier).encode()),
    )
    return added[0][0] if added else None


def make_newest(reader: Reader, identifier: Identifier, now: int) -> None:
    """Make a space the newest of its project, since a project is known by the name of its newest space."""
    statement = "UPDATE spaces SET created_at = :now WHERE tenant = :tenant AND name_digest = :name"
    reader.query(statement, now=now, name=name_of(reader, identifier))


def identifier_of(reader: Reader, space: int) -> Identifier | None:
    found = reader.query("SELECT body FROM spaces WHERE tenant = :tenant AND id = :space", space=space)
    return _identifier(reader, space, found[0][0]) if found and found[0][0] is not None else None


def members(reader: Reader, name: str) -> list[Member]:
    """The spaces of the person who has the space `name`, oldest first."""
    condition = "person = (SELECT person FROM spaces WHERE tenant = :tenant AND name_digest = :name)"
    return _members(reader, condition, name=name)


def members_with(reader: Reader, space: int) -> list[Member]:
    condition = "person = (SELECT person FROM spaces WHERE tenant = :tenant AND id = :space)"
    return _members(reader, condition, space=space)


def members_of_spaces(reader: Reader, spaces: Collection[int]) -> list[Member]:
    return _members(reader, "id IN :ids", ids=spaces)


def members_after(reader: Reader, person: str, people: int, *, with_projects: bool = False) -> list[Member]:
    """Every space of the next so many people."""
    only: LiteralString = "" if with_projects else f"AND NOT {OF_A_PROJECT}"
    condition = f"""person IN (
        SELECT person FROM spaces WHERE tenant = :tenant AND person > :person {only} ORDER BY person LIMIT :limit
    )"""
    return _members(reader, condition, person=person, limit=people)


def members_of_projects(reader: Reader) -> list[Member]:
    return _members(reader, _OF_PROJECTS)


def leading_to(reader: Reader, person: str) -> Identifier | None:
    """The identifier that an id stands for, if Muninn gave that id to a person."""
    found = _members(reader, "first_person = :person", person=person) if may_be_given(person) else []
    return found[0].identifier if found else None


def may_be_given(person: str) -> bool:
    """Whether an id has the form of those that Muninn gives."""
    return bool(_ID.fullmatch(person))


def people_of(reader: Reader, spaces: Collection[int]) -> dict[int, str]:
    """The person of each of these spaces that exists."""
    return dict(
        reader.query("SELECT id, person FROM spaces WHERE tenant = :tenant AND id IN :ids", ids=spaces)
    )


def unite(reader: Reader, group: Collection[Member]) -> None:
    """For `Writer.unite`."""
    reader.query(
        "UPDATE spaces SET person = :person WHERE tenant = :tenant AND id IN :ids",
        person=min(group, key=_age).first_person,
        ids=[member.space for member in group],
    )


def _members(reader: Reader, condition: LiteralString, **values: object) -> list[Member]:
    found = reader.query(
        "SELECT id, person, first_person, created_at, body FROM spaces WHERE tenant = :tenant AND "
        + condition,
        **values,
    )
    return sorted(
        (
            Member(space, person, first_person, created_at, _identifier(reader, space, body))
            for space, person, first_person, created_at, body in found
            if person != WORKSPACE
        ),
        key=lambda member: (member.person, _age(member)),
    )


def _age(member: Member) -> tuple[int, int]:
    return member.created_at, member.space


def _identifier(reader: Reader, space: int, body: bytes) -> Identifier:
    kind, value = json.loads(reader.codec.unseal(space, "identifier", body))
    return kind, value
