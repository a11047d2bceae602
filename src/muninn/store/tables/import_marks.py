"""What an import or a hook must not bring in again, as digests. They belong to no space, so they outlast an erasure."""

from collections.abc import Collection

from muninn.model.records import Record
from muninn.model.times import micros
from muninn.store.reader import Reader
from muninn.store.tables import spaces
from muninn.store.tables.spaces import Identifier

PREFIX = "import:"
"""The prefix of the idempotency keys that imports make. Deleting a record with such a key leaves a mark."""
ADD = "INSERT INTO import_marks (tenant, mark_digest) VALUES (:tenant, :digest) ON CONFLICT DO NOTHING"


def of_key(reader: Reader, identifier: Identifier | None, agent: str, key: str) -> str:
    """The mark of a row from another system. The key is part of it, so an identifier alone confirms nothing."""
    return reader.codec.digest("imported", agent, key, *identifier or ())


def of_person(reader: Reader, id: str) -> str:
    """The mark of an erased identifier, by the random id that an export has for it."""
    return reader.codec.digest("erased", id)


def of_version(reader: Reader, record: Record) -> str:
    """The mark of an erased version. A later one may get its number, but not its time."""
    return reader.codec.digest("erased", record.id, str(record.version), str(micros(record.stored_at)))


def of_record(reader: Reader, id: str) -> str:
    """The mark of a record that was erased in all its versions."""
    return reader.codec.digest("erased record", id)


def of_no_capture(reader: Reader, project: Identifier) -> str:
    """The mark of a project whose conversations the hooks must not store."""
    return reader.codec.digest("no capture", *project)


def remove(reader: Reader, digests: Collection[str]) -> None:
    statement = "DELETE FROM import_marks WHERE tenant = :tenant AND mark_digest IN :digests"
    reader.query(statement, digests=list(digests))


def found(reader: Reader, digests: Collection[str]) -> set[str]:
    statement = "SELECT mark_digest FROM import_marks WHERE tenant = :tenant AND mark_digest IN :digests"
    return {digest for (digest,) in reader.query(statement, digests=list(digests))} if digests else set()


def among(reader: Reader, identifier: Identifier | None, agent: str, keys: Collection[str]) -> set[str]:
    """Those of the keys that are marked for the workspace, or for any identifier of the person."""
    members = spaces.members(reader, spaces.name_of(reader, identifier)) if identifier and keys else []
    marked = set[str]()
    for each in {identifier, *(member.identifier for member in members)}:
        by_digest = {of_key(reader, each, agent, key): key for key in keys}
        marked.update(by_digest[digest] for digest in found(reader, by_digest))
    return marked


def after(reader: Reader, digest: str, limit: int) -> list[str]:
    statement = """
        SELECT mark_digest FROM import_marks WHERE tenant = :tenant AND mark_digest > :digest
        ORDER BY mark_digest LIMIT :limit
    """
    return [digest for (digest,) in reader.query(statement, digest=digest, limit=limit)]
