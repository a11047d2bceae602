"""For the OpenAI Agents SDK: a session, the memory tools, and a filter that briefs the model."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any, cast

from muninn.adapters.toolbox import COMPARED, AnyMemory, Choice, Toolbox, awaited, blocking
from muninn.model.errors import missing_extra
from muninn.model.inputs import checked_name
from muninn.model.items import body_of
from muninn.model.records import Record
from muninn.text.turns import read_turns
from muninn.tools import TOOLS
from muninn.tools.declaration import Tool, schema_of
from muninn.tools.wording import instructions

try:
    from agents import FunctionTool, RunContextWrapper, SessionSettings, TResponseInputItem
    from agents.memory import await_session_mutation, coerce_session_settings, resolve_session_limit
    from agents.run import CallModelData, ModelInputData
except ImportError as error:
    raise missing_extra("The adapter for the OpenAI Agents SDK", "openai-agents") from error

__all__ = ["MuninnSession", "instructions", "memory_briefing", "memory_tools"]


class MuninnSession:
    """One conversation's history, whose messages are also memories.

    `ttl` is how long each item lasts, in seconds or as a timedelta.
    """

    def __init__(
        self,
        session_id: str,
        memory: AnyMemory,
        *,
        ttl: float | timedelta | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = checked_name("session_id", session_id)
        self.session_settings: SessionSettings | None = coerce_session_settings(session_settings or {})
        self._memory = blocking(memory)
        self._transcripts = self._memory._transcripts
        self._ttl = ttl

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The last `limit` items, or all, oldest first."""
        limit = resolve_session_limit(limit, self.session_settings)
        read = partial(self._transcripts.read, self.session_id, None if limit is None else max(limit, 0))
        return await awaited(self._memory, lambda: [*map(_item_of, read())])

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """All or nothing."""
        if bodies := [body_of(item, f"items[{position}]") for position, item in enumerate(items)]:
            add = partial(
                self._transcripts.add, self.session_id, bodies, ttl=self._ttl, memory_tools=[*TOOLS]
            )
            await await_session_mutation(awaited(self._memory, add))

    async def pop_item(self) -> TResponseInputItem | None:
        """Delete the last item, and with it the memory of it."""
        pop = partial(self._transcripts.pop, self.session_id)
        record = await await_session_mutation(awaited(self._memory, pop))
        return None if record is None else _item_of(record)

    async def clear_session(self, *, forget: bool = False) -> None:
        """Empty the history, as compaction does too. The memories of its messages stay, unless `forget` is set."""
        clear = partial(self._transcripts.clear, self.session_id, forget=forget)
        await await_session_mutation(awaited(self._memory, clear))


def _item_of(record: Record) -> TResponseInputItem:
    return cast(TResponseInputItem, record.item and record.item.value)


def memory_tools(
    memory: Choice[RunContextWrapper[Any]], *, read_only: bool = False, include_workspace: bool | None = None
) -> list[FunctionTool]:
    """For `Agent(tools=...)`. A function for `memory` gets the run's `RunContextWrapper`."""
    toolbox = Toolbox(memory, read_only=read_only, include_workspace=include_workspace)

    async def invoke(tool: Tool, context: RunContextWrapper[Any], arguments: str) -> str:
        return (await toolbox.call(tool, context, arguments)).text

    return [
        FunctionTool(
            name=tool.name,
            description=tool.description,
            params_json_schema=schema_of(tool.arguments),
            on_invoke_tool=partial(invoke, tool),
            strict_json_schema=False,  # A strict schema would make the model spell out every optional argument.
        )
        for tool in toolbox.tools.values()
    ]


def memory_briefing(
    memory: Choice[RunContextWrapper[Any]],
    *,
    tokens: int | None = None,
    include_workspace: bool | None = None,
) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """For `RunConfig(call_model_input_filter=...)`: puts what memory has on the user's last message before it."""
    toolbox = Toolbox(memory, read_only=True, include_workspace=include_workspace)

    async def brief(data: CallModelData[Any]) -> ModelInputData:
        items = data.model_data.input
        given = cast(list[dict[str, Any]], items)
        asked = max((n for n, item in enumerate(given) if item.get("role") == "user"), default=-1)
        said = read_turns([item for item in given[: asked + 1] if "role" in item][-COMPARED:])
        messages = [{"role": turn.role, "content": turn.text} for turn in said]
        if not (
            messages and (text := await toolbox.briefing(RunContextWrapper(data.context), messages, tokens))
        ):
            return data.model_data
        # Stored text gets no more authority than the user's, and what precedes it stays in the provider's cache.
        block: TResponseInputItem = {"role": "user", "content": text}
        return ModelInputData([*items[:asked], block, *items[asked:]], data.model_data.instructions)

    return brief
