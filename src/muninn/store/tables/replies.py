"""What was answered to requests that wrote."""

from typing import NamedTuple

from muninn.model import times
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader

_LAST_RECEIPT = "SELECT max(id) FROM receipts WHERE tenant = :tenant"
_AT_ONCE = 1000
"""Expired replies are deleted this many at a time, so that no transaction of upkeep runs long."""


class Reply(NamedTuple):
    locked: bytes
    erased_since: bool
    """Something of the tenant's has been erased since, and the reply may quote it."""


def find(reader: Reader, request: str) -> Reply | None:
    statement = f"""
        SELECT locked, last_receipt, ({_LAST_RECEIPT}) FROM replies WHERE tenant = :tenant AND request = :request
    """
    found = (Reply(locked, then != now) for locked, then, now in reader.query(statement, request=request))
    return next(found, None)


def claim(reader: Reader, request: str, locked: bytes, expires_at: int) -> bool:
    """Whether this is the first attempt at the request to get here. It waits for one that has yet to commit."""
    # Read apart, since Citus takes no subquery among the values of an INSERT.
    ((receipt,),) = reader.query(_LAST_RECEIPT)
    statement = """
        INSERT INTO replies (tenant, request, expires_at, last_receipt, locked)
        VALUES (:tenant, :request, :expires_at, :receipt, :locked)
        ON CONFLICT DO NOTHING RETURNING 1
    """
    return bool(
        reader.query(statement, request=request, locked=locked, expires_at=expires_at, receipt=receipt)
    )


def replace(reader: Reader, request: str, locked: bytes) -> None:
    statement = "UPDATE replies SET locked = :locked WHERE tenant = :tenant AND request = :request"
    reader.query(statement, request=request, locked=locked)


def expired(reader: Reader, now: int) -> list[str]:
    statement = "SELECT request FROM replies WHERE tenant = :tenant AND expires_at <= :now LIMIT :limit"
    return [request for (request,) in reader.query(statement, now=now, limit=_AT_ONCE)]


def delete(reader: Reader, requests: list[str]) -> None:
    reader.query("DELETE FROM replies WHERE tenant = :tenant AND request IN :requests", requests=requests)


def tenants_with_expired(queries: Queries) -> set[str]:
    """The tenants that have expired replies. A purged tenant may be one, for the reply to its purge."""
    statement = EVERY_TENANT + "SELECT DISTINCT tenant FROM replies WHERE expires_at <= :now"
    return {tenant for (tenant,) in queries.query(statement, {"now": times.clock()})}
