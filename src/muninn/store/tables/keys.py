"""API keys. A reader of the tenant `OPERATORS` sees the operators' keys."""

from typing import Any, LiteralString

from muninn.model.keys import ApiKey
from muninn.model.times import from_micros, micros
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader

OPERATORS = ""
"""The tenant of the operators' keys. No real tenant can have this name, so no purge deletes them."""

_SELECT = "SELECT tenant, id, agent, role, ceiling, name, created_at, created_by, revoked_at FROM api_keys "


def add(reader: Reader, key: ApiKey, hash: bytes) -> None:
    reader.query(
        """
        INSERT INTO api_keys (tenant, id, hash, agent, role, ceiling, name, created_at, created_by)
        VALUES (:tenant, :id, :hash, :agent, :role, :ceiling, :name, :created_at, :created_by)
        """,
        hash=hash,
        created_at=micros(key.created_at),
        **key.model_dump(include={"id", "agent", "role", "ceiling", "name", "created_by"}),
    )


def revoke(reader: Reader, id: str, now: int) -> None:
    statement = (
        "UPDATE api_keys SET revoked_at = :now WHERE tenant = :tenant AND id = :id AND revoked_at IS NULL"
    )
    reader.query(statement, id=id, now=now)


def by_id(reader: Reader, id: str, *, with_operators: bool) -> ApiKey | None:
    found = _rows(reader, with_operators, "AND id = :id", id=id)
    return _key(*found[0]) if found else None


def every(reader: Reader, *, with_operators: bool) -> list[ApiKey]:
    return [_key(*row) for row in _rows(reader, with_operators, "ORDER BY created_at, id")]


def by_hash(database: Queries, hash: bytes) -> ApiKey | None:
    """Find a key in any tenant, since it is the key that says which tenant is asking."""
    found = database.query(EVERY_TENANT + _SELECT + "WHERE hash = :hash", {"hash": hash})
    return _key(*found[0]) if found else None


def is_live(database: Queries, hash: bytes) -> bool:
    """Whether a key is not revoked. Nothing else about a key changes, so a request with a known key asks only this."""
    statement = EVERY_TENANT + "SELECT 1 FROM api_keys WHERE hash = :hash AND revoked_at IS NULL"
    return bool(database.query(statement, {"hash": hash}))


def _rows(reader: Reader, with_operators: bool, rest: LiteralString, **values: str) -> list[Any]:
    if with_operators:
        statement = f"{EVERY_TENANT}{_SELECT} WHERE tenant IN (:tenant, :operators) {rest}"
        return reader.query(statement, operators=OPERATORS, **values)
    return reader.query(f"{_SELECT} WHERE tenant = :tenant {rest}", **values)


def _key(*row: Any) -> ApiKey:
    tenant, id, agent, role, ceiling, name, created_at, created_by, revoked_at = row
    return ApiKey(
        id=id,
        tenant=tenant or None,
        agent=agent,
        role=role,
        ceiling=ceiling,
        name=name,
        created_at=from_micros(created_at),
        created_by=created_by,
        revoked_at=None if revoked_at is None else from_micros(revoked_at),
    )
