"""Memories as text for a prompt: the result and its limits."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from muninn.model.records import Frozen

MAX_TOKENS = 1_000_000
MAX_MESSAGES = 20_000
"""That one call adds to a transcript."""
MAX_HISTORY = 200_000
"""The messages of a chat, which a hook is given whole."""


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


def _as_dict(message: Any) -> Any:
    """A client library's own message object is a pydantic model."""
    return message.model_dump() if hasattr(message, "model_dump") else message


Tokens = Annotated[int, Field(ge=0, le=MAX_TOKENS, strict=True)]
Messages = Annotated[
    list[Annotated[dict[str, Any], BeforeValidator(_as_dict)]], Field(max_length=MAX_HISTORY, fail_fast=True)
]
