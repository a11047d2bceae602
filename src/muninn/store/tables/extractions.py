"""The consolidator's queue. A row names an episode and holds nothing of it."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from muninn.model.times import NEVER
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader

QUEUE = """
    INSERT INTO extractions (tenant, space, seq, shares, state, due_at, leased_until, tried_at, attempts)
    VALUES (:tenant, :space, :seq, :shares, 'waiting', :now, 0, 0, 0) ON CONFLICT DO NOTHING
"""
_SELECT = """
    SELECT space, seq, state, due_at, leased_until, attempts, error, shares FROM extractions WHERE tenant = :tenant
"""
_FREE = "AND state = 'waiting' AND due_at <= :due_by AND leased_until <= :now AND tried_at < :tried_before"
_THESE = "WHERE tenant = :tenant AND space = :space AND seq IN :seqs"
_NEARBY = 512
"""Log entries after a job in which to look for others that can share its call."""


class Job(NamedTuple):
    space: int
    seq: int
    state: Literal["waiting", "failed", "done"]
    due_at: int
    leased_until: int
    attempts: int
    error: str | None
    shares: int


class Window(NamedTuple):
    """Which waiting jobs may be taken."""

    now: int
    due_by: int
    tried_before: int


def tenants_due(queries: Queries, now: int) -> set[str]:
    statement = f"""{EVERY_TENANT}
        SELECT tenant FROM tenants WHERE (
            SELECT min(due_at) FROM extractions WHERE extractions.tenant = tenants.tenant AND state = 'waiting'
        ) <= :now
    """
    return {tenant for (tenant,) in queries.query(statement, {"now": now})}


def any_free(reader: Reader, window: Window) -> bool:
    return bool(reader.query(f"{_SELECT} {_FREE} ORDER BY due_at LIMIT 1", **window._asdict()))


def lock_next(reader: Reader, window: Window, limit: int) -> list[Job]:
    """The job that has been due longest, then those that closely follow it in its space."""
    statement = f"{_SELECT} {_FREE} ORDER BY due_at, space, seq LIMIT 1 FOR UPDATE SKIP LOCKED"
    if not (found := reader.query(statement, **window._asdict())):
        return []
    first = Job(*found[0])
    following = reader.query(
        f"""
        {_SELECT} AND space = :space AND seq > :after AND seq <= :through {_FREE}
        ORDER BY seq LIMIT :limit FOR UPDATE SKIP LOCKED
        """,
        space=first.space,
        after=first.seq,
        through=first.seq + _NEARBY,
        limit=limit - 1,
        **window._asdict(),
    )
    return [first, *(Job(*job) for job in following)]


def lease(reader: Reader, space: int, seqs: Collection[int], now: int, until: int) -> None:
    reader.query(
        f"""
        UPDATE extractions SET due_at = :until, leased_until = :until, tried_at = :now, attempts = attempts + 1
        {_THESE}
        """,
        space=space,
        seqs=seqs,
        now=now,
        until=until,
    )


def give_back(reader: Reader, space: int, seqs: Collection[int], leased_at: int) -> None:
    """End a lease as if it had not been taken."""
    reader.query(
        f"""
        UPDATE extractions SET due_at = :leased_at, leased_until = 0, tried_at = 0, attempts = attempts - 1
        {_THESE} AND state = 'waiting' AND tried_at = :leased_at
        """,
        space=space,
        seqs=seqs,
        leased_at=leased_at,
    )


def fail(reader: Reader, space: int, seqs: Collection[int], leased_at: int, error: str, due_at: int) -> None:
    """End a lease with an error. A job that is due `NEVER` has failed for good."""
    reader.query(
        f"""
        UPDATE extractions SET state = :state, due_at = :due_at, leased_until = 0, error = :error
        {_THESE} AND state = 'waiting' AND tried_at = :leased_at
        """,
        space=space,
        seqs=seqs,
        leased_at=leased_at,
        state="failed" if due_at == NEVER else "waiting",
        due_at=due_at,
        error=error,
    )


def finish(reader: Reader, space: int, seqs: Collection[int]) -> None:
    """Mark episodes as never to be read again, whether or not they were queued."""
    for seq in seqs:
        reader.query(
            """
            INSERT INTO extractions (tenant, space, seq, shares, state, due_at, leased_until, tried_at, attempts)
            VALUES (:tenant, :space, :seq, 0, 'done', 0, 0, 0, 0)
            ON CONFLICT (tenant, space, seq) DO UPDATE SET state = 'done', error = NULL
            """,
            space=space,
            seq=seq,
        )


def drop(reader: Reader, space: int, seqs: Collection[int]) -> None:
    reader.query(f"DELETE FROM extractions {_THESE}", space=space, seqs=seqs)


def states(reader: Reader, space: int, seqs: Collection[int]) -> dict[int, str]:
    return dict(reader.query(f"SELECT seq, state FROM extractions {_THESE}", space=space, seqs=seqs))


def retry(reader: Reader, now: int) -> int:
    """Make every job that has met an error, and is not being worked on, due now with all its attempts."""
    statement = """
        UPDATE extractions SET state = 'waiting', due_at = :now, tried_at = 0, attempts = 0, error = NULL
        WHERE tenant = :tenant AND state <> 'done' AND error IS NOT NULL AND leased_until <= :now RETURNING seq
    """
    return len(reader.query(statement, now=now))


def unfinished(reader: Reader, after: tuple[int, ...], limit: int) -> list[Job]:
    statement = (
        f"{_SELECT} AND state <> 'done' AND (space, seq) > (:space, :seq) ORDER BY space, seq LIMIT :limit"
    )
    return [Job(*job) for job in reader.query(statement, space=after[0], seq=after[1], limit=limit)]


def counts(reader: Reader) -> dict[str, int]:
    """Count the jobs that are waiting, and those that have failed for good."""
    statement = (
        "SELECT state, count(*) FROM extractions WHERE tenant = :tenant AND state <> 'done' GROUP BY state"
    )
    return dict(reader.query(statement))
