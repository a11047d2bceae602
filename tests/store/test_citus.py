"""What Muninn does on a Citus cluster, beyond the behaviour that it has on every database."""

import itertools
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import quote, urlsplit

import psycopg
import pytest
from support import OWN_VECTORS, notes, sql, texts, vector
from support.servers import eventually

from muninn import Forbidden, InvalidInput, Memory, Unavailable
from muninn.cli import main
from muninn.config import load_settings
from muninn.model.settings import StorageSettings
from muninn.operations.exchange.backups import back_up, restore
from muninn.operations.privacy.at_rest import scrub_store
from muninn.store.backup import postgres as archives
from muninn.store.drivers import citus as driver
from muninn.store.migrate import table_names
from muninn.store.store import Store

SETTINGS = load_settings(OWN_VECTORS)


def node(url, **options):
    return Memory(url, config=OWN_VECTORS, background=False, **options)


def told(memory, cursor=None):
    return [event.record.content for event in memory.events.read(cursor).events]


def spread(url):
    """The number of shards of each table that Citus manages."""
    statement = """
        SELECT relname::text, count(*) FROM pg_dist_shard JOIN pg_class ON pg_class.oid = logicalrelid
        WHERE relnamespace = current_schema()::regnamespace GROUP BY relname
    """
    with psycopg.connect(url) as connection:
        return dict(connection.execute(statement).fetchall())


def evenly(shards):
    return dict.fromkeys(table_names(), shards) | {"muninn": 1, "api_keys": 1}


@pytest.fixture
def empty(citus):
    yield (url := citus.create_schema())
    citus.drop(url)


@pytest.fixture(scope="module")
def shared(citus):
    node(url := citus.create_schema()).close()
    yield url
    citus.drop(url)


@pytest.fixture
def tenant(request):
    return request.node.name[:60]


def test_a_new_store_is_distributed_by_an_ordinary_role(citus, shared):
    assert sql(shared, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user") == [(False,)]
    assert spread(shared) == evenly(6)
    assert {citus.place_of(shared, f"tenant {n}")[1] for n in range(30)} == set(citus.workers())


def test_shard_count_sets_that_of_a_new_store(empty):
    Store(empty, StorageSettings(shard_count=2)).close()
    assert spread(empty) == evenly(2)


def test_an_existing_store_is_distributed_by_one_command(citus, empty, monkeypatch, capsys):
    with monkeypatch.context() as before_citus:
        before_citus.setattr(driver, "is_installed", lambda queries: False)
        with node(empty) as memory:
            for name in ("acme", "globex"):
                memory.tenant(name).remember_many(notes(3))
            secret = memory.admin.create_key(role="operator").secret
    with node(empty, tenant="acme") as memory:
        cursor = memory.events.cursor()
        memory.remember("Before", vector=vector(1))
        assert spread(empty) == {}
        for said in (f"Distributed {len(table_names())} tables", "nothing left"):
            assert main(["distribute", "--url", empty]) == 0
            assert said in capsys.readouterr().out
        assert spread(empty) == evenly(6)
        memory.remember("After", vector=vector(2))
        assert told(memory, cursor) == ["Before", "After"]
        assert (len(list(memory.tenant("globex").records())), memory.check().entries) == (3, 8)
        assert memory.admin.revoke_key(secret).role == "operator"
    # No erasure would reach a row that stayed on the coordinator.
    assert citus.sql("SELECT pg_relation_size(%s)", [f"{urlsplit(empty).username}.records"]) == [(0,)]


def test_tables_that_were_changed_by_hand_are_refused_until_they_are_distributed_again(empty):
    with node(empty) as memory:
        memory.remember("Kept", vector=vector(1))
    for change, table in {
        "ALTER TABLE records ENABLE ROW LEVEL SECURITY": "records",
        "SELECT undistribute_table('log')": "log",
        "SELECT update_distributed_table_colocation('spaces', colocate_with => 'none')": "spaces",
    }.items():
        with psycopg.connect(empty) as connection:
            connection.execute(change)
        with pytest.raises(InvalidInput, match=rf"table {table} .* `muninn distribute`"):
            node(empty)
        assert main(["distribute", "--url", empty]) == 0
        with node(empty) as memory:
            assert (texts(memory.records()), memory.check().entries) == (["Kept"], 1)


@pytest.mark.parametrize(
    "setting", ["citus.select_opens_transaction_block=off", "citus.use_secondary_nodes=always"]
)
def test_a_setting_that_gives_wrong_answers_is_refused(citus, setting):
    with pytest.raises(InvalidInput, match=setting.replace("=", " = ")):
        node(f"{citus.url}{'&' if '?' in citus.url else '?'}options={quote(f'-c {setting}')}")


def test_a_worker_is_refused_in_place_of_the_coordinator(citus, shared):
    (port, host), parts = next(iter(citus.workers().items())), urlsplit(shared)
    with pytest.raises(InvalidInput, match="coordinator's URL"):
        node(parts._replace(netloc=f"{parts.username}@{host}:{port}").geturl())


def test_a_statement_that_forgets_its_tenant_is_refused(shared, tenant):
    with closing(Store(shared, StorageSettings())) as store:
        for careless in ("SELECT tenant FROM records", "DELETE FROM log WHERE tenant = :tenant OR seq = 1"):
            with pytest.raises(psycopg.Error, match="multi-task"):
                store.write(tenant, "", lambda writer, careless=careless: writer.query(careless))
        with pytest.raises(psycopg.Error, match="multi-task"):
            store.reader(tenant).query("SELECT tenant FROM records")


def test_a_write_waits_for_the_workers_disk_and_only_so_long_for_its_locks(citus, shared, tenant):
    role = urlsplit(shared).username
    on_worker = """
        SELECT inet_server_port(), current_setting('synchronous_commit'), current_setting('lock_timeout')
        FROM event_clocks WHERE tenant = :tenant
    """
    citus.sql(f"ALTER ROLE {role} SET synchronous_commit = off")
    try:
        with closing(Store(shared, StorageSettings(lock_timeout=7))) as store:
            found = store.write(tenant, "", lambda writer: writer.query(on_worker))
            assert found == [(citus.place_of(shared, tenant)[1], "on", "7s")]
            assert store.reader(tenant).query(on_worker)[0][1] == "off"
    finally:
        citus.sql(f"ALTER ROLE {role} RESET synchronous_commit")


def test_a_commit_that_the_worker_never_got_is_not_acknowledged(citus, shared, tenant):
    insert = "INSERT INTO settings (tenant, name, value) VALUES (:tenant, 'a', '1') RETURNING 1"

    def job(writer):
        writer.query(insert)
        (process,) = writer.query("SELECT pg_backend_pid() FROM settings WHERE tenant = :tenant")
        citus.sql(
            "SELECT pg_terminate_backend(%s::int, 10000::bigint)",
            process,
            port=citus.place_of(shared, tenant)[1],
        )

    with closing(Store(shared, StorageSettings())) as store:
        with pytest.raises(Unavailable, match=r"Lost a worker .* may have landed"):
            store.write(tenant, "", job)
        assert store.write(tenant, "", lambda writer: writer.query(insert)) == [(1,)]


def test_no_event_is_missed_when_a_tenant_moves_to_a_worker_with_lower_transaction_ids(citus, shared, tenant):
    spend_ids = "DO $$ BEGIN FOR n IN 1..{} LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$"
    with node(shared, tenant=tenant) as memory:
        expected = []
        for move in range(2):
            own = citus.place_of(shared, tenant)[1]
            ids = {port: citus.sql("SELECT txid_current()", port=port)[0][0] for port in citus.workers()}
            citus.sql(spend_ids.format(max(ids.values()) - ids[own] + 3000), port=own)
            memory.remember(f"read {move}", vector=vector(1))
            eventually(lambda move=move: f"read {move}" in told(memory))
            cursor = memory.events.cursor()
            memory.remember(f"unread {move}", vector=vector(2))
            citus.move(shared, tenant)
            assert citus.place_of(shared, tenant)[1] != own
            assert told(memory, cursor) == [f"unread {move}"]
            memory.remember(f"new {move}", vector=vector(3))
            expected += [f"read {move}", f"unread {move}", f"new {move}"]
            eventually(lambda expected=expected: told(memory) == expected)
            assert told(memory, cursor) == expected[-2:]


@pytest.mark.parametrize("held_by", ["write", "snapshot"])
def test_a_move_waits_for_a_transaction_that_has_only_read(citus, shared, tenant, held_by):
    """Its row locks and its snapshot would stay behind on the old worker."""
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND NOT granted"

    def job(reader):
        reader.query("SELECT id FROM spaces WHERE tenant = :tenant")
        move = pool.submit(citus.move, shared, tenant)
        eventually(lambda: move.done() or citus.sql(waiting))
        assert not move.done()
        return move

    with closing(Store(shared, StorageSettings())) as store, ThreadPoolExecutor(1) as pool:
        if held_by == "write":
            move = store.write(tenant, "", job)
        else:
            with store.snapshot(tenant) as reader:
                move = job(reader)
        move.result()


@contextmanager
def writers(url, tenants):
    stop = threading.Event()

    def write():
        with node(url) as memory:
            for n, name in enumerate(itertools.cycle(tenants)):
                memory.tenant(name).remember(f"note {n}", vector=vector(n))
                if stop.is_set():
                    return

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            yield
        finally:
            stop.set()
        writing.result()


def test_a_backup_under_writes_is_restored_to_a_cluster_and_to_a_plain_server(
    citus, empty, postgres, tmp_path
):
    file, role, tenants = (
        tmp_path / "backup",
        urlsplit(empty).username,
        ["acme", "globex", "initech", "hooli"],
    )
    with node(empty) as memory:
        for name in tenants:
            memory.tenant(name).person("asha").remember("Hers", vector=vector(1))
        cursor = memory.tenant("acme").events.cursor()
        with writers(empty, tenants):
            eventually(lambda: memory.tenant("hooli").stats().records > 2)
            back_up(empty, file, SETTINGS)
        receipt = memory.tenant("acme").person("asha").erase()
    citus.sql(f"DROP SCHEMA {role} CASCADE")
    citus.sql(f"CREATE SCHEMA {role} AUTHORIZATION {role}")
    plain = postgres.create_database(ordinary=True)
    with psycopg.connect(plain) as connection:
        connection.execute(f"CREATE SCHEMA {role}; ALTER ROLE current_user SET search_path = {role}")
    for url in (empty, plain):
        assert restore(file, url, SETTINGS, receipts=[receipt]).tenants == 4  # it checks every chain
        with node(url, tenant="acme") as memory:
            assert [texts(memory.tenant(name).person("asha").records()) for name in tenants[:2]] == [
                [],
                ["Hers"],
            ]
            memory.remember("Since", vector=vector(2))
            eventually(lambda memory=memory: told(memory, cursor)[-1] == "Since")
    assert spread(empty) == evenly(6)
    with psycopg.connect(plain) as connection:  # row-level security is back
        assert connection.execute("SELECT count(*) FROM records").fetchone() == (0,)


def test_a_backup_during_which_a_shard_moved_is_refused(citus, shared, tenant, tmp_path, monkeypatch):
    """The new worker's snapshot may be from before the shard arrived."""
    run = archives._run
    monkeypatch.setattr(archives, "_run", lambda *arguments: citus.move(shared, tenant) or run(*arguments))
    with pytest.raises(Unavailable, match="moved a shard"):
        back_up(shared, tmp_path / "backup", SETTINGS)
    assert not (tmp_path / "backup").exists()


def test_scrub_removes_erased_bytes_from_the_files_of_every_worker(citus, empty):
    """It reads the servers' files, so they must be on this machine."""
    ((database, number, owner),) = citus.sql(
        "SELECT datname, oid, datdba::regrole::text FROM pg_database WHERE datname = current_database()"
    )
    impatient = load_settings(OWN_VECTORS | {"storage": {"lock_timeout": 2}})

    def holders_of(word):
        folders = []
        for port in (None, *citus.workers()):
            citus.sql("CHECKPOINT", port=port)
            folders.append(f"{citus.sql('SHOW data_directory', port=port)[0][0]}/base/{number}")
        return subprocess.run(["grep", "-rlaF", word, *folders], capture_output=True).stdout.split()

    with node(empty) as memory:
        for name in ("zorblax", "quibble"):
            person = memory.person(email=f"{name}@example.com")
            person.remember_many([{"content": f"I like {name} {n}"} for n in range(30)])
        for n in range(5):
            memory.person(email="zorblax@example.com").working.add("call", f"zorblax {n}")
        citus.move(empty, "default")  # which leaves the old shard behind for a while
        with psycopg.connect(empty, autocommit=True) as connection:
            connection.execute("ANALYZE records, working")
        with psycopg.connect(citus.url, port=citus.place_of(empty, "default")[1]) as reader:
            reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            reader.execute("SELECT 1")
            memory.person(email="zorblax@example.com").erase()
            with pytest.raises(Unavailable, match=f"process id {reader.info.backend_pid}"):
                scrub_store(empty, impatient)
        assert holders_of("zorblax")
        with pytest.raises(Forbidden, match="owner"):
            scrub_store(empty, SETTINGS)
        citus.sql(f"ALTER DATABASE {database} OWNER TO {urlsplit(empty).username}")
        try:
            assert scrub_store(empty, SETTINGS).completed == 1
        finally:
            citus.sql(f"ALTER DATABASE {database} OWNER TO {owner}")
        assert (holders_of("zorblax"), [each.status for each in memory.admin.receipts()]) == (
            [],
            ["scrubbed"],
        )
        assert holders_of("quibble")
        memory.check()
