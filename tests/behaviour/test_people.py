import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import islice

import pytest
from support import OWN_VECTORS, ids, texts, vector
from support.llms import TableLlm, fact

from muninn import Conflict, InvalidInput, NotFound

PHONE, EMAIL = "+91 98765 43210", "asha@example.com"


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def home(person):
    return sorted((each.subject, each.object) for each in person.facts() if each.predicate == "lives_in")


def values(identity):
    return {each.value for each in identity.identifiers}


def test_one_number_is_one_person_on_every_channel(memory):
    saved = memory.person(phone=PHONE).remember("My parcel is late", channel="voice", at="2026-01-01")
    memory.person(whatsapp="whatsapp:+919876543210").remember(
        "Any news?", channel="whatsapp", at="2026-01-02"
    )
    asha = memory.person(whatsapp="919876543210@s.whatsapp.net")
    assert saved.id in ids(asha.recall("parcel"))
    found = asha.resolve()
    assert (values(found), found.channels, found.last_channel) == (
        {"+919876543210"},
        ("whatsapp", "voice"),
        "whatsapp",
    )
    assert found.last_seen.day == 2
    assert memory.person(found.id).resolve() == found
    assert list(memory.people.list()) == [found]


def test_a_national_number_needs_a_region(memory):
    with pytest.raises(InvalidInput, match=r"people\.region"):
        memory.person(phone="98765 43210")
    with pytest.raises(InvalidInput, match=r"people\.region"):
        memory.person("asha").link(phone="98765 43210")
    memory.admin.configure(people={"region": "IN"})
    assert values(memory.person(phone="98765 43210").describe()) == {"+919876543210"}


def test_reading_an_unknown_person_stores_nothing(memory):
    memory.remember("A note")
    nobody = memory.person(email=EMAIL)
    assert nobody.resolve() is None
    assert [*nobody.recall("note"), *nobody.timeline(), *nobody.candidates(), *nobody.export().records] == []
    assert not nobody.match(phone=PHONE).linked
    assert memory.stats().people == 0


def test_writers_that_meet_a_new_person_at_once_create_one(open_memory):
    stores = [open_memory(config=OWN_VECTORS) for _ in range(4)]
    acts = [
        lambda asha: asha.remember("Hello"),
        lambda asha: asha.link(email=EMAIL),
        lambda asha: asha.describe(name="Asha"),
        lambda asha: asha.link(cookie="c1"),
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda store, act: act(store.person(phone=PHONE)), stores, acts))
    (asha,) = stores[0].people.list()
    assert (len(asha.identifiers), asha.attributes) == (3, {"name": "Asha"})


def test_a_link_joins_histories_and_facts_in_every_process_and_can_be_undone(memory, open_memory):
    by_phone, by_mail = memory.person(phone=PHONE), memory.person(email=EMAIL)
    berlin = by_phone.remember("I live in Berlin", at="2022-05-01")
    lisbon = by_mail.remember("I moved to Lisbon", at="2025-06-10")
    before = by_phone.resolve(), by_mail.resolve()
    elsewhere = open_memory(config=OWN_VECTORS).person(phone=PHONE)
    assert ids(elsewhere.recall("Berlin Lisbon")) == [berlin.id]

    joined = by_mail.link(phone=PHONE, linked_by="otp_verification")
    assert (joined.id, joined.links[0].linked_by) == (before[0].id, "otp_verification")
    assert set(ids(elsewhere.recall("Berlin Lisbon"))) == {berlin.id, lisbon.id}
    assert home(elsewhere) == [("user", "Lisbon")]
    assert memory.person(before[1].id).resolve().id == joined.id
    assert by_phone.match(email=EMAIL).linked

    apart = by_phone.unlink(email=EMAIL)
    assert (apart.person, apart.other) == before
    assert (home(elsewhere), home(by_mail)) == ([("user", "Berlin")], [("user", "Lisbon")])
    assert ids(elsewhere.recall("Berlin Lisbon")) == [berlin.id]
    assert [entry.action for entry in memory.admin.audit(kind="admin")] == ["person.link", "person.unlink"]
    memory.check()


@pytest.mark.parametrize("handle", ["a1", "a2", "a3"])
def test_undoing_a_wrong_link_between_people_with_several_identifiers(memory, handle):
    for one, other in ("a1", "a2"), ("b1", "b2"), ("a2", "b2"), ("a2", "a3"), ("b2", "b3"):
        memory.person(one).link(other)
    for name in ("a1", "a2", "a3", "b1", "b2", "b3"):
        memory.person(name).remember(f"Said by {name}")
        memory.person(name).describe(name=name[0] * 3)
    apart = memory.person(handle).unlink("b2")
    assert (values(apart.person), values(apart.other)) == ({"a1", "a2", "a3"}, {"b1", "b2", "b3"})
    assert (apart.person.attributes, apart.other.attributes) == ({"name": "aaa"}, {"name": "bbb"})
    assert sorted(texts(memory.person("b3").records())) == ["Said by b1", "Said by b2", "Said by b3"]


def test_an_identifier_that_was_linked_twice_leaves_alone(memory):
    for one, other in ("ab", "bc", "ca"):
        memory.person(one).link(other)
    apart = memory.person("a").unlink("b")
    assert (values(apart.person), values(apart.other), len(apart.person.links)) == ({"a", "c"}, {"b"}, 1)


def test_bad_links(memory):
    asha = memory.person(phone=PHONE)
    for call in (asha.link, lambda: asha.link("a", email=EMAIL), lambda: asha.link("a", linked_by="guess")):
        with pytest.raises(InvalidInput):
            call()
    with pytest.raises(InvalidInput, match="itself"):
        asha.unlink(phone=PHONE)
    with pytest.raises(NotFound):
        asha.unlink(email=EMAIL)
    assert asha.resolve() is None
    assert asha.link(email=EMAIL) == asha.link(email=EMAIL) == asha.link(phone=PHONE)


CALLS = {
    "labels": "Agent: I live in Pune.\nCustomer: I live in Berlin.",
    "a name and a label": "Agent: I live in Pune.\nAsha: I live in Berlin.",
    "a label and a name": "Ravi: I live in Pune.\nCaller: I live in Berlin.\nRavi: Noted.",
    "two names": "Ravi: Thank you for calling. I live in Pune.\nAsha: I live in Berlin.\nRavi: Noted.",
    "turns": [
        {"speaker": "Asha", "content": "I live in Berlin."},
        {"speaker": "agent", "content": "I live in Pune."},
    ],
}


@pytest.mark.parametrize("transcript", CALLS.values(), ids=CALLS)
def test_the_customers_statements_meet_across_channels(memory, transcript):
    asha = memory.person(phone=PHONE)
    asha.ingest("voice", transcript, at="2022-05-01")
    assert home(asha) == [("user", "Berlin")]
    asha.ingest("whatsapp", [{"from": "919876543210", "type": "text", "content": "I moved to Lisbon"}])
    assert home(asha) == [("user", "Lisbon")]


def test_names_say_who_is_the_customer(memory):
    talk = "Ravi: I live in Pune.\nAsha: I live in Berlin.\nRavi: Noted."
    told, described, unknown = (memory.person(cookie=each) for each in "abc")
    told.ingest("voice", talk, customer="Asha")
    described.describe(name="Asha Rao")
    described.ingest("voice", talk)
    unknown.ingest("voice", talk)
    assert home(told) == home(described) == [("user", "Berlin")]
    assert home(unknown) == [("Asha", "Berlin"), ("Ravi", "Pune")]


def test_a_lone_sender_is_the_customer_unless_they_go_by_another_name(memory):
    asha = memory.person("u17")
    asha.ingest("web", [{"from": "Asha", "content": "I live in Berlin"}], at="2020-01-01")
    asha.ingest("web", [{"from": "Ravi", "content": "I live in Pune"}])
    asha.remember("I moved to Lisbon", speaker="Asha")
    assert home(asha) == [("Ravi", "Pune"), ("user", "Lisbon")]


def test_what_the_desk_sends_is_not_the_customers(memory):
    asha = memory.person(phone=PHONE)
    asha.link(email=EMAIL)
    mail = "From: {}\nTo: {}\nSubject: Re: order\n\nI live in {}."
    asha.ingest("email", mail.format("asha@unlinked.example", "help@example.com", "Pune"))
    asha.ingest(
        "email", mail.format("Maria <help@example.com>", '"Rao, A" <Asha@example.com>, b@c.de', "Leeds")
    )
    asha.ingest("whatsapp", {"from": "442071234567", "to": "919876543210", "content": "I live in York"})
    chat = [
        ("919876543210", None, "Hello"),
        ("442071234567", None, "I live in Hull"),
        ("a@b.de", "user", "Bye"),
    ]
    said = asha.ingest("whatsapp", [{"from": by, "role": role, "content": text} for by, role, text in chat])
    assert [each.record.role for each in said] == ["user", "assistant", "user"]
    assert home(asha) == [("user", "Pune")]


@pytest.mark.parametrize("missing", ["undefined", "null", "None", "[object Object]"])
def test_strangers_do_not_meet_under_a_missing_value(memory, missing):
    for attempt in (
        lambda: memory.person(missing).remember("Hello"),
        lambda: memory.person(phone=PHONE).link(cookie=missing),
    ):
        with pytest.raises(InvalidInput, match="missing value"):
            attempt()


def test_attributes_come_as_forms_give_them(memory):
    asha = memory.person("u17")
    given = asha.describe(dob=date(1990, 3, 15), postcode=302001, city=" ")
    assert given.attributes == {"dob": "1990-03-15", "postcode": "302001"}
    for bad in ({"name": ["Asha"]}, {"": "Asha"}, {f"k{n}": "v" for n in range(63)}):
        with pytest.raises(InvalidInput):
            asha.describe(**bad)
    assert asha.resolve() == given


def test_who_i_is_in_single_writes(memory):
    asha = memory.person(phone=PHONE)
    first = asha.remember("I live in Berlin", speaker="Asha", role="user", at="2020-01-01")
    memory.update(first.id, "I live in Bonn")
    assert home(asha) == [("user", "Bonn")]
    asha.remember("My name is Asha Rao")
    asha.remember("I moved to Lisbon", speaker="Ms Rao")
    asha.remember("I live in Pune", speaker="Ravi", role="assistant")
    asha.remember("I live in Goa", speaker="Agent 2")
    asha.remember("Hi", role="assistant", facts=[{"subject": "I", "predicate": "lives_in", "object": "Agra"}])
    assert home(asha) == [("assistant", "Agra"), ("user", "Lisbon")]


def test_the_llm_is_told_that_a_named_customer_is_the_user(open_memory):
    llm = TableLlm(uprooted=fact("lives_in", "Lisbon"))
    asha = open_memory(config=OWN_VECTORS, llm=llm).person(phone=PHONE)
    asha.remember("I live in Berlin", at="2020-01-01")
    asha.remember("I have uprooted myself to Lisbon, for good", speaker="Asha", role="user")
    open_memory(config=OWN_VECTORS, llm=llm).flush()
    assert home(asha) == [("user", "Lisbon")]


def test_each_channel_reaches_one_timeline(memory):
    asha = memory.person(phone=PHONE)
    asha.link(email=EMAIL)
    payloads = {
        "voice": "Um, my order is late",
        "whatsapp": [{"from": "customer", "type": "image", "media_url": "https://example.com/a.jpg"}],
        "web": [{"from": "visitor", "content": "Hello", "page_url": "/help"}],
        "sms": "STOP",
        "email": b"From: asha@example.com\r\nSubject: Late\r\n\r\nStill waiting.\r\n\r\n> an old reply\r\n",
        "app": {"event": "opened"},
    }
    for day, (channel, payload) in enumerate(payloads.items(), 1):
        person = memory.person(email=EMAIL) if channel == "email" else asha
        for _ in range(2):
            person.ingest(channel, payload, at=f"2026-01-0{day}", idempotency_key=channel)
    asha.agent("other").remember("A private note", visibility="private", channel="web")
    assert [record.channel for record in asha.timeline()] == list(payloads)[::-1]
    assert [record.channel for record in asha.timeline(since="2026-01-02", until="2026-01-03")] == [
        "web",
        "whatsapp",
    ]
    assert "old reply" not in next(asha.timeline(channel="email")).content
    assert asha.resolve().last_channel == "app"
    with pytest.raises(InvalidInput, match=r"web\[1\]"):
        asha.ingest("web", ["Fine", 7])
    assert len(list(asha.timeline())) == len(payloads)


@pytest.mark.parametrize("seed", range(3))
def test_channels_are_those_of_the_episodes_that_the_caller_sees(memory, seed):
    draw, channels = random.Random(seed), ["voice", "whatsapp", "web", "sms", None]
    asha = memory.person("asha")
    asha.link(cookie="c")
    for side in (asha, memory.person(cookie="c")):
        side.agent("other").remember_many(
            {
                "content": f"turn {n}",
                "channel": draw.choice(channels),
                "at": date(2026, 1, draw.randint(1, 9)),
                "visibility": "shared" if draw.random() < 0.05 else "private",
            }
            for n in range(100)
        )
    for reader in (asha, asha.agent("other")):
        said, found = list(reader.timeline()), reader.resolve()
        assert found.channels == tuple(dict.fromkeys(each.channel for each in said if each.channel))
        assert found.last_seen == said[0].at


def test_a_timeline_has_no_last_page(memory):
    asha = memory.person("asha")
    asha.remember_many([{"content": f"n{n}"} for n in range(520)])
    assert texts(islice(asha.timeline(), 600)) == [f"n{n}" for n in reversed(range(520))]


def twins(memory):
    memory.person(phone=PHONE).describe(name="Asha Rao", city="Jaipur", dob="1990-03-15")
    memory.person(cookie="c1").describe(name="A. Rao", dob="15/03/1990")
    memory.person(cookie="c2").describe(name="Ben Okafor", city="Jaipur")
    assert memory.flush()["candidates"] == 1
    (candidate,) = memory.people.candidates()
    return memory.person(phone=PHONE), candidate


def test_a_fuzzy_match_is_only_a_candidate_until_it_is_confirmed(memory):
    asha, candidate = twins(memory)
    assert set(candidate.people) == {asha.resolve().id, memory.person(cookie="c1").resolve().id}
    assert "same date of birth" in candidate.evidence
    assert list(asha.candidates()) == [candidate]
    assert (
        asha.match(cookie="c1").linked,
        asha.match(cookie="c1").score > 0.5 > asha.match(cookie="c2").score,
    ) == (False, True)
    assert memory.flush()["candidates"] == 0
    assert values(memory.people.confirm(candidate.id, linked_by="agent")) == {"+919876543210", "c1"}
    memory.flush()
    assert list(memory.people.candidates()) == []
    for id in (candidate.id, "nonsense", "f" * 32):
        with pytest.raises(NotFound):
            memory.people.confirm(id)
    asha.unlink(cookie="c1")
    assert memory.flush()["candidates"] == 0


def test_a_rejection_stays(memory):
    asha, candidate = twins(memory)
    assert memory.people.reject(candidate.id).status == "rejected"
    memory.person("older").link(cookie="c1")
    memory.person("older").describe(name="Asha Rao", city="Jaipur")
    memory.person(cookie="c1").describe(dob=None)
    memory.person("older").describe(dob="1990-03-15")
    memory.flush()
    assert list(memory.people.candidates()) == []
    assert ids(memory.people.candidates(status="rejected")) == [candidate.id]
    assert asha.match("older").rejected


def test_a_candidate_goes_with_its_evidence(memory):
    asha, _ = twins(memory)
    assert asha.describe(name="Meera Shah", dob=None).attributes == {"city": "Jaipur", "name": "Meera Shah"}
    memory.flush()
    assert list(memory.people.candidates()) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I like tea", "I like chess"),
        (
            "Hello, I need help with my lamp today, thanks",
            "Hello, I needed help with an invoice today. Thanks!",
        ),
        ("My name is Asha and my parcel is late", "Asha here, about the rent"),
    ],
)
def test_everyday_words_are_no_topic(memory, one, other):
    for cookie, text in (("a", one), ("b", other)):
        memory.person(cookie=cookie).describe(name="Asha")
        memory.person(cookie=cookie).remember(text)
    assert "talked about different topics" in memory.person(cookie="a").match(cookie="b").evidence


def test_recency_topic_and_identifiers_are_evidence(memory):
    for person in memory.person(phone=PHONE), memory.person(cookie="c1"):
        person.describe(name="Asha")
        person.remember("Where is the refund for order 773100?")
    memory.person(email=EMAIL).remember("Hello")
    memory.person(cookie="c2").describe(email=EMAIL)
    memory.flush()
    assert {each.evidence for each in memory.people.candidates()} == {
        ("same name", "talked about the same topic", "seen within an hour of each other"),
        ("same e-mail address or phone number",),
    }


def test_an_export_shows_what_has_been_displaced(memory):
    asha = memory.person(phone=PHONE)
    asha.remember("I live in Berlin", at="2022-05-01")
    asha.link(email=EMAIL)
    memory.person(email=EMAIL).remember("I moved to Lisbon", at="2025-06-10")
    asha.remember("I moved to Oslo", trust="untrusted")
    facts = asha.export().facts
    assert [each.status for each in facts] == ["superseded", "active", "quarantined"]
    assert list(facts) == [asha.get(each.id) for each in facts]


def test_an_export_is_complete(memory):
    asha, candidate = twins(memory)
    handles = [
        asha,
        memory.person(email=EMAIL),
        memory.person("u17").agent("billing"),
        memory.person(cookie="k"),
    ]
    for number, each in enumerate(handles):
        each.remember_many([{"content": f"note {number}.{n}", "vector": vector(n)} for n in range(50)])
    asha.link(email=EMAIL), asha.link("u17"), asha.link(cookie="k")
    private = handles[2].remember("I live in Berlin", visibility="private")
    handles[2].update(private.id, "I live in Bonn")
    asha.remember("A rumour", trust="untrusted")
    asha.remember("A mistake", source="crm")
    memory.admin.retract(source="crm")
    asha.working.add("call-1", "On hold")
    memory.person("ben").remember("Of someone else")

    export = asha.export()
    assert len(export.records) == 203
    assert {record.status for record in export.records} == {"active", "quarantined", "retracted"}
    assert (texts(export.old_versions), texts(export.working)) == (["I live in Berlin"], ["On hold"])
    assert [each.object for each in export.facts] == ["Berlin", "Bonn"]
    assert (len(export.person.identifiers), export.person.attributes["name"]) == (4, "Asha Rao")
    assert [each.score for each in export.candidates] == [candidate.score]
    dumped = json.dumps(export.model_dump(mode="json"))
    assert not any(
        each in dumped for each in ("A. Rao", "someone else", *set(candidate.people) - {export.person.id})
    )


def described_and_linked(memory):
    asha, other = memory.person(phone=PHONE), memory.person(cookie="c1")
    asha.describe(name="Asha Rao", address="12 Lake Road, Jaipur", dob="1990-03-15")
    other.describe(name="Meera Shah", address="7 Hill Street, Pune", plan="gold")
    asha.link(cookie="c1")
    return asha, other


def test_a_link_keeps_and_exports_the_attributes_of_both(memory):
    asha, other = described_and_linked(memory)
    for found in (asha.resolve(), other.export().person, *memory.people.list()):
        assert (found.attributes["name"], found.attributes["plan"]) == ("Meera Shah", "gold")
        assert found.other_attributes == {"name": ("Asha Rao",), "address": ("12 Lake Road, Jaipur",)}
    assert other.describe(name="Asha Rao", address=None).other_attributes == {}
    assert "Lake Road" not in asha.export().model_dump_json()


def test_a_linked_person_is_found_by_each_description(memory):
    asha, _ = described_and_linked(memory)
    memory.person("as-asha").describe(name="Asha Rao", address="12 Lake Road, Jaipur")
    memory.person("as-meera").describe(name="Meera Shah", address="7 Hill Street, Pune")
    assert memory.flush()["candidates"] == 2
    assert [each.evidence for each in asha.candidates()] == [("same name", "same address")] * 2
    assert min(asha.match(each).score for each in ("as-asha", "as-meera")) > 0.9
    asha.remember("I live in Goa", speaker="Asha")
    assert home(asha) == [("user", "Goa")]


def namesakes(memory):
    """Three people who look alike, and the candidate's id for each two of them."""
    names = {memory.person(each).describe(name="Asha Rao", dob="1990-03-15").id: each for each in "abc"}
    memory.flush()
    return {"".join(sorted(map(names.get, each.people))): each.id for each in memory.people.candidates()}


@pytest.mark.parametrize("marked_by", ["reject", "unlink"])
def test_people_marked_as_different_are_not_joined_through_a_third(memory, marked_by):
    pairs, (a, b, c) = namesakes(memory), map(memory.person, "abc")
    if marked_by == "reject":
        memory.people.reject(pairs["ab"])
    else:
        a.link("b"), a.unlink("b")
    memory.people.confirm(pairs["ac"])
    assert list(memory.people.candidates()) == []
    with pytest.raises(NotFound):
        memory.people.confirm(pairs["bc"])
    b.link("d")
    for attempt in (lambda: c.link("b"), lambda: b.link("c"), lambda: memory.person("d").link("a")):
        with pytest.raises(Conflict, match="marked as different"):
            attempt()
    assert [values(each.resolve()) for each in (a, b)] == [{"a", "c"}, {"b", "d"}]
    assert values(c.link("b", force=True)) == {*"abcd"}
    assert list(memory.admin.audit(kind="admin"))[-1].detail["overruled"] == "different people"


def test_a_second_reviewer_overrules_a_rejection_only_knowingly(memory):
    id, second = namesakes(memory)["ab"], memory.agent("second")
    memory.people.reject(id)
    for attempt in (lambda: second.people.confirm(id), lambda: second.person("a").link("b")):
        with pytest.raises(Conflict, match="force"):
            attempt()
    assert ids(memory.people.candidates(status="rejected")) == [id]
    assert values(second.people.confirm(id, force=True)) == {"a", "b"}


def test_an_unlink_is_taken_back_by_a_link_and_not_by_a_stale_candidate(memory):
    id, a = namesakes(memory)["ab"], memory.person("a")
    a.link("a2")
    memory.people.confirm(id)
    a.unlink("b")
    with pytest.raises(Conflict):
        memory.people.confirm(id)
    assert values(memory.person("a2").link("b")) == {"a", "a2", "b"}
