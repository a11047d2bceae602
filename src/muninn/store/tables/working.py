"""The entries of working memory, as rows."""

from collections.abc import Collection
from typing import NamedTuple

from muninn.model.errors import Damaged, NotFound
from muninn.model.records import Record
from muninn.model.times import micros
from muninn.store import encoding
from muninn.store.encoding import Codec
from muninn.store.reader import Reader


class EntryHeader(NamedTuple):
    """An entry of working memory without its content."""

    seq: int
    space: int
    id: str
    key_digest: str | None
    tokens: int
    expires_at: int


_WHERE = "WHERE tenant = :tenant AND space IN :spaces AND agent = :agent AND session_digest = :session"


class Session:
    """One agent's entries in one session, in the workspace or across a person's spaces."""

    def __init__(self, reader: Reader, spaces: Collection[int], agent: str, name: str) -> None:
        self._reader = reader
        self._place = {"spaces": spaces, "agent": agent, "session": reader.codec.digest("session", name)}

    def entries(self) -> list[EntryHeader]:
        """The session's entries, oldest first, including those that have expired."""
        statement = f"SELECT seq, space, id, key_digest, tokens, expires_at FROM working {_WHERE}"
        return sorted(EntryHeader(*entry) for entry in self._reader.query(statement, **self._place))

    def records(self, now: int, ids: Collection[str] | None = None) -> list[Record]:
        statement = f"SELECT seq, space, id, body FROM working {_WHERE} AND expires_at > :now"
        found = self._reader.query(statement, now=now, **self._place)
        return [
            opened(self._reader.codec, *each[1:]) for each in sorted(found) if ids is None or each[2] in ids
        ]

    def add(self, space: int, seq: int, record: Record, tokens: int) -> None:
        codec = self._reader.codec
        self._reader.query(
            """
            INSERT INTO working (tenant, space, agent, session_digest, seq, id, key_digest, tokens, expires_at, derived,
                body)
            VALUES (:tenant, :space, :agent, :session, :seq, :id, :key, :tokens, :expires_at, :derived, :body)
            """,
            space=space,
            seq=seq,
            id=record.id,
            key=record.key and encoding.key_digest(codec, record.key),
            tokens=tokens,
            expires_at=micros(record.expires_at or record.stored_at),
            derived=int(bool(record.derived_from)),
            body=sealed(codec, space, record),
            **self._place,
        )

    def remove(self, ids: Collection[str]) -> None:
        if ids:
            self._reader.query(f"DELETE FROM working {_WHERE} AND id IN :ids", ids=ids, **self._place)


def in_spaces(reader: Reader, spaces: Collection[int], now: int) -> list[Record]:
    """Every agent's entries, oldest first."""
    found = reader.query(
        "SELECT seq, space, id, body FROM working WHERE tenant = :tenant AND space IN :spaces AND expires_at > :now",
        spaces=spaces,
        now=now,
    )
    return [opened(reader.codec, *each[1:]) for each in sorted(found)]


def orphans(reader: Reader, entries: Collection[Record]) -> set[str]:
    """The ids of the entries that were derived from a version that is gone. No read gives them again."""
    ids = {node.partition("@")[0] for entry in entries for node in entry.derived_from}
    statement = "SELECT id, version FROM records WHERE tenant = :tenant AND id IN :ids"
    stored = {f"{id}@{version}" for id, version in reader.query(statement, ids=ids)} if ids else set()
    return {entry.id for entry in entries if not stored.issuperset(entry.derived_from)}


def parent_gone() -> NotFound:
    return NotFound("A record in derived_from has just been deleted, so the entry was not added.")


def delete_orphans(reader: Reader) -> int:
    """Delete the orphans in all of the tenant's spaces, and the entries too damaged to tell.

    Returns how many there were.
    """
    statement = "SELECT space, id, body FROM working WHERE tenant = :tenant AND derived = 1"
    entries, doomed = [], set()
    for space, id, body in reader.query(statement):
        try:
            entries.append(opened(reader.codec, space, id, body))
        except Damaged:
            doomed.add(id)
    if doomed := doomed | orphans(reader, entries):
        reader.query("DELETE FROM working WHERE tenant = :tenant AND derived = 1 AND id IN :ids", ids=doomed)
    return len(doomed)


def delete(reader: Reader, id: str) -> int:
    """Delete an entry of any agent and session. Returns how many there were."""
    return len(reader.query("DELETE FROM working WHERE tenant = :tenant AND id = :id RETURNING 1", id=id))


def has_expired(reader: Reader, now: int) -> bool:
    statement = "SELECT 1 FROM working WHERE tenant = :tenant AND expires_at <= :now LIMIT 1"
    return bool(reader.query(statement, now=now))


def delete_expired(reader: Reader, now: int) -> int:
    statement = "DELETE FROM working WHERE tenant = :tenant AND expires_at <= :now RETURNING 1"
    return len(reader.query(statement, now=now))


def sealed(codec: Codec, space: int, record: Record) -> bytes:
    return codec.seal(space, f"working {record.id}", record.model_dump_json(exclude_defaults=True).encode())


def opened(codec: Codec, space: int, id: str, body: bytes) -> Record:
    return Record.model_validate_json(codec.unseal(space, f"working {id}", body))
