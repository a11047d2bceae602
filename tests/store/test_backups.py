import json
import os
import subprocess
import threading
from pathlib import Path

import pytest
from support import OWN_VECTORS, contents, ids, notes, python, sql, texts, vector
from support.pgbouncer import pgbouncer
from support.postgres import find_binaries

from muninn import Conflict, Damaged, Forbidden, InvalidInput, Memory, MuninnError, NotFound
from muninn.config import load_settings
from muninn.config.master_keys import new_master_key
from muninn.operations.exchange.backups import back_up, restore


@pytest.fixture(autouse=True)
def client_on_path(monkeypatch):
    if binaries := find_binaries():
        monkeypatch.setenv("PATH", f"{binaries}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def settings():
    return load_settings(OWN_VECTORS)


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup"


def has_no_store(url):
    if "://" not in url:
        return not list(Path(url).parent.glob(f"{Path(url).name}*")) + list(Path(url).parent.glob(".muninn*"))
    return not sql(url, "SELECT 1 FROM pg_tables WHERE schemaname = current_schema()")


def say(scope, text, **fields):
    return scope.remember(text, vector=vector(text), **fields)


def test_a_backup_under_writes_is_one_moment_of_every_tenant(
    memory, url, new_url, open_memory, file, settings
):
    tenants = memory.tenant("a"), memory.tenant("b")
    acknowledged, stop = [], threading.Event()

    def write():
        while not stop.is_set():
            acknowledged.append(ids(tenants[len(acknowledged) % 2].remember_many(notes(5))))

    for tenant in tenants:
        acknowledged.append(ids(tenant.remember_many(notes(5))))
    (writer := threading.Thread(target=write)).start()
    try:
        before = len(acknowledged)
        made = back_up(url, file, settings)
    finally:
        stop.set()
        writer.join()
    assert (made.bytes, made.encrypted, file.stat().st_mode & 0o777) == (file.stat().st_size, False, 0o600)

    target = new_url()
    assert restore(file, target, settings).tenants == 2
    restored = open_memory(target, config=OWN_VECTORS)
    found = {record.id for name in "ab" for record in restored.tenant(name).records()}
    assert len(found) >= 5 * before
    assert found == {id for batch in acknowledged[: len(found) // 5] for id in batch}
    assert restored.tenant("a").recall("note 3", vector=vector(3))[0].content == "note 3 about topic 3"


def test_an_encrypted_store_stays_so_and_only_its_restore_needs_the_key(
    url, new_url, open_memory, file, settings
):
    keyed = OWN_VECTORS | {"encryption": {"key": new_master_key()}}
    say(open_memory(config=keyed), "The vault is in Zanzibar")
    assert back_up(url, file, settings).encrypted
    with pytest.raises(Forbidden, match="encrypted"):
        restore(file, target := new_url(), settings)
    assert has_no_store(target)
    restore(file, target, load_settings(keyed))
    assert b"Zanzibar" not in contents(target) + file.read_bytes()
    assert texts(open_memory(target, config=keyed).records()) == ["The vault is in Zanzibar"]


def test_a_bad_backup_leaves_no_store(memory, url, new_url, file, settings):
    memory.remember_many(notes(30))
    sql(url, "DELETE FROM log WHERE seq = 7")
    assert "no entry 7" in back_up(url, file, settings).damage
    with pytest.raises(Damaged, match=r"(?s)was not restored.*no entry 7"):
        restore(file, target := new_url(), settings)
    assert has_no_store(target)
    whole = file.read_bytes()
    for data in (whole[: len(whole) * 9 // 10], whole[:50], b"", b"Dear diary\n" * 100):
        file.write_bytes(data)
        with pytest.raises(MuninnError, match=r"damaged|not a backup|pg_restore failed"):
            restore(file, target, settings)
        assert has_no_store(target)


def test_nothing_is_overwritten_by_accident(memory, url, new_url, file, settings):
    with pytest.raises(NotFound, match="no store"):
        back_up(new_url(), file, settings)
    say(memory, "one")
    back_up(url, file, settings)
    say(memory, "two")
    with pytest.raises(InvalidInput, match="--replace"):
        back_up(url, file, settings)
    for replace in (False, True):
        with pytest.raises(Conflict, match=r"exists|in use|holds a store"):
            restore(file, url, settings, replace=replace)
    say(memory, "three")
    assert texts(memory.records()) == ["one", "two", "three"]


@pytest.mark.parametrize(
    "damage", ["UPDATE records SET body = substr(body, 2)", "DELETE FROM log WHERE seq = 1"]
)
def test_a_good_backup_is_not_replaced_by_a_damaged_one(memory, url, new_url, file, settings, damage):
    say(memory, "one")
    for replace in (False, True):
        assert back_up(url, file, settings, replace=replace).checked
    sql(url, damage)
    with pytest.raises(Damaged, match="was left as it is") as refusal:
        back_up(url, file, settings, replace=True)
    assert ".partial" not in str(refusal.value)
    assert restore(file, new_url(), settings).entries == 1


def test_a_backup_that_cannot_be_checked_replaces_none(url, open_memory, file, settings):
    keyed = OWN_VECTORS | {"encryption": {"key": new_master_key()}}
    say(open_memory(config=keyed), "one")
    assert not back_up(url, file, settings).checked
    with pytest.raises(Forbidden, match=r"cannot be checked.*MUNINN_ENCRYPTION_KEY"):
        back_up(url, file, settings, replace=True)
    assert back_up(url, file, load_settings(keyed), replace=True).checked


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_restore_keeps_the_erasures_and_holds_of_the_store_that_it_replaces(tmp_path, file, encrypted):
    path = str(tmp_path / "memory.db")
    config = OWN_VECTORS | ({"encryption": {"key": new_master_key()}} if encrypted else {})
    chat = [{"role": "user", "content": "Said after the backup"}, {"role": "assistant", "content": "Noted"}]
    with Memory(path, config=config) as memory:
        for name in ("asha", "bo", "cy"):
            say(memory.person(name), f"By {name}")
        note = say(memory, "A wrong note")
        say(memory.tenant("gone"), "Of a purged tenant")
        ended = memory.admin.place_hold("case-1", person="cy")
        back_up(path, file, load_settings(config))
        memory.admin.release_hold(ended.id)
        memory.person("asha").hooks.after_run(chat, session="s")
        for name in ("asha", "cy"):
            memory.person(name).erase()
        memory.admin.erase(note.id)
        memory.tenant("gone").admin.purge()
        placed = memory.admin.place_hold("case-2", person="bo")
    restored = restore(file, path, load_settings(config), replace=True)
    assert ([each.outcome for each in restored.replayed], restored.unread) == (["erased"] * 4, ())
    with Memory(path, config=config) as memory:
        assert memory.person("asha").hooks.after_run(chat, session="s") == []
        assert [each.identifiers[0].value for each in memory.people.list()] == ["bo"]
        assert [*memory.records(), *memory.tenant("gone").records()] == []
        assert memory.admin.holds() == [placed]
        with pytest.raises(Conflict, match="case-2"):
            memory.person("bo").erase()
        memory.check()


def test_a_restore_takes_what_a_damaged_store_can_still_give(tmp_path, file, settings):
    with Memory(path := str(tmp_path / "memory.db"), config=OWN_VECTORS) as memory:
        say(memory.person("asha"), "By Asha")
        back_up(path, file, settings)
        memory.person("asha").erase()
        memory.admin.place_hold("case-1", tenant=True)
    sql(path, "UPDATE holds SET body = substr(body, 2)")
    restored = restore(file, path, settings, replace=True)
    assert [each.outcome for each in restored.replayed] == ["erased"]
    assert restored.unread == ("legal holds of the tenant 'default'",)


KILLED = """
import os, pathlib, sys
from muninn.config import load_settings
from muninn.operations.exchange import backups
backups.check = lambda call: os._exit(0)
backups.restore(pathlib.Path(sys.argv[1]), sys.argv[2], load_settings({}))
"""


def test_a_killed_restore_leaves_nothing_to_open_and_can_be_run_again(memory, url, new_url, file, settings):
    say(memory.person("asha"), "By Asha")
    back_up(url, file, settings)
    receipt = memory.person("asha").erase()
    python(KILLED, file, target := new_url())
    assert not has_no_store(target)
    if "://" in target:
        with pytest.raises(MuninnError, match="has not finished"):
            Memory(target, config=OWN_VECTORS)
    else:
        assert not Path(target).exists()
    restore(file, target, settings, receipts=[receipt])
    with Memory(target, config=OWN_VECTORS) as restored:
        assert restored.person("asha").resolve() is None
    assert not list(file.parent.glob(".muninn*"))


def test_a_key_revoked_since_the_backup_stays_revoked(tmp_path, file, settings):
    path = str(tmp_path / "memory.db")
    with Memory(path, config=OWN_VECTORS) as memory:
        leaked, kept = memory.admin.create_key(), memory.admin.create_key()
        back_up(path, file, settings)
        memory.admin.revoke_key(leaked.id)
    restore(file, path, settings, replace=True)
    with Memory(path, config=OWN_VECTORS) as memory:
        assert ids(memory.admin.keys()) == [kept.id]


def test_a_backup_never_replaces_a_store(tmp_path, settings):
    for name in ("a.db", "b.db"):
        with Memory(tmp_path / name, config=OWN_VECTORS) as memory:
            say(memory, name)
    for name in ("a.db", "a.db-wal", "b.db"):
        with pytest.raises(InvalidInput, match=r"own files|not a backup"):
            back_up(str(tmp_path / "a.db"), tmp_path / name, settings, replace=True)


@pytest.mark.parametrize("left", ["memory.db", "memory.db-wal"])
def test_the_remains_of_a_store_are_set_aside(tmp_path, file, settings, left):
    with Memory(url := str(tmp_path / "memory.db"), config=OWN_VECTORS) as memory:
        say(memory, "one")
    back_up(url, file, settings)
    Path(url).unlink()
    (tmp_path / left).write_bytes(b"wreckage" * 999)
    restored = restore(file, url, settings, replace=True)
    assert ("receipts" in restored.unread) == (left == "memory.db")
    assert Path(restored.set_aside, left).read_bytes() == b"wreckage" * 999
    assert Path(url).stat().st_mode & 0o777 == 0o600
    with Memory(url, config=OWN_VECTORS) as memory:
        assert texts(memory.records()) == ["one"]


def test_events_go_on_from_a_cursor_of_the_old_server(memory, url, new_url, open_memory, file, settings):
    old = say(memory, "one")
    sql(url, "UPDATE log SET txn = txn + 5000000")  # as if that server had been far busier than the new one
    back_up(url, file, settings)
    restore(file, target := new_url(), settings)
    restored = open_memory(target, config=OWN_VECTORS)
    first = restored.events.read()
    new = say(restored, "two")
    assert (ids(first.events), ids(restored.events.read(first.cursor).events)) == ([old.id], [new.id])


def test_an_ordinary_role_backs_up_and_restores_every_tenant(postgres, file, settings):
    postgres.sql("CREATE ROLE keeper LOGIN")
    for name in ("kept", "regained"):
        postgres.sql(f"CREATE DATABASE {name} OWNER keeper")
    url, target = (f"postgresql://keeper@127.0.0.1:{postgres.port}/{name}" for name in ("kept", "regained"))
    with Memory(url, config=OWN_VECTORS) as memory:
        for name in "ab":
            say(memory.tenant(name), name)
    back_up(url, file, settings)
    assert restore(file, target, settings).tenants == 2
    with Memory(target, config=OWN_VECTORS) as memory:
        assert [texts(memory.tenant(name).records()) for name in "ab"] == [["a"], ["b"]]
    security = (
        "SELECT relname, relrowsecurity, relforcerowsecurity FROM pg_class WHERE relkind = 'r' ORDER BY 1"
    )
    assert sql(target, security) == sql(url, security)


@pytest.fixture
def earlier(url, new_url, open_memory, file, settings):
    """Gives a second store, which is the first as it is now."""

    def earlier():
        back_up(url, file, settings)
        restore(file, target := new_url(), settings)
        return open_memory(target, config=OWN_VECTORS)

    return earlier


def replay(memory, restored):
    return [each.outcome for each in restored.admin.replay_erasures(list(memory.admin.all_receipts()))]


def test_each_kind_of_erasure_is_replayed_once(memory, earlier):
    said = say(memory.person("asha"), "Asha's secret")
    say(memory, "Derived from it", derived_from=[said.id])
    say(memory.person("bo"), "Bo stays")
    note = say(memory, "A wrong note")
    say(memory.tenant("gone").person("cy"), "Cy's")
    restored = earlier()

    memory.person("asha").erase()
    memory.admin.erase(note.id)
    memory.admin.erase(say(memory, "Newer than the backup").id)
    purged = memory.tenant("gone").admin.purge()
    say(memory.tenant("gone"), "Of a new tenant")
    memory.tenant("gone").admin.purge()

    assert replay(memory, restored) == ["erased", "erased", "absent", "erased", "foreign"]
    assert (restored.person("asha").resolve(), list(restored.records())) == (None, [])
    assert texts(restored.person("bo").records()) == ["Bo stays"]
    assert restored.tenant("gone").person("cy").resolve() is None
    assert restored.tenant("gone").admin.verify_receipt(purged)

    say(restored.tenant("gone"), "A fresh start")
    say(restored.person("asha"), "Asha is back")
    assert replay(memory, restored) == ["known"] * 4 + ["foreign"]
    assert texts(restored.tenant("gone").records()) == ["A fresh start"]
    assert texts(restored.person("asha").records()) == ["Asha is back"]
    restored.check()


def test_a_project_is_restored_and_its_erasure_replayed(memory, earlier):
    say(memory.project("shop"), "The codename is Marzipan")
    say(memory.project("blog"), "Stays")
    memory.project("blog").set_capture(False)
    restored = earlier()
    assert restored.projects() == memory.projects()
    memory.project("shop").rename("store")
    memory.project("store").erase()
    assert replay(memory, restored) == ["erased"]
    assert restored.projects() == memory.projects()
    restored.check()


def test_a_replay_follows_later_links_and_spares_who_was_unlinked(memory, earlier):
    for name in ("asha", "phone", "laptop", "brother", "his-phone"):
        say(memory.person(name), f"By {name}")
    memory.person("asha").link("brother")
    memory.person("brother").link("his-phone")
    restored = earlier()

    memory.person("asha").unlink("brother")
    memory.person("asha").link("phone")
    memory.person("asha").erase()
    restored.person("asha").link("laptop")

    assert replay(memory, restored) == ["erased"]
    [brother] = restored.people.list()
    assert [each.value for each in brother.identifiers] == ["brother", "his-phone"]
    assert sorted(texts(restored.person(brother.id).records())) == ["By brother", "By his-phone"]
    restored.check()


def test_a_changed_receipt_erases_nothing_and_a_hold_is_respected(memory, earlier):
    first, second = say(memory, "one"), say(memory, "two")
    hold = memory.admin.place_hold(record=second.id, reason="case-1")
    restored = earlier()
    memory.admin.release_hold(hold.id)
    receipts = [memory.admin.erase(each.id) for each in (first, second)]

    changed = json.loads(receipts[0].model_dump_json()) | {"record": second.id}
    with pytest.raises(InvalidInput, match="signature"):
        restored.admin.replay_erasures([receipts[0], changed])
    assert texts(restored.records()) == ["one", "two"]

    assert replay(memory, restored) == ["erased", "refused"]
    assert texts(restored.records()) == ["two"]
    restored.admin.release_hold(hold.id)
    assert replay(memory, restored) == ["known", "erased"]


def test_the_purge_of_a_tenant_that_moved_spares_its_copy(memory, open_memory, new_url):
    say(memory, "one")
    copy = open_memory(new_url(), config=OWN_VECTORS)
    copy.admin.import_(list(memory.admin.export()))
    memory.admin.purge()
    assert replay(memory, copy) in (["refused"], ["foreign"])
    assert texts(copy.records()) == ["one"]


def test_a_pooler_is_refused_since_it_could_hide_rows_from_the_dump(postgres, file, settings):
    Memory(url := postgres.create_database(), config=OWN_VECTORS).close()
    with pgbouncer(postgres, 2) as through, pytest.raises(MuninnError, match="server's own URL"):
        back_up(through(url), file, settings)
    assert not file.exists()


def test_no_secret_of_the_url_is_on_a_command_line(postgres, file, settings, monkeypatch):
    url, commands, run = postgres.create_database(), [], subprocess.run
    Memory(url, config=OWN_VECTORS).close()
    monkeypatch.setattr(subprocess, "run", lambda words, **rest: commands.append(words) or run(words, **rest))
    back_up(f"{url}{'&' if '?' in url else '?'}password=hunter2&sslpassword=hunter3", file, settings)
    assert "pg_dump" in str(commands)
    assert "hunter" not in str(commands)


def test_a_promoted_note_that_was_erased_does_not_come_back(
    memory, url, new_url, open_memory, file, settings
):
    note = memory.working.add("chat", "Jo has diabetes")
    memory.working.add("chat", "Jo likes tea")
    back_up(url, file, settings)
    (promoted,) = memory.working.promote("chat", [note.id])
    receipt = memory.admin.erase(promoted.id)

    target = new_url()
    assert [each.outcome for each in restore(file, target, settings, receipts=[receipt]).replayed] == [
        "erased"
    ]
    assert texts(open_memory(target, config=OWN_VECTORS).working.entries("chat")) == ["Jo likes tea"]


def test_a_receipt_never_quotes_an_idempotency_key(memory):
    saved = say(memory, "A note", idempotency_key="working/jo@example.com")
    assert "jo@" not in memory.admin.erase(saved.id).model_dump_json()
