"""Stored indexes. Each covers one stretch of a space's log, and is dropped when a row in it goes."""

from collections.abc import Collection

from muninn.store.reader import Reader

STRETCH = 1024
"""Log entries to a checkpoint. Stretch `n` holds the positions above `n * STRETCH`, through the next multiple."""


def stretch_of(seq: int) -> int:
    return (seq - 1) // STRETCH


def stored(reader: Reader, space: int, generation: int) -> set[int]:
    found = reader.query(
        "SELECT stretch FROM checkpoints WHERE tenant = :tenant AND space = :space AND generation = :generation",
        space=space,
        generation=generation,
    )
    return {stretch for (stretch,) in found}


def load(reader: Reader, space: int, stretch: int, generation: int) -> bytes | None:
    found = reader.query(
        """
        SELECT body FROM checkpoints
        WHERE tenant = :tenant AND space = :space AND stretch = :stretch AND generation = :generation
        """,
        space=space,
        stretch=stretch,
        generation=generation,
    )
    return reader.codec.unseal(space, f"checkpoint {stretch}", found[0][0]) if found else None


def save(reader: Reader, space: int, stretch: int, generation: int, data: bytes) -> None:
    drop(reader, space, [stretch])
    reader.query(
        """
        INSERT INTO checkpoints (tenant, space, stretch, generation, body)
        VALUES (:tenant, :space, :stretch, :generation, :body)
        """,
        space=space,
        stretch=stretch,
        generation=generation,
        body=reader.codec.seal(space, f"checkpoint {stretch}", data),
    )


def drop(reader: Reader, space: int, stretches: Collection[int]) -> None:
    reader.query(
        "DELETE FROM checkpoints WHERE tenant = :tenant AND space = :space AND stretch IN :stretches",
        space=space,
        stretches=stretches,
    )
