"""The web console: static files whose scripts call the HTTP API with the user's key.

The key travels in a header and never in a cookie, so no other site can make a request that carries it.
"""

from muninn.serving.console.pages import PATH, with_console

__all__ = ["PATH", "with_console"]
