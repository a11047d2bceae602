"""A Citus cluster grows, and loses a worker, while tenants write, recall and follow their events."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlsplit

import pytest
from support import OWN_VECTORS, texts, vector
from support.citus import setting
from support.servers import eventually

from muninn import Memory, Unavailable

pytestmark = pytest.mark.faults
until = partial(eventually, seconds=300)


class Tenant:
    """Two writers on two nodes, who send a failed write again, and a subscriber."""

    def __init__(self, name, nodes, stop):
        self.name, self._stop = name, stop
        self.nodes = [node.tenant(name) for node in nodes]
        self.acknowledged, self.events, self.errors = [], [], []
        self._cursor = None

    def write(self, side):
        writing, reading = (self.nodes[each].person(f"user-{side}") for each in (side, 1 - side))
        for n in itertools.takewhile(lambda _: not self._stop.wait(0.1), itertools.count()):
            text = f"note {side} {n}"
            self._until_served(writing.remember, text, vector=vector(n), idempotency_key=text)
            self.acknowledged.append(text)
            assert text in texts(self._until_served(reading.recall, text, vector=vector(n)))

    def follow(self):
        while not self._stop.wait(0.1):
            self.read_events()

    def read_events(self):
        page = self._until_served(self.nodes[0].events.read, self._cursor)
        self.events += [event.record.content for event in page.events]
        self._cursor = page.cursor
        return len(self.events)

    def _until_served(self, call, *arguments, **options):
        deadline = time.monotonic() + 300
        while True:
            try:
                return call(*arguments, **options)
            except Unavailable as error:
                self.errors.append(str(error))
                assert time.monotonic() < deadline
                time.sleep(0.2)


def go_on(tenants):
    """Returns once each of them has had more writes acknowledged."""
    before = [len(tenant.acknowledged) for tenant in tenants]
    until(
        lambda: all(len(each.acknowledged) > count + 4 for each, count in zip(tenants, before, strict=True))
    )


@contextmanager
def load(citus, url):
    """One tenant on each shard. Afterwards, each acknowledged write is there once, and was told of once, in order."""
    stop = threading.Event()
    with Memory(url, config=OWN_VECTORS) as first, Memory(url, config=OWN_VECTORS) as second:
        names = {citus.place_of(url, name := f"tenant {n}")[0]: name for n in range(40)}.values()
        tenants = [Tenant(name, (first, second), stop) for name in names]
        with ThreadPoolExecutor(3 * len(tenants)) as pool:
            running = [pool.submit(tenant.write, side) for tenant in tenants for side in (0, 1)]
            running += [pool.submit(tenant.follow) for tenant in tenants]
            try:
                go_on(tenants)
                yield tenants
                go_on(tenants)
            finally:
                stop.set()
                for each in running:
                    each.result()
        for tenant in tenants:
            until(lambda tenant=tenant: tenant.read_events() >= len(tenant.acknowledged))
            assert Counter(tenant.events) == Counter(tenant.acknowledged)
            for side in (0, 1):
                own = [text for text in tenant.acknowledged if text.startswith(f"note {side}")]
                assert [text for text in tenant.events if text.startswith(f"note {side}")] == own
                assert Counter(texts(tenant.nodes[0].person(f"user-{side}").records())) == Counter(own)
        first.check()
        print(f"{sum(len(tenant.acknowledged) for tenant in tenants)} writes by {len(tenants)} tenants")


@pytest.fixture
def store(citus):
    yield (url := citus.create_schema())
    citus.drop(url)


def test_a_worker_is_added_and_the_tenants_are_rebalanced(citus, store):
    host, port = setting("MUNINN_TEST_CITUS_SPARE").rsplit(":", 1)
    spare = [host, int(port)]
    table = f"{urlsplit(store).username}.tenants"
    try:
        with load(citus, store) as tenants:
            citus.sql("SELECT citus_add_node(%s, %s)", spare)
            citus.sql("SELECT rebalance_table_shards(%s, rebalance_strategy => 'by_shard_count')", [table])
            places = Counter(citus.place_of(store, tenant.name)[1] for tenant in tenants)
            assert places == dict.fromkeys(citus.workers(), 2)
        assert [error for tenant in tenants for error in tenant.errors] == []
    finally:
        citus.sql("SELECT citus_drain_node(%s, %s)", spare)
        citus.sql("CALL citus_cleanup_orphaned_resources()")
        citus.sql("SELECT citus_remove_node(%s, %s)", spare)


def test_each_worker_is_killed_and_restarted_while_the_others_tenants_are_served(citus, store):
    setting("MUNINN_TEST_CITUS_PG_CTL")
    with load(citus, store) as tenants:
        for port in citus.workers():
            hit = [tenant for tenant in tenants if citus.place_of(store, tenant.name)[1] == port]
            spared = [tenant for tenant in tenants if tenant not in hit]
            for tenant in tenants:
                tenant.errors.clear()
            with citus.killed(port):
                until(lambda hit=hit: all(tenant.errors for tenant in hit))
                go_on(spared)
                with Memory(store, config=OWN_VECTORS, tenant=spared[0].name) as started_meanwhile:
                    assert started_meanwhile.person("user-0").recall("note", vector=vector(1))
                assert list(spared[0].nodes[0].admin.audit(kind="read"))
            go_on(tenants)
            assert [error for tenant in spared for error in tenant.errors] == []


def test_a_tenant_links_retracts_and_erases_while_another_worker_is_down(citus, store):
    with Memory(store, config=OWN_VECTORS, background=False) as memory:
        key = memory.admin.create_key(role="reader")
        memory.tenant("first").remember("The first write records the model", vector=vector(1))
        own = citus.place_of(store, "default")[1]
        with citus.killed(next(port for port in citus.workers() if port != own)):
            person = memory.person("asha")
            saved = person.remember("I live in Pune", vector=vector(1), source="https://example.com")
            person.link(email="asha@example.com")
            assert memory.admin.retract(source="https://example.com").records
            assert person.get(saved.id).status == "retracted"
            assert person.erase().id in [receipt.id for receipt in memory.admin.receipts()]
            assert [each.id for each in memory.admin.keys(include_revoked=False)] == [key.id]
            assert memory.stats().records == 0
