"""Counting what a tenant holds, and what each source writes."""

from collections import Counter
from collections.abc import Collection
from operator import itemgetter
from typing import Any, NamedTuple

from muninn.store.reader import Reader
from muninn.store.tables import extractions, upkeep
from muninn.store.tables.spaces import OF_A_PROJECT

_SORT = "agent, tier, status, generation, extracted"
_EXTRACTED = "CASE WHEN origin IS NULL THEN 0 ELSE 1 END"
_COUNTED = f"""
    agent, tier, status, generation, {_EXTRACTED} AS extracted, count(*) * :sign
    FROM records WHERE tenant = :tenant AND latest = 1
"""
_INSERT = f"INSERT INTO counts (tenant, space, {_SORT}, total)"
_OR_ADD = f"ON CONFLICT (tenant, space, {_SORT}) DO UPDATE SET total = counts.total + excluded.total"
ADD = f"{_INSERT} VALUES (:tenant, :space, :agent, :tier, :status, :generation, :extracted, :total) {_OR_ADD}"
RECOUNT = f"""
    {_INSERT} SELECT tenant, space, {_COUNTED} AND space = :space AND seq >= :first AND seq <= :last
    GROUP BY tenant, space, {_SORT} {_OR_ADD}
"""
"""Run it with the sign -1 before rows are changed or deleted, and with 1 after they have been changed."""
_GIVEN = ("tenant", "space", "agent", "tier", "status", "generation")
_given = itemgetter(*_GIVEN)


def of_new(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The parameters of `ADD`, from the columns of rows that are being inserted."""
    sorts: dict[Any, dict[str, Any]] = {}
    for row in rows:
        given, extracted = sort = _given(row), int(row["origin"] is not None)
        if sort not in sorts:
            sorts[sort] = dict(zip(_GIVEN, given, strict=True), extracted=extracted, total=0)
        sorts[sort]["total"] += row["latest"]
    return list(sorts.values())


def runs_of(tenant: str, places: list[dict[str, Any]], sign: int) -> list[dict[str, Any]]:
    """The parameters of `RECOUNT`, one set for each run of consecutive rows."""
    runs: list[dict[str, Any]] = []
    for space, seq in sorted({(place["space"], place["seq"]) for place in places}):
        if runs and (runs[-1]["space"], runs[-1]["last"]) == (space, seq - 1):
            runs[-1]["last"] = seq
        else:
            runs.append({"tenant": tenant, "space": space, "first": seq, "last": seq, "sign": sign})
    return runs


def _unexpired(reader: Reader, now: int) -> Counter[Any]:
    """The counts of unexpired rows, by group. It reads only those records that have expired and are not yet removed."""
    kept = reader.query(f"SELECT {_SORT}, sum(total) FROM counts WHERE tenant = :tenant GROUP BY {_SORT}")
    expired = reader.query(f"SELECT {_COUNTED} AND {upkeep.EXPIRED} GROUP BY {_SORT}", sign=1, now=now)
    return _by_sort(kept) - _by_sort(expired)


def _by_sort(found: list[Any]) -> Counter[Any]:
    return Counter({tuple(sort): int(total) for *sort, total in found if total})


def are_right(reader: Reader, space: int) -> bool:
    """Whether a space's counts agree with its records. `reader` must be a snapshot, here and below."""
    kept = reader.query(
        f"SELECT {_SORT}, total FROM counts WHERE tenant = :tenant AND space = :space", space=space
    )
    found = reader.query(f"SELECT {_COUNTED} AND space = :space GROUP BY {_SORT}", sign=1, space=space)
    return _by_sort(kept) == _by_sort(found)


def of_tenant(reader: Reader, now: int, generation: int) -> dict[str, Any]:
    groups = _unexpired(reader, now)
    tiers: Counter[str] = Counter()
    totals = Counter[str](assertions=0, quarantined=0, retracted=0, unembedded=0)
    for (_, tier, status, own_generation, extracted), count in groups.items():
        if extracted:
            totals["assertions"] += count if (tier, status) == ("semantic", "active") else 0
            continue
        if status != "active":
            totals[status] += count
        if status != "retracted":
            tiers[tier] += count
        if own_generation != generation:
            totals["unembedded"] += count
    ((owners, projects, entries),) = reader.query(
        f"""
        SELECT count(DISTINCT nullif(person, '')), count(DISTINCT CASE WHEN {OF_A_PROJECT} THEN person END),
               coalesce(sum(seq), 0)
        FROM spaces WHERE tenant = :tenant
        """
    )
    agents = len({group[0] for group in groups})
    queue = extractions.counts(reader)
    return {
        **totals,
        "extractions_waiting": queue.get("waiting", 0),
        "extractions_failed": queue.get("failed", 0),
        "records": tiers.total(),
        "tiers": dict(tiers),
        "people": owners - projects,
        "projects": projects,
        "agents": agents,
        "log_entries": int(entries),
    }


def by_agent(reader: Reader, now: int) -> dict[str, int]:
    found: Counter[str] = Counter()
    for (agent, _, status, _, extracted), count in _unexpired(reader, now).items():
        if not extracted and status != "retracted":
            found[agent] += count
    return dict(found)


def by_agent_within(reader: Reader, spaces: Collection[int]) -> Counter[str]:
    """As `by_agent`, but a record whose time is up counts until upkeep has removed it."""
    found = reader.query(
        """
        SELECT agent, sum(total) FROM counts
        WHERE tenant = :tenant AND space IN :ids AND status <> 'retracted' AND extracted = 0
        GROUP BY agent ORDER BY agent
        """,
        ids=spaces,
    )
    return Counter({agent: int(total) for agent, total in found if total})


def by_space(reader: Reader, spaces: Collection[int], now: int) -> Counter[int]:
    """The number of records in each space, counted as `by_agent` counts them."""
    within = "tenant = :tenant AND space IN :ids AND status <> 'retracted'"
    kept = reader.query(
        f"SELECT space, sum(total) FROM counts WHERE {within} AND extracted = 0 GROUP BY space", ids=spaces
    )
    expired = reader.query(
        f"""
        SELECT space, count(*) FROM records WHERE {within} AND latest = 1 AND origin IS NULL AND {upkeep.EXPIRED}
        GROUP BY space
        """,
        ids=spaces,
        now=now,
    )
    return Counter({space: int(total) for space, total in kept}) - Counter(dict(expired))


def without_space(reader: Reader) -> int:
    found: int = reader.query(
        """
        SELECT count(*) FROM records
        WHERE tenant = :tenant AND space NOT IN (SELECT id FROM spaces WHERE tenant = :tenant)
        """
    )[0][0]
    return found


# Counting what sources write, in windows that open with a source's first write.


class Spending(NamedTuple):
    writes: int = 0
    bytes: int = 0
    shared: int = 0


def spend_allowance(
    reader: Reader, subject: str, usage: Spending, now: int, window: int
) -> tuple[Spending, int]:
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
    return Spending(*total), opened_at


def drop_closed_allowances(reader: Reader, closed: int) -> None:
    reader.query(
        """
        DELETE FROM allowances WHERE tenant = :tenant AND subject_digest IN (
            SELECT subject_digest FROM allowances WHERE tenant = :tenant AND opened_at <= :closed
            FOR UPDATE SKIP LOCKED
        )
        """,
        closed=closed,
    )
