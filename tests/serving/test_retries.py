"""A request whose reply is lost is sent again, and writes once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from support import OWN_VECTORS, contents, sql, texts
from support.lossy import LossyProxy

from muninn import Conflict, Memory, NotFound, Unavailable
from muninn.api import remote
from muninn.model.settings import StorageSettings
from muninn.operations import repeated_requests
from muninn.operations.declaration import OPERATIONS
from muninn.operations.writing import analysis
from muninn.store.database import EVERY_TENANT
from muninn.store.drivers import open_database
from muninn.store.migrate import table_names
from muninn.store.tables import replies


@pytest.fixture
def served(host, url, monkeypatch):
    """The addresses of two servers on one store, and a key for them."""
    monkeypatch.setattr(remote, "_FIRST_PAUSE", 0.001)
    config = OWN_VECTORS | {"audit": {"reads": False}}
    one, other = (host.client(Memory(url, config=config, background=False)) for _ in range(2))
    with one, other:
        yield one.address, other.address, one.key


@pytest.fixture
def proxy(served):
    with LossyProxy(served[0]) as proxy:
        yield proxy


@pytest.fixture
def client(proxy, served):
    with Memory(proxy.url, api_key=served[2]) as client:
        yield client


def test_no_operation_writes_twice(client, proxy, url, monkeypatch, request):
    """Each call loses its first reply. What the store holds by then must be all that it holds afterwards."""
    run, tried, database = client._transport.run, set(), open_database(url, StorageSettings())
    request.addfinalizer(database.close)
    tables = [
        table for table in table_names() if not table.startswith("audit")
    ]  # it has each read, and so each export

    def state():
        return [
            sorted(database.query(f"{EVERY_TENANT}SELECT * FROM {table}", {}), key=repr) for table in tables
        ]

    def lossy_run(operation, *arguments):
        if operation.role == "reader":
            return run(operation, *arguments)
        after_first = []
        proxy.plan.append(lambda: after_first.append(state()))
        result = run(operation, *arguments)
        assert [state()] == after_first, operation.name
        tried.add(operation.name)
        return result

    monkeypatch.setattr(client._transport, "run", lossy_run)
    saved = client.remember("I live in Berlin", source="https://example.com/a")
    assert not saved.replayed and saved.record.idempotency_key is None and saved.facts
    assert client.update(saved.id, "I live in Bonn", if_version=1).record.version == 2
    old, new, doomed, erased = client.remember_many([{"content": f"Note {n}"} for n in range(4)])
    client.supersede(old.id, new.id)
    assert client.forget(doomed.id).ids == (doomed.id,)
    client.admin.undo(client.admin.retract(source="https://example.com/a").id)
    client.admin.approve(client.remember("A rumour", trust="untrusted").id)
    client.admin.reject(client.remember("Another rumour", trust="untrusted").id)
    client.admin.release_hold(client.admin.place_hold("A case", record=new.id).id)
    client.admin.set_weights({"recency": 0.1})
    client.admin.configure(facts={"max_per_write": 5})
    client.admin.revoke_key(client.admin.create_key().secret)
    client.working.add("s", "A thought")
    assert len(client.working.promote("s")) == 1
    client.working.add("s", "Another thought")
    assert client.working.clear("s") == 1
    client.procedures.save("tea", ["Boil"])
    client.procedures.save("tea", ["Boil", "Pour"])
    assert client.procedures.record_outcome("tea", success=True).successes == 1
    assert client.procedures.revert("tea", 1).version == 3
    client.procedures.delete("tea")
    assert client.graph.upsert([{"name": "Ana"}]).written
    client.graph.alias("Ana", "Annie")
    client.graph.unalias("Annie")
    client.graph.delete(["Ana"])
    assert len(client.hooks.after_run([{"role": "user", "content": "I like tea"}])) == 1
    assert client._items.put([{"namespace": ["a"], "key": "k", "body": '{"password": "hunter2"}'}])
    client._transcripts.add("s", ['{"n": 1}', '{"n": 2}'])
    assert client._transcripts.pop("s").item.value == {"n": 2}
    assert client._transcripts.clear("s") == 1
    client._imports.records([{"record": {"content": "A row", "idempotency_key": "import:row"}}])
    client._imports.documents([{"source": "a.md", "modified": None, "sections": [{"content": "A note"}]}])
    client._imports.graph([{"name": "Bo", "type": "cat", "observations": ["Grey"]}], [])
    jo = client.person("jo")
    jo.ingest("sms", "Where is my parcel?")
    jo.receive("sms", "Has it left yet?")
    jo.describe(name="Jo")
    jo.link(cookie="c")
    jo.unlink(cookie="c")
    client.project("shop").remember("Tests run with make")
    client.project("shop").set_capture(False)
    client.project("shop").rename("store")
    assert client.tenant("copy").admin.import_(list(client.admin.export())).records
    assert jo.erase().deleted["records"] == 2
    client.admin.erase(erased.id)
    assert client.admin.purge().deleted["records"]
    untried = {name for name, each in OPERATIONS.items() if each.role == "writer"} - tried
    assert untried == {"flush", "imports.fingerprints", "items.renew", "people.confirm", "people.reject"}


def post(address, key, name, idempotency_key, **members):
    headers = {"X-Api-Key": key, "Idempotency-Key": idempotency_key}
    with httpx2.Client(trust_env=False) as http:
        return http.post(f"{address}/api/v1/{name}", content=json.dumps(members), headers=headers, timeout=60)


def test_attempts_that_race_on_two_servers_write_once(served, client):
    *addresses, key = served

    def race(name, idempotency_key, **members):
        with ThreadPoolExecutor(4) as pool:
            sent = pool.map(
                lambda address: post(address, key, name, idempotency_key, **members), addresses * 2
            )
            (reply,) = {response.content for response in sent}
        return json.loads(reply)

    for number in range(3):
        saved = race("call/remember", f"write {number}", content="A note")
        assert texts(client.records()) == ["A note"]
        assert race("call/forget", f"forget {number}", id=saved["id"])["ids"] == [saved["id"]]


def test_a_key_names_one_request_for_a_quarter_of_an_hour(served, client, url, wait):
    address, _, key = served
    first = post(address, key, "memory/write", "k", content="One")
    assert post(address, key, "memory/write", "k", content="One").content == first.content
    assert post(address, key, "memory/write", "k", content="Two").status_code == 409
    assert (
        post(address, client.admin.create_key().secret, "memory/write", "k", content="Two").status_code == 200
    )
    assert client.flush()["replies"] == 0
    wait(minutes=16)
    assert client.flush()["replies"] == 3 and sql(url, "SELECT * FROM replies") == []
    assert texts(client.records()) == ["One", "Two"]


def test_a_kept_reply_is_no_copy_of_what_was_erased(client, proxy, served, url):
    with Memory(served[1], api_key=served[2]) as other:
        proxy.plan.append(other.person("jo").erase)
        with pytest.raises(Conflict, match="withheld"):
            client.person("jo").remember("Zanzibar")
    assert sql(url, "SELECT * FROM replies") and b"Zanzibar" not in contents(url)
    assert list(client.person("jo").records()) == []


def test_a_receipt_reaches_a_retry_whoever_was_erased_since(client, proxy, served):
    client.person("jo").remember("Zanzibar"), client.person("al").remember("Pemba")
    with Memory(served[1], api_key=served[2]) as other:
        proxy.plan.append(other.person("al").erase)
        receipt = client.person("jo").erase()
    assert receipt.id == next(client.admin.receipts()).id and list(client.people.list()) == []


def test_an_attempt_that_was_cut_short_is_not_repeated(client, proxy, monkeypatch):
    client.procedures.save("tea", ["Boil"])
    monkeypatch.setattr(replies, "replace", lambda *_: None)  # as if the server died before it kept the reply
    proxy.plan.append("lose")
    with pytest.raises(Unavailable, match="cut short"):
        client.procedures.record_outcome("tea", success=True)
    assert client.procedures.get("tea").successes == 1


def test_a_reply_that_is_too_large_is_not_kept(client, proxy, monkeypatch):
    monkeypatch.setattr(repeated_requests, "_LARGEST_KEPT", 100)
    client.remember("One")
    proxy.plan.append("lose")
    with pytest.raises(Conflict, match="too large"):
        client.remember("Two")
    assert texts(client.records()) == ["One", "Two"]


def test_a_slow_request_is_waited_for(served, monkeypatch):
    embedded, embed = [], analysis._embed
    monkeypatch.setattr(analysis, "_embed", lambda *given: embedded.append(time.sleep(0.3)) or embed(*given))
    with Memory(served[0], api_key=served[2], config={"client": {"timeout": 0.2, "retries": 10}}) as client:
        assert client.remember("A note").record.content == "A note" and len(embedded) == 1


def test_only_what_may_pass_is_tried_again(client, proxy):
    proxy.plan += [(502, {}, b"<html>"), "lose", (429, {}, b""), "lose"]
    client.remember("A note")
    assert (
        len(proxy.requests) == 5 and len({headers["idempotency-key"] for _, headers in proxy.requests}) == 1
    )
    with pytest.raises(NotFound):
        client.forget("missing")
    assert len(proxy.requests) == 6
    proxy.plan += ["lose"] * 5
    with pytest.raises(Unavailable, match="at most once"):
        client.remember("Another")
    assert texts(client.records()) == ["A note", "Another"]
