"""What a restore takes over from the store that it replaces: erasures, legal holds and revoked keys.

That store is often damaged, so each part is read by itself, and what cannot be read is reported.
"""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, LiteralString, NamedTuple

from pydantic import ValidationError

from muninn.config.master_keys import master_keys
from muninn.model.errors import Damaged, MuninnError
from muninn.model.export_lines import Line
from muninn.model.receipts import Receipt
from muninn.model.settings import Settings
from muninn.operations.exchange.exporting import holds_and_marks
from muninn.operations.exchange.importing_rows import Arrivals
from muninn.operations.privacy.holds import release_hold
from muninn.operations.privacy.receipts import is_intact
from muninn.store.database import Database
from muninn.store.drivers import open_database
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import holds, tenants
from muninn.store.writer import Writer

_ACTOR = "restore"


class _Tenant(NamedTuple):
    secret: bytes | None
    """Only the same tenant, or a copy of it, has the same."""
    lines: list[Line]
    released: set[str]
    """The ids of the holds that an admin ended."""


class ReplacedStore:
    def __init__(self, path: str | None, settings: Settings) -> None:
        """With no path, nothing is replaced."""
        self.receipts: list[Receipt] = []
        self.unread: list[str] = []
        self._revoked: list[tuple[int, bytes]] = []
        self._tenants: dict[str, _Tenant] = {}
        if path is None:
            return
        # These two need no encryption key, and are the same in every format.
        with self._reading("receipts"), closing(open_database(path, settings.storage)) as database:
            self._read_receipts(database)
        with self._reading("revoked keys"), closing(open_database(path, settings.storage)) as database:
            self._revoked = _rows(
                database, "SELECT revoked_at, hash FROM api_keys WHERE revoked_at IS NOT NULL"
            )
        with (
            self._reading("legal holds"),
            closing(Store(path, settings.storage, master_keys(settings.encryption))) as store,
        ):
            for name in store.tenants():
                with self._reading(f"legal holds of the tenant {name!r}"):
                    reader = store.reader(name)
                    lines = list(holds_and_marks(reader))
                    self._tenants[name] = _Tenant(tenants.secret(reader), lines, _released(reader))

    def release_holds(self, store: Store) -> None:
        """Before its erasures are replayed, since they came after the holds had ended."""

        def job(writer: Writer, released: set[str]) -> None:
            for id in released:
                holds.release(writer, id)

        for name, tenant in self._in(store):
            store.write(name, _ACTOR, partial(job, released=tenant.released))

    def carry_over(self, store: Store) -> None:
        """After its erasures are replayed, since a hold may be on someone who came back after an erasure."""

        def job(writer: Writer, lines: list[Line]) -> None:
            Arrivals(writer, {}).add_surroundings(lines)

        for name, tenant in self._in(store):
            store.write(name, _ACTOR, partial(job, lines=tenant.lines), alone=True)
        if revoked := [{"at": at, "hash": hash} for at, hash in self._revoked]:
            statement = "UPDATE api_keys SET revoked_at = :at WHERE hash = :hash"
            store.database.write(lambda transaction: transaction.run_many(statement, revoked), tenant=None)

    def _in(self, store: Store) -> list[tuple[str, _Tenant]]:
        return [
            (name, tenant)
            for name, tenant in self._tenants.items()
            if tenants.secret(store.reader(name)) == tenant.secret
        ]

    def _read_receipts(self, database: Database) -> None:
        for (stored,) in _rows(database, "SELECT receipt FROM receipts"):
            with self._reading("receipts"):
                if not is_intact(receipt := Receipt.model_validate_json(stored)):
                    raise Damaged(f"Receipt {receipt.id} does not match its signature.")
                self.receipts.append(receipt)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (MuninnError, ValidationError, UnicodeDecodeError):
            if what not in self.unread:
                self.unread.append(what)


def _rows(database: Database, statement: LiteralString) -> list[Any]:
    return database.query(statement, {}) if database.is_initialised(database) else []


def _released(reader: Reader) -> set[str]:
    """From the audit. A hold that is merely missing may be one that the replaced store never knew."""
    statement = "SELECT detail FROM audit WHERE tenant = :tenant AND kind = 'admin' AND action = :action"
    found = reader.query(statement, action=release_hold.name)
    return {id for (detail,) in found if (id := json.loads(detail).get("subject"))}
