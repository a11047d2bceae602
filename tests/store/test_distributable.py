"""What Citus needs of the schema, as far as plain PostgreSQL can show it."""

import pytest
from support import sql

from muninn import Memory

ON_EVERY_WORKER = {"muninn", "api_keys"}


@pytest.fixture(scope="module")
def store(postgres):
    url = postgres.create_database(ordinary=True)
    Memory(url, background=False).close()
    return url


def test_every_table_has_a_tenant_and_a_primary_key(store):
    """Citus places rows by the tenant, and moves them by logical replication, which needs a primary key."""
    found = sql(
        store,
        """
        SELECT relname::text,
            EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'tenant' AND attnotnull),
            EXISTS (SELECT 1 FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)
        FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
        """,
    )
    assert len(found) > 20
    assert {table for table, has_tenant, has_key in found if not (has_tenant and has_key)} == {"muninn"}


def test_every_unique_key_starts_with_the_tenant(store):
    """Citus enforces a key only within one shard."""
    found = sql(
        store,
        """
        SELECT indexrelid::regclass::text, indrelid::regclass::text, pg_get_indexdef(indexrelid, 1, true)
        FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
        WHERE relnamespace = current_schema()::regnamespace AND (indisunique OR indisexclusion)
        """,
    )
    assert len(found) > 20
    assert [
        index for index, table, first in found if first != "tenant" and table not in ON_EVERY_WORKER
    ] == []


def test_the_schema_has_only_tables_and_indexes(store):
    """A sequence, a trigger or a foreign key would tie one worker to another, or to the coordinator."""
    others = """
        SELECT relname::text FROM pg_class
        WHERE relnamespace = current_schema()::regnamespace AND relkind NOT IN ('r', 'i')
        UNION ALL SELECT tgname::text FROM pg_trigger
    """
    assert sql(store, others) == []
