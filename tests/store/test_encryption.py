import base64
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import contents, ids, notes, sql, vector

from muninn import Damaged, Forbidden, InvalidInput, Memory, Unavailable
from muninn.config import master_keys
from muninn.config.master_keys import new_master_key
from muninn.model.settings import EncryptionSettings
from muninn.store.encoding import Codec
from muninn.store.encrypt import TABLES
from muninn.store.migrate import MIGRATIONS
from muninn.store.tables.checkpoints import STRETCH

KEY, OTHER_KEY = new_master_key(), new_master_key()
SECRETS = ["Quetzal", "quetzal", "Zanzibar", "zanzibar", "marmoset", "919876543210", "wombat", "capybara"]


def keyed(key=KEY, **more):
    return {"encryption": {"key": key, **more}}


def fill(memory):
    asha = memory.person(phone="+91 98765 43210")
    fields = {"metadata": {"pet": "marmoset"}, "source": "https://wombat.example", "session": "capybara"}
    asha.remember("I live in Zanzibar", key="quetzal", idempotency_key="wombat", **fields)
    memory.tenant("other").remember("The Quetzal account is overdue")
    filler = [
        note | {"content": f"quetzal {n}", "vector": vector(n, 384)} for n, note in enumerate(notes(STRETCH))
    ]
    memory.remember_many(filler)
    memory.flush()


def answers(memory):
    asha = memory.person(whatsapp="919876543210@s.whatsapp.net")
    return (
        asha.recall("Where do I live?", now="2030-01-01", where={"pet": "marmoset"})[0],
        asha.get(key="quetzal"),
        list(asha.facts()),
        memory.tenant("other").recall("account", now="2030-01-01")[0],
        ids(memory.recall("quetzal 7", now="2030-01-01")),
    )


def leaked(url):
    data = contents(url)
    digests = [Codec().digest("key", "quetzal"), Codec().digest("source", "https://wombat.example")]
    return [secret for secret in (*SECRETS, *digests) if secret.encode() in data]


def test_a_new_store_with_a_key_holds_nothing_readable(open_memory, url):
    fill(memory := open_memory(config=keyed()))
    assert leaked(url) == []
    assert answers(open_memory(config=keyed())) == answers(memory)
    memory.check()


def test_an_existing_store_is_encrypted_and_answers_as_before(memory, open_memory, url):
    fill(memory)
    before = answers(memory)
    assert set(SECRETS) <= set(leaked(url)) | {"zanzibar"}

    with_key = open_memory(config=keyed())
    for use in (with_key.recall, with_key.remember, lambda _: with_key.get(before[1].id)):
        with pytest.raises(InvalidInput, match="muninn encryption enable"):
            use("quetzal")
    assert with_key.admin.encrypt() == with_key.admin.encrypt() == ("://" not in url)

    assert leaked(url) == []
    assert answers(with_key) == answers(open_memory(config=keyed())) == before
    asha = with_key.person(phone="+919876543210")
    assert asha.remember("I moved to Oslo").superseded
    assert asha.remember("Next", key="quetzal").id == before[1].id
    with_key.check()
    for use in (memory.recall, memory.remember, lambda _: memory.admin.set_weights("classic")):
        with pytest.raises(Forbidden, match="encrypted"):
            use("quetzal")


def test_a_store_whose_log_was_altered_is_not_encrypted(memory, open_memory, url):
    id = memory.remember("A note").id
    sql(url, "UPDATE log SET actor = 'other'")
    with pytest.raises(Damaged, match="altered"):
        open_memory(config=keyed()).admin.encrypt()
    assert memory.get(id).content == "A note"


def test_a_wrong_or_missing_key_is_a_clear_error(open_memory):
    open_memory(config=keyed()).remember("A note")
    with pytest.raises(Forbidden, match="MUNINN_ENCRYPTION_KEY"):
        open_memory()
    with pytest.raises(Forbidden, match="not this store's"):
        open_memory(config=keyed(OTHER_KEY))
    for bad in ("correct horse", "", KEY[:-8]):
        with pytest.raises(InvalidInput, match="32 random bytes") as caught:
            open_memory(config=keyed(bad))
        assert "horse" not in str(caught.value)


def test_rotation_needs_no_pause(open_memory):
    old, both = open_memory(config=keyed()), open_memory(config=keyed(OTHER_KEY, previous_key=KEY))
    old.remember("Written before")
    both.person("jo").remember("Written while both keys are about")
    assert len(old.person("jo").recall("written")) == 1

    assert both.admin.rotate_master_key() == 2
    both.person("al").remember("Written after")
    new = open_memory(config=keyed(OTHER_KEY))
    assert [len(scope.recall("written")) for scope in (new, new.person("jo"), new.person("al"))] == [1, 1, 1]
    new.check()
    with pytest.raises(Forbidden):
        old.person("cy").remember("Too late")


def test_the_key_comes_from_a_variable_a_file_or_a_command(tmp_path, monkeypatch):
    path, file = tmp_path / "memory.db", tmp_path / "key"
    file.write_text(base64.b64decode(KEY).hex() + "\r\n")
    with monkeypatch.context() as patch:
        patch.setenv("MUNINN_ENCRYPTION_KEY", KEY)
        with Memory(path) as memory:
            id = memory.remember("A note").id
    command = shlex.join([sys.executable, "-c", f"print('{KEY}')"])
    for source in ({"key_file": file}, {"key_command": command}):
        with Memory(path, config={"encryption": source}) as memory:
            assert memory.get(id).content == "A note"
    with pytest.raises(Unavailable, match="exit status 3"):
        Memory(path, config={"encryption": {"key_command": shlex.join([sys.executable, "-c", "exit(3)"])}})


@pytest.mark.parametrize(
    ("platform", "command", "words"),
    [
        (
            "win32",
            r'"C:\Program Files\op.exe" read \\host\keys',
            [r"C:\Program Files\op.exe", "read", r"\\host\keys"],
        ),
        ("win32", r".\key.cmd 'a b' #1", [r".\key.cmd", "a b", "#1"]),
        ("linux", r"pwsh.exe -File C:\keys\get.ps1", ["pwsh.exe", "-File", r"C:\keys\get.ps1"]),
        ("linux", r"/opt/my\ tools/key #1", ["/opt/my tools/key", "#1"]),
    ],
)
def test_a_windows_path_in_the_key_command_keeps_its_backslashes(monkeypatch, platform, command, words):
    started = []
    monkeypatch.setattr(master_keys, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(
        subprocess, "run", lambda given, **_: started.append(given) or SimpleNamespace(stdout=KEY.encode())
    )
    master_keys.master_keys(EncryptionSettings(key_command=command))
    assert started == [words]


def test_a_value_moved_to_another_row_does_not_open(open_memory, url):
    memory = open_memory(config=keyed())
    first, _ = memory.remember_many([{"content": "one"}, {"content": "two"}])
    sql(
        url,
        "UPDATE records SET body = (SELECT o.body FROM records o WHERE o.tenant = records.tenant AND o.seq = 2) "
        "WHERE seq = 1",
    )
    with pytest.raises(Damaged):
        memory.get(first.id)


def test_encrypting_knows_every_column_that_the_codec_fills():
    schema = "".join(migration.read_text() for migration in MIGRATIONS)
    coded = {
        (table, column)
        for table, columns in re.findall(r"CREATE TABLE (\w+) \((.*?)\n\)", schema, re.DOTALL)
        for column in re.findall(r"^\s+(body|vector|embedding|secret|\w+_digest)\s", columns, re.MULTILINE)
    }
    coded |= set(re.findall(r"ALTER TABLE (\w+) ADD COLUMN (body|\w+_digest)\s", schema))
    assert coded == {
        (table.name, column) for table in TABLES for column in (*dict(table.sealed), *table.digests)
    }
