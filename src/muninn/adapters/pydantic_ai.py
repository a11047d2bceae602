"""For Pydantic AI: the memory tools, and a briefing before each prompt."""

from dataclasses import dataclass
from typing import Any, Self

from muninn.adapters.toolbox import COMPARED, Choice, Toolbox
from muninn.model.errors import missing_extra
from muninn.tools.declaration import Tool, schema_of
from muninn.tools.wording import instructions

try:
    import pydantic_ai
    from pydantic_ai import FunctionToolset, RunContext, ToolsetTool
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import (
        DataCapabilityPart,
        InstructionPart,
        ModelMessage,
        TextContent,
        TextPart,
        ToolResultSource,
        UserPromptPart,
    )
    from pydantic_ai.tools import AgentDepsT, ToolAnnotations
except ImportError as error:
    raise missing_extra("The adapter for Pydantic AI", "pydantic-ai") from error

__all__ = ["MuninnToolset"]


@dataclass(kw_only=True)
class _Briefing(DataCapabilityPart[str], namespace="muninn", name="briefing", tag="briefing"):
    """Stored text is a message with no authority. In the instructions it would have the application's."""


class MuninnToolset(FunctionToolset[AgentDepsT]):
    """For `Agent(toolsets=[...])`. A function for `memory` gets the `RunContext`, and so the run's `deps`.

    Before each run's prompt go up to `tokens` of what memory has on it. With 0, nothing does.
    """

    # Durable execution makes steps only of a FunctionToolset's calls. It would replay those of any other.
    def __init__(
        self,
        memory: Choice[RunContext[AgentDepsT]],
        *,
        tokens: int | None = None,
        read_only: bool = False,
        include_workspace: bool | None = None,
        id: str | None = "muninn",
    ) -> None:
        self._toolbox = Toolbox(memory, read_only=read_only, include_workspace=include_workspace)
        self._tokens, self._read_only = tokens, read_only
        super().__init__([*map(self._offered, self._toolbox.tools.values())], id=id)

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> Self:
        if self._briefs(ctx):
            messages = [*_said(ctx.messages), *_as_message("user", ctx.prompt)][-COMPARED:]
            if text := await self._toolbox.briefing(ctx, messages, self._tokens):
                briefing = _Briefing(content=text, source=ToolResultSource(tool_name="context"))
                ctx.enqueue(briefing, placement="before_prompt")
        return self

    async def get_instructions(self, ctx: RunContext[AgentDepsT]) -> list[InstructionPart]:
        own = InstructionPart(instructions(read_only=self._read_only, briefed=self._briefs(ctx)))
        return [own, *(await super().get_instructions(ctx) or ())]

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[AgentDepsT], tool: ToolsetTool[AgentDepsT]
    ) -> Any:
        """The arguments go whole and unchecked, since the tools say more of a fault than the framework would."""
        return await super().call_tool(name, {"arguments": tool_args}, ctx, tool)

    def _briefs(self, ctx: RunContext[AgentDepsT]) -> bool:
        """A workflow's own code is replayed, and may not read memory. There the model calls `context`."""
        return self._tokens != 0 and not ctx.in_durable_context

    def _offered(self, tool: Tool) -> pydantic_ai.Tool[AgentDepsT]:
        async def call(ctx: RunContext[AgentDepsT], arguments: object) -> str:
            outcome = await self._toolbox.call(tool, ctx, arguments)
            if outcome.failed:
                raise ToolFailed(outcome.text)  # `ModelRetry` would end the run at a second slip.
            return outcome.text

        hints = ToolAnnotations(read_only=not tool.writes, destructive=tool.destroys, open_world=False)
        return pydantic_ai.Tool.from_schema(
            call, tool.name, tool.description, schema_of(tool.arguments), takes_ctx=True, annotations=hints
        )


def _said(history: list[ModelMessage]) -> list[dict[str, str]]:
    return [
        message
        for each in history
        for part in each.parts
        if isinstance(part, UserPromptPart | TextPart)
        for message in _as_message("assistant" if isinstance(part, TextPart) else "user", part.content)
    ]


def _as_message(role: str, content: Any) -> list[dict[str, str]]:
    """One message, or none if there is no text."""
    parts = [content] if isinstance(content, str) else content or ()
    texts = [part.content if isinstance(part, TextContent) else part for part in parts]
    text = "\n".join(each for each in texts if isinstance(each, str))
    return [{"role": role, "content": text.encode(errors="replace").decode()}] if text else []
