"""What a fleet needs of the PostgreSQL driver."""

import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from support import OWN_VECTORS, notes, sql, texts, vector
from support.pgbouncer import pgbouncer
from support.postgres import find_binaries, postgres_server
from support.relay import Relay

from muninn import InvalidInput, Memory, Unavailable
from muninn.model.errors import Damaged
from muninn.model.settings import StorageSettings
from muninn.store.drivers import postgres as driver
from muninn.store.drivers.pipeline import Pipeline
from muninn.store.migrate import MIGRATIONS
from muninn.store.store import Store
from muninn.store.tables import extractions


def node(url, **storage):
    return Memory(url, config={**OWN_VECTORS, "storage": storage}, background=False)


@pytest.fixture(scope="module")
def shared(postgres):
    return postgres.create_database(ordinary=True)


@pytest.fixture
def tenant(request):
    return request.node.name[:40]


def test_a_recall_takes_two_round_trips_and_a_write_four(shared, tenant, monkeypatch):
    with node(shared) as memory:
        memory = memory.tenant(tenant)
        memory.remember_many(notes(20))
        memory.recall("topic", vector=vector(1))
        trips, run = [], Pipeline.run
        monkeypatch.setattr(Pipeline, "run", lambda *arguments: trips.append(1) or run(*arguments))
        assert len(memory.recall("topic", vector=vector(2))) == 10
        assert len(trips) == 2
        memory.remember("One more note", vector=vector(3))
        assert len(trips) == 2 + 4


def test_an_ordinary_role_learns_how_much_the_server_has_logged(postgres, shared, tenant):
    with node(shared) as memory:
        wal_bytes = memory._transport.runtime.store.database.wal_bytes
        postgres.sql("CHECKPOINT")
        before = wal_bytes()
        memory.tenant(tenant).remember("Logged")
        assert 0 < before < wal_bytes()


def test_corruption_that_the_server_meets_is_damage(shared):
    with pytest.raises(Damaged, match="invalid page"):
        sql(shared, "DO $$ BEGIN RAISE data_corrupted USING MESSAGE = 'invalid page'; END $$")


def test_a_failure_among_queued_statements_undoes_the_write_and_spares_the_connection(shared, tenant):
    insert = "INSERT INTO settings (tenant, name, value) VALUES (:tenant, :name, '1')"

    def add(*names):
        store.write(tenant, "", lambda writer: [writer.query(insert, name=name) for name in names])

    with closing(Store(shared, StorageSettings(pool_size=1))) as store:
        for names in (["a", "a"], [*map(str, range(2000)), "0"]):
            with pytest.raises(psycopg.errors.UniqueViolation):
                add(*names)
        add("b")
        assert store.reader(tenant).query("SELECT name FROM settings WHERE tenant = :tenant") == [("b",)]


def test_a_batch_larger_than_the_sockets_buffers_gets_through(shared, tenant):
    insert = "INSERT INTO profiles (tenant, space, revision, body) VALUES (:tenant, :space, 0, :body)"
    rows = [{"space": n, "body": bytes([n]) * 2**20} for n in range(16)]
    with closing(Store(shared, StorageSettings())) as store:
        store.write(tenant, "", lambda writer: writer.run_many(insert, rows))
        found = store.reader(tenant).query("SELECT body FROM profiles WHERE tenant = :tenant ORDER BY space")
        assert found == [(row["body"],) for row in rows]


def test_connections_that_died_while_idle_are_replaced_unseen(shared, tenant):
    others = "FROM pg_stat_activity WHERE usename = current_user AND pid <> pg_backend_pid()"
    with node(shared) as memory:
        memory = memory.tenant(tenant)
        for call in (lambda: memory.remember("Hello", vector=vector(1)), lambda: list(memory.records())):
            assert sql(shared, f"SELECT pg_terminate_backend(pid) {others}")
            while sql(shared, f"SELECT 1 {others}"):
                pass
            assert call()
        assert texts(memory.records()) == ["Hello"]


@pytest.mark.faults
def test_a_silent_connection_is_given_up_and_the_next_call_works(postgres, shared, tenant, monkeypatch):
    monkeypatch.setattr(driver, "_GRACE", 0)
    node(shared).close()
    with (
        Relay(postgres.port) as relay,
        closing(
            Store(shared.replace(f":{postgres.port}/", f":{relay.port}/"), StorageSettings(lock_timeout=1))
        ) as store,
    ):
        with store.snapshot(tenant) as first, store.snapshot(tenant) as second:  # two connections to lose
            assert first.query("SELECT 1") == second.query("SELECT 1")
        relay.fall_silent()
        with pytest.raises(Unavailable, match="no answer for 1 s"):
            store.reader(tenant).query("SELECT 1")

        def job(writer):
            writer.query("INSERT INTO settings (tenant, name, value) VALUES (:tenant, 'a', '1')")
            relay.fall_silent(only_answers=True)

        with pytest.raises(Unavailable, match="may have landed"):
            store.write(tenant, "", job)
        assert store.reader(tenant).query("SELECT name FROM settings WHERE tenant = :tenant") == [("a",)]


@pytest.mark.faults
def test_a_node_that_hangs_inside_a_write_loses_its_locks_and_its_write(shared, tenant, monkeypatch):
    insert = "INSERT INTO settings (tenant, name, value) VALUES (:tenant, 'a', :value) RETURNING 1"

    def hang(writer):
        writer.query(insert, value="hung")
        other.write(tenant, "", lambda second: second.query(insert, value="other"))  # it waits for the row

    with closing(Store(shared, StorageSettings())) as other:
        monkeypatch.setattr(driver, "_GRACE", 0)
        monkeypatch.setattr(driver, "_LEAST_IDLE", 0)
        with closing(Store(shared, StorageSettings(lock_timeout=1))) as hung, pytest.raises(Unavailable):
            hung.write(tenant, "", hang)
        assert other.reader(tenant).query("SELECT value FROM settings WHERE tenant = :tenant") == [("other",)]


def test_a_full_pool_is_explained(shared, tenant):
    with closing(Store(shared, StorageSettings(pool_size=1, lock_timeout=0.1))) as store:
        with store.snapshot(tenant), pytest.raises(Unavailable, match=r"storage\.pool_size"):
            store.reader(tenant).query("SELECT 1")
        assert store.reader(tenant).query("SELECT 1") == [(1,)]


def test_a_job_that_one_node_is_claiming_is_passed_over_by_another(shared, tenant):
    jobs = [{"space": space, "seq": 1, "shares": 0, "now": space} for space in (1, 2)]

    def claim(writer):
        return [job.space for job in extractions.lock_next(writer, extractions.Window(9, 9, 9), 5)]

    with closing(Store(shared, StorageSettings(lock_timeout=2))) as store:
        store.write(tenant, "", lambda writer: writer.run_many(extractions.QUEUE, jobs))
        assert store.write(tenant, "", lambda first: (claim(first), store.write(tenant, "", claim))) == (
            [1],
            [2],
        )


def test_nodes_start_and_work_together_behind_pgbouncer(postgres):
    """Four nodes share two of the server's sessions, so anything left in one would reach another tenant."""
    url, start = postgres.create_database(ordinary=True), threading.Barrier(4)

    def work(name):
        start.wait()
        with node(through(url)) as memory:
            own = memory.tenant(name)
            for n in range(8):
                own.remember(f"{name} {n}", vector=vector(n))
                assert texts(own.recall(name, vector=vector(n))).count(f"{name} {n}") == 1
            own.check()
            return sorted(texts(own.records()))

    names = ["ann", "bob", "cy", "dee"]
    with pgbouncer(postgres, pool_size=2) as through, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, names)) == [[f"{name} {n}" for n in range(8)] for name in names]
        with psycopg.connect(through(url), autocommit=True, prepare_threshold=None) as connection:
            for _ in range(2):
                left = connection.execute(
                    "SELECT (SELECT count(*) FROM records), (SELECT count(*) FROM pg_prepared_statements), "
                    "(SELECT count(*) FROM pg_settings WHERE source = 'session' AND name ~ 'timeout|enable_|jit')"
                )
                assert left.fetchone() == (0, 0, 0)
    assert sql(url, "SELECT format FROM muninn") == [(len(MIGRATIONS),)]


@pytest.mark.faults
def test_an_event_cursor_outlives_a_move_to_a_server_with_lower_transaction_ids(postgres):
    def told(memory, cursor):
        return [event.record.content for event in memory.events.read(cursor).events]

    old = postgres.create_database()
    postgres.sql("DO $$ BEGIN FOR n IN 1..5000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$")
    with node(old) as memory:
        memory.remember("read before", vector=vector(1))
        cursor = memory.events.cursor()
        memory.remember("unread", vector=vector(2))
        dump = subprocess.run([find_binaries() / "pg_dump", old], capture_output=True, check=True).stdout
        memory.remember("lost with the old server", vector=vector(3))
        beyond = memory.events.cursor()
    with postgres_server() as other:
        new = other.create_database()
        restore = [find_binaries() / "psql", "-X", "-v", "ON_ERROR_STOP=1", new]
        subprocess.run(restore, input=dump, capture_output=True, check=True)
        current = "SELECT pg_current_xact_id()::text::bigint"
        assert other.sql(current)[0][0] < postgres.sql(current)[0][0] - 4000
        with node(new) as memory:
            assert told(memory, cursor) == ["unread"]
            memory.remember("new", vector=vector(4))
            assert told(memory, cursor) == ["unread", "new"]
            assert told(memory, beyond) == ["new"]
            assert told(memory, None) == ["read before", "unread", "new"]


def test_a_list_is_looked_up_by_item_however_small_the_planner_takes_the_space_to_be(postgres):
    """The table has no statistics yet, so the planner expects one row, as it does among many small spaces."""
    url = postgres.create_database(ordinary=True)
    with node(url) as memory:
        sql(url, "ALTER TABLE records SET (autovacuum_enabled = off)")
        memory.remember_many(notes(1500))
    ((space,),) = sql(url, "SELECT id FROM spaces")
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'records'"
    these = "FROM records WHERE tenant = :tenant AND space = :space AND seq IN :seqs"

    def job(writer):
        ((before,),) = writer.query(read)
        for seqs, expected in (([9, 250, 9, 4, 9999], [(4,), (9,), (250,)]), ([], [])):
            assert writer.query(f"SELECT seq {these}", space=space, seqs=seqs) == expected
            writer.query(f"DELETE {these}", space=space, seqs=seqs)
            assert writer.query(f"SELECT seq {these}", space=space, seqs=seqs) == []
        assert writer.query(read)[0][0] - before < 20
        assert writer.query(f"SELECT count(*) {these}", space=space, seqs=[1, 2, 4]) == [(2,)]
        writer.query(f"DELETE {these}", space=space, seqs=range(3, 2000))
        return writer.query("SELECT seq FROM records WHERE tenant = :tenant ORDER BY seq")

    with closing(Store(url, StorageSettings())) as store:
        assert store.write("default", "", job) == [(1,), (2,)]


def test_the_longest_names_fit_an_entry_of_an_index(shared):
    generator = random.Random(0)
    name = "".join(chr(generator.randrange(0x20000, 0x2A6D0)) for _ in range(512))  # it does not compress
    with node(shared) as memory:
        longest = memory.tenant(name[:128]).agent(name[::-1])
        saved = longest.remember("I live in Pune", vector=vector(1), key=name, session=name)
        longest.working.add(name, "A note", key=name)
        assert (longest.get(saved.id).agent, texts(longest.working.entries(name))) == (name[::-1], ["A note"])
        with pytest.raises(InvalidInput, match="tenant has 2,048 bytes"):
            memory.tenant(name).agent(name[::-1]).remember("I live in Pune", vector=vector(1))


def test_a_nul_in_an_argument_is_bad_input(shared):
    with closing(driver.Postgres(shared, StorageSettings())) as database:
        with pytest.raises(InvalidInput, match="NUL"):
            database.query("SELECT :cursor", {"cursor": "a\0b"})
        assert database.query("SELECT :cursor", {"cursor": "a"}) == [("a",)]
