"""The error tree. Every error has a stable code, and a message that names the fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import ClassVar


class MuninnError(Exception):
    """The root of every error that Muninn raises on purpose."""

    code: ClassVar[str] = "error"


class InvalidInput(MuninnError, ValueError):
    """An argument, a setting or a file is wrong. Nothing was changed."""

    code = "invalid_input"


class NotFound(MuninnError, LookupError):
    """There is no such thing, or the caller may not see it."""

    code = "not_found"


class Conflict(MuninnError):
    """The request disagrees with what the store holds. Nothing was changed."""

    code = "conflict"


class Unauthenticated(MuninnError):
    """The request has no API key, or one that is unknown or was revoked."""

    code = "unauthenticated"


class Forbidden(MuninnError):
    """The caller may not do this."""

    code = "forbidden"


class RateLimited(MuninnError):
    """A limit was reached. The same call may succeed after `retry_after` seconds."""

    code = "rate_limited"

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unavailable(MuninnError):
    """The store, a model or a service cannot be reached now."""

    code = "unavailable"


class Damaged(MuninnError):
    """The store's contents disagree with its log, or cannot be read."""

    code = "damaged"


class Diverged(Damaged):
    """The store is sound in itself, and lacks the heads that the caller brought."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that ends an "unknown name" message: the nearest choice, or else all of them."""
    names = sorted(choices)
    if nearest := get_close_matches(word[:200], names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}."


def missing_extra(feature: str, extra: str) -> Unavailable:
    return Unavailable(f"{feature} needs an extra. Run: pip install 'muninn-memory[{extra}]'")
