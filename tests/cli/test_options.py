"""Each option has its effect. Those of a command's usual use are tested with that command."""

import json
import os
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters
from support.mcp_clients import connected

from muninn import Memory
from muninn.serving import process

JO = ("--person", "jo")
LONG_AGO = "2001-01-01"
DRINKS = {"Ana": "tea", "Bruno": "coffee", "Carla": "milk", "Dev": "cocoa"}


@pytest.fixture
def memory(muninn):
    with Memory("memory.db", background=False) as memory:
        yield memory


def values(found, name):
    return [each[name] for each in found]


def test_fields_of_a_record(muninn, memory):
    parent = memory.remember("A parent").id
    given = {"speaker": "Ana", "channel": "sms", "idempotency-key": "once"}
    options = [part for name, value in given.items() for part in (f"--{name}", value)]
    id = muninn("remember", "A note", "--metadata", "n=1", *options)
    assert muninn.json("remember", "A note", "--metadata", "n=1", *options)["replayed"]
    record = memory.get(id)
    assert (record.speaker, record.channel) == ("Ana", "sms")
    assert muninn.json("remember", "Sure", "--trust", "verified")["record"]["trust"] == "verified"

    given = {"speaker": "Bo", "role": "user", "channel": "web", "visibility": "shared", "source": "wiki"}
    options = [part for name, value in given.items() for part in (f"--{name}", value)]
    options += ["--derived-from", parent, "--metadata", "m=2", "--fact", "Bo plays the cello"]
    assert values(muninn.json("update", id, "--if-version", 1, *options)["facts"], "content") == [
        "Bo plays the cello"
    ]
    record = memory.get(id)
    assert {name: getattr(record, name) for name in given} == given
    assert (record.derived_from, record.metadata) == ((parent,), {"n": 1, "m": 2})
    assert "version" in muninn.error("update", id, "Late", "--if-version", 1)
    assert muninn.json("update", id, "Meanwhile", "--based-on", 1)["conflicts"]


@pytest.mark.parametrize(
    "command",
    [
        "recall Berlin",
        "list",
        "facts",
        "context Berlin",
        "hooks build-agent",
        "hooks before-run",
        "graph neighbours user",
        "graph recall Berlin",
        "graph entities",
        "graph relations",
    ],
)
def test_a_person_is_given_the_workspace_on_request(muninn, memory, command):
    memory.remember("I live in Berlin", visibility="shared")
    memory.graph.upsert([{"name": "Desk", "value": "You work for the Berlin office", "type": "identity"}])
    memory.person("jo").remember("I like tea")
    history = json.dumps([{"role": "user", "content": "Where do I live?"}]).encode()
    alone, joined = (
        muninn(*command.split(), *JO, *more, stdin=history).replace("## Berlin", "")
        for more in ((), ("--include-workspace",))
    )
    assert ("Berlin" in alone, "Berlin" in joined) == (False, True)


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("recall Berlin", f"--until {LONG_AGO}"),
        ("recall Berlin", f"--known-at {LONG_AGO}"),
        ("recall Berlin", "--min-score 50"),
        ("list", f"--until {LONG_AGO}"),
        ("facts", "--subject Bo"),
        ("facts", "--predicate likes"),
        ("facts", "--type preference"),
        ("facts", f"--known-at {LONG_AGO}"),
        ("context", "--tokens 5"),
        ("context", "--type preference"),
        ("context Berlin", "--where topic=food"),
        ("context Berlin", f"--as-of {LONG_AGO}"),
        ("hooks build-agent", "--tokens 5"),
        ("hooks before-run", "--tokens 5"),
        ("graph neighbours user", "--relation likes"),
        ("graph neighbours user", "--direction in"),
        ("graph recall Berlin", f"--known-at {LONG_AGO}"),
        ("graph entities", "--no-implied"),
        ("graph entities", f"--known-at {LONG_AGO}"),
        ("graph relations", "--entity Bo"),
        ("graph relations", "--relation likes"),
        ("graph relations", f"--known-at {LONG_AGO}"),
    ],
)
def test_an_option_leaves_out(muninn, memory, command, option):
    memory.remember("I like tea", at="2000-01-01", metadata={"topic": "food"})
    memory.remember("I live in Berlin", at="2022-05-01", tier="semantic")
    history = json.dumps([{"role": "user", "content": "Where do I live?"}]).encode()
    whole, less = (
        muninn(*line.split(), stdin=history).replace("## Berlin", "")
        for line in (command, f"{command} {option}")
    )
    assert ("Berlin" in whole, "Berlin" in less) == (True, False)


@pytest.mark.parametrize("command", ["recall -", "context -", "hooks before-run"])
def test_now_anchors_a_relative_date(muninn, memory, command):
    memory.remember("I live in Berlin", at="2020-01-01")
    memory.remember("I moved to Lisbon", at="2024-01-01")
    asked = "Where did I live last year?"
    asked = asked if command.endswith("-") else json.dumps([{"role": "user", "content": asked}])
    early, late = (
        muninn(*command.split(), "--now", now, stdin=asked.encode()) for now in ("2022-06-01", "2026-06-01")
    )
    assert ("outdated" in early, "outdated" in late) == (False, True)


def test_an_option_brings_in(muninn, memory):
    memory.remember("I no longer eat meat")
    memory.remember("The lift is broken", trust="untrusted")
    muninn("working", "add", "s", "Halfway through the invoices")
    for command, option, word in (
        ("facts", "--include-negated", "meat"),
        ("context lift", "--include-quarantined", "lift"),
        ("context lift", "--session s", "invoices"),
        ("recall meat --json", "--weights classic", '"recency":0.1'),
    ):
        assert word in muninn(*command.split(), *option.split())
        assert word not in muninn(*command.split())
    assert muninn.json("weights", "weight_recency=0.4")["profile"] == "classic"


def test_the_graph_takes_a_records_fields(muninn, memory):
    parent = memory.remember("A parent", trust="verified").id
    fields = ("--visibility", "private", "--trust", "verified", "--source", "wiki")
    muninn("graph", "add", "Ana", *fields)
    muninn("graph", "relate", "Ana", "knows", "Bo", *fields)
    batch = json.dumps({"relations": [{"source": "Ana", "relation": "knows", "target": "Cy"}]})
    muninn("graph", "upsert", batch, *fields, "--derived-from", parent, "--ttl", "1d")
    written = list(memory.records(tiers=["semantic"]))
    assert {(each.visibility, each.trust, each.source) for each in written} == {
        ("private", "verified", "wiki")
    }
    assert written[-1].derived_from == (parent,) and written[-1].expires_at
    assert len(muninn.json("graph", "neighbours", "Ana", "--limit", 1)["relations"]) == 1
    assert len(muninn.json("graph", "recall", "Ana", "--connections", 1)[0]["relations"]) == 1
    assert not muninn.json("graph", "neighbours", "Ana", "--known-at", LONG_AGO)["relations"]
    muninn("graph", "relate", "Ana", "knows", "Bo", "--ended", *fields)
    assert values(muninn.json("graph", "relations"), "target") == ["Cy"]


def test_hooks(muninn, memory):
    def turns(*said):
        return json.dumps([{"role": "user", "content": each} for each in said]).encode()

    muninn(
        "hooks",
        "after-run",
        "--session",
        "a",
        "--at",
        LONG_AGO,
        "--visibility",
        "private",
        stdin=turns("I like tea"),
    )
    (turn,) = memory.records()
    assert (turn.session, turn.at.year, list(memory.agent("other").facts())) == ("a", 2001, [])
    muninn("hooks", "after-run", "--session", "b", stdin=turns("The first", "The second"))
    assert "first" not in muninn("hooks", "compact", "--session", "a")
    assert len(muninn.json("hooks", "compact", "--limit", 1)["ids"]) == 1
    assert muninn("hooks", "compact", "--tokens", 5) == ""
    memory.working.add("b", "Halfway through the invoices")
    assert "invoices" in muninn("hooks", "before-run", "--session", "b", stdin=turns("Go on"))


def test_working_memory(muninn, memory):
    muninn("working", "add", "s", "Step one", "--key", "step")
    options = ("--key", "step", "--role", "user", "--source", "wiki", "--ttl", "2m")
    muninn("working", "add", "s", "Step two", *options)
    (entry,) = memory.working.entries("s")
    assert (entry.content, entry.role, entry.source, entry.ttl.seconds) == ("Step two", "user", "wiki", 120)
    assert "Step two" in muninn("working", "list", "s")
    muninn("working", "promote", "s", "--visibility", "shared")
    assert [each.content for each in memory.agent("other").records()] == ["Step two"]
    muninn("working", "add", "t", "Step three")
    assert muninn.json("working", "clear", "t") == {"deleted": 1}


def test_procedures(muninn, memory):
    save = ("procedures", "save")
    muninn(
        *save,
        "deploy",
        "Build",
        "--description",
        "Ship a release",
        "--source",
        "wiki",
        "--visibility",
        "shared",
    )
    first = memory.agent("other").procedures.get("deploy")
    assert (first.description, first.record.source) == ("Ship a release", "wiki")
    muninn(*save, "deploy", "Test", "Build", "--visibility", "shared")
    muninn(*save, "refund", "Pay")
    muninn("procedures", "outcome", "deploy", "--success", "--version", 1, "--note", "Smooth")
    muninn("procedures", "outcome", "deploy", "--failure")
    history = muninn.json("procedures", "history", "deploy")
    assert (values(history, "successes"), values(history, "failures")) == ([1, 0], [0, 1])
    assert [each.content for each in memory.procedures.outcomes("deploy", version=1)] == ["Smooth"]
    assert muninn.json("procedures", "get", "deploy", "--version", 1)["steps"] == ["Build"]
    assert values(muninn.json("procedures", "find", "deploy", "--limit", 1), "name") == ["deploy"]
    assert muninn.json("procedures", "revert", "deploy", 1)["steps"] == ["Build"]
    muninn("procedures", "delete", "refund")
    assert values(muninn.json("procedures", "list"), "name") == ["deploy"]


def test_audit_and_events(muninn, memory):
    start = memory.events.read().cursor
    one, other = (memory.agent(name).remember("A note", visibility="shared").id for name in "ab")
    changes = ("audit", "--kind", "change")
    assert values(muninn.json(*changes), "ids") == [[one], [other]]
    for option in (("--actor", "b"), ("--id", other), ("--last", 1)):
        assert values(muninn.json(*changes, *option), "ids") == [[other]]
    assert muninn.json("audit", "--since", "2999-01-01") == []
    assert "Intact" in muninn("audit", "--verify")
    heads = json.loads(muninn("audit", "--export-heads"))
    for head in heads["spaces"].values():
        head["hash"] = "0" * 64
    Path("heads.json").write_text(json.dumps(heads))
    assert muninn.run("audit", "--heads", "heads.json").status == 1
    heard = muninn("events", "--cursor", start, "--timeout", 0, "--json").splitlines()
    assert values(map(json.loads, heard), "id") == [one, other]


def test_people(muninn, memory):
    call = b"Sam: How can I help?\nRiya: My router is broken\nSam: I see"
    options = ("--customer", "Riya", "--session", "s", "--at", LONG_AGO)
    muninn("person", "ingest", "voice", "-", *JO, *options, stdin=call)
    said = [(each.role, each.session) for each in memory.person("jo").records()]
    assert said == [("assistant", "s"), ("user", "s"), ("assistant", "s")]
    muninn("person", "ingest", "sms", "-", *JO, stdin=b"Any news?")
    for option in (("--channel", "sms"), ("--since", "2020-01-01"), ("--limit", 1)):
        assert values(muninn.json("person", "timeline", *JO, *option), "content") == ["Any news?"]
    assert "otp_verification" in muninn(
        "person", "link", "cookie=c", *JO, "--linked-by", "otp_verification", "--json"
    )
    for cookie in "abde":
        memory.person(cookie=cookie).describe(name="Asha Rao" if cookie < "c" else "Ben Okafor")
    memory.flush()
    one, other = (each.id for each in memory.people.candidates())
    assert '"agent"' in muninn("people", "confirm", one, "--linked-by", "agent", "--json")
    memory.people.reject(other)
    assert values(muninn.json("people", "candidates", "--rejected"), "id") == [other]


def test_holds_and_reasons(muninn, memory):
    id = memory.remember("A note").id
    memory.person("jo").remember("Another")
    hold = muninn("holds", "place", "Case 17", "--record", id)
    assert "Case 17" in muninn.error("forget", id)
    muninn("holds", "release", hold)
    for command in (("erase", id), ("person", "erase", *JO), ("purge", "--tenant", "default")):
        assert muninn.json(*command, "--yes", "--reason", "ticket-9")["reason"] == "ticket-9"


def test_review_retraction_and_keys(muninn, memory):
    id = memory.agent("a").remember("A rumour", trust="untrusted").id
    assert "version" in muninn.error("quarantine", "approve", id, "--if-version", 2)
    retract = ("retract", "--writer", "a", "--dry-run")
    assert muninn.json(*retract)["records"]
    for option in (("--since", "2999-01-01"), ("--until", LONG_AGO)):
        assert not muninn.json(*retract, *option)["records"]
    assert muninn.json("keys", "create", "--ceiling", "untrusted")["ceiling"] == "untrusted"


def test_import_and_copy(muninn, memory, monkeypatch):
    Path("notes.txt").write_text("content\nA first note\nA second note\n")
    muninn("import", "notes.txt", "--format", "csv", "--visibility", "private", "--trust", "verified")
    assert [(each.visibility, each.trust) for each in memory.records()] == [("private", "verified")] * 2
    Path("target.toml").write_text("url = 'target.db'")
    muninn("remember", "In the way", "--url", "target.db")
    monkeypatch.delenv("MUNINN_URL")
    copy = ("copy", "--url", "memory.db", "--to-config", "target.toml")
    assert muninn.run(*copy).status == 1
    muninn(*copy, "--replace")
    assert len(muninn.json("list", "--url", "target.db")) == 2


def test_the_queue_takes_only_what_is_recent_enough(muninn, memory, monkeypatch):
    memory.remember_many([{"content": "Ich wohne in Porto.", "at": at} for at in (LONG_AGO, "2024-01-01")])
    monkeypatch.setenv("MUNINN_LLM_MODEL", "chat")
    assert muninn.json("extractions", "queue", "--since", "2020-01-01") == 1


def test_eval(muninn):
    messages = [{"id": name, "speaker": name, "text": f"I like {drink}"} for name, drink in DRINKS.items()]
    questions = [{"text": f"What does {name} like?", "evidence": [name]} for name in DRINKS]
    Path("labelled.jsonl").write_text(json.dumps({"id": "c", "messages": messages, "questions": questions}))
    evaluate = ("eval", "labelled.jsonl", "--limit", 1)
    assert muninn.json(*evaluate)["recall"] == 1
    assert muninn.json(*evaluate, "--bare")["recall"] < 1
    assert muninn.json(*evaluate, "--weights", "classic")["recall"] < 1


def test_encryption_is_enabled_and_its_key_rotated(muninn, monkeypatch):
    muninn("remember", "A note")
    old, new = muninn("encryption", "new-key"), muninn("encryption", "new-key")
    monkeypatch.setenv("MUNINN_ENCRYPTION_KEY", old)
    muninn("encryption", "enable")
    monkeypatch.setenv("MUNINN_ENCRYPTION_KEY", new)
    assert "key" in muninn.error("list")
    monkeypatch.setenv("MUNINN_ENCRYPTION_PREVIOUS_KEY", old)
    muninn("encryption", "rotate")
    monkeypatch.delenv("MUNINN_ENCRYPTION_PREVIOUS_KEY")
    assert "A note" in muninn("list")


@pytest.mark.slow
def test_mcp(muninn, memory):
    memory.remember("Refunds take 14 days", visibility="shared")
    words = ["-m", "muninn", "mcp", *JO, "--include-workspace", "--read-only"]
    with connected(StdioServerParameters(command=sys.executable, args=words, env={**os.environ})) as agent:
        assert "14 days" in agent("context", query="How long do refunds take?")["text"]
        assert agent.error("remember", content="A note")


def test_a_server_behind_a_proxy_needs_no_certificate(muninn, monkeypatch):
    asked = []
    monkeypatch.setattr(process, "serve", lambda load, announce: asked.append(load().security.require_tls))
    muninn("serve")
    muninn("serve", "--behind-tls-proxy")
    assert asked == [True, False]
