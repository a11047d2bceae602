"""Slack's export: a folder for each channel, a file for each day, and beside them the names of users and channels."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from muninn.importers.files import File, spelt
from muninn.importers.items import Item, Reading, Skipped, Turn
from muninn.importers.json_values import Value, values
from muninn.importers.turns import ATTACHMENT, NOTICE, each_object

_USERS = ("users.json", "org_users.json")
_CHANNELS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_TS = re.compile(r"\d{9,10}\.\d+")
_SAID = (
    None,
    "bot_message",
    "me_message",
    "thread_broadcast",
    "reply_broadcast",
    "file_share",
    "file_comment",
)
"""The subtypes that somebody wrote. The others tell of joins, renames, pins and the like."""
_UNSAID = {
    "tombstone": "a deleted message",
    "message_deleted": "a deleted message",
    "message_changed": "the log of an edit",
}
_MARKUP = re.compile(r"<((?:[@#!]|[a-z]+:)[^<>|]+)(?:\|([^<>]*))?>")


class _Workspace(NamedTuple):
    names: dict[str, str]
    """Of users and channels, by their ids. Direct messages are named after their members."""
    channels: dict[str, str]
    """The ids, by the names of their folders."""


def knows(data: dict[str, Any]) -> bool:
    return data.get("type") == "message" and _TS.fullmatch(str(data.get("ts"))) is not None


def read(file: File, reading: Reading) -> Iterator[Item]:
    folder = file.path.absolute().parent
    if folder.parent not in file.cache:
        file.cache[folder.parent] = _workspace(file)
    name = spelt(folder).rpartition("/")[2]
    workspace: _Workspace = file.cache[folder.parent]
    return each_object(file, partial(_message, workspace.names, workspace.channels.get(name, name)))


def _workspace(day: File) -> _Workspace:
    def listed(files: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        for name in files:
            if file := day.beside(f"../{name}"):
                yield from (each.data for each in values(file) if isinstance(each, Value))

    found = _Workspace({user["id"]: _name_of(user) or user["id"] for user in listed(_USERS)}, {})
    for channel in listed(_CHANNELS):
        id, name = channel["id"], channel.get("name")
        members = (found.names.get(member, member) for member in channel.get("members") or ())
        found.names[id] = f"#{name}" if name and not name.startswith("mpdm-") else ", ".join(members)
        found.channels[name or id] = id
    return found


def _name_of(user: dict[str, Any]) -> str | None:
    both = (user.get("profile") or {}) | {name: value for name, value in user.items() if value}
    return both.get("real_name") or both.get("display_name") or both.get("name")


def _message(
    names: dict[str, str], channel: str, file: File, line: int, message: dict[str, Any]
) -> Iterator[Item]:
    ts, subtype = message["ts"], message.get("subtype")
    if subtype not in _SAID:
        yield Skipped(file.name, line, _UNSAID.get(subtype, NOTICE))
        return
    files = [name for each in message.get("files") or () if (name := each.get("name"))]
    is_app = subtype == "bot_message" or "bot_profile" in message
    # A person's attachments are previews of links, and messages that they share.
    cards = message.get("attachments") or () if is_app or not message.get("text") else ()
    text = "\n".join(filter(None, [message.get("text"), *map(_card, cards)]))
    if not text.strip() and message.get("files"):
        yield Skipped(file.name, line, ATTACHMENT)
        return
    user, thread = message.get("user") or message.get("comment", {}).get("user"), message.get("thread_ts")
    profile = message.get("user_profile") or message.get("bot_profile") or {}
    yield Turn(
        file.name,
        line,
        _plain(text, names),
        session=f"slack:{channel}:{thread}" if thread else f"slack:{channel}",
        id=f"slack:{channel}:{ts}",
        at=ts,
        revised=(message.get("edited") or {}).get("ts") or ts,
        role="assistant" if is_app else None,
        speaker=names.get(user) or message.get("username") or _name_of(profile) or user or "App",
        metadata={"chat": names.get(channel, f"#{channel}"), "thread": thread, "attachments": files},
    )


def _card(card: dict[str, Any]) -> str:
    """An app may put all that it says in these."""
    return "\n".join(filter(None, map(card.get, ("pretext", "title", "text")))) or card.get("fallback") or ""


def _plain(text: str, names: dict[str, str]) -> str:
    """With names for ids, and links as a reader sees them."""

    def shown(found: re.Match[str]) -> str:
        target, label = found.groups()
        if target.startswith("@"):
            return f"@{names.get(target[1:]) or label or target[1:]}"
        if target.startswith("#"):
            return names.get(target[1:]) or f"#{label or target[1:]}"
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        return f"{label} ({target})" if label and not target.rstrip("/").endswith(label) else label or target

    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
