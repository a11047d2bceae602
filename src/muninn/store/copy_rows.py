"""What a copy carries beside the export: rows that stay as they are, and the tenant's secret."""

from collections.abc import Iterator
from typing import Any, Literal, LiteralString

from muninn.store import erasure
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader
from muninn.store.tables import audit, tenants
from muninn.store.writer import Writer

_COLUMNS: dict[LiteralString, LiteralString] = {
    "api_keys": "id, hash, agent, role, ceiling, name, created_at, created_by, revoked_at",
    "receipts": "id, public_key, receipt, once_scrubbed",
    "replies": "request, expires_at, last_receipt, locked",
    "audit_chains": "kind, seq, hash, pruned_seq, pruned_hash",
    "audit": "kind, seq, at, actor, action, detail, hash",
}
_PAGE = 1000
"""Rows are copied this many at a time, which bounds the memory that a copy takes."""


def names(queries: Queries) -> set[str]:
    """The names of all tenants, including purged ones, of which only receipts remain."""
    return {name for (name,) in queries.query(EVERY_TENANT + "SELECT DISTINCT tenant FROM receipts", {})}


def rows(reader: Reader, table: LiteralString) -> list[tuple[Any, ...]]:
    statement = f"SELECT {_COLUMNS[table]} FROM {table} WHERE tenant = :tenant"
    return sorted(map(tuple, reader.query(statement)), key=lambda row: row[0])


def receipt_ids(reader: Reader) -> set[str]:
    return {id for (id,) in reader.query("SELECT id FROM receipts WHERE tenant = :tenant")}


def carry(source: Reader, target: Writer) -> None:
    """Copy the rows that an export lacks.

    `source` must be a snapshot. A key that either side has revoked stays revoked.
    """
    tables: tuple[LiteralString, ...] = ("api_keys", "receipts", "replies")
    for table in tables:
        _add(target, table, rows(source, table))
    for id, *_, revoked_at in rows(source, "api_keys"):
        if revoked_at is not None:
            statement = "UPDATE api_keys SET revoked_at = :at WHERE tenant = :tenant AND id = :id"
            target.query(statement, id=id, at=revoked_at)
    if audit.keeps_reads(source):
        target.query("UPDATE tenants SET keeps_reads = 1 WHERE tenant = :tenant")
    own = {kind: (seq, hash) for kind, seq, hash, *_ in rows(target, "audit_chains")}
    for chain in rows(source, "audit_chains"):
        kind = chain[0]
        if kind not in own or (own[kind] != chain[1:3] and _has_entry(source, kind, *own[kind])):
            for table in erasure.AUDIT:
                target.query(f"DELETE FROM {table} WHERE tenant = :tenant AND kind = :kind", kind=kind)
            _add(target, "audit_chains", [chain])
            for entries in _audit_pages(source, kind):
                _add(target, "audit", entries)


def _has_entry(reader: Reader, kind: str, seq: int, hash: bytes) -> bool:
    statement = "SELECT 1 FROM audit WHERE tenant = :tenant AND kind = :kind AND seq = :seq AND hash = :hash"
    return bool(reader.query(statement, kind=kind, seq=seq, hash=hash))


def _audit_pages(reader: Reader, kind: str) -> Iterator[list[Any]]:
    statement = f"""
        SELECT {_COLUMNS["audit"]} FROM audit
        WHERE tenant = :tenant AND kind = :kind AND seq > :after ORDER BY seq LIMIT :limit
    """
    after = 0
    while entries := reader.query(statement, kind=kind, after=after, limit=_PAGE):
        yield entries
        after = entries[-1][1]


def _add(writer: Writer, table: LiteralString, found: list[Any]) -> None:
    columns = _COLUMNS[table].split(", ")
    values = ", ".join(f":{column}" for column in columns)
    statement = (
        f"INSERT INTO {table} (tenant, {_COLUMNS[table]}) VALUES (:tenant, {values}) ON CONFLICT DO NOTHING"
    )
    writer.run_many(statement, [dict(zip(columns, row, strict=True)) for row in found])


def begin(writer: Writer, secret: bytes, created_at: int | None) -> None:
    """Make the tenant, with the secret that keys its masks and signs its receipts."""
    tenants.set_secret(writer, secret, writer.now)
    writer.query("UPDATE tenants SET created_at = :at WHERE tenant = :tenant", at=created_at)


def revision(reader: Reader) -> int | None:
    found = reader.query("SELECT revision FROM tenants WHERE tenant = :tenant")
    return found[0][0] if found else None


def written_by_another(reader: Reader, actor: str) -> bool:
    """Whether the log has more than this actor's entries, and vectors that upkeep added."""
    statement = "SELECT 1 FROM log WHERE tenant = :tenant AND actor <> :actor AND action <> 'embed' LIMIT 1"
    return bool(reader.query(statement, actor=actor))


def wipe(writer: Writer) -> None:
    """Delete all of a tenant that has been copied elsewhere. The transaction must run alone."""
    erasure.wipe_tenant(writer)
    for table in (*erasure.AUDIT, "receipts"):
        writer.query(f"DELETE FROM {table} WHERE tenant = :tenant")
    writer.has_deleted = True


# What a shard of release 0.1.0 recorded of the tenants that were moved. Nothing writes this table any more.


Leftover = Literal["away", "arriving"]
"""The old copy of a tenant that had moved to another shard, or the unfinished one of a tenant that was moving in."""


def shard_leftovers(queries: Queries) -> dict[str, Leftover]:
    """The tenants whose rows here, if there are any, were not the ones in use."""
    statement = EVERY_TENANT + "SELECT tenant, state FROM placements WHERE state IN ('arriving', 'away')"
    return dict(queries.query(statement, {}))
