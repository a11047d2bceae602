import base64

import pytest
from support import OWN_VECTORS, sql

from muninn import Conflict
from muninn.operations.trust.holds import refuse_if_held
from muninn.store.tables import rows


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def reader_of(memory):
    return memory._transport.runtime.store.reader("default")


def space_of(memory, saved):
    return rows.latest(reader_of(memory), [saved.id])[0].space


def test_a_hold_on_a_person_covers_what_is_linked_later_and_what_is_unlinked(memory, url):
    own, later = (memory.person(name).remember("A note") for name in ("jo", "jo-2"))
    hold = memory.admin.place_hold("Audit", person="jo")
    move = "UPDATE spaces SET person = :person WHERE id = :space"
    refuse_if_held(reader_of(memory), spaces=[space_of(memory, later)])
    sql(url, move, person=hold.person, space=space_of(memory, later))
    with pytest.raises(Conflict, match="Audit"):
        memory.forget(later.id)
    sql(url, move, person="someone else", space=space_of(memory, own))
    with pytest.raises(Conflict, match="Audit"):
        memory.forget(own.id)


def test_a_hold_on_one_record_keeps_its_space_and_tenant_from_being_wiped(memory):
    held, free = (memory.person(name).remember("A note") for name in ("jo", "al"))
    reader = reader_of(memory)
    refuse_if_held(reader, whole_tenant=True)
    memory.admin.place_hold("Case 17", record=held.id)
    refuse_if_held(reader, spaces=[space_of(memory, free)])
    for doomed in ({"spaces": [space_of(memory, held)]}, {"whole_tenant": True}):
        with pytest.raises(Conflict, match="Case 17"):
            refuse_if_held(reader, **doomed)


def test_the_reasons_are_encrypted_with_the_store(memory, open_memory, url):
    memory.person("jo").remember("A note")
    holds = [memory.admin.place_hold("Case 17", **named) for named in ({"person": "jo"}, {"tenant": True})]
    keyed = open_memory(
        config={**OWN_VECTORS, "encryption": {"key": base64.b64encode(bytes(range(32))).decode()}}
    )
    keyed.admin.encrypt()
    assert keyed.admin.holds() == holds
    assert keyed.tenant("new").admin.place_hold("Case 18", tenant=True).reason == "Case 18"
    assert not any(b"Case" in body for (body,) in sql(url, "SELECT body FROM holds"))
