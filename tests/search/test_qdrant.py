"""Large spaces, with their vectors in Qdrant. A handle with no Qdrant on the same store is the oracle."""

import json
import random
import shutil
import sys
import threading

import pytest
from support import OWN_VECTORS, ids, python, sql, vector
from support.qdrants import LoopbackQdrant

from muninn import InvalidInput, Memory, Unavailable
from muninn.api import copying
from muninn.cli import main
from muninn.config.master_keys import new_master_key
from muninn.operations.jobs import qdrant_feed
from muninn.operations.scheduling.background import Background
from muninn.search.vectors import qdrant_index

BY_MEANING = {"keyword": 0, "recency": 0, "theme": 0}


@pytest.fixture
def qdrant():
    with LoopbackQdrant() as qdrant:
        yield qdrant


@pytest.fixture
def config(qdrant):
    def config(base=OWN_VECTORS, **changes):
        own = {"url": qdrant.url, "prefix": qdrant.prefix, "threshold": 20, "cooldown": 0}
        return {**base, "qdrant": own | changes}

    return config


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "large.db")


@pytest.fixture
def large(path, config):
    with Memory(path, config=config(), background=False) as memory:
        yield memory


@pytest.fixture
def exact(path):
    with Memory(path, config=OWN_VECTORS, background=False) as memory:
        yield memory


def fill(memory, count, start=0, **fields):
    entries = (
        {"content": f"entry w{n}x", "vector": vector(n), "metadata": {"n": n, "odd": n % 2}, **fields}
        for n in range(start, start + count)
    )
    return ids(memory.remember_many(entries))


def near(memory, seed, **options):
    return memory.recall("anything", vector=vector(seed), weights=BY_MEANING, **options)


def assert_finds(memory, stored, seeds):
    for seed in seeds:
        hits = near(memory, seed)
        assert (hits[0].id, hits.degraded) == (stored[seed], False)


def queries(qdrant):
    return [body for _, target, body in qdrant.requests if "/points/query" in target]


def held(memory):
    """The number of vectors in the RAM of a handle."""
    mirrors = memory._transport.runtime.catalog._mirrors.values()
    return sum(int((mirror.index.vectors._newest._scale > 0).sum()) for mirror in mirrors)


def test_any_node_feeds_and_every_node_finds(open_memory, config, qdrant, monkeypatch):
    monkeypatch.setattr(qdrant_feed, "STEP", 128)
    one, other, exact = (
        open_memory(config=config()),
        open_memory(config=config()),
        open_memory(config=OWN_VECTORS),
    )
    stored = fill(one, 300)
    assert_finds(one, stored, [7])
    assert (held(one), queries(qdrant)) == (300, [])
    assert other.flush()["vectors"] == 300
    assert one.flush()["vectors"] == 0
    for seed in (1000, 1001):
        assert ids(near(one, seed)) == ids(near(other, seed)) == ids(near(exact, seed))
    assert (held(one), held(other), len(queries(qdrant))) == (0, 0, 4)
    stored += fill(other, 1, 300)
    assert_finds(one, stored, [300, 5])
    assert len(qdrant.payloads()) == 300
    assert [(feed.entries, feed.behind) for feed in one.admin.qdrant_status()] == [(301, 1)]
    one.forget(stored[5])
    assert stored[5] not in ids(near(other, 5))
    one.flush()
    assert len(qdrant.payloads()) == 300
    one.admin.purge()
    assert qdrant.collections() == []


@pytest.mark.faults
def test_a_round_of_upkeep_feeds_it(open_memory, config, qdrant):
    memory = open_memory(config=config())
    fill(memory.tenant("acme"), 20)
    background = Background(memory._transport.runtime)
    try:
        background.round()
    finally:
        background.stop()
    assert len(qdrant.payloads()) == 20


def test_a_small_space_stays_in_the_process_until_it_grows(large, qdrant):
    stored = fill(large, 19)
    large.flush()
    assert_finds(large, stored, [3])
    assert qdrant.requests == []
    stored += fill(large, 1, 19)
    large.flush()
    assert_finds(large, stored, [3, 19])
    assert (held(large), len(qdrant.payloads())) == (0, 20)


def test_qdrant_gets_no_content_and_no_names(large, qdrant):
    asha = large.tenant("acme").agent("scout").person(email="asha@example.com")
    fill(asha, 30, source="tipoff", session="tuesday")
    large.tenant("acme").flush()
    near(asha, 1, where={"odd": 1})
    sent = json.dumps(qdrant.requests)
    assert queries(qdrant)
    assert not [
        word for word in ("acme", "scout", "asha", "entry", "tipoff", "tuesday", "odd") if word in sent
    ]
    assert {tuple(sorted(payload)) for payload in qdrant.payloads()} == {("seq", "space")}


@pytest.mark.parametrize("most_listed", [10_000, pytest.param(100, marks=pytest.mark.faults)])
def test_filters_apply_before_the_cut(large, exact, qdrant, monkeypatch, most_listed):
    monkeypatch.setattr(qdrant_index, "MOST_LISTED", most_listed)
    monkeypatch.setattr(qdrant_index, "MOST_ASKED", 150)
    generator, query = random.Random(1), vector("query")
    # The query's neighbours are all hidden, and lie between the others.
    for start in range(0, 400, 100):
        fill(large, 100, start)
        large.agent("rival").remember_many(
            {"content": f"secret {start + n}", "vector": [x + generator.gauss(0, 0.01) for x in query]}
            for n in range(130)
        )
    large.flush()
    for where in (None, {"odd": 1}, {"n": {"in": [3, 399]}}):
        found = near(large, "query", where=where)
        assert ids(found) == ids(near(exact, "query", where=where))
        assert found and not found.degraded
    assert held(large) == 0


@pytest.mark.faults
def test_a_filtered_match_ranked_5000th_is_found(large, exact):
    query, generator = vector("query"), random.Random(2)

    def like(noise, **fields):
        blurred = [x + generator.gauss(0, noise) for x in query]
        return {"content": f"entry {generator.random()}", "vector": blurred, **fields}

    large.remember_many(like(0.01) for _ in range(2500))
    wanted = large.remember(**like(0.5, metadata={"kind": "rare"}))
    large.remember_many(like(0.01) for _ in range(2499))
    opposite = {"vector": [-x for x in query], "metadata": {"kind": "rare"}}
    large.remember_many({"content": f"other {n}", **opposite} for n in range(600))
    large.flush()
    hits = near(large, "query", where={"kind": "rare"}, limit=1)
    assert (ids(hits), held(large)) == ([wanted.id], 0)
    assert wanted.id not in ids(near(exact, "query", limit=1000))


@pytest.mark.faults
def test_points_that_the_store_lacks_are_never_hits(path, config, large, exact):
    stored = fill(large, 100)
    doomed = large.remember_many({"content": f"gone {n}", "vector": vector("query")} for n in range(320))
    stored += fill(large, 100, 100)
    large.flush()
    for each in doomed:
        exact.forget(each.id)
    with Memory(path, config=config(), background=False) as fresh:
        assert ids(near(fresh, "query")) == ids(near(exact, "query"))


def test_conversations_facts_and_long_texts_rank_as_under_the_exact_scan(path, config):
    topics = [
        "sourdough bread",
        "tax returns",
        "mountain bikes",
        "jazz piano",
        "tomato plants",
        "chess openings",
    ]
    with (
        Memory(path, config=config({}), background=False) as large,
        Memory(path, background=False) as exact,
    ):
        turns = [
            f"{opening} {topic}"
            for topic in topics
            for opening in ("Do you know", "Yes, I love", "Tell me of")
        ]
        large.remember_many(
            {"content": turn, "session": "s", "speaker": ("Ana", "Ben")[n % 2]}
            for n, turn in enumerate(turns)
        )
        large.remember("I live in Lisbon")
        large.remember("\n\n".join(f"This part is about {topic}. " * 25 for topic in topics))
        asha = large.person("asha")
        asha.remember("I play the violin")
        large.flush()
        for question, options in (
            ("baking a loaf", {}),
            ("What is my shoe size?", {}),
            ("Which city is my home?", {"tiers": ["semantic"]}),
            ("growing vegetables", {"weights": "classic", "now": "2030-01-01"}),
            ("music", {"include_workspace": True}),
        ):
            found, expected = (
                (memory.person("asha") if "include_workspace" in options else memory).recall(
                    question, **options
                )
                for memory in (large, exact)
            )
            assert [(hit.id, hit.content, hit.weak) for hit in found] == [
                (hit.id, hit.content, hit.weak) for hit in expected
            ]
            assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected], abs=1e-4)
            assert found and not found.degraded


@pytest.mark.faults
def test_with_qdrant_down_recall_degrades_and_says_so(large, qdrant):
    stored = fill(large, 300)
    large.flush()
    qdrant.outage = 503
    stored += fill(large, 1, 300)
    by_words, newest = large.recall("w77x", vector=vector(77)), near(large, 300)
    assert (by_words[0].id, by_words.degraded) == (stored[77], True)
    assert (newest[0].id, newest.degraded) == (stored[300], True)
    with pytest.raises(Unavailable, match="status 503"):
        large.flush()
    qdrant.outage = None
    assert_finds(large, stored, [77, 300])
    qdrant.stop()
    assert near(large, 77).degraded


@pytest.mark.faults
def test_a_qdrant_that_hangs_holds_up_no_write_and_one_recall(path, config, qdrant):
    with Memory(path, config=config(timeout=1, cooldown=600), background=False) as large:
        stored = fill(large, 30)
        large.flush()
        over = threading.Event()
        qdrant.before = lambda *request: over.wait(60)
        asked = len(qdrant.requests)
        stored += fill(large, 1, 30)
        found = [near(large, seed) for seed in (3, 30)]
        assert [(hits[0].id, hits.degraded) for hits in found] == [(stored[3], True), (stored[30], True)]
        assert len(qdrant.requests) == asked + 1
        assert large.admin.erase(stored[0]).status == "pending"
        over.set()


@pytest.mark.faults
def test_any_history_gives_the_nearest_of_the_exact_scan(path, config, exact, monkeypatch):
    monkeypatch.setattr(qdrant_feed, "STEP", 50)
    generator, count = random.Random(1), 250
    with Memory(path, config=config(backlog=30), background=False) as large:
        alive = fill(large, count)
        for step in range(30):
            match generator.choice(["write", "long", "forget", "update", "flush", "evict"]):
                case "write":
                    alive += fill(exact, 20, count)
                    count += 20
                case "long":
                    alive.append(
                        exact.remember(f"Part {step} goes on. " * 300, vector=vector(-step - 0.5)).id
                    )
                case "forget":
                    exact.forget(alive.pop(generator.randrange(len(alive))))
                case "update":
                    exact.update(generator.choice(alive), f"changed {step}", vector=vector(f"new {step}"))
                case "flush":
                    large.flush()
                case "evict":
                    catalog = large._transport.runtime.catalog
                    for space in catalog.held().get("default", ()):
                        catalog.evict("default", space)
            options = {"where": generator.choice([None, {"odd": 1}])}
            query = generator.choice([-step - 0.5, f"new {step}", count - 1])
            found = near(large, query, **options)
            assert (ids(found), found.degraded) == (ids(near(exact, query, **options)), False)


@pytest.mark.faults
def test_copies_of_one_text_do_not_crowd_out_the_rest(large, exact):
    fill(large, 300)
    large.remember_many([{"content": "Thank you", "vector": vector("query")}] * 400)
    large.flush()
    assert set(ids(near(large, "query"))) == set(ids(near(exact, "query")))


def test_recalls_leave_a_failed_qdrant_alone_for_a_while(path, config, qdrant):
    with Memory(path, config=config(cooldown=600), background=False) as large:
        fill(large, 30)
        large.flush()
        qdrant.outage = 503
        assert [near(large, 1).degraded for _ in range(3)] == [True] * 3
        assert len(queries(qdrant)) == 1


def test_a_backlog_is_bounded(path, config, monkeypatch):
    monkeypatch.setattr(qdrant_index, "MOST_READ", 10)
    with Memory(path, config=config(backlog=40), background=False) as large:
        stored = fill(large, 44)
        assert_finds(large, stored, [0, 43])
        stored += fill(large, 100, 44)
        hits = near(large, 143)
        assert (hits[0].id, hits.degraded) == (stored[143], True)
        assert held(large) <= 40
        large.flush()
        assert_finds(large, stored, [0, 70, 143])


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("kind", ["record", "person", "tenant"])
def test_erasure_reaches_qdrant(large, qdrant, kind, down):
    acme = large.tenant("acme")
    stored = fill(acme, 30)
    fill(acme.person("asha"), 25)
    fill(large, 20)
    acme.flush(), large.flush()
    assert (len(qdrant.payloads()), len(qdrant.collections())) == (75, 2)
    qdrant.outage = 503 if down else None
    erase = {"record": lambda: acme.admin.erase(stored[3]), "person": acme.person("asha").erase}
    assert erase.get(kind, acme.admin.purge)().status == ("pending" if down else "scrubbed")
    if down:
        with pytest.raises(Unavailable):
            large.flush()
        assert [receipt.status for receipt in acme.admin.receipts()] == ["pending"]
        qdrant.outage = None
        large.flush()
    assert [receipt.status for receipt in acme.admin.receipts()] == ["scrubbed"]
    assert len(qdrant.payloads()) == {"record": 74, "person": 50, "tenant": 20}[kind]
    assert len(qdrant.collections()) == (1 if kind == "tenant" else 2)


def test_a_process_with_no_qdrant_cannot_settle_a_receipt(large, exact, qdrant):
    stored = fill(large, 30)
    large.flush()
    assert exact.admin.erase(stored[0]).status == "pending"
    assert exact.flush()["scrubbing"] == 0
    assert large.flush()["scrubbing"] == 1
    assert len(qdrant.payloads()) == 29


def test_a_404_that_is_not_qdrants_settles_nothing(large, qdrant):
    fill(large, 30)
    large.flush()
    qdrant.outage = 404
    assert large.admin.purge().status == "pending"


@pytest.mark.parametrize("lease_runs_out", [False, True])
@pytest.mark.faults
def test_an_erasure_while_another_node_sends_the_vectors(path, config, large, qdrant, wait, lease_runs_out):
    fill(large.person("asha"), 30)
    fill(large, 20)
    large.flush()
    fill(large.person("asha"), 5, 30)
    statuses = []

    def erase(method, route, body):
        if method == "PUT" and len(body.get("points", ())) == 5:
            wait(minutes=5 * lease_runs_out)
            with Memory(path, config=config(), background=False) as other:
                statuses.append(other.person("asha").erase().status)

    qdrant.before = erase
    large.flush()
    assert statuses == ["scrubbed" if lease_runs_out else "pending"]
    assert [receipt.status for receipt in large.admin.receipts()] == ["scrubbed"]
    assert len(qdrant.payloads()) == 20


@pytest.mark.faults
def test_nodes_that_feed_together_send_each_entry_once(open_memory, config, qdrant, monkeypatch):
    monkeypatch.setattr(qdrant_feed, "STEP", 16)
    nodes, sent = [open_memory(config=config()) for _ in range(3)], []
    fill(nodes[0], 100)
    threads = [threading.Thread(target=lambda n=node: sent.append(n.flush()["vectors"])) for node in nodes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(sent), sum(sent), len(qdrant.payloads())) == (3, 100, 100)


@pytest.mark.faults
def test_a_step_that_fails_halfway_is_sent_again(large, qdrant):
    stored = fill(large, 30)
    large.flush()
    stored += fill(large, 30, 30)
    large.forget(stored[0])
    qdrant.before = lambda method, route, body: setattr(qdrant, "outage", 500 if "delete" in route else None)
    with pytest.raises(Unavailable):
        large.flush()
    qdrant.before, qdrant.outage = lambda *request: None, None
    assert_finds(large, stored, [1, 45])
    assert large.flush()["vectors"] == 31
    assert len(qdrant.payloads()) == 59


@pytest.mark.faults
def test_what_qdrant_loses_is_noticed_and_sent_again(large, qdrant):
    stored = fill(large, 30)
    large.flush()
    qdrant.lose_everything()
    assert near(large, 3).degraded
    assert [feed.behind for feed in large.admin.qdrant_status()] == [30]
    assert large.flush()["vectors"] == 30
    assert_finds(large, stored, [3])


@pytest.mark.faults
def test_after_a_restore_qdrant_is_not_ahead_of_the_store(path, config, qdrant):
    with Memory(path, config=config(), background=False) as large:
        stored = fill(large, 200)
        large.flush()
    shutil.copy(path, f"{path}.backup")
    with Memory(path, config=config(), background=False) as large:
        large.forget(stored[3])
        fill(large, 10, 500)
        large.flush()
    shutil.copy(f"{path}.backup", path)
    with Memory(path, config=config(), background=False) as restored:
        stored += fill(restored, 11, 200)
        assert near(restored, 3).degraded
        restored.flush()
        assert_finds(restored, stored, [3, 205])
        assert len(qdrant.payloads()) == 211


@pytest.mark.faults
def test_a_new_model_gets_a_new_collection(path, config, qdrant):
    with Memory(path, config=config(), background=False) as large:
        fill(large, 25)
        wanted = large.remember("The dog barked all night", vector=vector(0))
        large.flush()
    (old,) = qdrant.collections()
    with Memory(path, config=config({"embedding": {"provider": "onnx"}}), background=False) as large:
        list(large.admin.reembed())
        assert large.recall("a noisy puppy", weights=BY_MEANING)[0].id == wanted.id
        large.flush()
        hits = large.recall("a noisy puppy", weights=BY_MEANING, limit=3)  # A repeat would reuse its ranking.
        assert (hits[0].id, hits.degraded, held(large)) == (wanted.id, False, 0)
    assert len(qdrant.payloads()) == 26
    assert len(qdrant.collections()) == 1 and qdrant.collections() != [old]


@pytest.mark.faults
def test_a_vector_that_comes_after_its_record_is_found_at_once(path, config, qdrant):
    with Memory(path, config=config({}), background=False) as large:
        wanted = large.remember("The dog barked all night")
        large.remember_many({"content": f"Invoice {n} is paid"} for n in range(300))
        sql(path, "UPDATE records SET generation = 99 WHERE seq = 1")
        large.flush()
        assert len(qdrant.payloads()) == 300
        list(large.admin.reembed())
        hits = large.recall("a noisy puppy", weights=BY_MEANING)
        assert (hits[0].id, hits.degraded) == (wanted.id, False)
        large.flush()
        assert len(qdrant.payloads()) == 301


def test_stores_share_a_qdrant(large, config, qdrant):
    with Memory(":memory:", config=config(), background=False) as other:
        stored, others = fill(large, 20), fill(other, 20)
        large.flush(), other.flush()
        assert large.admin.reset_qdrant() == 1
        assert_finds(other, others, [4])
        large.flush()
        assert_finds(large, stored, [4])
        assert len(qdrant.collections()) == 2


def test_the_commands(path, large, qdrant, monkeypatch, capsys):
    fill(large, 30)
    large.flush()
    for name, value in {"URL": qdrant.url, "PREFIX": qdrant.prefix, "THRESHOLD": "20"}.items():
        monkeypatch.setenv(f"MUNINN_QDRANT_{name}", value)
    monkeypatch.setenv("MUNINN_URL", path)
    for command, said in (("rebuild", "Dropped 1 collection, and sent 30"), ("status", "lacks 0 of 30")):
        monkeypatch.setattr(sys, "argv", ["muninn", "qdrant", command])
        with pytest.raises(SystemExit) as ended:
            sys.exit(main())
        assert not ended.value.code
        assert said in " ".join(capsys.readouterr().out.split())


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_the_key_is_sent_and_never_shown(path, config, qdrant):
    qdrant.key = "right"
    with Memory(path, config=config(api_key="hunter2"), background=False) as large:
        fill(large, 20)
        with pytest.raises(Unavailable, match="refused the key") as refused:
            large.flush()
        assert "hunter2" not in str(refused.value)
    with Memory(path, config=config(api_key="right"), background=False) as large:
        assert large.flush()["vectors"] == 20


def test_an_encrypted_store_must_agree_to_plain_vectors(path, config, qdrant):
    encrypted = {**OWN_VECTORS, "encryption": {"key": new_master_key()}}
    with pytest.raises(InvalidInput, match="allow_plain_vectors"):
        Memory(path, config=config(encrypted))
    with Memory(path, config=config(encrypted, allow_plain_vectors=True), background=False) as large:
        stored = fill(large.person("asha"), 20)
        large.flush()
        assert_finds(large.person("asha"), stored, [4])
        assert large.person("asha").erase().status == "scrubbed"
        assert qdrant.collections() == []


@pytest.mark.parametrize("address", ["localhost:6333", "http://user:hunter2@localhost", "/data/qdrant"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InvalidInput, match=r"http or https address|no user, password") as refused:
        Memory(":memory:", config={"qdrant": {"url": address}})
    assert "hunter2" not in str(refused.value)


def test_with_no_qdrant_its_client_is_not_imported():
    code = """
import sys
from muninn import Memory
with Memory(":memory:", config={"embedding": {"provider": "none", "dimension": 2}}) as memory:
    memory.remember("a", vector=[1, 0]), memory.recall("a", vector=[1, 0]), memory.flush(), memory.admin.purge()
print("qdrant_client" in sys.modules)
"""
    assert python(code).strip() == "False"


def test_a_recall_that_waits_for_qdrant_holds_up_no_other(open_memory, config, qdrant):
    large = open_memory(config=config(timeout=30))
    stored = fill(large, 30)
    large.flush()
    meanwhile = []

    def others():
        stored.extend(fill(large, 1, 30))
        large.flush()  # so the node lets go of a vector that the first answer was not asked for
        meanwhile.append(near(large, 4)[0].id)

    def before(method, path, body):
        if path.endswith("/query"):
            qdrant.before = lambda *request: None
            (thread := threading.Thread(target=others, daemon=True)).start()
            thread.join(20)
            meanwhile.append("answered")

    qdrant.before = before
    hits = near(large, 30)
    assert (meanwhile, hits[0].id, hits.degraded) == ([stored[4], "answered"], stored[30], False)


def test_sending_again_that_is_cut_short_does_not_pass_for_whole(large, qdrant):
    stored = fill(large, 30)
    large.flush()
    qdrant.lose_everything()

    def fail_after_the_mark(method, path, body):
        if method == "PUT" and len((body or {}).get("points", ())) > 1:
            qdrant.outage = 500

    qdrant.before = fail_after_the_mark
    with pytest.raises(Unavailable):
        large.flush()
    qdrant.before, qdrant.outage = lambda *request: None, None
    large.flush()
    assert len(qdrant.payloads()) == 30
    assert_finds(large, stored, [3])


@pytest.mark.parametrize("outage", [None, 503])
def test_a_copy_that_deletes_its_source_leaves_no_vectors(large, qdrant, tmp_path, outage):
    fill(large.tenant("acme"), 20)
    large.tenant("acme").flush()
    qdrant.outage = outage
    with Memory(tmp_path / "new.db", config=OWN_VECTORS, background=False) as target:
        copying.copy(large, target, delete_source=True)
    if outage:
        qdrant.outage = None
        large.flush()
    assert qdrant.collections() == []


def test_another_node_may_make_the_collection_first(large, qdrant):
    def make_it_first(method, path, body):
        if method == "PUT":
            qdrant.before = lambda *request: None
            qdrant.answer(method, path, None, json.dumps(body))

    qdrant.before = make_it_first
    fill(large, 20)
    assert large.flush()["vectors"] == 20
