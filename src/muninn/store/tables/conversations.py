"""How far each conversation has been journaled."""

import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import LiteralString, NamedTuple

from muninn.model.errors import Damaged
from muninn.store.encoding import Codec
from muninn.store.reader import Reader

SEED_BYTES = 16
_HEAD = struct.Struct(f"<{SEED_BYTES}sqx")
"""A body is a seed, a time and a spare byte, then marks. In format 1 it was a seed, then marks of 32 bits."""
_CANDIDATES = 16
"""The most conversations that a history is compared with, which bounds the work of each turn."""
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
    """The seed from which the idempotency keys of its turns are made."""
    marks: tuple[int, ...]
    """A short hash of each of its latest turns."""
    turns: int
    said_at: int | None
    """When its last turns were said. Format 1 did not keep that."""
    space: int | None = None


def candidates(
    reader: Reader,
    spaces: Collection[int],
    thread: Sequence[str],
    marks: Sequence[int],
    endings: Collection[int],
) -> list[Conversation]:
    """The latest of a thread, and the latest that open as `marks` do or whose user last said one of `endings`.

    The latest comes first. A mark of format 1 is replaced by the one of `marks` that it stands for.
    """
    values = {
        "thread": digest(reader.codec, thread),
        "opening": digest(reader.codec, thread, marks[0]),
        "endings": [digest(reader.codec, thread, mark) for mark in set(endings)],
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
    widened = {narrow(mark): mark for mark in marks}
    known = []
    for (_, space, id), (turns, body) in sorted(found.items(), reverse=True):
        seed, said_at, own = _decoded(reader, space, id, body)
        known.append(Conversation(id, seed, tuple(map(widened.get, own, own)), turns, said_at, space))
    return known


def in_spaces(reader: Reader, spaces: Collection[int]) -> Iterator[tuple[str, Sequence[int]]]:
    """The digest of each conversation's thread, and its marks. One that is damaged is left out."""
    statement = (
        "SELECT thread_digest, space, id, body FROM conversations WHERE tenant = :tenant AND space IN :ids"
    )
    for thread, space, id, body in reader.query(statement, ids=spaces):
        with suppress(Damaged):
            yield thread, _decoded(reader, space, id, body)[2]


def save(
    reader: Reader, space: int, thread: Sequence[str], conversation: Conversation, ending: int, now: int
) -> None:
    """Of two processes that save one conversation, the one that has come further wins."""
    id, seed, marks, turns, said_at, _ = conversation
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
        thread=digest(reader.codec, thread),
        opening=digest(reader.codec, thread, marks[0]),
        ending=digest(reader.codec, thread, ending),
        turns=turns,
        now=now,
        body=reader.codec.seal(space, f"conversation {id}", _HEAD.pack(seed, said_at) + packed(marks)),
    )


def packed(marks: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(marks)}Q", *marks)


def narrow(mark: int) -> int:
    """The mark as format 1 had it, which is what digests are made from."""
    return mark & 0xFFFFFFFF


def digest(codec: Codec, thread: Sequence[str], *marks: int) -> str:
    return codec.digest("conversation", *thread, *(str(narrow(mark)) for mark in marks))


def _decoded(reader: Reader, space: int, id: str, body: bytes) -> tuple[bytes, int | None, tuple[int, ...]]:
    """The seed, the time and the marks."""
    data = reader.codec.unseal(space, f"conversation {id}", body)
    if len(data) % 4 == 0:
        return (
            data[:SEED_BYTES],
            None,
            struct.unpack_from(f"<{(len(data) - SEED_BYTES) // 4}I", data, SEED_BYTES),
        )
    seed, said_at = _HEAD.unpack_from(data)
    return seed, said_at, struct.unpack_from(f"<{(len(data) - _HEAD.size) // 8}Q", data, _HEAD.size)
