"""Settings have their effect. Those that belong to one feature are tested with it."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import OWN_VECTORS, notes, vector
from support.llms import TableLlm
from support.loopback import HANG, LoopbackServer
from support.servers import Server, eventually

from muninn import Memory, Unavailable


def store(llm=None, **sections):
    return Memory(":memory:", config=OWN_VECTORS | sections, background=False, llm=llm)


def test_retrieval_gives_recall_its_defaults():
    retrieval = {"max_results": 2, "default_weights": {"weight_recency": 0, "weight_importance": 0}}
    with store(retrieval=retrieval) as memory, store(retrieval={"min_score": 50}) as strict:
        for each in (memory, strict):
            each.remember_many(notes(5))
        hits = memory.recall("note", vector=vector(1))
        assert (len(hits), set(hits[0].breakdown)) == (2, {"relevance", "keyword"})
        assert (len(strict.recall("note")), len(strict.recall("note", min_score=0))) == (0, 5)


def test_budgets_lifetimes_and_switches():
    sections = {"context": {"tokens": 5}, "working": {"ttl_hours": 2}, "audit": {"reads": False}}
    with store(**sections) as memory, store(facts={"extract": False}) as plain:
        assert [len(each.remember("I live in Berlin").facts) for each in (memory, plain)] == [1, 0]
        assert not memory.context() and memory.context(tokens=100)
        assert memory.working.add("s", "A step").record.ttl.seconds == 7200
        for each in (memory, plain):
            each.recall("Berlin")
            each.flush()
        assert [bool(list(each.admin.audit(kind="read"))) for each in (memory, plain)] == [False, True]


@pytest.mark.parametrize("tier", ["working", "episodic", "semantic", "procedural"])
def test_each_tier_has_its_retention(tier, wait):
    tiers = {"working", "episodic", "semantic", "procedural"}
    with store(retention={f"{tier}_days": 0.1}) as memory:
        memory.remember_many({"content": each, "tier": each} for each in tiers)
        wait(hours=3)
        memory.flush()
        assert {each.tier for each in memory.records()} == tiers - {tier}


def test_decay_spares_what_is_more_important_than_the_setting(wait):
    with store(retention={"unread_days": 1, "unread_max_importance": 0.8}) as memory:
        memory.remember_many({"content": "A note", "importance": each} for each in (0.7, 0.9))
        wait(days=2)
        memory.flush()
        assert [each.importance for each in memory.records()] == [0.9]


def test_a_job_is_taken_over_after_its_lease(wait):
    with store(llm := TableLlm(), consolidation={"lease": 7200}) as memory:

        def meanwhile():
            for _ in range(2):
                wait(minutes=70)
                states.extend(job.state for job in memory.admin.extractions())

        memory.remember("Ich wohne in Porto.")
        llm.meanwhile, states = meanwhile, []
        memory.flush()
        assert [state == "running" for state in states] == [True, False]


def test_the_llm_is_called_as_configured():
    with LoopbackServer(models=["chat"], chat=TableLlm()) as server:
        llm = {"model": "chat", "base_url": server.url, "temperature": 0.25, "timeout": 0.05, "retries": 0}
        with Memory(":memory:", config=OWN_VECTORS | {"llm": llm}, background=False) as memory:
            server.script.append(HANG)
            memory.remember("Ich wohne in Porto.")
            with pytest.raises(Unavailable, match=r"within 0\.05 s"):
                memory.flush()
            assert [request.body["temperature"] for request in server.requests] == [0.25]


def test_redis_is_waited_for_as_long_as_its_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        redis = {"url": f"redis://127.0.0.1:{silent.getsockname()[1]}", "timeout": 0.05}
        with store(redis=redis) as memory, pytest.raises(Unavailable, match=r"in 0\.05 s"):
            memory.working.add("s", "A step")


@pytest.mark.slow
def test_a_server_stops_without_a_request_that_outlasts_the_drain(tmp_path):
    with LoopbackServer() as embedder, ThreadPoolExecutor() as threads:
        embedder.outage = HANG
        config = f"""
            server = {{drain_timeout = 0.1}}
            embedding = {{provider = "openai", model = "test-embedder", base_url = "{embedder.url}", timeout = 600}}
        """
        with Server(tmp_path, config=config) as server, server.client(server.operator_key) as client:
            writing = threads.submit(client.post, "/api/v1/memory/write", json={"content": "In flight"})
            eventually(lambda: embedder.requests)
            server.process.terminate()
            # By default it would have 25 s.
            assert writing.exception(20) or writing.result().status_code >= 500
            embedder.closing.set()
