"""Finding work for the upkeep jobs. One statement tells which tenants have any, so an idle round is cheap."""

from collections.abc import Collection, Iterator
from typing import LiteralString, NamedTuple

from muninn.model import times
from muninn.model.records import Tier
from muninn.model.rows import Row
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader
from muninn.store.tables import rows
from muninn.store.tables.checkpoints import STRETCH

# The first bound repeats the index's own, which neither planner infers.
EXPIRED = "expires_at < 4611686018427387904 AND expires_at <= :now"

_AGES_A_PAGE = 500
"""A sweep reads this many rows at a time, so that it can stop between pages."""


class Age(NamedTuple):
    """The columns by which a sweep passes over most rows without decoding them."""

    space: int
    seq: int
    tier: Tier
    at: int
    stored_at: int
    ended_at: int
    latest: int


def _tenants(
    queries: Queries, table: LiteralString, condition: LiteralString, **values: int | str
) -> set[str]:
    # Unlike EXISTS, which PostgreSQL may turn into a scan of the table, this is one probe for each tenant.
    statement = f"""{EVERY_TENANT}
        SELECT tenant FROM tenants
        WHERE (SELECT 1 FROM {table} WHERE {table}.tenant = tenants.tenant AND {condition} LIMIT 1) = 1
    """
    return {tenant for (tenant,) in queries.query(statement, values)}


def tenant_after(queries: Queries, name: str) -> str | None:
    statement = EVERY_TENANT + "SELECT min(tenant) FROM tenants WHERE tenant > :name"
    found: str | None = queries.query(statement, {"name": name})[0][0]
    return found


def tenants_with_expired(queries: Queries) -> set[str]:
    return _tenants(queries, "records", EXPIRED, now=times.clock())


def tenants_with_expired_entries(queries: Queries) -> set[str]:
    return _tenants(queries, "working", "expires_at <= :now", now=times.clock())


def tenants_with_unembedded(queries: Queries) -> set[str]:
    return _tenants(queries, "records", "generation = 0")


def tenants_without_checkpoints(queries: Queries) -> set[str]:
    condition = """
        seq >= :stretch AND seq / :stretch > (
            SELECT count(*) FROM checkpoints
            WHERE checkpoints.tenant = spaces.tenant AND space = spaces.id
                AND generation = (SELECT generation FROM muninn)
        )
    """
    return _tenants(queries, "spaces", condition, stretch=STRETCH)


def tenants_overriding(queries: Queries, section: str) -> set[str]:
    return _tenants(queries, "settings", "name = :section", section=section)


def tenants_with_old_reads(queries: Queries, before: int) -> set[str]:
    """Those whose oldest read or refusal in the audit is from before this time, and is not to be kept for ever."""
    oldest = """
        SELECT at FROM audit WHERE audit.tenant = tenants.tenant AND audit.kind = audit_chains.kind
        AND audit.seq = audit_chains.pruned_seq + 1
    """
    bounded = "tenants.keeps_reads + (SELECT keeps_reads FROM muninn) = 0"
    condition = f"kind IN ('read', 'refusal') AND {bounded} AND ({oldest}) < :before"
    return _tenants(queries, "audit_chains", condition, before=before)


def expired(reader: Reader, now: int, limit: int, spaces: Collection[int], ids: Collection[str]) -> list[Row]:
    """Rows whose time is up, but for those in these spaces or of these records."""
    condition = f"{EXPIRED} AND origin IS NULL AND NOT (space IN :spaces) AND NOT (id IN :ids) LIMIT :limit"
    return rows.select(reader, condition, now=now, limit=limit, spaces=spaces, ids=ids)


def ages(reader: Reader, space: int = 0, seq: int = 0) -> Iterator[list[Age]]:
    """The tenant's rows, less extracted facts, after a place. Each page is read as it is asked for."""
    statement = """
        SELECT space, seq, tier, at, stored_at, ended_at, latest FROM records
        WHERE tenant = :tenant AND (space, seq) > (:space, :seq) AND origin IS NULL
        ORDER BY space, seq LIMIT :limit
    """
    while found := reader.query(statement, space=space, seq=seq, limit=_AGES_A_PAGE):
        yield [Age(*age) for age in found]
        space, seq = found[-1][:2]


def rows_of(reader: Reader, ages: Collection[Age]) -> list[Row]:
    return list(rows.at_places(reader, [age[:2] for age in ages]).values())


def just_before(reader: Reader, row: Row, limit: int) -> list[Row]:
    """The records written last before this one in its space, newest first."""
    condition = "space = :space AND seq < :seq AND origin IS NULL ORDER BY seq DESC LIMIT :limit"
    return rows.select(reader, condition, space=row.space, seq=row.seq, limit=limit)


def existing_spaces(reader: Reader, spaces: Collection[int]) -> set[int]:
    found = reader.query("SELECT id FROM spaces WHERE tenant = :tenant AND id IN :spaces", spaces=spaces)
    return {space for (space,) in found}
