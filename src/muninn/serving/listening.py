"""The server's sockets, how uvicorn serves them, and the rule that no key or memory crosses a network in the clear."""

import errno
import socket
import ssl
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import Settings

_BACKLOG = 2048
"""Connections that may wait to be accepted. It is uvicorn's default."""


@dataclass(frozen=True)
class Listeners:
    """They are opened once, before any worker starts."""

    rest: socket.socket
    grpc: socket.socket
    """Bound, but not listening: it keeps the port for the workers' own gRPC sockets."""
    tls: bool

    @property
    def rest_url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{_address(self.rest)}"

    @property
    def grpc_address(self) -> str:
        return _address(self.grpc)

    def close(self) -> None:
        self.rest.close()
        self.grpc.close()


def resolve(settings: Settings) -> tuple[socket.AddressFamily, str]:
    """The address to bind. Raises unless it is safe to."""
    host, security = settings.server.host, settings.security
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InvalidInput(f"server.host: {host!r} is not an address or a name of this machine.") from None
    family, _, _, _, (address, *_) = min(found, key=lambda each: each[0] != socket.AF_INET)
    if security.require_tls and not security.tls_cert and not ip_address(address).is_loopback:
        raise InvalidInput(
            f"Serving on {host} would send keys and memories over the network in the clear. Set "
            "security.tls_cert and security.tls_key; or, if a proxy in front does the TLS, pass "
            "--behind-tls-proxy (security.require_tls = false)."
        )
    return family, str(address)


def check_certificate(settings: Settings) -> None:
    cert, key = settings.security.tls_cert, settings.security.tls_key
    try:
        if cert:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise InvalidInput(
            f"{cert} and {key} are not a certificate and its private key, in PEM and with no passphrase."
        ) from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {cert} or {key}: {error.strerror}.") from None


def listen(settings: Settings) -> Listeners:
    family, address = resolve(settings)
    check_certificate(settings)
    rest = _bind(family, address, settings.server.rest_port, "rest")
    try:
        rest.listen(_BACKLOG)
        # Bound alone first: sharing the port from the start would let two servers split its calls unawares.
        grpc = _bind(family, address, settings.server.grpc_port, "grpc")
    except BaseException:
        rest.close()
        raise
    if hasattr(socket, "SO_REUSEPORT"):
        grpc.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    else:
        grpc.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return Listeners(rest, grpc, settings.security.tls_cert is not None)


def _bind(family: socket.AddressFamily, address: str, port: int, name: str) -> socket.socket:
    bound = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if port:  # so that a restart need not wait for the old connections to be forgotten
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((address, port))
    except OSError as error:
        bound.close()
        fix = f" Stop what uses it, or pass --{name}-port." if error.errno == errno.EADDRINUSE else ""
        raise Unavailable(f"Cannot listen on {address}, port {port}: {error.strerror}.{fix}") from None
    return bound


def _address(bound: socket.socket) -> str:
    name: Any = bound.getsockname()
    return f"[{name[0]}]:{name[1]}" if ":" in name[0] else f"{name[0]}:{name[1]}"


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
