"""The multilingual models, for real. The sentences are model-written."""

import pytest

from muninn import Memory

pytestmark = pytest.mark.slow

CONFIG = {"embedding": {"model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}}
NOTES = {
    "chinese": ["我住在里斯本", "我的猫叫团团", "我对花生过敏", "会议在星期五"],
    "hindi": ["मैं जयपुर में रहती हूँ", "मेरी बिल्ली का नाम मीसो है", "मुझे मूंगफली से एलर्जी है", "बैठक शुक्रवार को है"],
    "german": [
        "Ich wohne in Köln",
        "Meine Katze heißt Miso",
        "Ich bin gegen Nüsse allergisch",
        "Die Sitzung ist am Freitag",
    ],
}
QUESTIONS = [
    ["Where do I live?", "What is my pet's name?", "What allergies do I have?", "When is the meeting?"],
    ["我住在哪里？", "我的宠物叫什么名字？", "我对什么过敏？", "什么时候开会？"],
    ["मैं कहाँ रहती हूँ?", "मेरे पालतू जानवर का नाम क्या है?", "मुझे किस चीज़ से एलर्जी है?", "मीटिंग कब है?"],
    ["Wo wohne ich?", "Wie heißt mein Haustier?", "Welche Allergien habe ich?", "Wann ist das Meeting?"],
]
UNANSWERED = [
    "What is my shoe size?",
    "我的鞋码是多少？",
    "मेरा वाईफाई पासवर्ड क्या है?",
    "Welche Schuhgröße habe ich?",
]


@pytest.mark.parametrize("language", NOTES)
def test_a_question_in_any_language_finds_its_answer_or_only_weak_hits(language):
    with Memory(":memory:", config=CONFIG, background=False) as memory:
        memory.remember_many([{"content": text} for text in NOTES[language]])
        for questions in QUESTIONS:
            firsts = [memory.recall(question)[0] for question in questions]
            assert [(hit.content, hit.weak) for hit in firsts] == [(text, False) for text in NOTES[language]]
        assert [
            hit.content for question in UNANSWERED for hit in memory.recall(question) if not hit.weak
        ] == []


def test_deep_recall_reads_chinese_under_the_english_embedder():
    with Memory(":memory:", background=False) as memory:
        memory.remember_many(
            [{"content": text} for text in ("会议在星期五", "我弹了六年钢琴", "我住在里斯本")]
        )
        plain, deep = (memory.recall("我会什么乐器？", deep=deep)[0].content for deep in (False, True))
        assert (plain, deep) == ("会议在星期五", "我弹了六年钢琴")
