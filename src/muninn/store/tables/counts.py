"""Counting what a tenant holds, and what each source writes."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, LiteralString, NamedTuple

from muninn.store.reader import Reader
from muninn.store.tables import extractions, upkeep
from muninn.store.tables.spaces import OF_A_PROJECT

Kind = tuple[str, str, int, int, str]
"""What rows are counted by: tier, status, the model's generation, 1 for an extracted fact or else 0, and agent."""
Changes = Counter[tuple[int, Kind]]
"""By space and kind, how many latest versions were added, or if negative, removed."""

PEOPLE, PROJECTS, LOG_ENTRIES = "people", "projects", "log_entries"
"""The names in `totals`, besides one for each kind of row."""
STRIPES = 16
"""A total is the sum of this many rows, so that on PostgreSQL two writers seldom wait for the same one."""

_KIND = "tier, status, generation, extracted, agent"
_COUNTED = """
    tier, status, generation, CASE WHEN origin IS NULL THEN 0 ELSE 1 END AS extracted, agent, count(*)
    FROM records WHERE tenant = :tenant AND latest = 1
"""
ADD = f"""
    INSERT INTO counts (tenant, space, {_KIND}, total)
    VALUES (:tenant, :space, :tier, :status, :generation, :extracted, :agent, :total)
    ON CONFLICT (tenant, space, {_KIND}) DO UPDATE SET total = counts.total + excluded.total
"""
ADD_TO_TOTALS = """
    INSERT INTO totals (tenant, name, stripe, total) VALUES (:tenant, :name, :stripe, :total)
    ON CONFLICT (tenant, name, stripe) DO UPDATE SET total = totals.total + excluded.total
"""
AT_POSITIONS = f"SELECT {_COUNTED} AND space = :space AND seq IN :seqs GROUP BY {_KIND}"


def of_new(rows: list[dict[str, Any]]) -> Changes:
    """From the columns of rows that are being inserted."""
    changes: Changes = Counter()
    for row in rows:
        kind = row["tier"], row["status"], row["generation"], int(row["origin"] is not None), row["agent"]
        changes[row["space"], kind] += row["latest"]
    return changes


def columns_of(kind: Kind) -> dict[str, Any]:
    return dict(zip(("tier", "status", "generation", "extracted", "agent"), kind, strict=True))


def name_of(kind: Sequence[Any]) -> str:
    """Its name in `totals`. The agent comes last, since only its name may hold a space."""
    return " ".join(map(str, kind))


def owners_among(reader: Reader, people: Collection[str]) -> Counter[str]:
    """How many of these ids belong to a person now, and how many to a project."""
    return _owners(reader, "person IN :people", people=people)


def of_spaces(reader: Reader, spaces: Collection[int] | None) -> Counter[str]:
    """What the rows and the logs of these spaces add to the totals; with None, those of every space."""
    where: LiteralString = "tenant = :tenant" if spaces is None else "tenant = :tenant AND {} IN :ids"
    kept = f"SELECT {_KIND}, sum(total) FROM counts WHERE {where.format('space')} GROUP BY {_KIND}"
    found = _by_name(reader.query(kept, ids=spaces))
    logged = f"SELECT coalesce(sum(seq), 0) FROM spaces WHERE {where.format('id')}"
    found[LOG_ENTRIES] = int(reader.query(logged, ids=spaces)[0][0])
    return found


def are_right(reader: Reader, space: int) -> bool:
    """Whether a space's counts match its rows. `reader` must be a snapshot, here and below."""
    kept = reader.query(
        f"SELECT {_KIND}, total FROM counts WHERE tenant = :tenant AND space = :space", space=space
    )
    found = reader.query(f"SELECT {_COUNTED} AND space = :space GROUP BY {_KIND}", space=space)
    return _by_name(kept) == _by_name(found)


def totals_are_right(reader: Reader) -> bool:
    """Whether the tenant's totals match its spaces."""
    return _totals(reader) == of_spaces(reader, None) + _owners(reader, "1 = 1")


def _owners(reader: Reader, condition: LiteralString, **values: Any) -> Counter[str]:
    ((owners, projects),) = reader.query(
        f"""
        SELECT count(DISTINCT nullif(person, '')), count(DISTINCT CASE WHEN {OF_A_PROJECT} THEN person END)
        FROM spaces WHERE tenant = :tenant AND {condition}
        """,
        **values,
    )
    return Counter({PEOPLE: owners - projects, PROJECTS: projects})


def _totals(reader: Reader) -> Counter[str]:
    return _by_name(reader.query("SELECT name, sum(total) FROM totals WHERE tenant = :tenant GROUP BY name"))


def _by_name(found: list[Any]) -> Counter[str]:
    return Counter({name_of(kind): int(total) for *kind, total in found})


def _unexpired(reader: Reader, totals: Counter[str], now: int) -> Iterator[tuple[Kind, int]]:
    """The count of each kind. Of `records` it reads only the expired rows that upkeep has yet to remove."""
    expired = reader.query(f"SELECT {_COUNTED} AND {upkeep.EXPIRED} GROUP BY {_KIND}", now=now)
    for name, count in (totals - _by_name(expired)).items():
        if name not in (PEOPLE, PROJECTS, LOG_ENTRIES):
            tier, status, generation, extracted, agent = name.split(" ", 4)
            yield (tier, status, int(generation), int(extracted), agent), count


def of_tenant(reader: Reader, now: int, generation: int) -> dict[str, Any]:
    """The fields of `Stats`. The time that it takes does not grow with the tenant's records or people."""
    totals, agents, tiers = _totals(reader), set(), Counter[str]()
    found = Counter[str](assertions=0, quarantined=0, retracted=0, unembedded=0)
    for (tier, status, own_generation, extracted, agent), count in _unexpired(reader, totals, now):
        agents.add(agent)
        if extracted:
            found["assertions"] += count if (tier, status) == ("semantic", "active") else 0
            continue
        if status != "active":
            found[status] += count
        if status != "retracted":
            tiers[tier] += count
        if own_generation != generation:
            found["unembedded"] += count
    queue = extractions.counts(reader)
    return {
        **found,
        **{name: totals[name] for name in (PEOPLE, PROJECTS, LOG_ENTRIES)},
        "extractions_waiting": queue.get("waiting", 0),
        "extractions_failed": queue.get("failed", 0),
        "records": tiers.total(),
        "tiers": dict(tiers),
        "agents": len(agents),
    }


def by_agent(reader: Reader, now: int) -> dict[str, int]:
    found: Counter[str] = Counter()
    for (_, status, _, extracted, agent), count in _unexpired(reader, _totals(reader), now):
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
