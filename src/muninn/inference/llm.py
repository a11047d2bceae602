"""A language model: an OpenAI-compatible service, or the user's own function."""

import inspect
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from muninn.inference.endpoint import Endpoint, FormatRefused, TooLong
from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.records import Frozen
from muninn.model.settings import LlmSettings
from muninn.text.tokens import estimate_tokens

Messages = list[dict[str, str]]
"""Each has a `role` and a `content`."""
Schema = dict[str, Any]
LlmFunction = Callable[[Messages], Any]
"""It returns the reply's text, or the JSON object in it as a dict. It may be a coroutine function."""

_PATH = "/chat/completions"
_SELF_HOSTED_CONTEXT = 4096
"""Tokens. It is Ollama's default, past which it cuts a prompt without saying so."""
_PROMPT_SHARE = 0.75
"""The share of the model's context that a prompt may fill. The rest is for the reply."""
_UNFINISHED = {
    "content_filter": "The LLM's service withheld the reply, by its content filter.",
    "error": "The LLM's service failed in the middle of the reply.",
}


class TooMuch(Unavailable):
    """The prompt or the reply did not fit the model's context. A smaller prompt may."""


class Llm(NamedTuple):
    ask: Callable[[Messages, Schema], str]
    """Gives the reply's text, which may not follow the schema. It raises only `MuninnError`."""
    context: int | None = None
    """In tokens, if it is known."""

    def has_room_for(self, messages: Messages) -> bool:
        return self.context is None or _estimated(messages) <= _PROMPT_SHARE * self.context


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


class _Usage(Frozen):
    prompt_tokens: int | None = None


class _Reply(Frozen):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def open_llm(settings: LlmSettings, function: LlmFunction | None) -> Llm | None:
    """The function if one is given, else the configured service if there is one."""
    if function is None:
        context = settings.context_tokens or (_SELF_HOSTED_CONTEXT if settings.base_url else None)
        return Llm(_Service(settings).ask, context) if settings.model else None
    if not callable(function):
        raise InvalidInput(
            f"llm must be a function of a list of messages, not a {type(function).__name__}. "
            "To use a service, set llm.model in the configuration."
        )
    return Llm(lambda messages, _: _call(function, messages), settings.context_tokens)


class _Service:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings, "llm")
        self._refused: set[str] = set()
        """The types of `response_format` that the service does not take."""

    def ask(self, messages: Messages, schema: Schema) -> str:
        body: dict[str, Any] = {"model": self._settings.model, "messages": messages}
        if self._settings.temperature is not None:
            body["temperature"] = self._settings.temperature
        try:
            reply = self._post(body, schema)
        except TooLong as error:
            raise TooMuch(str(error)) from None
        if reply.usage and _was_cut(messages, read := reply.usage.prompt_tokens or 0):
            raise TooMuch(f"The LLM's service cut the prompt to {read:,} tokens.")
        return _text(reply.choices[0])

    def _post(self, body: dict[str, Any], schema: Schema) -> _Reply:
        """Ask in the strictest format that the service takes."""
        formats: list[dict[str, Any]] = [
            {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}},
            {"type": "json_object"},
        ]
        for each in formats if self._settings.json_mode else ():
            if each["type"] not in self._refused:
                try:
                    return self._endpoint.post(_PATH, body | {"response_format": each}, _parse)
                except FormatRefused:
                    self._refused.add(each["type"])
        return self._endpoint.post(_PATH, body, _parse)


def _estimated(messages: Messages) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)


def _was_cut(messages: Messages, read: int) -> bool:
    """Whether a service that says it has read so many tokens has dropped some, which are usually the instructions.

    It then reports the size of its context, a round number. A short prompt can have such a length by chance.
    """
    if read < 64:  # Some gateways fill in a count that they do not know.
        return False
    if read % 512 in (0, 511) and (read >= 2047 or read < 0.85 * _estimated(messages)):
        return True
    return read < sum(len(message["content"].split()) for message in messages)


def _text(choice: _Choice) -> str:
    """The reply's text.

    One that was cut short is refused, since a draft in the model's thinking could pass for its answer.
    """
    if choice.finish_reason == "length":
        raise TooMuch("The LLM ran out of tokens before the end of its reply.")
    if cause := _UNFINISHED.get(choice.finish_reason or ""):
        raise Unavailable(cause)
    if choice.message.refusal:  # Its words may quote the prompt, and ours are stored.
        raise Unavailable("The LLM declined to answer.")
    if isinstance(content := choice.message.content, list):
        return "".join(part.text for part in content if part.type == "text")
    return content or ""


def _parse(reply: bytes) -> _Reply:
    try:
        return _Reply.model_validate_json(reply)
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
