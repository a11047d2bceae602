"""Payloads in the shapes that Meta and Twilio document, with made-up people."""

import json

ASHA, BEN, DESK = "919876543210", "447911123456", "14155550100"
NOON = 1749556800


def message(kind, body, id="1", sender=ASHA, **more):
    body = {"body": body} if kind == "text" and isinstance(body, str) else body
    return {"from": sender, "id": f"wamid.{id}", "timestamp": str(NOON), "type": kind, kind: body, **more}


def status(state="delivered"):
    return {"id": "wamid.sent", "status": state, "timestamp": str(NOON), "recipient_id": ASHA}


def webhook(*messages, field="messages", **lists):
    value = {
        "messaging_product": "whatsapp",
        "metadata": {"display_phone_number": DESK, "phone_number_id": "106540352242922"},
        "contacts": [{"profile": {"name": "Support"}, "wa_id": ASHA}],
        **({"messages": list(messages)} if messages else {}),
        **lists,
    }
    entry = {"id": "102290129340398", "changes": [{"field": field, "value": value}]}
    return {"object": "whatsapp_business_account", "entry": [entry]}


def sms(body, id="1", **more):
    sid = f"SM{id:0>32}"
    ids = {"MessageSid": sid, "SmsSid": sid, "SmsMessageSid": sid, "AccountSid": "AC" + "0" * 32}
    ends = {"From": f"+{ASHA}", "To": f"+{DESK}", "FromCity": ""}
    return {**ids, **ends, "Body": body, "NumMedia": "0", "SmsStatus": "received", **more}


def call(**more):
    return {"CallSid": "CA1", "From": f"+{ASHA}", "To": f"+{DESK}", "Direction": "inbound", **more}


def utterance(words, number=1, track="inbound_track", final="true"):
    return {
        "CallSid": "CA1",
        "TranscriptionSid": "GT1",
        "TranscriptionEvent": "transcription-content",
        "Timestamp": "2025-06-10T12:00:00.000Z",
        "SequenceId": str(number),
        "Track": track,
        "Final": final,
        "TranscriptionData": json.dumps({"transcript": words, "confidence": 0.93}),
    }
