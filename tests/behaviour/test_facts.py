import itertools
import random
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import pytest
from support import OWN_VECTORS, ids, texts

from muninn import Conflict, InvalidInput
from muninn.model.claims import displaces
from muninn.model.validity import Assertion

MOVES = [
    ("I live in Berlin", "I moved to Lisbon", "Where do I live?"),
    ("I'm based in Berlin.", "We've just relocated to Lisbon!", "Which city is my home?"),
    ("Ana lives in Berlin", "Ana has moved to Lisbon", "Where does Ana live?"),
    ("I work at Berlin Labs", "I now work at Lisbon Labs", "Who is my employer?"),
]


@pytest.fixture
def plain(open_memory):
    """Finds by keyword only."""
    return open_memory(config=OWN_VECTORS)


@pytest.fixture
def fresh(plain):
    """Makes an empty memory."""
    numbers = itertools.count()
    return lambda: plain.tenant(f"t{next(numbers)}")


def triples(facts):
    return sorted((fact.subject, fact.predicate, fact.object) for fact in facts)


def objects(facts):
    return sorted(fact.object for fact in facts)


def home(place, **more):
    return [{"subject": "I", "predicate": "lives_in", "object": place, **more}]


def test_a_move_written_in_either_order(memory):
    for number, ((old, new, question), step) in enumerate(itertools.product(MOVES, (1, -1))):
        one = memory.tenant(f"t{number}")
        saved = [one.remember(text, at=at) for text, at in [(old, "2022-05-01"), (new, "2025-06-10")][::step]]
        berlin, lisbon = saved[::step]
        assert [each.split()[0] for each in objects(one.facts())] == ["Lisbon"]
        assert [each.split()[0] for each in objects(one.facts(as_of="2023-06-01"))] == ["Berlin"]
        assert list(one.facts(as_of="2021-01-01")) == []
        assert [(hit.id, hit.outdated) for hit in one.recall(question)] == [
            (lisbon.id, False),
            (berlin.id, True),
        ]
        assert ids(one.recall(question, limit=1)) == [lisbon.id]
        assert ids(one.recall(question, tiers=["semantic"])) == ids(lisbon.facts)
        for then in (one.recall(question, as_of="2023-06-01"), one.recall(f"{question[:-1]} in 2023?")):
            assert (then[0].id, then[0].outdated) == (berlin.id, False)
        ended = saved[1].superseded[0] if step == 1 else berlin.facts[0]
        assert (ended.id, ended.status) == (berlin.facts[0].id, "superseded")
        assert (ended.valid_until.date(), ended.superseded_by) == (date(2025, 6, 10), lisbon.facts[0].id)
        assert one.get(ended.id) == ended


def test_a_question_about_the_past_may_get_an_outdated_answer(memory):
    berlin = memory.remember("I live in Berlin", at="2022-05-01")
    memory.remember("I moved to Lisbon", at="2025-06-10")
    question = "Where did I use to live?"
    assert (memory.recall(question)[0].id, memory.recall(question)[0].outdated) == (berlin.id, True)
    assert objects(hit.record for hit in memory.recall(question, tiers=["semantic"])) == ["Berlin", "Lisbon"]


def test_an_outdated_episode_still_answers_for_the_rest_of_what_it_says(memory):
    old = memory.remember("I live in Berlin. The bike shed code is 2648.", at="2022-05-01")
    new = memory.remember("I moved to Lisbon", at="2025-06-10")
    assert ids(memory.recall("What is the code of the bike shed?")) == [old.id, new.id]
    assert ids(memory.recall("Where do I live?")) == [new.id, old.id]


def test_the_current_statement_is_brought_in_by_its_passage_and_obeys_filters(plain):
    old = plain.remember("I live in Berlin", at="2022-05-01", metadata={"app": "a"})
    plain.remember_many({"content": f"Berlin has museum number {n} on its long list"} for n in range(60))
    new = plain.remember("The trip was long and slow. " * 200 + "I moved to Lisbon.", at="2025-06-10")
    first, second = plain.recall("live in Berlin", limit=2)
    assert (first.id, second.id, "Lisbon" in first.content) == (new.id, old.id, True)
    assert sum(first.breakdown.values()) == pytest.approx(first.score)
    assert ids(plain.recall("live in Berlin", where={"app": "a"})) == [old.id]


def test_moving_back(plain):
    said = ["I live in Berlin", "I moved to Lisbon", "I live in Berlin"]
    for step in (1, -1):
        one = plain.tenant(str(step))
        saved = [one.remember(text, at=f"202{n}-01-01") for n, text in [*enumerate(said)][::step]][::step]
        hit = one.recall("live Berlin Lisbon")[0]
        assert (hit.id, hit.outdated, hit.duplicates) == (saved[2].id, False, (saved[0].id,))
        assert ids(one.facts()) == ids(one.recall("lives", tiers=["semantic"])) == ids(saved[2].facts)


def test_a_restated_fact_is_found_once_and_through_any_filter(plain):
    for app, text in enumerate(["I live in Berlin", "I live in Berlin", "I moved to Berlin"]):
        plain.remember(text, metadata={"app": app})
    assert len(list(plain.facts())) == len(plain.recall("Berlin", tiers=["semantic"])) == 1
    assert len(plain.recall("Berlin", tiers=["semantic"], where={"app": 0})) == 1
    note = plain.remember("Invoices of 2019 are in the cellar", tier="semantic")
    assert plain.recall("invoices in 2019", tiers=["semantic"])[0].id == note.id


def test_what_does_not_conflict_stays(plain):
    said = ["I live in Berlin", "I like tea", "I like coffee", "Ana uses Figma", "Figma uses WebGL"]
    said += ["My sister lives in Rome", "I speak Hindi", "I speak German", "Bob lives in Oslo"]
    assert not any(plain.remember(text).superseded for text in said)
    assert objects(plain.facts()) == sorted(text.split()[-1] for text in said)
    assert objects(plain.facts(subject="me", predicate="lives in")) == ["Berlin"]
    assert objects(plain.facts(type="preference")) == ["coffee", "tea"]
    assert plain.conflicts() == []


def test_what_is_not_asserted_changes_no_home(plain):
    plain.remember("I live in Berlin")
    for text in [
        "I might move to Oslo",
        "Do I live in Oslo?",
        "If I lived in Oslo I would ski",
        "I wish I lived in Oslo",
    ]:
        plain.remember(text)
    plain.remember("I live in the cloud", role="assistant")
    plain.remember("I live in Oslo", role="tool")
    plain.remember("I live in Oslo", speaker="Ana")
    plain.remember("I live in Oslo", trust="untrusted")
    assert objects(plain.facts(subject="user", predicate="lives_in")) == ["Berlin"]


def test_a_negated_fact_misleads_no_reader_of_triples(fresh):
    for text in ["I no longer live in Berlin", "I used to live in Berlin", "I don't live in Berlin anymore"]:
        memory = fresh()
        memory.remember("I live in Berlin", at="2022-05-01")
        saved = memory.remember(text, at="2025-06-10")
        assert (objects(saved.superseded), list(memory.facts())) == (["Berlin"], [])
        assert triples(saved.facts) == triples(memory.facts(include_negated=True))
        assert triples(saved.facts) == [("user", "not_lives_in", "Berlin")]
        assert memory.recall("live in Berlin")[0].id == saved.id


def test_a_resolution_ends_its_own_intent_only(fresh):
    for ask, outcome in [
        ("I want a refund for order {}", "I accepted a replacement for order 7731"),
        ("I'd like my money back for order #{}", "I received the refund for order 7731"),
    ]:
        memory = fresh()
        asked, other = (memory.remember(ask.format(number)) for number in (7731, 7732))
        settled = memory.remember(outcome)
        assert ids(settled.superseded) == ids(asked.facts)
        assert ids(memory.facts()) == ids(other.facts + settled.facts)
        assert ids(memory.recall("refund for order 7731")) == [settled.id, asked.id]


def test_a_fact_is_dated_from_when_and_where_it_was_said(plain):
    (porto,) = plain.remember("I was in Porto last week", at="2024-02-14").facts
    (oslo,) = plain.remember("I visited Oslo yesterday", at="2024-02-14T23:30:00-08:00").facts
    assert date(2024, 2, 5) <= porto.at.date() <= date(2024, 2, 11)
    assert oslo.at.isoformat().startswith("2024-02-13")
    plain.remember("I live in Berlin", at="2022-05-01")
    plain.remember("I moved to Rome in 2019", at="2024-02-14")
    assert objects(plain.facts(predicate="lives_in")) == ["Berlin"]


def test_only_a_date_in_a_question_moves_it_in_time(plain):
    old = plain.remember("Proxy plan", facts=home("A"), at="2018-05-10")
    may = plain.remember("Proxy plan, we go on", facts=home("B"), at="2024-05-10")
    new = plain.remember("Proxy plan, once more", facts=home("C"), at="2024-09-10")
    for question, current in [
        ("is the proxy on port 2019?", new),
        ("proxy we may go", new),
        ("what did we plan in May?", may),
        ("proxy in 2019", old),
    ]:
        hits = plain.recall(question, now="2024-10-01")
        assert min((hit for hit in hits if not hit.outdated), key=lambda hit: hit.record.at).id == current.id


def test_text_is_stored_as_written_and_names_stay_apart(plain):
    said = ["I like tea", "Er kommt um acht", "Ana booked Room 210", "Ana booked Room 211"]
    saved = [plain.remember(text) for text in said]
    assert texts(plain.records()) == said
    assert saved[1].facts == ()
    assert objects(plain.facts(subject="Ana")) == ["Room 210", "Room 211"]


def test_known_at_answers_from_what_the_store_held(plain, wait):
    before = wait(hours=1)
    wait(hours=1)
    berlin = plain.remember("I live in Berlin", at="2022-05-01")
    between = wait(hours=1)
    wait(hours=1)
    plain.remember("I moved to Lisbon", at="2023-01-01")
    assert list(plain.facts(known_at=before)) == []
    assert objects(plain.facts(as_of="2024-01-01", known_at=between)) == ["Berlin"]
    assert objects(plain.facts(as_of="2024-01-01")) == ["Lisbon"]
    assert [(hit.id, hit.outdated) for hit in plain.recall("live Lisbon", known_at=between)] == [
        (berlin.id, False)
    ]
    plain.update(berlin.id, "I live in Bonn")
    assert objects(plain.facts(as_of="2022-06-01")) == ["Bonn"]
    assert objects(plain.facts(as_of="2022-06-01", known_at=between)) == ["Berlin"]


def test_a_fact_of_the_future_waits_for_its_time(plain, wait):
    plain.remember("I live in Berlin")
    plain.remember("Lease signed", facts=home("Lisbon"), at=wait(seconds=0) + timedelta(days=30))
    assert (objects(plain.facts()), plain.recall("Berlin")[0].outdated) == (["Berlin"], False)
    wait(days=31)
    assert objects(plain.facts()) == ["Lisbon"]


def test_explicit_keys_and_exclusive_predicates(plain):
    def state(predicate, object, **more):
        return plain.remember(
            "Noted", facts=[{"subject": "Acme", "predicate": predicate, "object": object, **more}]
        )

    state("pays_for", "Basic", key="plan")
    assert objects(state("upgraded_to", "Pro", key="plan").superseded) == ["Basic"]
    assert state("region", "EU", exclusive=True).superseded == state("office", "Oslo").superseded == ()
    assert objects(state("region", "US", exclusive=True).superseded) == ["EU"]
    assert state("office", "Rome").superseded == ()
    assert objects(plain.facts()) == ["Oslo", "Pro", "Rome", "US"]
    plain.remember("I live in Berlin", key="home", at="2022-01-01")
    plain.remember("I have a boat", key="home", at="2024-01-01")
    assert objects(plain.facts(subject="I")) == ["a boat"]
    assert objects(plain.facts(subject="I", as_of="2023-01-01")) == ["Berlin"]


def test_keep_both(plain):
    plain.admin.configure(facts={"conflict_strategy": "keep_both"})
    plain.remember("I live in Berlin")
    saved = plain.remember("I moved to Lisbon")
    assert (saved.superseded, saved.conflicts, plain.conflicts()) == ((), (), [])
    assert (objects(plain.facts()), plain.recall("Berlin")[0].outdated) == (["Berlin", "Lisbon"], False)
    plain.admin.configure(facts=None)
    assert objects(plain.facts()) == ["Lisbon"]


@pytest.mark.parametrize("loser", ["Berlin", "Lisbon"])
def test_ask_agent_leaves_a_conflict_until_it_is_settled(plain, loser):
    plain.admin.configure(facts={"conflict_strategy": "ask_agent"})
    plain.remember_many([{"content": "I live in Berlin", "at": f"202{n}-01-01"} for n in (1, 2)])
    saved = plain.remember("I moved to Lisbon", at="2025-01-01")
    (conflict,) = plain.conflicts()
    assert (saved.conflicts, saved.superseded, conflict.reason) == ((conflict,), (), "undecided")
    lost, won = sorted((conflict.record, conflict.other), key=lambda fact: fact.object != loser)
    assert plain.supersede(lost.id, won.id) == plain.supersede(lost.id, won.id)
    assert (objects(plain.facts()), plain.conflicts()) == ([won.object], [])
    assert [hit.outdated for hit in plain.recall("Berlin Lisbon")] == [False, True]
    with pytest.raises(Conflict):
        plain.supersede(won.id, lost.id)
    plain.forget(won.id)
    assert objects(plain.facts()) == [loser]


def test_a_record_cannot_give_way_to_itself_or_to_less(plain):
    saved = plain.remember("I live in Berlin", trust="verified")
    for same in (saved.id, saved.facts[0].id):
        with pytest.raises(InvalidInput):
            plain.supersede(saved.id, same)
    for fields in ({}, {"trust": "verified", "visibility": "shared"}):
        with pytest.raises(Conflict):
            plain.supersede(saved.id, plain.remember("Elsewhere", **fields).id)


def test_less_trust_or_other_readers_make_a_conflict(fresh):
    for first, reason in [({"trust": "verified"}, "trust"), ({"visibility": "shared"}, "audience")]:
        memory = fresh()
        memory.remember("I live in Berlin", **first)
        saved = memory.remember("I moved to Lisbon")
        assert (saved.superseded, objects(memory.facts())) == ((), ["Berlin", "Lisbon"])
        assert [(c.record.object, c.other.object, c.reason) for c in saved.conflicts] == [
            ("Lisbon", "Berlin", reason)
        ]
        assert memory.conflicts() == list(saved.conflicts)
        other = memory.agent("other")
        assert other.conflicts() == []
        assert "Lisbon" not in [
            conflict.other.object for conflict in other.remember("I live in Oslo").conflicts
        ]


def test_facts_past_the_cap_or_under_the_floor_are_reported(plain):
    plain.admin.configure(facts={"max_per_write": 1})
    saved = plain.remember("I live in Berlin. I like tea.")
    assert (len(saved.facts), [each.reason for each in saved.dropped]) == (1, ["max_per_write"])
    plain.admin.configure(facts={"min_salience": 1})
    saved = plain.remember("I like coffee")
    assert (saved.facts, [(each.claim.object, each.reason) for each in saved.dropped]) == (
        (),
        [("coffee", "min_salience")],
    )


def test_forgetting_brings_back_what_was_displaced_and_expiry_does_not(plain, wait):
    plain.remember("I live in Berlin")
    plain.forget(plain.remember("I moved to Lisbon").id)
    assert objects(plain.facts()) == ["Berlin"]
    plain.remember_many(
        [
            {"content": "I moved to Rome"},
            {"content": "I moved to Bern"},
            {"content": "I moved to Oslo", "ttl": 60},
        ]
    )
    wait(seconds=61)
    for _ in ("expired", "deleted"):
        assert (list(plain.facts()), plain.recall("Berlin")[0].outdated) == ([], True)
        plain.flush()


def test_a_person_and_the_workspace_never_displace_each_other(plain):
    jo = plain.person("jo")
    jo.remember("I live in Berlin")
    plain.remember("I moved to Lisbon", visibility="shared")
    assert objects(jo.facts(include_workspace=True)) == ["Berlin", "Lisbon"]


START = datetime(2020, 1, 1, tzinfo=UTC)


class Statement(NamedTuple):
    day: int
    predicate: str
    object: str
    negated: bool
    verified: bool
    shared: bool
    expires: bool

    def fields(self):
        fact = {"subject": "Ana", "predicate": self.predicate, "object": self.object, "negated": self.negated}
        return {
            "content": f"Day {self.day}",
            "facts": [fact],
            "at": START + timedelta(days=self.day),
            "tier": "semantic" if self.day % 2 else "episodic",
            "trust": "verified" if self.verified else "standard",
            "visibility": "shared" if self.shared else "private",
            "ttl": 60 if self.expires else None,
        }

    def ends(self, old):
        if (self.predicate, self.shared) != (old.predicate, old.shared) or self.verified < old.verified:
            return False
        if self.object == old.object:
            return self.negated != old.negated
        return self.predicate == "lives_in" and not self.negated and not old.negated


def statements(rng):
    choices = [
        ("lives_in", "Oslo"),
        ("lives_in", "Rome"),
        ("lives_in", "Bern"),
        ("uses", "Vim"),
        ("uses", "Zed"),
    ]
    return [
        Statement(day, *rng.choice(choices), *(rng.random() < share for share in (0.25, 0.15, 0.2, 0.2)))
        for day in rng.sample(range(14), 14)
    ]


def assert_follows_the_model(memory, said, expired=False):
    for day in (3, 8, 13):
        true = [
            each
            for each in said
            if each.day <= day
            and not (expired and each.expires)
            and not any(each.day < later.day <= day and later.ends(each) for later in said)
        ]
        for reader, seen in ((memory, true), (memory.agent("other"), [each for each in true if each.shared])):
            found = reader.facts(as_of=START + timedelta(days=day), include_negated=True)
            expected = {("Ana", "not_" * each.negated + each.predicate, each.object) for each in seen}
            assert triples(found) == sorted(expected)


def test_order_of_arrival_never_matters_and_undoing_is_exact(fresh, wait):
    for seed in range(8):
        rng, memory = random.Random(seed), fresh()
        said = statements(rng)
        saved = {}
        for each in said:
            before = set(triples(memory.facts(include_negated=True)))
            saved[each] = memory.remember(**each.fields())
            gone = before - set(triples(memory.facts(include_negated=True)))
            assert gone <= set(triples(saved[each].superseded)) <= before
        assert_follows_the_model(memory, said)
        for expired in (False, True):
            for each in rng.sample([each for each in said if not each.expires], 3):
                memory.forget(saved[each].id)
                said.remove(each)
                assert_follows_the_model(memory, said, expired)
            wait(seconds=61)
            assert_follows_the_model(memory, said, expired=True)
            memory.flush()
            assert_follows_the_model(memory, said, expired=True)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("My favourite director is Nolan", "I no longer like Nolan"),
        ("I'm vegetarian", "I eat meat again"),
        ("I eat meat", "I've gone vegan"),
        ("I drive a Honda Civic", "I sold my Honda Civic"),
        ("I study at MIT", "I graduated from MIT"),
    ],
)
def test_a_fact_ends_with_what_it_implies(open_memory, earlier, later):
    memory = open_memory(config=OWN_VECTORS)
    ending = memory.remember(later, at="2024-01-01")
    (fact,) = memory.remember(earlier, at="2022-01-01").facts
    assert fact.id not in [each.id for each in memory.facts()]
    (then,) = memory.facts(as_of="2023-01-01")
    assert (then.id, then.valid_until) == (fact.id, ending.record.at)
    assert [hit.outdated for hit in memory.recall(earlier) if hit.content == earlier] == [True]
    memory.forget(ending.id)
    memory.agent("other").remember(later, at="2024-01-01")
    assert [each.id for each in memory.facts()] == [fact.id]


def test_a_fact_under_one_name_replaces_a_fact_under_another(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember("Ana Silva lives in Rome", at="2022-01-01")
    memory.remember("Ana moved to Milan", at="2024-01-01")

    def homes(**when):
        return [fact.object for fact in memory.facts(predicate="lives_in", **when)]

    assert homes() == ["Rome", "Milan"]
    memory.graph.upsert(entities=[{"name": "Ana Silva", "aliases": ["Ana"]}])
    assert (homes(), homes(as_of="2023-01-01")) == (["Milan"], ["Rome"])
    assert memory.recall("Where does Ana Silva live?")[0].content == "Ana moved to Milan"
    memory.graph.unalias("Ana")
    assert homes() == ["Rome", "Milan"]


def test_reads_between_writes_agree_with_the_order_in_the_world(open_memory):
    memory, said = open_memory(config=OWN_VECTORS), {}
    for year, city in [(1, "Rome"), (2, "Oslo"), (5, "Rome"), (6, "Rome"), (3, "Lima"), (7, "Oslo")]:
        memory.remember(f"I live in {city}", at=f"201{year}-01-01")
        said[year] = city
        assert [fact.object for fact in memory.facts()] == [said[max(said)]]
        for then, home in said.items():
            assert [fact.object for fact in memory.facts(as_of=f"201{then}-06-01")] == [home]


def plans(count, **fields):
    claims = (
        {"subject": "Acme", "predicate": "plan", "object": f"P{n}", "exclusive": True} for n in range(count)
    )
    return [{"content": claim["object"], "facts": [claim], **fields} for claim in claims]


@pytest.mark.parametrize("strategy", ["latest_wins", "ask_agent", "keep_both"])
def test_the_work_of_listing_conflicts_grows_with_the_facts_and_not_with_their_pairs(
    plain, monkeypatch, strategy
):
    plain.admin.configure(facts={"conflict_strategy": strategy})
    own_readers = [
        {"visibility": [f"agent{n}"] if strategy == "latest_wins" else "shared"} for n in range(200)
    ]
    plain.remember_many([plan | readers for plan, readers in zip(plans(200), own_readers, strict=True)])
    asked, outranks = [], Assertion.outranks
    monkeypatch.setattr(Assertion, "outranks", lambda *pair: asked.append(1) or outranks(*pair))
    found = plain.conflicts()
    assert len(found) == (0 if strategy == "keep_both" else 199)
    assert 0 < len(asked) < 1000


def test_conflicts_come_in_pages(plain):
    plain.remember_many([plan | {"visibility": [f"agent{n}"]} for n, plan in enumerate(plans(6))])
    for draft in plain.remember_many([{"content": "A draft", "visibility": "shared"}] * 2):
        for agent in "ab":
            plain.agent(agent).update(draft.id, f"As {agent} has it", based_on=1)
    whole = plain.conflicts()
    assert [each.reason for each in whole] == ["audience"] * 5 + ["concurrent"] * 2
    for size in (1, 2, 3, 10):
        assert [each for at in range(0, 9, size) for each in plain.conflicts(limit=size, offset=at)] == whole
    with pytest.raises(InvalidInput, match="offset"):
        plain.conflicts(offset=-1)


@pytest.mark.parametrize("strategy", ["latest_wins", "ask_agent", "keep_both"])
def test_every_fact_with_a_rival_is_listed_and_no_other(fresh, strategy):
    for seed in range(8):
        draw, memory = random.Random(seed), fresh()
        memory.admin.configure(facts={"conflict_strategy": strategy})
        for plan in plans(8):
            plan["facts"][0] |= {"object": f"P{draw.randrange(4)}", "negated": draw.random() < 0.5}
            standing = {
                "visibility": draw.choice(["shared", "private"]),
                "trust": draw.choice(["standard", "verified"]),
            }
            memory.remember(**plan, **standing)
        rivals = {
            (later.id, earlier.id)
            for earlier, later in itertools.combinations(memory.facts(include_negated=True), 2)
            if displaces(later.claim, earlier.claim)
            if strategy == "ask_agent"
            or later.visibility != earlier.visibility
            or (later.trust, earlier.trust) == ("standard", "verified")
        }
        listed = [(each.record.id, each.other.id) for each in memory.conflicts()]
        assert len(set(listed)) == len(listed) and set(listed) <= rivals
        assert set(itertools.chain(*listed)) == set(itertools.chain(*rivals))
