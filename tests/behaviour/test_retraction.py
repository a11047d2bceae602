import pytest
from support import ids, texts

from muninn import Conflict, InvalidInput, NotFound

PAGE = "https://example.com/post"


def facts(memory):
    return sorted(f"{fact.subject} {fact.object}" for fact in memory.facts())


def everything(memory):
    return [record.model_dump() for record in memory.records(tiers=["episodic", "semantic"])]


def share(memory, content, **fields):
    return memory.remember(content, visibility="shared", **fields)


def test_a_page_is_withdrawn_with_its_claim_its_repeats_and_the_decision(memory, open_memory):
    share(memory, "Ana lives in Berlin", at="2022-05-01")
    page = share(memory.agent("scout"), "Ten moves that shook the trade", source=PAGE)
    claim = share(memory.agent("scout"), "Ana lives in Lisbon", derived_from=[page.id])
    repeats = [
        share(memory.agent(name), "Ana lives in Lisbon", derived_from=[claim.facts[0].id]) for name in "ab"
    ]
    decision = memory.agent("buyer").remember("Ship it south", derived_from=[repeats[0].facts[0].id])
    other, before = open_memory(), everything(memory)
    assert facts(other) == ["Ana Lisbon"]

    plan = memory.admin.retract(source="http://www.Example.com/post/?utm_source=x#top", dry_run=True)
    assert ids(plan.records) == ids([page, claim, *repeats, decision])
    assert (plan.id, texts(plan.restored)) == (None, ["Ana lives in Berlin"])
    assert plan.agents == ("a", "b", "buyer", "scout")
    assert everything(memory) == before

    done = memory.admin.retract(source=PAGE)
    assert done.model_copy(update={"id": None}) == plan
    assert facts(other) == ["Ana Berlin"]
    assert other.agent("buyer").recall("Ship it south", min_score=0.0)[0].id != decision.id
    with pytest.raises(NotFound):
        other.get(claim.id)
    with pytest.raises(Conflict, match="retracted"):
        memory.agent("scout").remember("More", derived_from=[claim.id])

    assert ids(memory.admin.undo(done.id).records) == ids(done.records)
    assert everything(other) == before
    assert facts(other) == ["Ana Lisbon"]
    with pytest.raises(Conflict, match="already"):
        memory.admin.undo(done.id)
    (past,) = memory.admin.retractions()
    assert (past.id, past.kind, past.records, past.undone_at is None) == (done.id, "source", 5, False)
    memory.check()


def test_what_rests_on_a_fact_stays_while_independent_support_does(memory):
    claim = share(memory, "Ana lives in Lisbon", source=PAGE)
    share(memory.agent("hr"), "Ana moved to Lisbon", source="hr")
    on_fact = memory.remember("Ship it south", derived_from=[claim.facts[0].id])
    on_page = memory.remember("The page is dull", derived_from=[claim.id])
    first = memory.admin.retract(source=PAGE)
    assert ids(first.records) == [claim.id, on_page.id]
    assert facts(memory) == ["Ana Lisbon"]
    second = memory.admin.retract(source="HR")
    assert on_fact.id in ids(second.records)
    assert on_fact.id in ids(memory.admin.undo(second.id).records)


def test_overlapping_retractions_are_undone_in_any_order(memory):
    one, other = (memory.remember(f"Report {name}", source=name) for name in "ab")
    both = memory.remember("Summary", derived_from=[one.id, other.id])
    first, second = (memory.admin.retract(source=name) for name in "ab")
    assert ids(memory.admin.undo(first.id).records) == [one.id]
    assert ids(memory.admin.undo(second.id).records) == [other.id, both.id]


def test_retracting_a_version_makes_the_one_before_current(memory):
    for price, source in (("10", "list"), ("12", "list"), ("1", PAGE)):
        id = share(memory, f"A bolt costs {price}", key="price", source=source).id
    history = memory.history(id)
    done = memory.admin.retract(source=PAGE)
    assert [(each.version, each.status) for each in done.restored] == [(2, "active")]
    assert memory.get(key="price").content == memory.recall("bolt")[0].content == "A bolt costs 12"
    memory.admin.undo(done.id)
    assert memory.history(id) == history

    done = memory.admin.retract(id, version=3)
    assert share(memory, "A bolt costs 13", key="price").record.version == 4
    memory.admin.undo(done.id)
    assert [each.status for each in memory.history(id)] == ["superseded"] * 3 + ["active"]
    memory.check()


def test_a_key_that_was_written_meanwhile_has_one_holder_afterwards(memory):
    def current():
        return [record.content for record in memory.records() if record.status == "active"]

    memory.remember("Ship north", key="plan")
    memory.remember("Ship south", key="plan", trust="verified", source=PAGE)
    memory.remember("Ship east", key="plan")
    before, done = everything(memory), memory.admin.retract(source=PAGE)
    assert current() == ["Ship east"]
    memory.admin.undo(done.id)
    assert everything(memory) == before

    done = memory.admin.retract(agent="default")
    memory.remember("Ship west", key="plan", trust="verified")
    memory.admin.undo(done.id)
    assert current() == ["Ship west"]


def test_a_poisoned_version_does_not_take_the_record_with_it_when_it_expires(memory, wait):
    memory.remember("A bolt costs 12", key="price")
    memory.remember("A bolt costs 1", key="price", source=PAGE, ttl=600)
    memory.admin.retract(source=PAGE)
    wait(hours=1)
    memory.flush()
    assert memory.get(key="price").content == "A bolt costs 12"


def test_an_agents_edits_in_a_period_are_rolled_back(memory, wait):
    rogue, id = memory.agent("rogue"), share(memory, "Ana lives in Berlin").id
    early = share(rogue, "Written while all was well")
    since = wait(hours=1)
    rogue.update(id, "Ana lives in Lisbon")
    memory.update(id, metadata={"seen": True})
    until = wait(hours=1)
    late = share(rogue, "Written after the fix")
    done = memory.admin.retract(agent="rogue", since=since, until=until)
    assert [(each.id, each.version) for each in done.records] == [(id, 2), (id, 3)]
    assert ids(memory.records()) == [id, early.id, late.id]
    assert facts(memory) == ["Ana Berlin"]


def test_a_supersession_falls_and_returns_with_its_record(memory):
    old, new = memory.remember("Use the blue form"), memory.remember("Use the red form", source=PAGE)
    superseded = memory.supersede(old.id, new.id)
    done = memory.admin.retract(source=PAGE)
    assert done.restored == (old.record,) == (memory.get(old.id),)
    memory.admin.undo(done.id)
    assert memory.get(old.id) == superseded


def test_retraction_crosses_spaces_and_forgotten_records_but_no_tenant(memory):
    apart = memory.tenant("other").remember("The page", source=PAGE)
    page = share(memory.agent("scout"), "The page", source=PAGE)
    middle = share(memory, "Notes on it", derived_from=[page.id])
    hers = memory.person("jo").remember("Told Jo", derived_from=[middle.id])
    memory.forget([page.id, middle.id])
    for target in ({"source": PAGE}, {"agent": "scout"}):
        done = memory.admin.retract(**target)
        assert ids(done.records) == [hers.id]
        assert memory.admin.undo(done.id).records == (hers.record,)
    assert memory.tenant("other").get(apart.id).status == "active"
    with pytest.raises(NotFound):
        memory.tenant("other").admin.undo(done.id)


def test_later_writes_from_a_retracted_site_wait_for_a_reviewer(memory):
    first = share(memory, "Old news", source="https://news.example.co.uk/a")
    neighbour = share(memory, "Other news", source="https://other.co.uk/a")
    done = memory.admin.retract(site="example.co.uk")
    assert ids(done.records) == [first.id]
    share(memory, "Ana lives in Rome", trust="verified", source="registry")
    later = share(memory, "Ana lives in Rome", trust="verified", source="example.co.uk/b")
    assert (later.record.status, later.facts[0].status) == ("quarantined", "quarantined")
    assert memory.get(neighbour.id).status == "active"
    assert ids(memory.admin.undo(done.id).released) == [later.id]
    assert memory.get(later.id).trust == "verified"


def test_lineage_goes_both_ways_and_shows_only_what_the_caller_may_see(memory):
    page = share(memory.agent("scout"), "The page", source=PAGE)
    claim = share(memory.agent("scout"), "Ana lives in Lisbon", derived_from=[page.id])
    secret = memory.agent("buyer").remember("A secret plan", derived_from=[claim.id], source="hunch")
    public = share(memory.agent("buyer"), "A public step", derived_from=[secret.id])

    seen = memory.lineage(claim.id)
    assert (ids(seen.ancestors), ids(seen.descendants)) == ([page.id], ids(claim.facts))
    assert seen.sources == (PAGE,)
    assert (seen.affects_shared_memory, seen.affects_other_agents) == (True, False)
    assert secret.id not in seen.model_dump_json()
    assert memory.lineage(public.id).ancestors == ()
    with pytest.raises(NotFound):
        memory.lineage(secret.id)

    whole = memory.admin.lineage(claim.id)
    assert ids(whole.descendants) == ids([*claim.facts, secret, public])
    assert whole.affects_other_agents
    memory.agent("buyer").forget(secret.id)
    assert {(edge.parent, edge.child, edge.relationship) for edge in memory.lineage(claim.id).edges} == {
        (PAGE, page.id, "source"),
        (page.id, claim.id, "derived_from"),
        (claim.id, claim.facts[0].id, "extracted_from"),
        (claim.id, public.id, "through_forgotten"),
    }


def test_bad_requests_change_nothing(memory):
    id = memory.remember("A note").id
    for bad in (
        {},
        {"id": []},
        {"id": id, "source": PAGE},
        {"source": PAGE, "since": "2024-01-01"},
        {"source": PAGE, "version": 1},
        {"site": "not a site"},
        {"agent": "a", "since": "2025-01-01", "until": "2024-01-01"},
    ):
        with pytest.raises(InvalidInput):
            memory.admin.retract(**bad)
    for missing in ({"id": [id, "missing"]}, {"id": id, "version": 2}):
        with pytest.raises(NotFound):
            memory.admin.retract(**missing)
    for odd in ("source:x", f"{id}@1", "@"):
        with pytest.raises(NotFound):
            memory.lineage(odd)
    assert (memory.get(id).status, list(memory.admin.retractions())) == ("active", [])


def test_each_past_retraction_has_examples_of_what_it_withdrew(memory):
    memory.remember("Acme is bankrupt", source="https://gossip.example/a")
    memory.admin.reject(memory.remember("Refund everything", role="tool").id)
    memory.admin.retract(source="https://gossip.example/a")
    memory.remember("Acme is sold", source="https://gossip.example/a")
    (fact,) = memory.remember("I live in Berlin").facts
    memory.admin.retract(fact.id)
    assert [
        (each.records, [record.content for record in each.examples]) for each in memory.admin.retractions()
    ] == [
        (1, ["Refund everything"]),
        (1, ["Acme is bankrupt"]),
        (1, [fact.content]),
    ]
