"""An open store: a database at the current format, with its codec."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import StorageSettings
from muninn.store import slots
from muninn.store.database import EVERY_TENANT, POSTGRES, Queries, Transaction, stored_root
from muninn.store.drivers import open_database
from muninn.store.encoding import Codec
from muninn.store.migrate import admit_format, check_format, migrate, refuse_if_unfinished
from muninn.store.reader import Reader
from muninn.store.writer import Writer

if TYPE_CHECKING:
    from muninn.store.keyring import Keyring

T = TypeVar("T")

_SCRUB_PATIENCE = 0.02
"""Seconds: enough for a recall in another process to end. Other writers wait meanwhile."""


class Store:
    def __init__(self, url: str, settings: StorageSettings, master_keys: Sequence[bytes] = ()) -> None:
        """With a master key, a store that is still empty becomes an encrypted one."""
        self.database = open_database(url, settings)
        self._keyring: Keyring | None = None
        self._codec: Callable[[Queries, str], Codec] = lambda queries, tenant: Codec()
        try:
            if url.startswith(POSTGRES):
                refuse_if_unfinished(self.database)
            migrate(self.database)
            if master_keys:
                self._take_keys(master_keys)
            if wrapped := stored_root(self.database):
                self._codec(self.database, "").admit(wrapped)
            if slots.are_stale(self.database):
                self.database.write(lambda transaction: slots.renew(transaction, self._codec), tenant=None)
        except BaseException:
            self.database.close()
            raise

    def reader(self, tenant: str) -> Reader:
        """A reader of one tenant. Each of its queries sees the latest commit."""
        return Reader(self.database, tenant, self._codec(self.database, tenant))

    @contextmanager
    def snapshot(self, tenant: str) -> Iterator[Reader]:
        """A reader whose queries all see the same moment. Use no other reader inside the block."""
        with self.database.snapshot() as queries:
            yield Reader(queries, tenant, self._codec(queries, tenant))

    def write(
        self,
        tenant: str,
        actor: str,
        job: Callable[[Writer], T],
        *,
        alone: bool = False,
        key: str | None = None,
    ) -> T:
        """Run `job` in one transaction, and return once that is on disk. Use only the job's writer inside it.

        A job that changes the spaces of more than one person, or which spaces a person has, must run `alone`.
        """

        def run(transaction: Transaction) -> tuple[T, bool]:
            writer = Writer(transaction, tenant, self._codec(transaction, tenant), actor, key)
            # Since this process opened the store, another may have migrated or encrypted it.
            ((format, root),) = transaction.query("SELECT format, wrapped_key FROM muninn", {})
            admit_format(self.database, format)
            writer.codec.admit(root)
            result = job(writer)
            writer.finish()
            return result, writer.has_deleted

        result, has_deleted = self.database.write(run, tenant=tenant, alone=alone)
        if has_deleted:
            with suppress(Unavailable):  # the deletion stands
                self.database.scrub(_SCRUB_PATIENCE)
        return result

    def probe(self) -> None:
        """Raise unless the database answers, and this process can still read what it holds."""
        self.database.probe()
        check_format(self.database)
        self._codec(self.database, "").admit(stored_root(self.database))

    def tenants(self) -> list[str]:
        found = self.database.query(EVERY_TENANT + "SELECT tenant FROM tenants", {})
        return sorted(tenant for (tenant,) in found)

    def drop_keys(self, spaces: Iterable[int]) -> None:
        """Let go of the keys of erased spaces."""
        for space in spaces if self._keyring else ():
            self._keys().spaces.pop(space, None)

    def encrypt(self) -> bool:
        """Encrypt the store. Returns whether the unencrypted pages are gone from its files."""
        self._encrypt(only_if_empty=False)
        self.database.rewrite()
        return self.database.scrub()

    def rotate_key(self) -> int:
        from muninn.store.encrypt import rotate

        keyring = self._keys()
        count = self.database.write(lambda transaction: rotate(transaction, keyring), tenant=None)
        self.database.scrub()
        return count

    def close(self) -> None:
        self.database.close()

    def _take_keys(self, master_keys: Sequence[bytes]) -> None:
        from muninn.store.keyring import Cipher, Keyring  # only an encrypted store pays for the import

        self._keyring = Keyring(master_keys)
        self._codec = partial(Cipher, self._keyring)
        if not stored_root(self.database):
            self._encrypt(only_if_empty=True)

    def _encrypt(self, *, only_if_empty: bool) -> None:
        from muninn.store.encrypt import encrypt

        keyring = self._keys()

        def run(transaction: Transaction) -> None:
            if not (only_if_empty and transaction.query("SELECT 1 FROM tenants LIMIT 1", {})):
                encrypt(transaction, keyring)

        try:
            self.database.write(run, tenant=None)
        finally:
            keyring.forget_root()  # only a key that was committed may be used

    def _keys(self) -> "Keyring":
        if self._keyring is None:
            raise InvalidInput("No encryption key is set. Make one with `muninn encryption new-key`.")
        return self._keyring
