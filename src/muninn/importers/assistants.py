"""The histories that ChatGPT and Claude export: conversations, each a tree of messages.

Editing a question or asking for another answer starts a branch. Only the branch that the user kept is read.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from muninn.importers.files import File
from muninn.importers.items import Item, Reading, Skipped, Turn
from muninn.importers.turns import ATTACHMENT, each_object
from muninn.model.errors import InvalidInput

Object = dict[str, Any]

_REASONING = "a model's reasoning"
_TOOL_CALL, _TOOL_OUTPUT = "a call of a tool", "a tool's output"
_CHATGPT_UNSAID = {
    "user_editable_context": "custom instructions",
    "model_editable_context": "the model's own notes",
    "thoughts": _REASONING,
    "reasoning_recap": _REASONING,
}
_CLAUDE_SAID = ("text", "voice_note")
_CLAUDE_UNSAID = {"thinking": _REASONING, "tool_use": _TOOL_CALL, "tool_result": _TOOL_OUTPUT}
_CLAUDE_ROLES: dict[str, Any] = {
    "human": "user",
    "user": "user",
    "assistant": "assistant",
    "system": "system",
}
_WIDGET = re.compile(
    " ?\ue200([^\ue200-\ue202]*)\ue202?([^\ue200\ue201]*)\ue201|【[^【】†]*†[^【】]*】|[\ue203-\ue206]"
)
"""What ChatGPT's page draws as a citation, a carousel or a linked name."""


def is_chatgpt(data: Object) -> bool:
    nodes = data.get("mapping")
    return isinstance(nodes, dict) and (
        "current_node" in data or any(isinstance(node, dict) and "message" in node for node in nodes.values())
    )


def is_claude(data: Object) -> bool:
    return isinstance(data.get("chat_messages"), list)


def read_chatgpt(file: File, reading: Reading) -> Iterator[Item]:
    return each_object(file, _chatgpt)


def read_claude(file: File, reading: Reading) -> Iterator[Item]:
    return each_object(file, _claude)


def _branch(parents: Mapping[str, str | None], last: str | None, written: Callable[[str], Any]) -> list[str]:
    """The ids from the first message to the last. If that is not known, the newest branch is taken."""
    if last not in parents:
        answered = set(parents.values())
        last = max((id for id in reversed([*parents]) if id not in answered), key=written, default=None)
    kept: dict[str, None] = {}
    while last is not None and last in parents and last not in kept:
        kept[last] = None
        last = parents[last]
    return [*reversed(kept)]


def _left_out(file: File, line: int, count: int, kept: int) -> Iterator[Skipped]:
    if not count:
        yield Skipped(file.name, line, "an empty conversation")
    elif kept < count:
        yield Skipped(file.name, line, "a message on a branch that was not kept", count - kept)


def _chatgpt(file: File, line: int, chat: Object) -> Iterator[Item]:
    nodes = chat["mapping"]
    messages = {id: node["message"] for id, node in nodes.items() if node.get("message")}
    parents = {id: node.get("parent") for id, node in nodes.items()}
    branch = _branch(
        parents, chat.get("current_node"), lambda id: messages.get(id, {}).get("create_time") or 0
    )
    kept = [id for id in branch if id in messages]
    yield from _left_out(file, line, len(messages), len(kept))
    session = f"chatgpt:{chat.get('conversation_id') or chat.get('id') or chat['create_time']}"
    at = 0
    for id in kept:
        message = messages[id]
        if what := _unsaid_in_chatgpt(message):
            yield Skipped(file.name, line, what)
            continue
        # Some messages have no time, and a reply's may be a little before its question's.
        at = max(at, message.get("create_time") or at or chat.get("create_time") or 0)
        content = message.get("content") or {}
        parts = content.get("parts") or [content.get("text") or ""]
        texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
        files = [each.get("name") for each in (message.get("metadata") or {}).get("attachments") or ()]
        if not (text := "\n".join(filter(None, texts))).strip() and (files or None in texts):
            yield Skipped(file.name, line, ATTACHMENT)
            continue
        role = message["author"]["role"]
        yield Turn(
            file.name,
            line,
            _WIDGET.sub(_shown, text) if role == "assistant" else text,
            session=session,
            id=f"{session}:{id}",
            at=at,
            role=role,
            metadata={"title": chat.get("title"), "attachments": files},
        )


def _unsaid_in_chatgpt(message: Object) -> str | None:
    """What it is, if the page did not show it as something that the user or the assistant said."""
    role, kind = message["author"]["role"], (message.get("content") or {}).get("content_type")
    if kind in _CHATGPT_UNSAID:
        return _CHATGPT_UNSAID[kind]
    if role not in ("user", "assistant"):
        return "a system prompt" if role == "system" else _TOOL_OUTPUT
    if message.get("recipient") not in (None, "all"):
        return _TOOL_CALL
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    return "a hidden message" if is_hidden else None


def _shown(widget: re.Match[str]) -> str:
    """A linked name is part of its sentence, and is given as ["city", "Lisbon", ...]."""
    space = " " * widget[0].startswith(" ")
    with suppress(ValueError, LookupError, TypeError):
        if (widget[1] or "").endswith("entity"):
            return space + str(json.loads(widget[2])[1])
    return space + widget[2].partition("\ue202")[0] if widget[1] in ("url", "video") else ""


def _claude(file: File, line: int, chat: Object) -> Iterator[Item]:
    messages = {each.get("uuid") or str(place): each for place, each in enumerate(chat["chat_messages"])}
    # Older exports do not say what a message answers, or give all the same parent.
    before = dict(zip(messages, [None, *messages], strict=False))
    parents = {id: each.get("parent_message_uuid") or before[id] for id, each in messages.items()}
    parents = before if messages.keys().isdisjoint(parents.values()) else parents
    kept = _branch(
        parents, chat.get("current_leaf_message_uuid"), lambda id: messages[id].get("created_at") or ""
    )
    yield from _left_out(file, line, len(messages), len(kept))
    session = f"claude:{chat.get('uuid') or chat['created_at']}"
    for id in kept:
        message = messages[id]
        if message["sender"] not in _CLAUDE_ROLES:
            raise InvalidInput(f"A message has the unknown sender {str(message['sender'])[:40]!r}.")
        # Its `text` has the reasoning too, and a notice for each use of a tool.
        blocks = message.get("content") or ()
        said = [each.get("text") or "" for each in blocks if each.get("type") in _CLAUDE_SAID]
        others = [each.get("type") for each in blocks if each.get("type") not in _CLAUDE_SAID]
        unsaid = [_CLAUDE_UNSAID.get(kind, "a part of a message that is not text") for kind in others]
        text = "\n\n".join(said) if said or _CLAUDE_UNSAID.keys() & others else message.get("text") or ""
        attached = [*(message.get("attachments") or ()), *(message.get("files") or ())]
        unsaid += ["the text of an attached file" for each in attached if each.get("extracted_content")]
        yield from (Skipped(file.name, line, what) for what in unsaid)
        if text.strip() or not (unsaid or attached):
            files = [*dict.fromkeys(name for each in attached if (name := each.get("file_name")))]
            yield Turn(
                file.name,
                line,
                text,
                session=session,
                id=f"{session}:{id}",
                at=message.get("created_at") or chat.get("created_at"),
                role=_CLAUDE_ROLES[message["sender"]],
                metadata={"title": chat.get("name"), "attachments": files},
            )
        elif not unsaid:
            yield Skipped(file.name, line, ATTACHMENT)
