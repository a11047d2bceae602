import base64
import random
import subprocess
import sys

import numpy as np
import pytest
from support import OWN_VECTORS, contents, sql, vector

from muninn import Memory
from muninn.model.rows import quantize
from muninn.model.settings import StorageSettings
from muninn.search.analysis import _cached_chunk, key_of
from muninn.store import erasure
from muninn.store.drivers import open_database
from muninn.store.migrate import table_names
from muninn.store.tables.checkpoints import STRETCH

WIDE = {"embedding": {"provider": "none", "dimension": 24}}
KEY = {"encryption": {"key": base64.b64encode(bytes(range(32))).decode()}}
ATTACHED = """
import sys
from muninn import Memory
memory = Memory(sys.argv[1], config={"embedding": {"provider": "none", "dimension": 24}}, background=False)
for line in sys.stdin:
    email, word = line.split()
    hits = memory.person(email=email).recall(word, include_workspace=True, limit=100)
    print(sum(word in hit.record.content for hit in hits), flush=True)
"""


def word(n):
    return "zq" + "".join(random.Random(n).choices("bcdfgkmptvwx", k=10))


def email(n):
    return f"{word(n)}@example.com"


def traces(n):
    floats = np.array(vector(n, 24), np.float32)
    return [word(n).encode(), floats.tobytes(), quantize(floats).tobytes()]


def churn(memory, people):
    """Everyone's rows are mixed in the pages, which updates and forgets have split and merged."""
    draw, saved = random.Random(0), []
    for n in range(people):
        person = memory.person(email=email(n))
        person.link(cookie=f"cookie-{word(n)}")
        person.describe(name=f"{word(n // 2 + 1000)} Rao", dob=f"19{50 + n // 2}-03-15", pet=word(n))
        person.working.add("call", f"On hold for {word(n)}")
    for _ in range(people * 6):
        person = memory.person(email=email(n := draw.randrange(people)))
        text = f"I like {word(n)}. " + "And so on. " * draw.choice([0, 5, 500])
        fields = {"vector": vector(n, 24), "metadata": {"tag": word(n)}}
        saved.append((n, person.remember(text, source=f"crm:{word(n)}", **fields).id))
        n, id = saved[place := draw.randrange(len(saved))]
        if (dice := draw.random()) < 0.3:
            memory.update(id, f"I love {word(n)}", vector=vector(n, 24))
        elif dice < 0.5:
            memory.remember(f"Summary of {word(n)}", derived_from=[id], vector=vector(n, 24))
        elif dice < 0.7:
            memory.forget(saved.pop(place)[1])
    for n in range(people):
        memory.person(email=email(n)).remember(f"Lastly {word(n)}", vector=vector(n, 24))


def test_no_file_holds_an_erased_person(tmp_path):
    url, people, gone = str(tmp_path / "memory.db"), 40, range(0, 40, 3)
    with Memory(url, config=WIDE, background=False) as memory:
        churn(memory, people)
        memory.remember_many([{"content": "filler"}] * STRETCH)
        memory.person(email=email(0)).remember_many([{"content": word(0)}] * STRETCH)
        assert memory.flush()["checkpoints"] >= 2
        term = key_of(word(0)).to_bytes(8, "little", signed=True)
        arguments = [sys.executable, "-c", ATTACHED, url]
        with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:

            def finds(n):
                print(email(n), word(n), file=other.stdin, flush=True)
                return int(other.stdout.readline())

            before = [finds(n) for n in range(people)]
            stored = contents(url)
            assert all(before) and all(each in stored for each in (term, *traces(0)))
            assert {memory.person(email=email(n)).erase().status for n in gone} == {"scrubbed"}
            assert _cached_chunk.cache_info().currsize == 0
            stored = contents(url)
            assert term not in stored
            for n in range(people):
                assert [each in stored for each in traces(n)] == [n not in gone] * 3
                assert finds(n) == (0 if n in gone else before[n])
        memory.check()


@pytest.mark.parametrize("config", [WIDE, WIDE | KEY])
def test_no_file_holds_an_erased_project_or_its_names(tmp_path, config):
    url, words = str(tmp_path / "memory.db"), [word(n) for n in range(3)]
    with Memory(url, config=config, background=False) as memory:
        project = memory.project(words[0])
        project.remember(words[1])
        project.rename(words[2])
        project.set_capture(False)
        assert project.recall(words[1]) and project.export().records and memory.flush()
        assert [each.encode() in contents(url) for each in words] == [config == WIDE] * 3
        assert project.erase().status == "scrubbed"
        assert not any(each.encode() in contents(url) for each in words)


def test_with_a_key_no_file_or_table_holds_anyone(open_memory, url):
    plain = open_memory(config=WIDE)
    churn(plain, 4)
    assert plain.flush()["candidates"] == 2
    plain.close()
    memory = open_memory(config=WIDE | KEY)
    memory.admin.encrypt()
    memory.person(email=email(4)).describe(name=word(4))
    stored = contents(url)
    assert not any(each in stored for n in (0, 1, 2, 3, 4, 1000) for each in traces(n))
    assert memory.person(email=email(1)).resolve().attributes["pet"] == word(1)
    assert len(list(memory.people.candidates())) == 2
    assert memory.admin.verify_receipt(memory.person(email=email(0)).erase())
    memory.check()


def test_no_row_is_left_of_a_person_or_a_tenant(open_memory, url):
    memory = open_memory(config=WIDE)
    churn(memory, 4)
    memory.person(email=email(0)).hooks.after_run([{"role": "user", "content": "Hello"}])
    memory.person(email=email(0)).recall(word(0))
    memory.flush()
    own = [record.id for record in memory.person(email=email(0)).export().records]
    spaces = [int(space) for space in memory.person(email=email(0)).erase().spaces]
    for table in set(table_names()) - {"audit", "receipts"}:
        rows = str(sql(url, f"SELECT * FROM {table}"))
        assert not any(str(each) in rows for each in (*spaces, *own)), table
    memory.admin.purge()
    left = {table for table in table_names() if sql(url, f"SELECT 1 FROM {table}")}
    assert left - {"event_clocks"} == {*erasure.AUDIT, "muninn", "receipts"}


def test_erasure_finds_every_column_that_names_a_space(tmp_path):
    Memory(url := str(tmp_path / "memory.db"), config=OWN_VECTORS).close()
    for table in set(table_names()) - {*erasure.LATER, "spaces"}:
        columns = [name for (name,) in sql(url, f"SELECT name FROM pragma_table_info('{table}')")]
        named = tuple(name for name in columns if "space" in name or name == "other")
        assert erasure.BY_SPACE.get(table, ()) == named, table


@pytest.mark.parametrize("what", ["person", "tenant"])
def test_upkeep_finishes_a_receipt_that_a_reader_held_up(tmp_path, what):
    url = str(tmp_path / "memory.db")
    with Memory(url, config=OWN_VECTORS, background=False) as memory:
        memory.person("asha").remember(word(1))
        reader = open_database(url, StorageSettings())
        with reader.snapshot() as snapshot:
            snapshot.query("SELECT count(*) FROM records", {})
            receipt = memory.person("asha").erase() if what == "person" else memory.admin.purge()
        assert (receipt.status, word(1).encode() in contents(url)) == ("pending", True)
        assert memory.tenant("another").flush()["scrubbing"] == 1
        (final,) = memory.admin.receipts()
        assert (final.id, final.status, word(1).encode() in contents(url)) == (receipt.id, "scrubbed", False)
        assert memory.admin.verify_receipt(receipt) and memory.admin.verify_receipt(final)
        reader.close()
