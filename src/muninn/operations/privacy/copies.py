"""Everything that holds a copy of what the tables held, behind one protocol.

An erasure, a purge and a copy that deletes its source all end with `clear`. Upkeep calls `scrub` again for as long
as a receipt is pending. A new kind of copy needs a new `Holder` here, and nothing else.
"""

from collections.abc import Collection
from contextlib import suppress

from muninn.model import caches
from muninn.model.errors import Unavailable
from muninn.operations.jobs.qdrant_feed import erase_vectors
from muninn.operations.runtime import Runtime
from muninn.store.backup import sqlite
from muninn.store.tables import qdrant_feeds, tenants, upkeep


class Holder:
    """One place with copies. Both methods may be repeated, and do nothing where it has none."""

    name = ""
    """For an operator who asks what a pending receipt waits for."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def evict(self, spaces: Collection[int]) -> None:
        """Drop from this process's memory whatever came from these spaces. It cannot fail."""

    def scrub(self, names: Collection[str], spaces: Collection[int]) -> Collection[str]:
        """Delete the lasting copies of what these tenants no longer have. Returns those that still have some.

        `spaces` are those that have just lost rows. Upkeep does not know them, so a holder must be able to find
        its work without.
        """
        return ()


class _Caches(Holder):
    def evict(self, spaces: Collection[int]) -> None:
        caches.clear_all()
        self.runtime.store.drop_keys(spaces)


class _Indexes(Holder):
    name = "checkpoints that wait to be stored"

    def evict(self, spaces: Collection[int]) -> None:
        for tenant, held in self.runtime.catalog.held().items():
            for space in set(held).intersection(spaces):
                self.runtime.catalog.evict(tenant, space)

    def scrub(self, names: Collection[str], spaces: Collection[int]) -> Collection[str]:
        self.runtime.catalog.save_checkpoints()  # it throws away those that were built from erased rows
        return ()


class _WorkingMemory(Holder):
    """Entries that are in the database were deleted by the transaction, with the other rows."""

    name = "Redis, which cannot be reached"

    def scrub(self, names: Collection[str], spaces: Collection[int]) -> Collection[str]:
        hot = self.runtime.hot
        if not spaces:  # Upkeep asks for every tenant, since the hot tier may have gone back to older data.
            return () if hot.finish_erasures() else names
        hot.announce_erasure(spaces)
        for name in names if hot.is_external else ():
            hot.discard(
                name, sorted({*spaces} - upkeep.existing_spaces(self.runtime.store.reader(name), spaces))
            )
        return [name for name in names if not hot.finish_erasures(name)]


class _Vectors(Holder):
    name = "Qdrant, which has not confirmed the deletion"

    def scrub(self, names: Collection[str], spaces: Collection[int]) -> Collection[str]:
        store, due = self.runtime.store, set(names)
        if not spaces and (names or self.runtime.vector_indexes.service):
            fed = qdrant_feeds.tenants(store.database)
            # One that a copy has deleted has no receipt, and gets no upkeep of its own.
            due = {name for name in fed if name in names or not tenants.exists(store.reader(name))}
        return [name for name in due if not erase_vectors(self.runtime, name)]


class _FilesBeside(Holder):
    name = "a folder NAME.replaced-… beside the store, or the files of a backup that is running"

    def scrub(self, names: Collection[str], spaces: Collection[int]) -> Collection[str]:
        return () if not names or sqlite.clear_beside(self.runtime.store.database) else names


class _DatabaseFiles(Holder):
    """The database's own files. It comes last, since the other holders may write to them."""

    name = (
        "the database's old pages, which a long read or Litestream keeps, and PostgreSQL until `muninn scrub`"
    )

    def scrub(self, names: Collection[str], spaces: Collection[int]) -> Collection[str]:
        return () if not names or self.runtime.store.database.scrub() else names


def evict(runtime: Runtime, spaces: Collection[int]) -> None:
    """Drop what came from these spaces from this process's memory. It also serves for what another node has erased."""
    for holder in Holder.__subclasses__():
        holder(runtime).evict(spaces)


def scrub(
    runtime: Runtime, names: Collection[str], spaces: Collection[int] = (), *, has_rewritten: bool = False
) -> dict[str, set[str]]:
    """By the name of each holder that is not done, the tenants for which it is not.

    `has_rewritten` says that the database's tables have just been written anew, without their dead rows.
    """
    left = {}
    for holder in Holder.__subclasses__():
        waiting = set(names)
        with suppress(Unavailable):
            waiting &= set(holder(runtime).scrub(names, spaces))
        if waiting and not (has_rewritten and holder is _DatabaseFiles):
            left[holder.name] = waiting
    return left


def clear(runtime: Runtime, tenant: str, spaces: Collection[int]) -> list[str]:
    """Clear every copy, after a transaction in which these spaces lost rows. Returns the holders that are not done."""
    evict(runtime, spaces)
    return list(scrub(runtime, [tenant], spaces))


def evict_erased(runtime: Runtime) -> None:
    """Drop the mirrors of spaces that another process has erased. No read will open them again, so none would."""
    for tenant, held in runtime.catalog.held().items():
        if gone := set(held) - upkeep.existing_spaces(runtime.store.reader(tenant), held):
            evict(runtime, gone)
