"""Turning a channel's payload into messages."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from typing import Any, TypeGuard

from muninn.model.channels import CHANNELS, Channel
from muninn.model.errors import InvalidInput, suggest
from muninn.model.inputs import MAX_BATCH_RECORDS
from muninn.model.people import Skipped
from muninn.text.channels.messages import Message, as_json, role_of, sent_at
from muninn.text.channels.twilio import form_fields, is_resource, is_twilio, read_twilio
from muninn.text.channels.whatsapp import is_whatsapp, read_whatsapp
from muninn.text.nesting import check_parts

_TURN = re.compile(
    r"^[ \t]{0,8}(?:\[?(?P<offset>\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,3})?)\]?[ \t-]{1,3})?"
    r"(?P<label>[^\W\d][^\n:,.?!]{0,39})[:：](?!//)[ \t]*",
    re.MULTILINE,
)
_UNNAMED = re.compile(r"(?:speaker|spk)[ _]?\w{1,2}", re.IGNORECASE)
WHATSAPP_TYPES = ("text", "image", "video", "audio", "document", "sticker", "voice_note", "location")

_CONTENT_KEYS = ("content", "text", "message", "body", "transcript")
_SENDER_KEYS = ("from", "speaker")
_TIME_KEYS = ("at", "timestamp")
_ONLY_OURS = ("content", "role", "speaker", "at", "media_url")
_JSON_OPENING = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{"\]])')
_ADDRESS = re.compile(r"@|\d{4}|\d[ -]\d")


def read_transcript(text: str) -> list[Message]:
    """A message for each labelled turn, or one for the whole text. Fillers and stutters stay."""
    turns = _turns(text)
    if not turns:
        return [Message(text)]
    heading = text[: turns[0].start()].strip()
    messages = [Message(heading, role=None)] if heading else []
    for turn, end in zip(turns, [*(turn.start() for turn in turns[1:]), len(text)], strict=True):
        if said := text[turn.end() : end].strip():
            label = turn["label"].strip()
            role = role_of(label)
            metadata = {"offset": turn["offset"]} if turn["offset"] else {}
            messages.append(Message(said, None if role else label, role, metadata=metadata))
    return messages or [Message(text)]


def _turns(text: str) -> list[re.Match[str]]:
    """The lines that start a turn. "Address: 12 Main Street" has the same form, so a name must earn it."""
    lines = list(islice(_TURN.finditer(text), MAX_BATCH_RECORDS + 1))
    if len(lines) > MAX_BATCH_RECORDS:
        raise InvalidInput(
            f"voice: the transcript is over the limit of {MAX_BATCH_RECORDS:,} turns. Split it."
        )
    counts = Counter(line["label"] for line in lines)
    sure = {label for label in counts if role_of(label) or _UNNAMED.fullmatch(label)}
    names = {label for label in counts if label not in sure and label.istitle()}
    speakers = sure | {label for label in names if counts[label] > 1}
    if len(counts) == 2 and (len(sure) == 1 or speakers) and "user" not in map(role_of, sure):
        speakers |= names  # A call has two sides.
    return [line for line in lines if line["label"] in speakers] if sure or len(speakers) > 1 else []


def read_channel(channel: Channel, payload: object, *, zone: tzinfo = UTC) -> list[Message | Skipped]:
    """The messages in a payload, in order, and a provider's events that are no messages.

    Fields that have no place in a `Message` go to its metadata. Bytes are a file or a request's body: UTF-8 text,
    JSON, a form or a mail. A string is read as JSON only on `app` or if it is a provider's, so a customer cannot
    type a list of messages that poses as the agent's. A time with no zone is in `zone`.
    """
    if channel not in CHANNELS:
        raise InvalidInput(f"There is no channel {channel!r}. {suggest(str(channel), CHANNELS)}")
    traits = CHANNELS[channel]
    if channel == "email" and isinstance(payload, str | bytes):
        return [_read_email(payload)]
    if isinstance(payload, str | bytes):
        text = _text(channel, payload)
        may_be_json = channel == "app" or (isinstance(payload, bytes) and channel != "sms")
        if may_be_json and _JSON_OPENING.match(text):
            payload = _parse_json(channel, text)
        elif not (payload := traits.has_providers and _webhook_in(channel, text)):
            return [*read_transcript(text)] if channel == "voice" else [Message(text)]
    if channel == "email" or not isinstance(payload, Mapping | list | tuple):
        raise InvalidInput(f"{channel}: the payload must be {traits.payload}, not {type(payload).__name__}.")
    items = [payload] if isinstance(payload, Mapping) else payload
    found = []
    if len(items) <= MAX_BATCH_RECORDS:
        found = list(islice(_read_items(channel, items, zone), MAX_BATCH_RECORDS + 1))
    if max(len(items), len(found)) > MAX_BATCH_RECORDS:
        raise InvalidInput(
            f"{channel}: the payload is over the limit of {MAX_BATCH_RECORDS:,} messages. Split it."
        )
    return found


def _read_items(channel: Channel, items: Sequence[object], zone: tzinfo) -> Iterator[Message | Skipped]:
    for number, item in enumerate(items):
        where = f"{channel}[{number}]"
        if not (CHANNELS[channel].has_providers and _is_a_providers(item)):
            yield _read_item(channel, where, item, zone)
        elif is_twilio(item):
            yield read_twilio(where, item)
        elif (first := next(found := read_whatsapp(where, item), None)) is None:
            raise InvalidInput(f"{where}: the webhook has no message and no event.")
        else:
            yield from chain([first], found)


def _is_a_providers(item: object) -> TypeGuard[Mapping[str, Any]]:
    """A message in our own shape stays ours, whatever ids of a provider it also carries."""
    if not isinstance(item, Mapping):
        return False
    is_ours = (
        any(key in item for key in _ONLY_OURS)
        or any(isinstance(item.get(key), str) for key in _CONTENT_KEYS)
        or role_of(str(item.get("from", ""))) is not None
    )
    return is_resource(item) or (not is_ours and (is_twilio(item) or is_whatsapp(item)))


def _webhook_in(channel: str, text: str) -> object:
    """What the text stands for, if it is the body of a provider's request. Otherwise None."""
    if not _JSON_OPENING.match(text):
        return form_fields(text)
    try:
        parsed = _parse_json(channel, text)
    except InvalidInput:
        return None
    return parsed if all(map(_is_a_providers, parsed if isinstance(parsed, list) else [parsed])) else None


def _text(channel: str, payload: str | bytes) -> str:
    try:
        text = payload if isinstance(payload, str) else TextIOWrapper(BytesIO(payload), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InvalidInput(f"{channel}: the payload is not UTF-8. Save the file as UTF-8.") from None
    if not (text := text.removeprefix("\ufeff")).strip():
        raise InvalidInput(f"{channel}: the payload is empty.")
    return text


def _parse_json(channel: str, text: str) -> object:
    check_parts(text, "payload")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{channel}: the payload is not valid JSON: {error}.") from None


def _read_email(payload: str | bytes) -> Message:
    from muninn.text.channels import mail  # The standard library's mail parser is slow to import.

    # A mail names its own charset, so only its headers, which are ASCII, are looked at here.
    if isinstance(payload, bytes) and mail.is_rfc5322(payload.decode("utf-8-sig", "replace")):
        return mail.read_mail(payload)
    text = _text("email", payload)
    return mail.read_mail(text) if mail.is_rfc5322(text) else mail.read_text(text)


def _read_item(channel: str, where: str, item: object, zone: tzinfo) -> Message:
    if isinstance(item, str):
        item = {"content": item}
    if not isinstance(item, Mapping):
        raise InvalidInput(f"{where}: a message must be an object or text, not {type(item).__name__}.")
    fields = {key: value for key, value in item.items() if value is not None and value != ""}
    if channel == "whatsapp" and (kind := fields.get("type", "text")) not in WHATSAPP_TYPES:
        raise InvalidInput(
            f"{where}.type: unknown type {str(kind)[:60]!r}. {suggest(str(kind), WHATSAPP_TYPES)}"
        )
    at = _take_time(where, fields, zone)
    content = _take_text(fields, _CONTENT_KEYS)
    if content is None and channel == "app" and item:
        return Message(as_json(where, item), at=at)
    content = content or _stand_in(channel, where, fields)
    role = role_of(str(fields.get("role", "")))
    if role:
        del fields["role"]
    elif "role" in fields and channel != "app":
        raise InvalidInput(f"{where}.role: choose from user, assistant, system and tool.")
    sender = next((str(fields[key]) for key in _SENDER_KEYS if key in fields), None)
    if sender is None or _ADDRESS.search(sender):
        # An address stays where it can be masked.
        return Message(content, None, role or "user", at, fields, None if role else sender)
    _take_text(fields, _SENDER_KEYS)
    sender_role = role_of(sender)
    return Message(content, None if sender_role else sender, role or sender_role, at, fields)


def _take_text(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    key = next((key for key in keys if isinstance(fields.get(key), str) and fields[key].strip()), None)
    return None if key is None else str(fields.pop(key))


def _take_time(where: str, fields: dict[str, Any], zone: tzinfo) -> datetime | None:
    key = next((key for key in _TIME_KEYS if key in fields), None)
    return None if key is None else sent_at(f"{where}.{key}", fields.pop(key), zone)


def _stand_in(channel: str, where: str, fields: dict[str, Any]) -> str:
    """The content of a message that has no text: a photo, a place or a form."""
    kind = fields.get("type", "text")
    if channel == "whatsapp" and kind != "text":
        detail = fields.pop("content", None)
        return f"[{kind.replace('_', ' ')}]" + (f" {as_json(where, detail)}" if detail else "")
    if channel == "web" and (form := fields.get("form_data")):
        return as_json(where, form)
    if channel == "web" and (page := fields.get("page_url")):
        return f"[viewed {page}]"
    raise InvalidInput(f"{where}.content: the message's text is missing, empty or not a string.")
