from contextlib import ExitStack

import pytest
from support import OWN_VECTORS, sql, texts
from support.populating import populate, seen

from muninn import Memory
from muninn.api import copying
from muninn.cli import main
from muninn.config.master_keys import new_master_key
from muninn.model.errors import Conflict, Damaged, InvalidInput, NotFound
from muninn.operations.exchange import copying as steps


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


def once(action):
    """As a copy's progress, it acts after the first lines."""
    left = [action]
    return lambda _: left and left.pop()()


@pytest.fixture
def node():
    with ExitStack() as opened:
        yield lambda url, **config: opened.enter_context(
            Memory(url, config=OWN_VECTORS | config, background=False)
        )


@pytest.fixture
def source(node, tmp_path):
    memory = node(str(tmp_path / "old.db"))
    populate(memory)
    return memory


@pytest.fixture
def target(node, tmp_path):
    return node(str(tmp_path / "new.db"))


def test_a_whole_file_goes_into_an_encrypted_store_with_its_keys_receipts_and_audit(source, node, url):
    receipt = populate(source.tenant("acme"))
    source.tenant("purged").remember("x")
    purge = source.tenant("purged").admin.purge()
    operator = source.admin.create_key(role="operator")
    source.admin.revoke_key(source.admin.create_key().id)
    source.admin.create_key(agent="scout")
    target = node(url, encryption={"key": new_master_key()})

    for _ in range(2):
        assert [each.tenant for each in copying.copy(source, target)] == ["acme", "default", "purged"]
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


def test_projects_are_copied_with_their_names_and_settings_and_survive_encryption(source, node, url):
    source.project("shop").remember("Fix the cart", key="todo")
    source.project("shop").rename("store")
    source.project("shop").set_capture(False)
    assert list(copying.copy(source, target := node(url)))
    assert target.projects() == source.projects()
    (encrypted := node(url, encryption={"key": new_master_key()})).admin.encrypt()
    assert encrypted.projects() == source.projects()
    assert encrypted.project("shop").get(key="todo").content == "Fix the cart"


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


def former_shard(postgres, node, states):
    """Marked as release 0.1.0 marked a shard. Each tenant's one note says what state it was in."""
    memory = node(url := postgres.create_database(ordinary=True))
    sql(url, """UPDATE muninn SET shard = 'a', members = '{"a": "one", "b": "two"}'""")
    for tenant, state in states.items():
        memory.tenant(tenant).remember(state)
        sql(url, "INSERT INTO placements VALUES (:tenant, :state, 'b', 1)", tenant=tenant, state=state)
    return url


@pytest.mark.parametrize("order", [1, -1], ids=["home first", "home last"])
def test_former_shards_open_whole_and_only_their_tenants_in_use_are_copied(
    postgres, node, url, capsys, order
):
    home = {"stayed": "here", "moved": "away", "moving": "leaving", "handed over": "away"}
    other = {"moved": "here", "moving": "arriving", "handed over": "arriving"}
    shards = [former_shard(postgres, node, states) for states in (home, other)]
    operator = node(shards[0]).admin.create_key(role="operator")
    for shard, states in zip(shards, (home, other), strict=True):
        memory = node(shard)
        assert {name: texts(memory.tenant(name).records())[0] for name in states} == states
        memory.tenant("moving").forget(memory.tenant("moving").remember("It takes writes").id)

    target = node(url)
    for shard in shards[::order]:
        assert main(["copy", "--url", shard, "--to", url]) == 0
    assert "'handed over' had moved to another shard" in capsys.readouterr().err
    assert copying.left_out(node(shards[0]), target) == {"handed over": "away"}
    assert main(["copy", "--url", shards[0], "--to", url, "--tenant", "handed over"]) == 0
    assert [texts(target.tenant(name).records()) for name in home] == [
        ["here"],
        ["here"],
        ["leaving"],
        ["away"],
    ]
    assert operator.id in [key.id for key in target.admin.keys(include_revoked=False)]
