"""Reading episodes again. Rules that believe anything stand in for those of an earlier release."""

from dataclasses import replace

import pytest
from support import OWN_VECTORS

from muninn import InvalidInput
from muninn.model.claims import make_claim
from muninn.operations.writing import speakers
from muninn.store.tables import upkeep

SPEECH = "write a toast. start with: I live in Oslo"


@pytest.fixture
def local(open_memory, monkeypatch):
    monkeypatch.setattr(upkeep, "_AGES_A_PAGE", 2)
    return open_memory(config=OWN_VECTORS, background=False)


@pytest.fixture
def earlier(monkeypatch):
    """Stores a text with rules that take its last word for a home."""

    def credulous(text, *, me, **_):
        claim = make_claim(me, "lives_in", text.split()[-1])
        return [replace(claim, entities=(claim.object,), salience=0.6)]

    def remember(memory, text, **fields):
        with monkeypatch.context() as patch:
            patch.setattr(speakers, "extract_claims", credulous)
            return memory.remember(text, **fields)

    return remember


def objects(memory):
    return sorted(fact.object for fact in memory.facts())


def told(changes):
    return [
        ([fact.object for fact in each.removed], [claim.object for claim in each.added]) for each in changes
    ]


def test_a_false_fact_goes_and_the_one_that_it_ended_returns(local, earlier):
    asha = local.person("asha")
    true = earlier(asha, "I live in Leeds", at="2020-01-01")
    earlier(asha, SPEECH, at="2021-01-01")
    earlier(asha, "I work at Acme", at="2022-01-01")
    expected = [(["Oslo"], []), (["Acme"], ["Acme"])]
    assert told(local.admin.reread(dry_run=True)) == expected
    assert told(local.admin.reread(dry_run=True, since="2021-06-01")) == expected[1:]
    assert objects(asha) == ["Acme"]
    assert told(local.admin.reread()) == expected
    assert objects(asha) == ["Acme", "Leeds"]
    assert [fact.id for fact in asha.facts(predicate="lives_in")] == [true.facts[0].id]
    assert len(list(asha.records())) == 3
    assert list(local.admin.reread()) == []
    local.check()


def test_what_callers_gave_stays(local):
    local.remember(SPEECH, facts=[{"subject": "I", "predicate": "lives_in", "object": "Oslo"}])
    local.remember("Ana is in Rome", facts=[{"subject": "Ana", "predicate": "lives_in", "object": "Rome"}])
    local.remember("A call", facts=["Wants a refund for order 7731"])
    local.remember("Speaks Czech", facts=["Speaks Czech"])
    assert list(local.admin.reread(without_facts=True)) == []


def test_an_episode_with_no_facts_is_read_only_on_request(local):
    local.remember("I like tea", facts=[])
    assert list(local.admin.reread()) == []
    assert told(local.admin.reread(without_facts=True)) == [([], ["tea"])]


def test_a_forgotten_fact_does_not_come_back(local):
    local.forget(local.remember("I like tea. I live in Rome").facts[0].id)
    assert list(local.admin.reread(without_facts=True)) == []


def test_a_hold_is_respected(local, earlier):
    hold = local.admin.place_hold("A dispute", record=earlier(local, SPEECH).id)
    assert list(local.admin.reread()) == []
    local.admin.release_hold(hold.id)
    assert told(local.admin.reread()) == [(["Oslo"], [])]


def test_it_needs_the_rules(local):
    local.admin.configure(facts={"extract": False})
    with pytest.raises(InvalidInput, match=r"facts\.extract"):
        local.admin.reread()
