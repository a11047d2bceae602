"""Bringing a database to the current format, through the numbered files in `migrations/`."""

import re
from pathlib import Path

from muninn.model.errors import InvalidInput, Unavailable
from muninn.store.database import Database, Queries, Transaction

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def migrate(database: Database) -> None:
    """Apply what is missing, in one transaction. Safe when several processes start together."""

    def apply(transaction: Transaction) -> None:
        found = _format(database, transaction)
        for migration in MIGRATIONS[found:]:
            transaction.run_script(migration.read_text(encoding="utf-8"))
        transaction.query("UPDATE muninn SET format = :format", {"format": len(MIGRATIONS)})
        database.lay_out(transaction, is_new=found == 0)

    if _format(database, database) < len(MIGRATIONS):
        database.write(apply, tenant=None)


def check_format(database: Database) -> None:
    """Raise if another program has changed the format since this one opened the store."""
    admit_format(database, _format(database, database))


def admit_format(database: Database, found: int) -> None:
    """Every write asks, so that a process that outlives an upgrade adds nothing in the old format."""
    if found < len(MIGRATIONS):
        raise Unavailable(
            f"{database.name} has lost its tables, or was put back to an older format. Restart."
        )
    if found > len(MIGRATIONS):
        raise Unavailable(
            f"A newer Muninn has migrated {database.name} to format {found}, so nothing was written. "
            "Upgrade this program, and restart it."
        )


def table_names() -> list[str]:
    return [
        name
        for file in MIGRATIONS
        for name in re.findall(r"CREATE TABLE (\w+)", file.read_text(encoding="utf-8"))
    ]


def tenant_tables() -> list[str]:
    """The tables with a `tenant` column."""
    script = "\n".join(file.read_text(encoding="utf-8") for file in MIGRATIONS)
    return re.findall(r"CREATE TABLE (\w+) [^;]*?[(,]\s*tenant\s+TEXT", re.sub("--.*", "", script))


def _format(database: Database, queries: Queries) -> int:
    if not database.is_initialised(queries):
        return 0
    found: int = queries.query("SELECT format FROM muninn", {})[0][0]
    if found > len(MIGRATIONS):
        raise InvalidInput(
            f"{database.name} was written by a newer Muninn (format {found}; this one reads up to "
            f"{len(MIGRATIONS)}), and was left as it is. Run: pip install --upgrade muninn-memory"
        )
    return found
