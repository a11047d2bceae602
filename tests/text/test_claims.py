from dataclasses import replace
from datetime import UTC, datetime
from itertools import product

import pytest

from muninn.model.claims import compatible_group_of, displaces, make_claim, slot_of, value_of
from muninn.model.errors import InvalidInput
from muninn.model.normal_forms import entity_key
from muninn.text.extraction import extract_claims


def said(text):
    return extract_claims(text, me="user", role="user", at=datetime(2024, 2, 14, tzinfo=UTC))[-1]


def ends(later, earlier):
    return slot_of(later) == slot_of(earlier) and displaces(later, earlier)


def same(one, other):
    return (slot_of(one), value_of(one)) == (slot_of(other), value_of(other))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Berlin", "I moved to Lisbon"),
        ("I live in Berlin", "I no longer live in Berlin"),
        ("I live in Berlin, Germany", "I no longer live in Berlin"),
        ("I no longer live in Berlin", "I moved back to Berlin"),
        ("I plan to move to Oslo", "I moved to Oslo"),
        ("My sister lives in Rome", "My sister moved to Paris"),
        ("I like tea", "I hate tea"),
        ("I hate tea", "I love tea"),
        ("I love Ann Leckie's books", "I used to like Ann Leckie"),
        ("I like coffee in the morning", "I hate coffee"),
        ("I prefer dark mode", "I prefer light mode"),
        ("I prefer tea", "I prefer coffee to tea"),
        ("My favorite color is blue", "My favourite colour is green"),
        ("My boss is Ana", "Bob is my manager"),
        ("The project deadline is March 15", "The project deadline was moved to April 1"),
        ("I want a refund for order 7731", "I accepted a replacement for order 7731"),
        ("I want a refund for order #7731", "I want a replacement for order 7731"),
        ("I want a refund for order 7731", "I no longer want a refund for order 7731"),
        ("I want a refund", "I got my refund"),
        ("Order 7731 arrived damaged", "I received a refund for order 7731"),
        ("My order hasn't arrived", "My order arrived"),
        ("My router is broken", "My router is working again"),
        ("My router is fixed", "My router keeps crashing"),
        ("I can't log in", "The login issue is resolved"),
        ("I want to cancel my subscription", "I cancelled my subscription"),
        ("I plan to buy a bike", "I bought a new bike"),
        ("I live in Berlin", "Lisbon is my home now"),
        ("I live in Berlin", "Me and my wife moved to Lisbon"),
        ("I live in Berlin", "I packed up and moved to Lisbon"),
        ("I live in Berlin", "i moved to lisbon last week"),
        ("I work at Acme", "I quit my job"),
        ("I work at Acme", "I'm no longer with Acme"),
        ("I got laid off", "I work remotely for Globex"),
        ("I'm married to Bob", "I got divorced"),
        ("I'm dating Bob", "I broke up with Bob"),
        ("I'm on a keto diet", "I follow a vegan diet"),
        ("I play tennis", "I gave up tennis"),
        ("I have two kids", "We have three children"),
        ("I have three cats", "I only have one cat now"),
        ("I have a dog", "My dog died"),
        ("The meeting is on Friday", "The meeting moved to Monday"),
        ("The meeting is on Friday", "We moved the meeting to Monday"),
        ("The meeting is at 3pm", "The meeting is now at 4pm"),
        ("I want a refund for order 7731", "I'll take a replacement for order 7731"),
    ],
)
def test_displaces(earlier, later):
    assert ends(said(later), said(earlier))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Lisbon", "I no longer live in Berlin"),
        ("I live in Lisbon", "I used to live in Rome"),
        ("I live in Lisbon", "My sister lives in Rome"),
        ("I live in Lisbon", "I'm moving to Oslo"),
        ("I live in Lisbon", "I live in Lisbon"),
        ("I live in Lisbon, Portugal", "I live in Lisbon"),
        ("I work at Acme", "I work at Acme Corp"),
        ("My friend lives in Rome", "My friend lives in Oslo"),
        ("Ana uses Figma", "Ana uses Sketch"),
        ("I like tea", "I like coffee"),
        ("I like tea", "I hate green tea"),
        ("I like coffee", "I hate coffee at night"),
        ("I like horror books", "I hate horror films"),
        ("I like tea", "I prefer coffee to tea"),
        ("I want a refund for order 7732", "I accepted a replacement for order 7731"),
        ("I want a refund for order 7731", "I received the invoice for order 7731"),
        ("I want a refund for order 7731", "I want an invoice for order 7731"),
        ("I want a refund for order 7731", "Order 7731 arrived"),
        ("I want a refund for order 12", "Ticket 12 is resolved"),
        ("I have two kids", "I have a kid"),
        ("I have three cats", "I adopted two cats"),
        ("I have two sisters", "I have three brothers"),
        ("My flight is on Friday", "My flight is on June 20"),
        ("My dentist appointment is on Friday", "My dentist appointment is at 3pm"),
        ("My router is broken", "My laptop is fixed"),
        ("I plan to sell my bike", "I bought a bike"),
    ],
)
def test_leaves_alone(earlier, later):
    assert not ends(said(later), said(earlier))


def test_a_restatement_is_the_same_fact():
    assert same(said("I like the Beatles"), said("i love beatles"))
    assert same(make_claim("Ana", "owns", "a Puppy"), make_claim("ana", "has", "puppies"))
    assert not same(said("I like tea"), said("I no longer like tea"))
    assert not same(said("I was in Porto last week"), said("I was in Porto last year"))


@pytest.mark.parametrize(
    ("one", "other"),
    [("Room 210", "Room 211"), ("BA117", "BA171"), ("C", "C++"), ("v1.2", "v12"), ("-5", "5"), ("काम", "कम")],
)
def test_near_names_stay_apart(one, other):
    assert entity_key(one) != entity_key(other)
    assert not same(make_claim("Ana", "chose", one), make_claim("Ana", "chose", other))


@pytest.mark.parametrize(
    ("one", "other"), [("KTR-5093", "ｋｔｒ５０９３"), ("Köln", "koln"), ("The Beatles", " beatles ")]
)
def test_spellings_of_one_name_meet(one, other):
    assert entity_key(one) == entity_key(other)


@pytest.mark.parametrize("predicate", ["lives in", "LIVES_IN", "livesIn", "is based in"])
def test_callers_facts_meet_extracted_ones(predicate):
    given = make_claim("Ana", predicate, "Rome")
    assert (given.predicate, given.type, given.exclusive) == (predicate, "profile", True)
    assert same(given, said("Ana lives in Rome"))
    assert ends(said("Ana moved to Paris"), given)


def test_an_unknown_predicate_is_multi_valued_unless_told():
    assert not ends(make_claim("Ana", "mentors", "Bob"), make_claim("Ana", "mentors", "Cy"))
    assert ends(*(make_claim("Ana", "desk", desk, exclusive=True) for desk in ("4", "5")))


def test_a_key_names_the_slot():
    assert ends(
        make_claim("Ana", "chose", "Pro", key="plan"), make_claim("user", "pays for", "Basic", key="plan")
    )


def test_an_empty_part_is_refused():
    with pytest.raises(InvalidInput, match="object is empty"):
        make_claim("Ana", "likes", " ")


def test_claims_of_one_camp_never_displace_each_other():
    predicates = "lives_in", "works_at", "scheduled_for", "likes", "dislikes", "has", "plans", "name", "issue"
    objects = "Berlin", "Germany", "their job", "2 cats", "3 cats", "to move to Berlin", "order 7731"
    claims = [
        replace(make_claim("Bo", predicate, object, negated=negated), key=key)
        for predicate, object, negated, key in product(predicates, objects, (False, True), (None, "k"))
    ]
    for camp in ("denials", "additions"):
        members = [each for each in claims if compatible_group_of(each) == camp]
        assert members and not any(ends(*pair) for pair in product(members, repeat=2))
