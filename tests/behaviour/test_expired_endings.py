"""A fact stays ended when the news of its end expires, before upkeep deletes that news and after."""

import pytest

ANA = {"name": "Ana Silva", "type": "person", "aliases": ["Ana"]}


def said(subject, predicate, object, **more):
    return {"facts": [{"subject": subject, "predicate": predicate, "object": object, **more}]}


ENDINGS = {
    "same name": (said("Ana", "lives_in", "Berlin"), said("Ana", "lives_in", "Lisbon")),
    "alias": (said("Ana Silva", "lives_in", "Berlin"), said("Ana", "lives_in", "Lisbon")),
    "full name": (said("Ana", "lives_in", "Berlin"), said("Ana Silva", "lives_in", "Lisbon")),
    "implication": (said("Bo", "studies_at", "Yale"), said("Bo", "graduated_from", "Yale")),
}


def objects(memory, **options):
    return [fact.object for fact in memory.facts(**options)]


@pytest.mark.parametrize("visibility", ["private", "shared"])
@pytest.mark.parametrize(("old", "new"), ENDINGS.values(), ids=ENDINGS)
def test_expiry_brings_nothing_back(memory, wait, old, new, visibility):
    memory.graph.upsert(entities=[ANA])
    (fact,) = memory.remember("Old news", at="2020-01-01", visibility=visibility, **old).facts
    memory.remember("New news", at="2024-01-01", visibility=visibility, ttl=60, **new)
    wait(minutes=2)

    def answers():
        record = memory.get(fact.id)
        return objects(memory), objects(memory, as_of="2022-01-01"), record.status, record.valid_until.year

    assert answers() == ([], [fact.object], "superseded", 2024)
    assert memory.flush()["expiry"]
    assert answers() == ([], [fact.object], "superseded", 2024)
    memory.check()


def test_an_ending_across_linked_identifiers_outlasts_upkeep(memory, wait):
    old, new = ENDINGS["alias"]
    by_id, by_mail = memory.person("ana"), memory.person(email="ana@example.com")
    by_id.graph.upsert(entities=[ANA])
    by_id.remember("Old news", at="2020-01-01", **old)
    by_mail.remember("New news", at="2024-01-01", ttl=60, **new)
    by_id.link(email="ana@example.com")
    wait(minutes=2)
    assert memory.flush()["expiry"]
    assert objects(by_id) == []


def test_retention_brings_nothing_back(memory, wait):
    old, new = ENDINGS["alias"]
    memory.graph.upsert(entities=[ANA])
    memory.remember("Old news", at="2020-01-01", tier="semantic", **old)
    memory.remember("New news", **new)
    memory.admin.configure(retention={"episodic_days": 1, "keep_facts": False})
    wait(days=2)
    assert memory.flush()["retention"]
    assert objects(memory) == []


def test_what_never_ended_a_fact_does_not_end_it_by_expiring(memory, wait):
    old, new = ENDINGS["alias"]
    memory.graph.upsert(entities=[ANA])
    memory.remember("Old news", at="2020-01-01", visibility="shared", **old)
    memory.remember("Private news", at="2024-01-01", ttl=60, **new)
    memory.remember("Older news", at="2019-01-01", visibility="shared", ttl=60, **new)
    wait(minutes=2)
    assert memory.flush()["expiry"]
    assert objects(memory) == ["Berlin"]


@pytest.mark.parametrize("readers", ["shared", ["other"]])
def test_upkeep_changes_no_answer_that_rests_on_a_private_alias(memory, wait, readers):
    old, new = ENDINGS["alias"]
    other = memory.agent("other")
    memory.graph.upsert(entities=[ANA], visibility="private")
    memory.remember("Old news", at="2020-01-01", visibility=readers, **old)
    memory.remember("New news", at="2024-01-01", visibility=readers, ttl=60, **new)
    assert (objects(memory), sorted(objects(other))) == (["Lisbon"], ["Berlin", "Lisbon"])
    wait(minutes=2)
    before = objects(memory), objects(other)
    assert memory.flush()["expiry"]
    assert (objects(memory), objects(other)) == before == (["Berlin"], ["Berlin"])
