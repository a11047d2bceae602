import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import OWN_VECTORS, ids, python, texts
from support.llms import TableLlm, fact

from muninn import Conflict, InvalidInput, Memory, NotFound
from muninn.operations.privacy.copies import evict_erased
from muninn.types import Receipt


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def test_a_person_goes_with_all_that_derives_from_them(memory, open_memory):
    asha, ben = memory.person(phone="+91 98765 43210"), memory.person("ben")
    asha.link(email="asha@example.com")
    for person in (asha, ben):
        person.describe(name="Asha Rao", dob="1990-03-15")
    said, forgotten = asha.remember("I live in Berlin"), asha.remember("A secret wish")
    asha.update(said.id, "I live in Bonn")
    asha.working.add("call", "On hold")
    summary = memory.agent("a").remember(
        "Summary of a wish", derived_from=[forgotten.id], visibility="shared"
    )
    asha.forget(forgotten.id)
    ben.remember("Ben heard of the wish", derived_from=[summary.id])
    own, team = ben.remember("Ben's own wish"), memory.remember("The team's wish")
    memory.flush()
    elsewhere, person_id, heads = open_memory(config=OWN_VECTORS), asha.resolve().id, memory.admin.heads()
    assert len(elsewhere.person("ben").recall("wish", include_workspace=True)) == 4
    assert elsewhere.person(email="asha@example.com").recall("Bonn")

    receipt = memory.person(person_id).erase()
    counts = {"records": 1, "old_versions": 1, "facts": 2, "working": 1, "identifiers": 2, "profiles": 1}
    assert receipt.deleted == {**counts, "candidates": 1, "checkpoints": 0, "queued_jobs": 0, "derived": 2}
    for store in (memory, elsewhere):
        assert store.person(email="asha@example.com").resolve() is None
        assert not store.person(email="asha@example.com").recall("Bonn")
        assert set(ids(store.person("ben").recall("wish", include_workspace=True))) == {own.id, team.id}
    assert [*memory.people.candidates(), *asha.working.entries("call")] == []
    assert not any(each in receipt.model_dump_json() for each in ("sha", "9876543210", person_id))
    memory.check(heads=heads)
    with pytest.raises(NotFound, match="no such person"):
        asha.erase()
    asha.remember("Hello again")
    assert asha.resolve().id != person_id
    assert texts(asha.records()) == ["Hello again"]


def test_a_shared_record_loses_only_the_versions_that_came_from_the_person(memory):
    said = memory.person("asha").remember("The lift is broken")
    guide = memory.remember("I live in Berlin", key="guide")
    memory.update(guide.id, "I live in Bonn, says Asha", derived_from=[said.id])
    memory.update(guide.id, metadata={"checked": True})
    memory.remember("Draft by Asha", key="plan", derived_from=[said.id])
    memory.remember("A fresh plan", key="plan")
    old = memory.remember("Take the lift")
    memory.supersede(old.id, memory.remember("Take the stairs", derived_from=[said.id]).id)
    memory.person("asha").erase()
    assert (
        texts(memory.history(guide.id))
        == texts(memory.recall("Berlin Bonn", limit=1))
        == ["I live in Berlin"]
    )
    assert [each.object for each in memory.facts()] == ["Berlin"]
    assert texts(memory.history(memory.get(key="plan").id)) == ["A fresh plan"]
    assert memory.get(old.id).status == memory.get(key="guide").status == "active"
    assert memory.update(guide.id, "I live in Rome").record.version == 2
    memory.check()


def test_erasing_a_record(memory):
    scout = memory.agent("scout")
    scout.remember("I live in Berlin", at="2022-01-01")
    moved = scout.remember("I moved to Lisbon", at="2025-01-01")
    scout.update(moved.id, metadata={"seen": 1})
    scout.remember("Ship to Lisbon", derived_from=[moved.id])
    with pytest.raises(InvalidInput, match=moved.id):
        memory.admin.erase(moved.facts[0].id)
    receipt = memory.admin.erase(moved.id, reason="ticket-7")
    assert receipt.deleted == {"records": 1, "old_versions": 1, "facts": 2, "derived": 1}
    assert texts(scout.records()) == ["I live in Berlin"]
    assert [each.object for each in scout.facts()] == ["Berlin"]
    with pytest.raises(NotFound):
        memory.admin.erase(moved.id)
    memory.check()


def test_what_came_of_a_forgotten_record_can_still_be_erased(memory):
    source = memory.remember("A source")
    memory.remember("A copy", derived_from=[source.id])
    memory.forget(source.id)
    assert memory.admin.erase(source.id).deleted["derived"] == 1
    assert list(memory.records()) == []


def test_a_purge_takes_one_tenant_and_leaves_its_receipts(memory):
    gone, kept = memory.tenant("gone"), memory.tenant("kept")
    for tenant in (gone, kept):
        tenant.admin.configure(masking={"kinds": []})
        tenant.remember("A note")
        tenant.person("asha").remember("Hello")
        tenant.person("ben").remember("Hello")
        assert tenant.recall("note")
    first, last = gone.person("asha").erase(), gone.admin.purge()
    assert (last.deleted["records"], last.deleted["identifiers"]) == (2, 1)
    assert (gone.stats().records, len(gone.recall("note")), kept.stats().records) == (0, 0, 3)
    assert [entry.action for entry in gone.admin.audit()] == ["erase.person", "erase.tenant"]
    assert gone.remember("Card 4111 1111 1111 1111").masked
    assert list(gone.admin.receipts()) == [first, last]
    assert gone.admin.verify_receipt(first) and gone.admin.verify_receipt(last)
    assert not kept.admin.verify_receipt(last)
    with pytest.raises(NotFound):
        memory.tenant("never").admin.purge()
    memory.check()


def test_a_changed_receipt_fails(memory, open_memory, new_url):
    memory.person("asha").remember("Hello")
    key, receipt = memory.admin.receipt_key(), memory.person("asha").erase()
    sent = json.loads(receipt.model_dump_json())
    assert receipt.public_key == key
    assert memory.admin.verify_receipt(sent)
    flipped = {"pending": "scrubbed", "scrubbed": "pending"}[receipt.status]
    changes = {"status": flipped, "deleted": {"records": 9}, "at": "2020-01-01T00:00:00Z", "spaces": ["1"]}
    changes |= {"kind": "tenant", "reason": "other", "signature": "zz", "public_key": "00", "more": 1}
    assert [
        name for name, value in changes.items() if memory.admin.verify_receipt(sent | {name: value})
    ] == []
    stranger = open_memory(new_url(), config=OWN_VECTORS)
    stranger.person("asha").remember("Hello")
    assert not memory.admin.verify_receipt(stranger.person("asha").erase())


def test_a_client_reads_the_receipt_of_a_later_server_and_keeps_all_that_it_signed(memory):
    sent = memory.admin.erase(memory.remember("Hello").id).model_dump(mode="json") | {"later": ["a field"]}
    read = Receipt.model_validate_json(json.dumps(sent))
    assert read.model_dump(mode="json") == sent
    assert json.loads(read.signed_part())["later"] == ["a field"]


@pytest.mark.parametrize("held", ["person", "record", "derived", "tenant"])
def test_a_legal_hold_refuses_and_says_why(memory, held):
    asha = memory.person("asha")
    said = asha.remember("Hello")
    derived = memory.remember("She said hello", derived_from=[said.id])
    covering = {
        "person": {"person": "asha"},
        "record": {"record": said.id},
        "derived": {"record": derived.id},
    }
    hold = memory.admin.place_hold("Case 12", **covering.get(held, {"tenant": True}))
    for erase in (asha.erase, lambda: memory.admin.erase(said.id), memory.admin.purge):
        with pytest.raises(Conflict, match=r"legal hold.*Case 12"):
            erase()
    assert (memory.stats().records, list(memory.admin.receipts())) == (2, [])
    memory.admin.release_hold(hold.id)
    assert asha.erase().deleted["derived"] == 1


def test_a_queued_job_brings_nothing_back(open_memory):
    llm = TableLlm(uprooted=fact("lives_in", "Lisbon"))
    memory = open_memory(config=OWN_VECTORS, llm=llm)
    saved = {name: memory.person(name).remember(f"I have uprooted to Lisbon, says {name}") for name in "abcd"}
    memory.forget(saved["a"].id)
    memory.admin.erase(saved["b"].id)
    assert memory.person("c").erase().deleted["queued_jobs"] == 1
    llm.meanwhile = memory.person("d").erase
    memory.flush()
    stats = memory.stats()
    assert (len(llm.prompts), stats.records, stats.assertions, stats.extractions_waiting) == (1, 0, 0, 0)
    memory.check()


def test_writes_that_race_with_an_erase_are_whole_or_gone(memory, open_memory):
    writer = open_memory(config=OWN_VECTORS).person("asha")

    def write():
        for n in range(25):
            writer.remember_many([{"content": f"I like tea{n}"}, {"content": f"I like jam{n}"}])
            writer.link(cookie=f"c{n % 3}")

    erased = 0
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            if memory.person("asha").resolve():
                erased += (count := memory.person("asha").erase().deleted["records"])
                assert count % 2 == 0
        writing.result()
    assert erased + len(memory.person("asha").export().records) == memory.stats().records + erased == 50
    memory.check()


def test_the_questions_asked_of_a_person_go_when_another_process_erases_them(tmp_path):
    with Memory(tmp_path / "m.db", background=False) as one:
        one.person("asha").remember("I live in Berlin")
        one.person("asha").recall("Does Asha Rao live in Berlin?")
        runtime = one._transport.runtime
        python("import sys, muninn; muninn.Memory(sys.argv[1]).person('asha').erase()", tmp_path / "m.db")
        assert runtime.rankings.cache_info().currsize == 1
        evict_erased(runtime)
        assert runtime.rankings.cache_info().currsize == 0
