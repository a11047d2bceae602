"""A write is never acknowledged once what held the store is gone."""

import shutil
from pathlib import Path

import pytest

from muninn import Memory, Unavailable


def replace(path):
    path.unlink()
    path.write_bytes(b"")


LOSSES = {
    "deleted": Path.unlink,
    "moved": lambda path: path.rename(path.with_name("elsewhere.db")),
    "replaced": replace,
    "folder deleted": lambda path: shutil.rmtree(path.parent),
    "log deleted": lambda path: Path(f"{path}-wal").unlink(),
    "log replaced": lambda path: replace(Path(f"{path}-wal")),
}


@pytest.mark.parametrize("has_written", [True, False])
@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_a_write_is_refused_once_a_file_is_lost(tmp_path, lose, has_written):
    path = tmp_path / "store" / "memory.db"
    with Memory(path, background=False) as memory:
        memory.remember("first")
    with Memory(path, background=False) as memory:
        if has_written:
            memory.remember("second")
        lose(path)
        for _ in range(2):
            with pytest.raises(Unavailable, match=r"deleted, moved or replaced|No such file"):
                memory.remember("lost")


def test_a_file_that_is_deleted_during_a_write_fails_that_write(tmp_path):
    path = tmp_path / "memory.db"
    with Memory(path, background=False) as memory, pytest.raises(Unavailable, match="deleted"):
        memory._transport.runtime.store.write("default", "", lambda writer: path.unlink())


def test_closing_saves_what_was_acknowledged_before_the_log_was_deleted(tmp_path):
    path = tmp_path / "memory.db"
    with Memory(path, background=False) as memory:
        memory.remember("first")
        Path(f"{path}-wal").unlink()
        with pytest.raises(Unavailable):
            memory.remember("refused")
    with Memory(path, background=False) as memory:
        assert [record.content for record in memory.records()] == ["first"]


def test_a_write_is_refused_once_the_tables_are_dropped(postgres):
    import psycopg

    url = postgres.create_database(ordinary=True)
    with Memory(url, background=False) as memory:
        memory.remember("first")
        with psycopg.connect(url) as connection:
            connection.execute("DROP TABLE muninn, records, spaces CASCADE")
        with pytest.raises(Unavailable):
            memory.remember("lost")
