"""Projects, as callers see them.

A project is a set of spaces, as a person is, with one for each name that it has had. The first holds its records.
The id of whoever has a space tells whether that is a project, a person or, if it is empty, the workspace.
"""

from collections.abc import Sequence
from datetime import datetime

from muninn.model.records import Frozen, Record

PROJECT = "project"
"""The kind of identifier that a project's name is."""
ID_PREFIX = "project-"
"""Starts the id of each project, and of no person."""


def is_project(owner: str) -> bool:
    return owner.startswith(ID_PREFIX)


def is_person(owner: str) -> bool:
    return bool(owner) and not is_project(owner)


def project_numbers(owners: Sequence[str]) -> tuple[int, ...]:
    """For each, a number from 1 that stands for its project, or 0. Empty if none is a project."""
    numbers = {owner: number for number, owner in enumerate(dict.fromkeys(filter(is_project, owners)), 1)}
    return tuple(numbers.get(owner, 0) for owner in owners) if numbers else ()


class ProjectInfo(Frozen):
    name: str
    other_names: tuple[str, ...] = ()
    """Those that it had before. They still lead to it."""
    records: int = 0
    """Of all agents, not counting old versions, extracted facts or what is retracted."""
    last_stored: datetime | None = None
    capture: bool = True
    """Whether the hooks store its conversations."""


class ProjectExport(Frozen):
    """All that a tenant holds of one project."""

    tenant: str
    exported_at: datetime
    project: ProjectInfo | None = None
    """None if there is no such project."""
    records: tuple[Record, ...] = ()
    """What callers stored, in its latest version, whatever its tier, status and readers."""
    old_versions: tuple[Record, ...] = ()
    facts: tuple[Record, ...] = ()
    """Each assertion that was extracted from those."""
    working: tuple[Record, ...] = ()
