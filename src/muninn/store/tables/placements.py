"""What a shard of release 0.1.0 recorded of the tenants that were moved. Nothing writes this table any more."""

from typing import Literal

from muninn.store.database import EVERY_TENANT, Queries

Leftover = Literal["away", "arriving"]
"""The old copy of a tenant that had moved to another shard, or the unfinished one of a tenant that was moving in."""


def leftovers(queries: Queries) -> dict[str, Leftover]:
    """The tenants whose rows here, if there are any, were not the ones in use."""
    statement = EVERY_TENANT + "SELECT tenant, state FROM placements WHERE state IN ('arriving', 'away')"
    return dict(queries.query(statement, {}))
