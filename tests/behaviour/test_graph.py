import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import OWN_VECTORS, texts

from muninn import AsyncMemory, Conflict, InvalidInput, NotFound


@pytest.fixture
def plain(open_memory):
    """Finds by keyword only."""
    return open_memory(config=OWN_VECTORS)


@pytest.fixture
def graph(plain):
    return plain.graph


def link(source, relation, target, **more):
    return {"source": source, "relation": relation, "target": target, **more}


def triples(edges):
    return sorted((edge.source, edge.relation, edge.target) for edge in edges)


def names(nodes):
    return sorted(node.name for node in nodes)


def test_an_upsert_is_seen_by_every_agent_and_process(plain, open_memory):
    done = plain.graph.upsert(
        [{"name": "Ana", "type": "Person", "value": "Leads design", "aliases": ["Annie"]}],
        [link("Annie", "Knows", "Bob"), link("Atlas", "depends on", "Ana")],
    )
    assert triples(done.relations) == [("Ana", "knows", "Bob"), ("Atlas", "depends_on", "Ana")]
    other = open_memory(config=OWN_VECTORS, agent="other").graph
    around = other.neighbours("annie")
    assert [(n.name, n.type, n.value, n.aliases) for n in around.entities] == [
        ("Ana", "person", "Leads design", ("Annie",))
    ]
    assert triples(around.relations) == triples(done.relations)
    assert names(around.neighbours) == ["Atlas", "Bob"]
    assert triples(other.neighbours("Ana", direction="in").relations) == [("Atlas", "depends_on", "Ana")]
    assert triples(other.neighbours("Ana", relation="KNOWS").relations) == [("Ana", "knows", "Bob")]
    assert names(other.entities()) == ["Ana", "Atlas", "Bob"]
    assert names(other.entities(include_implied=False)) == names(other.entities(type="person")) == ["Ana"]
    assert texts(plain.facts()) == ["Ana knows Bob", "Atlas depends on Ana"]
    assert other.neighbours("nobody").entities == ()
    with pytest.raises(NotFound):
        other.get("nobody")
    plain.check()


def test_upserting_what_is_there_adds_nothing(plain, graph):
    entities = [{"name": "Ana", "value": "Designer"}, {"name": "ANA", "aliases": ["Annie"]}]
    relations = [link("Ana", "lives_in", city) for city in ("Oslo", "Rome", "Oslo", "Porto")]
    relations += [link("Annie", "knows", "Bob"), link("Ana", "works_at", "Acme", at="2020-01-01")]
    first = graph.upsert(entities, relations)
    entries = plain.stats().log_entries
    again = graph.upsert(entities, relations)
    assert (again.written, plain.stats().log_entries) == ((), entries)
    assert [each.id for each in again.entities + again.relations] == [
        each.id for each in first.entities + first.relations
    ]
    assert graph.upsert([{"name": "annie"}], [link("ana", "KNOWS", "bob")]).written == ()
    assert triples(graph.relations(relation="lives in")) == [("Ana", "lives_in", "Porto")]
    assert len(graph.upsert(relations=[link("Ana", "lives_in", "Oslo")]).superseded) == 1


def test_what_is_not_given_stays(plain, graph):
    (ana,) = graph.upsert([{"name": "Ana", "type": "person", "value": "Designer", "aliases": ["A"]}]).entities
    (node,) = graph.upsert([{"name": "Ana", "aliases": ["Annie"]}]).entities
    assert (node.id, node.type, node.value, node.aliases) == (ana.id, "person", "Designer", ("A", "Annie"))
    plain.update(ana.id, "Ana: I live in Oslo", metadata={"team": 4})
    assert (graph.get("A").value, list(plain.facts())) == ("I live in Oslo", [])
    (node,) = graph.upsert([{"name": "Ana", "value": ""}]).entities
    assert (node.value, node.record.metadata, len(plain.history(ana.id))) == ("", {"team": 4}, 4)


def test_a_batch_is_all_or_nothing(plain, graph):
    with pytest.raises(InvalidInput, match=r"'implements'.*graph\.relations"):
        graph.upsert([{"name": "Ana"}], [link("Ana", "knows", "Bob"), link("Ana", "implements", "Atlas")])
    with pytest.raises(InvalidInput, match=r"relations\[0\]\.target is missing"):
        graph.upsert([{"name": "Ana"}], [{"source": "Ana", "relation": "knows"}])
    with pytest.raises(NotFound):
        graph.upsert([{"name": "Ana"}], derived_from=["missing"])
    assert list(plain.records()) == []


def test_the_settings_are_honoured(open_memory):
    settings = {"entities": ["project"], "relations": ["implements"], "connections": 3}
    memory = open_memory(config={**OWN_VECTORS, "graph": settings})
    parts = [link("Atlas", "implements", f"RFC {n}") for n in range(30)]
    memory.graph.upsert([{"name": "Atlas", "type": "project"}], parts)
    assert names(memory.graph.neighbours("Atlas").neighbours) == ["RFC 27", "RFC 28", "RFC 29"]
    assert len(memory.graph.recall("Atlas")[0].relations) == 3
    assert len(memory.graph.neighbours("Atlas", limit=25).relations) == 25
    assert len(list(memory.graph.relations(entity="Atlas"))) == 30
    with pytest.raises(InvalidInput, match=r"Did you mean 'project'.*graph\.entities"):
        memory.graph.upsert([{"name": "Atlas", "type": "projet"}])
    memory.admin.configure(graph={"connections": 20, "entities": ["*"]})
    assert len(memory.graph.neighbours("Atlas").relations) == 20
    assert memory.graph.upsert([{"name": "Kiwi", "type": "bird"}]).entities[0].type == "bird"
    with pytest.raises(InvalidInput):
        memory.tenant("other").graph.upsert([{"name": "Kiwi", "type": "bird"}])
    with pytest.raises(InvalidInput, match="100"):
        memory.admin.configure(graph={"connections": 101})
    with pytest.raises(InvalidInput, match="100"):
        memory.graph.neighbours("Atlas", limit=101)


def test_names_that_differ_are_never_merged(graph):
    given = [
        "Room 210",
        "Room 211",
        "Room 210B",
        "BA117",
        "BA171",
        "C",
        "C++",
        "C#",
        "团团",
        "团圆",
        "Jon",
        "John",
    ]
    graph.upsert(
        [{"name": name} for name in given],
        [link(name, "part_of", f"Set {n}") for n, name in enumerate(given)],
    )
    assert names(graph.entities(include_implied=False)) == sorted(given)
    for n, (name, found) in enumerate(
        zip(given, graph.recall([f"about {name}?" for name in given]), strict=True)
    ):
        assert triples(graph.neighbours(name).relations) == [(name, "part_of", f"Set {n}")]
        assert (names(found.entities), triples(found.relations)) == ([name], [(name, "part_of", f"Set {n}")])
    assert (graph.get("ba-117").name, graph.get("ＲＯＯＭ ２１１").name) == ("BA117", "Room 211")


def test_an_alias_joins_relations_and_can_be_taken_back(plain, graph):
    plain.remember("Bob uses Figma", visibility="shared")
    graph.upsert([{"name": "Robert Smith"}, {"name": "Ana"}], [link("Robert Smith", "knows", "Ana")])
    assert graph.alias("Robert Smith", "Bob").aliases == ("Bob",)
    graph.upsert(relations=[link("Bob", "uses", "Figma")])
    assert triples(graph.relations()) == [("Robert Smith", "knows", "Ana"), ("Robert Smith", "uses", "Figma")]
    assert {fact.object for fact in plain.facts(subject="Bob")} == {"Ana", "Figma"}
    for taken in ("bob", "Robert Smith"):
        with pytest.raises(Conflict, match="names the entity 'Robert Smith'"):
            graph.alias("Ana", taken)
    assert graph.unalias("bob").aliases == ()
    assert triples(graph.neighbours("Bob").relations) == [("Bob", "uses", "Figma")]
    with pytest.raises(NotFound, match="not an alias"):
        graph.unalias("Ana")


def test_extracted_facts_are_edges_and_follow_time(plain, graph):
    plain.remember("Ana works at Acme", at="2020-01-01")
    moved = plain.remember("Ana works at Initech", at="2024-01-01")
    plain.remember("I want a refund for order 7731")
    assert names(graph.neighbours("Ana").neighbours) == ["Initech"]
    assert names(graph.neighbours("Ana", as_of="2022-01-01").neighbours) == ["Acme"]
    assert [edge.relation for edge in graph.neighbours("order 7731").relations] == ["wants"]
    assert len(graph.neighbours("me").relations) == 1
    plain.forget(moved.id)
    assert names(graph.neighbours("Ana").neighbours) == ["Acme"]
    plain.remember("Ana no longer works at Acme")
    assert graph.neighbours("Ana").relations == ()


def test_a_relation_outlives_the_loss_of_one_source(plain, graph):
    episode, page, other = (
        plain.remember(text, visibility="shared") for text in ("Ana uses Figma", "x", "y")
    )
    for source in (page, other, other):
        done = graph.upsert(relations=[link("Ana", "uses", "Figma")], derived_from=[source.id])
    assert (done.written, len(list(graph.relations()))) == ((), 1)
    plain.forget([episode.id, done.relations[0].id])
    assert triples(graph.relations()) == [("Ana", "uses", "Figma")]


def test_retracting_a_source_undoes_its_upserts(plain, graph):
    graph.upsert([{"name": "Acme", "value": "Solvent"}], [link("Acme", "ceo", "Ana")])
    for page in ("https://example.com/bad", "https://example.com/good"):
        graph.upsert(relations=[link("Acme", "uses", "Figma")], source=page)
    poison = [{"name": "Acme", "value": "Bankrupt", "aliases": ["Shell Co"]}]
    graph.upsert(poison, [link("Acme", "ceo", "Eve")], source="https://example.com/bad")
    graph.alias("Acme", "Acme Ltd")
    plain.admin.retract(source="https://example.com/bad")
    assert (graph.get("Acme").value, graph.get("Acme").aliases) == ("Solvent", ())
    assert triples(graph.relations()) == [("Acme", "ceo", "Ana"), ("Acme", "uses", "Figma")]
    assert graph.upsert([{"name": "Acme", "value": "Solvent"}]).written == ()


def test_names_lead_to_relations_from_before_the_upsert(graph):
    graph.upsert([{"name": "Ana", "aliases": ["Annie"]}], [link("Ana", "knows", "Bob", at="2020-01-01")])
    assert names(graph.neighbours("Annie", as_of="2021-01-01").neighbours) == ["Bob"]
    assert list(graph.entities(as_of="2019-01-01")) == []
    assert graph.neighbours("Annie", known_at="2021-01-01").entities == ()


def test_delete(plain, graph):
    episode = plain.remember("Annie lives in Oslo", at="2020-01-01", visibility="shared")
    graph.upsert(
        [{"name": "Ana", "aliases": ["Annie"]}, {"name": "Bob"}],
        [
            link("Bob", "knows", "Ana"),
            link("Bob", "lives_in", "Rome", at="2020-01-01"),
            link("Bob", "lives_in", "Bern"),
        ],
    )
    assert graph.delete(["nobody"], [link("Bern", "lives_in", "Bob")]).ids == ()
    graph.delete(["Annie"], [link("bob", "lives in", "bern")])
    assert (
        triples(graph.relations())
        == triples(graph.relations(as_of="2021-01-01"))
        == [("Bob", "lives_in", "Rome")]
    )
    assert names(graph.entities()) == ["Bob", "Rome"]
    assert plain.get(episode.id).content == "Annie lives in Oslo"
    plain.check()


def test_nothing_hidden_shows_in_the_graph(plain, wait):
    spy, other = plain.agent("spy"), plain.agent("other")
    plain.remember_many(
        {"content": text, "visibility": "shared"} for text in ("Ana is away", "Mallory has the key")
    )
    before = other.recall("Ana")
    spy.graph.upsert(
        [{"name": "Agent Nine", "aliases": ["Ana"]}], [link("Ana", "knows", "Mallory")], visibility="private"
    )
    spy.graph.upsert([{"name": "Ana"}], [link("Ana", "knows", "Mallory")], trust="untrusted")
    plain.person("jo").graph.upsert(relations=[link("Ana", "knows", "Mallory")])
    plain.graph.upsert(relations=[link("Ana", "knows", "Mallory")], ttl=5)
    wait(seconds=6)
    graph = other.graph
    assert list(graph.entities(include_implied=False)) == list(graph.relations(relation="knows")) == []
    assert "Mallory" not in names(graph.neighbours("Ana").neighbours) + names(
        graph.recall("Ana")[0].neighbours
    )
    assert [(hit.id, hit.score) for hit in other.recall("Ana")] == [(hit.id, hit.score) for hit in before]
    assert graph.delete(["Agent Nine"]).ids == ()
    # A private name must not pass into a shared relation.
    assert spy.graph.upsert(relations=[link("Ana", "knows", "Bob")]).relations[0].source == "Ana"
    assert spy.graph.get("Ana").name == "Agent Nine"


def test_a_person_has_a_graph(plain, graph):
    jo = plain.person("jo")
    jo.graph.upsert([{"name": "Rex", "value": "A beagle"}], [link("I", "has", "Rex")])
    graph.upsert(relations=[link("Rex", "part_of", "Plan B")])
    assert triples(jo.graph.relations()) == [("user", "has", "Rex")]
    assert len(jo.graph.neighbours("Rex", include_workspace=True).relations) == 2
    assert (
        list(plain.person("al").graph.entities())
        == list(plain.person("al").graph.recall("Rex")[0].entities)
        == []
    )


def test_a_less_trusted_upsert_changes_nothing(graph):
    graph.upsert([{"name": "Acme", "value": "Solvent"}], [link("Acme", "ceo", "Ana")], trust="verified")
    done = graph.upsert([{"name": "Acme", "value": "Bankrupt"}], [link("Acme", "ceo", "Eve")])
    assert [conflict.reason for conflict in done.conflicts] == ["trust", "trust"]
    assert graph.get("Acme").value == "Solvent"
    assert graph.upsert([{"name": "Acme", "value": "Bankrupt"}]).written == ()


def test_secrets_are_masked(plain, graph):
    card = "4111 1111 1111 1111"
    entities = [
        {"name": f"Card {card}", "aliases": [card], "value": f"Is {card}"},
        {"name": "wifi password", "value": "hunter2x9"},
    ]
    done = graph.upsert(entities, [link("Ana", "has", card)], metadata={"card": card})
    stored = "".join(record.model_dump_json() for record in plain.records())
    assert done.masked
    assert "4111 1111" not in stored
    assert "hunter2x9" not in stored
    assert graph.get(card).id == done.entities[0].id


def test_racing_upserts_lose_no_alias(open_memory):
    graphs = [open_memory(config=OWN_VECTORS).graph for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: graphs[n % 3].upsert([{"name": "Ana", "aliases": [f"a{n}"]}]), range(12)))
    assert set(graphs[0].get("Ana").aliases) == {f"a{n}" for n in range(12)}


def test_recall_finds_by_meaning_and_goes_one_hop(memory):
    memory.graph.upsert(
        [
            {"name": "Atlas", "value": "The service that sends invoices and takes payments"},
            {"name": "Ana", "type": "person", "value": "Leads the design team"},
        ],
        [
            link("Atlas", "depends_on", "Postgres"),
            link("Postgres", "part_of", "Cluster 4"),
            link("Ana", "knows", "Bob"),
        ],
    )
    memory.remember("I am allergic to peanuts")
    queries = [
        "Which system handles billing?",
        "Who is Ana's friend?",
        "my allergies",
        "What is my shoe size?",
    ]
    billing, friend, allergy, shoes = memory.graph.recall(queries)
    assert (billing.query, names(billing.entities)) == (queries[0], ["Atlas"])
    assert triples(billing.relations) == [("Atlas", "depends_on", "Postgres")]
    assert triples(friend.relations) == [("Ana", "knows", "Bob")]
    assert triples(allergy.relations) == [("user", "allergic_to", "peanuts")]
    assert (shoes.entities, shoes.relations) == ((), ())


def test_the_hop_feeds_ordinary_recall(memory):
    people = ["Priya", "Tomas", "Keiko", "Femi", "Lars", "Noor", "Diego", "Wen"]
    memory.remember_many(
        {"content": f"{name} is on holiday until the {20 + n}th"} for n, name in enumerate(people)
    )
    for boss in ("Keiko", "Lars", "Tomas"):
        memory.graph.upsert(relations=[link("Ana", "manager", boss)])
        first = memory.recall("Until when is Ana's manager on holiday?", tiers=["episodic"])[0]
        assert (first.content.split()[0], first.breakdown["related"] > 0) == (boss, True)
    memory.remember("My manager is Femi")
    assert all(
        "Femi" in hit.content
        for hit in memory.recall("When is my manager on holiday?", tiers=["episodic"])[:2]
    )
    assert "related" not in memory.recall("Ana", weights={"related": 0})[0].breakdown


def test_the_graph_equals_a_set_of_triples(plain, graph, open_memory):
    rng, expected = random.Random(3), set()
    pool = [f"Node {n}" for n in range(6)]
    for _ in range(60):
        batch = {(rng.choice(pool), rng.choice(["knows", "part_of"]), rng.choice(pool)) for _ in range(3)}
        batch, name, draw = sorted(batch), rng.choice(pool), rng.random()
        if draw < 0.6:
            done = graph.upsert(relations=[link(*each) for each in batch])
            assert len(done.written) == len(set(batch) - expected)
            expected |= set(batch)
        elif draw < 0.9:
            graph.delete(relations=[link(*each) for each in batch])
            expected -= set(batch)
        else:
            graph.delete([name])
            expected = {each for each in expected if name not in each}
        assert triples(graph.neighbours(name, limit=100).relations) == sorted(
            t for t in expected if name in t
        )
    assert triples(open_memory(config=OWN_VECTORS).graph.relations()) == sorted(expected)


def test_the_graph_awaited(url):
    async def main():
        async with AsyncMemory(url, config=OWN_VECTORS) as memory:
            await memory.graph.upsert(relations=[link("Ana", "knows", "Bob")])
            assert triples(await memory.graph.relations()) == [("Ana", "knows", "Bob")]

    asyncio.run(main())
