"""PostgreSQL's row-level security, which confines a statement to its tenant even if its own WHERE does not."""

import re
from functools import cache

from muninn.store.database import EVERY_TENANT, Parameters
from muninn.store.migrate import tenant_tables

WHOLE_STORE = "*"
SET_SCOPE = b"SELECT set_config('muninn.scope', $1, true)"

# A setting reads as '' once its transaction has ended, and '' is the operators' tenant; hence the prefix.
# The planner takes a CASE to pass half of the rows. It would take `=` to pass almost none, and sort a whole
# space to find one page.
_GUARD = """
    ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY own_tenant ON {table} USING (
        CASE current_setting('muninn.scope', true) WHEN '*' THEN true WHEN '=' || tenant THEN true ELSE false END
    );
"""


def guards(script: str) -> str:
    """What protects the tables that a migration creates."""
    return "".join(_GUARD.format(table=table) for table in tenant_tables(script))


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
