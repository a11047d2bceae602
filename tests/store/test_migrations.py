"""The way to a later format, tried with made-up second migrations."""

import base64
from contextlib import contextmanager

import pytest
from support import OWN_VECTORS, notes, sql, texts

from muninn import InvalidInput, Unavailable
from muninn.model import claims
from muninn.store.migrate import MIGRATIONS

KEY = {"encryption": {"key": base64.b64encode(bytes(range(32))).decode()}}
NEW_TABLE = "CREATE TABLE moods (tenant TEXT NOT NULL, mood BLOB); ALTER TABLE spaces ADD COLUMN mood TEXT;"


@pytest.fixture
def next_release(tmp_path):
    @contextmanager
    def next_release(script):
        (file := tmp_path / "9999_made_up.sql").write_text(script)
        MIGRATIONS.append(file)
        try:
            yield
        finally:
            MIGRATIONS.remove(file)

    return next_release


def test_a_later_release_migrates_once_and_an_earlier_one_then_writes_nothing(open_memory, url, next_release):
    old = open_memory(config=OWN_VECTORS)
    old.remember("Before")
    with next_release(NEW_TABLE):
        open_memory(config=OWN_VECTORS).remember("After")
        assert sql(url, "SELECT format FROM muninn") == [(len(MIGRATIONS),)]
        assert sql(url, "SELECT mood FROM spaces UNION ALL SELECT tenant FROM moods") == [(None,)]
    with pytest.raises(Unavailable, match="newer Muninn has migrated"):
        old.remember("Too late")
    with pytest.raises(InvalidInput, match="newer Muninn"):
        open_memory()
    with next_release(NEW_TABLE):
        memory = open_memory(config=OWN_VECTORS)
        assert (sorted(texts(memory.records())), memory.check().entries) == (["After", "Before"], 2)


def test_a_migration_that_fails_changes_nothing(open_memory, url, next_release):
    open_memory(config=OWN_VECTORS).remember("Before")
    with (
        next_release(NEW_TABLE + "UPDATE spaces SET seq = NULL;"),
        pytest.raises(Exception, match=r"(?i)null"),
    ):
        open_memory()
    assert open_memory(config=OWN_VECTORS).check().entries == 1
    with next_release(NEW_TABLE):
        open_memory(config=OWN_VECTORS).remember("After")


@pytest.mark.parametrize("key", [{}, KEY], ids=["plain", "encrypted"])
def test_old_facts_follow_new_rules_for_slots(open_memory, url, next_release, monkeypatch, key):
    old = open_memory(config=OWN_VECTORS | key)
    old.remember("I live in Rome")
    rumour = old.remember("Mira lives in Oslo", trust="untrusted", source="https://example.com")
    if not key:
        old.remember_many(notes(1024, facts=[]))
        assert old.flush()["checkpoints"] == 1
    old.close()

    entity_key = claims.entity_key
    monkeypatch.setattr(claims, "entity_key", lambda name: entity_key(name).upper())
    with next_release("UPDATE muninn SET stale_slots = 1;"):
        memory = open_memory(config=OWN_VECTORS | key)
        memory.check()
        assert sql(url, "SELECT stale_slots FROM muninn") == [(0,)]
        assert [fact.object for fact in memory.remember("I moved to Bern").superseded] == ["Rome"]
        assert [fact.object for fact in memory.facts(predicate="lives_in")] == ["Bern"]
        memory.remember("Mira moved to Oslo", trust="verified", source="https://example.org")
        assert memory.get(rumour.id).status == "active"
        memory.check()
        memory.close()


def test_a_slot_that_rests_on_unicode_may_differ_without_damage(open_memory, monkeypatch):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember("A taste", facts=[{"subject": "Zoë", "predicate": "likes", "object": "🪩"}])
    monkeypatch.setattr(claims, "entity_key", str.upper)
    assert memory.check().entries == 2
