import logging

import pytest
from support import OWN_VECTORS, contents
from support.llms import TableLlm
from support.loopback import LoopbackServer, error

from muninn import InvalidInput

CARD = "4111 1111 1111 1111"
TEXT = f"Card {CARD}, order 402918375521, due 2026-03-15, zip 94103"
MASKED = TEXT.replace(CARD, "[CARD ending 1111]")


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def test_only_the_card_is_masked_once_in_every_field(memory, url):
    asha = memory.person("asha")
    saved = asha.remember(
        TEXT, metadata={"notes": [TEXT]}, facts=[{"subject": "I", "predicate": "said", "object": TEXT}]
    )
    assert (saved.record.content, saved.record.metadata["notes"][0], saved.facts[0].object) == (MASKED,) * 3
    assert [each.field for each in saved.masked] == ["content", "metadata.notes[0]", "facts"]
    assert asha.update(saved.id, importance=1).record.content == MASKED
    assert asha.describe(payment=TEXT, password="hunter2!").attributes == {
        "payment": MASKED,
        "password": "[PASSWORD]",
    }
    assert asha.ingest("web", [{"from": "visitor", "form_data": {"card": CARD}}])[0].masked
    assert asha.working.add("call", TEXT).record.content == MASKED
    assert CARD.encode() not in contents(url)


def test_each_tenant_has_its_own_switches(memory):
    text = f"Mail asha@example.com about {CARD}"
    strict, hashing, also_hashing = (memory.tenant(name) for name in ("strict", "hashing", "also hashing"))
    strict.admin.configure(masking={"kinds": ["card", "email"]})
    for tenant in (hashing, also_hashing):
        tenant.admin.configure(masking={"strategy": "hash"})
    assert memory.remember(text).record.content == "Mail asha@example.com about [CARD ending 1111]"
    assert strict.remember(text).record.content == "Mail [EMAIL] about [CARD ending 1111]"
    one, again, other = (each.remember(text).record.content for each in (hashing, hashing, also_hashing))
    assert one == again != other
    assert strict.person(email="asha@example.com").describe().identifiers[0].value == "asha@example.com"


@pytest.mark.parametrize(
    ("question", "answer", "stored"),
    [
        ("What is your SSN?", "123456789", "[NATIONAL_ID]"),
        ("Please read me the verification code.", "Sure, it's 482 913.", "Sure, it's [OTP]."),
        ("What is the verification code?", "four eight two nine one three", "[OTP]"),
        ("What is your password?", "swordfish", "[PASSWORD]"),
        ("What is your order number?", "123456789", "123456789"),
    ],
)
def test_a_bare_answer_is_read_with_a_question_from_an_earlier_call(memory, question, answer, stored):
    memory.remember(question, session="one", role="assistant")
    memory.remember_many([{"content": f"Chat {n}", "session": "two"} for n in range(40)])
    for _ in range(2):
        assert memory.remember(answer, session="one", idempotency_key="k").record.content == stored
    assert memory.remember(answer, session="two").record.content == answer
    asha = memory.person("asha")
    asha.agent("bot").remember(question, role="assistant")
    assert asha.ingest("sms", answer)[0].record.content == stored
    memory.working.add("call", question)
    assert memory.working.add("call", answer).record.content == stored


def test_no_service_log_or_error_gets_a_secret(open_memory, caplog):
    caplog.set_level(logging.DEBUG)
    llm = TableLlm()
    with LoopbackServer() as server:
        embedding = {"provider": "openai", "base_url": server.url, "model": "test-embedder", "retries": 0}
        memory = open_memory(config={"embedding": embedding}, llm=llm)
        asha = memory.person("asha")
        asha.ingest("voice", f"Agent: How will you pay?\nCaller: I always pay with my card {CARD}")
        server.script.append(error(500))
        asha.update(asha.remember(TEXT, metadata={"card": CARD}).id, f"Now {TEXT}")
        asha.recall(TEXT), asha.context(TEXT), memory.flush()
        errors = []
        for bad in ({"at": 1j}, {"metadata": {"card": {CARD}}}, {"facts": [{"object": CARD}]}, {"tier": 3}):
            with pytest.raises(InvalidInput) as raised:
                asha.remember(TEXT, **bad)
            errors.append(str(raised.value))
        sent = str([request.body for request in server.requests])
    assert "[CARD ending 1111]" in sent and "[CARD ending 1111]" in llm.seen
    assert CARD not in " ".join([sent, llm.seen, caplog.text, *errors])
