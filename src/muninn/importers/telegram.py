"""Telegram Desktop's JSON export, of one chat or of a whole account."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from muninn.importers.files import File
from muninn.importers.items import Item, Reading, Refused, Skipped, Turn
from muninn.importers.json_values import Value, values
from muninn.importers.turns import ATTACHMENT, NOTICE, guarded

_AN_ACCOUNT = re.compile(
    r'"(?:left_)?chats"\s*:\s*\{\s*"(?:about|list)"|"personal_information"\s*:\s*\{\s*"user_id"'
)
_AROUND_CHATS = ("chats", "left_chats", "list")
_MEDIA = frozenset(
    {"photo", "file", "media_type", "location_information", "game_title", "invoice_information"}
)


def knows(data: dict[str, Any]) -> bool:
    has_sender = not data.keys().isdisjoint({"from_id", "actor", "text_entities", "date_unixtime"})
    return (
        data.get("type") in ("message", "service")
        and "text" in data
        and (has_sender or {"id", "date", "from"} <= data.keys())
    )


def is_account(start: str) -> bool:
    """An account's export is one value, which may be far too large to read for a look at it."""
    return _AN_ACCOUNT.search(start) is not None


def read(file: File, reading: Reading) -> Iterator[Item]:
    found = values(file, inside=_AROUND_CHATS)
    for holder, group in groupby(found, lambda each: each.holder if isinstance(each, Value) else None):
        chat = holder.members if holder else {}
        # Telegram names a chat before its messages, but a file that was saved again may not.
        for each in group if "name" in chat or "type" in chat else list(group):
            if isinstance(each, Refused):
                yield each
            elif each.within == "messages" or (isinstance(each.data, dict) and "text" in each.data):
                yield from guarded(file, each.line, _message(file, each.line, each.data, chat))
            else:
                yield Skipped(file.name, each.line, "the account's profile, contacts or settings")


def _message(file: File, line: int, message: dict[str, Any], chat: dict[str, Any]) -> Iterator[Item]:
    text = _text(message)
    if message.get("type") == "service":
        yield Skipped(file.name, line, NOTICE)
    elif not text.strip() and message.keys() & _MEDIA:
        yield Skipped(file.name, line, ATTACHMENT)
    else:
        session = f"telegram:{chat.get('id') or chat.get('name') or file.path.stem}"
        # Before 2022 there were only local times, and a message that was never edited had one in 1970.
        at = message.get("date_unixtime") or message["date"]
        edited = message.get("edited_unixtime") or message.get("edited") or ""
        sender, author = message.get("from") or "Deleted Account", message.get("forwarded_from")
        yield Turn(
            file.name,
            line,
            text,
            session=session,
            id=f"{session}:{message['id']}" if "id" in message else None,
            at=at,
            revised=at if str(edited)[:5] in ("", "0", "1969-", "1970-") else edited,
            role=None,
            speaker=author or sender,
            metadata={
                "chat": chat.get("name"),
                "message_id": message.get("id"),
                "reply_to": message.get("reply_to_message_id"),
                "forwarded_by": author and sender,
            },
        )


def _text(message: dict[str, Any]) -> str:
    """With what a poll, a place or a contact says."""
    given = message.get("text") or ""
    lines = ["".join(map(_piece, given)) if isinstance(given, list) else given]
    if poll := message.get("poll"):
        lines += [poll["question"], *(f"- {answer['text']}" for answer in poll.get("answers", ()))]
    if contact := message.get("contact_information"):
        lines.append(
            " ".join(contact.get(name) or "" for name in ("first_name", "last_name", "phone_number"))
        )
    return "\n".join(filter(None, [*lines, message.get("place_name"), message.get("address")]))


def _piece(piece: str | dict[str, str]) -> str:
    if isinstance(piece, str):
        return piece
    return f"{piece['text']} ({piece['href']})" if piece.get("href") else piece["text"]
