import json
from pathlib import Path

import pytest

from muninn import Memory
from muninn.model.weights import PROFILES

THINGS = "gemstone river composer cheese planet flower poem tree bird sport colour island".split()  # noqa: SIM905
DEFAULT = PROFILES["default"].signals


@pytest.fixture
def questions(muninn):
    """For this user, the evidence is always the turn before the one with the question's word."""
    with Memory("memory.db", agent="desk", background=False) as memory:
        turns = [
            {"content": text, "session": thing, "speaker": f"{'AB'[number % 2]}x"}
            for thing in THINGS
            for number, text in enumerate((f"Well, {thing[::-1]}.", f"Best {thing}?", f"Hm {thing[1:3]}."))
        ]
        saved = memory.remember_many(turns)
    return [{"text": f"my {thing}", "evidence": [saved[3 * n].id]} for n, thing in enumerate(THINGS)]


def write(lines, encoding="utf-8"):
    Path("questions.jsonl").write_text("".join(json.dumps(line) + "\r\n" for line in lines), encoding)
    return "questions.jsonl"


def test_it_learns_from_a_stores_questions_and_saves_for_that_agent_alone(muninn, questions):
    muninn("weights", "recency=0.002", "role=0", "--agent", "desk")
    result = muninn.json(
        "fit", write(questions * 3, "utf-16"), "-n", 2, "--agent", "desk", "--save", "-o", "w.json"
    )
    assert result["before"] < 0.5 and result["after"] > 0.9 and result["saved"]
    saved = muninn.json("weights", "--agent", "desk")
    assert saved.items() >= json.loads(Path("w.json").read_text()).items() | {("recency", 0.002), ("role", 0)}
    assert saved["after"] > 2 * DEFAULT["after"]
    assert muninn.json("weights")["after"] == DEFAULT["after"]


def test_few_questions_change_little_and_what_does_no_better_is_not_saved(muninn, questions):
    assert "Not saved" in muninn("fit", write(questions[:5]), "--agent", "desk", "--save", "-o", "w.json")
    fitted = json.loads(Path("w.json").read_text())
    assert 0 < max(abs(weight - DEFAULT[name]) for name, weight in fitted.items()) < 0.06
    assert muninn.json("weights", "--agent", "desk")["after"] == DEFAULT["after"]


def test_what_cannot_be_fitted_is_refused_with_the_cause(muninn, questions):
    assert "this agent can read" in muninn.error("fit", write(questions))
    assert "at least 5" in muninn.error("fit", write(questions[:2]), "--agent", "desk")
    assert "line 2: evidence" in muninn.error("fit", write([questions[0], {"text": "a"}]))
    assert "no questions" in muninn.error("fit", write([]))
    assert "Cannot read" in muninn.error("fit", "nowhere.jsonl", "--afresh")
    muninn("weights", "classic", "--agent", "desk")
    assert "classic" in muninn.error("fit", write(questions), "--agent", "desk")


def test_a_deep_fit_learns_to_trust_a_good_reranker_and_leaves_plain_recall(muninn, questions, monkeypatch):
    def rerank(settings, query, texts):
        return [9.0 if text.endswith(f"{query.split()[1][::-1]}.") else -9.0 for text in texts]

    monkeypatch.setattr("muninn.operations.finding.searching.rerank", rerank)
    result = muninn.json("fit", write(questions * 3), "-n", 1, "--deep", "--agent", "desk", "--save")
    assert result["after"] > result["before"]
    saved = muninn.json("weights", "--agent", "desk")
    assert saved["reading"] > DEFAULT["reading"] and saved["after"] == DEFAULT["after"]
    assert saved["deep.after"] > PROFILES["default"].deep["deep.after"]
