"""What every framework needs of the tools, so that an adapter only gives them the framework's types."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Generic, NamedTuple

from muninn.adapters.handles import C, Choice, awaited, checked, chosen
from muninn.model.errors import InvalidInput, MuninnError, RateLimited, Unavailable
from muninn.tools import TOOLS
from muninn.tools.declaration import Tool
from muninn.tools.guidance import advised
from muninn.tools.place import place_in

COMPARED = 200
"""How many of the last messages a briefing does not repeat."""


class Outcome(NamedTuple):
    text: str
    """For the model: stored text inside a fence, or what went wrong and what to do about it."""
    failed: bool = False


class Toolbox(Generic[C]):
    def __init__(self, memory: Choice[C], *, read_only: bool, include_workspace: bool) -> None:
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
