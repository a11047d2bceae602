"""A support desk's day over plain HTTP, on two nodes of one store."""

import json

import httpx2
import pytest
from support import OWN_VECTORS, contents

from muninn import Memory

CALL = """Agent: How can I help?
Caller: This is Priya Zanzibar. I want a refund for order 88213.
Agent: Which card did you pay with?
Caller: The card for my order is 5555555555554444. I live in Leeds."""
MAIL = "From: {}\r\nTo: {}\r\nSubject: Re: my order\r\n\r\n{}\r\n"
PHONE, WHATSAPP = {"phone": "07911 123456"}, {"whatsapp": "447911123456@s.whatsapp.net"}
EMAIL, COOKIE, OMAR = {"email": "priya@example.com"}, {"cookie": "ck-77"}, {"email": "omar@example.com"}


@pytest.fixture
def desk(host, url):
    """Posts as the admin or as one of the agents, to each node in turn."""
    nodes = [host.client(Memory(url, config=OWN_VECTORS, background=False)) for _ in range(2)]
    with nodes[0], nodes[1], httpx2.Client(trust_env=False) as http:

        def desk(agent, operation, who=None, /, *, status=200, **arguments):
            nodes.reverse()
            response = http.post(
                f"{nodes[0].address}/api/v1/call/{operation}",
                json={"as": who or {}, **arguments},
                headers={"X-Api-Key": keys[agent]},
            )
            assert response.status_code == status, response.text
            return response.json()

        keys = {"operator": nodes[0].key}
        keys["admin"] = desk("operator", "admin.create_key", {"tenant": "acme"}, role="admin")["secret"]
        for agent in ("bot", "maria", "tom"):
            keys[agent] = desk("admin", "admin.create_key", agent=agent)["secret"]
        yield desk


@pytest.mark.slow
def test_a_customer_is_followed_handed_over_exported_and_erased(desk, url):
    def listed(agent, operation, who, **arguments):
        return {each["content"] for each in desk(agent, operation, who, **arguments)["items"]}

    assert "people.region" in desk("bot", "person.resolve", PHONE, status=400)["error"]["message"]
    desk("admin", "admin.configure", sections={"people": {"region": "GB"}})
    desk("bot", "person.ingest", PHONE, channel="voice", payload=CALL)
    assert "order 88213" in desk("bot", "context", WHATSAPP, channel="whatsapp")["text"]

    desk("bot", "person.ingest", COOKIE, channel="web", payload="My password is Tr0ub4dor&3")
    desk("maria", "person.link", PHONE, **COOKIE, linked_by="otp_verification")
    desk("maria", "person.link", PHONE, **EMAIL)
    for ends, text in (
        (("help@example.com", EMAIL["email"]), "I live in Manchester, and will send a new one."),
        ((EMAIL["email"], "help@example.com"), "I accepted a replacement for order 88213."),
    ):
        desk("maria", "person.ingest", EMAIL, channel="email", payload=MAIL.format(*ends, text))
    facts = listed("tom", "facts", COOKIE)
    assert {"user lives in Leeds", "user accepted a replacement for order 88213"} <= facts
    assert not any("refund" in fact or "Manchester" in fact for fact in facts)

    note = desk("maria", "remember", PHONE, content="Promised a voucher", visibility=["tom"])
    assert desk("tom", "recall", COOKIE, query="voucher")["hits"][0]["record"]["id"] == note["id"]
    assert "Promised a voucher" not in listed("bot", "person.timeline", COOKIE)

    his = desk("tom", "remember", OMAR, content="A late parcel")
    desk("tom", "person.link", PHONE, **OMAR)
    desk("tom", "update", PHONE, id=his["id"], content="Zanzibar's parcel is late")
    desk("tom", "person.unlink", PHONE, **OMAR)

    desk("maria", "person.export", PHONE, status=403)
    export = desk("admin", "person.export", WHATSAPP)
    assert (len(export["records"]), len(export["person"]["identifiers"])) == (9, 3)
    assert "[CARD ending 4444]" in json.dumps(export)
    assert [word for word in (b"55555555", b"Tr0ub4dor") if word in contents(url)] == []

    traces = b"Zanzibar", b"priya@", b"7911123456", b"ck-77", b"Leeds", b"voucher"
    assert all(word in contents(url) for word in traces)
    receipt = desk("admin", "person.erase", COOKIE, reason="ticket-481")
    assert receipt["deleted"]["records"] == 9 and desk("admin", "admin.verify_receipt", receipt=receipt)
    stored = contents(url)
    assert [word for word in traces if word in stored] == []
    for _node in range(2):
        assert desk("tom", "recall", PHONE, query="refund")["hits"] == []
    assert listed("tom", "records", OMAR) == {"A late parcel"}
    desk("admin", "check")
