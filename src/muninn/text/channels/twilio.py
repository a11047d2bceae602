"""Twilio's webhooks for SMS, WhatsApp and the transcription of calls, and its record of a sent message."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from typing import Any
from urllib.parse import parse_qsl

from muninn.model.errors import InvalidInput
from muninn.model.people import Skipped
from muninn.text.channels.messages import Message, described, forwarded, place, sent_at

Fields = dict[str, str]

_MESSAGE_IDS = ("MessageSid", "SmsMessageSid", "SmsSid")
_OF_A_CALL = ("CallSid", "TranscriptionSid", "TranscriptionText", "TranscriptionData", "SpeechResult")
_AS_IN_A_WEBHOOK = {
    "sid": "MessageSid",
    "body": "Body",
    "from": "From",
    "to": "To",
    "direction": "Direction",
    "num_media": "NumMedia",
}
"""The fields of the REST API's Message resource."""
_RESOURCE_ID = re.compile(r"[SM]M[0-9a-f]{32}")
_FORM = re.compile(r"[\w.]++=[^&\s]*+(?:&[\w.]++=[^&\s]*+){1,1000}+\s*")
_KEPT = re.compile(
    r"(?:Message|Call|Recording|Transcription|OriginalRepliedMessage)Sid|(?:Media|Recording)Url\d*"
    r"|MediaContentType\d+|ButtonPayload|ListId|Confidence|LanguageCode|Referral\w+"
)
_MOST_MEDIA = 10
_DISTINCTIVE = 4
"""An answer of fewer words may well be given twice in one call."""


def form_fields(text: str) -> Fields | None:
    """The fields of a request's body, if the text is the form that Twilio posts."""
    if not _FORM.fullmatch(text):
        return None
    fields = dict(parse_qsl(text.strip()))
    return fields if is_twilio(fields) else None


def is_twilio(item: Mapping[str, Any]) -> bool:
    return any(name in item for name in (*_MESSAGE_IDS, *_OF_A_CALL, "Body")) or is_resource(item)


def is_resource(item: Mapping[str, Any]) -> bool:
    return "direction" in item and bool(_RESOURCE_ID.fullmatch(str(item.get("sid"))))


def read_twilio(where: str, item: Mapping[str, Any]) -> Message | Skipped:
    fields = _fields(item)
    is_call = any(name in fields for name in _OF_A_CALL) and "Body" not in fields
    found = _speech(where, fields) if is_call else _message(where, fields)
    if isinstance(found, Skipped):
        return found
    named = {"from": "From", "to": "To", "profile_name": "ProfileName"}
    metadata = {ours: fields[theirs] for ours, theirs in named.items() if theirs in fields}
    metadata |= {name: value for name, value in fields.items() if _KEPT.fullmatch(name)}
    return replace(
        found,
        metadata=metadata,
        at=sent_at(f"{where}.Timestamp", fields.get("Timestamp"), UTC),
        party=fields.get("To" if _is_outbound(fields) else "From"),
    )


def _fields(item: Mapping[str, Any]) -> Fields:
    """As text, without the empty ones. Some web frameworks put each value of a form in a list."""
    if is_resource(item):
        item = {theirs: item.get(name) for name, theirs in _AS_IN_A_WEBHOOK.items()}
    fields = {}
    for name, given in item.items():
        value = given[0] if isinstance(given, list | tuple) and given else given
        if name == "TranscriptionData" and isinstance(value, Mapping):
            value = json.dumps({"transcript": str(value.get("transcript") or "")})
        if isinstance(value, str | int | float) and str(value).strip():
            fields[str(name)] = str(value)
    return fields


def _is_outbound(fields: Fields) -> bool:
    return fields.get("Direction", "").startswith("outbound") or _status(fields) not in (
        "received",
        "receiving",
    )


def _status(fields: Fields) -> str:
    return fields.get("MessageStatus") or fields.get("SmsStatus") or "received"


def _message(where: str, fields: Fields) -> Message | Skipped:
    words = fields.get("Body") or fields.get("ButtonText") or ""
    parts = [words, *map(described, _attachments(fields))]
    if "Latitude" in fields:
        parts.append(place(*(fields.get(name) for name in ("Label", "Address", "Latitude", "Longitude"))))
    if form := fields.get("FlowData") or fields.get("InteractiveData"):
        parts.append(described("form", words=form))
    if not (content := "\n".join(filter(None, parts))):
        if _is_outbound(fields):
            return Skipped(item=where, reason=f"It is the status of a sent message ({_status(fields)[:60]}).")
        return Skipped(item=where, reason="It has no text.")
    if "true" in (fields.get(name, "").lower() for name in ("Forwarded", "FrequentlyForwarded")):
        content = forwarded(content)
    addresses = [fields[name] for name in ("From", "To") if name in fields]
    on_whatsapp = any(address.startswith("whatsapp:") for address in addresses)
    return Message(
        content,
        role="assistant" if _is_outbound(fields) else "user",
        sender=None if _is_outbound(fields) else fields.get("From"),
        id=next((fields[name] for name in _MESSAGE_IDS if name in fields), None),
        channel="whatsapp" if on_whatsapp else None,
    )


def _attachments(fields: Fields) -> list[str]:
    """The kind of each. The Message resource only counts them."""
    count = (
        min(int(given), _MOST_MEDIA) if re.fullmatch("[0-9]{1,3}", given := fields.get("NumMedia", "")) else 0
    )
    kinds = [
        fields.get(f"MediaContentType{number}", "").partition("/")[0]
        for number in range(_MOST_MEDIA)
        if number < count or f"MediaUrl{number}" in fields
    ]
    return [kind if kind in ("image", "video", "audio") else "attachment" for kind in kinds]


def _speech(where: str, fields: Fields) -> Message | Skipped:
    """From `<Record>` or `<Gather>`, which hear only the customer, or from `<Transcription>`, which hears both."""
    if fields.get("Final", "true").lower() == "false" or "UnstableSpeechResult" in fields:
        return Skipped(item=where, reason="It is a partial transcript, and the final one will follow.")
    if "TranscriptionData" in fields:
        words = _transcript(where, fields["TranscriptionData"])
        naming = [fields.get("TranscriptionSid") or fields.get("CallSid"), fields.get("SequenceId")]
        naming.append(fields.get("Track", "inbound_track"))
    elif words := fields.get("SpeechResult", ""):
        # It has no id. The lengths of its words tell it from the call's other answers, and give no secret away.
        lengths = [str(len(word)) for word in words.split()]
        shape = " ".join(lengths) if len(lengths) >= _DISTINCTIVE else None
        naming = [fields.get("CallSid"), fields.get("Confidence", "unknown"), shape]
    else:
        words = fields.get("TranscriptionText", "")
        naming = [fields.get("TranscriptionSid") or fields.get("RecordingSid")]
    if fields.get("TranscriptionStatus") == "failed":
        return Skipped(item=where, reason="Twilio could not transcribe the recording.")
    if not words.strip():
        event = fields.get("TranscriptionEvent") or fields.get("CallStatus") or "unnamed"
        return Skipped(item=where, reason=f"It is an event of a call ({event[:60]}), with no speech.")
    return Message(
        words,
        role="assistant" if fields.get("Track") == "outbound_track" else "user",
        id="/".join(map(str, naming)) if all(naming) else None,
        channel="voice",
        session=fields.get("CallSid"),
    )


def _transcript(where: str, data: str) -> str:
    with suppress(ValueError, RecursionError, AttributeError):
        return str(json.loads(data).get("transcript") or "").strip()
    raise InvalidInput(f"{where}.TranscriptionData is not a JSON object.")
