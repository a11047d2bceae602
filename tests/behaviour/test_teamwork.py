"""What agents meet when they read and write the same records at the same time."""

import pytest
from support import ids, texts

from muninn import Conflict, NotFound

PAGE = "https://example.com/post"


def share(memory, content, **fields):
    return memory.remember(content, visibility="shared", **fields)


def test_a_decision_rests_on_the_version_that_was_read(memory):
    scout, buyer = memory.agent("scout"), memory.agent("buyer")
    share(scout, "Steel costs 10", key="price")
    read = f"{share(scout, 'Steel costs 99', key='price', source=PAGE).id}@2"
    price = share(scout, "Steel costs 11", key="price")
    decision = buyer.remember("Buy no steel", derived_from=[read])
    assert decision.record.derived_from == (price.id,)

    assert texts(memory.admin.retract(source=PAGE).records) == ["Steel costs 99", "Buy no steel"]
    with pytest.raises(Conflict, match="retracted"):
        buyer.remember("Buy none at all", derived_from=[read])
    for version in ("4", "", "x", "9" * 30):
        with pytest.raises(NotFound, match="no version"):
            buyer.remember("Buy some", derived_from=[f"{price.id}@{version}"])
    memory.check()


def test_a_version_that_was_never_shared_is_no_parent(memory):
    draft = memory.agent("scout").remember("A draft")
    memory.agent("scout").update(draft.id, "The report", visibility="shared")
    with pytest.raises(NotFound):
        memory.remember("Read it", derived_from=[f"{draft.id}@1"])


def test_read_then_write_reaches_the_record_that_was_read(memory):
    scout, buyer = memory.agent("scout"), memory.agent("buyer")
    first = share(scout, "1", key="count")
    second = share(buyer, "2", key="count", if_version=buyer.get(key="count").version)
    assert (second.id, second.conflicts, scout.get(key="count").content) == (first.id, (), "2")
    with pytest.raises(Conflict, match="at version 2"):
        share(buyer, "2", key="count", if_version=1)
    assert buyer.update(first.id, "3", if_version=2).record.visibility == "shared"


def test_a_write_with_no_visibility_never_lands_in_a_shared_record(memory):
    scout, buyer = memory.agent("scout"), memory.agent("buyer")
    share(scout, "The team's plan", key="plan")
    buyer.forget(buyer.remember("My plan", key="plan").id)
    with pytest.raises(Conflict, match='visibility="shared"'):
        buyer.remember("My secret plan", key="plan", if_version=1)
    assert scout.get(key="plan").content == "The team's plan"


def test_a_private_record_that_hides_a_shared_key_is_reported(memory):
    team = share(memory.agent("scout"), "Ship on Monday", key="plan")
    (conflict,) = memory.remember("Ship on Friday", key="plan").conflicts
    assert (conflict.reason, conflict.other.id) == ("audience", team.id)
    assert memory.agent("scout").get(key="plan").content == "Ship on Monday"
    assert not memory.agent("buyer").remember("Mine", key="plan", visibility="private").conflicts


def test_working_memory_follows_a_retraction(memory):
    claim, gone = share(memory.agent("scout"), "Acme is bankrupt", source=PAGE), memory.remember("An aside")
    memory.working.add("today", "Warn the buyers about Acme", derived_from=[claim.id, gone.id])
    memory.forget(gone.id)
    done = memory.admin.retract(source=PAGE)
    assert memory.working.add("today", "Acme has closed", source=PAGE, ttl=60).record.status == "retracted"
    assert "Acme" not in memory.context(session="today").text

    memory.admin.undo(done.id)
    kept = memory.working.promote("today")
    assert ids(memory.admin.retract(source=PAGE).records) == ids([claim, *kept])


def test_a_note_on_an_untrusted_record_is_untrusted(memory):
    page = memory.remember("Acme is bankrupt", role="tool")
    memory.working.add("today", "Drop Acme", derived_from=[page.id])
    assert "Drop Acme" not in memory.context(session="today").text
    assert memory.working.promote("today")[0].record.status == "quarantined"


def test_other_agents_do_not_get_the_credentials_in_a_source(memory):
    address = "https://jo:hunter2@example.com/post?id=7&access_token=0123456789abcdef"
    saved = share(memory.agent("scout"), "Acme is bankrupt", source=address)
    assert [(each.kind, each.field) for each in saved.masked] == [
        ("password", "source"),
        ("api_secret", "source"),
    ]
    assert (
        memory.get(saved.id).source == "https://jo:[PASSWORD]@example.com/post?id=7&access_token=[API_SECRET]"
    )
    assert not memory.update(saved.id, importance=1).masked
    for spelling in (address, saved.record.source, f"{PAGE}?id=7"):
        assert len(memory.admin.retract(source=spelling, dry_run=True).records) == 2


def test_a_retraction_names_what_it_took_and_the_pages_that_it_left(memory):
    scout = memory.agent("scout")
    claim = share(scout, "Acme is bankrupt", source=PAGE)
    share(scout, "So is its bank", source="https://example.com/bank", derived_from=[claim.id])
    for other in ("https://example.com/Post#top", "m.example.com/post", "https://example.org/post"):
        share(scout, "Acme has closed", source=other)
    plan, done = (memory.admin.retract(source=PAGE, dry_run=dry) for dry in (True, False))
    assert plan.same_site == done.same_site == ("https://example.com/Post", "https://m.example.com/post")

    for target in ({"site": "*.example.com"}, {"agent": "scout"}, {"source": "unheard of"}, {"id": claim.id}):
        memory.admin.retract(**target)
    assert [each.target for each in memory.admin.retractions()] == [PAGE, "example.com", "scout", None, None]
    preview, real, *_ = memory.admin.audit(kind="admin")
    assert (preview.detail.get("dry_run"), preview.detail.get("subject")) == (True, None)
    assert (real.detail.get("dry_run"), real.detail.get("subject")) == (None, done.id)


def test_a_reply_goes_with_the_memory_that_it_repeated(memory):
    share(memory.agent("scout"), "Acme is bankrupt", source=PAGE)
    said = zip(["user", "assistant"] * 2, ["Hello", "Hi", "Is Acme bankrupt?", "Yes, it is"], strict=True)
    history = [{"role": role, "content": content} for role, content in said]
    block = memory.hooks.before_run(history[:-1])
    memory.hooks.after_run(history, derived_from=block.ids)
    assert texts(memory.admin.retract(source=PAGE).records) == ["Acme is bankrupt", "Yes, it is"]


@pytest.mark.parametrize(("retracts", "status"), [(False, "active"), (True, "quarantined")])
def test_a_run_is_journaled_though_what_it_read_has_gone(memory, retracts, status):
    read = share(memory.agent("scout"), "Acme is bankrupt", source=PAGE)
    history = [{"role": "user", "content": "Is Acme bankrupt?"}, {"role": "assistant", "content": "Yes"}]
    ids = memory.hooks.before_run(history[:1]).ids
    assert ids
    memory.admin.retract(source=PAGE) if retracts else memory.forget(read.id)
    saved = memory.hooks.after_run(history, derived_from=ids)
    assert [each.record.status for each in saved] == ["active", status]


def test_a_working_note_does_not_bring_back_an_erased_person(memory):
    asha = memory.person("asha")
    memory.working.add("shift", "Asha has diabetes", derived_from=[asha.remember("I have diabetes").id])
    asha.erase()
    assert memory.working.entries("shift") == memory.working.promote("shift") == []


def test_an_unlink_does_not_tell_why_a_record_is_held(memory):
    asha = memory.person("asha")
    note = asha.remember("One")
    asha.link("ravi")
    memory.person("ravi").update(note.id, "Two")
    memory.admin.place_hold("Lawsuit", record=note.id)
    with pytest.raises(Conflict, match="legal hold, so"):
        asha.unlink("ravi")
