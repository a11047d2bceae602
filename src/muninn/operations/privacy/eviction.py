"""Clearing what was erased from this process's memory."""

import sys
from collections.abc import Collection

from muninn.operations.runtime import Runtime
from muninn.store.tables import upkeep

_CACHING_TEXT = ("muninn.text.", "muninn.search.", "muninn.model.", "muninn.operations.call")


def heed_erasure(runtime: Runtime, touched: Collection[int]) -> None:
    """Clear another node's erasure from this process."""
    for tenant, held in runtime.catalog.held().items():
        for space in set(held).intersection(touched):
            runtime.catalog.evict(tenant, space)
    clear_caches(runtime, touched)


def clear_caches(runtime: Runtime, touched: Collection[int]) -> None:
    runtime.store.drop_keys(touched)
    runtime.policy.cache_clear()
    runtime.binding.forget_queries()
    runtime.repeats.clear()
    _clear_text_caches()


def _clear_text_caches() -> None:
    """Of words, names and identifiers. They are the bounded ones: a cache without a bound holds only tables."""
    for name, module in sys.modules.copy().items():
        for each in list(vars(module).values()) if name.startswith(_CACHING_TEXT) else ():
            if callable(each) and hasattr(each, "cache_clear") and each.cache_info().maxsize:
                each.cache_clear()


def evict_erased(runtime: Runtime) -> None:
    """No read will ever again open the mirror of a space that another process erased, so none would clear it."""
    for tenant, held in runtime.catalog.held().items():
        if gone := set(held) - upkeep.existing_spaces(runtime.store.reader(tenant), held):
            heed_erasure(runtime, gone)
