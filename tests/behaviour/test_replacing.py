"""A write that names what it replaces, and one that asks what it might replace."""

import pytest
from support import OWN_VECTORS, ids, texts, vector

from muninn import Conflict, InvalidInput, NotFound

PAGE = "https://example.com/news"


@pytest.fixture
def plain(open_memory):
    return open_memory(config=OWN_VECTORS)


def objects(memory):
    return sorted(fact.object for fact in memory.facts())


def everything(memory):
    return list(memory.records(tiers=["episodic", "semantic"])), list(memory.facts())


def test_the_nearest_are_earlier_memories_that_still_hold_and_that_the_writer_may_see(memory):
    gp = memory.remember("My GP is Dr Okafor", at="2026-01-05")
    stale = memory.remember("My GP is Dr Hill", at="2020-01-05", facts=[])
    memory.supersede(stale.id, gp.id)
    memory.remember("The boiler was serviced")
    memory.agent("other").remember("My GP is Dr Secret")
    memory.person("jo").remember("My GP is Dr Jo")
    new = memory.remember("Changed GP in March 2021, seeing Dr Varga", nearest=5, facts=[])
    assert texts(new.nearest) == ["My GP is Dr Okafor", "The boiler was serviced"]
    assert new.nearest[0].similarity > new.nearest[1].similarity
    assert ids(memory.remember("A new GP again", nearest=1).nearest) in ([new.id], [gp.id])
    assert memory.remember("Yet another GP").nearest == ()
    assert memory.person("new").remember("My GP is Dr Ng", nearest=3).nearest == ()


def test_what_the_write_itself_has_ended_is_not_among_the_nearest(memory):
    memory.remember("I live in Berlin", at="2022-05-01")
    memory.remember("My plan is to sail", key="plan", facts=[])
    rent = memory.remember("The rent is too high", facts=[])
    kept = memory.remember("Trams are nice", facts=[])
    moved = memory.remember("I live in Lisbon", key="plan", replaces=[rent.id], nearest=5)
    assert ids(moved.nearest) == [kept.id]


def test_the_nearest_by_the_callers_own_vectors_or_else_by_words(plain):
    first, second = (plain.remember(f"Note {word}", vector=vector(word)) for word in ("alpha", "beta"))
    assert ids(plain.remember("Other", vector=vector("beta"), nearest=1).nearest) == [second.id]
    assert ids(plain.remember("More on alpha", nearest=1).nearest) == [first.id]


def test_a_replaced_record_and_its_facts_hold_until_the_new_one(plain):
    old = plain.remember("I like tea", at="2024-01-01")
    new = plain.remember("Gone off hot drinks", at="2025-01-01", replaces=[old.id, old.id])
    (ended,) = new.superseded
    assert ended == plain.get(old.id)
    assert (ended.status, ended.superseded_by, ended.valid_until) == ("superseded", new.id, new.record.at)
    assert (objects(plain), [fact.object for fact in plain.facts(as_of="2024-06-01")]) == ([], ["tea"])
    plain.check()


UNDOING = {
    "forget": lambda memory, id: memory.forget(id),
    "erase": lambda memory, id: memory.admin.erase(id),
    "retract": lambda memory, id: memory.admin.retract(id),
    "retract the source": lambda memory, id: memory.admin.retract(source=PAGE),
    "retract the agent": lambda memory, id: memory.admin.retract(agent="writer"),
}


@pytest.mark.parametrize("way", UNDOING)
def test_undoing_the_write_gives_back_exactly_what_was(plain, way):
    plain.remember("I live in Rome", at="2020-01-01", visibility="shared")
    home = plain.remember("I live in Berlin", at="2022-01-01", visibility="shared")
    tea = plain.remember("I like tea", visibility="shared")
    before = everything(plain)
    new = plain.agent("writer").remember(
        "All that has changed", visibility="shared", source=PAGE, replaces=[home.id, tea.facts[0].id]
    )
    assert objects(plain) == []
    UNDOING[way](plain, new.id)
    after = [
        [each.model_copy(update={"superseded_by": None}) for each in found if each.id != new.id]
        for found in everything(plain)
    ]
    assert after == [[each.model_copy(update={"superseded_by": None}) for each in found] for found in before]
    assert plain.get(home.id) == home.record
    plain.check()


def test_retracting_just_the_version_that_replaced_a_record_brings_it_back(plain):
    tea = plain.remember("I like tea")
    note = plain.remember("Nothing yet", key="note")
    edit = plain.remember("No more tea", key="note", source=PAGE, replaces=[tea.id, note.id])
    assert (edit.id, ids(edit.superseded), objects(plain)) == (note.id, [note.id, tea.id], [])
    retraction = plain.admin.retract(source=PAGE)
    assert (plain.get(note.id).content, objects(plain)) == ("Nothing yet", ["tea"])
    plain.admin.undo(retraction.id)
    assert objects(plain) == []


def test_and_so_does_erasing_just_that_version(plain):
    tea, juice = plain.remember("I like tea"), plain.remember("I like juice")
    note = plain.remember("No more juice", key="note", replaces=[juice.id])
    page = plain.remember("A rumour")
    plain.remember("No more tea", key="note", derived_from=[page.id], replaces=[tea.id])
    plain.admin.erase(page.id)
    assert (plain.get(note.id).content, objects(plain)) == ("No more juice", ["tea"])


def test_the_nearest_count_as_read_in_the_audit_and_not_as_used(plain):
    old = plain.remember("Note alpha")
    plain.remember("More on alpha", nearest=1)
    plain.flush()
    (entry,) = plain.admin.audit(kind="read")
    assert (entry.action, list(entry.ids), plain.usage(old.id).count) == ("remember", [old.id], 0)


def test_a_write_that_may_not_replace_stores_nothing(plain):
    own, shared = plain.remember("Mine"), plain.remember("Ours", visibility="shared")
    verified, hidden = plain.remember("Checked", trust="verified"), plain.agent("other").remember("Theirs")
    jos, tea = plain.person("jo").remember("Jo's", visibility="private"), plain.remember("I like tea")
    gone = plain.remember("Gone")
    plain.supersede(gone.id, own.id)
    before = everything(plain)
    for id, fields, error, cause in [
        (shared.id, {}, Conflict, "visibility is 'shared'"),
        (verified.id, {}, Conflict, "it is verified"),
        (own.id, {"trust": "untrusted"}, Conflict, "quarantined"),
        (hidden.id, {}, NotFound, "no record"),
        (jos.id, {}, Conflict, "same person"),
        (gone.id, {}, Conflict, f"already been superseded, by {own.id}"),
        (tea.facts[0].id, {}, InvalidInput, "says what"),
    ]:
        with pytest.raises(error, match=rf"records\[1\].*{cause}"):
            plain.remember_many([{"content": "First"}, {"content": "I like tea", "replaces": [id], **fields}])
    with pytest.raises(NotFound):
        plain.person("bo").remember("Bo's", visibility="private", replaces=[jos.id])
    assert everything(plain) == before


def test_a_retry_replaces_nothing_twice_and_a_conflict_is_settled_at_once(plain):
    plain.admin.configure(facts={"conflict_strategy": "ask_agent"})
    old = plain.remember("I live in Rome")
    first, again = (
        plain.remember("I live in Oslo", replaces=[old.id], idempotency_key="k") for _ in range(2)
    )
    assert (again.id, again.replayed, first.conflicts, plain.conflicts()) == (first.id, True, (), [])
    assert objects(plain) == ["Oslo"]
