"""What each release stored opens whole. No sample is ever changed: when one of these fails, see docs/format.md."""

import gzip
import json
import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from support import formats, python, sql, texts
from support.postgres import find_binaries

from muninn import Memory
from muninn.config import load_settings
from muninn.model import times
from muninn.model.keys import hashed
from muninn.operations.exchange.backups import restore
from muninn.store.migrate import MIGRATIONS, table_names

NEWEST = f"v{len(MIGRATIONS)}"
every_format = pytest.mark.parametrize("format", [f"v{n + 1}" for n in range(len(MIGRATIONS))])


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    monkeypatch.setattr(times, "clock", lambda: formats.READ_AT)


def sample(format, name):
    return json.loads((formats.SAMPLES / format / f"{name}.json").read_text("utf-8"))


def known(found, expected):
    """`found`, less the fields that were added after `expected` was written."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: known(value, expected[name]) for name, value in found.items() if name in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [*map(known, found, expected)]
    return found


def decompressed(format, kind, tmp_path):
    (source,) = (formats.SAMPLES / format).glob(f"{kind}.*.gz")
    (file := tmp_path / source.stem).write_bytes(gzip.decompress(source.read_bytes()))
    return file


def as_its_release_left_it(format, kind, tmp_path, request):
    """The URL of a copy that is still in its own format, which Muninn's restore would have migrated."""
    file = decompressed(format, kind, tmp_path)
    if kind != "postgres":
        return str(file)
    url = request.getfixturevalue("postgres").create_database(ordinary=True)
    subprocess.run([find_binaries() / "pg_restore", "--no-owner", "--dbname", url, file], check=True)
    return url


def unpacked(format, kind, tmp_path, request):
    """The URL of a copy. One sample is the store's own file, and the others are backups."""
    file = decompressed(format, kind, tmp_path)
    if kind == "plain":
        return str(file)
    url = str(tmp_path / "restored.db")
    if kind == "postgres":
        url = request.getfixturevalue("postgres").create_database(ordinary=True)
        request.getfixturevalue("monkeypatch").setenv("PATH", str(find_binaries()), prepend=os.pathsep)
    restore(file, url, load_settings(formats.KINDS[kind]))
    return url


@every_format
@pytest.mark.parametrize("kind", formats.KINDS)
def test_a_store_opens_whole_and_goes_on_working(format, kind, tmp_path, request):
    opens_whole(format, kind, unpacked(format, kind, tmp_path, request), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("format", [f"v{n}" for n in range(1, len(MIGRATIONS))])
@pytest.mark.parametrize("kind", formats.KINDS)
def test_a_migration_that_is_killed_at_each_statement_loses_nothing(format, kind, tmp_path, request):
    url = as_its_release_left_it(format, kind, tmp_path, request)
    script = Path(__file__).with_name("killing.py").read_text("utf-8")
    kills = json.loads(python(script, url, json.dumps(formats.KINDS[kind])))
    assert min(kills[f"format {format[1:]}"], kills[f"format {NEWEST[1:]}, stale slots"]) > 5
    opens_whole(format, kind, url, tmp_path)


def opens_whole(format, kind, url, tmp_path):
    expected = sample(format, kind)
    (secret,) = expected.pop("api key")
    with Memory(url, config=formats.KINDS[kind], background=False) as memory:
        if format == NEWEST:
            assert [table for table in table_names() if not sql(url, f"SELECT 1 FROM {table} LIMIT 1")] == []
        memory.check(heads=expected["heads"][0])
        found = formats.holdings(memory)
        expected["audit"].sort(key=lambda entry: datetime.fromisoformat(entry["at"]))  # which 0.1.0 did not
        for section, entries in expected.items():
            assert entries, f"The sample has no {section}."
            assert known(found[section], entries) == entries, section
        for tenant in map(memory.tenant, memory.admin.tenants()):
            assert list(tenant.project("new").records(include_workspace=True)) == list(tenant.records())
        for receipt in expected["receipts"]:
            assert memory.tenant(receipt["tenant"]).admin.verify_receipt(receipt)
        assert sql(url, "SELECT name FROM api_keys WHERE hash = :hash", hash=hashed(secret)) == [
            ("dashboard",)
        ]
        recalls(memory, by_meaning="embedding" not in formats.KINDS[kind])
        writes(memory, tmp_path)
        asha = memory.person(phone="+919876543210")
        assert memory.admin.verify_receipt(asha.erase())
        assert memory.person(email="asha@example.com").resolve() is None
        memory.flush()
        memory.check()


@every_format
def test_an_export_comes_in_whole(format, memory, tmp_path):
    lines = (formats.SAMPLES / format / "export.jsonl").read_text("utf-8").splitlines()
    assert memory.admin.import_([*map(json.loads, lines)]).embedded == 0
    expected = sample(format, "plain")
    for section, found in known(formats.memories(memory), expected).items():
        assert found == expected[section], section
    writes(memory, tmp_path)
    memory.check()


def recalls(memory, by_meaning):
    assert "serviced" in memory.recall("who mended the heating?" if by_meaning else "boiler")[0].content
    assert "refund" in memory.person(phone="+919876543210").recall("order 7731")[0].content
    assert "I live in Tartu" in texts(memory.tenant("long").recall("Tartu"))  # from a checkpoint


def writes(memory, tmp_path):
    """Each of these depends on an old row, most of them found by a digest."""
    assert memory.admin.configure()["facts"]["max_per_write"] == 7
    assert memory.agent("scout").weights()["recency"] == 0.3
    thanks = {"role": "user", "content": "Thanks"}
    assert len(memory.hooks.after_run([*formats.CHAT, thanks], session="ferry")) == 1
    before = memory.stats().records
    formats.import_notes(memory, tmp_path)
    assert memory.stats().records == before
    assert [fact.object for fact in memory.remember("I moved to Porto").superseded] == ["Lisbon"]
    assert memory.remember("Ship in May", key="plan", visibility="shared").record.version == 5
    assert memory.remember("More news", source="https://example.com/post").record.status == "quarantined"
    memory.remember("Mira moved to Oslo", trust="verified", source="https://example.org/staff")
    assert "Mira lives in Oslo" not in texts(memory.admin.quarantined())
    memory.graph.upsert([{"name": "acme corp", "value": "A former supplier"}])
    assert memory.graph.get("Acme").value == "A former supplier"


@every_format
def test_no_released_migration_is_edited(format):
    pinned = sample(format, "pins")["migrations"]
    assert known(formats.migrations(), pinned) == pinned


@every_format
def test_no_default_changes_what_was_stored_without_it(format):
    now = formats.defaults()
    for model, pinned in sample(format, "pins")["defaults"].items():
        assert known(now[model], pinned) == pinned, model
        assert [name for name in now[model].keys() - pinned if now[model][name] == "required"] == [], model
    pinned = [*sample(format, "pins")["defaults"]["State"]]
    assert [*now["State"]][: len(pinned)] == pinned  # the log has them by position


@every_format
def test_names_keep_their_normal_forms(format):
    assert formats.names() == sample(format, "pins")["names"]


def test_other_rules_for_slots_need_another_format():
    assert formats.slots() == sample(NEWEST, "pins")["slots"]
