"""For Pydantic AI: the memory tools, with instructions that brief the model."""

from copy import copy
from typing import Any, Self

from pydantic_core import SchemaValidator, core_schema

from muninn.adapters.handles import Choice
from muninn.adapters.toolbox import COMPARED, Toolbox
from muninn.model.errors import missing_extra
from muninn.tools.declaration import schema_of
from muninn.tools.guidance import instructions

try:
    from pydantic_ai import RunContext, ToolDefinition
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import InstructionPart, ModelMessage, TextContent, TextPart, UserPromptPart
    from pydantic_ai.tools import AgentDepsT
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
except ImportError as error:
    raise missing_extra("The adapter for Pydantic AI", "pydantic-ai") from error

__all__ = ["MuninnToolset"]

_ANYTHING = SchemaValidator(core_schema.any_schema())
"""The tools check their own arguments, and say more of a fault than the framework would."""


class MuninnToolset(AbstractToolset[AgentDepsT]):
    """For `Agent(toolsets=[...])`. A function for `memory` gets the `RunContext`, and so the run's `deps`.

    Each run's instructions get up to `tokens` of what memory has on its prompt. With 0 they get none.
    """

    def __init__(
        self,
        memory: Choice[RunContext[AgentDepsT]],
        *,
        tokens: int | None = None,
        read_only: bool = False,
        include_workspace: bool = False,
        id: str | None = "muninn",
    ) -> None:
        self._toolbox = Toolbox(memory, read_only=read_only, include_workspace=include_workspace)
        self._schemas = {name: schema_of(tool.arguments) for name, tool in self._toolbox.tools.items()}
        self._instructions = instructions(read_only=read_only, briefed=tokens != 0)
        self._tokens = tokens
        self._id = id
        self._briefing: str | None = None

    @property
    def id(self) -> str | None:
        return self._id

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> Self:
        """A briefing is one run's, and must not reach another person's."""
        own = copy(self)
        own._briefing = None
        return own

    async def get_instructions(self, ctx: RunContext[AgentDepsT]) -> list[InstructionPart]:
        parts = [InstructionPart(self._instructions)]
        if self._tokens == 0:
            return parts
        if self._briefing is None:  # Once, so that the run's later requests stay in the provider's cache.
            messages = [*_said(ctx.messages), *_as_message("user", ctx.prompt)][-COMPARED:]
            self._briefing = await self._toolbox.briefing(ctx, messages, self._tokens)
        return [*parts, InstructionPart(self._briefing, dynamic=True)] if self._briefing else parts

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name, description=tool.description, parameters_json_schema=self._schemas[name]
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANYTHING,
            )
            for name, tool in self._toolbox.tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[AgentDepsT], tool: ToolsetTool[AgentDepsT]
    ) -> str:
        outcome = await self._toolbox.call(self._toolbox.tools[name], ctx, tool_args)
        if outcome.failed:
            raise ToolFailed(outcome.text)  # `ModelRetry` would end the run at a second slip.
        return outcome.text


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
