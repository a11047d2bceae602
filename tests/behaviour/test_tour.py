"""The front door in one sitting, with every argument by its name."""

import pytest

from muninn import NotFound


def test_a_home_a_rollback_and_a_person(memory):
    memory.remember("I live in Berlin", at="2022-05-01")
    saved = memory.remember("I moved to Lisbon", at="2025-06-10")
    assert ([old.object for old in saved.superseded], saved.masked) == (["Berlin"], ())
    hit = memory.recall("Where do I live?", limit=5)[0]
    assert (hit.id, hit.record.content, hit.facts[0].object) == (saved.id, "I moved to Lisbon", "Lisbon")
    assert memory.recall("Where do I live?", as_of="2023-06-01")[0].content == "I live in Berlin"
    then = [(fact.subject, fact.predicate, fact.object) for fact in memory.facts(as_of="2023-06-01")]
    assert then == [("user", "lives_in", "Berlin")]
    assert saved.id in memory.context("Where do I live?", tokens=500).ids

    page = "https://example.com/post"
    claim = memory.agent("scout").remember("Acme is bankrupt", source=page, visibility="shared")
    choice = memory.agent("buyer").remember("Drop Acme as a supplier", derived_from=[claim.id])
    plan = memory.admin.retract(source=page, dry_run=True)
    assert {claim.id, choice.id} <= {record.id for record in plan.records}
    assert (plan.id, plan.restored, memory.get(claim.id).status) == (None, (), "active")
    memory.admin.undo(memory.admin.retract(source=page).id)
    assert memory.get(claim.id).status == "active"

    asha = memory.person(phone="+91 98765 43210")
    asha.link(email="asha@example.com")
    wish = memory.person(email="asha@example.com").remember("I want a refund")
    rule = memory.remember("A refund takes 14 days", visibility="shared")
    assert {hit.id for hit in asha.recall("refund", limit=2, include_workspace=True)} == {wish.id, rule.id}
    assert [record.id for record in asha.export().records] == [wish.id]
    asha.erase()
    with pytest.raises(NotFound):
        asha.get(wish.id)
    assert not any(hasattr(memory, name) for name in ("export", "erase", "link"))


def test_a_sentence_said_three_times_is_one_hit_and_one_fact(memory):
    saved = [memory.remember("I live in Berlin", session=str(n), at=f"202{n}-01-01") for n in range(3)]
    (hit,) = memory.recall("Berlin")
    assert {hit.id, *hit.duplicates} == {each.id for each in saved}
    assert len(list(memory.facts())) == len(memory.recall("Berlin", tiers=["semantic"])) == 1
