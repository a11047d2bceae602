"""The bytes in the store's files: encrypting them, and scrubbing those that an erasure could not remove at once."""

from contextlib import closing
from functools import partial

from muninn.model.receipts import Scrubbed
from muninn.model.settings import Settings
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.privacy import copies
from muninn.operations.runtime import Runtime
from muninn.store.database import POSTGRES
from muninn.store.tables import receipts

_AT_ONCE = 1000
"""Receipts completed in one step of upkeep. One scrub serves them all."""


def finish_scrubbing(call: Call) -> int:
    """Complete pending receipts, and return how many. The files are the whole store's, so this serves every tenant."""
    return _complete(call.runtime, receipts.pending(call.runtime.store.database, _AT_ONCE)).completed


def scrub_store(url: str, settings: Settings) -> Scrubbed:
    """As upkeep does, for every receipt. On PostgreSQL it first writes the tables anew, while others wait."""
    with closing(Runtime(url, settings)) as runtime:
        waiting = receipts.pending(runtime.store.database, 2**31 - 1)
        if is_postgres := url.startswith(POSTGRES):
            from muninn.store.drivers.vacuum import remove_dead_rows

            remove_dead_rows(url, settings.storage.lock_timeout)
        else:
            runtime.store.database.scrub()  # Also with no receipt, for what was only forgotten.
        return _complete(runtime, waiting, has_rewritten=is_postgres)


def _complete(runtime: Runtime, waiting: dict[str, list[str]], *, has_rewritten: bool = False) -> Scrubbed:
    left = copies.scrub(runtime, waiting, has_rewritten=has_rewritten)
    done = {name: ids for name, ids in waiting.items() if not any(name in names for names in left.values())}
    for name, ids in done.items():
        runtime.store.write(name, "", partial(receipts.mark_scrubbed, ids=ids))
    completed = sum(map(len, done.values()))
    return Scrubbed(
        completed=completed, pending=sum(map(len, waiting.values())) - completed, held_by=tuple(left)
    )


@operation("operator", "admin")
def encrypt(call: Call) -> bool:
    """Encrypt a store that has plain data, with the configured key. Writers wait until it ends.

    Returns whether the old pages are gone from the database's files too. If they stay in a SQLite file,
    stop the other processes that use it, and call this again. PostgreSQL's WAL keeps them until it is recycled.
    """
    scrubbed = call.runtime.store.encrypt()
    call.runtime.hot.encrypt()
    return scrubbed


@operation("operator", "admin")
def rotate_master_key(call: Call) -> int:
    """Move the store from `encryption.previous_key` to `encryption.key`. Returns how many spaces it has."""
    return call.runtime.store.rotate_key()
