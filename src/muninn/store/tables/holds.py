"""Legal holds."""

from collections.abc import Collection
from typing import NamedTuple

from muninn.model.times import from_micros, micros
from muninn.model.upkeep import Hold
from muninn.store.reader import Reader


class Placed(NamedTuple):
    hold: Hold
    spaces: set[int]
    """The record's space, or all that the person has now or had when the hold was placed."""


def place(reader: Reader, hold: Hold, spaces: Collection[int]) -> None:
    for space in spaces:
        reader.query(
            """
            INSERT INTO holds (tenant, id, space, kind, record, placed_at, placed_by, api_key, body)
            VALUES (:tenant, :id, :space, :kind, :record, :placed_at, :placed_by, :key, :body)
            """,
            id=hold.id,
            space=space,
            kind=hold.kind,
            record=hold.record,
            placed_at=micros(hold.placed_at),
            placed_by=hold.placed_by,
            key=hold.key,
            body=reader.codec.seal(space, f"hold {hold.id}", hold.reason.encode()),
        )


def release(reader: Reader, id: str) -> None:
    reader.query("DELETE FROM holds WHERE tenant = :tenant AND id = :id", id=id)


def every(reader: Reader) -> list[Placed]:
    """The tenant's holds, oldest first."""
    found = reader.query(
        """
        SELECT holds.id, holds.space, kind, record, placed_at, placed_by, api_key, holds.body,
               own.person, linked.id
        FROM holds
        LEFT JOIN spaces AS own ON kind = 'person' AND own.tenant = :tenant AND own.id = holds.space
        LEFT JOIN spaces AS linked ON linked.tenant = :tenant AND linked.person = own.person
        WHERE holds.tenant = :tenant ORDER BY placed_at, holds.id, holds.space
        """
    )
    placed: dict[str, Placed] = {}
    for id, space, kind, record, placed_at, placed_by, key, body, person, linked in found:
        if id not in placed:
            hold = Hold(
                id=id,
                kind=kind,
                record=record,
                person=person,
                reason=reader.codec.unseal(space, f"hold {id}", body).decode(),
                placed_at=from_micros(placed_at),
                placed_by=placed_by,
                key=key,
            )
            placed[id] = Placed(hold, set())
        placed[id].spaces.add(linked or space)
    return list(placed.values())
