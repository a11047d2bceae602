"""What is dropped or forgotten leaves nothing behind."""

import gc

from support import OWN_VECTORS, contents

from muninn import Memory
from muninn.operations.writing import speakers
from muninn.store.writer import Writer


def test_forgotten_and_expired_text_leaves_the_files_at_once(tmp_path, wait):
    with Memory(path := str(tmp_path / "memory.db"), config=OWN_VECTORS, background=False) as memory:
        saved = memory.remember("I live in Zanzibar", metadata={"isle": "Zanzibar"})
        memory.remember("I like quinces", ttl=60)
        assert b"Zanzibar" in contents(path)
        memory.forget(saved.id)
        assert b"Zanzibar" not in contents(path)
        assert b"quinces" in contents(path)
        wait(hours=1)
        memory.flush()
        assert b"quinces" not in contents(path)


def test_a_handle_collected_during_a_write_to_its_file_is_closed_afterwards(tmp_path, monkeypatch, caplog):
    path, config = tmp_path / "memory.db", OWN_VECTORS | {"storage": {"lock_timeout": 0.2}}
    with Memory(path, config=config, background=False) as memory:
        saved = memory.remember("Kept", visibility="shared")
        gc.disable()
        try:
            cycle = [Memory(path, agent="dropped", config=config, background=False)]
            cycle[0].recall("Kept")  # which leaves it an audit entry to write
            cycle.append(cycle)
            del cycle
            with monkeypatch.context() as patch:
                patch.setattr(Writer, "link", lambda *_: gc.collect())
                memory.update(saved.id, "Changed")
        finally:
            gc.enable()
        assert "dropped" in [entry.actor for entry in memory.admin.audit()]
    assert not caplog.records


def test_a_fault_in_the_rules_loses_no_write_and_logs_no_text(tmp_path, monkeypatch, caplog):
    def fail(text, **_):
        raise IndexError(text)

    monkeypatch.setattr(speakers, "extract_claims", fail)
    with Memory(":memory:", config=OWN_VECTORS) as memory:
        assert memory.get(memory.remember("I like quinces").id).content == "I like quinces"
    assert "IndexError" in caplog.text
    assert "quinces" not in caplog.text
