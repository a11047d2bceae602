"""Five agents' processes on one file, with a poisoned page that is rolled back while they write."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

from support import texts

from muninn import Conflict, Memory, NotFound

PAGE = "https://news.example.com/acme"
SPELLINGS = {
    "scout": f"{PAGE}#top",
    "analyst": "HTTP://News.Example.com/acme/?utm_source=feed&msclkid=7",
    "critic": f"<{PAGE}>",
    "buyer": "news.example.com/acme/index.html",
    "clerk": "https://example.com/other",
}
STEPS = 4
FORK = multiprocessing.get_context("fork")
_meetings = []


def work(path, name):
    with Memory(path, agent=name, background=False) as memory:
        cursor, (meet,) = memory.events.cursor(), _meetings
        claim = memory.remember("Ana moved to Minsk", source=SPELLINGS[name], visibility="shared")
        basis = {"derived_from": [claim.id], "visibility": "shared"}
        memory.working.add("today", "Write to Minsk", derived_from=[claim.id])
        if name == "buyer":
            memory.remember("Supplier: Globex", key="supplier", **basis)
            memory.procedures.save("order", ["Order from Globex"], **basis)
            memory.graph.upsert([{"name": "Acme", "value": "Bankrupt"}], **basis)
        meet.wait(60)
        for _ in range(STEPS):
            while not counted(memory):
                pass
            with suppress(Conflict, NotFound):  # once it is retracted
                memory.remember("Ship to Minsk", **basis)
        meet.wait(60)
        told = [
            event.id for event in memory.events.read(cursor, limit=1000).events if event.action == "retract"
        ]
        return claim.id in told, memory.working.entries("today")


def counted(memory):
    count = memory.get(key="count")
    with suppress(Conflict):
        return memory.remember(
            str(int(count.content) + 1), key="count", if_version=count.version, visibility="shared"
        )


def beliefs(memory):
    return (
        [fact.object for fact in memory.facts(subject="Ana")],
        memory.get(key="supplier").content,
        memory.procedures.get("order").steps,
        memory.graph.get("Acme").value,
    )


def test_a_poisoned_site_is_rolled_back_while_five_agents_write(tmp_path):
    path = str(tmp_path / "team.db")
    _meetings[:] = [meet := FORK.Barrier(len(SPELLINGS) + 1)]
    with Memory(path, background=False) as memory, ProcessPoolExecutor(len(SPELLINGS), FORK) as pool:
        memory.remember("Ana lives in Berlin", at="2022-05-01", visibility="shared")
        memory.remember("Supplier: Acme", key="supplier", visibility="shared")
        memory.remember("0", key="count", visibility="shared")
        memory.procedures.save("order", ["Order from Acme"], visibility="shared")
        memory.graph.upsert([{"name": "Acme", "value": "Makes steel"}])
        sound = beliefs(memory)
        agents = [pool.submit(work, path, name) for name in SPELLINGS]

        meet.wait(60)
        poisoned = beliefs(memory)
        assert poisoned == (["Minsk"], "Supplier: Globex", ("Order from Globex",), "Bankrupt")
        plan = memory.admin.retract(source=PAGE, dry_run=True)
        assert plan.agents == ("analyst", "buyer", "critic", "scout")
        assert plan.same_site == (SPELLINGS["clerk"],)
        done = memory.admin.retract(site="example.com")
        meet.wait(60)
        assert [agent.result() for agent in agents] == [(True, [])] * len(SPELLINGS)

        assert beliefs(memory) == sound
        assert not [text for text in texts(memory.records()) if "Minsk" in text]
        assert memory.get(key="count").content == str(STEPS * len(SPELLINGS))
        memory.admin.undo(done.id)
        assert beliefs(memory) == poisoned
        rulings = [each.action for each in memory.admin.audit() if each.detail.get("subject") == done.id]
        assert rulings == ["admin.retract", "admin.undo"]
        memory.check()
