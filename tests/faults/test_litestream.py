import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import OWN_VECTORS, contents, notes, texts, vector
from support.postgres import skip_without
from support.servers import eventually

from muninn import Conflict, Memory
from muninn.config import load_settings
from muninn.operations.exchange.backups import back_up, restore

pytestmark = pytest.mark.faults


class Litestream:
    """Replicates one store to a folder."""

    def __init__(self, store, folder):
        beside = Path(sys.prefix, "litestream", "bin")
        self._program = shutil.which("litestream") or shutil.which("litestream", path=beside)
        self._program or skip_without("Litestream")
        self._folder, self._replica = folder, f"file://{folder}/replica"
        self._process = subprocess.Popen([self._program, "replicate", store, self._replica])

    def restored(self):
        """A file of all that has reached the replica, or None if nothing has."""
        (file := self._folder / "replicated.db").unlink(missing_ok=True)
        done = subprocess.run([self._program, "restore", "-o", file, self._replica], capture_output=True)
        return None if done.returncode else file

    def has(self, condition):
        """Waits for a replica of which it is true, and checks each one on the way."""

        def look():
            if file := self.restored():
                with Memory(file, config=OWN_VECTORS, background=False) as memory:
                    memory.check()
                    return condition(memory)
            return False

        eventually(look, 120)

    def kill(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "memory.db")


@pytest.fixture
def memory(store, opened):
    memory = opened.enter_context(Memory(store, config=OWN_VECTORS, background=False))
    memory.person("asha").remember("Asha lives in Zanzibar", vector=vector(0))
    return memory


@pytest.fixture
def litestream(memory, store, tmp_path, opened):
    opened.callback((litestream := Litestream(store, tmp_path)).kill)
    litestream.has(lambda copy: copy.person("asha").resolve())
    return litestream


def test_a_restore_passes_the_check_and_erasures_are_replayed(memory, litestream, tmp_path):
    for batch in range(40):
        saved = memory.remember_many(notes(25, session=f"batch-{batch}"))
        memory.forget(saved[0].id)  # a deletion tries to truncate the log that Litestream reads
    litestream.has(lambda copy: sum(1 for _ in copy.records()) == 960)
    litestream.kill()
    receipt = memory.person("asha").erase()

    target = str(tmp_path / "restored.db")
    restored = restore(litestream.restored(), target, load_settings(OWN_VECTORS), receipts=[receipt])
    assert [(each.outcome, each.receipt.status) for each in restored.replayed] == [("erased", "scrubbed")]
    assert b"Zanzibar" not in contents(target)
    with Memory(target, config=OWN_VECTORS) as copy:
        assert texts(copy.records()) == texts(memory.records())


def test_a_receipt_is_pending_for_as_long_as_litestream_keeps_old_pages(memory, store, litestream, tmp_path):
    def status():
        memory.flush()
        return [receipt.status for receipt in memory.admin.receipts()]

    assert memory.person("asha").erase().status == "pending"
    litestream.has(lambda copy: copy.person("asha").resolve() is None)
    assert status() == ["pending"]
    litestream.kill()
    assert status() == ["pending"]
    shutil.rmtree(tmp_path / ".memory.db-litestream")
    assert status() == ["scrubbed"]
    assert b"Zanzibar" not in contents(store)


def test_a_store_that_litestream_has_open_is_not_replaced(memory, store, litestream, tmp_path):
    settings = load_settings(OWN_VECTORS)
    back_up(store, backup := tmp_path / "backup.db", settings)
    memory.close()
    with pytest.raises(Conflict, match="in use"):
        restore(backup, store, settings, replace=True)
    litestream.kill()
    assert Path(restore(backup, store, settings, replace=True).set_aside, ".memory.db-litestream").is_dir()
