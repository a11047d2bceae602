"""The webhooks of WhatsApp's Cloud API, whole or any part of one, down to a single message."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC
from typing import Any

from muninn.model.errors import InvalidInput
from muninn.model.people import Skipped
from muninn.text.channels.messages import Message, as_json, described, forwarded, place, sent_at

Fields = Mapping[str, Any]

_LISTS = ("entry", "changes", "messages", "message_echoes", "statuses", "history")
_ABOUT_THE_MESSAGES = ("contacts", "metadata", "messaging_product")
_MEDIA = ("image", "video", "audio", "document", "sticker")
_PLACEHOLDERS = ("unsupported", "unknown", "errors", "media_placeholder")
"""The message itself may follow under the same id."""
_KEPT = ("id", "type", "from", "from_user_id", "to", "group_id", "context", "referral", "errors")


def is_whatsapp(item: Fields) -> bool:
    return (
        any(isinstance(item.get(name), list) for name in _LISTS)
        or "messaging_product" in item
        or {"field", "value"} <= item.keys()
        or _is_message(item)
        or _is_status(item)
    )


def _is_message(item: Fields) -> bool:
    kind = item.get("type")
    return isinstance(kind, str) and (
        isinstance(item.get(kind), Mapping | list) or str(item.get("id")).startswith("wamid.")
    )


def _is_status(item: Fields) -> bool:
    return "status" in item and ("recipient_id" in item or "recipient_user_id" in item)


def read_whatsapp(where: str, item: Fields) -> Iterator[Message | Skipped]:
    """A webhook has entries, which have changes, each of which has a value with the messages and events."""
    if item.get("object", "whatsapp_business_account") != "whatsapp_business_account":
        raise InvalidInput(f"{where}: this is a webhook of another of Meta's products, and not of WhatsApp.")
    if _is_message(item):
        yield _message(where, item, {}, is_business="to" in item and "from" not in item)
    elif _is_status(item):
        yield _status(where, item)
    elif "entry" in item or "changes" in item:
        for at, part in _each(where, item, "entry" if "entry" in item else "changes"):
            yield from read_whatsapp(at, part)
    elif "field" in item:
        found = list(_value(f"{where}.value", _object(item.get("value"))))
        yield from found or [Skipped(item=where, reason=f"It is a notice of {_label(item['field'])}.")]
    else:
        yield from _value(where, item)


def _value(where: str, value: Fields) -> Iterator[Message | Skipped]:
    names = {
        str(contact.get(key)): _object(contact.get("profile")).get("name")
        for _, contact in _each(where, value, "contacts")
        for key in ("wa_id", "user_id")
    }
    for name in value:
        if name in ("messages", "message_echoes"):
            for at, message in _each(where, value, name):
                yield _message(at, message, names, is_business=name == "message_echoes")
        elif name == "statuses":
            yield from (_status(at, status) for at, status in _each(where, value, name))
        elif name == "history":
            yield from _history(where, value)
        elif name not in _ABOUT_THE_MESSAGES and isinstance(value[name], list):
            reason = f"It is a notice of {_label(name)}."
            yield from (
                Skipped(item=f"{where}.{name[:60]}[{n}]", reason=reason) for n in range(len(value[name]))
            )


def _history(where: str, value: Fields) -> Iterator[Message | Skipped]:
    """The chats that a business had in WhatsApp's app. A thread's id is the customer's number."""
    for chunk_at, chunk in _each(where, value, "history"):
        if not chunk.get("threads"):
            yield Skipped(item=chunk_at, reason="It has no chats. The business may not have shared them.")
        for thread_at, thread in _each(chunk_at, chunk, "threads"):
            for at, message in _each(thread_at, thread, "messages"):
                is_business = message.get("from") != thread.get("id")
                sent = {**message, "to": thread.get("id")} if is_business else message
                yield _message(at, sent, {}, is_business=is_business)


def _status(where: str, status: Fields) -> Skipped:
    return Skipped(item=where, reason=f"It is the status of a sent message ({_label(status.get('status'))}).")


def _message(where: str, item: Fields, names: Fields, *, is_business: bool) -> Message | Skipped:
    kind = str(item.get("type", "text"))
    body = _object(item.get(kind))
    shown = _object(body.get("message")) if kind == "edit" else item
    if not (content := _content(where, shown)).strip():
        taken_back = kind == "reaction"
        return Skipped(item=where, reason="It takes back a reaction." if taken_back else "It has no text.")
    context = _object(item.get("context"))
    if context.get("forwarded") or context.get("frequently_forwarded"):
        content = forwarded(content)
    side = "to" if is_business else "from"
    party = item.get(side) or item.get(f"{side}_user_id")
    metadata = {name: item[name] for name in _KEPT if item.get(name)}
    if kind in _MEDIA:
        metadata[kind] = {name: value for name, value in body.items() if name != "caption"}
    # Customers choose their own names. As a speaker's, "Support" would pass for the desk.
    if not is_business and (name := names.get(str(party))):
        metadata["profile_name"] = name
    message = Message(
        content,
        role="system" if kind == "system" else "assistant" if is_business else "user",
        at=sent_at(f"{where}.timestamp", item.get("timestamp"), UTC),
        metadata=metadata,
        sender=None if is_business or not party else str(party),
        channel="whatsapp",
        party=party and str(party),
        revises=(original := body.get("original_message_id")) and str(original),
    )
    suffix = f"/{kind}" if kind in _PLACEHOLDERS else ""
    return replace(message, id=f"{item['id']}{suffix}") if item.get("id") else message


def _content(where: str, item: Fields) -> str:
    """What the message says, with a note in brackets for what is not text. A new type is at least named."""
    kind = str(item.get("type", "text"))
    body = _object(item.get(kind))
    match kind:
        case "text" | "system":
            return _text(body, "body")
        case "button":
            return _text(body, "text") or _text(body, "payload")
        case "interactive":
            return _reply(where, body)
        case "reaction":
            return _text(body, "emoji") and described("reaction", body["emoji"])
        case "revoke":
            return described("deleted a message")
        case "location":
            return place(*(body.get(name) for name in ("name", "address", "latitude", "longitude")))
        case "contacts":
            return "\n".join(_contact(at, card) for at, card in _each(where, item, kind))
        case "order":
            lines = (
                f"{each.get('quantity', 1)} x {each.get('product_retailer_id')}"
                for _, each in _each(f"{where}.order", body, "product_items")
            )
            return described("order", *lines, words=_text(body, "text"))
        case "audio" if body.get("voice"):
            return described("voice note", words=_text(body, "caption"))
        case _ if kind in _PLACEHOLDERS:
            return described("a message that WhatsApp did not pass on", body.get("type"))
        case _:
            return described(
                _label(kind), body.get("filename") or body.get("name"), words=_text(body, "caption")
            )


def _reply(where: str, interactive: Fields) -> str:
    """What the customer chose or filled in, or the words of the business's own list or buttons."""
    kind = str(interactive.get("type", "interactive"))
    answer = _object(interactive.get(kind))
    chosen = ": ".join(filter(None, (_text(answer, "title"), _text(answer, "description"))))
    if words := chosen or _text(_object(interactive.get("body")), "text"):
        return words
    if form := _text(answer, "response_json"):
        return described("form", words=form)
    return described(_label(kind), words=as_json(where, answer) if answer else "")


def _contact(where: str, card: Fields) -> str:
    phones = (each.get("phone") for _, each in _each(where, card, "phones"))
    emails = (each.get("email") for _, each in _each(where, card, "emails"))
    return described("contact", _object(card.get("name")).get("formatted_name"), *phones, *emails)


def _each(where: str, parent: Fields, name: str) -> Iterator[tuple[str, Fields]]:
    """The objects of a list, each with its place."""
    items = parent.get(name) or []
    if not isinstance(items, list | tuple):
        raise InvalidInput(f"{where}.{name} must be a list, not {type(items).__name__}.")
    for number, item in enumerate(items):
        if not isinstance(item, Mapping):
            raise InvalidInput(f"{where}.{name}[{number}] must be an object, not {type(item).__name__}.")
        yield f"{where}.{name}[{number}]", item


def _object(value: object) -> Fields:
    return value if isinstance(value, Mapping) else {}


def _text(fields: Fields, name: str) -> str:
    return value if isinstance(value := fields.get(name), str) else ""


def _label(name: object) -> str:
    return str(name)[:60].replace("_", " ")
