"""Counting what a tenant holds."""

from collections import Counter
from typing import Any

from muninn.store.reader import Reader
from muninn.store.tables import extractions


def of_tenant(reader: Reader, now: int, generation: int) -> dict[str, Any]:
    groups = reader.query(
        """
        SELECT tier, status, agent, generation, CASE WHEN origin IS NULL THEN 0 ELSE 1 END AS extracted, count(*)
        FROM records WHERE tenant = :tenant AND latest = 1 AND expires_at > :now
        GROUP BY tier, status, agent, generation, extracted
        """,
        now=now,
    )
    tiers: Counter[str] = Counter()
    totals = Counter[str](assertions=0, quarantined=0, retracted=0, unembedded=0)
    for tier, status, _, own_generation, extracted, count in groups:
        if extracted:
            totals["assertions"] += count if (tier, status) == ("semantic", "active") else 0
            continue
        if status != "active":
            totals[status] += count
        if status != "retracted":
            tiers[tier] += count
        if own_generation != generation:
            totals["unembedded"] += count
    ((people, entries),) = reader.query(
        "SELECT count(DISTINCT nullif(person, '')), coalesce(sum(seq), 0) FROM spaces WHERE tenant = :tenant"
    )
    agents = len({group[2] for group in groups})
    queue = extractions.counts(reader)
    return {
        **totals,
        "extractions_waiting": queue.get("waiting", 0),
        "extractions_failed": queue.get("failed", 0),
        "records": tiers.total(),
        "tiers": dict(tiers),
        "people": people,
        "agents": agents,
        "log_entries": int(entries),
    }


def by_agent(reader: Reader, now: int) -> dict[str, int]:
    return dict(
        reader.query(
            """
            SELECT agent, count(*) FROM records
            WHERE tenant = :tenant AND latest = 1 AND origin IS NULL AND status <> 'retracted' AND expires_at > :now
            GROUP BY agent
            """,
            now=now,
        )
    )


def without_space(reader: Reader) -> int:
    found: int = reader.query(
        """
        SELECT count(*) FROM records
        WHERE tenant = :tenant AND space NOT IN (SELECT id FROM spaces WHERE tenant = :tenant)
        """
    )[0][0]
    return found
