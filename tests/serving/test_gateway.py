"""The gateway with no surface in front, on both databases."""

import asyncio
import itertools
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from support import OWN_VECTORS, contents, notes, sql

from muninn import Conflict, Forbidden, RateLimited, Unauthenticated
from muninn.model.access import ROLE_RANK
from muninn.model.records import TRUST_RANK
from muninn.operations.oversight.keys import first_operator_key
from muninn.serving.errors import TimedOut
from muninn.serving.gateway import Credentials, Gateway


class Door:
    """A gateway, without `await`."""

    def __init__(self, memory, runner):
        self.memory, self.wait = memory, runner.run
        self.gateway = Gateway(memory, memory._transport.runtime.settings)

    def key(self, tenant="acme", **options):
        return self.memory.tenant(tenant).admin.create_key(**options)

    def __call__(self, key, job=lambda memory: memory._caller, **names):
        return self.wait(self.gateway.run(Credentials(getattr(key, "secret", key), **names), job))


@pytest.fixture
def open_door(open_memory):
    doors = []

    def open_door(**server):
        doors.append(Door(open_memory(config=OWN_VECTORS | {"server": server}), runner))
        return doors[-1]

    with asyncio.Runner() as runner:
        yield open_door
    for door in doors:
        door.gateway.close()


@pytest.fixture
def door(open_door):
    return open_door()


def test_only_an_admin_is_told_why_a_record_is_held(door):
    acme = door.memory.tenant("acme")
    (saved,) = acme.remember_many(notes(1))
    acme.admin.place_hold("Fraud inquiry", record=saved.id)
    for role in ("writer", "admin"):
        with pytest.raises(Conflict, match="legal hold") as refused:
            door(door.key(role=role), lambda memory: memory.forget(saved.id))
        assert ("Fraud" in str(refused.value)) == (role == "admin")


def test_only_a_whole_live_key_gets_in_and_the_store_does_not_hold_it(door, url):
    key = door.key()
    altered = key.secret[:-1] + ("0" if key.secret[-1] != "0" else "1")
    for wrong in (None, "", key.id, key.secret[:-1], altered, key.secret + "\n", "ключ\ud800"):
        with pytest.raises(Unauthenticated):
            door(wrong)
    assert door(key).key == key.id
    assert key.id.encode() in contents(url) and key.secret[-48:].encode() not in contents(url)


@pytest.mark.parametrize("end", [lambda admin, key: admin.revoke_key(key.id), lambda admin, _: admin.purge()])
def test_a_revocation_or_a_purge_holds_at_once_in_every_process(open_door, end):
    one, other = open_door(), open_door()
    key = one.key()
    assert one(key) == other(key)
    end(one.memory.tenant("acme").admin, key)
    one.memory.tenant("acme").remember("A new tenant of the same name")
    for door in (one, other, one):
        with pytest.raises(Unauthenticated):
            door(key)


def test_identity_comes_from_the_key(door):
    bound, free, operator = door.key(agent="scout"), door.key(), door.key(role="operator")

    def who(key, **names):
        return door(key, lambda memory: (memory._caller.tenant, memory._caller.agent), **names)

    assert (
        who(bound)
        == who(bound, tenant="acme", agent="scout")
        == who(free, agent="scout")
        == ("acme", "scout")
    )
    assert (who(free), who(operator)) == (("acme", "default"), ("default", "default"))
    assert who(operator, tenant="other", agent="x") == ("other", "x")
    for key, names in ((bound, {"agent": "buyer"}), (bound, {"tenant": "other"}), (free, {"tenant": "ACME"})):
        with pytest.raises(Forbidden, match="names another"):
            who(key, **names)


def test_no_handle_leads_past_its_key(door):
    reader, bound = door.key(role="reader"), door.key(agent="scout", ceiling="untrusted")
    door.memory.tenant("other").remember("Theirs")

    def promoted(memory, **changes):
        return memory._like(memory, replace(memory._caller, **changes))

    for key, job in [
        (reader, lambda memory: memory.agent("x").remember("No")),
        (reader, lambda memory: memory.tenant("acme").remember("No")),
        (reader, lambda memory: memory.agent("x").person("jo").agent("y").remember("No")),
        (reader, lambda memory: memory.agent("x").admin.keys()),
        (reader, lambda memory: promoted(memory, role="writer").remember("No")),
        (bound, lambda memory: promoted(memory, ceiling="standard").remember("No")),
        (bound, lambda memory: memory.person("jo").erase()),
        (bound, lambda memory: memory.tenant("other").recall("Theirs")),
        (bound, lambda memory: memory.tenant("other").person("jo")),
        (bound, lambda memory: memory.person("jo").agent("buyer").recall("No")),
    ]:
        with pytest.raises(Forbidden):
            door(key, job)
    assert door(bound, lambda memory: memory.person("jo").remember("Hearsay")).record.trust == "untrusted"
    assert list(door.memory.tenant("other").admin.audit(kind="refusal")) == []


def test_no_key_makes_or_revokes_a_stronger_one(door):
    grants = [
        {"role": role, "ceiling": ceiling, "agent": agent}
        for role, ceiling, agent in itertools.product(
            ("writer", "admin", "operator"), ("standard", "verified"), (None, "a", "b")
        )
        if (role, ceiling) != ("writer", "verified")
    ]

    def allowed(key, job):
        try:
            return bool(door(key, job, tenant="acme"))
        except (Forbidden, LookupError):
            return False

    for own in (grants[place] for place in (0, 3, 7, 6, 9, 12)):
        key = door.key(**own)
        for asked in grants:
            expected = (
                ROLE_RANK[own["role"]] >= max(ROLE_RANK["admin"], ROLE_RANK[asked["role"]])
                and TRUST_RANK[own["ceiling"]] >= TRUST_RANK[asked["ceiling"]]
                and own["agent"] in (None, asked["agent"])
            )
            target = door.key(**asked).id
            made = allowed(key, lambda memory, asked=asked: memory.admin.create_key(**asked))
            revoked = allowed(key, lambda memory, target=target: memory.admin.revoke_key(target))
            assert made == revoked == expected, (own, asked)


def test_a_key_inherits_its_makers_ceiling_and_an_admin_sees_no_operator(door):
    door.key(role="operator")
    maker = door.key(role="admin", ceiling="untrusted")
    made = door(maker, lambda memory: memory.admin.create_key(role="admin"))
    assert (made.ceiling, made.created_by) == ("untrusted", maker.id)
    assert [key.id for key in door(maker, lambda memory: memory.admin.keys())] == [maker.id, made.id]


def test_a_key_that_is_purged_in_mid_request_leaves_no_heir(door):
    def job(memory):
        door.memory.tenant("acme").admin.purge()
        return memory.admin.create_key(role="admin")

    with pytest.raises(Unauthenticated):
        door(door.key(role="admin"), job)
    assert door.memory.tenant("acme").admin.keys() == []


def test_the_audit_names_the_key_of_every_kind_of_entry(door):
    key = door.key(role="admin")

    def job(memory):
        memory.get(memory.remember("A note").id)
        memory.admin.keys()
        memory.admin.erase(memory.remember("Another").id)
        memory.tenant("other").stats()

    with pytest.raises(Forbidden):
        door(key, job)
    creation, *entries = door.memory.tenant("acme").admin.audit()
    assert "key" not in creation.detail
    assert {entry.kind for entry in entries} == {"change", "read", "admin", "erasure", "refusal"}
    assert {entry.detail["key"] for entry in entries} == {entry.key for entry in entries} == {key.id}
    assert list(door.memory.tenant("acme").admin.audit(key=key.id)) == entries
    door.memory.check()


def test_receipts_rollbacks_and_holds_name_the_key_whichever_agent_it_chose(door, open_memory, new_url):
    key, admin = door.key(role="admin"), door.memory.tenant("acme").admin

    def job(memory):
        memory.admin.retract(memory.remember("A mistake").id)
        receipt = memory.admin.erase(memory.remember("A secret").id)
        memory.admin.place_hold(record=memory.remember("Evidence").id, reason="Case 7")
        return receipt

    receipt = door(key, job, agent="someone-else")
    assert (receipt.actor, receipt.key) == ("someone-else", key.id)
    assert admin.verify_receipt(receipt.model_dump(mode="json"))
    for forged in ("another", None):
        assert not admin.verify_receipt(receipt.model_copy(update={"key": forged}))
    assert "key" not in admin.erase(door.memory.tenant("acme").remember("Direct").id).model_dump()
    elsewhere = open_memory(new_url(), config=OWN_VECTORS).admin
    elsewhere.import_(list(admin.export()))
    for each in (admin, elsewhere):
        assert [found.key for found in (*each.retractions(), *each.holds())] == [key.id, key.id]


def test_of_servers_that_start_together_one_gets_the_operator_key(open_door):
    doors = [open_door() for _ in range(3)]
    stores = [door.memory._transport.runtime.store for door in doors]
    with ThreadPoolExecutor(3) as threads:
        (secret,) = filter(None, threads.map(first_operator_key, stores))
    assert doors[0](secret).role == "operator"
    doors[0].memory.admin.revoke_key(secret)
    assert first_operator_key(stores[0]) is None


def test_rates_are_limited_for_each_key_and_each_tenant(open_door):
    door = open_door(key_rate=0.02, tenant_rate=0.03, burst=100)
    first, second = door.key(), door.key()
    for key in (first, first):
        door(key)
    with pytest.raises(RateLimited, match="This key") as refused:
        door(first)
    assert 0 < refused.value.retry_after <= 50
    door(second)
    with pytest.raises(RateLimited, match="This tenant"):
        door(second)
    assert door(door.key("other")) and door(door.key(role="operator"), tenant="acme")


def test_a_slow_job_times_out_and_blocks_nothing(open_door):
    door, release = open_door(request_timeout=0.3), threading.Event()
    with pytest.raises(TimedOut, match="may still finish"):
        door(door.key(), lambda _: release.wait())
    assert door.wait(door.gateway.health()).ready and door.gateway.pool.running == 1
    release.set()


def test_readiness_follows_the_store(door, url):
    assert door.wait(door.gateway.health()).ready
    sql(url, "UPDATE muninn SET format = format + 1")
    assert door.wait(door.gateway.health()).status == "unavailable" and door.gateway.liveness().ready
    assert b"muninn_store_up 0.0" in door.wait(door.gateway.metrics())[0]
    sql(url, "UPDATE muninn SET format = format - 1")
    assert door.wait(door.gateway.health()).ready
    door.gateway.draining.set()
    assert door.wait(door.gateway.health()).status == "draining"


def test_a_store_that_cannot_keep_a_write_is_not_ready(door, open_door, url):
    if "://" in url:
        sql(
            url,
            f"ALTER DATABASE {sql(url, 'SELECT current_database()')[0][0]} SET default_transaction_read_only = on",
        )
        door = open_door()  # the setting holds for new connections
    else:
        Path(url).unlink()
    assert door.wait(door.gateway.health()).status == "unavailable"


def test_a_crash_is_logged_by_its_place_and_not_its_words(door, caplog):
    with caplog.at_level(logging.ERROR), pytest.raises(ValueError, match="my secret"):
        door(door.key(), lambda _: int("my secret"), request_id="r-1")
    (record,) = caplog.records
    assert record.fields["request_id"] == "r-1" and "test_gateway.py" in record.fields["cause"]
    assert "secret" not in str(record.fields)


def test_the_polls_of_a_stream_use_up_no_request(open_door):
    door = open_door(key_rate=0.01, tenant_rate=0.01, burst=100)
    credentials = Credentials(door.key().secret)
    door.wait(door.gateway.run(credentials, repr, poll=True))
    with pytest.raises(RateLimited):
        door.wait(door.gateway.run(credentials, repr, poll=True))
    assert door(credentials.key).tenant == "acme"
