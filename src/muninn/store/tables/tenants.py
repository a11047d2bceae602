"""Tenants, the settings that they keep in the store, and the embedding model that they all share."""

import json
import secrets
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.store.database import Queries
from muninn.store.encoding import NO_SPACE
from muninn.store.reader import Reader

_MOST_NAME_BYTES = 512
"""An entry of a PostgreSQL index holds 2,704 bytes, and some have the tenant beside an agent's name of 2,048."""


def create(reader: Reader, now: int) -> None:
    """Add the reader's tenant, unless it exists."""
    if (size := len(reader.tenant.encode())) > _MOST_NAME_BYTES:
        raise InvalidInput(f"tenant has {size:,} bytes as UTF-8; the limit is {_MOST_NAME_BYTES}.")
    reader.query(
        """
        INSERT INTO tenants (tenant, created_at, secret, revision) VALUES (:tenant, :now, :secret, :revision)
        ON CONFLICT (tenant) DO NOTHING
        """,
        now=now,
        secret=reader.codec.seal(NO_SPACE, "secret", secrets.token_bytes(32)),
        revision=secrets.randbits(62),
    )


def exists(reader: Reader) -> bool:
    return bool(reader.query("SELECT 1 FROM tenants WHERE tenant = :tenant"))


def created_at(reader: Reader) -> int | None:
    found = reader.query("SELECT created_at FROM tenants WHERE tenant = :tenant")
    return found[0][0] if found else None


def secret(reader: Reader) -> bytes | None:
    found = reader.query("SELECT secret FROM tenants WHERE tenant = :tenant")
    return reader.codec.unseal(NO_SPACE, "secret", found[0][0]) if found else None


def set_secret(reader: Reader, secret: bytes, now: int) -> None:
    put_setting(reader, "", None, now)  # a new revision, since processes cache the secret
    sealed = reader.codec.seal(NO_SPACE, "secret", secret)
    reader.query("UPDATE tenants SET secret = :secret WHERE tenant = :tenant", secret=sealed)


def settings(reader: Reader) -> dict[str, Any]:
    found = reader.query("SELECT name, value FROM settings WHERE tenant = :tenant ORDER BY name")
    return {name: json.loads(value) for name, value in found}


def put_setting(reader: Reader, name: str, value: Any, now: int) -> None:
    """Set one, or remove it with None. Every process sees the change at its next call."""
    create(reader, now)
    # A random revision, unlike a count, is not met twice after a restore.
    reader.query(
        "UPDATE tenants SET revision = :revision WHERE tenant = :tenant", revision=secrets.randbits(62)
    )
    reader.query("DELETE FROM settings WHERE tenant = :tenant AND name = :name", name=name)
    if value is not None:
        reader.query(
            "INSERT INTO settings (tenant, name, value) VALUES (:tenant, :name, :value)",
            name=name,
            value=json.dumps(value),
        )


# The embedding model that the store's vectors come from.


def current_model(reader: Reader) -> tuple[str | None, int]:
    """The model's description, and its generation."""
    model, generation = reader.query("SELECT model, generation FROM muninn")[0]
    return model, generation


def describe_model(reader: Reader, old: str | None, new: str) -> None:
    """Set or complete the description, unless another writer has changed it from `old` meanwhile."""
    reader.query("UPDATE muninn SET model = :new WHERE coalesce(model, '') = :old", old=old or "", new=new)


def change_model(queries: Queries, new: str) -> None:
    """Start a generation. From this commit on, no vector of the earlier model is read."""
    queries.query("UPDATE muninn SET model = :new, generation = generation + 1", {"new": new})
    queries.query("DELETE FROM checkpoints", {})
