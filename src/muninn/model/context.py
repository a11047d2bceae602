"""Memories as text for a prompt: the result, its limits and its settings."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from muninn.model.records import Frozen
from muninn.model.section import Name, Section

MAX_TOKENS = 1_000_000
MAX_MESSAGES = 20_000


class Context(Frozen):
    """It is false when there is nothing to say, and prints as its text."""

    text: str = ""
    tokens: int = 0
    """Of `text`, by the configured tokenizer."""
    ids: tuple[str, ...] = ()
    """The citation [1] is `ids[0]`. An extracted fact cites its episode, if the caller may see that."""
    degraded: bool = False
    """Whether working memory was asked for and is left out, because Redis is down."""

    def __bool__(self) -> bool:
        return bool(self.text)

    def __str__(self) -> str:
        return self.text


class ContextSettings(Section):
    tokens: Annotated[int, Field(ge=1, le=MAX_TOKENS)] = 2000
    """The budget of a call that gives none."""
    tokenizer: Name | Callable[[str], Any] | None = None
    """A `tokenizer.json`, a model on the Hugging Face hub, or a function such as tiktoken's `encode_ordinary` that
    gives the tokens or their number. By default, an estimate."""

    @field_validator("tokenizer", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return value.__fspath__() if hasattr(value, "__fspath__") else value


def _as_dict(message: Any) -> Any:
    """A client library's own message object is a pydantic model."""
    return message.model_dump() if hasattr(message, "model_dump") else message


Tokens = Annotated[int, Field(ge=0, le=MAX_TOKENS, strict=True)]
Messages = Annotated[
    list[Annotated[dict[str, Any], BeforeValidator(_as_dict)]], Field(max_length=MAX_MESSAGES, fail_fast=True)
]
