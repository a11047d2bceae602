"""Retractions, and the rows that wait for a reviewer."""

from collections.abc import Collection

from muninn.model.rows import Row
from muninn.model.times import from_micros
from muninn.model.trust import PastRetraction, RetractionKind
from muninn.store import encoding
from muninn.store.reader import Reader
from muninn.store.tables import rows, tenants
from muninn.store.writer import Writer

_SELECT = (
    "SELECT id, at, actor, api_key, kind, records, undone_at FROM retractions WHERE tenant = :tenant AND "
)


def add_retraction(writer: Writer, id: str, kind: RetractionKind, records: int) -> None:
    tenants.create(writer, writer.now)
    writer.query(
        """
        INSERT INTO retractions (tenant, id, at, actor, api_key, kind, records)
        VALUES (:tenant, :id, :at, :actor, :key, :kind, :records)
        """,
        id=id,
        at=writer.now,
        actor=writer.actor,
        key=writer.key,
        kind=kind,
        records=records,
    )


def mark_undone(writer: Writer, id: str) -> None:
    statement = "UPDATE retractions SET undone_at = :now WHERE tenant = :tenant AND id = :id"
    writer.query(statement, id=id, now=writer.now)


def retraction(reader: Reader, id: str) -> PastRetraction | None:
    return next((_past(*found) for found in reader.query(_SELECT + "id = :id", id=id)), None)


def retractions(reader: Reader, after: str, limit: int) -> list[PastRetraction]:
    found = reader.query(_SELECT + "id > :after ORDER BY id LIMIT :limit", after=after, limit=limit)
    return [_past(*each) for each in found]


def quarantined(reader: Reader, id: str, version: int, limit: int) -> list[Row]:
    """The quarantined rows after this version, oldest record first."""
    condition = "status = 'quarantined' AND (id, version) > (:id, :version) ORDER BY id, version LIMIT :limit"
    return rows.select(reader, condition, id=id, version=version, limit=limit)


def retracted_nodes(reader: Reader) -> set[str]:
    found = reader.query("SELECT id, version FROM records WHERE tenant = :tenant AND status = 'retracted'")
    return {f"{id}@{version}" for id, version in found}


def in_slots(
    reader: Reader, spaces: Collection[int], slots: Collection[str], *, retracted: bool
) -> list[Row]:
    """The assertions in these slots that are retracted, or else those that are active."""
    status = "status = 'retracted'" if retracted else "status = 'active'"
    condition = "space = :space AND slot_digest IN :digests AND slot_digest IS NOT NULL AND " + status
    digests = [encoding.slot_digest(reader.codec, slot) for slot in slots]
    return [row for space in spaces for row in rows.select(reader, condition, space=space, digests=digests)]


def _past(
    id: str, at: int, actor: str, key: str | None, kind: RetractionKind, records: int, undone: int | None
) -> PastRetraction:
    undone_at = None if undone is None else from_micros(undone)
    return PastRetraction(
        id=id, at=from_micros(at), actor=actor, key=key, kind=kind, records=records, undone_at=undone_at
    )
