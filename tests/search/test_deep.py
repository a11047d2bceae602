"""Deep recall: what the reranker is given, and what becomes of its scores."""

import json

import pytest
from support import OWN_VECTORS

from muninn import InvalidInput, Memory, Unavailable
from muninn.cli import main
from muninn.inference import reranker
from muninn.operations.finding import searching

NOTES = ["The oak is by the river", "An oak, an oak, an oak", "The oak was planted in 1990", "I like tea"]


@pytest.fixture
def memory():
    with Memory(":memory:", background=False) as memory:
        yield memory


@pytest.fixture
def read(monkeypatch):
    """The texts given to a reranker that wants rivers."""
    texts = []

    def rerank(settings, query, given):
        texts.extend(given)
        return [9.0 if "river" in text else -9.0 for text in given]

    monkeypatch.setattr(searching, "rerank", rerank)
    return texts


def test_the_reranker_moves_hits_and_shows_in_the_breakdown(memory, read):
    memory.remember_many([{"content": text} for text in NOTES])
    plain = memory.recall("oak")
    assert plain[0].content != NOTES[0] and "reading" not in plain[0].breakdown and not read
    first = memory.recall("oak", deep=True, limit=1)[0]
    assert first.content == NOTES[0] and first.breakdown["reading"] > 0.1
    assert sum(first.breakdown.values()) == pytest.approx(first.score)
    assert memory.recall("oak", deep=True, weights={"reading": 0})[0].content == plain[0].content
    assert memory.context("oak", deep=True).ids[0] == first.id


def test_it_reads_nothing_that_the_search_may_not_use(memory, read):
    said = {"session": "s", "visibility": "shared", "metadata": {"open": True}}
    memory.agent("other").remember("Is the secret oak there?", speaker="Bo", session="s")
    memory.remember("The oak is there", speaker="Al", **said)
    memory.remember("Is the filtered oak old?", speaker="Bo", **said | {"metadata": {"open": False}})
    memory.remember("The oak is old", speaker="Al", **said)
    memory.forget(memory.remember("The forgotten oak", **said).id)
    assert len(memory.recall("oak", deep=True, where={"open": True})) == 2
    assert sorted(read) == ["Al: The oak is old", "Al: The oak is there"]


def test_a_record_forgotten_while_it_is_read_is_no_hit(memory, monkeypatch):
    gone, kept = memory.remember_many([{"content": text} for text in NOTES[:2]])
    monkeypatch.setattr(searching, "rerank", lambda *_: memory.forget(gone.id) and [9.0, 9.0])
    assert [hit.id for hit in memory.recall("oak", deep=True)] == [kept.id]


def test_a_turn_is_read_with_its_speaker_and_the_question_that_it_answers(memory, read):
    turns = ["Bo:Nice day. What is your lucky gemstone?", "Bo:just curious", "Al:hm", "Al:Opal"]
    memory.remember_many([{"speaker": turn[:2], "content": turn[3:], "session": "s"} for turn in turns])
    memory.recall("lucky gemstone", deep=True)
    assert "What is your lucky gemstone? Al: Opal" in read


def test_a_person_and_the_workspace_are_read_together(memory, read):
    memory.remember(NOTES[0])
    ana = memory.person("ana")
    ana.remember(NOTES[1])
    assert ana.recall("oak", deep=True, include_workspace=True)[0].content == NOTES[0]


def test_with_the_callers_vectors_and_with_nothing_to_read(read):
    with Memory(":memory:", config=OWN_VECTORS, background=False) as memory:
        assert memory.recall("oak", deep=True) == [] and not read
        with pytest.raises(InvalidInput, match="classic"):
            memory.remember("oak", vector=[1] * OWN_VECTORS["embedding"]["dimension"])
            memory.recall("oak", deep=True, weights="classic")


@pytest.mark.parametrize("name", ["./nowhere", "no-owner", "."])
def test_a_wrong_reranker_names_its_setting(name):
    with Memory(":memory:", config={"retrieval": {"reranker": name}}, background=False) as memory:
        memory.remember("oak")
        with pytest.raises(InvalidInput, match=r"retrieval\.reranker"):
            memory.recall("oak", deep=True)


def english():
    return reranker._models(("retrieval.reranker", "cross-encoder/ms-marco-MiniLM-L6-v2"))


@pytest.mark.slow
def test_the_real_reranker_prefers_the_answer_to_the_echo(memory):
    answer = "About 3.5 million inhabitants are registered in Berlin."
    echo = "Many people who live in Berlin like its museums."
    memory.remember_many([{"content": text} for text in (answer, echo, *NOTES)])
    asked = "What is the population of Berlin, how many people live there?"
    assert [memory.recall(asked, deep=deep)[0].content for deep in (False, True)] == [echo, answer]


@pytest.mark.slow
def test_the_work_is_bounded_in_tokens():
    short, long = (
        english().read("Where is the oak?", [text] * 500, 1) for text in ("Here.", "An oak. " * 999)
    )
    assert 100 < len(short) < 200 and 5 < len(long) < 20
    assert 0 < len(english().read("Where is it? \ud800 [SEP] " * 5000, ["An oak. " * 999] * 500, 1)) < 60


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "text", "reads"),
    [
        (
            "Where does Wojciech Szczęsny live?",
            "Wojciech Szczęsny moved to the centre of Barcelona last year",
            True,
        ),
        ("wifi", "lol ok the wifi password is on the fridge", True),
        ("Wo wohnt meine Schwester?", "Meine Schwester ist letztes Jahr nach Köln gezogen", False),
        ("¿Dónde vive mi hermana?", "Mi hermana se mudó a Sevilla el año pasado", False),
        ("我住在哪里？", "I live in Beijing", False),
        ("Where do I live?", "मैं जयपुर में रहती हूँ", False),
    ],
)
def test_the_english_reranker_knows_what_it_cannot_read(query, text, reads):
    assert english().reads(query, [text]) == reads


@pytest.mark.slow
@pytest.mark.parametrize(("name", "degraded"), [("none", False), ("acme/offline", True)])
def test_with_no_reranker_for_its_language_a_search_is_unharmed(name, degraded, monkeypatch):
    english()
    tries = []

    def offline(setting, name):
        tries.append(name)
        raise Unavailable("offline")

    monkeypatch.setattr(reranker, "find_cross_encoder", offline)
    monkeypatch.setattr(reranker, "_missed", {})
    with Memory(
        ":memory:", config={"retrieval": {"multilingual_reranker": name}}, background=False
    ) as memory:
        memory.remember_many([{"content": text} for text in ("我的猫叫团团", "我住在北京", "猫粮快没了")])
        for _ in range(2):
            deep = memory.recall("我的猫叫什么？", deep=True)
        assert ([*deep], deep.degraded) == ([*memory.recall("我的猫叫什么？")], degraded)
        assert len(tries) == degraded


def test_the_command_line_asks_for_it(tmp_path, read):
    store = ["--url", str(tmp_path / "memory.db")]
    assert main(["remember", NOTES[0], *store]) == 0
    assert [main([command, "oak", "--deep", *store]) for command in ("recall", "context")] == [0, 0]
    labelled = {"id": "c", "messages": [{"id": "a", "text": NOTES[0]}]}
    labelled["questions"] = [{"text": "oak", "evidence": ["a"]}]
    (tmp_path / "labelled.jsonl").write_text(json.dumps(labelled))
    assert main(["eval", str(tmp_path / "labelled.jsonl"), "--deep"]) == 0
    assert read == [NOTES[0]] * 4
