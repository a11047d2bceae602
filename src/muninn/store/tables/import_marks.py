"""What an import must not bring in again. A mark is the digest of an agent and an idempotency key."""

from collections.abc import Collection

from muninn.store import encoding
from muninn.store.reader import Reader

PREFIX = "import:"
"""Of the idempotency keys that imports make. Deleting a record with such a key leaves a mark of it."""
ADD = """
    INSERT INTO import_marks (tenant, space, mark_digest) VALUES (:tenant, :space, :digest) ON CONFLICT DO NOTHING
"""


def among(reader: Reader, spaces: Collection[int], agent: str, keys: Collection[str]) -> set[str]:
    """Those of the keys that are marked."""
    if not (spaces and keys):
        return set()
    by_digest = {encoding.idempotency_digest(reader.codec, agent, key): key for key in keys}
    statement = """
        SELECT mark_digest FROM import_marks WHERE tenant = :tenant AND space = :space AND mark_digest IN :digests
    """
    return {
        by_digest[digest]
        for space in spaces
        for (digest,) in reader.query(statement, space=space, digests=list(by_digest))
    }


def after(reader: Reader, space: int, digest: str, limit: int) -> list[tuple[int, str]]:
    statement = """
        SELECT space, mark_digest FROM import_marks WHERE tenant = :tenant AND (space, mark_digest) > (:space, :digest)
        ORDER BY space, mark_digest LIMIT :limit
    """
    return reader.query(statement, space=space, digest=digest, limit=limit)
