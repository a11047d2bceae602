"""Counting what sources write, in windows that open with a source's first write."""

from typing import NamedTuple

from muninn.store.reader import Reader


class Usage(NamedTuple):
    writes: int = 0
    bytes: int = 0
    shared: int = 0


def spend(reader: Reader, subject: str, usage: Usage, now: int, window: int) -> tuple[Usage, int]:
    """Add to a subject's count, which stays locked. Gives the new count, and when its window opened."""
    ((opened_at, *total),) = reader.query(
        """
        INSERT INTO allowances AS own (tenant, subject_digest, opened_at, writes, bytes, shared)
        VALUES (:tenant, :subject, :now, :writes, :bytes, :shared)
        ON CONFLICT (tenant, subject_digest) DO UPDATE SET
            opened_at = CASE WHEN own.opened_at > :closed THEN own.opened_at ELSE excluded.opened_at END,
            writes = CASE WHEN own.opened_at > :closed THEN own.writes ELSE 0 END + excluded.writes,
            bytes = CASE WHEN own.opened_at > :closed THEN own.bytes ELSE 0 END + excluded.bytes,
            shared = CASE WHEN own.opened_at > :closed THEN own.shared ELSE 0 END + excluded.shared
        RETURNING opened_at, writes, bytes, shared
        """,
        subject=reader.codec.digest("allowance", subject),
        now=now,
        closed=now - window,
        **usage._asdict(),
    )
    return Usage(*total), opened_at


def drop_closed(reader: Reader, closed: int) -> None:
    reader.query(
        """
        DELETE FROM allowances WHERE tenant = :tenant AND subject_digest IN (
            SELECT subject_digest FROM allowances WHERE tenant = :tenant AND opened_at <= :closed
            FOR UPDATE SKIP LOCKED
        )
        """,
        closed=closed,
    )
