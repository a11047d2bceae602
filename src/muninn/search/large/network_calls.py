"""Keeping calls over the network out of the time for which a search holds its mirrors.

A search that needs an answer gives up, its locks are released, the answer is fetched, and it starts again.
"""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class _Answers:
    known: dict[Hashable, list[Any]] = field(default_factory=dict)
    used: dict[Hashable, int] = field(default_factory=dict)
    """By this attempt."""


class _Errand(Exception):
    def __init__(self, about: Hashable, fetch: Callable[[], Any]) -> None:
        self.about, self.fetch = about, fetch


_answers: ContextVar[_Answers | None] = ContextVar("answers", default=None)


def with_errands(search: Callable[[], T]) -> T:
    """`search` takes its own locks, and must be safe to repeat."""
    token = _answers.set(answers := _Answers())
    try:
        while True:
            answers.used.clear()
            try:
                return search()
            except _Errand as errand:
                answers.known.setdefault(errand.about, []).append(errand.fetch())
    finally:
        _answers.reset(token)


def errand(about: Hashable, fetch: Callable[[], T]) -> T:
    """What `fetch` gives, which may be what an earlier attempt's gave at this point. It may run with no lock."""
    if (answers := _answers.get()) is None:
        return fetch()
    known, turn = answers.known.get(about, ()), answers.used.get(about, 0)
    if turn == len(known):
        raise _Errand(about, fetch)
    answers.used[about] = turn + 1
    answer: T = known[turn]
    return answer
