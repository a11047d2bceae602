"""Finding where a record is, by its id alone."""

from muninn.store.database import EVERY_TENANT, Queries

_OWNER = "SELECT agent FROM records WHERE records.tenant = tenants.tenant AND id = :id LIMIT 1"


def owners(queries: Queries, id: str, tenant: str | None) -> dict[str, str]:
    """The record's owner in each tenant that has it, or only in this one. An import puts an id in a second."""
    statement = f"SELECT tenant, owner FROM (SELECT tenant, ({_OWNER}) AS owner FROM tenants) AS each WHERE owner <> ''"
    if tenant is None:
        return dict(queries.query(EVERY_TENANT + statement, {"id": id}))
    return dict(queries.query(statement + " AND tenant = :tenant", {"id": id, "tenant": tenant}))
