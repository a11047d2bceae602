"""An open store: a database at the current format, with its codec."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import StorageSettings
from muninn.model.shards import Misplaced
from muninn.store import slots
from muninn.store.codec import Codec, stored_root
from muninn.store.database import EVERY_TENANT, POSTGRES, Queries, Transaction, open_database
from muninn.store.migrate import admit_format, check_format, migrate
from muninn.store.reader import Reader
from muninn.store.tables import placements
from muninn.store.tables.placements import Placement
from muninn.store.unfinished_restore import refuse_if_unfinished
from muninn.store.writer import Writer

if TYPE_CHECKING:
    from muninn.store.keyring import Keyring

T = TypeVar("T")

AS_FOUND = "*"
"""In place of a shard's id, to open one database by itself whether or not it is a shard."""

_DESCRIBED = "SELECT format, wrapped_key, members FROM muninn"
_OUTGROWN = "The store now has shards: restart with storage.shards."
_SCRUB_PATIENCE = 0.02
"""Seconds: enough for a recall in another process to end. Other writers wait meanwhile."""


class Store:
    def __init__(
        self,
        url: str,
        settings: StorageSettings,
        master_keys: Sequence[bytes] = (),
        *,
        shard: str | None = None,
    ) -> None:
        """With a master key, a store that is still empty becomes an encrypted one. A shard opens only by its id."""
        self.shard = shard
        self.home: Callable[[], Store] | None = None
        """On any shard but the home shard, the way to that."""
        self.database = open_database(url, settings)
        self.may_be_outgrown = shard is None and url.startswith(POSTGRES)
        """It was opened as a whole store, and another process may yet make it one shard of several."""
        self._keyring: Keyring | None = None
        self._codec: Callable[[Queries, str], Codec] = lambda queries, tenant: Codec()
        try:
            if url.startswith(POSTGRES):
                refuse_if_unfinished(self.database)
            migrate(self.database)
            self._check_shard()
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
        """Each of its queries sees the latest commit."""
        return Reader(self.database, tenant, self._codec(self.database, tenant))

    @contextmanager
    def snapshot(self, tenant: str) -> Iterator[Reader]:
        """All its queries see one moment. Use no other reader inside it."""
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
        move: int | None = None,
    ) -> T:
        """Run `job` in one transaction, and return once that is on disk. Use only the job's writer inside it.

        A job that changes the spaces of more than one person, or which spaces a person has, must run `alone`.
        A shard takes only its own tenants' writes, and those of the `move` that is bringing one.
        """

        def run(transaction: Transaction) -> tuple[T, bool]:
            writer = self.writer(transaction, tenant, actor, key)
            # Since this process opened the store, another may have migrated, encrypted or sharded it.
            ((format, root, members),) = transaction.query(_DESCRIBED, {})
            admit_format(self.database, format)
            writer.codec.admit(root)
            if tenant and (self.shard or placements.are_several(members)):
                self._admit(transaction, tenant, move)
            result = job(writer)
            writer.flush()
            return result, writer.has_deleted

        result, has_deleted = self.database.write(run, tenant=tenant, alone=alone)
        if has_deleted:
            with suppress(Unavailable):  # the deletion stands
                self.database.scrub(_SCRUB_PATIENCE)
        return result

    def writer(self, transaction: Transaction, tenant: str, actor: str, key: str | None = None) -> Writer:
        """With none of the checks of `write`."""
        return Writer(transaction, tenant, self._codec(transaction, tenant), actor, key)

    def placement(self, tenant: str, queries: Queries | None = None) -> Placement | None:
        id, placed = placements.look_up(queries or self.database, tenant)
        if self.shard not in (None, id):
            raise self._swapped()
        return placed

    def check_not_outgrown(self, tenant: str | None = None) -> None:
        """Raise if the store has got shards since it was opened whole, unless the tenant is on this one."""
        if not (self.may_be_outgrown and placements.mark(self.database).is_shard):
            return
        if not (tenant and (placed := self.placement(tenant)) and placed.is_readable):
            raise Misplaced(f"{self.database.name} may not have what was asked for. {_OUTGROWN}")

    def _admit(self, transaction: Transaction, tenant: str, move: int | None) -> None:
        state, _, number = self.placement(tenant, transaction) or ("away", "", 0)
        if (state, number) == ("arriving", move) or (state, move) == ("here", None):
            return
        if move is not None:
            raise Misplaced(f"Another move of {tenant!r} has taken over. `muninn shards` shows where it is.")
        if state == "leaving":
            raise Misplaced(
                f"The tenant {tenant!r} is being moved, and can only be read until that ends. Try again."
            )
        fix = "Try again." if self.shard else _OUTGROWN
        raise Misplaced(
            f"The tenant {tenant!r} is not on {self.database.name}, so nothing was written. {fix}"
        )

    def _check_shard(self) -> None:
        mark = placements.mark(self.database)
        if self.shard == AS_FOUND:
            self.shard = mark.id if mark.is_shard else None
        if self.shard is None and mark.is_shard:
            raise InvalidInput(
                f"{self.database.name} is a shard that was removed from its store. Drop it."
                if mark.id in mark.removed
                else f"{self.database.name} is one shard of a store that has {len(mark.members)}. List them all "
                "in storage.shards (MUNINN_STORAGE_SHARDS)."
            )
        if self.shard not in (None, mark.id):
            raise self._swapped()

    def _swapped(self) -> Unavailable:
        return Unavailable(
            f"{self.database.name} is no longer the shard {self.shard}. Was its address reused?"
        )

    def probe(self) -> None:
        """Raise unless the database answers, and this process can still read what it holds."""
        self.database.probe()
        check_format(self.database)
        self._check_shard()
        self._codec(self.database, "").admit(stored_root(self.database))

    def tenants(self) -> list[str]:
        found = self.database.query(EVERY_TENANT + "SELECT tenant FROM tenants", {})
        strangers = placements.strangers(self.database) if self.shard else ()
        return sorted(tenant for (tenant,) in found if tenant not in strangers)

    def drop_keys(self, spaces: Iterable[int]) -> None:
        """Let go of the keys of erased spaces."""
        for space in spaces if self._keyring else ():
            self._keys().spaces.pop(space, None)

    def encrypt(self) -> bool:
        """Returns whether the plain pages are gone from the files."""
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
        shared_root = stored_root(self.home().database) if self.home else None

        def run(transaction: Transaction) -> None:
            if not (only_if_empty and transaction.query("SELECT 1 FROM tenants LIMIT 1", {})):
                encrypt(transaction, keyring, shared_root)

        try:
            self.database.write(run, tenant=None)
        finally:
            keyring.forget_root()  # only a key that was committed may be used

    def _keys(self) -> "Keyring":
        if self._keyring is None:
            raise InvalidInput("No encryption key is set. Make one with `muninn encryption new-key`.")
        return self._keyring
