"""Patterns that are compiled when first used. Most processes need few of them, and each costs a millisecond."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

T = TypeVar("T")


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
