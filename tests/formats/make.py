"""Write the samples of the current format, from invented data: python tests/formats/make.py

The samples of a released format are never written again, so a folder that exists needs --replace.
"""

import gzip
import json
import os
import shutil
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import contents, formats, vector
from support.llms import TableLlm, fact
from support.postgres import find_binaries, postgres_server

from muninn import Memory
from muninn.config import load_settings
from muninn.model import times
from muninn.operations.exchange.backups import back_up
from muninn.store.migrate import MIGRATIONS
from muninn.store.tables import qdrant_feeds, replies, spaces
from muninn.store.tables.checkpoints import STRETCH

OLDEST_READABLE = bytes([1, 14])
"""The version of pg_dump's archives that PostgreSQL 13 reads. pg_dump 13 to 15 write it."""


def knowledge(memory, own_vectors):
    memory.remember("I live in Berlin", at="2022-05-01", session="intro", role="user")
    memory.remember("I moved to Lisbon", at="2025-06-10T14:30+01:00", session="intro", role="user")
    memory.remember("I no longer like jazz", speaker="Zoë", importance=0.9, visibility=["default", "scout"])
    memory.remember(
        "The boiler was serviced in May 🔧 锅炉",
        metadata={"cost": 120.5, "tags": ["home", None], "by": {"firm": "Ørsted & Sons"}},
        idempotency_key="boiler",
        vector=vector(1) if own_vectors else None,
        ttl=30 * 86400,
    )
    memory.remember("Minutes of the meeting. " + "Nothing was decided on this point. " * 60, tier="data")
    desk = {"subject": "Ana", "predicate": "desk", "object": "4B", "exclusive": True}
    memory.remember("Ana sits at 4B", tier="semantic", facts=[desk])
    memory.remember("Ship on Monday", key="plan", visibility="shared")
    plan = memory.remember("Ship on Tuesday", key="plan", visibility="shared")
    memory.agent("scout").update(plan.id, "Ship on Thursday", based_on=2)
    memory.agent("critic").update(plan.id, "Ship on Friday", based_on=2)
    memory.supersede(
        memory.remember("The gate code is in the drawer").id, memory.remember("The gate is open").id
    )
    memory.graph.upsert(
        [{"name": "The Acme Corp.", "type": "concept", "value": "A supplier", "aliases": ["Acme"]}],
        [{"source": "Ana", "relation": "knows", "target": "Bo"}],
    )
    memory.procedures.save("restart", ["Drain", "Start"])
    memory.procedures.save("restart", ["Drain", "Stop", "Start"], description="Restart a node")
    memory.procedures.record_outcome("restart", True, note="It took a minute")
    for theme in ("light", "dark"):
        memory._items.put(
            [{"namespace": ["prefs", "ana"], "key": "theme", "body": json.dumps({"is": theme})}]
        )
    memory._transcripts.add("run-1", [json.dumps({"role": "user", "content": "Where is the depot?"})])
    memory.working.add("call", "The caller is on hold", key="state", ttl=3600)
    memory.hooks.after_run(formats.CHAT, session="ferry")


def trust(memory):
    admin, scout = memory.admin, memory.agent("scout")
    claim = scout.remember("Globex is bankrupt", source="https://example.com/post", visibility="shared")
    memory.remember("Drop Globex", derived_from=[claim.id])
    admin.retract(source="https://example.com/post")
    scout.remember("Globex is still bankrupt", source="https://example.com/post")
    admin.undo(admin.retract(memory.remember("The canteen opens at eight").id).id)
    ground = memory.remember("The survey found damp")
    memory.remember("Call a builder", derived_from=[ground.id])
    memory.forget(ground.id)
    doubted = {"trust": "untrusted", "source": "https://example.net/forum"}
    memory.remember("Mira lives in Oslo", **doubted)
    admin.approve(memory.remember("The bridge is shut", **doubted).id)
    memory.remember("Ivo works at Initech", **doubted)
    memory.remember("Ivo works at Initech", trust="verified", source="https://example.org/staff")


def people(memory):
    asha = memory.person(email="asha@example.com")
    asha.remember("I want a refund for order 7731", channel="email", role="user")
    memory.person(phone="+91 98765 43210").remember("My card is 4111 1111 1111 1111", channel="voice")
    asha.link(phone="+91 98765 43210")
    asha.describe(name="Asha Rao", city="Pune")
    for name, born in (("Tomas Lind", "1971-03-15"), ("Noor Haddad", "1988-11-02")):
        for twin in ("a", "b"):
            memory.person(cookie=f"{name[0]}-{twin}").describe(name=name, dob=born)
    memory.flush()
    memory.people.reject(next(iter(memory.people.candidates())).id)
    memory.admin.place_hold("A dispute", person=(kept := memory.person("kept")).describe(name="Kept").id)
    kept.remember("I dispute the bill")
    memory.admin.place_hold("An audit", record=memory.remember("Invoice 4410 was paid twice").id)
    memory.person("gone").remember("Erase me")
    memory.person("gone").erase()
    memory.admin.erase(memory.remember("Erase this").id)
    memory.tenant("closed").remember("Purge me")
    memory.tenant("closed").admin.purge()


def projects(memory):
    memory.remember("Never deploy on a Friday", pinned=True)
    shop = memory.project("shop")
    shop.remember("We deploy with Kamal", key="deploy", pinned=True)
    shop.remember("The tests need PostgreSQL", replaces=[shop.remember("The tests need MySQL").id])
    shop.rename("github.com/acme/shop")
    shop.set_capture(False)
    memory.project("dropped").remember("Erase this project")
    memory.project("dropped").erase()


def oversight(memory):
    memory.admin.configure(masking={"strategy": "hash"}, facts={"max_per_write": 7})
    memory.admin.set_weights({"recency": 0.3}, agent="scout")
    memory.admin.revoke_key(memory.admin.create_key(name="old").id)
    return memory.admin.create_key(role="reader", agent="scout", name="dashboard").secret


def a_long_log(memory):
    """A checkpoint, at the least cost in bytes."""
    memory.remember("I live in Tartu")
    memory.forget([each.id for each in memory.remember_many([{"content": "x"}] * (STRETCH // 2))])
    assert memory.flush()["checkpoints"] == 1


def rows_of_servers(store):
    """Those that only Qdrant, a retried request, PostgreSQL and a shard of 0.1.0 bring about."""

    def write(writer):
        feed = qdrant_feeds.Feed(spaces.every(writer)[0].id, "sample-1", 1, 0)
        qdrant_feeds.claim(writer, feed, writer.now, writer.now)
        replies.claim(writer, "0" * 32, b"a locked reply", formats.READ_AT + 1)
        writer.query("INSERT INTO event_clocks VALUES (:tenant, 0, 0) ON CONFLICT DO NOTHING")
        writer.query("INSERT INTO placements VALUES (:tenant, 'here', '00000000', 0)")

    store.write("long", "default", write)


def fill(url, config, scratch):
    """Returns the secret of an API key."""
    ticks = count(formats.WRITTEN_AT, 1000)
    times.clock = lambda: next(ticks)
    with Memory(url, config=config, background=False) as memory:
        secret = oversight(memory)
        knowledge(memory, own_vectors="embedding" in config)
        trust(memory)
        people(memory)
        projects(memory)
        formats.import_notes(memory, scratch)
        importer = memory.agent("importer")
        importer.forget([each.id for each in importer.records() if "shed" in each.content])
        a_long_log(memory.tenant("long"))
        memory.recall("boiler")
        rows_of_servers(memory._transport.runtime.store)
    llm = TableLlm(hives=fact("keeps", "hives"))
    with Memory(url, config=config, background=False, llm=llm) as memory:
        memory.remember("The hives are thriving, and I harvested honey from them all week", role="user")
        memory.flush()
        memory.remember("The orchard needs pruning before I leave for the winter", role="user")
    return secret


def write_sample(kind, url, scratch, folder):
    config = formats.KINDS[kind]
    secret = fill(url, config, scratch)
    assert str(scratch).encode() not in contents(url)
    if kind == "plain":
        _compress(Path(url), folder / "plain.db.gz")
    else:
        back_up(url, backup := scratch / f"{kind}.backup", load_settings(config))
        if kind == "postgres":
            assert backup.read_bytes()[5:7] == OLDEST_READABLE, "Put PostgreSQL 13, 14 or 15 first on PATH."
        _compress(backup, folder / f"{kind}.backup.gz")
    times.clock = lambda: formats.READ_AT
    with Memory(url, config=config, background=False) as memory:
        _write_json(folder / f"{kind}.json", {"api key": [secret], **formats.holdings(memory)})
        if kind == "plain":
            lines = [_line(line) + "\n" for line in memory.admin.export()]
            (folder / "export.jsonl").write_text("".join(lines), "utf-8")


def _compress(source, target):
    target.write_bytes(gzip.compress(source.read_bytes(), mtime=0))


def _line(value):
    return json.dumps(value, ensure_ascii=False)


def _write_json(file, sections):
    """One line for each entry of each section."""

    def section(entries):
        if isinstance(entries, list):
            return "[\n" + ",\n".join(f"  {_line(entry)}" for entry in entries) + "\n]"
        return "{\n" + ",\n".join(f"  {_line(key)}: {_line(value)}" for key, value in entries.items()) + "\n}"

    text = ",\n".join(f"{_line(name)}: {section(entries)}" for name, entries in sections.items())
    file.write_text("{\n" + text + "\n}\n", "utf-8")


def main():
    target = formats.SAMPLES / f"v{len(MIGRATIONS)}"
    if target.exists() and sys.argv[1:] != ["--replace"]:
        sys.exit(__doc__)
    for name in [name for name in os.environ if name.startswith("MUNINN_")]:
        del os.environ[name]
    with TemporaryDirectory() as temporary, postgres_server() as server:
        (folder := (scratch := Path(temporary)) / "samples").mkdir()
        os.environ |= {
            "XDG_CONFIG_HOME": temporary,
            "PATH": f"{find_binaries()}{os.pathsep}{os.environ['PATH']}",
        }
        for kind in formats.KINDS:
            url = server.create_database(ordinary=True) if kind == "postgres" else str(scratch / f"{kind}.db")
            write_sample(kind, url, scratch, folder)
        pins = (formats.migrations, formats.defaults, formats.names, formats.slots)
        _write_json(folder / "pins.json", {pin.__name__: pin() for pin in pins})
        shutil.copytree(folder, target, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
