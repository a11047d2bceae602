"""How uvicorn runs an application of ours, in the server and in the local console."""

from typing import Any

import uvicorn
from starlette.types import ASGIApp


def uvicorn_config(app: ASGIApp, **own: Any) -> uvicorn.Config:
    """With no log, lifespan or WebSocket of uvicorn's, and no trust in a proxy's headers."""
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        **own,
    )
