import pytest
from support import OWN_VECTORS, ids, texts

from muninn import Conflict, InvalidInput, NotFound


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def homes(memory, **options):
    return [fact.object for fact in memory.facts(**options)]


def test_by_default_upkeep_deletes_nothing_and_leaves_rankings_alone(memory, wait):
    memory.remember("I live in Berlin", at="1999-01-01")
    memory.update(memory.remember("Berlin is big", importance=0).id, "Berlin is huge")
    now = wait(days=36_500)
    before = memory.recall("Berlin", now=now), memory.stats()
    assert {job for job, done in memory.flush().items() if done} <= {"replies"}
    assert (memory.recall("Berlin", now=now), memory.stats()) == before


def test_retention_is_by_tenant_tier_and_age(memory, wait):
    other = memory.tenant("other")
    other.remember("An old episode")
    memory.person("jo").remember("I live in Berlin")
    memory.remember_many([{"content": "An old episode"}, {"content": "An old rule", "tier": "semantic"}])
    edited = memory.remember("A draft")
    wait(days=20)
    memory.update(edited.id, "An edited episode")
    memory.remember("An import", at="2001-01-01")
    wait(days=20)
    assert memory.admin.preview_retention({"episodic_days": 30}).aged == 2
    assert memory.admin.preview_retention({"episodic_days": 30, "counted_from": "at"}).aged == 4
    assert memory.flush()["retention"] == 0

    memory.admin.configure(retention={"episodic_days": 30})
    reports = {report.tenant: report.done["retention"] for report in memory.admin.upkeep()}
    assert reports == {"default": 3, "other": 0}
    assert sorted(texts(memory.records())) == ["An edited episode", "An import", "An old rule"]
    assert (homes(memory.person("jo")), len(other.recall("episode")), memory.flush()["retention"]) == (
        [],
        1,
        0,
    )
    memory.check()


def test_retention_does_not_bring_back_what_was_displaced(memory, wait):
    memory.remember("I live in Berlin", tier="semantic", at="2020-01-01")
    memory.remember("I moved to Lisbon", at="2024-01-01")
    memory.admin.configure(retention={"episodic_days": 1})
    wait(days=2)
    memory.flush()
    assert (homes(memory), homes(memory, as_of="2021-01-01")) == ([], ["Berlin"])


def test_compaction_keeps_the_facts_of_deleted_episodes_with_their_lineage(memory, wait):
    memory.remember("I live in Berlin", at="2020-01-01")
    memory.remember("I moved to Lisbon", at="2024-01-01", source="https://example.com/chat")
    before = list(memory.facts())
    memory.admin.configure(retention={"episodic_days": 1, "keep_facts": True})
    wait(days=2)
    memory.flush()
    assert {record.tier for record in memory.records()} == {"semantic"}
    assert (list(memory.facts()), homes(memory, as_of="2021-01-01")) == (before, ["Berlin"])
    assert (ids(memory.recall("Lisbon"))[:1], memory.flush()["retention"]) == (ids(before), 0)
    memory.check()
    memory.admin.retract(source="https://example.com/chat")
    assert homes(memory) == ["Berlin"]


def test_old_versions_go_unless_something_rests_on_them(memory, wait):
    id = memory.remember("Plan one").id
    memory.update(id, "Plan two")
    memory.remember("A decision", derived_from=[id])
    memory.update(id, "Plan three")
    memory.update(id, "Plan four")
    wait(days=8)
    memory.update(id, "Plan five")
    memory.admin.configure(retention={"old_version_days": 7})
    assert memory.admin.preview_retention().old_versions == memory.flush()["retention"] == 2
    assert sorted(each.version for each in memory.history(id)) == [2, 4, 5]
    assert memory.update(id, "Plan six").record.version == 6
    memory.check()


def test_decay_takes_only_what_is_neither_read_nor_important(memory, wait):
    memory.remember_many(
        [
            {"content": "Chat on herons", "importance": 0.1},
            {"content": "Chat on the weather", "importance": 0.1},
            {"content": "The vault's place", "importance": 0.9},
            {"content": "I am allergic to peanuts", "importance": 0.1},
        ]
    )
    memory.admin.configure(retention={"unread_days": 30})
    wait(days=40)
    memory.recall("herons", limit=1)
    assert memory.flush()["retention"] == 1
    assert "Chat on the weather" not in texts(memory.records())


def test_a_bad_policy_is_refused(memory):
    for policy in ({"episodic_days": 0}, {"episodic_days": True}, {"episodic_days": "never"}):
        with pytest.raises(InvalidInput, match=r"retention\.episodic_days"):
            memory.admin.configure(retention=policy)
    with pytest.raises(InvalidInput, match="Did you mean"):
        memory.admin.preview_retention({"episode_days": 3})


def test_a_hold_on_a_record_covers_its_facts_and_outlasts_its_ttl(memory, wait):
    saved, free = memory.remember("I live in Berlin", ttl=60), memory.remember("A note", ttl=60)
    hold = memory.admin.place_hold("Case 17", record=saved.facts[0].id)
    for doomed in ([free.id, saved.id], saved.facts[0].id):
        with pytest.raises(Conflict, match=f"legal hold.*Case 17.*{hold.id}"):
            memory.forget(doomed)
    wait(minutes=2)
    assert (memory.flush()["expiry"], list(memory.records()), memory.admin.holds()) == (1, [], [hold])
    assert ids(memory.admin.held_records(hold.id)) == [saved.id, saved.facts[0].id]
    assert memory.admin.release_hold(hold.id) == hold
    assert (memory.flush()["expiry"], memory.admin.holds()) == (2, [])


def test_a_hold_on_a_person_stops_forgetting_and_retention(memory, wait):
    jo = memory.person(email="jo@example.com")
    _, saved = jo.remember_many([{"content": "First"}, {"content": "Second"}])
    memory.person("al").remember("Third")
    hold = memory.admin.place_hold("Audit", email="Jo@Example.com")
    with pytest.raises(Conflict, match="Audit"):
        jo.forget(saved.id)
    memory.admin.configure(retention={"episodic_days": 1})
    wait(days=2)
    assert memory.admin.preview_retention().held == 2
    (report,) = memory.admin.upkeep()
    assert (report.done["retention"], ids(report.holds)) == (1, [hold.id])
    assert sorted(texts(memory.admin.held_records(hold.id))) == ["First", "Second"]


def test_a_hold_on_a_tenant_covers_that_tenant_until_the_last_is_released(memory, wait):
    other = memory.tenant("other")
    holds = [memory.admin.place_hold(reason, tenant=True) for reason in ("One", "Two")]
    saved = memory.person("jo").remember("A note", ttl=60)
    other.forget(other.remember("A note").id)
    with pytest.raises(NotFound):
        other.admin.release_hold(holds[0].id)
    memory.admin.release_hold(holds[0].id)
    with pytest.raises(Conflict, match="Two"):
        memory.forget(saved.id)
    wait(minutes=2)
    assert memory.flush()["expiry"] == 0
    memory.admin.release_hold(holds[1].id)
    assert memory.flush()["expiry"] == 1


def test_a_hold_names_one_thing_that_exists(memory):
    for named in ({}, {"record": "a", "tenant": True}, {"person": "a", "email": "a@example.com"}):
        with pytest.raises(InvalidInput, match="exactly one"):
            memory.admin.place_hold("Why", **named)
    for named in ({"record": "missing"}, {"person": "nobody"}):
        with pytest.raises(NotFound):
            memory.admin.place_hold("Why", **named)
