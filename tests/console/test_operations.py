"""The operations that only the console calls."""

from dataclasses import replace

import pytest
from support import texts

from muninn import Conflict, Forbidden, InvalidInput, NotFound
from muninn.operations.oversight import console
from muninn.operations.privacy.erasure import preview_erasure


def ask(handle, operation, role="admin", **arguments):
    return handle._transport.run(operation, replace(handle._caller, role=role), (), arguments)


def test_whose_a_record_is_is_told_only_to_those_who_see_it_and_to_admins(memory):
    asha, shop = memory.person("asha"), memory.project("shop")
    ids = [each.remember("A note").id for each in (memory, asha, shop, asha.agent("other"))]
    hidden = asha.agent("other").remember("A secret", visibility="private").id
    shop.rename("store")
    found = ask(memory, console.whose, "reader", ids=[*ids, hidden, "missing"])
    person = asha.resolve().id
    assert {id: (each.person, each.project) for id, each in found.items()} == dict(
        zip(ids, [(None, None), (person, None), (None, "store"), (person, None)], strict=True)
    )
    assert ask(memory, console.whose, ids=[hidden])[hidden].person == person


def test_writers_are_those_of_one_memory(memory):
    asha = memory.person("asha")
    memory.agent("scout").remember("A note")
    for agent in ("desk", "voice", "voice"):
        asha.agent(agent).remember("I live in Pune")
    assert [(each.name, each.records) for each in ask(asha, console.writers)] == [("voice", 2), ("desk", 1)]
    assert [each.name for each in ask(memory, console.writers)] == ["scout"]
    assert ask(memory.person("nobody"), console.writers) == []
    with pytest.raises(Forbidden):
        ask(asha, console.writers, "writer")


def test_the_preview_of_an_erasure_counts_as_its_receipt_does(memory):
    asha = memory.person("asha")
    said = asha.remember("I live in Pune")
    asha.update(said.id, "I live in Goa")
    memory.remember("Send it by sea", derived_from=[asha.remember("Far away", derived_from=[said.id]).id])
    asha.agent("other").remember("i live in PUNE!", visibility="private")
    memory.person("ben").remember("I live in Goa")

    def agrees(preview, receipt):
        return [
            name for name, count in receipt.deleted.items() if preview.deleted.get(name, 0) != count
        ] == []

    whole, preview = ask(asha, preview_erasure), ask(memory, preview_erasure, ids=[said.id])
    assert (texts(whole.derived), texts(preview.derived)) == (
        ["Send it by sea"],
        ["Far away", "Send it by sea"],
    )
    assert texts(preview.copies) == ["i live in PUNE!"]
    assert agrees(preview, memory.admin.erase(said.id))
    assert agrees(ask(asha, preview_erasure), asha.erase())


def test_the_preview_refuses_what_the_erasure_would(memory):
    said = memory.remember("I live in Pune")
    memory.admin.place_hold("Case 7", record=said.id)
    for error, ids in (
        (Conflict, [said.id]),
        (InvalidInput, [said.facts[0].id]),
        (NotFound, ["gone"]),
        (NotFound, None),
    ):
        with pytest.raises(error):
            ask(memory, preview_erasure, ids=ids)
