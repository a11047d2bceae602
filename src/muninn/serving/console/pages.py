"""Serving the console's files. They hold no data, so they need no key."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

PATH = "/console/"

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
# Not from `mimetypes`, which on Windows may call a script plain text, and a browser then refuses it.
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


class _File(NamedTuple):
    content: bytes
    type: str
    etag: str


def with_console(other: ASGIApp) -> ASGIApp:
    """The console at `PATH`, a way to it from the root, and `other` for the rest."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        is_ours = (path.startswith(PATH) or path in ("/", PATH[:-1])) and scope["method"] in ("GET", "HEAD")
        await (_reply(scope) if is_ours else other)(scope, receive, send)

    return app


def _reply(scope: Scope) -> Response:
    if not scope["path"].startswith(PATH):
        return RedirectResponse(PATH[1:], headers=_HEADERS)  # relative, for a proxy that adds a prefix
    if not (file := _files().get(scope["path"].removeprefix(PATH) or "index.html")):
        return PlainTextResponse("The console has no such file.", 404, _HEADERS)
    headers = _HEADERS | {"etag": file.etag}
    if Headers(scope=scope).get("if-none-match") == file.etag:
        return Response(None, 304, headers)
    return Response(file.content, headers=headers, media_type=file.type)


@cache
def _files() -> dict[str, _File]:
    """Read once, so that no request's path reaches the file system."""
    return dict(_read(files("muninn.serving.console") / "static", ""))


def _read(folder: Traversable, prefix: str) -> Iterator[tuple[str, _File]]:
    for each in folder.iterdir():
        if each.is_dir():
            yield from _read(each, f"{prefix}{each.name}/")
        elif type := _TYPES.get(each.name.rpartition(".")[2]):
            content = each.read_bytes()
            yield prefix + each.name, _File(content, type, f'"{sha256(content).hexdigest()[:24]}"')
