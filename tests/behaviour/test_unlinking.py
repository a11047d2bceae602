"""After an unlink, each side has all that it wrote and nothing that the other did."""

import random
import re

import pytest
from support import OWN_VECTORS, ids, texts, vector

from muninn import Conflict
from muninn.adapters.langgraph import MuninnStore


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


@pytest.fixture
def people(memory):
    return memory.person("a"), memory.person("b")


def home(person):
    return sorted((each.subject, each.object) for each in person.facts() if each.predicate == "lives_in")


def exported(person):
    return person.export().model_dump_json()


def test_an_unlink_undoes_what_one_side_did_to_the_other(memory):
    a, b = memory.person("a"), memory.person("b")
    old, doubted = a.remember("Plan A"), a.remember("I live in Oslo", trust="untrusted", source="blog")
    new = b.remember("Plan B")
    b.remember("I live in Oslo", trust="verified", source="crm")
    a.link("b")
    a.supersede(old.id, new.id)
    assert (a.get(old.id).status, a.get(doubted.id).status) == ("superseded", "active")
    a.unlink("b")
    assert (a.get(old.id).status, a.get(doubted.id).status) == ("active", "quarantined")
    memory.check()


def test_a_key_is_one_while_linked_and_each_side_keeps_what_it_wrote(memory):
    a, b = memory.person("a"), memory.person("b")
    a.link("b")
    for version, (person, city) in enumerate([(a, "Agra"), (b, "Bonn"), (a, "Accra"), (b, "Bern")]):
        saved = person.remember(f"I live in {city}", key="home", if_version=version)
        assert a.get(key="home") == b.get(key="home") == saved.record
        assert texts(each for each in a.records() if each.status == "active") == [f"I live in {city}"]
    a.unlink("b")
    assert (home(a), home(b)) == ([("user", "Accra")], [("user", "Bern")])
    assert texts(a.history(a.get(key="home").id)) == ["I live in Agra", "I live in Accra"]
    assert [each.status for each in a.history(a.get(key="home").id)] == ["superseded", "active"]
    memory.check()


def test_an_edit_leaves_with_the_identifier_that_it_came_through(memory):
    omar, priya = memory.person("omar"), memory.person("priya")
    note = omar.remember("I live in Cardiff", metadata={"of": "Omar"}, session="omar-1", vector=vector(1))
    tagged, plain = omar.remember("A late order"), omar.remember("A broken jug")
    priya.link("omar")
    priya.update(note.id, "I live in Leeds")
    priya.update(note.id, "I live in Hull", metadata={"by": "Priya"}, source="crm", vector=vector(2))
    memory.remember("A customer in Hull", derived_from=[note.id])
    omar.update(note.id, importance=0.9)
    priya.update(tagged.id, metadata={"by": "Priya"})
    omar.update(plain.id, "A mended jug")
    assert home(omar) == [("user", "Hull")]

    priya.unlink("omar")
    memory.check()
    assert (home(omar), home(priya)) == ([("user", "Cardiff")], [("user", "Hull")])
    assert sorted(texts(omar.records())) == ["A late order", "A mended jug", "I live in Cardiff"]
    assert omar.get(note.id).importance == 0.9
    assert omar.recall("where", vector=vector(1))[0].id == note.id
    (moved,) = priya.records(tiers=["episodic"])
    assert texts(priya.history(moved.id)) == ["I live in Leeds", "I live in Hull"]
    assert (moved.status, moved.metadata, moved.session) == ("active", {"by": "Priya"}, None)
    assert priya.recall("where", vector=vector(2))[0].id == moved.id
    assert not re.search("Leeds|Hull|Priya", omar.export().model_dump_json())
    assert omar.update(note.id, "I live in Bath").record.version == 5
    assert moved.id in ids(memory.admin.retract(source="crm").records)
    assert priya.erase().deleted["derived"] == 1
    assert home(omar) == [("user", "Bath")]
    memory.check()


@pytest.mark.parametrize("text", [None, "I live in Leeds"])
def test_what_the_owners_later_versions_inherited_from_an_edit_leaves_too(memory, text):
    omar, priya = memory.person("omar"), memory.person("priya")
    note = omar.remember("I live in Cardiff", metadata={"of": "Omar", "old": 1})
    priya.link("omar")
    priya.update(
        note.id, text, metadata={"by": "Priya", "of": "Priya"}, session="Priya-1", source="Priya's app"
    )
    omar.update(note.id, "I live in Bath", metadata={"new": 2, "old": None})
    omar.update(note.id, "I live in York")
    assert omar.recall("York")[0].id == note.id
    priya.unlink("omar")
    memory.check()
    assert "Priya" not in omar.export().model_dump_json()
    kept = omar.get(note.id)
    assert (kept.content, kept.version, kept.metadata) == ("I live in York", 4, {"of": "Omar", "new": 2})
    assert home(omar) == [("user", "York")]
    assert omar.recall("York")[0].record.metadata == kept.metadata
    assert omar.update(note.id, importance=1).record.version == 5


def test_entities_and_procedures_are_separated_too(memory):
    a, b = memory.person("a"), memory.person("b")
    a.graph.upsert([{"name": "Rex", "value": "a dog"}])
    a.procedures.save("tea", ["Boil"])
    a.link("b")
    b.graph.upsert([{"name": "Rex", "value": "a parrot"}])
    b.procedures.save("tea", ["Steep"])
    b.procedures.record_outcome("tea", success=True)
    a.unlink("b")
    assert not re.search("parrot|Steep", a.export().model_dump_json())
    assert [list(each.procedures.get("tea").steps) for each in (a, b)] == [["Boil"], ["Steep"]]
    assert [each.procedures.get("tea").successes for each in (a, b)] == [0, 1]
    assert "parrot" in b.export().model_dump_json()
    memory.check()


def test_an_entity_keeps_the_aliases_type_and_value_of_its_own_side(memory, people):
    a, b = people
    b.graph.upsert([{"name": "Acme", "value": "his bank", "aliases": ["Bee Old"]}])
    a.graph.upsert([{"name": "Acme", "value": "her employer", "aliases": ["Ay Co"]}])
    a.link("b")
    b.graph.upsert([{"name": "Acme", "type": "concept", "aliases": ["Bee New"]}])
    a.graph.upsert([{"name": "Acme", "value": "her former employer"}])
    a.unlink("b")
    assert [(node.value, node.type, node.aliases) for each in people for node in each.graph.entities()] == [
        ("her former employer", "fact", ("Ay Co",)),
        ("his bank", "concept", ("Bee Old", "Bee New")),
    ]
    assert "Bee" not in exported(a) and not re.search("Ay Co|employer", exported(b))
    memory.check()


def test_a_procedure_loses_the_steps_and_the_runs_of_the_other_side(memory, people):
    a, b = people
    a.procedures.save("pay", ["Ask Ana"], description="Her way")
    a.link("b")
    b.procedures.record_outcome("pay", False, note="Bo's card bounced")
    a.procedures.record_outcome("pay", True)
    b.procedures.save("pay", ["Ask Ana", "Ring Bo"], description="Her way")
    a.procedures.record_outcome("pay", True, note="Ana paid")
    a.procedures.save("pay", ["Ask Ana", "Ring Bo", "File it"], description="Her way")
    a.procedures.revert("pay", 2)
    a.unlink("b")
    assert [each.steps for each in a.procedures.history("pay")] == [
        ("Ask Ana",),
        *[("Ask Ana", "File it")] * 2,
    ]
    assert (a.procedures.get("pay").overall.successes, a.procedures.get("pay").overall.failures) == (1, 0)
    assert (b.procedures.get("pay").steps, b.procedures.get("pay").description) == (("Ring Bo",), "")
    assert [texts(each.timeline()) for each in people] == [["pay: Ana paid"], ["pay: Bo's card bounced"]]
    assert not re.search(r"\bBo\b", exported(a)) and "Ana" not in exported(b)
    memory.check()


def test_an_item_that_was_read_and_put_back_loses_the_fields_of_the_other_side(open_memory):
    memory = open_memory()
    a, b = memory.person("a"), memory.person("b")
    hers, his = MuninnStore(a), MuninnStore(b)
    hers.put(("n",), "k", {"pet": "a spaniel", "tags": ["Ay"]})
    a.link("b")
    his.put(("n",), "k", {"pet": "a spaniel", "tags": ["Ay", "Bee"], "car": "Bee's lorry"})
    for _ in range(2):
        hers.put(("n",), "k", hers.get(("n",), "k").value | {"sport": "tennis"})
    a.unlink("b")
    assert hers.get(("n",), "k").value == {"pet": "a spaniel", "tags": ["Ay"], "sport": "tennis"}
    assert his.get(("n",), "k").value == {"tags": ["Bee"], "car": "Bee's lorry"}
    assert "Bee" not in exported(a) and "spaniel" not in exported(b)
    assert hers.search(("n",), query="racket game")[0].score > 0
    assert memory.flush()["embedding"] == 0
    memory.check()


def test_what_both_sides_wrote_for_themselves_stays_with_both(memory, people):
    for each in people:
        MuninnStore(each).put(("n",), "before", {"theme": "dark", "id": each.describe().id})
    people[0].link("b")
    for each in people:
        each.remember("I live in Oslo", key="home")
        each.graph.upsert(relations=[{"source": "I", "relation": "knows", "target": "Lina"}])
        each.procedures.save("tea", ["Boil"])
        MuninnStore(each).put(("n",), "after", {"theme": "dark"})
    people[0].unlink("b")
    for each in people:
        assert [fact.object for fact in each.facts(predicate="knows")] == ["Lina"]
        assert (home(each), each.procedures.get("tea").steps) == ([("user", "Oslo")], ("Boil",))
        assert [MuninnStore(each).get(("n",), key).value["theme"] for key in ("before", "after")] == [
            "dark"
        ] * 2
    memory.check()


@pytest.mark.parametrize("tier", ["episodic", "semantic"])
def test_sentences_that_were_added_to_a_text_go_back_with_their_facts(memory, people, tier):
    a, b = people
    id = a.remember("I live in Oslo", tier=tier).id
    a.link("b")
    b.update(id, "I live in Oslo. I work at Globex.")
    a.update(id, "I live in Oslo. I work at Globex. I like jazz.")
    a.unlink("b")
    assert a.get(id).content == "I live in Oslo. I like jazz."
    assert [sorted(fact.object for fact in each.facts()) for each in people] == [["Oslo", "jazz"], ["Globex"]]
    assert "Globex" not in exported(a) and "Oslo" not in exported(b)
    memory.check()


def test_the_other_side_leaves_no_lifetime_readers_or_sources_on_a_record(memory, people, wait):
    a, b = people
    id, his = a.remember("I live in Oslo", source="crm").id, b.remember("A call").id
    a.link("b")
    b.update(id, ttl=3600, visibility="private", derived_from=[his], source="forum")
    a.update(id, metadata={"checked": True})
    memory.admin.retract(source="forum")
    a.unlink("b")
    b.erase()
    wait(hours=2)
    memory.flush()
    kept = a.agent("other").get(id)
    assert (kept.status, kept.metadata, kept.source, kept.derived_from) == (
        "active",
        {"checked": True},
        "crm",
        (),
    )
    assert home(a.agent("other")) == [("user", "Oslo")]
    memory.check()


def test_an_item_keeps_its_renewed_lifetime(memory, people, wait):
    a, b = people
    a.link("b")
    for person, value in ((b, 1), (a, 2), (a, 3)):
        person._items.put([{"namespace": ["n"], "key": "k", "body": f'{{"n":{value}}}', "ttl": 3600}])
    wait(minutes=50)
    assert a._items.renew([a._items.get(["n"], "k").id]) == 1
    a.unlink("b")
    wait(minutes=50)
    assert a._items.get(["n"], "k").item.value == {"n": 3}


def test_a_retracted_version_lends_nothing_to_those_that_are_replayed(memory, people):
    a, b = people
    id = a.remember("I live in Oslo.").id
    a.procedures.save("pay", ["Ask"])
    a.link("b")
    a.update(id, "Poison.", source="forum")
    a.procedures.save("pay", ["Poison"], source="forum")
    memory.admin.retract(source="forum")
    b.update(id, "I live in Bern.")
    b.procedures.save("pay", ["Ring"])
    a.update(id, importance=1)
    a.procedures.save("pay", ["Ring", "File"])
    a.unlink("b")
    assert (a.get(id).content, a.get(id).importance) == ("I live in Oslo.", 1)
    assert a.procedures.get("pay").steps == ("Ask", "File")
    memory.check()


def test_a_hold_on_what_would_be_sorted_out_refuses_the_unlink(memory, people):
    a, b = people
    id = a.procedures.save("pay", ["Ask"]).record.id
    a.link("b")
    b.procedures.record_outcome("pay", True)
    memory.admin.place_hold("Case 7", record=id)
    with pytest.raises(Conflict, match="legal hold"):
        a.unlink("b")
    assert a.match("b").linked


def act(draw, person, word, note, source):
    """Add a word through one identifier, mostly by reading what is there and writing it back with more."""
    items, record = MuninnStore(person), person.get(note)
    steps = [step for each in person.procedures.list() for step in each.steps]
    item = items.get(("n",), "k")
    acts = [
        lambda: person.update(note, f"{record.content} I like {word}."),
        lambda: person.update(note, f"{record.content}\n{word}.", metadata={word: 1}, derived_from=[source]),
        lambda: person.update(note, f"I live in {word}.", source=f"https://{word}.example/page"),
        lambda: person.remember(f"{person.get(key='diary').content} Then {word}.", key="diary"),
        lambda: person.graph.upsert([{"name": "Acme", "aliases": [word]}]),
        lambda: person.graph.upsert([{"name": "Acme", "value": word}]),
        lambda: person.procedures.save("pay", [*dict.fromkeys(steps), word]),
        lambda: person.procedures.record_outcome("pay", True, note=word),
        lambda: items.put(("n",), "k", (item.value if item else {}) | {word: [word]}),
    ]
    draw.choice(acts)()


@pytest.mark.parametrize("seed", range(6))
def test_every_word_ends_with_its_writer_and_with_nobody_else(memory, seed):
    draw, written = random.Random(seed), {name: set() for name in "abc"}
    people = {name: memory.person(name) for name in written}
    sources = {name: person.remember("A call").id for name, person in people.items()}
    note = people["a"].remember("A note.", tier=draw.choice(["episodic", "semantic"])).id
    for name in draw.sample("abc", draw.randint(1, 3)):
        people[name].remember("A diary.", key="diary")
        people[name].procedures.save("pay", ["Start"])
        people[name].graph.upsert([{"name": "Acme"}])
    people["a"].link("b"), people["a"].link("c")
    for number in range(30):
        name = draw.choice("abc")
        written[name].add(word := f"Zed{name}{number}x")
        act(draw, people[name], word, note, sources[name])
    for name in draw.sample("bc", 2):
        people["a"].unlink(name)
        memory.check()
    for name in draw.sample("abc", 3):
        person = people[name]
        assert set(re.findall(r"Zed\w+?x", exported(person))) == written[name]
        latest = [each for each in person.export().records if each.key and each.status == "active"]
        assert len({each.key for each in latest}) == len(latest)
        person.erase()
    memory.check()


@pytest.mark.parametrize("key", [None, "note"])
@pytest.mark.parametrize("leaves", ["a", "b"])
def test_a_side_that_edited_only_metadata_keeps_it(memory, people, key, leaves):
    a, b = people
    note = a.remember("I live in Cardiff", key=key, metadata={"of": "Omar"})
    a.link("b")
    b.update(note.id, metadata={"diet": "vegan"})
    b.update(note.id, metadata={"seat": "aisle"})
    (b if leaves == "a" else a).unlink(leaves)
    (kept,) = b.records(tiers=["data"])
    assert kept.metadata == {"diet": "vegan", "seat": "aisle"}
    assert not re.search("Cardiff|Omar", exported(b)) and not re.search("vegan|aisle", exported(a))
    assert (a.get(note.id).metadata, home(a), home(b)) == ({"of": "Omar"}, [("user", "Cardiff")], [])
    memory.check()
