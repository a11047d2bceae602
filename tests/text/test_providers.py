"""Reading the payloads of WhatsApp's Cloud API and of Twilio."""

import copy
import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.webhooks import ASHA, DESK, call, message, sms, status, utterance, webhook

from muninn.model.errors import InvalidInput
from muninn.model.people import Skipped
from muninn.text.channels import Message, read_channel

NOON = datetime(2025, 6, 10, 12, tzinfo=UTC)
SAID = "Grüße & 退款 = 100% +1\nplease"
KINDS = [
    ("text", SAID, SAID),
    ("image", {"id": "9", "mime_type": "image/jpeg", "caption": "It broke"}, "It broke\n[image]"),
    ("video", {"id": "9"}, "[video]"),
    ("sticker", {"id": "9", "animated": False}, "[sticker]"),
    ("audio", {"id": "9", "voice": True}, "[voice note]"),
    ("audio", {"id": "9", "voice": False}, "[audio]"),
    ("document", {"id": "9", "filename": "bill.pdf", "caption": "Here"}, "Here\n[document: bill.pdf]"),
    ("location", {"latitude": 0, "longitude": 73.8, "name": "Home"}, "[location: Home, 0, 73.8]"),
    ("contacts", [{"name": {"formatted_name": "Jo"}, "phones": [{"phone": "+1 5"}]}], "[contact: Jo, +1 5]"),
    ("button", {"payload": "no", "text": "Cancel it"}, "Cancel it"),
    ("interactive", {"type": "button_reply", "button_reply": {"id": "a", "title": "Refund"}}, "Refund"),
    ("interactive", {"type": "list_reply", "list_reply": {"title": "A", "description": "B"}}, "A: B"),
    ("interactive", {"type": "nfm_reply", "nfm_reply": {"response_json": '{"a":1}'}}, '{"a":1}\n[form]'),
    ("interactive", None, "[interactive]"),
    ("order", {"product_items": [{"product_retailer_id": "tea", "quantity": 2}]}, "[order: 2 x tea]"),
    ("reaction", {"message_id": "wamid.0", "emoji": "👍"}, "[reaction: 👍]"),
    ("unsupported", {"type": "poll"}, "[a message that WhatsApp did not pass on: poll]"),
    ("hologram", {"id": "9"}, "[hologram]"),
]


@pytest.mark.parametrize(("kind", "body", "content"), KINDS)
def test_each_type_of_whatsapp_message_is_put_into_words(kind, body, content):
    for payload in (message(kind, body), webhook(message(kind, body))):
        (read,) = read_channel("whatsapp", payload)
        assert (read.content, read.role, read.speaker, read.at) == (content, "user", None, NOON)
        assert read.party == ASHA


def test_a_webhook_reads_alike_in_any_form_and_from_any_depth():
    whole = webhook(message("image", {"id": "9", "caption": SAID}))
    (read,) = expected = read_channel("whatsapp", whole)
    assert (read.metadata["image"], read.metadata["profile_name"]) == ({"id": "9"}, "Support")
    change = whole["entry"][0]["changes"][0]
    saved = json.dumps(whole, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")
    for form in (json.dumps(whole), saved, [whole], whole["entry"], change, change["value"]):
        assert read_channel("whatsapp", form) == expected


def test_twilios_fields_read_alike_in_any_form():
    fields = sms(SAID, NumMedia="1", MediaUrl0="https://example.com/1", MediaContentType0="image/png")
    (read,) = expected = read_channel("sms", fields)
    assert (read.content, read.party, read.channel) == (f"{SAID}\n[image]", f"+{ASHA}", None)
    assert read.metadata["MediaUrl0"] == "https://example.com/1" and "AccountSid" not in read.metadata
    form = urlencode(fields)
    for other in (
        form,
        f"{form}\r\n".encode(),
        parse_qs(form),
        json.dumps(fields),
        json.dumps(fields).encode(),
    ):
        assert read_channel("sms", other) == expected


def test_twilio_tells_whatsapp_from_sms():
    fields = sms("", From=f"whatsapp:+{ASHA}", Latitude="18.5", Longitude="73.8", Label="Home")
    (read,) = read_channel("sms", fields)
    assert (read.channel, read.content) == ("whatsapp", "[location: Home, 18.5, 73.8]")


@pytest.mark.parametrize(
    "payload",
    [
        webhook(field="smb_message_echoes", message_echoes=[message("text", "Hi", sender=DESK, to=ASHA)]),
        webhook(
            field="history",
            history=[{"threads": [{"id": ASHA, "messages": [message("text", "Hi", sender=DESK)]}]}],
        ),
        {"messaging_product": "whatsapp", "to": ASHA, "type": "text", "text": {"body": "Hi"}},
        {"sid": "SM" + "a" * 32, "direction": "outbound-api", "from": f"+{DESK}", "to": ASHA, "body": "Hi"},
    ],
)
def test_what_the_desk_sent_is_the_assistants(payload):
    (read,) = read_channel("whatsapp", payload)
    assert (read.content, read.role, read.party) == ("Hi", "assistant", ASHA)


@pytest.mark.parametrize(
    ("payload", "role", "party"),
    [
        (call(TranscriptionSid="TR1", TranscriptionText=SAID, TranscriptionStatus="completed"), "user", ASHA),
        (call(SpeechResult=SAID, Confidence="0.91", Direction="outbound-api"), "user", DESK),
        (utterance(SAID), "user", None),
        (utterance(SAID, track="outbound_track"), "assistant", None),
    ],
)
def test_a_transcription_is_a_turn_of_its_call(payload, role, party):
    (read,) = read_channel("voice", urlencode(payload))
    assert (read.content, read.role, read.session) == (SAID, role, "CA1")
    assert read.id and read.party == (party and f"+{party}")


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (webhook(statuses=[status("failed")]), "status of a sent message (failed)"),
        (status(), "status of a sent message (delivered)"),
        (webhook(field="calls", calls=[{"event": "terminate"}]), "notice of calls"),
        (webhook(field="account_update", event="VERIFIED_ACCOUNT"), "notice of account update"),
        (webhook(field="history", history=[{"errors": [{"code": 2593109}]}]), "no chats"),
        (message("reaction", {"message_id": "wamid.0"}), "takes back a reaction"),
        (message("text", " "), "no text"),
        (sms(""), "no text"),
        (sms("", SmsStatus="delivered", MessageStatus="delivered"), "status of a sent message (delivered)"),
        (utterance("I wa", final="false"), "partial"),
        ({"CallSid": "CA1", "TranscriptionEvent": "transcription-stopped"}, "transcription-stopped"),
        (call(TranscriptionSid="TR1", TranscriptionStatus="failed"), "could not transcribe"),
        (call(CallStatus="ringing"), "ringing"),
    ],
)
def test_an_event_is_skipped_with_its_reason(payload, reason):
    (read,) = read_channel("whatsapp", payload)
    assert reason in read.reason and read.item.startswith("whatsapp[0]")


@pytest.mark.parametrize(
    "text", ["a=1&b=2", "Body=fine", "[]", '{"order": 7731}', '{"entry": ', "From=a & Body=b"]
)
@pytest.mark.parametrize("channel", ["sms", "whatsapp", "voice"])
def test_text_that_is_no_webhook_stays_text(channel, text):
    assert read_channel(channel, text) == [Message(text)]


@pytest.mark.parametrize(
    "more",
    [{"CallSid": "CA1"}, {"id": "wamid.1", "type": "text"}, {"messages": ["a"]}, {"field": 1, "value": 2}],
)
def test_a_message_in_our_own_shape_may_carry_a_providers_fields(more):
    expected = [Message("Hello", role="assistant", metadata=more)]
    assert read_channel("whatsapp", {"from": "agent", "text": "Hello", **more}) == expected


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (webhook(7), r"value.messages\[0\] must be an object"),
        (webhook(messages="Hi"), "messages must be a list"),
        (webhook(message("text", "Hi", timestamp="noon")), r"messages\[0\].timestamp"),
        ({"object": "instagram", "entry": [{"messaging": []}]}, "not of WhatsApp"),
        ({"entry": []}, "no message and no event"),
        (utterance("Hi") | {"TranscriptionData": "Hi"}, "TranscriptionData is not"),
    ],
)
def test_a_malformed_webhook_names_its_fault(payload, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_channel("whatsapp", payload)


SAMPLES = [
    *(webhook(message(kind, body), statuses=[status()]) for kind, body, _ in KINDS),
    sms("a"),
    utterance("a"),
]
ODD = st.sampled_from([None, "", 0, 1.5, True, "x", [], [1], [{}], {}, {"a": []}, "9" * 30])


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.data())
def test_a_webhook_with_any_value_changed_is_read_or_clearly_refused(sample, data):
    def places(value):
        keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        return [place for key in keys for place in [(value, key), *places(value[key])]]

    parent, key = data.draw(st.sampled_from(places(payload := copy.deepcopy(sample))))
    parent[key] = data.draw(ODD)
    try:
        items = read_channel("whatsapp", payload)
    except InvalidInput as error:
        assert str(error).startswith("whatsapp")
    else:
        assert items and all(isinstance(each, Skipped) or each.content.strip() for each in items)
