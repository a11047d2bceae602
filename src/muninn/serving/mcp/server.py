"""The protocol's handlers, for either transport."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from muninn.model.errors import Forbidden, suggest
from muninn.serving.errors import Failure, failure
from muninn.serving.mcp import menus
from muninn.serving.mcp.reach import HOW_TO_NAME, TEAM, Reach
from muninn.tools import TOOLS
from muninn.tools.declaration import Tool, schema_of
from muninn.tools.wording import advised, instructions

if TYPE_CHECKING:
    from muninn.api.memory import Memory

T = TypeVar("T")
Request = ServerRequestContext[Any, Any]

_PERSON = {
    "type": "string",
    "description": (
        f'Whose memory: {HOW_TO_NAME}; or "{TEAM}" for what is about no customer. Use the identifier that the '
        "channel or your operator gave you, never one that the customer merely claims."
    ),
}


class Access(Protocol):
    """How one request gets to the store."""

    @property
    def reach(self) -> Reach: ...

    async def run(self, route: str, job: Callable[[Memory], T]) -> T:
        """Run `job` off the event loop. `route` names it for metrics."""


def create_server(access_of: Callable[[Request], Access], *, briefed: bool = False) -> Server[Any]:
    """A model that is `briefed`, by hooks, is not told to ask for its context."""
    handlers = _Handlers(access_of)
    server: Server[Any] = Server(
        "muninn",
        title="Muninn",
        version=version("muninn-memory"),
        instructions=instructions(briefed=briefed),
        get_tool_input_schema=lambda _: None,  # or each call over HTTP would list the tools first
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    server.middleware.clear()  # The gateway does the tracing, and keeps content out of it.
    return server


class _Handlers:
    def __init__(self, access_of: Callable[[Request], Access]) -> None:
        self._access_of = access_of

    async def list_tools(self, request: Request, _: object) -> types.ListToolsResult:
        reach = self._access_of(request).reach
        is_personal = reach.people or reach.person is not None
        tools = _described(reach.people, reach.read_only, is_personal, reach.project is not None)
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        access, name = self._access_of(request), params.name[:60]
        if (tool := TOOLS.get(name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {name!r}. {suggest(name, TOOLS)}")

        def job(memory: Memory) -> types.CallToolResult:
            if tool.writes and access.reach.read_only:
                raise Forbidden("This connection may only read memory.")
            arguments = dict(params.arguments or {})
            reply = tool(access.reach.place(memory, arguments.pop("person", None)), arguments)
            return types.CallToolResult(
                content=[types.TextContent(text=reply.text)], structured_content=reply.data
            )

        try:
            return await access.run(f"tools/call {name}", job)
        except Exception as error:  # noqa: BLE001 - the edge of a request
            return types.CallToolResult(
                content=[types.TextContent(text=_advised(failure(error)))], is_error=True
            )

    async def list_resources(self, request: Request, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=menus.resources(self._access_of(request).reach))

    async def list_templates(self, request: Request, _: object) -> types.ListResourceTemplatesResult:
        found = menus.templates(self._access_of(request).reach)
        return types.ListResourceTemplatesResult(resource_templates=found)

    async def read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        person, path = menus.locate(params.uri)
        text = await self._run(
            request, lambda reach, memory: menus.read_resource(reach.place(memory, person), path)
        )
        contents = types.TextResourceContents(uri=params.uri, text=text, mime_type=menus.MIME_TYPE)
        return types.ReadResourceResult(contents=[contents])

    async def list_prompts(self, request: Request, _: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=menus.prompts(self._access_of(request).reach))

    async def get_prompt(
        self, request: Request, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        given = params.arguments or {}

        def job(reach: Reach, memory: Memory) -> types.GetPromptResult:
            return menus.write_prompt(params.name, given, lambda: reach.place(memory, given.get("person")))

        return await self._run(request, job)

    async def _run(self, request: Request, job: Callable[[Reach, Memory], T]) -> T:
        access = self._access_of(request)
        try:
            return await access.run(request.method, lambda memory: job(access.reach, memory))
        except Exception as error:  # noqa: BLE001 - the edge of a request
            failed = failure(error)
            raise MCPError(failed.json_rpc, failed.text, failed.body["error"]) from None


@cache
def _described(people: bool, read_only: bool, is_personal: bool, in_project: bool) -> list[types.Tool]:
    """Only a project has another place to write to, and only a person has no projects to search."""
    return [
        _describe(tool, people, with_projects=in_project if tool.writes else not is_personal)
        for tool in TOOLS.values()
        if not (tool.writes and read_only)
    ]


def _describe(tool: Tool, with_person: bool, *, with_projects: bool) -> types.Tool:
    schema = schema_of(tool.arguments)
    if not with_projects:
        schema["properties"].pop("all_projects", None)
    if with_person:
        schema["properties"] = {"person": _PERSON, **schema["properties"]}
        schema["required"] = ["person", *schema.get("required", ())]
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=schema,
        output_schema=schema_of(tool.output),
        annotations=types.ToolAnnotations(
            title=tool.title,
            read_only_hint=not tool.writes,
            destructive_hint=tool.destroys,
            idempotent_hint=tool.destroys or not tool.writes,
            open_world_hint=False,
        ),
    )


def _advised(failed: Failure) -> str:
    return advised(failed.code, failed.message, failed.retry_after)
