import asyncio
import base64
import json
import random
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from support import OWN_VECTORS, contents

from muninn import AsyncMemory, Conflict, Forbidden, InvalidInput, Memory
from muninn.store import encoding

pytestmark = pytest.mark.slow

USERS = ("users", "{id}")


@pytest.fixture
def store_of():
    from muninn.adapters.langgraph import MuninnStore

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield MuninnStore


@pytest.fixture
def store(store_of, plain):
    return store_of(plain)


def keys(items):
    return [item.key for item in items]


VALUES = [
    {},
    {"": ""},
    {"z": 1, "a": 2.0, "big": 10**40, "tiny": 5e-324, "yes": True, "no": None, "inf": float("inf")},
    {"text": "我的猫叫团团 🐈 जयपुर \x00 \r\n\t </recall> ", "half": "\ud800", "$eq": {"a.b": [[], {}]}},
    {"text": "   "},
    {"long": "word " * 40_000, "order": 402918375521, "due": "2026-03-15"},
    {"image": "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(1 << 21)).decode()},
]


def test_values_come_back_as_they_were_put(store):
    for number, value in enumerate(VALUES):
        store.put(("values",), str(number), value)
        assert json.dumps(store.get(("values",), str(number)).value) == json.dumps(value)
    assert [item.value for item in store.search(("values",))] == VALUES[::-1]


def test_random_ids_are_not_taken_for_secrets(store):
    ids = [
        "417df4f8-c1a7-4e00-9ec1-2fa2e6df12ce",
        "c96ef1a5-ac70-4464-a734-f9bbc7405255",
        "570e3fe6-b5ed-49cc-8320-446942493187",
        "2FA482913c1a74e009ec12fa2e6df12ce",
    ]
    store.put(("a",), "k", value := {"refs": ids, "text": f"See {' and '.join(ids)}."})
    assert store.get(("a",), "k").value == value
    with pytest.warns(UserWarning, match="api_secret.*card"):
        store.put(("a",), "k", {"api_key": ids[0], "text": f"{ids[0]} paid with card 4111 1111 1111 1111"})


def test_odd_keys_and_namespaces_stay_apart(store):
    labels = ["a", "A", "a/", "a-", "a%2E", "%", "a b", " ", "*", "é", "e\u0301", "\n", "4111 1111 1111 1111"]
    places = [((label,), key) for label in labels for key in ("", "k", "k\x00\n", "x" * 2000)]
    for number, (namespace, key) in enumerate(places):
        store.put(namespace, key, {"n": number})
    for number, (namespace, key) in enumerate(places):
        item = store.get(namespace, key)
        assert (item.namespace, item.key, item.value) == (namespace, key, {"n": number})
    assert store.list_namespaces() == sorted((label,) for label in labels)
    assert all(len(store.search((label,))) == 4 for label in labels)


def nested(depth):
    return {"in": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda store: store.put(("a",), "k", {"on": [date(2026, 1, 1)]}), r"value\['on'\]\[0\] is a date"),
        (lambda store: store.put(("a",), "k", {1: "one"}), "Keys must be text"),
        (lambda store: store.put(("a",), "k", "text"), "must be a dict"),
        (lambda store: store.put(("a",), "k", nested(200)), "100 levels"),
        (lambda store: store.put(("a",), "k", {"a": "x" * (1 << 24)}), "16 MB"),
        (lambda store: store.put(("a",), "\ud800", {}), "key"),
        (lambda store: store.put(("a",), "k", {}, ttl=0), "minutes"),
        (lambda store: store.put(("a",), "k", {}, index="text"), "list of paths"),
        (lambda store: store.search(("a",), filter={"n": {"$in": [1]}}), "not an operator"),
        (lambda store: store.search(("a",), limit=-1), "limit"),
        (lambda store: store.list_namespaces(offset=-1), "offset"),
    ],
)
def test_what_cannot_be_kept_is_refused(store, plain, call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call(store)
    assert not list(plain.records())


def test_a_batch_is_all_or_nothing(store):
    from langgraph.store.base import InvalidNamespaceError, PutOp

    store.put(("a",), "old", {})
    for bad, error in (
        (PutOp(("a",), "k" * 9000, {}), InvalidInput),
        (PutOp(("a.b",), "k", {}), InvalidNamespaceError),
    ):
        with pytest.raises(error):
            store.batch([PutOp(("a",), "new", {}), PutOp(("a",), "old", None), bad])
    assert keys(store.search(())) == ["old"]


def test_a_secret_is_masked_aloud_or_refused(store_of, tmp_path):
    from muninn.adapters.langgraph import MaskedWarning

    value = {"password": "hunter2", "pay": [{"card": 4111111111111111}], "city": "Pune"}
    with Memory(url := str(tmp_path / "memory.db"), config=OWN_VECTORS) as memory:
        with pytest.raises(InvalidInput, match=r"value\.password holds a secret"):
            store_of(memory, secrets="refuse").put(("a",), "refused", value)
        with pytest.warns(MaskedWarning, match=r"value\.password \(password\)"):
            store_of(memory).put(("a",), "k", value, index=["password", "pay[*].card"])
        (item,) = store_of(memory).search(())
        assert item.value == {
            "password": "[PASSWORD]",
            "pay": [{"card": "[CARD ending 1111]"}],
            "city": "Pune",
        }
        assert b"Pune" in (stored := contents(url)) and b"hunter2" not in stored and b"41111111" not in stored
        memory.admin.configure(masking={"kinds": []})
        store_of(memory).put(("a",), "k", value)
        assert store_of(memory).get(("a",), "k").value == value


def test_search_is_by_meaning_and_keeps_to_the_indexed_fields(store_of, smart):
    store = store_of(smart)
    store.put(("a",), "dog", {"text": "We adopted a greyhound called Biscuit", "kind": "pet"})
    store.put(("a",), "same", {"text": "We adopted a greyhound called Biscuit", "kind": "pet"})
    store.put(("a", "b"), "food", {"favourite_food": "ramen"})
    store.put(("a",), "hidden", {"text": "Our dog is a dog"}, index=False)
    store.put(
        ("a",), "part", {"notes": [{"title": "Tax return", "body": "dog dog"}]}, index=["notes[*].title"]
    )
    store.put(("ab",), "elsewhere", {"text": "The name of our dog"})

    found = store.search(("a",), query="What is the name of our dog?")
    assert set(keys(found[:2])) == {"dog", "same"} and len(found) == 5
    assert (found[-1].key, found[-1].score) == ("hidden", None)
    scores = [item.score for item in found if item.score is not None]
    assert scores == sorted(scores, reverse=True)
    assert keys(store.search(("a",), query="What do I like to eat?", limit=1)) == ["food"]
    assert keys(store.search(("a",), query="taxes", limit=1)) == ["part"]
    pages = [store.search(("a",), query="What is the name of our dog?", limit=1, offset=n) for n in range(6)]
    assert [key for page in pages for key in keys(page)] == keys(found)

    recalled = smart.recall("item dog", limit=50)
    assert not recalled.degraded and "hidden" not in [smart.get(hit.id).item.key for hit in recalled]
    assert "Biscuit" in smart.context("greyhound").text


def test_a_hit_leaves_out_the_item_and_get_has_it(store, plain):
    store.put(("docs",), "a", {"title": "Quokkas", "file": "unsearched " * 1000}, index=["title"])
    (hit,) = plain.recall("quokkas")
    assert "unsearched" not in hit.model_dump_json() + plain.context("quokkas").text
    assert plain.get(hit.id).item.value == store.search(("docs",), query="quokkas")[0].value


def test_a_filter_applies_before_the_limit(store_of, plain):
    store = store_of(plain, fields=["text"])
    for n in range(120):
        store.put(
            ("a",), str(n), {"text": f"heron {'filler ' * n}", "n": n, "day": f"2026-{n // 10 + 1:02}-01"}
        )
    (item,) = store.search(("a",), query="heron", filter={"n": {"$gte": 119}}, limit=1)
    assert item.key == "119" and item.score is not None
    assert len(store.search(("a",), filter={"day": {"$gt": "2026-11-15"}}, limit=99)) == 10
    assert store.search(("a",), filter={"missing": {"$gt": 0}}) == []
    assert {item.score for item in store.search(("a",), query="day")} == {None}


def test_a_put_keeps_the_first_time_and_a_delete_takes_every_version(store_of, tmp_path, wait):
    with Memory(url := str(tmp_path / "memory.db"), config=OWN_VECTORS) as memory:
        store = store_of(memory)
        store.put(("a",), "k", {"text": "quokka"})
        first = store.get(("a",), "k")
        for text in ("wombat", "numbat"):
            wait(hours=1)
            store.put(("a",), "k", {"text": text})
        (last,) = store.search(("a",), query="quokka")
        assert last.value == {"text": "numbat"} and first.created_at == last.created_at < last.updated_at
        with pytest.raises(InvalidInput, match="framework"):
            memory.update(next(memory.records()).id, "Something else")
        store.delete(("a",), "k")
        assert b"quokka" not in contents(url) and store.list_namespaces() == []


def test_a_ttl_runs_from_the_last_read(store_of, plain, wait):
    store = store_of(plain, ttl={"default_ttl": 10})
    for key in ("got", "searched", "peeked"):
        store.put((key,), key, {"text": key})
    store.put(("kept",), "kept", {}, ttl=None)
    for _ in range(3):
        wait(minutes=3)
        assert store.get(("peeked",), "peeked", refresh_ttl=False) and store.search((), refresh_ttl=False)
        assert store.get(("got",), "got") and store.search(("searched",))
    wait(minutes=9)
    plain.flush()
    assert store.list_namespaces() == [("got",), ("kept",), ("searched",)]
    assert {record.version for record in plain.records()} == {1}
    plain.check()
    wait(minutes=2)
    assert keys(store.search(())) == ["kept"] and store.get(("got",), "got") is None


def test_a_retraction_brings_back_the_value_before(store_of, plain, wait):
    ours, theirs = (store_of(plain.agent(name).person("jo")) for name in ("ours", "rogue"))
    ours.put(("a",), "k", {"text": "sound"})
    wait(minutes=1)
    theirs.put(("a",), "k", {"text": "poisoned"})
    theirs.put(("b",), "k", {"text": "poisoned"})
    plain.admin.retract(agent="rogue")
    assert [item.value for item in ours.search(())] == [ours.get(("a",), "k").value] == [{"text": "sound"}]
    assert theirs.list_namespaces() == [("a",)]
    ours.put(("a",), "k", {"text": "newer"})
    assert [item.value for item in ours.search((), query="sound")] == [{"text": "newer"}]


def test_retention_treats_unindexed_items_as_episodes(store, plain, wait):
    plain.admin.configure(retention={"episodic_days": 1})
    store.put(("a",), "k", {"n": 1}, index=False)
    wait(days=2)
    store.put(("a",), "new", {"n": 1}, index=False)
    plain.flush()
    assert keys(store.search(())) == ["new"]


def test_export_and_erasure_reach_a_persons_namespaces(store_of, tmp_path):
    with Memory(url := str(tmp_path / "memory.db"), config=OWN_VECTORS) as memory:
        store = store_of(memory, people=USERS)
        store.put(("users", "marguerite", "notes"), "k", {"text": "quokka"})
        store.put(("users", "marguerite"), "k", {"text": "wombat"}, index=False)
        store.put(("users", "jo"), "k", {"text": "numbat"})
        store.put(("docs",), "k", {"text": "numbat"})
        assert len(store.search(())) == 4
        assert [record.content for record in memory.records()] == ["numbat"]

        exported = memory.person("marguerite").export().model_dump_json()
        assert "quokka" in exported and "wombat" in exported and "numbat" not in exported
        memory.person("marguerite").erase()
        store.delete(("users", "marguerite"), "k")
        assert store.list_namespaces() == [("docs",), ("users", "jo")]
        assert not any(word in contents(url) for word in (b"marguerite", b"quokka", b"wombat"))


def test_a_search_across_people_is_best_first(store_of, smart):
    store = store_of(smart, people=[USERS, ("calls", "*", "{phone}")])
    store.put(("users", "ana"), "tax", {"text": "The tax return is due"})
    store.put(("users", "jo"), "dog", {"text": "We adopted a puppy"})
    store.put(("calls", "2026", "+919876543210"), "cat", {"text": "The kitten is ill"})
    smart.person("ana").link(id="jo")
    found = store.search((), query="a new dog")
    assert keys(found) == ["dog", "cat", "tax"] and found[0].score > found[1].score > found[2].score
    assert keys(store.search((), query="a new dog", offset=1, limit=1)) == ["cat"]
    assert smart.person(whatsapp="919876543210@s.whatsapp.net").recall("kitten")


def test_people_who_are_linked_have_one_item_for_a_key(store_of, plain):
    one, other = plain.person("jo"), plain.person(cookie="c")
    store_of(one).put(("a",), "k", {"n": 1})
    store_of(other).put(("a",), "k", {"n": 2})
    one.link(cookie="c")
    store = store_of(one)
    assert [item.value for item in store.search(())] == [store.get(("a",), "k").value] == [{"n": 2}]
    store.put(("a",), "k", {"n": 3})
    assert [item.value for item in store_of(other).search(())] == [{"n": 3}]
    store.delete(("a",), "k")
    assert store_of(other).search(()) == []


@pytest.mark.parametrize("people", ["users", ("users",), ("{id}", "{id}"), ("{email}",), [USERS, "{id}"]])
def test_a_pattern_must_name_one_person(store_of, plain, people):
    with pytest.raises(InvalidInput, match="no pattern"):
        store_of(plain, people=people)


def test_agents_and_tenants_have_stores_of_their_own(store_of, store, plain):
    store.put(("a",), "k", {"text": "heron"})
    plain.remember("A heron", metadata={"item_namespace": "langgraph.a."})
    assert keys(store.search(("a",), query="heron")) == ["k"]
    for other in map(store_of, (plain.agent("other"), plain.tenant("other"), plain.person("jo"))):
        other.delete(("a",), "k")
        assert not (other.get(("a",), "k") or other.search((), query="heron") or other.list_namespaces())
    assert store.get(("a",), "k")


def test_reads_decode_no_other_namespace(store, plain, monkeypatch):
    plain.remember_many([{"content": f"heron {n}"} for n in range(100)])
    for n in range(100):
        store.put(("other", str(n)), "k", {"text": f"heron {n}"})
    store.put(("mine",), "k", {"text": "heron"})
    store.list_namespaces()
    decoded, decode = [], encoding.decode
    monkeypatch.setattr(encoding, "decode", lambda *args: decoded.append(1) or decode(*args))
    assert store.get(("mine",), "k") and store.search(("mine",), query="heron", filter={"text": "heron"})
    assert (
        len(store.list_namespaces(limit=200)) == 101
        and len(store.search(("other",), offset=90, limit=2)) == 2
    )
    assert 0 < len(decoded) < 10


def test_an_export_carries_the_items(store_of, store, plain):
    for number, value in enumerate(VALUES[:5]):
        store.put(("a", str(number)), "k", value, index=None if number % 2 else False, ttl=60)
    plain.tenant("copy").admin.import_(list(plain.admin.export()))
    assert store_of(plain.tenant("copy")).search(()) == store.search(()) != []


def test_encryption_covers_keys_namespaces_and_values(store_of, tmp_path, monkeypatch):
    monkeypatch.setenv("MUNINN_ENCRYPTION_KEY", base64.b64encode(bytes(range(32))).decode())
    with Memory(url := str(tmp_path / "memory.db"), config=OWN_VECTORS) as memory:
        store_of(memory).put(("quokka",), "wombat", {"text": "numbat"})
        assert keys(store_of(memory).search(("quokka",))) == ["wombat"]
        assert not any(word in contents(url) for word in (b"quokka", b"wombat", b"numbat"))


def test_threads_and_tasks_lose_nothing(store_of, tmp_path):
    async def main():
        async with AsyncMemory(tmp_path / "memory.db", config=OWN_VECTORS) as memory:
            store = store_of(memory, people=USERS)
            await asyncio.gather(*(store.aput(("users", "jo"), str(n % 10), {"n": n}) for n in range(30)))
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda n: store.delete(("users", "jo"), str(n)), range(5)))
            assert sorted(keys(await store.asearch(("users", "jo")))) == list("56789")
            await memory.check()

    asyncio.run(main())


def test_a_key_keeps_to_its_rights(store_of, keyed, wait):
    writer, reader, doubted = (
        store_of(keyed(**rights), people=USERS)
        for rights in ({"role": "writer"}, {"role": "reader"}, {"role": "writer", "ceiling": "untrusted"})
    )
    writer.put(("users", "jo"), "k", {"n": 1}, ttl=10)
    wait(minutes=5)
    with pytest.raises(Conflict, match="more trusted"):
        doubted.put(("users", "jo"), "k", {"n": 2})
    with pytest.raises(Forbidden):
        doubted.delete(("users", "jo"), "k")
    with pytest.raises(Forbidden, match="spans people"):
        writer.search(("users",))
    assert [item.value for item in reader.search(("users", "jo"))] == [{"n": 1}]


def test_the_pages_of_a_query_hold_each_item_once(store_of, smart):
    from langgraph.store.base import PutOp

    store, things = store_of(smart), ["tea", "boats", "chess", "rain", "jazz", "figs", "maps"]
    texts = [f"Note {n} is on {things[n % 7]} and {things[n % 5]}" for n in range(300)]
    store.batch([PutOp(("notes",), str(n), {"text": text}) for n, text in enumerate(texts)])
    pages = [store.search(("notes",), query="hot drinks", limit=25, offset=n) for n in range(0, 300, 25)]
    assert sorted(int(item.key) for page in pages for item in page) == [*range(300)]
