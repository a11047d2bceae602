import pytest
from support import OWN_VECTORS, notes, vector

from muninn import Forbidden, NotFound
from muninn.operations.scheduling.upkeep import JOBS


def summary(memory, **filters):
    return [(entry.kind, entry.actor, entry.action, entry.ids) for entry in memory.admin.audit(**filters)]


def test_changes_reads_refusals_and_admins_calls_are_in_order(memory, open_memory):
    private = memory.remember("The code name is Heron", facts=[]).id
    shared = memory.remember("Lunch at noon", visibility="shared", facts=[]).id
    with open_memory(agent="b") as other:
        other.recall("lunch")
        other.person("stranger").recall("lunch")
        for missing in (private, "never-existed"):
            with pytest.raises(NotFound):
                other.get(missing)
        with pytest.raises(Forbidden):
            other.update(shared, visibility="private")
    memory.admin.set_weights("classic")

    assert summary(memory) == [
        ("change", "default", "write", (private,)),
        ("change", "default", "write", (shared,)),
        ("read", "b", "recall", (shared,)),
        ("refusal", "b", "get", (private,)),
        ("refusal", "b", "update", ()),
        ("admin", "default", "admin.set_weights", ()),
    ]
    assert summary(memory, id=private, actor="b") == summary(memory, kind="refusal")[:1]
    assert summary(memory.tenant("other")) == []
    assert "lunch" not in repr(list(memory.admin.audit())).lower()
    memory.check(heads=memory.admin.heads())


def test_a_long_audit_is_listed_whole_and_in_order(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    for _ in range(2):
        id = memory.remember_many(notes(300))[0].id
        for _ in range(300):
            memory.get(id)
    assert [entry.kind for entry in memory.admin.audit()] == (["change"] * 300 + ["read"] * 300) * 2


def test_reads_are_counted_and_listings_are_not(open_memory):
    memory = open_memory(config=OWN_VECTORS | {"audit": {"reads": False}})
    id = memory.remember("A note", vector=vector(1)).id
    list(memory.records())
    assert (memory.usage(id).count, memory.usage(id).last_read) == (0, None)
    memory.get(id)
    memory.recall("note")
    assert memory.usage(id).count == 2
    memory.get(id)
    assert memory.usage(id).count == 3
    assert memory.usage(id).last_read > memory.get(id).stored_at
    assert summary(memory, kind="read") == []


def test_a_preview_is_audited_and_is_no_use(memory):
    id = memory.remember("The boiler is serviced in May.").id
    assert memory.recall("boiler", preview=True)[0].id == id
    assert memory.context("boiler", preview=True).text == memory.context("boiler").text != ""
    assert memory.usage(id).count == 1
    assert [entry.detail.get("preview") for entry in memory.admin.audit(kind="read")] == [True, True, None]


def test_a_tenant_chooses_how_long_reads_are_kept(memory, wait):
    id = memory.remember("A note").id
    memory.get(id)
    heads = memory.admin.heads()
    wait(days=10)
    memory.get(id)
    memory.flush()
    assert len(summary(memory, kind="read")) == 2
    memory.admin.configure(audit={"keep_days": 7})
    memory.flush()
    assert [kind for kind, *_ in summary(memory)] == ["change", "read", "admin"]
    memory.check(heads=heads)


@pytest.mark.parametrize("exception", [None, "forever", "hold"])
def test_a_new_store_keeps_reads_and_refusals_for_ninety_days(memory, wait, exception):
    id = memory.remember("A note").id
    if exception == "forever":
        memory.admin.configure(audit={"keep_days": "forever"})
    elif exception == "hold":
        memory.admin.place_hold(record=id, reason="Case 7")
    memory.get(id)
    with pytest.raises(NotFound):
        memory.agent("other").get(id)
    left = []
    for days in (89, 2):
        wait(days=days)
        memory.flush()
        left.append([kind for kind, *_ in summary(memory) if kind != "admin"])
    assert left[0] == ["change", "read", "refusal"]
    assert left[1] == (left[0] if exception else ["change"])
    memory.check()


@pytest.mark.in_process("It asks the background's own question.")
def test_the_background_finds_the_tenants_with_old_reads(memory, wait):
    for tenant in map(memory.tenant, ("early", "late")):
        tenant.get(tenant.remember("A note").id)
        tenant.flush()
        wait(days=50)
    assert JOBS["audit"].tenants(memory._transport.runtime) == {"early"}
    memory.tenant("early").flush()
    assert JOBS["audit"].tenants(memory._transport.runtime) == set()


def test_reads_and_exports_say_whose_data_it_was(memory):
    older, asha = memory.person("u1").describe(), memory.person(email="asha@example.com")
    id = asha.describe(name="Asha").id
    asha.export()
    asha.get(asha.remember("A note").id)
    memory.person("ben").describe()
    memory.person("ben").export()
    asha.link("u1")
    for known_as in (id, older.id):
        entries = list(memory.admin.audit(person=known_as))
        assert [entry.action for entry in entries] == ["person.export", "write", "get", "person.link"]
        assert {entry.detail["person"] for entry in entries} <= {id, older.id}
    assert "asha" not in repr(entries).lower()
    asha.erase()
    assert [entry.action for entry in memory.admin.audit(person=id, kind="erasure")] == ["erase.person"]


def test_a_decision_is_found_by_its_action_and_its_time_and_without_the_listings(memory):
    id = memory.remember("A note").id
    memory.get(id)
    list(memory.people.list())
    memory.admin.retract(id, dry_run=True)
    memory.person("a").link(email="a@example.com")
    memory.admin.set_weights("classic")

    def actions(**filters):
        return [entry.action for entry in memory.admin.audit(**filters)]

    assert actions(reads=False) == ["write", "person.link", "admin.set_weights"]
    assert actions(action=["get", "people.list"]) == ["get", "people.list"]
    (link,) = memory.admin.audit(action="person.link")
    assert actions(since=link.at, until=link.at) == ["person.link"]
    assert actions(until=link.at) == actions()[:-1]


def test_entries_that_waited_are_listed_by_their_time(memory, open_memory):
    id = memory.remember("A note", visibility="shared").id
    with open_memory(agent="slow") as slow:
        slow.get(id)
        memory.get(id)
        memory.flush()
    assert [entry.actor for entry in memory.admin.audit(kind="read")] == ["slow", "default"]


@pytest.mark.in_process("A server's audit is flushed by the server.")
def test_exports_and_admins_changes_are_in_the_audit_before_they_return(memory, open_memory):
    memory.person("asha").describe()
    acts = {
        "person.export": memory.person("asha").export,
        "admin.export": memory.admin.export,
        "admin.set_weights": lambda: memory.admin.set_weights("classic"),
    }
    for action, act in acts.items():
        act()
        assert summary(open_memory(), kind="admin")[-1][2] == action
