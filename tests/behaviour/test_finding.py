import math
import random

import numpy as np
import pytest
from support import OWN_VECTORS, ids, notes, texts, vector

from muninn import InvalidInput

NOTES = [
    "My dentist is Dr Okafor on Harbour Street.",
    "The quarterly report is due on Friday.",
    "We adopted a greyhound called Biscuit.",
    "The wifi in the office drops every afternoon.",
]


def remember_all(memory, contents):
    return memory.remember_many({"content": content} for content in contents)


def test_meaning_is_found_without_shared_words_and_the_score_is_explained(memory):
    remember_all(memory, NOTES)
    hits = memory.recall("What is the name of our dog?")
    assert (hits[0].content, hits[0].weak, hits.degraded) == (NOTES[2], False, False)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        assert sum(hit.breakdown.values()) == pytest.approx(hit.score)


@pytest.mark.parametrize(
    ("text", "query", "matched"),
    [
        ("The CAFÉ's refunds were refunded.", "the cafe refund", ("CAFÉ", "refunds", "refunded")),
        ("Order KTR-5093 shipped.", "ktr5093", ("KTR", "5093")),
        ("我住在北京朝阳区", "北京", ("北京",)),
    ],
)
def test_a_preview_has_the_words_that_matched(memory, text, query, matched):
    memory.remember(text)
    assert memory.recall(query, preview=True)[0].matched_words == matched


def test_a_hit_says_whether_it_is_in_a_conversation(memory):
    memory.remember("The boiler is in the cellar.", at="2024-01-01")
    memory.remember("Where is the boiler?", role="user", session="s")
    memory.remember("Downstairs.", role="assistant", session="s")
    assert {hit.record.session: hit.in_conversation for hit in memory.recall("boiler")} == {
        None: False,
        "s": True,
    }


def test_what_was_never_said_gets_only_weak_hits(memory):
    assert memory.recall("What is my shoe size?") == []
    remember_all(memory, NOTES)
    assert all(hit.weak for hit in memory.recall("What is my shoe size?"))


def test_an_identifier_is_matched_exactly_in_any_spelling(memory):
    codes = [*random.Random(1).sample(range(1000, 5000), 198), 5093, 5039]
    remember_all(memory, [f"Order KTR-{code} was shipped to the warehouse" for code in codes])
    for query in ("KTR-5093", "ktr5093", "ＫＴＲ－５０９３", "where is order KTR-5093?"):
        hits = memory.recall(query)
        assert "KTR-5093" in hits[0].content
        assert [hit.weak for hit in hits] == [False, *[True] * (len(hits) - 1)]
    assert all(hit.weak for hit in memory.recall("KTR-0001"))


@pytest.mark.parametrize(
    "codes",
    [
        "112-4279384-6971443 112-4279384-6971434 112-4279348-6971443",
        "SKU_888_QR SKU_887_QR SKU_878_QR",
        "KTR-5093-KF KTR-5093-KG KTR-5093-FK",
        "3789-KTR 3798-KTR 3879-KTR",
        "ЖДД-5093 ЖДЖ-5093 ДЖД-5093",
        "ORD-QADM ORD-QAMD ORD-QDAM",
        "SMDDZQ SMDZDQ SMZDDQ",
    ],
)
def test_a_code_of_any_shape_comes_first_or_brings_no_other(memory, codes):
    asked, other, absent = codes.split()
    remember_all(memory, [f"Order {code} was shipped to the warehouse" for code in (asked, other)])
    for wording in ("{}", "Where is order {}?", "Was {} shipped to the warehouse?"):
        first = memory.recall(wording.format(asked))[0]
        assert asked in first.content and not first.weak
        assert all(hit.weak for hit in memory.recall(wording.format(absent)))


def test_the_end_of_a_long_text_is_found_and_shown(memory):
    words = random.Random(2).choices(
        ["harbour", "ledger", "window", "cloud", "river", "orange", "paper", "violin"], k=5000
    )
    saved = memory.remember(" ".join(words) + ". The bike shed code is 2648.")
    remember_all(memory, NOTES)
    hit = memory.recall("What is the code of the bike shed?")[0]
    assert (hit.id, hit.weak) == (saved.id, False)
    assert "The bike shed code is 2648." in hit.content
    assert len(hit.content) < 2000


@pytest.mark.parametrize(
    ("filler", "last", "query"),
    [
        ("วันนี้อากาศดีมาก", "กุญแจอยู่ใต้กระถาง", "กุญแจ"),
        ("сегодня очень тепло и ", "ключ лежит под горшком", "ключ"),
    ],
)
def test_a_small_context_shows_the_match_in_a_text_with_no_sentences(memory, filler, last, query):
    memory.remember(filler * 60 + last)
    assert all(query in memory.context(query, tokens=tokens).text for tokens in (100, 250))


def test_any_script_is_searched(memory):
    cases = {
        "团团": "我的猫叫团团",
        "जयपुर": "मैं जयपुर में रहती हूँ",
        "koln": "Wir fahren nach Köln",
        "เชียงใหม่": "ฉันอาศัยอยู่ที่เชียงใหม่กับครอบครัว",
        "কলকাতা": "আমি কলকাতায় থাকি",
        "ಬೆಂಗಳೂರು": "ನಾನು ಬೆಂಗಳೂರಿನಲ್ಲಿ ವಾಸಿಸುತ್ತೇನೆ",
        "തൃശൂർ": "ഞാൻ തൃശൂർ പോയി",
        "თბილისი": "მე ვცხოვრობ თბილისში",
        "חיפה": "נסענו לחיפה אתמול",
        "بيروت": "أسكن ببيروت",
        "京都": "来週は京都に行きます",
        "القاهرة": "أعيش في القاهرة منذ عامين",
    }
    remember_all(memory, [*cases.values(), *NOTES, "我的狗很大", "मैं दिल्ली में काम करती हूँ"])
    for query, content in cases.items():
        hit = memory.recall(query)[0]
        assert (hit.content, hit.weak) == (content, False)


def test_a_query_is_only_text(memory):
    queries = ["D:\\work\\app.py", "a/b-c", '"unclosed', "50%", "NOT", "<|endoftext|>"]
    remember_all(memory, [*NOTES, *(f"It printed {query} and stopped" for query in queries)])
    for query in queries:
        assert query in memory.recall(query)[0].content
    memory.recall("'; DROP TABLE records; -- \0 :tenant %s")
    memory.check()


def test_a_filter_applies_before_the_limit(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember_many(notes(5000))
    far = [-number for number in vector(3)]
    memory.remember_many(
        {"content": f"aged {age}", "vector": far, "metadata": {"age": age}} for age in (5, 15, 25)
    )
    assert texts(memory.recall("note 3", vector=vector(3), where={"age": {"gte": 10, "lte": 20}})) == [
        "aged 15"
    ]
    assert memory.recall("note 3", vector=vector(3))[0].content == "note 3 about topic 3"


def test_time_and_tier_filters(memory):
    old = memory.remember("The boiler was serviced", at="2020-03-01")
    new = memory.remember("The boiler leaks", at="2024-03-01", tier="procedural")
    assert ids(memory.recall("boiler", until="2021-01-01")) == [old.id]
    assert ids(memory.recall("boiler", as_of="2021-01-01")) == [old.id]
    assert ids(memory.recall("boiler", since="2021-01-01")) == [new.id]
    assert ids(memory.recall("boiler", tiers=["procedural"])) == [new.id]
    assert memory.recall("boiler", min_score=50) == []
    assert len(memory.recall("boiler", limit=1)) == 1


def test_the_same_sentence_is_three_episodes_and_one_hit(memory):
    saved = remember_all(memory, ["I like green tea"] * 3)
    (hit,) = memory.recall("tea")
    assert {hit.id, *hit.duplicates} == set(ids(saved)) == set(ids(memory.records()))


def test_the_classic_profile_is_the_reference_formula(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    given = {"vector": vector(1), "importance": 0.8, "at": "2024-01-01", "trust": "verified"}
    memory.remember("alpha", **given)
    memory.remember("beta", **given | {"trust": "standard"})
    cosine = (
        np.dot(vector(1), [*vector(1)[:7], 0]) / np.linalg.norm(vector(1)) / np.linalg.norm(vector(1)[:7])
    )
    expected = 0.5 * cosine + 0.2 * math.exp(-0.01 * 30) + 0.2 * 0.8
    hits = memory.recall("gamma", vector=[*vector(1)[:7], 0], weights="classic", now="2024-01-31")
    assert [hit.score for hit in hits] == pytest.approx([expected, 0.9 * expected], abs=2e-3)


def test_weights_are_per_agent_and_reach_other_processes_at_once(memory, open_memory):
    exact = memory.remember("The invoice total is wrong", importance=0, visibility="shared")
    vital = memory.remember("An invoice arrived", importance=1, visibility="shared")
    other = open_memory()

    def first(agent, **options):
        return other.agent(agent).recall("invoice total wrong", **options)[0].id

    assert first("a") == exact.id
    assert memory.admin.set_weights({"importance": 50}, agent="a")["importance"] == 50
    assert (first("a"), first("b"), first("a", weights="default")) == (vital.id, exact.id, exact.id)
    with pytest.raises(InvalidInput, match="importance"):
        memory.admin.set_weights({"importnce": 1})
    memory.admin.set_weights(None, agent="a")
    assert first("a") == exact.id


def test_a_date_in_a_question_meets_the_date_that_a_memory_tells_of(memory):
    porto = memory.remember("I was in Porto last week", at="2024-02-14")
    vienna = memory.remember("I was in Vienna two months ago", at="2024-05-20")
    assert memory.recall("Where was I on 7 February 2024?")[0].id == porto.id
    assert memory.recall("Where was I in March 2024?")[0].id == vienna.id


def test_a_question_follows_facts_that_are_in_the_third_person(memory):
    remember_all(memory, ["The user moved to Lisbon", "Priya lives in Oslo", "Ana's manager is Priya"])
    assert memory.recall("Where do I live?")[0].content == "The user moved to Lisbon"
    answers = [hit.content for hit in memory.recall("Where does Ana's manager live?") if not hit.weak]
    assert set(answers) == {"Priya lives in Oslo", "Ana's manager is Priya"}
