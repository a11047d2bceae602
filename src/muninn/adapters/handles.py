"""Taking any handle: `Memory`, `AsyncMemory` or a person, of a store or of a server."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from muninn.api.handle import Awaited, Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Person, Scope
from muninn.model.errors import InvalidInput

C = TypeVar("C")
R = TypeVar("R")

AnyMemory = Scope[Blocking] | Scope[Awaited]
Choice = AnyMemory | Callable[[C], AnyMemory | Awaitable[AnyMemory]]
"""A handle, or a function that gives each run its own from the framework's context."""


def blocking(memory: object) -> Scope[Blocking]:
    """The same caller, with methods that block. An adapter's work is written once, so, and awaited by `awaited`."""
    if not isinstance(memory, Scope):
        raise InvalidInput(
            f"Give a Memory, an AsyncMemory or one of their people, not {type(memory).__name__}."
        )
    kind: Any = Person if isinstance(memory, Person) else Memory
    twin: Scope[Blocking] = kind._like(memory)
    twin._mode = Blocking
    return twin


async def awaited(memory: Scope[Blocking], work: Callable[[], R]) -> R:
    """On the store's own threads, so that the event loop never waits."""
    return await memory._on_a_thread(work)


def checked(choice: Choice[C]) -> Choice[C]:
    return choice if callable(choice) else blocking(choice)


async def chosen(choice: Choice[C], context: C) -> Scope[Blocking]:
    found = choice(context) if callable(choice) else choice
    return blocking(await found if inspect.isawaitable(found) else found)
