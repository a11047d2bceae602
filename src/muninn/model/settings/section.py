"""What the sections of the settings are made of."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, field_validator

Port = Annotated[int, Field(ge=0, le=65535)]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    """A table of `muninn.toml`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """A choice may be in any case, and `true` is not the number 1."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        kinds = (annotation, *get_args(annotation))
        if isinstance(value, bool) and bool not in kinds:
            raise ValueError("true and false are not values of this setting")
        is_choice = any(get_origin(kind) is Literal for kind in kinds)
        return value.lower() if is_choice and isinstance(value, str) else value


def web_address(example: str) -> Callable[[str | None], str | None]:
    def checked(url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not url.isprintable() or " " in url:
            raise ValueError(f"this must be an http or https address, such as {example}")
        if "@" in parts.netloc or parts.query:
            raise ValueError("the address may hold no user, password or query. Put the key in api_key")
        return url

    return checked


def header_key(key: SecretStr | None) -> SecretStr | None:
    text = key.get_secret_value().strip() if key else ""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("a key is one line of ASCII characters")
    return SecretStr(text) if text else None


class EndpointSettings(Section):
    """How to reach an OpenAI-compatible service."""

    base_url: str | None = None
    """The service's address, which usually ends in `/v1`. By default, OpenAI's."""
    api_key: SecretStr | None = Field(default=None, repr=False)
    """The service's key. With no `base_url`, `OPENAI_API_KEY` serves too."""
    timeout: Seconds = 10
    """Seconds of silence from the service that end an attempt."""
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    """Requests to the service after the first that fails."""
    breaker_failures: Count = 5
    """Failed requests in a row that pause all calls to the service."""
    breaker_cooldown: Seconds = 10
    """Seconds between trial calls while they are paused."""

    _is_an_address = field_validator("base_url")(web_address("http://localhost:11434/v1"))
    _fits_a_header = field_validator("api_key")(header_key)
