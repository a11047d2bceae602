"""Candidate links, and when they were last looked for."""

import json
from collections.abc import Collection, Sequence
from typing import LiteralString, NamedTuple

from muninn.model import times
from muninn.model.people import CandidateStatus
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader
from muninn.store.tables.spaces import OF_A_PROJECT
from muninn.store.writer import Writer

WHOLE = 10_000
"""Scores are stored as integers, of which this one means 1.0."""


class Pair(NamedTuple):
    """A space of each of two people, the lower first."""

    space: int
    other: int
    status: CandidateStatus
    score: int
    at: int
    evidence: Sequence[str] = ()


def put(writer: Writer, pairs: Collection[Pair]) -> None:
    writer.run_many(
        """
        INSERT INTO candidates (tenant, space, other, status, score, at, body)
        VALUES (:tenant, :space, :other, :status, :score, :at, :body)
        ON CONFLICT (tenant, space, other) DO UPDATE
        SET status = excluded.status, score = excluded.score, at = excluded.at, body = excluded.body
        """,
        [
            pair._asdict()
            | {
                "body": writer.codec.seal(
                    pair.space, f"candidate {pair.other}", json.dumps(pair.evidence).encode()
                )
            }
            for pair in pairs
        ],
    )


def drop(writer: Writer, pairs: Collection[Pair]) -> None:
    statement = "DELETE FROM candidates WHERE tenant = :tenant AND space = :space AND other = :other"
    writer.run_many(statement, [{"space": pair.space, "other": pair.other} for pair in pairs])


def one(reader: Reader, space: int, other: int) -> Pair | None:
    return next(
        iter(_select(reader, "AND space = :space AND other = :other", space=space, other=other)), None
    )


def every(reader: Reader) -> list[Pair]:
    return _select(reader, "")


def of(reader: Reader, spaces: Collection[int]) -> list[Pair]:
    """The candidates of one person, best first."""
    found = _select(reader, "AND space IN :ids", ids=spaces) + _select(
        reader, "AND other IN :ids", ids=spaces
    )
    return sorted(found, key=lambda pair: (pair.score, pair.space, pair.other), reverse=True)


def between(reader: Reader, these: Collection[int], those: Collection[int]) -> list[Pair]:
    return [pair for pair in of(reader, these) if pair.space in those or pair.other in those]


def page(reader: Reader, status: CandidateStatus, below: Sequence[int], limit: int) -> list[Pair]:
    """A page of candidates, best first, that starts below a score and two spaces."""
    condition = """
        AND status = :status AND (score, space, other) < (:score, :space, :other)
        ORDER BY score DESC, space DESC, other DESC LIMIT :limit
    """
    place = dict(zip(("score", "space", "other"), below, strict=True))
    return _select(reader, condition, status=status, limit=limit, **place)


def _select(reader: Reader, condition: LiteralString, **values: object) -> list[Pair]:
    statement = "SELECT space, other, status, score, at, body FROM candidates WHERE tenant = :tenant "
    return [
        Pair(
            space,
            other,
            status,
            score,
            at,
            json.loads(reader.codec.unseal(space, f"candidate {other}", body)),
        )
        for space, other, status, score, at, body in reader.query(statement + condition, **values)
    ]


def fresh_mark(reader: Reader) -> str | None:
    """A summary of all that matching reads. None if it was matched as it is, or if nobody has an attribute."""
    ((count, revisions),) = reader.query(
        "SELECT count(*), sum(revision) FROM profiles WHERE tenant = :tenant"
    )
    if not count:
        return None
    (people,) = reader.query(
        f"""
        SELECT count(*), count(DISTINCT person), sum(seq) FROM spaces
        WHERE tenant = :tenant AND person > '' AND NOT {OF_A_PROJECT}
        """
    )
    mark = ".".join(map(str, (count, revisions, *people)))
    matched = reader.query("SELECT 1 FROM matchings WHERE tenant = :tenant AND mark = :mark", mark=mark)
    return None if matched else mark


def note_matching(reader: Reader, mark: str, due_at: int) -> None:
    reader.query(
        """
        INSERT INTO matchings (tenant, mark, due_at) VALUES (:tenant, :mark, :due_at)
        ON CONFLICT (tenant) DO UPDATE SET mark = excluded.mark, due_at = excluded.due_at
        """,
        mark=mark,
        due_at=due_at,
    )


def forget_mark(reader: Reader) -> None:
    """Have the next round match everyone again.

    It is for a change that the mark may miss, such as a link and its undoing.
    """
    reader.query("UPDATE matchings SET mark = '' WHERE tenant = :tenant")


def tenants_due(queries: Queries) -> set[str]:
    found = queries.query(
        f"""{EVERY_TENANT}
        SELECT tenant FROM tenants
        WHERE EXISTS (SELECT 1 FROM profiles WHERE profiles.tenant = tenants.tenant)
        AND NOT EXISTS (SELECT 1 FROM matchings WHERE matchings.tenant = tenants.tenant AND due_at > :now)
        """,
        {"now": times.clock()},
    )
    return {tenant for (tenant,) in found}
