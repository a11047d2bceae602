"""What a process computes once and keeps: cached results, costly objects and compiled patterns."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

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


# Costly things that are made once in a process.


K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class PerProcess(Generic[K, V]):
    """Calls `make` once for each key, however many threads ask. A failure is not remembered."""

    def __init__(self, make: Callable[[K], V], *, survives_fork: bool) -> None:
        self._make = make
        self._survives_fork = survives_fork
        self._made: dict[K, V] = {}
        self._lock = threading.Lock()
        _ALL.add(self)

    def __call__(self, key: K) -> V:
        with suppress(KeyError):
            return self._made[key]
        with self._lock:
            if key not in self._made:
                self._made[key] = self._make(key)
            return self._made[key]

    def discard(self, key: K) -> None:
        """Have it made anew for the next caller."""
        with self._lock:
            self._made.pop(key, None)

    def _after_fork(self) -> None:
        # The thread that may have held the lock does not exist in the child.
        self._lock = threading.Lock()
        if not self._survives_fork:
            self._made = {}


_ALL: weakref.WeakSet[PerProcess[Any, Any]] = weakref.WeakSet()


def _after_fork() -> None:
    for made in _ALL:
        made._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


# Patterns that are compiled when first used. Most processes need few of them, and each costs a millisecond.


class _Deferred:
    def __init__(self, compile: Callable[[], Any]) -> None:
        self._compile = compile

    def __getattr__(self, name: str) -> Any:
        """Runs once for each name, which is then an ordinary attribute."""
        value = self.__dict__[name] = getattr(self._compile(), name)
        return value


def deferred(compile: Callable[[str, int], T], pattern: str, flags: int = 0) -> T:
    """Stands for `compile(pattern, flags)`, wherever only its methods and attributes are used."""
    return cast(T, _Deferred(cache(lambda: compile(pattern, flags))))
