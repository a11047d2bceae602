from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest
from support import python, sql

from muninn import InvalidInput, Memory, Unavailable


@pytest.mark.parametrize("content", [b"x", b"My diary\n", b"%PDF-1.7" * 1000])
def test_a_file_that_is_no_database_is_left_alone(tmp_path, content):
    (path := tmp_path / "diary.txt").write_bytes(content)
    with pytest.raises(InvalidInput, match="not a Muninn store"):
        Memory(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])


def test_another_programs_database_is_left_alone(tmp_path):
    connection = apsw.Connection(str(path := tmp_path / "shop.db"))
    connection.execute("CREATE TABLE orders (id)")
    connection.close()
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match="not a Muninn store"):
        Memory(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_database_with_a_table_of_the_same_name_is_left_alone(postgres):
    sql(url := postgres.create_database(), "CREATE TABLE records (id INTEGER)")
    with pytest.raises(InvalidInput, match="belongs to something else"):
        Memory(url)
    assert sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("records",)]


def test_an_emptied_database_becomes_a_store_in_wal_mode(tmp_path):
    connection = apsw.Connection(path := str(tmp_path / "empty.db"))
    connection.execute("CREATE TABLE gone (id); DROP TABLE gone")
    connection.close()
    Memory(path).close()
    assert sql(path, "PRAGMA journal_mode") == [("wal",)]


def test_a_store_from_a_newer_version_is_refused(url):
    Memory(url).close()
    sql(url, "UPDATE muninn SET format = 999")
    with pytest.raises(InvalidInput, match="newer Muninn"):
        Memory(url)
    assert sql(url, "SELECT format FROM muninn") == [(999,)]


def test_a_wrong_address_is_explained(tmp_path, postgres):
    for url, message in [
        (tmp_path, "is a folder"),
        ("", "empty"),
        ("mysql://x/y", "Unknown kind"),
        (5, "path"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            Memory(url)
    with pytest.raises(Unavailable, match="does not exist") as caught:
        Memory(postgres.url.replace("postgres@", "postgres:hunter2@") + "_missing")
    assert "hunter2" not in str(caught.value)


@pytest.mark.slow
def test_processes_that_start_together_create_one_store(url):
    code = "import sys, muninn; muninn.Memory(sys.argv[1]).person('jo').remember('hi', vector=[1.0] * 384)"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: python(code, url), range(4)))
    with Memory(url) as memory:
        assert (memory.stats().records, memory.check().spaces) == (4, 1)
