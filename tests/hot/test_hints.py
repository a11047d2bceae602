"""The identifier cache."""

import random

import pytest
from support import OWN_VECTORS, texts
from support.servers import eventually

from muninn import InvalidInput, Memory

INDIA = OWN_VECTORS | {"people": {"region": "IN"}}
NATIONAL, FULL = "98765 43210", "+919876543210"


def hints_in(redis):
    with redis.client() as client:
        return {key: client.get(key) for key in client.scan_iter("*:hint:*")}


def held_by(memory):
    return memory._transport.runtime.hot.hints._spaces


def said(person):
    return sorted(texts(person.records()))


def test_a_hint_saves_a_query_on_every_node_and_names_nobody(open_memory, redis, monkeypatch):
    one, other = (open_memory(config=INDIA | {"encryption": {"key": "ab" * 32}}) for _ in range(2))
    one.person(phone=FULL).remember("Hello")
    id = one.person(phone=FULL).resolve().id
    assert said(one.person(phone=FULL)) == ["Hello"] and not hints_in(redis)
    assert said(one.person(id)) == said(one.person(phone=NATIONAL)) == ["Hello"]
    assert len(hints_in(redis)) == 2 and not any(part in repr(hints_in(redis)) for part in (id, "43210"))

    other.person(phone="91234 56789").working.entries("s")  # it reads the tenant's secret and settings
    other.person(phone=FULL).resolve()  # and the space's key
    other.person(phone=FULL).working.entries("s")
    database, asked = other._transport.runtime.store.database, []
    query = database.query
    monkeypatch.setattr(database, "query", lambda *given: asked.append(given) or query(*given))
    for named in ({"phone": FULL}, {"phone": NATIONAL}, {"id": id}):
        asked.clear()
        person = other.person(**named)
        assert len(asked) <= 1
        asked.clear()
        person.working.entries("s")
        assert len(asked) == 1


def test_a_hint_never_gives_a_stale_person(open_memory):
    """The reader hears of nothing, and must agree with a name that needs no hint."""
    writer, reader = open_memory(config=INDIA), open_memory(config=INDIA)
    phone, mail = writer.person(phone=FULL), writer.person(email="asha@example.com")
    phone.remember("by phone"), mail.remember("by mail")
    id = phone.resolve().id
    for change in (lambda: None, lambda: mail.link(phone=FULL), lambda: mail.unlink(phone=FULL)):
        change()
        assert said(reader.person(phone=NATIONAL)) == said(reader.person(id)) == said(phone) != []

    writer.admin.configure(people={"region": "US"})
    assert said(reader.person(phone=NATIONAL)) == []
    writer.admin.configure(people={"region": "IN"})
    assert said(reader.person(phone=NATIONAL)) == ["by phone"]

    phone.erase()
    phone.remember("the number's next owner")
    assert said(reader.person(phone=NATIONAL)) == ["the number's next owner"]
    assert reader.person(id).resolve() is None


def test_hints_that_redis_has_wrong_mislead_nobody(open_memory, redis):
    memory = open_memory(config=INDIA)
    people = [(tenant, f"9876{n} 43210") for tenant in "ab" for n in range(2)]
    for tenant, number in people:
        memory.tenant(tenant).person(phone=number).remember(tenant + number)
        said(memory.tenant(tenant).person(phone=number))
    hints, generator = hints_in(redis), random.Random(1)
    assert len(hints) == len(people)
    for _ in range(6):
        with redis.client() as client:
            client.mset({key: generator.choice([*hints.values(), b"x", b"9" * 30]) for key in hints})
        held_by(memory).clear()
        for tenant, number in people:
            assert said(memory.tenant(tenant).person(phone=number)) == [tenant + number]


@pytest.mark.parametrize(
    "erase", [lambda memory: memory.person(phone=FULL).erase(), lambda m: m.admin.purge()]
)
def test_hints_are_erased_with_the_person_in_redis_and_on_other_nodes(tmp_path, redis, erase):
    with (
        Memory(tmp_path / "m.db", config=INDIA, background=False) as one,
        Memory(tmp_path / "m.db", config=INDIA) as other,
        redis.client() as client,
    ):
        one.person(phone=FULL).remember("Hello")
        eventually(client.pubsub_channels)
        for spaces in range(40):
            said(one.person(phone="98765" + " " * spaces + "43210"))
        assert len(hints_in(redis)) == 32
        eventually(lambda: said(other.person(phone=NATIONAL)) and held_by(other))
        erase(one)
        assert not held_by(one) and not [*client.scan_iter("*:hint*")]
        eventually(lambda: not held_by(other))


def test_people_are_found_while_redis_is_down(open_memory, redis):
    memory = open_memory(config=INDIA)
    memory.person(phone=FULL).remember("Hello")
    redis.stop()
    for _ in range(2):
        assert said(memory.person(phone=NATIONAL)) == ["Hello"]
    with pytest.raises(InvalidInput, match="phone"):
        memory.person(phone="12")
