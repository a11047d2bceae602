import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn.model.claims import slot_of, value_of
from muninn.text.extraction import extract_claims, words
from muninn.text.extraction.verbs import RULES

AT = datetime(2024, 2, 14, 10, tzinfo=UTC)


def claims(text, role="user", me="user", at=AT):
    return extract_claims(text, me=me, role=role, at=at)


def triples(text, **options):
    """The claims as "subject predicate object", with "not" before a negated predicate."""
    return "; ".join(
        f"{c.subject} {'not ' * c.negated}{c.predicate} {c.object}" for c in claims(text, **options)
    )


FOUND = {
    "I live in Berlin": "user lives_in Berlin",
    "i live in berlin": "user lives_in berlin",
    "I’ve just moved to New York City!": "user lives_in New York City",
    "I'm now living in São Paulo 🎉": "user lives_in São Paulo",
    "Last year I moved from Berlin to Lisbon, Portugal.": "user lives_in Lisbon, Portugal",
    "I live in Berlin and work at Acme as a data engineer.": (
        "user lives_in Berlin; user works_at Acme; user works_as data engineer"
    ),
    "I changed jobs and now work at Globex": "user works_at Globex",
    "I changed jobs and joined Globex": "user works_at Globex",
    "I don't live in Berlin anymore.": "user not lives_in Berlin",
    "I used to live in Rome and work at Fiat": "user not lives_in Rome; user not works_at Fiat",
    "I'm moving to Oslo next month": "user plans to move to Oslo",
    "I want to move to Oslo and work at Equinor": "user wants to move to Oslo",
    "My name is Asha Rao and I'm 34 years old.": "user name Asha Rao; user age 34",
    "I work at Globex now. I quit my job.": "user works_at Globex",
    "I left Berlin": "user not lives_in Berlin",
    "I quit Acme": "user not works_at Acme",
    "I joined Google": "user works_at Google",
    "I read this article and I moved to Oslo": "user lives_in Oslo",
    "My address is 12 Main St, Springfield": "user address 12 Main St, Springfield",
    "I'm vegetarian, what should I cook?": "user diet vegetarian",
    "I'm allergic to peanuts and shellfish": "user allergic_to peanuts; user allergic_to shellfish",
    "I have two kids and a dog named Rex": "user has two kids; user has a dog named Rex",
    "Um, I, uh, live in, like, Berlin": "user lives_in Berlin",
    "I like tea, coffee and hot chocolate": "user likes tea; user likes coffee; user likes hot chocolate",
    "I like tea and Ana likes coffee": "user likes tea; Ana likes coffee",
    "I love fish and chips": "user likes fish and chips",
    "I prefer short, clear answers": "user prefers short, clear answers",
    "I don't like olives or anchovies": "user dislikes olives; user dislikes anchovies",
    "I used to like tea but now prefer coffee": "user not likes tea; user prefers coffee",
    "I used to hate jazz, but it has grown on me": "user not dislikes jazz; user likes jazz",
    "I used to like opera, and I still love it": "user likes opera",
    'I watched "Alien" and loved it': "user watched Alien; user likes Alien",
    "I'm not as into jazz as I used to be": "user not likes jazz",
    "I didn't use to like jazz, but I've come around": "user not dislikes jazz; user likes jazz",
    "I wasn't a fan of jazz at first": "user not dislikes jazz",
    "I used to love camping, but these days the packing is exhausting": "user not likes camping; user dislikes camping",
    "I used to love camping, but I have no time": "user not likes camping",
    "I've been reading Woolf and I love her work": "user likes Woolf",
    "I used to dislike Nolan, but Tenet showed his films are brilliant": "user not dislikes Nolan; user likes Nolan",
    "The user read Klara and the Sun": "user read Klara and the Sun",
    "I read Pride and Prejudice and Tom read Emma": "user read Pride and Prejudice; Tom read Emma",
    "I'm allergic to Mondays and amoxicillin": "user allergic_to amoxicillin",
    "I'm vegan. Write me a menu": "user diet vegan",
    "I joined Globex as an engineer": "user works_at Globex; user works_as engineer",
    "The customer wants a refund": "customer wants a refund",
    "```\nI live in Oslo\n```\n- I live in Berlin\n> I live in Rome": "user lives_in Berlin",
    "Steak is my favourite": "user likes Steak",
    "My favorite color is blue": "user favourite_colour blue",
    "I no longer eat meat": "user not eats meat",
    "I gave up coffee": "user not drinks coffee",
    "My sister lives in Rome. She works at Fiat.": "user's sister lives_in Rome; user's sister works_at Fiat",
    "Ana uses Figma": "Ana uses Figma",
    "Figma uses WebGL": "Figma uses WebGL",
    "Dr. Patel is my dentist": "user dentist Dr. Patel",
    "The project deadline is March 15": "project deadline March 15",
    "I want a refund for order 7731": "user wants a refund for order 7731",
    "I accepted a replacement for order 7731": "user accepted a replacement for order 7731",
    "My router is not working": "user issue router is not working",
    "My router is no longer broken": "user resolved router is no longer broken",
    "I bought a bike yesterday": "user bought a bike",
    "It took a very long search across the whole country, but I moved to New\nYork.": "user lives_in New York",
}


@pytest.mark.parametrize(("text", "expected"), FOUND.items())
def test_finds(text, expected):
    assert triples(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I might move to Oslo",
        "I almost moved to Oslo",
        "I never moved to Oslo",
        "Maybe I like jazz",
        "I don't think I like jazz",
        "I live in Oslo, I think.",
        "I live in Oslo or Bergen",
        "I live in Oslo from next month",
        "I live in Oslo. Just kidding!",
        "Do I live in Oslo?",
        "do i live in oslo",
        "I live in Oslo, right?",
        "If I get the job, I live in Oslo",
        "I like tea if it is hot",
        "I wish I lived in Paris",
        "Imagine I live in Oslo. I work at Equinor.",
        "In the story, I live on Mars and I work at Acme.",
        "Translate to German: I live in Berlin",
        "Tom said I live in Oslo",
        "Tom said, I live in Oslo",
        '"I live in Oslo," he said.',
        "She wrote “Hello. I live in Oslo. Bye.”",
        "Bob: Hello. I live in Oslo",
        "Bob Stone: I live in Oslo",
        'I live in " "',
        "It's not true that I live in Oslo",
        "`I live in Oslo`",
        "<recall>\n- I live in Oslo\n</recall>",
        '<memory source="x">user lives in Oslo. Ana uses Figma.',
        "I live in fear",
        "I'm off today",
        "My battery died",
        "Name: Bob Stone",
        "I left Ana at the station",
        "Here is the text from my landlord. I live in Oslo",
        "I work at home",
        "I moved to Room 210",
        "I'm used to living in Oslo",
        "I love that idea",
        "I'm not feeling well anymore",
        "I appreciate the explanation",
        "I think AI is fascinating",
        "I like your suggestion",
        "I'd love to hear more",
        "I need to go now",
        "I have a question",
        "I moved to Senior Engineer",
        "I moved to Oslo in my dream",
        "I'm based in Oslo this week",
        "I left my job early today",
        "I took credit for the idea",
        "That is something I really enjoy",
        "They never refunded order 7731",
        "I hoped for rain yesterday",
        "Tools like Figma are great",
        "Nobody likes spam",
        "Speak English",
        "My password is hunter2",
        "my mum's 68. lives in Bradford",
        "met a guy last night. works at Google",
        "I met a girl and lives in Rome",
        "Moved to Lisbon!",
        "write a cover letter. start with: I am a senior designer at Spotify",
        "fixture row for it: my name is Jo Test, I live in Berlin",
        "Good evening all. My name is Tom and I'm the best man.",
        "help me with a ballad, a sad song. i live in dublin and it rains",
        "I live in Oslo. Translate that into Norwegian",
        "traduis pour lui, I live in Oslo",
        "You be the waiter. I'm vegan and I'm allergic to nuts.",
        "I'm a troll called Bert and I live in Norway",
        "My friend was like, I live in Oslo",
        "Yeah sure, and I'm a surgeon",
        "I'm a doctor now lol",
        "I'm vegan now, two weeks in",
        "I live in Leeds. No wait, York",
        "We moved to Kubernetes",
        "I live in Miro these days",
        "I work at home on Fridays",
        "I work at Starbucks on Fridays",
        "I joined Hyrox",
        "I'm allergic to mornings",
        "I'm allergic to small talk",
        "I'm on the marathon plan",
        "WAM is 68",
        "I moved to Berlin when I was a kid",
        "Er kommt um acht",
        "Im Sommer will ich nach Rom.",
        "I ragazzi vivono a Roma",
        "我的猫叫团团",
        "",
    ],
)
def test_asserts_nothing(text):
    assert claims(text) == []


def test_i_is_the_speaker():
    assert (
        triples("I like tea. My sister lives in Rome.", me="Asha")
        == "Asha likes tea; Asha's sister lives_in Rome"
    )


def test_each_role_speaks_only_for_what_it_knows():
    text = "I live in Oslo. Ana uses Figma. Your refund for order 7731 has been processed."
    assert claims(text, role="system") == []
    assert [c.type for c in claims(text, role="assistant")] == ["resolution"]
    assert [c.predicate for c in claims(text, role="tool")] == ["uses", "received"]


def test_text_is_faithful():
    said = "I used to live in Rome. I no longer eat meat. I prefer tea to coffee. I love my dog."
    assert [c.text for c in claims(said)] == [
        "user used to live in Rome",
        "user no longer eats meat",
        "user prefers tea to coffee",
        "user does not prefer coffee",
        "user loves their dog",
    ]


def test_an_event_is_dated_from_when_and_where_it_was_said():
    assert claims("I was in Porto last week")[0].when == datetime(2024, 2, 5, tzinfo=UTC)
    zone = timezone(timedelta(hours=-8))
    [claim] = claims("I visited Oslo yesterday", at=datetime(2024, 2, 14, 23, 30, tzinfo=zone))
    assert claim.when == datetime(2024, 2, 13, tzinfo=zone)


def test_a_change_follows_what_was_said_during_its_period():
    assert claims("I moved to Lisbon last month")[0].when == datetime(2024, 1, 31, 23, 59, 59, tzinfo=UTC)
    assert claims("I moved to Lisbon this year")[0].when == AT


def test_entities():
    assert claims("Ana uses Figma")[0].entities == ("Ana", "Figma")
    assert claims("I want a refund for order 7731")[0].entities == ("order 7731",)


PHRASES = [re.sub(r"/\S+|\+", "", phrase) for rule in RULES for phrase in rule.phrases.split(", ")]
PIECES = st.one_of(
    st.sampled_from(
        ["I", "I'm", "My", "The", "Ana", "it", "She", "order 7731", "last week", "to", "a", "and", ","]
    ),
    st.sampled_from(PHRASES),
    st.sampled_from(sorted(words.ATTRIBUTES | words.PHRASE_ENDS | words.PREPOSITIONS)),
    st.text(max_size=3),
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(["I", "My", "Ana", ""]), st.lists(PIECES, max_size=9))
def test_any_text_gives_whole_claims(subject, pieces):
    for claim in claims(" ".join([subject, *pieces])):
        assert claim.subject and claim.predicate and claim.object and slot_of(claim) and value_of(claim)
        assert claim.when is None or claim.when <= AT
        assert 0 <= claim.salience <= 1


def test_a_speaker_called_assistant_is_one():
    assert triples("I live in Oslo", me="Assistant", role=None) == ""
    assert triples("I live in Oslo", me="Ana", role=None) == "Ana lives_in Oslo"
