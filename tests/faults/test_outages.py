import os
import resource
import subprocess
from contextlib import contextmanager, suppress
from functools import partial

import pytest
from support.loopback import HANG
from support.postgres import postgres_server, skip_without
from support.redis_server import redis_server

from muninn import Unavailable

pytestmark = pytest.mark.faults

NO_NODE = r"^Cannot reach http://127\.0\.0\.1:\d+"
NO_POSTGRES = r"PostgreSQL database 'test_\d+' on 127\.0\.0\.1"
NO_ROOM = r"memory\.db: .* Check that its disk has room"
CUT_SHORT = r"^An earlier attempt at this request has written"


@pytest.fixture
def database(opened):
    return opened.enter_context(postgres_server())


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_each_node_is_killed_in_turn(request, kind, start_load, tmp_path):
    url = request.getfixturevalue("database").create_database() if kind == "postgres" else None
    load = start_load(url or tmp_path / "memory.db")
    for node in (0, 1):
        load.nodes.kill(node)
        load.fails_with(NO_NODE)
        load.advances(load.writes, [1 - node])
        load.nodes.start(node)
        load.is_served()
    load.settle(NO_NODE, CUT_SHORT)


def test_postgres_is_restarted_and_then_crashes(database, start_load):
    load = start_load(database.create_database())
    for mode in ("fast", "immediate"):
        database.stop(mode)
        load.fails_with(NO_POSTGRES)
        assert load.nodes.ready() == [False, False]
        database.start()
        load.is_served()
    load.settle(NO_POSTGRES, CUT_SHORT)


def test_the_embedding_endpoint_hangs(database, start_load):
    load = start_load(database.create_database())
    load.nodes.embedder.outage = HANG
    load.advances(load.degraded, by=2)
    load.until(lambda: all(load.nodes.ready()))
    load.nodes.embedder.outage = None
    load.is_served()
    load.settle()
    load.until(lambda: not any(memory.recall("note").degraded for memory in load.direct))


def test_redis_stops_and_then_hangs(database, start_load, opened):
    redis = opened.enter_context(redis_server())
    load = start_load(database.create_database(), MUNINN_REDIS_URL=redis.url)
    one, other = load.nodes.clients(opened, retries=0)

    def is_shared(session):
        with suppress(Unavailable):
            added = one.working.add(session, "The caller is on hold")
            return added.id in [entry.id for entry in other.working.entries(session)]
        return False

    for fault, repair in ((partial(redis.stop, crash=True), redis.start), (redis.pause, redis.resume)):
        load.until(partial(is_shared, "before"))
        fault()
        load.is_served()
        with pytest.raises(Unavailable, match="Working memory is unavailable, because Redis"):
            one.working.add("during", "The caller is on hold")
        repair()
        load.until(partial(is_shared, "after"))
    load.settle()


@pytest.fixture
def disk(tmp_path, opened):
    """A folder, and a way to leave some processes no room in it: a real full disk where a tmpfs may be mounted."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0:
        opened.callback(subprocess.run, ["umount", folder], check=True)
        return folder, lambda processes: filled(folder / "filler")
    return folder, limited if hasattr(resource, "prlimit") else skip_without("A way to fill a disk")


@contextmanager
def filled(filler):
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass
    yield
    filler.unlink()


@contextmanager
def limited(processes):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    for process in processes:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1 << 16, hard))
    yield
    for process in processes:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (soft, hard))


def test_the_disk_under_sqlite_fills(disk, start_load):
    folder, full = disk
    load = start_load(folder / "memory.db")
    with full([node.process for node in load.nodes.running]):
        load.fails_with(NO_ROOM)
        assert all(memory.recall("note") for memory in load.direct)
    load.is_served()
    load.settle(NO_ROOM, CUT_SHORT)
