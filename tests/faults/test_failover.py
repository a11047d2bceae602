import pytest
from support import texts
from support.postgres import postgres_server
from support.servers import eventually

from muninn import NotFound

pytestmark = pytest.mark.faults


@pytest.fixture
def pair(opened):
    """A primary, its streaming standby, and a URL that leads to whichever takes writes."""
    primary = opened.enter_context(postgres_server())
    primary.sql("CREATE ROLE muninn LOGIN")
    primary.sql("CREATE DATABASE memory OWNER muninn")
    standby = opened.enter_context(postgres_server(primary))
    hosts = f"127.0.0.1:{standby.port},127.0.0.1:{primary.port}"
    return primary, standby, f"postgresql://muninn@{hosts}/memory?target_session_attrs=read-write"


def configure(server, name, value):
    server.sql(f"ALTER SYSTEM SET {name} = '{value}'")
    server.sql("SELECT pg_reload_conf()")


def cut_off(standby):
    configure(standby, "primary_conninfo", "")
    eventually(lambda: not standby.sql("SELECT 1 FROM pg_stat_wal_receiver"))


def test_the_promotion_of_a_synchronous_standby_loses_nothing(pair, start_load):
    primary, standby, url = pair
    configure(primary, "synchronous_standby_names", "*")
    eventually(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
    load = start_load(url)
    # The worst case: the primary dies with commits that the standby never got, and that must not be acknowledged.
    cut_off(standby)
    load.until(lambda: primary.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
    primary.stop("immediate")
    load.fails_with("PostgreSQL database 'memory'")
    standby.promote()
    load.is_served()
    load.settle("PostgreSQL database 'memory'", "^An earlier attempt")


def test_no_node_serves_what_an_asynchronous_standby_never_got(pair, start_nodes, opened):
    primary, standby, url = pair
    nodes = start_nodes(url).clients(opened, retries=10)
    one, other = nodes
    one.remember("heron kept")
    one.person("asha").remember("heron of Asha")
    [(written,)] = primary.sql("SELECT pg_current_wal_lsn()::text")
    eventually(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == [(True,)])
    cut_off(standby)
    lost = one.remember("heron lost")
    one.person("bo").remember("heron of Bo")
    one.person("asha").erase()
    receipts = list(one.admin.all_receipts())
    for node in nodes:
        assert sorted(texts(node.recall("heron"))) == ["heron kept", "heron lost"]
        assert node.person("bo").recall("heron")

    primary.stop("immediate")
    standby.promote()
    assert texts(one.recall("heron")) == ["heron kept"]
    # The log is now as long as the other node's index believes, and differs only in its hash.
    one.remember("heron new")
    for node in nodes:
        assert sorted(texts(node.recall("heron"))) == ["heron kept", "heron new"]
        assert not node.person("bo").recall("heron")
        assert texts(node.person("asha").recall("heron")) == ["heron of Asha"]
        with pytest.raises(NotFound):
            node.get(lost.id)
    assert [each.outcome for each in one.admin.replay_erasures(receipts)] == ["erased"]
    assert not other.person("asha").recall("heron")
    other.check()
