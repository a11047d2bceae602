import json
from pathlib import Path

from muninn.cli import main
from muninn.evaluation.study import open_study
from muninn.model.weights import PROFILES, resolve_weights

NOTES = Path(__file__).parents[2] / "benchmarks" / "notes.jsonl"
THINGS = ["gemstone", "river", "composer", "cheese", "planet", "flower"]


def conversation(name, step):
    """Its evidence is always `step` turns after the turn that has the question's words."""
    turns = [
        text
        for thing in THINGS
        for text in (f"Well, {len(thing)}.", f"Your best {thing}?", f"Hm {thing[::-1]}.")
    ]
    messages = [
        {"id": n, "text": text, "session": n // 3, "speaker": f"{name}{'xy'[n % 2]}"}
        for n, text in enumerate(turns)
    ]
    questions = [{"text": thing, "evidence": [3 * n + 1 + step]} for n, thing in enumerate(THINGS)]
    return json.dumps({"id": name, "messages": messages, "questions": questions}) + "\n"


def test_a_held_out_fit_learns_only_from_the_others(tmp_path):
    path = tmp_path / "set.jsonl"
    path.write_text(conversation("a", 1) + conversation("b", -1))
    study = open_study([path])
    from_b, from_a = (study.fit((str(path), n)).signals for n in (0, 1))
    assert from_a["answer"] > 0.1 > from_b["answer"]
    assert from_b["after"] > 0.1 > from_a["after"]


def test_the_command_writes_weights_that_recall_accepts(tmp_path, capsys):
    chats, notes, output = tmp_path / "chats.jsonl", tmp_path / "notes.jsonl", tmp_path / "weights.json"
    chats.write_text(conversation("a", 1) + conversation("b", 1))
    notes.write_text(NOTES.read_text(encoding="utf-8").splitlines()[3])
    assert main(["fit", "--afresh", str(chats), str(notes), "--output", str(output), "--json"]) == 0
    weights = resolve_weights(json.loads(output.read_text()))
    assert weights.signals["answer"] > PROFILES["default"].signals["answer"]
    assert weights.confidence["weak.vectors.cosine"] > 0
    assert weights.confidence != PROFILES["default"].confidence
    assert json.loads(capsys.readouterr().out)["files"][str(chats)]["recall"] == 1


def test_conversations_tune_the_weights_with_no_store(tmp_path, capsys):
    path = tmp_path / "chats.jsonl"
    path.write_text("".join(conversation(name, -1) for name in "abc"))
    assert main(["fit", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["questions"] == 18
    assert result["weights"]["after"] > PROFILES["default"].signals["after"]
