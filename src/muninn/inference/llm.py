"""A language model: an OpenAI-compatible service, or the user's own function."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from muninn.inference.endpoint import Endpoint, TooLong
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.records import Frozen
from muninn.model.settings import LlmSettings

Messages = list[dict[str, str]]
"""Each has a `role` and a `content`."""
LlmFunction = Callable[[Messages], Any]
"""It returns the reply's text, or the JSON object in it as a dict. It may be a coroutine function."""
Llm = Callable[[Messages], str]
"""It raises only `MuninnError`."""


_SEND_LESS = "Lower consolidation.characters_per_call, or give the model a larger context."
_UNFINISHED = {
    "length": f"The LLM ran out of tokens before the end of its reply. {_SEND_LESS}",
    "content_filter": "The LLM's service withheld the reply, by its content filter.",
    "error": "The LLM's service failed in the middle of the reply.",
}


class _Part(Frozen):
    type: str
    text: str = ""


class _Message(Frozen):
    content: str | list[_Part] | None = None
    """Mistral's reasoning models give parts."""
    refusal: str | None = None


class _Choice(Frozen):
    message: _Message
    finish_reason: str | None = None


class _Reply(Frozen):
    choices: list[_Choice] = Field(min_length=1)


def open_llm(settings: LlmSettings, function: LlmFunction | None) -> Llm | None:
    """The function if one is given, else the configured service if there is one."""
    if function is None:
        return partial(_post, Endpoint(settings, "llm"), settings) if settings.model else None
    if not callable(function):
        raise InvalidInput(
            f"llm must be a function of a list of messages, not a {type(function).__name__}. "
            "To use a service, set llm.model in the configuration."
        )
    return partial(_call, function)


def _post(endpoint: Endpoint, settings: LlmSettings, messages: Messages) -> str:
    body: dict[str, Any] = {"model": settings.model, "messages": messages}
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    if settings.json_mode:
        body["response_format"] = {"type": "json_object"}
    try:
        return _text(endpoint.post("/chat/completions", body, _choice))
    except TooLong as error:
        raise InvalidInput(f"{error} {_SEND_LESS}") from None


def _text(choice: _Choice) -> str:
    """A reply that was cut short may hold a draft from the model's thinking, which would pass for its answer."""
    if cause := _UNFINISHED.get(choice.finish_reason or ""):
        raise Unavailable(cause)
    if choice.message.refusal:  # Its words may quote the prompt, and ours are stored.
        raise Unavailable("The LLM declined to answer.")
    if isinstance(content := choice.message.content, list):
        return "".join(part.text for part in content if part.type == "text")
    return content or ""


def _choice(reply: bytes) -> _Choice:
    try:
        return _Reply.model_validate_json(reply).choices[0]
    except ValidationError:
        raise ValueError("it is not a chat completion") from None


def _call(function: LlmFunction, messages: Messages) -> str:
    try:
        reply = function(messages)
        if inspect.iscoroutine(reply):
            import asyncio

            reply = asyncio.run(reply)
        if isinstance(reply, dict):
            reply = json.dumps(reply)
    except Exception as error:
        # Its message may quote the prompt, and ours is stored.
        raise Unavailable(f"The llm function raised {type(error).__name__}.") from error
    if not isinstance(reply, str):
        raise InvalidInput(f"The llm function must return text or a dict, not a {type(reply).__name__}.")
    return reply
