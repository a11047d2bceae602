"""The two databases, behind `store.database`."""

from typing import TYPE_CHECKING

from muninn.model.errors import InvalidInput, missing_extra
from muninn.model.settings import StorageSettings
from muninn.store.database import POSTGRES, Database

if TYPE_CHECKING:
    from muninn.store.drivers.postgres import Postgres


def open_postgres(url: str, settings: StorageSettings, *, check_tables: bool = True) -> "Postgres":
    try:
        from muninn.store.drivers.postgres import Postgres
    except ImportError as error:
        raise missing_extra("PostgreSQL", "postgres") from error
    return Postgres(url, settings, check_tables=check_tables)


def open_database(url: str, settings: StorageSettings) -> Database:
    scheme, separator, rest = url.partition("://")
    if url.startswith(POSTGRES):
        return open_postgres(url, settings)

    from muninn.store.drivers.sqlite import Sqlite

    if not url.strip() or "\0" in url:
        raise InvalidInput("The store's path is empty or holds a NUL. Give a file name, such as 'memory.db'.")
    if not separator:
        return Sqlite(url, settings)
    if scheme == "sqlite":
        return Sqlite(rest.removeprefix("/"), settings)
    raise InvalidInput(
        f"Unknown kind of store {scheme!r}. Give a file name, ':memory:', or a postgresql:// or https:// URL."
    )
