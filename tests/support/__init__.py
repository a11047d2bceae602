"""What many tests share, besides fixtures."""

import random
import subprocess
import sys
from pathlib import Path

from muninn.model.settings import StorageSettings
from muninn.store.drivers import open_database
from muninn.store.migrate import table_names

OWN_VECTORS = {"embedding": {"provider": "none", "dimension": 8}}
"""A configuration for tests that need many records and no meaning."""


def vector(seed, dimension=8):
    generator = random.Random(seed)
    return [generator.gauss(0, 1) for _ in range(dimension)]


def notes(count, **fields):
    return [{"content": f"note {n} about topic {n % 7}", "vector": vector(n), **fields} for n in range(count)]


def ids(found):
    return [each.id for each in found]


def texts(found):
    return [each.content for each in found]


def sql(url, statement, **parameters):
    """Runs a statement on a store behind Muninn's back."""
    database = open_database(url, StorageSettings())
    try:
        return database.write(lambda transaction: transaction.query(statement, parameters), tenant=None)
    finally:
        database.close()


def contents(url):
    """Every byte of a SQLite store's files, or of every row of a PostgreSQL one."""
    if "://" in url:
        values = (
            value for table in table_names() for row in sql(url, f"SELECT * FROM {table}") for value in row
        )
        return b"\0".join(value if isinstance(value, bytes) else str(value).encode() for value in values)
    # Closing a file that SQLite has open in this process would drop its locks.
    files = Path(url).parent.glob(f"{Path(url).name}*")
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def words_in_files(pattern, folder):
    """What matches in any file under the folder, read by another process for the same reason."""
    found = subprocess.run(["grep", "-rhoaE", pattern, folder], capture_output=True, env={"LC_ALL": "C"})
    assert found.returncode in (0, 1), found.stderr
    return set(found.stdout.decode().split())


def files_of(postgres, url):
    """The folder of a PostgreSQL database, once all that was written is in it."""
    postgres.sql("CHECKPOINT")
    name = url.rpartition("/")[2]
    ((folder, oid),) = postgres.sql(
        f"SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = '{name}'"
    )
    return f"{folder}/base/{oid}"


def python(code, *arguments, **options):
    """Runs code in another process, and returns what it prints."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def repository_at(folder, remote=None):
    """As much of a git repository as finding its project reads."""
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (folder / ".git" / "config").write_text(f'[remote "origin"]\n\turl = {remote}\n' if remote else "")
    return folder
