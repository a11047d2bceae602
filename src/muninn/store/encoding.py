"""A row as columns and back, and the codec through which all user content enters and leaves the database."""

import os
import struct
import zlib
from hashlib import blake2b, sha256
from typing import Any

import numpy as np

from muninn.model.claims import slot_of
from muninn.model.errors import Damaged, Forbidden
from muninn.model.records import Record
from muninn.model.rows import NO_EMBEDDING, Embedding, Row, State
from muninn.model.times import micros

NO_SPACE = 0
"""Stands in for the space of a value that belongs to a tenant as a whole."""


class Codec:
    """The codec of an unencrypted store, which uses checksums and plain hashes.

    `keyring.Cipher` is the encrypting one.
    """

    def admit(self, wrapped_root: bytes | None) -> None:
        """Raise unless this is the codec of a store with this root key."""
        if wrapped_root is not None:
            raise Forbidden(
                "This store is encrypted. Give its key in MUNINN_ENCRYPTION_KEY, encryption.key_file or "
                "encryption.key_command."
            )

    def new_key(self, space: int) -> bytes | None:
        """The wrapped key that a new space keeps."""
        return None

    def seal(self, space: int, label: str, data: bytes) -> bytes:
        """`data` as it is stored. `label` says where, so that a value moved elsewhere does not open."""
        return data + _checksum(space, label, data)

    def unseal(self, space: int, label: str, stored: bytes) -> bytes:
        data = stored[:-4]
        if stored[-4:] != _checksum(space, label, data):
            raise damaged(space, label)
        return data

    def digest(self, *parts: str) -> str:
        """What SQL looks up in place of a key, a source or an identifier."""
        return blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()

    def chain(self, previous: bytes, entry: bytes) -> bytes:
        """The hash of a log entry, which covers all the entries before it."""
        return sha256(previous + entry).digest()


def damaged(space: int, label: str) -> Damaged:
    return Damaged(f"The stored {label} of space {space} is damaged. Run `muninn check`.")


def _checksum(space: int, label: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(f"{space}/{label}".encode())).to_bytes(4)


COLUMNS = """
    space, seq, origin, body, vector,
    status, trust, audience, expires_at, ended_at, valid_until, superseded_by, latest
"""
"""What `decode` reads. `generation` and `embedding` may follow."""


_SALT = 16
"""Random bytes before each body, so that the log's digest cannot confirm a guess at erased content."""


def body_of(record: Record) -> bytes:
    described = record.__pydantic_serializer__.to_json(record, exclude_defaults=True, exclude={"vector"})
    return os.urandom(_SALT) + described


def vector_of(record: Record) -> bytes:
    return b"" if record.vector is None else struct.pack(f"<{len(record.vector)}f", *record.vector)


def content_digest(origin: int | None, body: bytes, vector: bytes) -> bytes:
    """What the log holds in place of a version's content."""
    return sha256(b"%d %b%b" % (origin or 0, body, vector)).digest()


def key_digest(codec: Codec, key: str) -> str:
    return codec.digest("key", key)


def slot_digest(codec: Codec, slot: str) -> str:
    return codec.digest("slot", slot)


def idempotency_digest(codec: Codec, agent: str, key: str) -> str:
    return codec.digest("idempotency", agent, key)


def lookup_columns(codec: Codec, record: Record) -> dict[str, Any]:
    """The columns that repeat a part of the record, for SQL to search by."""
    return {
        "id": record.id,
        "version": record.version,
        "agent": record.agent,
        "author": record.author,
        "tier": record.tier,
        "at": micros(record.at),
        "stored_at": micros(record.stored_at),
        "key_digest": record.key and key_digest(codec, record.key),
        "slot_digest": record.claim and slot_digest(codec, slot_of(record.claim)),
        "channel_digest": codec.digest("channel", record.channel) if record.channel else "",
        "idempotency_digest": record.idempotency_key
        and idempotency_digest(codec, record.author, record.idempotency_key),
    }


def state_columns(state: State) -> dict[str, Any]:
    return {**state._asdict(), "latest": int(state.latest)}


def pack_embedding(embedding: Embedding) -> bytes:
    """The number of passages, their offsets, then their vectors."""
    numbers = [len(embedding.spans), *(edge for span in embedding.spans for edge in span)]
    return struct.pack(f"<{len(numbers)}I", *numbers) + (
        b"" if embedding.vectors is None else embedding.vectors.tobytes()
    )


def unpack_embedding(data: bytes, *, with_vectors: bool) -> Embedding:
    count = int.from_bytes(data[:4], "little")
    edges = np.frombuffer(data, "<u4", 2 * count, 4).tolist()
    vectors = np.frombuffer(data, np.int8, offset=4 + 8 * count)
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    return Embedding(spans, vectors.reshape(count, -1) if with_vectors and vectors.size else None)


def decode_state(columns: Any) -> State:
    status, trust, audience, expires_at, ended_at, valid_until, superseded_by, latest = columns
    return State(status, trust, audience, expires_at, ended_at, valid_until, superseded_by, latest == 1)


def decode(codec: Codec, columns: Any, generation: int | None = None) -> Row:
    """A row. Its embedding is read if the model's `generation` is given, without any other model's vectors."""
    space, seq, origin, body, vector = columns[:5]
    record = Record.__pydantic_validator__.validate_json(codec.unseal(space, f"record {seq}", body)[_SALT:])
    if vector is not None:
        floats = np.frombuffer(codec.unseal(space, f"vector {seq}", vector), "<f4")
        record.__dict__["vector"] = tuple(floats.tolist())  # Nobody has it yet, so it needs no copy.
    embedding = NO_EMBEDDING
    if generation is not None and columns[14] is not None:
        packed = codec.unseal(space, f"embedding {seq}", columns[14])
        embedding = unpack_embedding(packed, with_vectors=columns[13] == generation)
    elif generation is not None:
        embedding = Embedding([(0, len(record.content))], None)
    return Row(space, seq, record, decode_state(columns[5:13]), embedding, origin)
