"""The audit table: a hash chain for each kind of entry."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from muninn.model.access import by_key
from muninn.model.audit import AuditKind
from muninn.store.reader import Reader
from muninn.store.writer import Writer

_PAGE = 1000
"""Entries are read this many at a time, which bounds the memory that a long chain takes."""
_INSERT = """
    INSERT INTO audit (tenant, kind, seq, at, actor, action, detail, hash)
    VALUES (:tenant, :kind, :seq, :at, :actor, :action, :detail, :hash)
"""


class Happening(NamedTuple):
    at: int
    actor: str
    action: str
    detail: dict[str, Any]


class ChainEntry(NamedTuple):
    kind: AuditKind
    seq: int
    at: int
    actor: str
    action: str
    detail: str
    hash: bytes = b""

    def chained(self, previous: bytes) -> bytes:
        return sha256(previous + "\0".join(map(str, self[:6])).encode()).digest()


class Chain(NamedTuple):
    kind: AuditKind
    seq: int
    hash: bytes
    pruned_seq: int
    pruned_hash: bytes


_CHAINS = "SELECT kind, seq, hash, pruned_seq, pruned_hash FROM audit_chains WHERE tenant = :tenant "


def append(writer: Writer, kind: AuditKind, happenings: Sequence[Happening]) -> None:
    """Add events to a chain.

    A transaction that appends to several kinds does so in alphabetical order, to avoid deadlock.
    """
    _, seq, hash, _, _ = _lock(writer, kind)
    rows = []
    for at, actor, action, detail in happenings:
        detail = detail | by_key(writer.key)
        entry = ChainEntry(kind, seq + 1, at, actor, action, json.dumps(detail, separators=(",", ":")))
        seq, hash = entry.seq, entry.chained(hash)
        rows.append({**entry._asdict(), "hash": hash})
    writer.run_many(_INSERT, rows)
    statement = "UPDATE audit_chains SET seq = :seq, hash = :hash WHERE tenant = :tenant AND kind = :kind"
    writer.query(statement, kind=kind, seq=seq, hash=hash)


def enter(writer: Writer, kind: AuditKind, action: str, detail: dict[str, Any]) -> None:
    """Add one entry for what this transaction does."""
    append(writer, kind, [Happening(writer.now, writer.actor, action, detail)])


def _lock(writer: Writer, kind: AuditKind) -> Chain:
    while not (found := writer.query(_CHAINS + "AND kind = :kind FOR UPDATE", kind=kind)):
        writer.query(
            """
            INSERT INTO audit_chains (tenant, kind, seq, hash, pruned_seq, pruned_hash)
            VALUES (:tenant, :kind, 0, :empty, 0, :empty) ON CONFLICT DO NOTHING
            """,
            kind=kind,
            empty=b"",
        )
    return Chain(*found[0])


def chains(reader: Reader) -> list[Chain]:
    return [Chain(*chain) for chain in reader.query(_CHAINS)]


def page(reader: Reader, kind: AuditKind, after: int, limit: int = _PAGE) -> list[ChainEntry]:
    found = reader.query(
        """
        SELECT kind, seq, at, actor, action, detail, hash FROM audit
        WHERE tenant = :tenant AND kind = :kind AND seq > :after ORDER BY seq LIMIT :limit
        """,
        kind=kind,
        after=after,
        limit=limit,
    )
    return [ChainEntry(*entry) for entry in found]


def page_before(reader: Reader, kind: AuditKind, before: int, limit: int) -> list[ChainEntry]:
    """The entries before a position, newest first."""
    found = reader.query(
        """
        SELECT kind, seq, at, actor, action, detail, hash FROM audit
        WHERE tenant = :tenant AND kind = :kind AND seq < :before ORDER BY seq DESC LIMIT :limit
        """,
        kind=kind,
        before=before,
        limit=limit,
    )
    return [ChainEntry(*entry) for entry in found]


def every(reader: Reader, kind: AuditKind) -> Iterator[ChainEntry]:
    after = 0
    while entries := page(reader, kind, after):
        yield from entries
        after = entries[-1].seq


def prune(writer: Writer, kind: AuditKind, before: int) -> int:
    """Remove some of the oldest entries, up to the first that is not from before `before`."""
    _lock(writer, kind)
    entries = page(writer, kind, 0)
    count = next((place for place, entry in enumerate(entries) if entry.at >= before), len(entries))
    if count:
        last = {"kind": kind, "seq": entries[count - 1].seq}
        writer.query("DELETE FROM audit WHERE tenant = :tenant AND kind = :kind AND seq <= :seq", **last)
        writer.query(
            "UPDATE audit_chains SET pruned_seq = :seq, pruned_hash = :hash WHERE tenant = :tenant AND kind = :kind",
            hash=entries[count - 1].hash,
            **last,
        )
    return count


def keeps_reads(reader: Reader) -> bool:
    """Whether the tenant's audit began in format 1, where reads were kept for ever unless a bound was set."""
    statement = """
        SELECT 1 FROM tenants, muninn WHERE tenant = :tenant AND muninn.keeps_reads + tenants.keeps_reads > 0
    """
    return bool(reader.query(statement))


def problems(reader: Reader, kind: AuditKind) -> Iterator[str]:
    """What is wrong with a chain. `reader` must be a snapshot."""
    chain = next((chain for chain in chains(reader) if chain.kind == kind), Chain(kind, 0, b"", 0, b""))
    seq, hash = chain.pruned_seq, chain.pruned_hash
    for entry in every(reader, kind):
        if entry.seq != seq + 1:
            yield f"the audit has no {kind} entry {seq + 1}"
        elif entry.hash != entry.chained(hash):
            yield f"the audit's {kind} entry {entry.seq} was altered"
        seq, hash = entry.seq, entry.hash
    if (seq, hash) != (chain.seq, chain.hash):
        yield f"the audit's {kind} entries end at {seq}, which is not their head ({chain.seq})"


# How often, and when last, each record was read.


_ADD_READS = """
    INSERT INTO usage (tenant, id, space, count, last_read)
    VALUES (:tenant, :id, :space, :count, :at)
    ON CONFLICT (tenant, id) DO UPDATE SET
        count = usage.count + excluded.count,
        last_read = CASE WHEN excluded.last_read > usage.last_read THEN excluded.last_read ELSE usage.last_read END
"""


class Reads(NamedTuple):
    times: int
    last_read: int


def add_reads(writer: Writer, reads: Mapping[str, Reads]) -> None:
    """Add to the counts of reads. A record that has been deleted meanwhile is skipped."""
    spaces = dict(
        writer.query("SELECT id, space FROM usage WHERE tenant = :tenant AND id IN :ids", ids=list(reads))
    )
    statement = "SELECT id, space FROM records WHERE tenant = :tenant AND id IN :ids"
    spaces.update(writer.query(statement, ids=reads.keys() - spaces.keys()))
    writer.run_many(
        _ADD_READS,
        [
            {"id": id, "space": space, "count": reads[id].times, "at": reads[id].last_read}
            for id, space in sorted(spaces.items())
        ],
    )


def reads_of(reader: Reader, ids: Collection[str]) -> dict[str, Reads]:
    found = reader.query(
        "SELECT id, count, last_read FROM usage WHERE tenant = :tenant AND id IN :ids", ids=ids
    )
    return {id: Reads(count, last_read) for id, count, last_read in found}
