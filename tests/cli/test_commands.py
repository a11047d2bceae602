import json
import re
from pathlib import Path

import pytest
from support import sql


def test_a_fact_that_changes(muninn):
    berlin = muninn("remember", "I live in Berlin", "--at", "2022-05-01")
    moved = muninn.run("remember", "--at", "2025-06-10", stdin=b"\xef\xbb\xbfI moved to Lisbon\r\n")
    assert re.search("replaces: .*Berlin", moved.err)
    assert muninn.json("get", moved.out.strip())["content"] == "I moved to Lisbon"
    assert re.search(rf"Lisbon.*{berlin}.*\[outdated\]", muninn("recall", "Where do I live?"), re.DOTALL)
    assert muninn.json("recall", "Where do I live?", "--as-of", "2023-01-01")["hits"][0]["id"] == berlin
    assert "[weak]" in muninn("recall", "What is the boiling point of lead?")
    assert "Lisbon" in muninn("facts") and "Lisbon" not in muninn("facts", "--as-of", "2023-01-01")
    assert muninn("forget", moved.out.strip()) == "Forgot 1 record and 1 extracted fact."
    assert "Berlin" in muninn("facts")


def test_the_parts_drawn_add_up_to_the_score(muninn):
    muninn("remember", "The bike shed code is on the fridge")
    drawn = muninn("recall", "bike shed", "--explain")
    shares = [float(share) for share in re.findall(r" ([+-]\d\.\d{3}) ", drawn)]
    assert sum(shares) == pytest.approx(float(drawn.split()[1]), abs=0.01) and "█" in drawn


def test_fields_versions_and_filters(muninn):
    typed = ["n=15", "zip=01234", "v=1.10", "ok=true"]
    options = ("--key", "k", "--ttl", "2h", "--share-with", "b", "--session", "s", "--importance", "0")
    id = muninn("remember", "One", *options, *(f"--metadata={each}" for each in typed))
    muninn("remember", "Other", "--metadata", '{"n": 25}')
    record = muninn.json("get", "--key", "k", "--agent", "b")
    assert record["metadata"] == {"n": 15, "zip": "01234", "v": "1.10", "ok": True}
    assert (record["importance"], record["visibility"], bool(record["expires_at"])) == (0, ["b"], True)
    for narrowed in (["--where", "n=15"], ["--where", '{"n": {"lt": 20}}'], ["--session", "s"], ["-n", "1"]):
        assert [each["id"] for each in muninn.json("list", *narrowed)] == [id]
    assert muninn.json("list", "--where", "n=15", "--where", "n=25") == []
    updated = muninn.json("update", id, "Two", "--clear", "ttl", "--metadata", "zip=null")["record"]
    assert updated["expires_at"] is None and "zip" not in updated["metadata"]
    assert "at version 2" in muninn.error("update", id, "Three", "--if-version", "1")
    assert re.search("v1.*One.*v2.*Two", muninn("history", id), re.DOTALL)


def test_settling_a_conflict(muninn):
    muninn("configure", "facts.conflict_strategy=ask_agent")
    old, new = (muninn.json("remember", f"I live in {city}")["facts"][0]["id"] for city in ("Rome", "Oslo"))
    assert old in muninn("conflicts")
    assert "[superseded]" in muninn("supersede", old, new)
    assert muninn.json("conflicts") == []
    assert (
        muninn.json("configure", "facts.conflict_strategy=null")["facts"]["conflict_strategy"]
        == "latest_wins"
    )


def test_weights_that_are_not_named_stay(muninn):
    muninn("remember", "A note")
    default = muninn.json("weights")
    muninn("weights", "recency=.50")
    assert muninn.json("weights", "importance=1") == default | {"recency": 0.5, "importance": 1}
    assert muninn.json("weights", "classic", "--agent", "b")["profile"] == "classic"
    assert muninn.json("weights", "--reset") == default


def test_stats_check_and_reembed(muninn, monkeypatch):
    Path("own.toml").write_text('[embedding]\nprovider = "none"\ndimension = 2\n')
    muninn("remember", "My cat is called Miso", "--vector", "[1, 2]", "--config", "own.toml")
    monkeypatch.setenv("MUNINN_EMBEDDING_PROVIDER", "onnx")
    assert [muninn.json("reembed")["records"] for _ in range(2)] == [1, 0]
    assert re.search(r"^records +1$", muninn("stats"), re.MULTILINE)
    assert "sound" in muninn("check")
    sql("memory.db", "UPDATE records SET trust = 'verified'")
    damaged = muninn.run("check")
    assert damaged.status == 1 and "its state was altered" in damaged.err


def test_the_demo_shows_what_it_says_and_leaves_its_store(muninn, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shown = muninn.json("demo")
    best = [answer["hits"]["hits"][0] for answer in shown["answers"]]
    for hit, word in zip(best, ["sesame", "QX7-4418", "boiler", None, "Lisbon", "Leeds"], strict=True):
        assert word in hit["content"] if word else hit["weak"]
    assert [(fact["claim"]["object"], fact["status"]) for fact in shown["timeline"]] == [
        ("Leeds", "superseded"),
        ("Lisbon", "active"),
    ]
    paella, debt = (block["context"]["text"] for block in shown["blocks"])
    assert "shellfish" in paella and debt.index("owe sam") < debt.index("paid sam")
    assert "Lisbon" in muninn("recall", "Where does Nadia live?", "--url", shown["store"])
    assert f"muninn ui --url {tmp_path}" in muninn("demo")
    assert len(list(tmp_path.glob("muninn-demo-*/demo.db"))) == 2


def test_eval_reports_recall_and_opens_no_store(muninn):
    messages = [{"id": "a", "text": "My cat is called Miso"}, {"id": "b", "text": "The boiler is broken"}]
    questions = [{"text": "What is my cat called?", "evidence": [id], "kind": id} for id in "ab"]
    Path("labelled.jsonl").write_text(json.dumps({"id": "c", "messages": messages, "questions": questions}))
    report = muninn.json("eval", "labelled.jsonl", "-n", "1")
    assert (report["recall"], report["kinds"]["a"]["recall"]) == (0.5, 1)
    assert (
        report["kinds"]["a"]["inside"],
        muninn.json("eval", "labelled.jsonl", "--tokens", "5")["inside"],
    ) == (1, 0)
    assert re.search(r"all +2 +1\.000", muninn("eval", "labelled.jsonl"))
    assert not Path("memory.db").exists()


def test_pinning_and_replacing(muninn):
    old = muninn("remember", "Deploys go out on Tuesdays", "--pinned")
    assert "[pinned]" in muninn("list")
    assert muninn.json("update", old, "--not-pinned")["record"]["pinned"] is False
    assert muninn.json("update", old, "--clear", "pinned")["record"]["pinned"] is None
    assert f"near {old}: Deploys go" in muninn.run("remember", "Deploys need a review", "--nearest", "1").err
    assert "replaces: Deploys go" in muninn.run("remember", "Deploys are on Fridays", "--replaces", old).err
