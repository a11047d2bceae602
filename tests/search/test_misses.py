import pytest

from muninn import Memory
from muninn.text.question_topic import sought_by

NOTES = [
    "I am 180 cm tall",
    "My name is Ana",
    "I work at Siemens",
    "My bike lock code is 4417",
    "My sister lives in Rome",
    "My birthday is on 4 March",
    "My favourite colour is green",
    "My shirt size is medium",
    "My dog is called Rex",
    "My laptop password hint is on a sticky note",
]


@pytest.fixture(scope="module")
def store():
    with Memory(":memory:", background=False) as memory:
        memory.remember_many([{"content": note} for note in NOTES])
        turns = [{"content": note, "session": "s", "role": "user"} for note in NOTES]
        replies = {"content": "Noted. What else can you tell me?", "session": "s", "role": "assistant"}
        memory.tenant("chat").remember_many([each for turn in turns for each in (turn, replies)])
        yield memory


@pytest.mark.parametrize("tenant", ["default", "chat"])
@pytest.mark.parametrize(
    "question",
    [
        "What is my shoe size?",
        "what shoe size do i wear",
        "What size shoes do I wear?",
        "Do you remember my ring size?",
        "What is my mother’s name?",
        "Tell me the name of my son",
        "When is my dad's birthday?",
        "Where does my brother live?",
        "What is my cat called?",
        "What's my favorite film?",
        "What is the wifi password?",
        "What is my salary?",
        "Do you know my current income?",
        "What's my phone number?",
        "What is my weight?",
    ],
)
def test_what_was_never_mentioned_has_only_weak_hits(store, tenant, question):
    memory = store.tenant(tenant)
    assert [hit.content for hit in memory.recall(question) if not hit.weak] == []
    assert memory.context(question).text == ""


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is my shoe size?", "I take a 42 in sneakers"),
        ("What is my mother's name?", "Mum is called Rita"),
        ("Where does my mother live?", "My parents live in Porto"),
        ("Where does my brother Tom live?", "Tom lives in Oslo"),
        ("What is my cat's name?", "My kitten is called Miso"),
        ("What is my favourite film?", "My favourite movie is Alien"),
        ("What is my salary?", "I earn 60,000 a year at Siemens"),
        ("What is my height?", "I am 180 cm tall"),
        ("What is my first name?", "My name is Ana"),
        ("What is my shoe size, and how tall am I?", "I am 180 cm tall"),
        ("What should I cook for my mother?", "I cook only vegetarian food"),
    ],
)
def test_an_answer_in_other_words_is_not_weak(store, question, answer):
    memory = store.tenant(question)
    memory.remember_many([{"content": note} for note in {*NOTES, answer}])
    assert answer in [hit.content for hit in memory.recall(question) if not hit.weak]


def test_a_hidden_record_does_not_count_as_a_mention(store):
    memory = store.tenant("hidden")
    memory.remember("Name: Ana")
    memory.agent("other").remember("My mother is called Rita")
    assert [hit.weak for hit in memory.recall("What is my mother's name?")] == [True]


@pytest.mark.parametrize("question", ["my ſister's name", "my sİs name", "name", "?", "my " * 50 + "name"])
def test_odd_questions_seek_no_relative(question):
    assert (sought := sought_by(question)) is None or sought.kin is None
