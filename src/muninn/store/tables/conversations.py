"""How far each conversation has been journaled."""

import struct
from collections.abc import Collection, Sequence
from typing import LiteralString, NamedTuple

from muninn.store.reader import Reader

SEED_BYTES = 16
_CANDIDATES = 16
_SELECT = (
    "SELECT space, id, turns, used_at, body FROM conversations WHERE tenant = :tenant AND space = :space AND "
)
_CONDITIONS: tuple[LiteralString, ...] = (
    "thread_digest = :thread",
    "opening_digest = :opening",
    "ending_digest IN :endings",
)


class Conversation(NamedTuple):
    id: str
    seed: bytes
    """Of the idempotency keys of its turns."""
    marks: tuple[int, ...]
    """Of its latest turns, 32 bits each."""
    turns: int
    space: int | None = None


def candidates(
    reader: Reader, spaces: Collection[int], thread: Sequence[str], opening: int, endings: Collection[int]
) -> list[Conversation]:
    """The latest of a thread, and the latest that open so or whose user last said one of `endings`. Latest first."""
    values = {
        "thread": _digest(reader, thread),
        "opening": _digest(reader, thread, opening),
        "endings": [_digest(reader, thread, mark) for mark in endings],
    }
    found = {
        (used_at, space, id): (turns, body)
        for each in spaces
        for condition in _CONDITIONS
        for space, id, turns, used_at, body in reader.query(
            _SELECT + condition + " ORDER BY used_at DESC LIMIT :limit",
            space=each,
            limit=_CANDIDATES,
            **values,
        )
    }
    return [
        _decoded(space, id, turns, reader.codec.unseal(space, f"conversation {id}", body))
        for (_, space, id), (turns, body) in sorted(found.items(), reverse=True)
    ]


def save(
    reader: Reader, space: int, thread: Sequence[str], conversation: Conversation, ending: int, now: int
) -> None:
    """Of two processes that save one conversation, the one that has come further wins."""
    id, seed, marks, turns, _ = conversation
    reader.query(
        """
        INSERT INTO conversations (tenant, space, id, thread_digest, opening_digest, ending_digest, turns, used_at,
            body)
        VALUES (:tenant, :space, :id, :thread, :opening, :ending, :turns, :now, :body)
        ON CONFLICT (tenant, space, id) DO UPDATE
        SET ending_digest = :ending, turns = :turns, used_at = :now, body = :body WHERE conversations.turns < :turns
        """,
        space=space,
        id=id,
        thread=_digest(reader, thread),
        opening=_digest(reader, thread, marks[0]),
        ending=_digest(reader, thread, ending),
        turns=turns,
        now=now,
        body=reader.codec.seal(space, f"conversation {id}", seed + packed(marks)),
    )


def packed(marks: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(marks)}I", *marks)


def _decoded(space: int, id: str, turns: int, data: bytes) -> Conversation:
    marks = struct.unpack_from(f"<{(len(data) - SEED_BYTES) // 4}I", data, SEED_BYTES)
    return Conversation(id, data[:SEED_BYTES], marks, turns, space)


def _digest(reader: Reader, thread: Sequence[str], *marks: int) -> str:
    return reader.codec.digest("conversation", *thread, *map(str, marks))
