"""Running operations on a Muninn server."""

import ipaddress
import json
import os
import random
import secrets
import ssl
import threading
import time
import weakref
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property, lru_cache
from typing import Any

import httpx2
from pydantic import ValidationError

from muninn.api.wire import PREFIX, error_from, form_of
from muninn.model.access import Caller
from muninn.model.errors import InvalidInput, MuninnError, RateLimited, Unavailable
from muninn.model.settings import ClientSettings
from muninn.operations.declaration import Operation
from muninn.operations.people import identity
from muninn.operations.repeated_requests import KEPT_FOR
from muninn.text.contacts import parse_identifier

_CONNECT_TIMEOUT = 10
"""Seconds. A server that takes longer to accept a connection is down, however long a call may take."""
_FIRST_PAUSE = 0.1
"""Seconds before the first retry. It doubles each time, so a short fault costs little and a restart is outlasted."""
_LONGEST_PAUSE = 5
"""Seconds. It bounds how late a client notices that the server is back."""
_RETRY_WITHIN = KEPT_FOR.total_seconds() / 2
"""A later attempt might arrive after the server has stopped recognising it."""
_THREADS = 32
"""The awaited calls that may be under way at once. They only wait for the network, so it exceeds the cores."""
_PASSING = (408, 500, 502, 503, 504)
"""The statuses that a proxy may answer while the server behind it restarts, and that are worth a retry."""


class RemoteTransport:
    """Sends each operation to a server over HTTP. It connects at the first call."""

    default_name = ""
    """It is not sent, so the server takes the key's."""
    poll_pause = 0.25

    def __init__(self, url: str, api_key: str | None, settings: ClientSettings) -> None:
        address = _checked_address(url, settings)
        self._base = str(address).rstrip("/")
        self._settings = settings
        self._headers = {
            "Authorization": f"Bearer {_checked_key(api_key)}",
            "Content-Type": "application/json",
            "User-Agent": "muninn",
        }
        self._timeout = httpx2.Timeout(settings.timeout, connect=min(settings.timeout, _CONNECT_TIMEOUT))
        self._options: dict[str, Any] = {
            "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=_THREADS),
            "verify": _trusted(settings) if settings.ca_file else True,
            "follow_redirects": False,
            # A proxy named in the environment would take the key off this machine.
            "trust_env": not _is_loopback(address.host),
        }
        self._clients: dict[int, httpx2.Client] = {}
        self._opening = threading.Lock()
        self._with_region: set[str] = set()
        self._finalizer = weakref.finalize(self, _close, self._clients)

    def run(self, operation: Operation[..., Any], caller: Caller, args: Any, kwargs: Any) -> Any:
        form = form_of(operation.arguments)
        named = [("tenant", caller.tenant), ("agent", caller.agent), ("project", caller.project)]
        named += [caller.person] if caller.person else []
        request = form.encode(args, kwargs, {name: value for name, value in named if value})
        headers = {} if operation.role == "reader" else {"Idempotency-Key": secrets.token_urlsafe(18)}
        reply = self._persist(_url(self._base, operation.name), request, headers)
        try:
            return form.result.validate_json(reply)
        except ValidationError:
            raise Unavailable(
                f"The reply of {self._base} to {operation.name} cannot be read. Check that it is a Muninn server, "
                "of the same version as this package."
            ) from None

    def admit(self, caller: Caller) -> None:
        """Only the server knows a tenant's region. It is asked about national numbers until it has read one."""
        if caller.person is None:
            return
        try:
            parse_identifier(*caller.person, None)
        except InvalidInput:
            if caller.person[0] not in ("phone", "whatsapp"):
                raise
            if caller.tenant not in self._with_region:
                self.run(identity.resolve, caller, (), {})
                self._with_region.add(caller.tenant)

    @cached_property
    def threads(self) -> Executor:
        return ThreadPoolExecutor(_THREADS, thread_name_prefix="muninn")

    def close(self) -> None:
        self._finalizer()

    def _persist(self, url: httpx2.URL, body: bytes, headers: dict[str, str]) -> bytes:
        """Send a request, and retry it. Every attempt has the same headers, by which the server recognises a repeat."""
        deadline, attempts, may_have_arrived = time.monotonic() + _RETRY_WITHIN, 0, False
        # Not through `Client.post`, which takes a fifth of the call's time to merge defaults and cookies.
        options = {"timeout": self._timeout.as_dict()}
        request = httpx2.Request(
            "POST", url, content=body, headers=self._headers | headers, extensions=options
        )
        while True:
            wait = 0.0
            try:
                response = self._client().send(request)
            except httpx2.RequestError as cause:
                error: MuninnError = Unavailable(f"Cannot reach {self._base}: {_reason(cause)}.")
                may_have_arrived |= not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            except BaseException:
                # An interrupt can leave the client's own locks held, so the next call gets a new client.
                self._clients.pop(os.getpid(), None)
                raise
            else:
                if response.status_code == 200:
                    return response.content
                error, wait = self._error(response), _retry_after(response)
                # A refusal for the rate would say that nothing was written, which is not known after a lost reply.
                if isinstance(error, RateLimited) and may_have_arrived and headers:
                    error = Unavailable(str(error))
                elif not (isinstance(error, Unavailable) and response.status_code in _PASSING):
                    raise error
                may_have_arrived = True
            wait = min(_LONGEST_PAUSE, max(wait, _FIRST_PAUSE * 2**attempts * random.uniform(1, 2)))
            attempts += 1
            if attempts > self._settings.retries or time.monotonic() + wait > deadline:
                if may_have_arrived and headers:
                    raise Unavailable(f"{error} The change may have been made, though at most once.")
                raise error
            time.sleep(wait)

    def _error(self, response: httpx2.Response) -> MuninnError:
        status = response.status_code
        if 300 <= status < 400:
            return InvalidInput(
                f"{self._base} redirects to {response.headers.get('location', '')[:200]!r}. The API key does not "
                "follow a redirect: give the server's own address."
            )
        try:
            return error_from(json.loads(response.content)["error"])
        except (ValueError, KeyError, TypeError):
            said = f"{self._base} answered with HTTP status {status}, and not as a Muninn server does."
        if status == 429:
            return RateLimited(said, _retry_after(response))
        if status == 413:
            return InvalidInput(f"{said} The request is too large for a proxy on the way. Split it.")
        return Unavailable(f"{said} Check the address, and any proxy on the way.")

    def _client(self) -> httpx2.Client:
        """Return this process's HTTP client. A forked child makes its own, and leaves its parent's sockets alone."""
        if not self._finalizer.alive:
            raise Unavailable("This memory is closed. Open it again.")
        process = os.getpid()
        if (client := self._clients.get(process)) is None:
            with self._opening:
                client = self._clients[process] = self._clients.get(process) or httpx2.Client(**self._options)
        return client


@lru_cache(maxsize=1024)
def _url(base: str, operation: str) -> httpx2.URL:
    return httpx2.URL(base + PREFIX + operation)


def _close(clients: dict[int, httpx2.Client]) -> None:
    if client := clients.pop(os.getpid(), None):
        client.close()


def _checked_address(url: str, settings: ClientSettings) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError):
        raise InvalidInput("Cannot read the server's address. Write https://host:port.") from None
    if not address.host or not 0 < (address.port or 1) < 1 << 16:
        raise InvalidInput("The server's address needs a host, and any port up to 65535: https://host:port.")
    if address.userinfo or address.query or address.fragment:
        raise InvalidInput(
            "The server's address may hold no user, password or query. Give the key as api_key."
        )
    if address.scheme == "http" and not (settings.allow_plain_http or _is_loopback(address.host)):
        raise InvalidInput(
            f"http:// would send the API key to {address.host} unencrypted. Use https://, or on a network that "
            "you trust set client.allow_plain_http (MUNINN_CLIENT_ALLOW_PLAIN_HTTP=true)."
        )
    return address


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _checked_key(api_key: object) -> str:
    if api_key is None:
        raise InvalidInput(
            "A server needs a key. Give api_key, or set MUNINN_API_KEY or MUNINN_API_KEY_FILE. "
            "`muninn keys create` makes one."
        )
    if not (isinstance(api_key, str) and (key := api_key.strip()) and key.isascii() and key.isprintable()):
        raise InvalidInput("api_key must be one line of ASCII characters.")
    return key


def _trusted(settings: ClientSettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InvalidInput(
            f"client.ca_file: cannot read certificates from {settings.ca_file}: {error}"
        ) from None


def _reason(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__


def _retry_after(response: httpx2.Response) -> float:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if seconds.isascii() and seconds.isdigit() else 0.0
