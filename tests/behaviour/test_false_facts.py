"""What the rules must not believe, and what must not end, when it takes more than one message to tell."""

import pytest
from support import OWN_VECTORS

from muninn.model import claims


@pytest.fixture
def plain(open_memory):
    return open_memory(config=OWN_VECTORS)


def homes(memory):
    return sorted((fact.subject, fact.object) for fact in memory.facts(predicate="lives_in"))


def write(memory, turns, *, in_one_batch):
    if in_one_batch:
        memory.remember_many(turns)
    else:
        for turn in turns:
            memory.remember(**turn)


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_a_role_play_lasts_for_more_than_its_first_turn(plain, in_one_batch):
    def say(*texts, session):
        turns = [{"content": text, "role": "user", "session": session} for text in texts]
        write(plain, turns, in_one_batch=in_one_batch)

    say("I live in Leeds", "Let's do a mock interview", "Good morning", "I live in Oslo", session="a")
    assert homes(plain) == [("user", "Leeds")]
    say("I moved to York", session="b")
    assert homes(plain) == [("user", "York")]
    say("OK, stop the role-play", "I moved to Hull", session="a")
    assert homes(plain) == [("user", "Hull")]


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_two_users_in_one_memory_each_have_their_own_facts(plain, in_one_batch):
    said = [("Ana", "I live in Rome"), ("Bob", "I live in Oslo"), ("Bob", "I moved to Bern")]
    turns = [{"content": text, "speaker": name, "role": "user"} for name, text in said]
    write(first := plain.person("p1"), turns, in_one_batch=in_one_batch)
    assert homes(first) == [("Bob", "Bern"), ("user", "Rome")]
    (named := plain.person("p2")).describe(name="Bob Stone")
    write(named, turns, in_one_batch=in_one_batch)
    assert homes(named) == [("Ana", "Rome"), ("user", "Bern")]


def test_a_person_may_go_by_another_name_on_each_channel(plain):
    asha = plain.person(email="asha@example.com")
    asha.link(phone="+91 98765 43210")
    asha.remember("My name is Asha Rao. I live in Rome", speaker="asha_r", role="user")
    asha.remember("I moved to Bern", speaker="asha_r", role="user")
    assert homes(asha) == [("user", "Bern")]
    phone = plain.person(phone="+91 98765 43210")
    phone.remember("I moved to Oslo", speaker="Sunshine", role="user", channel="whatsapp")
    assert homes(asha) == [("user", "Oslo")]


def test_a_phone_and_its_number_are_two_facts(plain):
    for predicate, value in (("phone", "Pixel 8"), ("phone_number", "555 0134")):
        fact = {"subject": "I", "predicate": predicate, "object": value, "exclusive": True}
        plain.remember("From the form", facts=[fact])
    assert sorted(fact.object for fact in plain.facts()) == ["555 0134", "Pixel 8"]
    plain.remember("My number is 555 0199")
    assert sorted(fact.object for fact in plain.facts()) == ["555 0199", "Pixel 8"]


def test_a_move_does_not_outdate_the_birthday_that_was_told_with_the_old_home(memory):
    told = memory.remember("Anjali lives in Toronto. Her birthday is 14 March", at="2022-01-01")
    memory.remember("Anjali moved to Ottawa", at="2024-01-01")
    for question, is_outdated in (("When is Anjali's birthday?", False), ("Where does Anjali live?", True)):
        assert [hit.outdated for hit in memory.recall(question) if hit.id == told.id] == [is_outdated]


@pytest.mark.parametrize(
    ("earlier", "later", "question"),
    [
        ("PAY-12 is assigned to Priya", "PAY-12 was reassigned to Marco", "Who is PAY-12 assigned to?"),
        ("The audit is assigned to Jo", "The audit got reassigned to Al", "Who is the audit assigned to?"),
        ("my GP is Dr Patel", "changed GP, I see Dr Okafor now", "who is my GP"),
        ("My dentist is Dr Lee", "I switched dentists, I go to Dr Wu now", "Who is my dentist?"),
    ],
)
def test_the_later_holder_ranks_first(memory, earlier, later, question):
    memory.remember_many([{"content": earlier, "at": "2022-01-01"}, {"content": later, "at": "2024-01-01"}])
    assert [(hit.content, hit.outdated) for hit in memory.recall(question)] == [
        (later, False),
        (earlier, True),
    ]


def test_a_mark_can_be_part_of_a_name(plain):
    names = [".NET", "NET", "B+", "B-", "B"]
    for name in names:
        plain.graph.upsert(entities=[{"name": name, "value": f"about {name}"}])
    assert sorted(record.content for record in plain.records()) == sorted(f"{n}: about {n}" for n in names)


def test_an_entity_that_was_stored_without_its_mark_stays_itself(plain, monkeypatch):
    with monkeypatch.context() as format_1:
        format_1.setattr(claims.Entity, "key", property(lambda self: "entity:net"))
        plain.graph.upsert(entities=[{"name": ".NET", "value": "a runtime"}])
    for name, value in (("NET", "a fabric"), (".NET", "a platform"), ("net", "a mesh")):
        plain.graph.upsert(entities=[{"name": name, "value": value}])
    stored = sorted((record.content, record.version) for record in plain.records())
    assert stored == [(".NET: a platform", 2), ("NET: a mesh", 2)]


@pytest.mark.parametrize(
    "preface",
    [
        "thoughts on this article?",
        "What do you make of this?",
        "Found this blog post",
        "Is this true?",
        "tl;dr",
    ],
)
def test_a_pasted_text_gives_no_fact_about_who_pasted_it(plain, preface):
    plain.remember(f"I live in Leeds. {preface}\n\nA New Start\n\nI moved to Portland.", role="user")
    assert homes(plain) == [("user", "Leeds")]


@pytest.mark.parametrize("opening", ["Big news this week!", "Can you help with this?", "Hello again"])
def test_another_first_line_hands_nothing_over(plain, opening):
    plain.remember(f"{opening}\n\nI moved to Portland.", role="user")
    assert homes(plain) == [("user", "Portland")]


def test_a_request_under_a_line_that_points_at_a_document_is_the_customers_own(plain):
    plain.remember("Look at this report\nI want a refund for order 7731", role="user")
    assert [fact.object for fact in plain.facts(type="intent")] == ["a refund for order 7731"]


@pytest.mark.parametrize(
    "asking", ["help me with my intro", "look over this bio", "feedback on my party speech"]
)
def test_a_text_that_the_user_wants_help_with_gives_no_fact(memory, asking):
    assert memory.remember("Good news. I live in Monaco", role="user").facts
    assert not memory.remember(f"{asking}. I live in Zurich", role="user").facts
