"""Turning encryption on, and changing the master key."""

from muninn.operations.call import Call
from muninn.operations.declaration import operation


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
