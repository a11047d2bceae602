"""The routes, as an ASGI application."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import cache, partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from muninn.api.wire import PREFIX
from muninn.model.errors import InvalidInput, NotFound, suggest
from muninn.serving.errors import failure
from muninn.serving.gateway import Gateway, Health
from muninn.serving.rest import customers, memories, openapi  # noqa: F401 - two declare their routes
from muninn.serving.rest.answering import EVENTS_PATH, answer, stream_events
from muninn.serving.rest.endpoints import SHAPED, generated

Handler = Callable[[Request], Awaitable[Response]]


def create_app(gateway: Gateway) -> ASGIApp:
    """An operation's route is found in a dict, which saves the router's search and two layers of middleware."""
    by_path, others = {endpoint.path: endpoint for endpoint in generated()}, other_routes(gateway)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST" and (endpoint := by_path.get(scope["path"])):
            response = await answer(gateway, endpoint, Request(scope, receive))
            await response(scope, receive, send)
        else:
            await others(scope, receive, send)

    return app


def other_routes(gateway: Gateway) -> Starlette:
    """Every route but the operations' own, and the errors for a path or a method that does not exist."""
    by_name = {endpoint.operation.name: endpoint for endpoint in generated()}
    document = cache(lambda: json.dumps(openapi.document([*SHAPED, *by_name.values()], gateway.version)))

    async def unknown(request: Request) -> Response:
        name = request.path_params["operation"][:60]
        raise HTTPException(404, f"There is no operation {name!r}. {suggest(name, by_name)}")

    async def healthz(request: Request) -> Response:
        return _health(gateway.liveness())

    async def readyz(request: Request) -> Response:
        return _health(await gateway.health())

    async def metrics(request: Request) -> Response:
        text, kind = await gateway.metrics()
        return Response(text, media_type=kind)

    async def description(request: Request) -> Response:
        return Response(await asyncio.to_thread(document), media_type="application/json")

    shaped: dict[str, dict[str, Handler]] = {}
    for each in SHAPED:
        shaped.setdefault(each.path, {})[each.method] = partial(answer, gateway, each)
    app = Starlette(
        routes=[
            Route(PREFIX + "{operation}", unknown, methods=["POST"]),
            # /memory/read before /memory/{id}, and /memory/{id}/lineage too, since a name may hold a slash.
            *(
                _route(path, shaped[path])
                for path in sorted(shaped, key=lambda path: ("{" in path, -len(path)))
            ),
            Route(EVENTS_PATH, partial(stream_events, gateway)),
            Route("/api/healthz", healthz),
            Route("/api/readyz", readyz),
            Route("/api/metrics", metrics),
            Route(openapi.PATH, description),
        ],
        exception_handlers={HTTPException: _no_route},
    )
    app.router.redirect_slashes = False
    return app


def _route(path: str, handlers: dict[str, Handler]) -> Route:
    """It takes every method, or GET /memory/write would go on to be a request for the record "write"."""

    async def by_method(request: Request) -> Response:
        if handler := handlers.get(request.method):
            return await handler(request)
        raise HTTPException(405, headers={"Allow": ", ".join(handlers)})

    route = Route(path.replace("}", ":path}"), by_method)
    route.methods = None
    return route


def _health(health: Health) -> Response:
    return Response(health.model_dump_json(), 200 if health.ready else 503, media_type="application/json")


async def _no_route(request: Request, problem: Exception) -> Response:
    assert isinstance(problem, HTTPException)
    message = f"{problem.detail.rstrip('.')}{'' if problem.detail.endswith('?') else '.'} See {openapi.PATH}."
    error = NotFound(message) if problem.status_code == 404 else InvalidInput(message)
    return JSONResponse(failure(error).body, problem.status_code, problem.headers)
