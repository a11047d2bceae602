"""A receipt says `scrubbed` only when no copy is left."""

import gc
import subprocess
import sys
from functools import _lru_cache_wrapper
from pathlib import Path

import psycopg
import pytest
from support import OWN_VECTORS, contents, files_of, sql, texts, words_in_files

from muninn import Conflict, Forbidden, Memory, Unavailable
from muninn.api.copying import copy
from muninn.cli import main
from muninn.config import load_settings
from muninn.config.master_keys import new_master_key
from muninn.operations.exchange.backups import back_up, restore
from muninn.operations.privacy.at_rest import scrub_store

SETTINGS = load_settings(OWN_VECTORS | {"storage": {"lock_timeout": 1}})
STAGING = """
import sys, pathlib
from muninn.store.backup.files import staged
with staged(pathlib.Path(sys.argv[1])) as file:
    file.write_text("zorblax")
    print(flush=True)
    sys.stdin.read()
"""


def statuses(memory):
    return [receipt.status for receipt in memory.admin.receipts()]


def test_what_a_killed_program_had_staged_goes_with_the_next_erasure(tmp_path):
    with Memory(path := tmp_path / "memory.db", config=OWN_VECTORS, background=False) as memory:
        memory.person("asha").remember("zorblax")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", STAGING, path], **pipes) as other:
            other.stdout.readline()
            assert memory.person("asha").erase().status == "pending"
            assert words_in_files("zorblax", tmp_path)
            other.kill()
        memory.flush()
        assert (statuses(memory), words_in_files("zorblax", tmp_path)) == (["scrubbed"], set())


def test_a_receipt_is_pending_while_a_replaced_store_is_kept(tmp_path, capsys):
    (folder := tmp_path / "live").mkdir()
    with Memory(path := str(folder / "memory [1].db"), config=OWN_VECTORS) as memory:
        memory.person("asha").remember("zorblax")
    back_up(path, tmp_path / "backup", SETTINGS)
    aside = Path(restore(tmp_path / "backup", path, SETTINGS, replace=True).set_aside)
    with Memory(path, config=OWN_VECTORS, background=False) as memory:
        assert memory.person("asha").erase().status == "pending"
        assert main(["scrub", "--url", path]) == 1
        assert ".replaced-" in capsys.readouterr().err
        for file in aside.iterdir():
            file.unlink()
        assert main(["scrub", "--url", path]) == 0
        assert (statuses(memory), words_in_files("zorblax", folder)) == (["scrubbed"], set())


def test_no_cache_of_this_process_keeps_an_erased_word():
    def caching(word):
        caches = [each for each in gc.get_objects() if isinstance(each, _lru_cache_wrapper)]
        return [
            each.__qualname__
            for each in caches
            if each.__module__.startswith("muninn")
            and any(word in repr(held) for held in gc.get_referents(each) if not callable(held))
        ]

    with Memory(":memory:", config=OWN_VECTORS, background=False) as memory:
        asha = memory.person(email="zorblax@example.com")
        asha.describe(name="Zorblax Rao")
        asha.remember("I live in Zorblax, and I like zorblax KTR-5093", source="https://zorblax.example/a")
        asha.recall("Who lives in Zorblax?")
        asha.context("Does Zorblax like zorblax?")
        memory.flush()
        assert caching("orblax")
        asha.erase()
        assert caching("orblax") == []


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("erased", ["person", "record", "tenant"])
def test_damaged_rows_do_not_block_an_erasure(open_memory, url, encrypted, erased):
    config = OWN_VECTORS | ({"encryption": {"key": new_master_key()}} if encrypted else {})
    memory = open_memory(config=config)
    asha = memory.person("asha")
    said = asha.remember("I live in Zorblax", vector=[1] * 8)
    asha.update(said.id, "I live in Zorblax Town")
    memory.remember("Ana lives in Zorblax", derived_from=[said.facts[0].derived_from[0]])
    memory.working.add("s", "Zorblax", derived_from=[said.id])
    if erased != "record":
        asha.hooks.after_run([{"role": "user", "content": "Zorblax"}])
        asha.describe(name="Zorblax")
    for table in ("records", "working", *(["conversations", "profiles", "spaces"] * (erased != "record"))):
        sql(url, f"UPDATE {table} SET body = substr(body, 2)")
    sql(url, "UPDATE records SET vector = substr(vector, 2)")
    {"person": asha.erase, "record": lambda: memory.admin.erase(said.id), "tenant": memory.admin.purge}[
        erased
    ]()
    assert sql(url, "SELECT 1 FROM records") == sql(url, "SELECT 1 FROM working") == []
    assert b"Zorblax" not in contents(url)
    memory.check()


def test_a_damaged_hold_still_holds_and_blocks_nothing_else(open_memory, url):
    memory = open_memory(config=OWN_VECTORS)
    for name in ("asha", "bo"):
        memory.person(name).remember(name)
    memory.admin.place_hold("case-1", person="bo")
    sql(url, "UPDATE holds SET body = substr(body, 2)")
    memory.person("asha").erase()
    with pytest.raises(Conflict, match="legal hold"):
        memory.person("bo").erase()


@pytest.mark.parametrize("erased_in", ["source", "copy"])
def test_a_receipt_applies_on_either_side_of_a_copy(open_memory, new_url, erased_in):
    stores = [open_memory(config=OWN_VECTORS), open_memory(new_url(), config=OWN_VECTORS)]
    for name in ("asha", "phone", "bo"):
        stores[0].person(name).remember(f"By {name}")
    stores[0].person("asha").link("phone")
    copy(*stores)
    one, other = stores if erased_in == "source" else reversed(stores)
    receipt = one.person("asha").erase()
    assert [each.outcome for each in other.admin.replay_erasures([receipt])] == ["erased"]
    assert [texts(other.person(name).records()) for name in ("asha", "phone", "bo")] == [[], [], ["By bo"]]
    other.check()


@pytest.fixture
def database(postgres):
    """The URL of a database, and a function that finds a word in its files."""
    url = postgres.create_database(ordinary=True)
    return url, lambda word: words_in_files(word, files_of(postgres, url))


def test_scrub_removes_erased_bytes_from_the_files_of_postgresql(database):
    url, scan = database
    with Memory(url, config=OWN_VECTORS, background=False) as memory:
        for tenant, name in (("a", "zorblax"), ("a", "quibble"), ("b", "snarfle")):
            person = memory.tenant(tenant).person(email=f"{name}@example.com")
            person.remember_many([{"content": f"I like {name} {n}"} for n in range(30)])
            if name != "quibble":  # So these tables end up empty, and ANALYZE would keep their old samples.
                person.describe(name=name)
                for n in range(5):
                    person.working.add("call", f"{name} {n}")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("ANALYZE")
        memory.tenant("a").person(email="zorblax@example.com").erase()
        memory.tenant("b").admin.purge()
        memory.flush()
        assert [statuses(memory.tenant(name)) for name in "ab"] == [["pending"]] * 2
        assert scan("zorblax") and scan("snarfle")

        assert scrub_store(url, SETTINGS).completed == 2
        assert scan("zorblax") == scan("snarfle") == set()
        assert scan("quibble")
        for name in "ab":
            (receipt,) = memory.tenant(name).admin.receipts()
            assert receipt.status == "scrubbed" and memory.tenant(name).admin.verify_receipt(receipt)
        assert memory.tenant("a").person(email="quibble@example.com").recall("quibble")
        memory.check()


def test_scrub_completes_nothing_while_the_rows_may_stay(database, postgres):
    url, scan = database
    with Memory(url, config=OWN_VECTORS, background=False) as memory:
        memory.person("asha").remember("zorblax")
        with psycopg.connect(url.replace(url.split("//")[1].split("@")[0], "postgres")) as reader:
            reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            reader.execute("SELECT 1")
            memory.person("asha").erase()
            with pytest.raises(Unavailable, match=f"process id {reader.info.backend_pid}"):
                scrub_store(url, SETTINGS)
        name = url.rpartition("/")[2]
        postgres.sql(f"ALTER DATABASE {name} OWNER TO postgres")
        with psycopg.connect(postgres.url.rpartition("/")[0] + f"/{name}") as admin:
            admin.execute("GRANT ALL ON SCHEMA public TO public")
        with pytest.raises(Forbidden, match="owner"):
            scrub_store(url, SETTINGS)
        assert statuses(memory) == ["pending"]
        postgres.sql(f"ALTER DATABASE {name} OWNER TO owner_of_{name}")
        assert (scrub_store(url, SETTINGS).completed, scan("zorblax")) == (1, set())


def test_a_copy_takes_working_memory_along_and_an_erasure_reaches_it_there(open_memory, new_url):
    source, target = open_memory(config=OWN_VECTORS), open_memory(new_url(), config=OWN_VECTORS)
    said = source.person("asha").remember("I have zorblax")
    source.agent("desk").working.add("call", "She has zorblax", derived_from=[said.id])
    source.agent("desk").working.add("call", "On hold")
    entries = source.agent("desk").working.entries("call")
    for _ in range(2):
        copy(source, target)
        assert target.agent("desk").working.entries("call") == entries
    assert target.person("asha").erase().deleted["working"] == 1


def test_a_reply_whose_grounds_were_forgotten_is_erased_in_a_copy_too(open_memory, new_url):
    source, target = open_memory(config=OWN_VECTORS), open_memory(new_url(), config=OWN_VECTORS)
    source.forget(id := source.person("asha").remember("I have zorblax").id)
    chat = [{"role": "user", "content": "And Asha?"}, {"role": "assistant", "content": "She has zorblax"}]
    source.hooks.after_run(chat, derived_from=[id])
    copy(source, target)
    target.person("asha").erase()
    assert texts(target.records()) == ["And Asha?"]
