"""PostgreSQL's row-level security, which confines a statement to its tenant even if its own WHERE does not."""

import re
from functools import cache

from muninn.store.database import EVERY_TENANT, Parameters, Transaction
from muninn.store.migrate import tenant_tables

WHOLE_STORE = "*"
SET_SCOPE = b"SELECT set_config('muninn.scope', $1, true)"

# A setting reads as '' once its transaction has ended, and '' is the operators' tenant; hence the prefix.
# The planner takes a CASE to pass half of the rows. It would take `=` to pass almost none, and sort a whole
# space to find one page. A prepared plan serves every tenant: n_distinct has it made for the largest.
_GUARD = """
    ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, ALTER tenant SET (n_distinct = 1);
    CREATE POLICY own_tenant ON {table} USING (
        CASE current_setting('muninn.scope', true) WHEN '*' THEN true WHEN '=' || tenant THEN true ELSE false END
    );
"""


def guard(transaction: Transaction) -> None:
    """Protect the tenants' tables that are not yet protected."""
    found = transaction.query(
        "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND NOT rowsecurity", {}
    )
    ours = tenant_tables()
    transaction.run_script("".join(_GUARD.format(table=table) for (table,) in found if table in ours))


def unguard(table: str) -> str:
    return f"""
        DROP POLICY IF EXISTS own_tenant ON {table};
        ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY;
        ALTER TABLE {table} DISABLE ROW LEVEL SECURITY;
    """


def scope_of(statement: str, parameters: Parameters) -> str | None:
    """Whose rows a statement may touch. None for one that reads no tenant's table."""
    if EVERY_TENANT in statement:
        return WHOLE_STORE
    if (tenant := parameters.get("tenant")) is not None:
        return f"={tenant}"
    if _tenant_table().search(statement):
        # The server would answer with no rows, which looks like an answer.
        raise ValueError(f"Bind :tenant, or start the statement with database.EVERY_TENANT: {statement}")
    return None


@cache
def _tenant_table() -> re.Pattern[str]:
    return re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE)\s+(?:{'|'.join(tenant_tables())})\b")
