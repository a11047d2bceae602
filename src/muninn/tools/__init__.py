"""The tools that an LLM is given, over MCP or in a framework.

A tool's docstring and the descriptions of its arguments are written for the model.
"""

from muninn.tools import forgetting, reading, remembering, tracing

TOOLS = {
    tool.name: tool
    for tool in (remembering.remember, reading.recall, reading.context, forgetting.forget, tracing.trace)
}
