"""The turns of a chat, from messages as OpenAI's, Anthropic's, Gemini's and LangChain's clients have them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from muninn.model.errors import InvalidInput, suggest
from muninn.model.inputs import MAX_CONTENT_BYTES, MAX_NAME_CHARACTERS
from muninn.model.records import MessageRole
from muninn.text.channels.outbound import CLOSING, OPENING
from muninn.text.quoting import FENCE, one_line

_ROLES: dict[str, MessageRole] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_TEXT_PARTS = ("text", "input_text", "output_text")
_SIGNATURE = r"\s*".join(map(re.escape, OPENING.split()))
_OUR_BLOCK = re.compile(rf"{_SIGNATURE}.*?(?:{CLOSING}|\Z)|\A\s*<{FENCE}>.*?{CLOSING}", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST = MAX_CONTENT_BYTES // 8
"""In characters, with room for masks. A longer message is stored in parts."""
_CLIENTS_TAGS = (
    # Claude Code
    "system-reminder task-notification local-command-caveat local-command-stdout local-command-stderr command-name"
    " command-message command-args bash-input bash-stdout bash-stderr ide_selection ide_opened_file ide_diagnostics"
    " user-prompt-submit-hook session-start-hook teammate-message"
    # Codex
    " environment_context user_instructions skills_instructions hook_prompt turn_aborted subagent_notification"
    " user_shell_command"
    # Gemini CLI
    " session_context hook_context state_snapshot"
)
_OPENING = re.compile(
    rf"<(?P<tag>{'|'.join(_CLIENTS_TAGS.split())})(?:\s[^<>]{{0,500}})?>"
    r"|(?P<files>--- Content from referenced files ---)"
    r"|(?P<rules>^# AGENTS\.md instructions\b)"
    r"|^\[Request interrupted by user[^\]\n]{0,40}\]$",
    re.MULTILINE,
)
_CLOSINGS = {"files": "--- End of content ---", "rules": "</INSTRUCTIONS>", None: ""}
_PRIVATE = re.compile(r"<\s{0,9}(/?)\s{0,9}private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


class Turn(NamedTuple):
    role: MessageRole
    text: str
    name: str | None = None
    """Of the speaker, or of the tool."""


def read_turns(messages: Sequence[Mapping[str, Any]]) -> list[Turn]:
    """What was said, without system prompts, our own blocks, calls of tools, other media and what is `unsaid`."""
    turns: list[Turn] = []
    tools: dict[str, object] = {}
    for position, message in enumerate(messages):
        try:
            turns += read_message(message, tools)
        except InvalidInput as error:
            raise InvalidInput(f"messages[{position}] {error}") from None
    return turns


def read_message(message: Mapping[str, Any], tools: dict[str, object]) -> list[Turn]:
    """The turns of one message. `tools` gathers the names of the tools that its chat has called."""
    turns: list[Turn] = []
    message = in_usual_shape(message)
    tools.update(_tools_called(message))
    for role, text, name in _said(message, tools):
        label = one_line(name)[:MAX_NAME_CHARACTERS] if isinstance(name, str) else ""
        turns += [Turn(role, part, label or None) for part in storable_parts(without_unsaid(text))]
    return turns


def in_usual_shape(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """One of Gemini's or a dump of LangChain's, as a message with `role` and `content`. Any other, as it is."""
    if "content" in message:
        is_chunk = str(message.get("type")).endswith("MessageChunk")
        return in_usual_shape({"type": message["type"], "data": message}) if is_chunk else message
    if isinstance(parts := message.get("parts"), list | tuple) and ("role" in message or len(message) == 1):
        others = {name: value for name, value in message.items() if name != "parts"}
        return others | {"role": message.get("role") or "user", "content": [*map(_from_gemini, parts)]}
    # `messages_to_dict` puts the fields in `data`, and `dumpd` in `kwargs`, with the class last in `id`.
    fields, path = message.get("kwargs" if "lc" in message else "data"), message.get("id")
    if not (isinstance(fields, Mapping) and "content" in fields):
        return message
    kind = path[-1] if isinstance(path, list) and path else message.get("type")
    role = fields.get("role") or str(kind).removesuffix("Chunk").removesuffix("Message").lower()
    return {**fields, "role": role}


def _from_gemini(part: object) -> object:
    if not isinstance(part, Mapping):
        return part
    if isinstance(result := part.get("functionResponse") or part.get("function_response"), Mapping):
        said = json.dumps(result.get("response"), ensure_ascii=False, default=str)
        return {"type": "tool_result", "name": result.get("name"), "content": said}
    return None if part.get("thought") else part


def storable_parts(text: str) -> list[str]:
    """What a message says besides our own blocks, in parts that each fit a record."""
    clean = whole_characters(_OUR_BLOCK.sub("", text)).strip()
    parts = (clean[start : start + _LONGEST] for start in range(0, len(clean), _LONGEST))
    return [part for part in parts if not part.isspace()]


def whole_characters(text: str) -> str:
    """With the replacement character for each half of a surrogate pair."""
    return _SURROGATE.sub("\ufffd", text)


def _said(
    message: Mapping[str, Any], tools: Mapping[str, object]
) -> Iterator[tuple[MessageRole, str, object]]:
    if "role" not in message and isinstance(kind := message.get("type"), str):
        if kind.endswith("_output"):  # An item of the Responses API.
            yield "tool", _text_of(message.get("output")), tools.get(str(message.get("call_id")))
        if kind not in _ROLES:
            return
    given = message.get("role", message.get("type"))
    if (role := _ROLES.get(str(given).strip().lower())) is None:
        fault = "no role" if given is None else f"the unknown role {str(given)[:40]!r}"
        raise InvalidInput(f"has {fault}. {suggest(str(given), _ROLES)}")
    if role == "system":
        return
    content = message.get("content")
    for part in _parts(content, "tool_result"):
        yield (
            "tool",
            _text_of(part.get("content")),
            part.get("name") or tools.get(str(part.get("tool_use_id"))),
        )
    yield role, _text_of(content), message.get("name") or tools.get(str(message.get("tool_call_id")))


def _text_of(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        raise InvalidInput(
            f"has content that is a {type(content).__name__}. Give text, a list of parts or None."
        )
    texts = [
        part.get("text") if isinstance(part, Mapping) and part.get("type", "text") in _TEXT_PARTS else part
        for part in content
    ]
    return "\n".join(_OUR_BLOCK.sub("", text) for text in texts if isinstance(text, str))


def _parts(content: object, type: str) -> list[Mapping[str, Any]]:
    parts = content if isinstance(content, list | tuple) else ()
    return [part for part in parts if isinstance(part, Mapping) and part.get("type") == type]


def _tools_called(message: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """The name of the tool, by the id of each call."""
    for call in _parts(message.get("tool_calls"), "function"):
        if isinstance(function := call.get("function"), Mapping):
            yield str(call.get("id")), function.get("name")
    calls = [*_parts(message.get("tool_calls"), "tool_call"), *_parts(message.get("content"), "tool_use")]
    for call in (*calls, *_parts([message], "function_call")):
        yield str(call.get("call_id") or call.get("id")), call.get("name")


def without_unsaid(text: str) -> str:
    # In this order, since a file that the client quotes may have an opening `<private>` of its own.
    return _without_private(_without_clients_text(text))


def _without_clients_text(text: str) -> str:
    """A tag that is never closed stays, since the user may be asking about it."""
    kept, reached, unclosed = [], 0, set[str]()
    for opening in _OPENING.finditer(text):
        closing = f"</{opening['tag']}>" if opening["tag"] else _CLOSINGS[opening.lastgroup]
        if opening.start() < reached or closing in unclosed:
            continue
        if (end := text.find(closing, opening.end())) < 0:
            unclosed.add(closing)
        else:
            kept.append(text[reached : opening.start()])
            reached = end + len(closing)
    return "".join([*kept, text[reached:]])


def _without_private(text: str) -> str:
    """A tag that is never closed hides all the rest."""
    kept, reached, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[reached : tag.start()])
        depth, reached = max(depth - 1, 0) if tag[1] else depth + 1, tag.end()
    return "".join([*kept, "" if depth else text[reached:]])
