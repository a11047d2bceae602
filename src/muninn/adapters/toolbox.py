"""What every adapter needs: taking any handle, and running the tools. An adapter only adds its framework's types."""

import inspect
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from muninn.api.handle import Awaited, Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Person, Project, Scope
from muninn.model.errors import InvalidInput, MuninnError, RateLimited, Unavailable
from muninn.tools import TOOLS
from muninn.tools.declaration import Tool, place_in
from muninn.tools.wording import advised

C = TypeVar("C")
R = TypeVar("R")

AnyMemory = Scope[Blocking] | Scope[Awaited]
Choice = AnyMemory | Callable[[C], AnyMemory | Awaitable[AnyMemory]]
"""A handle, or a function that gives each run its own from the framework's context."""


def blocking(memory: object) -> Scope[Blocking]:
    """Return the same handle with methods that block. An adapter's work is written once, so, and `awaited` runs it."""
    if not isinstance(memory, Scope):
        raise InvalidInput(
            f"Give a Memory, an AsyncMemory or one of their people or projects, not {type(memory).__name__}."
        )
    kind: Any = type(memory) if isinstance(memory, Person | Project) else Memory
    twin: Scope[Blocking] = kind._like(memory)
    twin._mode = Blocking
    return twin


async def awaited(memory: Scope[Blocking], work: Callable[[], R]) -> R:
    """Run `work` on the store's own threads, so that the event loop never waits."""
    return await memory._on_a_thread(work)


def checked(choice: Choice[C]) -> Choice[C]:
    return choice if callable(choice) else blocking(choice)


async def chosen(choice: Choice[C], context: C) -> Scope[Blocking]:
    found = choice(context) if callable(choice) else choice
    return blocking(await found if inspect.isawaitable(found) else found)


COMPARED = 200
"""How many of the last messages a briefing does not repeat."""


class Outcome(NamedTuple):
    text: str
    """For the model: stored text inside a fence, or what went wrong and what to do about it."""
    failed: bool = False


class Toolbox(Generic[C]):
    def __init__(self, memory: Choice[C], *, read_only: bool, include_workspace: bool | None) -> None:
        self._memory = checked(memory)
        self._include_workspace = include_workspace
        self.tools = {name: tool for name, tool in TOOLS.items() if not (tool.writes and read_only)}

    async def call(self, tool: Tool, context: C, arguments: object) -> Outcome:
        """`arguments` are the model's, parsed or not. A fault in choosing the memory is the program's, and raises."""
        try:
            memory = await chosen(self._memory, context)
        except (Unavailable, RateLimited) as error:
            return _failed(error)
        place = place_in(memory, include_workspace=self._include_workspace)
        try:
            return Outcome(await awaited(memory, lambda: tool(place, _parsed(arguments)).text))
        except MuninnError as error:
            return _failed(error)

    async def briefing(self, context: C, messages: Sequence[Mapping[str, Any]], tokens: int | None) -> str:
        """What memory has on the user's last message and `messages` lack, fenced. An outage does not end the run."""
        try:
            memory = await chosen(self._memory, context)
            found = await awaited(
                memory,
                lambda: memory.hooks.before_run(
                    [*map(dict, messages)], tokens=tokens, include_workspace=self._include_workspace
                ),
            )
        except (Unavailable, RateLimited):
            return "Long-term memory cannot be reached now. Do not assume that it has nothing."
        return found.text


def _parsed(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            arguments = None
    if not isinstance(arguments, Mapping):
        raise InvalidInput("The arguments must be one JSON object, with the fields in the tool's schema.")
    return arguments


def _failed(error: MuninnError) -> Outcome:
    # A message may quote input, and half of a surrogate pair cannot be sent.
    message = str(error).encode(errors="backslashreplace").decode()
    return Outcome(advised(error.code, message, getattr(error, "retry_after", None)), failed=True)
