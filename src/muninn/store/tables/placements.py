"""What a database knows of being a shard: its id, the other shards, and where tenants are."""

import json
import secrets
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from muninn.model.errors import InvalidInput
from muninn.model.shards import Misplaced
from muninn.store.database import EVERY_TENANT, Queries

State = Literal["here", "leaving", "arriving", "away"]


class Mark(NamedTuple):
    id: str | None
    members: dict[str, str]
    """The name of each shard by its id, the home shard first. Empty unless the database is a shard."""
    removed: frozenset[str] = frozenset()
    """Shards that take no more tenants. One has left the store once the home shard says so."""

    @property
    def home(self) -> str | None:
        return next(iter(self.members), None)

    @property
    def is_shard(self) -> bool:
        """A home shard that has lost all the others is a whole store again."""
        return bool(self.members.keys() - {self.id})


class Placement(NamedTuple):
    state: State
    shard: str
    """Where to look next, if the tenant is not here."""
    move: int = 0
    """Grows with each attempt to move the tenant, so that an earlier attempt can do no more."""

    @property
    def is_readable(self) -> bool:
        return self.state in ("here", "leaving")


def mark(queries: Queries) -> Mark:
    id, members = queries.query("SELECT shard, members FROM muninn", {})[0]
    known = json.loads(members or "{}")
    live = {each: name for each, name in known.items() if name is not None}
    return Mark(id, live, frozenset(known.keys() - live.keys()))


@lru_cache(16)
def are_several(members: str | None) -> bool:
    """Of the column `muninn.members`, for a query that fetches it anyway."""
    return sum(name is not None for name in json.loads(members or "{}").values()) > 1


def _record(queries: Queries, members: Mapping[str, str], removed: frozenset[str]) -> None:
    known = json.dumps({**members, **dict.fromkeys(sorted(removed))})
    queries.query("UPDATE muninn SET members = :members", {"members": known})


def take_id(queries: Queries) -> None:
    queries.query("UPDATE muninn SET shard = :id WHERE shard IS NULL", {"id": secrets.token_hex(4)})


def is_empty(queries: Queries) -> bool:
    return not queries.query(
        EVERY_TENANT
        + "SELECT 1 FROM tenants UNION ALL SELECT 1 FROM api_keys UNION ALL SELECT 1 FROM receipts LIMIT 1",
        {},
    )


def found(queries: Queries, name: str) -> None:
    """Make this the home shard, with the tenants that it has. No other write may run."""
    if not (own := mark(queries)).members:
        _record(queries, {str(own.id): name}, own.removed)
        _place_own_tenants(queries, own)


def _place_own_tenants(queries: Queries, own: Mark) -> None:
    queries.query(
        """
        INSERT INTO placements (tenant, state, shard, move)
        SELECT tenant, 'here', :id, 0 FROM (SELECT tenant FROM tenants UNION SELECT tenant FROM receipts) AS old
        WHERE tenant NOT IN (SELECT tenant FROM placements)
        """,
        {"id": own.id},
    )


def inheritance(queries: Queries) -> tuple[str | None, bytes | None]:
    """The model and the root key. A shard shares the home shard's, so that vectors and digests can move."""
    model, root = queries.query("SELECT model, wrapped_key FROM muninn", {})[0]
    return model, root


def join(
    queries: Queries, name: str, members: dict[str, str], inherited: tuple[str | None, bytes | None]
) -> None:
    """Record these members, and become one if need be. No other write may run."""
    own = mark(queries)
    if not own.members:
        if not is_empty(queries):
            raise InvalidInput(
                f"{name} holds a store of its own, and only an empty database can become a new shard. "
                "Bring its tenants in with `muninn copy`."
            )
        values = dict(zip(("model", "root"), inherited, strict=True))
        queries.query("UPDATE muninn SET model = :model, wrapped_key = :root", values)
    elif own.home != next(iter(members)):
        raise InvalidInput(f"{name} is a shard of another store.")
    elif not own.is_shard:  # nodes with its URL alone have been making tenants
        _place_own_tenants(queries, own)
    _record(queries, own.members | members, own.removed)


def retire(queries: Queries) -> dict[str, State]:
    """Take no more tenants, unless there are some, which it then returns. No other write may run."""
    own = mark(queries)
    if not (left := with_data(queries)):
        _record(queries, own.members, own.removed | {str(own.id)})
    return left


def bypass(queries: Queries, retired: str, homes: Mapping[str, str]) -> None:
    """Forget a retired shard. `homes` has the shard of each tenant that it knew of. No other write may run."""
    own = mark(queries)
    for tenant, shard in homes.items():
        queries.query(
            "UPDATE placements SET shard = :shard WHERE tenant = :tenant AND shard = :retired",
            {"tenant": tenant, "shard": shard, "retired": retired},
        )
    # These were sent there as it retired, and never got in.
    queries.query("DELETE FROM placements WHERE shard = :retired AND move = 0", {"retired": retired})
    _record(queries, own.members, own.removed | {retired})


def look_up(queries: Queries, tenant: str) -> tuple[str | None, Placement | None]:
    """The id of the database that answered, and what it says of the tenant."""
    id, *placed = queries.query(
        """
        SELECT muninn.shard, state, placements.shard, move FROM muninn
        LEFT JOIN placements ON placements.tenant = :tenant
        """,
        {"tenant": tenant},
    )[0]
    return id, Placement(*placed) if placed[0] else None


def claim(queries: Queries, tenant: str, placement: Placement) -> None:
    """Of two that claim a tenant at once, the first stands."""
    if (own := mark(queries)).removed & {own.id, placement.shard}:
        raise Misplaced(f"The shard for {tenant!r} is being removed, and takes no tenant. Try again.")
    queries.query(
        """
        INSERT INTO placements (tenant, state, shard, move) VALUES (:tenant, :state, :shard, :move)
        ON CONFLICT (tenant) DO NOTHING
        """,
        {"tenant": tenant, **placement._asdict()},
    )


def change(queries: Queries, tenant: str, old: Placement | None, new: Placement) -> bool:
    """Returns whether it was still `old`. The transaction must run alone, so that earlier writes have ended."""
    if look_up(queries, tenant)[1] != old:
        return False
    queries.query("DELETE FROM placements WHERE tenant = :tenant", {"tenant": tenant})
    claim(queries, tenant, new)
    return True


def with_data(queries: Queries) -> dict[str, State]:
    """Each tenant of which this shard has rows, or which is its own."""
    return dict(
        queries.query(
            f"""{EVERY_TENANT}
            SELECT tenant, state FROM placements
            WHERE state <> 'away' OR tenant IN (SELECT tenant FROM tenants) ORDER BY tenant
            """,
            {},
        )
    )


def every(queries: Queries) -> dict[str, Placement]:
    found = queries.query(EVERY_TENANT + "SELECT tenant, state, shard, move FROM placements", {})
    return {tenant: Placement(*placed) for tenant, *placed in found}


def count(queries: Queries) -> int:
    return int(queries.query(EVERY_TENANT + "SELECT count(*) FROM placements WHERE state = 'here'", {})[0][0])


def strangers(queries: Queries) -> set[str]:
    """The tenants whose rows here, if any, are not the ones in use."""
    statement = EVERY_TENANT + "SELECT tenant FROM placements WHERE state IN ('arriving', 'away')"
    return {tenant for (tenant,) in queries.query(statement, {})}
