import json

from support.webhooks import message, status, webhook

ASHA = ("--phone", "+91 98765 43210")


def test_a_person_from_first_call_to_receipt(muninn, tmp_path):
    call = tmp_path / "call.txt"
    call.write_bytes(b"\xef\xbb\xbfAgent: Hello.\r\nCaller: I live in Jaipur.\r\n")
    assert len(muninn.json("person", "ingest", "voice", call, *ASHA, "--at", "2026-01-01")) == 2
    muninn("person", "link", "email=asha@example.com", *ASHA)
    muninn("person", "ingest", "sms", "-", "--email", "asha@example.com", stdin=b"Any news?")
    shown = muninn("person", "show", *ASHA)
    assert "asha@example.com" in shown and "sms, voice" in shown
    assert muninn("person", "timeline", *ASHA, "-n", 1).endswith("Any news?")
    assert muninn.json("person", "match", "email=asha@example.com", *ASHA)["linked"]
    assert len(json.loads(muninn("person", "export", *ASHA))["records"]) == 3
    assert len(muninn("person", "unlink", "email=asha@example.com", *ASHA).splitlines()) == 2

    assert "--yes" in muninn.error("person", "erase", *ASHA)
    (file := tmp_path / "receipt.json").write_text(muninn("person", "erase", *ASHA, "--yes", "--json"))
    assert "genuine" in muninn("receipts", "verify", file)
    assert muninn("receipts", "key") in file.read_text()
    file.write_text(file.read_text().replace('"records":2', '"records":3'))
    assert "changed" in muninn.error("receipts", "verify", file)
    assert "no such person" in muninn.error("person", "show", *ASHA)

    assert "scrubbed" in muninn("erase", muninn.json("remember", "A note")["id"], "-y")
    assert "--tenant" in muninn.error("purge", "-y")
    muninn("purge", "--tenant", "default", "-y")
    assert (muninn("people", "list"), len(muninn("receipts", "list").splitlines())) == ("", 3)


def test_a_webhook_is_received_and_its_events_are_named(muninn):
    body = json.dumps(webhook(message("text", "Any news?"), statuses=[status()])).encode()
    received = muninn.json("people", "receive", "whatsapp", "-", stdin=body)
    assert received["customers"] == ["+919876543210"] and "delivered" in received["skipped"][0]["reason"]
    assert muninn("person", "ingest", "whatsapp", "-", *ASHA, stdin=body) == received["saved"][0]["id"]


def test_candidates_are_confirmed_and_rejected(muninn):
    for cookie, name in ("a", "Asha Rao"), ("b", "Asha Rao"), ("c", "Ben Okafor"), ("d", "Ben Okafor"):
        muninn("person", "describe", f"name={name}", "--cookie", cookie)
    muninn("upkeep")
    assert "same name" in muninn("people", "candidates", "--cookie", "a")
    one, other = (each["id"] for each in muninn.json("people", "candidates"))
    muninn("people", "confirm", one)
    assert "rejected" in muninn("people", "reject", other)
    assert (len(muninn.json("people", "list")), muninn.json("people", "candidates")) == (3, [])


def test_mistakes_are_named(muninn, tmp_path):
    assert "email=" in muninn.error("person", "link", "asha@example.com", *ASHA)
    assert "KEY=VALUE" in muninn.error("person", "describe", "Asha", *ASHA)
    assert "missing.txt" in muninn.error("person", "ingest", "sms", tmp_path / "missing.txt", *ASHA)
    assert "channel" in muninn.error("person", "ingest", "fax", "-", *ASHA, stdin=b"Hello")
