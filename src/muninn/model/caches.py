"""Caches that may hold what users wrote, and that an erasure therefore empties."""

import weakref
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from functools import _lru_cache_wrapper

T = TypeVar("T")

_CACHES: "set[weakref.ref[_lru_cache_wrapper[Any]]]" = set()


def erasable_cache(maxsize: int) -> "Callable[[Callable[..., T]], _lru_cache_wrapper[T]]":
    """`functools.lru_cache`, for a function whose arguments or results may come from a memory or a query."""

    def decorate(function: Callable[..., T]) -> "_lru_cache_wrapper[T]":
        cached = lru_cache(maxsize)(function)
        _CACHES.add(weakref.ref(cached, _CACHES.discard))
        return cached

    return decorate


def clear_all() -> None:
    for reference in _CACHES.copy():
        if cached := reference():
            cached.cache_clear()
