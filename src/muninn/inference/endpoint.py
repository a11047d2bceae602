"""Calls to an OpenAI-compatible service, with timeouts, retries and a circuit breaker."""

import os
import random
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import inf
from time import sleep, time
from typing import TYPE_CHECKING, Any, TypeVar

from muninn.model.breaker import CircuitBreaker
from muninn.model.caches import PerProcess
from muninn.model.errors import InvalidInput, Unavailable, missing_extra
from muninn.model.settings.section import EndpointSettings

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

T = TypeVar("T")

_OPENAI = "https://api.openai.com/v1"
_FIRST_PAUSE = 0.25
"""Seconds before the first retry.

It doubles with each further one, with jitter, so that clients do not retry in step.
"""
_PASSING_STATUSES = {408, 409, 429}
_PLAIN_HEADERS = {"Accept", "Content-Type", "User-Agent"}
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (large|long|many tokens)|less than \d+ tokens|batch size",
    re.IGNORECASE,
)
"""Recognises a refusal of a long input by its words, since services agree on no status for it.

vLLM and Ollama answer 400, TEI 413 or 422, and llama.cpp 500.
"""
_FORMAT = re.compile(
    r"response[_ ]?(format|schema)|json[_ ](schema|object|mode)|structured output|additionalProperties",
    re.IGNORECASE,
)


class TooLong(InvalidInput):
    """The service is up, but the input was longer than it takes."""


class FormatRefused(InvalidInput):
    """The service is up, but does not take this `response_format`."""


class _Failure(Exception):
    """An attempt failed in a way that the next one may not."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Endpoint:
    """One service. `section` is the table of the settings that describes it, for messages."""

    def __init__(self, settings: EndpointSettings, section: str) -> None:
        self._settings = settings
        self._section = section
        self._breaker = CircuitBreaker(settings.breaker_failures, settings.breaker_cooldown)
        self._address = settings.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        self._name = f"The {section} service at {self._address.rpartition('@')[2].partition('?')[0]}"

    def post(self, path: str, body: Mapping[str, Any], parse: Callable[[bytes], T]) -> T:
        """Send `body`, and return what `parse` makes of the reply. It raises ValueError for a malformed one.

        Raises `InvalidInput` if the service refuses the key, the model or the request, and otherwise
        `Unavailable` if no attempt worked.
        """
        client = self._client()
        for attempt in range(self._settings.retries + 1):
            if not self._breaker.allows():
                break
            try:
                result = self._attempt(client, path, body, parse)
            except _Failure as failure:
                self._breaker.failed(str(failure))
                last = attempt == self._settings.retries or self._breaker.is_open
                if last or failure.retry_after > self._settings.timeout:
                    break
                sleep(max(failure.retry_after, _FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1)))
            else:
                self._breaker.succeeded()
                return result
        paused = f" It is tried once every {self._settings.breaker_cooldown:g} s until it answers."
        raise Unavailable(f"{self._name} {self._breaker.cause}.{paused if self._breaker.is_open else ''}")

    def _attempt(
        self, client: "OpenAI", path: str, body: Mapping[str, Any], parse: Callable[[bytes], T]
    ) -> T:
        import openai

        try:
            reply = client.post(
                path, cast_to=bytes, body=dict(body), options={"headers": self._headers(client)}
            )
        except openai.APITimeoutError:
            raise _Failure(f"did not answer within {self._settings.timeout:g} s") from None
        except openai.APIConnectionError:
            raise _Failure("could not be reached") from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except BaseException:
            # An interrupt can leave the client's own locks held, so the next call gets a new client.
            _clients.discard((self._address, self._settings.timeout))
            raise
        try:
            return parse(reply)
        except InvalidInput:
            raise
        except ValueError as error:
            raise _Failure(f"sent a malformed reply: {error}") from None

    def _headers(self, client: "OpenAI") -> dict[str, Any]:
        from openai import omit

        # The client adds headers from OPENAI_* variables, which are not meant for other services.
        foreign = client.default_headers.keys() - _PLAIN_HEADERS if self._settings.base_url else set()
        key = self._key()
        return dict.fromkeys(foreign, omit) | {"Authorization": f"Bearer {key}" if key else omit}

    def _refusal(self, error: "APIStatusError") -> Exception:
        status, section = error.status_code, self._section
        reason = self._reason(error)
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            # An outage, so that writes go on, but not one that a pause will end.
            return _Failure(f"answered HTTP {status}{reason}: the account is out of credit", inf)
        is_too_long = status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(reason))
        is_format = status in (400, 422, 500, 501) and _FORMAT.search(reason)
        # 501 is how llama.cpp says that it was started for another use, which no retry will change.
        if not (is_too_long or is_format or status == 501) and (status >= 500 or status in _PASSING_STATUSES):
            return _Failure(f"answered HTTP {status}{reason}", _asked_pause(error.response.headers))
        self._breaker.succeeded()
        if status in (401, 403):  # The reason is left out, since it often quotes part of the key.
            return InvalidInput(f"{self._name} refused the key (HTTP {status}). Check {section}.api_key.")
        refused = f"{self._name} refused the request with HTTP {status}{reason}"
        if is_too_long:
            return TooLong(f"{refused}, as too long.")
        if is_format:
            return FormatRefused(f"{refused}.")
        if "temperature" in reason:
            return InvalidInput(f"{refused}. Remove llm.temperature, which reasoning models do not take.")
        return InvalidInput(
            f"{refused}. Check {section}.model and {section}.base_url, which usually ends in /v1."
        )

    def _reason(self, error: "APIStatusError") -> str:
        reason = error.body
        if isinstance(reason, list) and reason:  # Gemini wraps its error in a list.
            reason = reason[0]
        for name in ("error", "message"):
            reason = reason.get(name, reason) if isinstance(reason, dict) else reason
        if not isinstance(reason, str) or not reason:
            return ""
        if key := self._key():
            reason = reason.replace(key, "***")
        return f" ({reason[:200]!r})"

    def _key(self) -> str | None:
        if self._settings.api_key:
            return self._settings.api_key.get_secret_value()
        return None if self._settings.base_url else os.environ.get("OPENAI_API_KEY", "").strip()

    def _client(self) -> "OpenAI":
        if not self._key() and not self._settings.base_url:
            raise InvalidInput(
                f"OpenAI needs a key. Set MUNINN_{self._section.upper()}_API_KEY, "
                f"or {self._section}.base_url for another service."
            )
        return _clients((self._address, self._settings.timeout))


def _asked_pause(headers: Mapping[str, str]) -> float:
    """The seconds that the service asks us to wait. Azure gives milliseconds, and HTTP allows a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) * unit) > 0:
                return seconds
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time(), 0)
    return 0


def _connect(service: tuple[str, float]) -> "OpenAI":
    try:
        from openai import OpenAI
    except ImportError:
        # Not `Unavailable`, which callers take for an outage and wait out.
        raise InvalidInput(str(missing_extra("The provider 'openai'", "openai"))) from None
    base_url, timeout = service
    # Retries are ours: the client's would bypass the breaker, and wait up to a minute when told to.
    return OpenAI(base_url=base_url, api_key="unused", timeout=timeout, max_retries=0)


# A child that wrote to its parent's open connections would read the parent's replies.
_clients = PerProcess(_connect, survives_fork=False)
