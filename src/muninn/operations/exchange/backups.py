"""Backing up and restoring a whole store. They name files of this machine, so no server offers them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, LiteralString, NamedTuple

from pydantic import ValidationError

from muninn.config.master_keys import master_keys
from muninn.model.access import DEFAULT_NAME, Caller
from muninn.model.errors import Damaged, MuninnError
from muninn.model.export_lines import Line
from muninn.model.receipts import BackedUp, Receipt, Restored
from muninn.model.settings import EncryptionSettings, QdrantSettings, RedisSettings, Settings
from muninn.operations.call import Call
from muninn.operations.exchange.exporting import holds_and_marks
from muninn.operations.exchange.importing_rows import Arrivals
from muninn.operations.oversight.inspection import check
from muninn.operations.privacy.receipts import is_intact
from muninn.operations.privacy.replay import replay_erasures
from muninn.operations.runtime import Runtime
from muninn.operations.trust.holds import release_hold
from muninn.store import backup
from muninn.store.database import POSTGRES, Database
from muninn.store.drivers import open_database
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import holds, tenants
from muninn.store.tables.receipts import has as has_receipt
from muninn.store.writer import Writer

_ACTOR = "restore"
_OPERATOR = Caller(DEFAULT_NAME, _ACTOR)


def back_up(url: str, file: Path, settings: Settings, *, replace: bool = False) -> BackedUp:
    """Copy one moment of the store, while it is in use, and check it. One that fails replaces no earlier backup.

    An encrypted store's rows are copied as they are, so only the check needs the key.
    """

    def verify(copy: str, encrypted: bool) -> None:
        own = settings if encrypted else settings.model_copy(update={"encryption": EncryptionSettings()})
        with _opened(copy, own) as runtime:
            check(Call(runtime, _OPERATOR))

    return backup.save(url, file, settings.storage, verify, replace=replace)


def restore(
    file: Path, url: str, settings: Settings, *, receipts: Sequence[Receipt] = (), replace: bool = False
) -> Restored:
    """Make a store of a backup, check it, and erase again what the receipts name. If it raises, there is none.

    The erasures, legal holds and revoked keys of a store that it replaces go on applying.
    """

    def verify(copy: str) -> Restored:
        is_there = not url.startswith(POSTGRES) and backup.sqlite.path_of(url).is_file()
        replaced = ReplacedStore(url if is_there else None, settings)
        try:
            with _opened(copy, settings) as runtime:
                checked = check(Call(runtime, _OPERATOR))
                replaced.release_holds(runtime.store)
                given = {each.id for each in receipts}
                later = [
                    each
                    for each in replaced.receipts
                    if each.id not in given and not has_receipt(runtime.store.reader(each.tenant), each.id)
                ]
                replayed = replay_erasures.function(Call(runtime, _OPERATOR), [*receipts, *later])
                replaced.carry_over(runtime.store)
                if any(each.outcome == "erased" for each in replayed):
                    checked = check(Call(runtime, _OPERATOR))
                tenants = len(runtime.store.tenants())
        except Damaged as error:
            problems = "".join(f"\n{line}" for line in str(error).splitlines()[1:]) or f" {error}"
            raise Damaged(
                f"{file} is damaged, and was not restored. Try an older backup.{problems}"
            ) from error
        return Restored(
            store="",
            tenants=tenants,
            replayed=tuple(replayed),
            unread=tuple(replaced.unread),
            **dict(checked),
        )

    restored, store, aside = backup.load(file, url, settings.storage, verify, replace=replace)
    return restored.model_copy(update={"store": store, "set_aside": aside and str(aside)})


def _opened(copy: str, settings: Settings) -> closing[Runtime]:
    """The copy may be a rehearsal, and must not touch the services of the store in use."""
    alone = settings.model_copy(update={"redis": RedisSettings(), "qdrant": QdrantSettings()})
    return closing(Runtime(copy, alone))


class _Tenant(NamedTuple):
    secret: bytes | None
    """Only the same tenant, or a copy of it, has the same."""
    lines: list[Line]
    released: set[str]
    """The ids of the holds that an admin ended."""


class ReplacedStore:
    """What a restore takes over from the store that it replaces: erasures, legal holds and revoked keys.

    That store is often damaged, so each part is read by itself, and what cannot be read is reported.
    """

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
