"""How far an outside vector index has followed each large space, and the vectors that it is fed."""

from collections.abc import Collection
from typing import NamedTuple

from muninn.model.rows import Embedding
from muninn.store import encoding
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader


class Feed(NamedTuple):
    space: int
    collection: str
    generation: int
    seq: int
    """The collection has the log through this entry. Below 1, nothing that it has of the space is trusted."""


_OWN = "tenant = :tenant AND space = :space AND collection = :collection"


def every(reader: Reader) -> list[Feed]:
    found = reader.query("SELECT space, collection, generation, seq FROM feeds WHERE tenant = :tenant")
    return [Feed(*feed) for feed in found]


def of(reader: Reader, space: int, generation: int) -> Feed | None:
    found = reader.query(
        """
        SELECT space, collection, generation, seq FROM feeds
        WHERE tenant = :tenant AND space = :space AND generation = :generation
        """,
        space=space,
        generation=generation,
    )
    return Feed(*found[0]) if found else None


def tenants(queries: Queries) -> set[str]:
    """The tenants that have vectors in Qdrant, including purged ones."""
    return {tenant for (tenant,) in queries.query(EVERY_TENANT + "SELECT DISTINCT tenant FROM feeds", {})}


def tenants_with_long_logs(queries: Queries, entries: int) -> set[str]:
    statement = EVERY_TENANT + "SELECT DISTINCT tenant FROM spaces WHERE seq >= :entries"
    return {tenant for (tenant,) in queries.query(statement, {"entries": entries})}


def claim(writer: Reader, feed: Feed, now: int, until: int) -> Feed | None:
    """Lease a feed until a time, which also names the lease. Returns it as it is now; None if another has it."""
    found = writer.query(
        """
        INSERT INTO feeds (tenant, space, collection, generation, seq, leased_until)
        VALUES (:tenant, :space, :collection, :generation, 0, :until)
        ON CONFLICT (tenant, space, collection) DO UPDATE SET leased_until = :until
            WHERE feeds.leased_until <= :now
        RETURNING seq
        """,
        **feed._asdict(),
        now=now,
        until=until,
    )
    return feed._replace(seq=found[0][0]) if found else None


def release(writer: Reader, feed: Feed, until: int, seq: int) -> None:
    """End a lease at `seq`, unless the feed was reset meanwhile.

    If another has taken the lease, what we sent may have undone what they did, so the feed starts again.
    """
    if not writer.query(
        f"""
        UPDATE feeds SET leased_until = 0, seq = CASE WHEN seq = :seq THEN :reached ELSE seq END
        WHERE {_OWN} AND leased_until = :until RETURNING seq
        """,
        **feed._asdict(),
        until=until,
        reached=seq,
    ):
        reset(writer, feed)


def reset(writer: Reader, feed: Feed) -> None:
    """Start a feed again. Its position always changes, so that a step in progress cannot overwrite the reset."""
    writer.query(
        """
        INSERT INTO feeds (tenant, space, collection, generation, seq, leased_until)
        VALUES (:tenant, :space, :collection, :generation, 0, 0)
        ON CONFLICT (tenant, space, collection)
        DO UPDATE SET seq = CASE WHEN feeds.seq > 0 THEN 0 ELSE feeds.seq - 1 END
        """,
        **feed._asdict(),
    )


def remove(writer: Reader, feed: Feed, until: int) -> None:
    statement = f"DELETE FROM feeds WHERE {_OWN} AND leased_until = :until AND seq = :seq RETURNING seq"
    if not writer.query(statement, **feed._asdict(), until=until):
        release(writer, feed, until, 0)


def hash_at(reader: Reader, space: int, seq: int) -> bytes | None:
    statement = "SELECT hash FROM log WHERE tenant = :tenant AND space = :space AND seq = :seq"
    found = reader.query(statement, space=space, seq=seq)
    return found[0][0] if found else None


def has_removals_after(reader: Reader, space: int, seq: int) -> bool:
    statement = """
        SELECT 1 FROM log
        WHERE tenant = :tenant AND space = :space AND seq > :seq AND action IN ('forget', 'expire') LIMIT 1
    """
    return bool(reader.query(statement, space=space, seq=seq))


def embedded_after(reader: Reader, space: int, seq: int, limit: int) -> list[int]:
    """Rows written up to `seq` that got their vectors after it."""
    statement = """
        SELECT target FROM log
        WHERE tenant = :tenant AND space = :space AND seq > :seq AND target <= :seq AND action = 'embed'
        ORDER BY seq LIMIT :limit
    """
    return [target for (target,) in reader.query(statement, space=space, seq=seq, limit=limit)]


def embeddings(reader: Reader, space: int, seqs: Collection[int], generation: int) -> dict[int, Embedding]:
    """The embeddings of those rows that exist and have vectors."""
    found = reader.query(
        """
        SELECT seq, generation, embedding FROM records WHERE tenant = :tenant AND space = :space AND seq IN :seqs
        """,
        space=space,
        seqs=seqs,
    )
    unpacked = (
        (
            seq,
            encoding.unpack_embedding(
                reader.codec.unseal(space, f"embedding {seq}", sealed), with_vectors=True
            ),
        )
        for seq, own, sealed in found
        if own == generation and sealed is not None
    )
    return {seq: embedding for seq, embedding in unpacked if embedding.vectors is not None}
