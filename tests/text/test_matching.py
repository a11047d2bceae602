import random
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest

from muninn.text.matching import candidate_pairs, propose
from muninn.text.matching.profiles import Population, Profile, traits_of
from muninn.text.matching.scoring import THRESHOLD, compare, weigh

NOW = datetime(2025, 6, 10, tzinfo=UTC)
HOME = "12 Harbour Street, Leith, EH6 6QN"
ASHA = {"name": "Asha Rao", "dob": "1990-03-15", "address": HOME}

SAME = [
    ({"name": "Asha Rao"}, {"name": "RAO, Dr. Asha"}),
    ({"name": "José Müller"}, {"firstName": "Jose", "lastName": "Muller"}),
    ({"name": "Bob O'Neill"}, {"full_name": "Robert ONeill"}),
    ({"name": "王小明"}, {"name": "王小明"}),
    ({"name": "आशा राव"}, {"name": "आशा राव"}),
    ({"name": "Jon Smith"}, {"name": "John Smith"}),
    (ASHA, {"name": "A. Rao", "Date of birth": "15 March 1990"}),
    (ASHA, {"name": "Ahsa Rao", "street": "12 Harbor St", "zip": "EH6 6QN"}),
    (ASHA, {"name": "Asha Menon", "born": "03/15/1990", "address": HOME}),
    (ASHA, ASHA | {"address": "7 Kings Road, Bath"}),
    ({"phone": "+91 98765 43210"}, {"mobile": "098765-43210"}),
]
DIFFERENT = [
    ({}, {}),
    ({"name": "Asha"}, {"name": "Asha"}),
    ({"name": "Asha Rao"}, {"name": "Ravi Rao"}),
    ({"name": "Unknown Caller", "phone": "[PHONE]"}, {"name": "Unknown Caller", "phone": "[PHONE]"}),
    ({"address": HOME}, {"address": HOME}),
    ({"dob": "1990-03-15"}, {"dob": "1990-03-15"}),
    ({"company name": "Acme Tools", "plan": "gold"}, {"company name": "Acme Tools", "plan": "gold"}),
    (ASHA, {"name": "Ravi Rao", "address": HOME}),
    (ASHA, {"name": "Tom Reed", "dob": "1988-01-02", "address": HOME}),
    (ASHA, {"name": "Asha Rao", "dob": "1961-11-02"}),
    (ASHA, {"name": "Tom Reed", "dob": "1990-03-15"}),
    ({"name": "Room 210"}, {"name": "Room 211"}),
]


@pytest.mark.parametrize(("ours", "theirs"), SAME)
def test_one_person_spelled_two_ways_is_proposed(ours, theirs):
    a, b = Profile("a", ours), Profile("b", theirs)
    assert compare(a, b) == compare(b, a)
    assert compare(a, b).score >= THRESHOLD
    assert [(match.a, match.b) for match in propose([b, a])] == [("a", "b")]


@pytest.mark.parametrize(("ours", "theirs"), DIFFERENT)
def test_relatives_housemates_and_namesakes_are_not(ours, theirs):
    a, b = Profile("a", ours), Profile("b", theirs)
    assert compare(a, b).score < THRESHOLD
    assert propose([a, b]) == []


def test_a_first_name_needs_recency_and_topic():
    call = Profile("call", {"name": "Asha"}, NOW, ["refund", "kettle"])
    chat = Profile("chat", {"name": "Asha Rao"}, NOW + timedelta(minutes=20), ["Kettle refund"])
    old = Profile("old", {"name": "Asha"}, NOW - timedelta(days=90), ["delivery"])
    nameless = Profile("nameless", {}, NOW, ["refund", "kettle"])
    (match,) = propose([call, chat, old, nameless])
    assert (match.a, match.b) == ("call", "chat")
    assert set(match.evidence) == {
        "similar names",
        "talked about the same topic",
        "seen within an hour of each other",
    }


def test_evidence_tells_both_sides_and_holds_no_values():
    match = compare(Profile("a", ASHA), Profile("b", ASHA | {"dob": "1961-11-02"}))
    assert match.evidence == ("same name", "same address", "different dates of birth")


def test_a_common_name_alone_proposes_nothing():
    smiths = [Profile(str(i), {"name": "John Smith"}) for i in range(300)]
    back = [Profile(name, {"name": "John Smith", "dob": "1970-01-02"}) for name in "ab"]
    assert [(match.a, match.b) for match in propose(smiths + back)] == [("a", "b")]


def crowd(size):
    draw = random.Random(size)
    words = ["".join(draw.choices("bcdfgklmnprst", k=6)) for _ in range(200)]
    for i in range(size):
        name = "john smith" if i % 4 == 0 else " ".join(draw.sample(words, 2))
        born = f"{draw.randint(1940, 2000)}-{draw.randint(1, 12)}-{draw.randint(1, 28)}"
        attributes = {"name": name, "born": born, "address": f"{i % 90} {draw.choice(words)} road, leeds"}
        yield Profile(f"{i}", attributes)
        if i % 10 == 0:
            yield Profile(f"{i} again", attributes | {"name": name[:2] + name[3:]})


def test_blocking_finds_what_comparing_all_pairs_finds():
    profiles = list(crowd(150))
    people = [traits_of(profile) for profile in profiles]
    population = Population(people)
    slow = {match for a, b in combinations(people, 2) if (match := weigh(a, b, population)).score >= 0.9}
    assert len(slow) >= 15
    assert set(propose(profiles, threshold=0.9)) == slow
    assert propose(profiles) == propose(reversed(profiles))


def test_comparisons_per_profile_are_bounded():
    people = [traits_of(profile) for profile in crowd(4000)]
    assert sum(1 for _ in candidate_pairs(people, Population(people))) < 10 * len(people)


def test_no_profiles_give_no_matches():
    assert propose([]) == []
