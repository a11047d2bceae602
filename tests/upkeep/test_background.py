import logging
import os
import threading
import time

import pytest
from support import OWN_VECTORS, notes, python, sql
from support.llms import TableLlm, fact, objects

from muninn import Memory
from muninn.operations.scheduling import background, upkeep
from muninn.operations.scheduling.background import Background


@pytest.fixture
def quick(monkeypatch):
    for name in ("ROUND", "SWEEP", "POLL", "GATHER"):
        monkeypatch.setattr(background, name, 0.02)


@pytest.fixture
def llm():
    return TableLlm(Porto=fact("lives_in", "Porto"))


def eventually(condition):
    for _ in range(2000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def one_round(memory):
    worker = Background(memory._transport.runtime)
    try:
        worker.round()
    finally:
        worker.stop()


def test_a_write_wakes_the_consolidator(open_memory, llm, monkeypatch):
    monkeypatch.setattr(background, "POLL", 3600)
    monkeypatch.setattr(background, "GATHER", 0.1)
    memory = open_memory(config=OWN_VECTORS, llm=llm, background=True)
    for name in ("jo", "al"):
        person = memory.person(name)
        person.remember("Ich wohne in Porto.")
        assert eventually(lambda person=person: objects(person) == ["Porto"])


def test_flush_waits_for_the_call_that_the_background_has_in_hand(quick, llm):
    called = threading.Event()
    llm.meanwhile = lambda: (called.set(), time.sleep(0.1))
    with Memory(":memory:", config=OWN_VECTORS, llm=llm) as memory:
        memory.remember("Ich wohne in Porto.")
        assert called.wait(20)
        memory.flush()
        assert (objects(memory), len(llm.prompts)) == (["Porto"], 1)


def test_a_hanging_llm_holds_up_neither_other_jobs_nor_close_nor_the_next_process(quick, llm, tmp_path, wait):
    path, called, over = tmp_path / "memory.db", threading.Event(), threading.Event()
    llm.meanwhile = lambda: (called.set(), over.wait(60))
    with Memory(path, config=OWN_VECTORS, llm=llm) as memory:
        memory.remember("Ich wohne in Porto.")
        assert called.wait(20)
        entries = memory.remember("Gone soon", ttl=1, facts=[]).position
        wait(seconds=2)
        assert eventually(lambda: memory.stats().log_entries > entries)
    with Memory(path, config=OWN_VECTORS, llm=llm, background=False) as memory:
        assert memory.flush()["consolidation"] == 1
        over.set()
        assert memory.stats().assertions == 1


def test_a_job_whose_process_died_is_taken_over_and_not_for_ever(tmp_path, llm, wait):
    path = tmp_path / "memory.db"
    python(
        """
import os, sys
from muninn import Memory
memory = Memory(sys.argv[1], config={"embedding": {"provider": "none", "dimension": 8}}, llm=lambda _: os._exit(0))
memory.remember("Ich wohne in Porto.")
memory.flush()
""",
        path,
    )
    with Memory(path, config=OWN_VECTORS, llm=llm, background=False) as memory:
        memory.admin.configure(consolidation={"attempts": 1})
        assert memory.flush()["consolidation"] == 0
        wait(minutes=11)
        memory.flush()
        assert [(job.state, "stopped" in job.error) for job in memory.admin.extractions()] == [
            ("failed", True)
        ]
        memory.admin.retry_extractions()
        assert memory.flush()["consolidation"] == 1


def test_a_round_does_each_job_though_one_fails_and_logs_no_content(
    open_memory, url, wait, monkeypatch, caplog
):
    def broken(call):
        raise ValueError("a secret")

    memory = open_memory(config=OWN_VECTORS)
    memory.remember_many(notes(1024, tier="procedural"))
    memory.tenant("a").remember("Gone soon", ttl=1)
    memory.tenant("b").remember("Gone later")
    memory.tenant("b").admin.configure(retention={"episodic_days": 1})
    monkeypatch.setattr(
        upkeep, "JOBS", {"broken": upkeep.Job(broken, lambda runtime: {"default", "a", "b"}), **upkeep.JOBS}
    )
    wait(days=2)
    with caplog.at_level(logging.WARNING):
        one_round(memory)
    assert sql(url, "SELECT DISTINCT tenant FROM records") == [("default",)]
    assert sql(url, "SELECT count(*) FROM checkpoints") == [(1,)]
    (line,) = caplog.messages
    assert ("'broken' failed" in line, "secret" in line) == (True, False)


def test_an_idle_round_asks_no_more_with_more_tenants(tmp_path, monkeypatch):
    with Memory(tmp_path / "memory.db", config=OWN_VECTORS, background=False) as memory:
        database, asked, counts = memory._transport.runtime.store.database, [], []
        query = database.query
        monkeypatch.setattr(database, "query", lambda *arguments: asked.append(1) or query(*arguments))
        for tenants in (2, 20):
            for n in range(tenants):
                memory.tenant(f"t{n}").person("jo").remember("A note", ttl=3600)
            one_round(memory)
            asked.clear()
            one_round(memory)
            counts.append(len(asked))
        assert counts[0] == counts[1]


def test_the_index_of_a_person_erased_elsewhere_leaves_ram(open_memory, url):
    here = open_memory(config=OWN_VECTORS)
    for name in ("jo", "al"):
        here.person(name).remember("A note")
        here.person(name).recall("note")
    sql(url, "DELETE FROM spaces WHERE id = (SELECT min(id) FROM spaces)")
    catalog = here._transport.runtime.catalog
    assert len(catalog.held()["default"]) == 2
    one_round(here)
    assert len(catalog.held()["default"]) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_its_own_threads(tmp_path):
    code = """
import os, sys, time
from muninn import Memory
child = lambda _: {"facts": [{"turn": 1, "subject": "Arbeiter", "predicate": "pid", "object": os.getpid()}]}
memory = Memory(sys.argv[1], config={"embedding": {"provider": "none", "dimension": 8}}, llm=child)
if os.fork() == 0:
    memory.remember(f"Der Arbeiter ist {os.getpid()}.")
    for _ in range(2000):
        if found := list(memory.facts()):
            break
        time.sleep(0.01)
    print(found[0].object == str(os.getpid()), flush=True)
    memory.close()
    os._exit(0)
os.wait()
"""
    assert python(code, tmp_path / "memory.db") == "True\n"
