"""The links between a person's spaces."""

from collections.abc import Collection
from typing import NamedTuple

from muninn.model.people import LinkedBy
from muninn.store.reader import Reader


class Link(NamedTuple):
    space: int
    other: int
    linked_by: LinkedBy
    actor: str
    at: int


def add(reader: Reader, link: Link) -> None:
    """Add a link. It replaces an earlier link of the same two spaces, but keeps that one's time."""
    reader.query(
        """
        INSERT INTO links (tenant, space, other, linked_by, actor, at)
        VALUES (:tenant, :space, :other, :linked_by, :actor, :at)
        ON CONFLICT (tenant, space, other) DO UPDATE
        SET linked_by = excluded.linked_by, actor = excluded.actor
        """,
        **link._replace(space=min(link[:2]), other=max(link[:2]))._asdict(),
    )


def among(reader: Reader, spaces: Collection[int]) -> list[Link]:
    """The links of a person who has these spaces, oldest first."""
    statement = (
        "SELECT space, other, linked_by, actor, at FROM links WHERE tenant = :tenant AND space IN :spaces"
    )
    return sorted((Link(*each) for each in reader.query(statement, spaces=spaces)), key=lambda link: link.at)


def cut(reader: Reader, these: Collection[int], those: Collection[int]) -> None:
    statement = "DELETE FROM links WHERE tenant = :tenant AND space IN :spaces AND other IN :others"
    reader.query(statement, spaces=these, others=those)
    reader.query(statement, spaces=those, others=these)


def versions_in_doubt(reader: Reader, spaces: Collection[int]) -> list[str]:
    """The nodes whose standing may depend on what a linked space says: the quarantined, and the promoted."""
    found = reader.query(
        """
        SELECT id, version FROM records WHERE tenant = :tenant AND space IN :spaces AND origin IS NULL
        AND (status = 'quarantined' OR restated = 1)
        """,
        spaces=spaces,
    )
    return [f"{id}@{version}" for id, version in found]
