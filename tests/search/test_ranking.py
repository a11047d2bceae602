"""What comes first, and what is weak, under the default model and weights."""

import random

import numpy as np
import pytest
from support.indexing import (
    ACTIVE,
    Notes,
    embed,
    index_of,
    matches,
    meant_by,
    row,
    search,
    seq_of,
    seqs,
)

ANSWERS = {
    "Where do I live?": "I moved to Lisbon",
    "What do I drink?": "I like tea",
    "Where is my sister?": "My sister lives in Rome",
    "What are my allergies?": "I am allergic to peanuts",
    "Do I have pets?": "My cat is called Miso",
    "What do I do for a job?": "I work at Acme as a designer",
    "Did I get a bicycle?": "I bought a new bike last week",
    "favorite color": "My favourite colour is green",
    "When is the meeting?": "The meeting is on Friday",
    "Which instrument do I know?": "I play the piano",
    "wifi": "The wifi password is hunter2",
    "Which theme should the app use, light or dark?": "I prefer dark mode",
}
UNANSWERED = [
    "What is my shoe size?",
    "What is my blood type?",
    "What is the capital of France?",
    "tax deadline",
]


def chat(*turns, **fields):
    return [{"content": text, "speaker": "AB"[n % 2] + "x", **fields} for n, text in enumerate(turns)]


@pytest.mark.parametrize("fields", [{}, {"session": "s", "role": "user"}])
@pytest.mark.parametrize("size", [1, 3, 12])
def test_a_tiny_store_knows_what_it_knows(size, fields):
    known = dict(list(ANSWERS.items())[:size])
    notes = Notes([{"content": text, **fields} for text in known.values()])
    assert {question: notes.strong(question)[:1] for question in known} == {q: [a] for q, a in known.items()}
    assert [notes.strong(question) for question in UNANSWERED] == [[]] * len(UNANSWERED)


def test_weak_below_moves_the_line():
    notes = Notes(["I moved to Lisbon"])
    assert notes.strong("What is my shoe size?", weights={"weak_below": 0})
    assert not notes.strong("Where is my home town?", weights={"weak_below": 1})


def test_keywords_alone():
    notes = Notes(ANSWERS.values(), vector=None)
    assert notes.strong("When is the meeting?") == notes.found("meetings") == ["The meeting is on Friday"]
    assert notes.found("What is my shoe size?") == []


def test_a_row_that_waits_for_its_vector_is_found_by_keyword():
    notes = Notes([*ANSWERS.values(), {"content": "The boiler was serviced", "vector": None}])
    assert notes.strong("When was the boiler serviced?")[0] == "The boiler was serviced"


def test_the_callers_vectors_decide_when_words_do_not():
    vectors = np.random.default_rng(0).normal(size=(300, 128))
    index = index_of([row(seq, f"note {seq}", vector=vector) for seq, vector in enumerate(vectors)])
    for text in ("", "anything", "任何"):
        found = matches(index, text, vector=vectors[7], english_vectors=False)
        assert [seq_of(match) for match in found if not match.weak] == [seq_of(found[0])] == [7]


CODES = [*random.Random(0).sample(range(5100, 9999), 196), 5093, 5039, 2019, 5000]


@pytest.fixture(scope="module")
def orders():
    return Notes([f"Order KTR-{code} was shipped" for code in CODES])


@pytest.mark.parametrize("spelling", ["KTR-{}", "ktr{}", "ktr {}", "{}", "Has order #KTR_{} been shipped?"])
def test_an_identifier_comes_first_every_time(orders, spelling):
    for code in CODES[::9] + CODES[-4:]:
        assert orders.strong(spelling.format(code))[0] == f"Order KTR-{code} was shipped"
    assert orders.found(spelling.format(5093)) == ["Order KTR-5093 was shipped"]


@pytest.mark.parametrize(
    "query", ["KTR-0001", "ktr 0001", "Where is order KTR-0001?", "KTR-509", "KTR-50931"]
)
def test_an_absent_identifier_offers_no_other(orders, query):
    assert orders.found(query, min_score=0) == []


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("room 210", "Room 210 is the lab", "Room 211 is the lab"),
        ("ba 117", "Flight BA117 is late", "Flight BA171 is late"),
        ("9876543210", "Call +91 98765 43210", "Call +91 98765 43201"),
        ("98765 43210", "Call 9876543210", "Call 9876543201"),
        ("INV-2024-0042", "Paid inv 2024 0042", "Paid INV-2024-0024"),
        ("10.0.0.21", "The host is 10.0.0.21", "The host is 10.0.21.0"),
        ("v1.2.3", "We shipped v1.2.3", "We shipped v1.3.2"),
        ("ana.b@example.com", "Write to Ana.B@example.com", "Write to b.ana@example.com"),
        ("KTR-5093", "See https://shop.example/o/KTR-5093", "See https://shop.example/o/KTR-5039"),
        ("KTR-5093", "Part KTR-5093", "Part KTR-5093-B"),
    ],
)
def test_a_look_alike_is_never_first(query, right, wrong):
    assert Notes([right, wrong, "I like tea"]).strong(query)[0] == right


def test_an_identifier_outweighs_trust_and_meaning():
    exact = {"content": "zzz KTR-5093", "state": ACTIVE._replace(trust="untrusted")}
    near = {"content": "The refund for the order is done", "state": ACTIVE._replace(trust="verified")}
    assert Notes([exact, near]).found("Is the refund for order KTR-5093 done?")[0] == "zzz KTR-5093"


SCRIPTS = {
    "团团": "我的猫叫团团",
    "我住在哪里？": "我住在北京",
    "जयपुर": "मैं जयपुर में रहती हूँ",
    "चाय": "मुझे चाय पसंद है",
    "koln": "Ich wohne in Köln",
    "เชียงใหม่": "ฉันอาศัยอยู่ที่เชียงใหม่",
    "แมวชื่ออะไร": "แมวของฉันชื่อส้ม",
    "東京": "私は東京に住んでいます",
    "すし": "すしが好きです",
    "قاهرة": "أعيش في القاهرة",
    "서울": "저는 서울에 살아요",
    "Москва": "Я живу в Москве",
    r"D:\work\app.py": r"It starts in D:\work\app.py",
    "a/b-c": "see a/b-c for it",
    '"unclosed': "an unclosed quote",
    "50%": "We are 50% done",
    "NOT": "Do NOT touch",
    "<|endoftext|>": "<|endoftext|> ends it",
    "👍": "ok 👍",
}


@pytest.mark.parametrize("vector", [embed, None])
def test_any_script_and_any_query(vector):
    notes = Notes(SCRIPTS.values(), vector)
    assert {query: notes.strong(query)[:1] for query in SCRIPTS} == {q: [a] for q, a in SCRIPTS.items()}
    assert notes.strong("我的鞋码是多少？") == notes.strong("ขนาดรองเท้าของฉัน") == []


def test_a_query_of_thousands_of_words():
    query = " ".join(f"w{n}x{n} KTR-{n + 1000}" for n in range(2000)) + " oak"
    assert seqs(index_of([row(1, "elm"), row(2, "oak")]), query)[0] == 2


@pytest.mark.parametrize("fields", [{}, {"session": "s", "role": "user"}])
@pytest.mark.parametrize("query", ["What is the bike shed code?", "2648"])
def test_the_end_of_a_long_text_is_found_and_shown(query, fields):
    text = "The river flows past old stone mills and quiet fields. " * 500 + "The bike shed code is 2648."
    others = [*chat("What is the door code?", "The door code is 1111", **fields), "My bike is red"]
    first = Notes([*others, {"content": text, **fields}]).matches(query)[0]
    assert (seq_of(first), first.weak) == (3, False)
    assert 0 < len(text) - first.span[0] < 1000


TURNS = [
    "Hello, how are you?",
    "Fine. What is your lucky gemstone?",
    "Opal, always.",
    "Nice.",
    "Lunch at one.",
]


@pytest.mark.parametrize(
    "turns", [chat(*TURNS, session="s"), chat(*TURNS), TURNS], ids=["ids", "speakers", "text"]
)
def test_a_reply_is_found_by_its_question(turns):
    assert "Opal, always." in Notes(turns, vector=None).found("lucky gemstone")[:2]


def test_conversation_order_is_by_time_and_within_a_session():
    rows = [
        row(1, "Opal.", session="s", speaker="B", days_ago=1),
        row(2, "Lucky gemstone?", session="s", speaker="A", days_ago=2),
        row(3, "Garnet.", session="t", speaker="B", days_ago=2),
    ]
    assert seqs(index_of(rows), "lucky gemstone", min_score=0.1) == [2, 1]


def test_notes_lend_nothing_to_the_notes_beside_them():
    notes = Notes(["I like tea", "The boiler was serviced", "Do I need a visa?"], vector=None)
    assert notes.found("boiler") == ["The boiler was serviced"]


def test_a_named_speaker_is_preferred_and_left_out_of_the_embedded_text():
    said = [
        {"content": "I live in Oslo", "speaker": "Bob"},
        {"content": "I live in Rome", "speaker": "Ana Li"},
    ]
    notes = Notes(said)
    assert notes.found("Where does Bob live?")[0] == "I live in Oslo"
    assert notes.found("Where is Ana's home?")[0] == "I live in Rome"
    assert meant_by([notes.index], search("Where does Ana Li live?")) == "Where does live?"
    assert meant_by([notes.index], search("Who is Bob?")) == "Who is Bob?"


def test_my_words_or_yours():
    notes = Notes(
        [
            {"content": "For Rome, the Borghese gallery.", "role": "assistant", "session": "s"},
            {"content": "For Rome, the Vatican gallery.", "role": "user", "session": "s"},
        ]
    )
    assert "Borghese" in notes.found("Which gallery did you suggest for Rome?")[0]
    assert "Vatican" in notes.found("Which gallery did I suggest for Rome?")[0]


def test_a_date_in_the_query():
    notes = Notes(
        [{"content": f"We ate {dish}", "days_ago": 30 * n} for n, dish in enumerate(["figs", "rice", "cod"])]
    )
    assert [notes.found(f"What did we eat in {month}?")[0] for month in ("April", "May")] == [
        "We ate cod",
        "We ate rice",
    ]


@pytest.mark.parametrize("days", [0.001, 3, 2000])
def test_recency_counts_only_when_asked_for(days):
    old = {"content": "The project status is green", "days_ago": 2 * days}
    new = {"content": "Status of the project: it is blocked on a review", "days_ago": days}
    notes = Notes([old, new])
    assert notes.found("project status")[0] == old["content"]
    assert notes.found("latest project status")[0] == new["content"]
    assert notes.found("project status", weights={"recency": 1})[0] == new["content"]


def test_a_heavy_weight_reaches_past_the_best_matches():
    rows = [row(seq, f"oak oak {seq}", importance=0.1, days_ago=9) for seq in range(500)]
    rows += [row(500, "oak and more", importance=1, days_ago=9), row(501, "oak and others", importance=0.1)]
    index = index_of(rows)
    assert not {500, 501} & set(seqs(index, "oak"))
    assert seqs(index, "oak", weights={"importance": 1})[0] == 500
    assert seqs(index, "oak", weights={"recency": 1})[0] == 501


def test_related_words_count_for_little():
    index = index_of([row(1, "oak by the river"), row(2, "oak by the road"), row(3, "the river")])
    assert seqs(index, "oak") == [2, 1, 3]
    assert seqs(index, "oak", related="river") == [1, 2, 3]


def test_a_question_about_a_day_is_answered_by_that_day():
    notes = Notes([{"content": text, "days_ago": n} for n, text in enumerate(ANSWERS.values())])
    for question in ("What did I do yesterday?", "What did we talk about on 14 June 2025?"):
        assert notes.strong(question)[0] == "I like tea"


@pytest.mark.parametrize("question", ["What is your lucky gemstone?", "what is your lucky gemstone"])
def test_a_reply_is_found_across_runs_of_short_turns(question):
    turns = [("Ax", question), ("Ax", "just curious"), ("Bx", "hm"), ("Bx", "opal"), ("Ax", "nice")]
    notes = Notes([{"content": text, "speaker": who, "session": "s"} for who, text in turns], vector=None)
    answering = {
        notes.texts[seq_of(match)] for match in notes.matches("lucky gemstone") if match.breakdown["answer"]
    }
    assert answering == {"just curious", "hm", "opal"}


def test_a_chinese_name_is_its_speaker_and_one_character_of_it_is_not():
    said = [("王小雨", "我住在杭州"), ("李明", "我住在苏州"), ("李明", "王小雨你好"), ("李明", "昨天下雨了")]
    notes = Notes([{"content": text, "speaker": who} for who, text in said], vector=None)
    assert [notes.found(f"{name}住在哪里？")[0] for name in ("王小雨", "小雨", "李明")] == [
        "我住在杭州",
        "我住在杭州",
        "我住在苏州",
    ]
    (first, *_) = notes.matches("下雨")
    assert seq_of(first) == 3 and "speaker" not in first.breakdown
    assert meant_by([notes.index], search("王小雨住在哪里？")) == "住在哪里？"


def test_the_theme_of_the_best_hits_reaches_what_the_query_does_not():
    rng, axes = np.random.default_rng(0), np.eye(64)
    vectors = [axes[0] + axes[1] for _ in range(8)] + [0.4 * axes[0] + axes[axis] for axis in (1, 2)]
    vectors += [0.2 * axes[0] + axes[3 + number] for number in range(40)]
    index = index_of(
        [
            row(seq, f"note {seq}", vector=vector + rng.normal(0, 0.001, 64))
            for seq, vector in enumerate(vectors)
        ]
    )
    ninth, tenth = matches(index, "", vector=axes[0])[8:]
    assert (seq_of(ninth), seq_of(tenth)) == (8, 9)
    assert ninth.breakdown["theme"] > 0.02 > tenth.breakdown["theme"]
