"""Clearing what another process has erased from this one's memory."""

from collections.abc import Collection

from muninn.operations.runtime import Runtime
from muninn.store.tables import upkeep


def heed_erasure(runtime: Runtime, touched: Collection[int]) -> None:
    from muninn.operations.privacy import copies  # A process that erases nothing starts without it.

    copies.evict(runtime, touched)


def evict_erased(runtime: Runtime) -> None:
    """No read will ever again open the mirror of a space that another process erased, so none would clear it."""
    for tenant, held in runtime.catalog.held().items():
        if gone := set(held) - upkeep.existing_spaces(runtime.store.reader(tenant), held):
            heed_erasure(runtime, gone)
