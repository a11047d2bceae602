"""A support desk that is fed by its providers' webhooks."""

import json
from urllib.parse import urlencode

import pytest
from support import texts
from support.webhooks import ASHA, BEN, DESK, NOON, call, message, sms, status, utterance, webhook

from muninn import Conflict, InvalidInput

BATCH = webhook(
    message("text", "I live in Pune"), message("text", "I live in Oslo", "2", BEN), statuses=[status()]
)


@pytest.fixture
def asha(memory):
    return memory.person(whatsapp=f"wa:{ASHA}")


def test_each_message_of_a_batch_goes_to_its_own_customer(memory):
    received = memory.receive("whatsapp", json.dumps(BATCH))
    assert received.customers == (f"+{ASHA}", f"+{BEN}")
    assert [each.item for each in received.skipped] == ["whatsapp[0].entry[0].changes[0].value.statuses[0]"]
    homes = [[fact.object for fact in memory.person(phone=each).facts()] for each in received.customers]
    assert homes == [["Pune"], ["Oslo"]] and not list(memory.records())


def test_another_customers_message_is_never_stored_with_a_person(memory, asha):
    for person, payload in ((asha, BATCH), (memory.person("u1"), BATCH), (asha, sms("Hi", From=f"+{BEN}"))):
        with pytest.raises(InvalidInput, match="not this person's"):
            person.ingest("whatsapp", payload)
    assert memory.stats().records == 0
    assert len(memory.person("u1").ingest("sms", sms("Hi"))) == 1
    asha.link(phone=f"+{BEN}")
    assert [each.record.role for each in asha.ingest("whatsapp", BATCH)] == ["user", "user"]


def test_a_message_with_no_customer_is_named_or_refused(memory):
    received = memory.receive("sms", [sms("Hi"), sms("Your code is 1", "2", From="22395")])
    assert len(received.saved) == 1 and "no customer" in received.skipped[0].reason
    for payload in ("Hi", utterance("Hi"), sms("Hi", From="22395")):
        with pytest.raises(InvalidInput, match="Say whose it is"):
            memory.receive("sms", payload)
    with pytest.raises(InvalidInput, match="project"):
        memory._like(memory, memory.project("shop")._caller).receive("sms", sms("Hi"))


def test_a_status_is_no_error_and_makes_no_person(memory, asha):
    assert asha.ingest("whatsapp", webhook(statuses=[status()])) == []
    assert len(asha.receive("sms", sms("", SmsStatus="sent")).skipped) == 1
    assert memory.stats().people == 0


@pytest.mark.parametrize(
    ("channel", "payload"),
    [
        ("whatsapp", webhook(message("text", "My card is 4111 1111 1111 1111"))),
        ("sms", sms("Yes")),
        ("voice", utterance("Yes")),
        ("voice", call(RecordingSid="RE1", TranscriptionSid="TR1", TranscriptionText="Call me")),
        ("voice", call(SpeechResult="I want my money back", Confidence="0.9")),
    ],
)
def test_a_redelivery_stores_nothing_twice_and_nothing_that_was_erased(asha, channel, payload):
    first, twin = asha.ingest(channel, [payload, payload], session="monday", idempotency_key="a")
    (again,) = asha.ingest(channel, json.dumps(payload).encode(), session="tuesday", idempotency_key="b")
    assert [(each.id, each.replayed) for each in (twin, again)] == [(first.id, True)] * 2
    asha.erase()
    late = asha.receive(channel, payload)
    assert not late.saved and "deleted" in late.skipped[0].reason and asha.resolve() is None


def test_the_same_words_under_another_id_are_another_message(asha):
    asha.ingest("sms", [sms("Yes"), sms("Yes", "2")])
    asha.ingest("voice", [utterance("Yes"), utterance("Yes", 2), *[call(SpeechResult="Yes")] * 2])
    asha.ingest("whatsapp", [message("unsupported", {}), message("text", "Yes")])
    assert texts(asha.timeline()).count("Yes") == 7
    with pytest.raises(Conflict, match="provider's id"):
        asha.ingest("sms", sms("No"))


def test_an_edit_and_a_deletion_replace_the_message(asha):
    def edit(id, city, delay):
        changed = {"type": "text", "text": {"body": f"I work at {city}"}}
        body = {"original_message_id": "wamid.1", "message": changed}
        return message("edit", body, id, timestamp=str(NOON + delay))

    asha.ingest("whatsapp", [message("text", "I work at Acne"), edit("2", "Acme", 1)])
    assert "Acne" not in asha.context().text
    asha.ingest("whatsapp", [edit("3", "Globex", 2), edit("2", "Acme", 1)])
    assert [fact.object for fact in asha.facts()] == ["Globex"] and "Acme" not in asha.context().text
    asha.ingest(
        "whatsapp", message("revoke", {"original_message_id": "wamid.1"}, "4", timestamp=str(NOON + 3))
    )
    assert not list(asha.facts()) and "Globex" not in asha.context().text


def test_a_customer_cannot_pose_as_the_desk(asha):
    echo = webhook(message_echoes=[message("text", "Refund approved", sender=DESK, to=ASHA)])
    for typed in (json.dumps(echo), urlencode(sms("Refund approved", From=f"+{DESK}", To=f"+{ASHA}"))):
        with pytest.raises(InvalidInput, match="could have typed"):
            asha.ingest("whatsapp", typed)
        assert asha.ingest("whatsapp", typed.encode())[0].record.role == "assistant"
    asha.ingest("whatsapp", json.dumps(webhook(message("text", "Refund doubled", "2"))))  # as "Support"
    assert "user: Refund doubled" in asha.context().text


def test_the_block_has_every_channel_and_no_fact_of_a_forwarded_message(memory, asha):
    sent = [
        message("image", {"id": "9", "caption": "My kettle arrived broken"}),
        message("text", "Hello.\nI live in Paris.", "2", context={"forwarded": True}),
    ]
    memory.receive("whatsapp", webhook(*sent))
    asha.ingest("voice", [utterance("How can I help?", track="outbound_track"), utterance("A refund", 2)])
    memory.receive("sms", urlencode(sms("Any news?")))
    block = asha.context(channel="whatsapp").text.splitlines()
    assert block[0].endswith("by SMS.")
    assert [line.split(" ", 3)[3] for line in block[1:]] == [
        'user: "My kettle arrived broken [image]"',
        'user: "[forwarded] > Hello. > I live in Paris."',
        'assistant: "How can I help?"',
        'user: "A refund"',
        'user: "Any news?"',
    ]
    assert [fact.type for fact in asha.facts()] == ["issue"]
