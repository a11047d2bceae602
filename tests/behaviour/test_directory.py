"""Finding one's way: who is asking, who else there is, and listings from their end."""

import pytest
from support import OWN_VECTORS, ids, notes, vector

from muninn import InvalidInput
from muninn.operations import paging
from muninn.operations.oversight import audit


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def test_tenants_and_their_agents(memory):
    acme = memory.tenant("acme")
    acme.agent("scout").remember_many(notes(2))
    acme.agent("buyer").person("jo").remember("I live in Berlin", vector=vector(0))
    acme.admin.retract(acme.agent("gone").remember("Wrong", vector=vector(0)).id)
    memory.tenant("zeta").remember("A note", vector=vector(0))

    assert [name for name in memory.admin.tenants() if name != "default"] == ["acme", "zeta"]
    assert [(each.name, each.records) for each in acme.admin.agents()] == [("buyer", 1), ("scout", 2)]
    asker = acme.agent("scout").whoami()
    assert (asker.tenant, asker.agent, asker.role) == ("acme", "scout", "operator")


def test_weights_are_the_agents_under_the_callers(memory):
    memory.admin.set_weights({"keyword": 0.7, "weak_below": 0.2, "weak.vectors.bias": 1}, agent="scout")
    scouts = memory.agent("scout").weights({"recency": 2})
    assert (scouts["keyword"], scouts["weak_below"], scouts["weak.vectors.bias"], scouts["recency"]) == (
        0.7,
        0.2,
        1,
        2,
    )
    assert memory.weights()["keyword"] != 0.7
    memory.admin.set_weights(scouts)
    assert memory.weights() == scouts


@pytest.mark.parametrize("page", [1, 3, 500])
def test_newest_first_is_the_reverse_across_pages_and_identifiers(memory, monkeypatch, page):
    monkeypatch.setattr(paging, "PAGE", page)
    monkeypatch.setattr(audit, "PAGE", page)
    sides = memory.person("jo"), memory.person(email="jo@example.com")
    written = [sides[n % 3 == 0].remember(**note).id for n, note in enumerate(notes(6))]
    sides[0].link(email="jo@example.com")

    assert ids(sides[0].records(newest_first=True)) == written[::-1]
    assert list(memory.records(newest_first=True)) == []
    entries = list(memory.admin.audit())
    assert {"change", "read"} <= {entry.kind for entry in entries}
    assert list(memory.admin.audit(newest_first=True)) == entries[::-1]


@pytest.mark.in_process("a client takes the pages at its own pace")
def test_a_listing_from_the_end_does_not_go_on_into_an_unlinked_space(memory, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 1)
    jo = memory.person("jo")
    memory.person(cookie="c").remember_many(notes(2))
    jo.link(cookie="c")
    listing = jo.records(newest_first=True)
    jo.unlink(cookie="c")
    with pytest.raises(InvalidInput, match="unlinked"):
        list(listing)
