"""The official MCP client, without `await`."""

from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client


class Agent:
    """Has the client's methods. Calling it calls a tool, whose result the client checks against its schema."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def __getattr__(self, name):
        return partial(self._portal.call, getattr(self.client, name))

    def __call__(self, tool, **arguments):
        result = self.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def text(self, tool, **arguments):
        result = self.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def error(self, tool, **arguments):
        result = self.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def found(self, query, **arguments):
        return self("recall", queries=[query], **arguments)["results"][0]["memories"]

    def tools(self):
        return {tool.name: tool for tool in self.list_tools().tools}


@contextmanager
def connected(server, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=120, **options)) as client,
    ):
        yield Agent(portal, client)


def said(memories):
    return [memory["text"] for memory in memories]
