import json
import threading

import pytest
from support import sql, texts
from support.populating import other_shard, placed, populate, seen
from support.redis_server import redis_server

from muninn.api import copying
from muninn.cli import main
from muninn.config.master_keys import new_master_key
from muninn.model.errors import Conflict, Damaged, InvalidInput, NotFound, Unavailable
from muninn.operations.exchange import copying as steps
from muninn.operations.sharding.shards import Shard


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


def once(action):
    """As a copy's progress, it acts after the first lines."""
    left = [action]
    return lambda _: left and left.pop()()


@pytest.fixture
def source(node, tmp_path):
    memory = node(str(tmp_path / "old.db"))
    populate(memory)
    return memory


@pytest.fixture
def target(node, tmp_path):
    return node(str(tmp_path / "new.db"))


def test_a_whole_file_goes_onto_encrypted_shards_with_its_keys_receipts_and_audit(source, node, urls):
    receipt = populate(source.tenant("acme"))
    source.tenant("purged").remember("x")
    purge = source.tenant("purged").admin.purge()
    operator = source.admin.create_key(role="operator")
    source.admin.revoke_key(source.admin.create_key().id)
    source.admin.create_key(agent="scout")
    target = node(urls, encryption={"key": new_master_key()})

    for _ in range(2):
        assert [each.tenant for each in copying.copy(source, target)] == ["acme", "default", "purged"]
    assert len(set(placed(target).values())) == 2
    assert list(target.admin.audit(kind="erasure")) == list(source.admin.audit(kind="erasure")) != []
    for name in ("acme", "default"):
        assert seen(target.tenant(name)) == seen(source.tenant(name))
    assert operator.id in [key.id for key in target.admin.keys(include_revoked=False)]
    assert target.tenant("acme").admin.verify_receipt(receipt)
    assert target.tenant("purged").admin.verify_receipt(purge)
    target.check()


@pytest.mark.parametrize(
    "change",
    [
        lambda memory: memory.remember("Late"),
        lambda memory: memory.person("asha").link(cookie="late"),
        lambda memory: memory.admin.create_key(),
    ],
)
def test_a_source_that_is_written_meanwhile_fails_the_copy_and_the_next_run_has_it(source, target, change):
    with pytest.raises(Conflict, match="written to during the copy"):
        copying.copy(source, target, delete_source=True, advance=once(lambda: change(source)))
    assert not list(target.records())
    before = seen(source)
    copying.copy(source, target, delete_source=True)
    assert seen(target) == before and not list(source.records())


def test_a_copy_that_was_cut_short_goes_on_unless_the_source_has_lost_something(source, target):
    with pytest.raises(Killed):
        copying.copy(source, target, advance=kill)
    copying.copy(source, target)
    assert seen(target) == seen(source)
    source.forget(source.get(key="end").id)
    with pytest.raises(Conflict, match=r"earlier copy.*record lines"):
        copying.copy(source, target)
    copying.copy(source, target, replace=True)
    assert seen(target) == seen(source)


def test_a_target_in_use_is_left_as_it_is(source, target, node, tmp_path):
    copying.copy(source, target)
    target.person("asha").erase()
    with pytest.raises(Conflict, match="data of its own"):
        copying.copy(source, target)
    assert not list(target.person("asha").records())
    with pytest.raises(InvalidInput, match="the source itself"):
        copying.copy(source, node(str(tmp_path / "old.db")), replace=True)
    with pytest.raises(NotFound):
        copying.copy(source, target, tenant="nobody")
    assert list(source.records())


def test_a_line_that_is_lost_on_the_way_is_noticed(source, target, monkeypatch):
    real = steps.import_.function

    def lossy(call, lines, **options):
        return real(call, [line for line in lines if line["type"] != "ghost"], **options)

    monkeypatch.setattr(steps.import_, "function", lossy)
    with pytest.raises(Damaged, match=r"ghost lines \(1 and 0\)"):
        copying.copy(source, target, delete_source=True)
    assert list(source.records())


def test_no_acknowledged_write_is_lost_while_a_tenant_moves_there_and_back(node, urls):
    key = {"key": new_master_key()}
    mover, writer, reader = (node(urls, encryption=key) for _ in range(3))
    populate(mover)
    mover.working.add("s", "In hand")
    assert len(list(reader.records())) == len(list(writer.records()))
    acknowledged, refused, done = [], threading.Event(), threading.Event()

    def keep_writing():
        while not done.wait(0.02):
            try:
                acknowledged.append(writer.remember(f"note {len(acknowledged)}").id)
            except Unavailable:
                refused.set()

    thread = threading.Thread(target=keep_writing)
    thread.start()
    try:
        for delete in (True, False):
            there = other_shard(mover, "default")
            copying.move(mover, "default", there, delete_source=delete, advance=lambda _: refused.wait(10))
            assert placed(mover) == {"default": there}
            acknowledged.append(node(urls, encryption=key).remember("note after").id)
            assert acknowledged[-1] in {record.id for record in reader.records()}
    finally:
        done.set()
        thread.join()
    assert refused.is_set()
    assert sorted(each.id for each in reader.records() if each.content.startswith("note")) == sorted(
        acknowledged
    )
    assert texts(reader.working.entries(session="s")) == ["In hand"]
    reader.check()

    # The old copy is deleted only on request, and an erasure is one.
    with pytest.raises(Conflict, match="old copy"):
        copying.move(mover, "default", other_shard(mover, "default"))
    mover.person("asha").erase()
    assert sorted(bool(sql(url, "SELECT 1 FROM records")) for url in urls) == [False, True]


def test_a_subscriber_misses_nothing_when_the_new_server_counts_from_lower(node, urls):
    memory = node(urls)
    memory.remember("First")
    for url in urls:
        sql(url, "UPDATE muninn SET txn_offset = txn_offset + 1000000000000 WHERE EXISTS (SELECT 1 FROM log)")
    memory.remember("Second")
    cursor = memory.events.cursor()
    copying.move(memory, "default", other_shard(memory, "default"))
    late = memory.remember("Third")
    assert late.id in [event.id for event in memory.events.read(cursor).events]


def test_working_memory_in_redis_follows_a_move(node, urls):
    with redis_server() as redis, node(urls, redis={"url": redis.url}) as memory:
        memory.person("asha").working.add("call", "On hold")
        copying.move(memory, "default", other_shard(memory, "default"), delete_source=True)
        assert texts(memory.person("asha").working.entries("call")) == ["On hold"]


@pytest.mark.faults
@pytest.mark.parametrize("commits", [1, 2, 3])
def test_a_mover_that_dies_loses_nothing(node, urls, monkeypatch, commits):
    mover, other = node(urls), node(urls)
    populate(mover)
    before, there, real, made = seen(other), other_shard(mover, "default"), Shard.change, []

    def dying(*arguments):
        made.append(1)
        return real(*arguments) if len(made) <= commits else kill()

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Shard, "change", dying)
        copying.move(mover, "default", there)
    assert seen(other) == before
    if commits < 3:  # the third hands the tenant over
        with pytest.raises(Unavailable, match="being moved"):
            other.remember("Too early")
        copying.move(other, "default", there)
    assert placed(other) == {"default": there} and seen(mover) == before
    mover.remember("In time")


def test_the_commands(source, urls, tmp_path, monkeypatch, capsys):
    def run(*arguments):
        status, printed = main(list(arguments)), capsys.readouterr()
        return status, printed.out + printed.err

    monkeypatch.setenv("MUNINN_STORAGE_SHARDS", ",".join(urls))
    status, said = run("copy", "--url", str(tmp_path / "old.db"), "--to", urls[0])
    assert status == 0 and "default: copied and verified 6 records" in said, said
    empty = next(shard["id"] for shard in json.loads(run("shards", "--json")[1]) if not shard["tenants"])
    assert "--tenant" in run("copy", "--to-shard", empty)[1]
    assert "no such shard" in run("copy", "--tenant", "default", "--to-shard", "7")[1]
    assert "keeps an unused copy" in run("copy", "--tenant", "default", "--to-shard", empty)[1]
    assert "old copies: default" in run("shards")[1]
    assert run("copy", "--tenant", "default", "--to-shard", empty, "--delete-source")[0] == 0
    assert "old copies" not in run("shards")[1]
    assert "Lisbon" in run("recall", "Lisbon")[1]
