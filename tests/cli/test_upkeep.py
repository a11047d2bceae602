import pytest
from support.llms import TableLlm, fact
from support.loopback import LoopbackServer, error


@pytest.fixture(autouse=True)
def no_embedder(monkeypatch):
    monkeypatch.setenv("MUNINN_EMBEDDING_PROVIDER", "none")
    monkeypatch.setenv("MUNINN_EMBEDDING_DIMENSION", "8")


def test_upkeep_serves_every_tenant_and_says_what_it_passed_over(muninn, wait):
    for tenant in "abc":
        muninn("remember", "A note", "--ttl", "60s", "--tenant", tenant, "--person", "jo")
    hold = muninn("holds", "place", "Case \x1b[2J17", "--person", "jo", "--tenant", "b")
    wait(minutes=2)
    assert muninn("upkeep", "--tenant", "c") == "c  expiry 1"
    first, _, passed, last = muninn("upkeep").splitlines()
    assert (first, last) == ("a  expiry 1", "c  nothing done")
    assert passed.endswith("under legal hold: Case \\x1b[2J17")
    assert hold in muninn("holds", "list", "--tenant", "b")
    assert "A note" in muninn("holds", "show", hold, "--tenant", "b")
    assert "--everything" in muninn.error("holds", "place", "Why")
    muninn("holds", "release", hold, "--tenant", "b")
    assert [report["done"]["expiry"] for report in muninn.json("upkeep")] == [0, 1, 0]


def test_retention_is_previewed_set_and_unset(muninn, wait):
    muninn("remember", "A note")
    wait(days=2)
    assert muninn.json("retention", "preview", "episodic_days=1")["aged"] == 1
    assert muninn.json("retention", "set", "episodic_days=1", "keep_facts=true")["episodic_days"] == 1
    assert muninn.json("retention", "preview", "episodic_days=")["aged"] == 0
    assert muninn.json("retention", "set", "episodic_days=")["episodic_days"] == "forever"
    assert "KEY=VALUE" in muninn.error("retention", "set", "90")


def test_the_queue_is_filled_fails_and_is_retried(muninn, monkeypatch):
    id = muninn("remember", "Ich wohne in Porto.")
    with LoopbackServer(models=["chat"], chat=TableLlm(Porto=fact("lives_in", "Porto"))) as server:
        monkeypatch.setenv("MUNINN_LLM_MODEL", "chat")
        monkeypatch.setenv("MUNINN_LLM_BASE_URL", server.url)
        assert muninn("extractions", "queue") == "Queued 1 episode."
        server.script.append(error(401))
        failed = muninn.run("upkeep")
        assert (failed.status, "llm.api_key" in failed.out) == (1, True)
        assert muninn("extractions", "list").startswith(f"{id}  retrying  after 1 attempt: ")
        assert muninn("extractions", "retry") == "Queued 1 episode."
        assert muninn("upkeep") == "default  consolidation 1"
    assert "Porto" in muninn("facts")


def test_reread_previews_and_then_applies(muninn, monkeypatch):
    with monkeypatch.context() as off:
        off.setenv("MUNINN_FACTS_EXTRACT", "false")
        muninn("remember", "I live in Leeds")
    assert "+ user lives in Leeds" in muninn("reread", "--without-facts", "--dry-run")
    assert muninn.json("facts") == []
    assert [len(change["added"]) for change in muninn.json("reread", "--without-facts")] == [1]
    assert [fact["content"] for fact in muninn.json("facts")] == ["user lives in Leeds"]
