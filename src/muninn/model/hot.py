"""The settings of the hot tier."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from muninn.model.section import Name, Seconds, Section


class RedisSettings(Section):
    url: Name | None = Field(default=None, repr=False)
    """Without it, the database is the hot tier. Options after a `?` are redis-py's, such as `ssl_ca_certs`."""
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] = "muninn"
    """The start of each key and channel."""
    timeout: Seconds = 0.5
    """Seconds for a connection, and for each reply."""

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url)
            by_network = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
            usable = (parts.scheme == "unix" and parts.path) or (
                by_network and not parts.path.strip("/0123456789")
            )
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(
                "this must be redis://HOST:PORT/NUMBER, the same with rediss:// for TLS, or unix://PATH"
            )
        return url
