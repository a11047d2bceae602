import copy
import json
import random

import pytest
from support import OWN_VECTORS, ids, notes, texts, vector

from muninn import Conflict, InvalidInput, NotFound

NOW = "2030-01-01"
AGENTS = ("default", "scout", "buyer")


def lives_in(city):
    return [{"subject": "I", "predicate": "lives_in", "object": city}]


def fill(memory):
    """A little of everything that a tenant can hold."""
    scout, buyer = memory.agent("scout"), memory.agent("buyer")
    memory.admin.configure(facts={"max_per_write": 3})
    memory.admin.set_weights("classic", agent="buyer")
    memory.remember(
        "I live in Berlin", at="2022-05-01T09:00+02:00", facts=lives_in("Berlin"), vector=vector(1)
    )
    memory.remember("I moved to Lisbon", at="2025-06-10", facts=lives_in("Lisbon"), vector=vector(2))
    memory.remember(
        "A note with no vector \x00 ★\u2028", metadata={"a": [1, 2.5, None], "big": 2**70}, ttl=3600
    )
    memory.remember("Long note. " * 400, vector=vector(3), idempotency_key="once", trust="verified")
    memory.remember("A tool's note", role="tool", vector=vector(4))
    claim = scout.remember("Acme note", source="https://example.com/a", visibility="shared", vector=vector(5))
    scout.update(claim.id, "Acme note, corrected", source="https://example.com/b")
    middle = buyer.remember("A note in between", derived_from=[claim.id], source="https://example.com/c")
    buyer.remember("Drop Acme, a note", derived_from=[middle.id], visibility=["scout"], vector=vector(6))
    buyer.forget(middle.id)
    for number in range(3):
        scout.remember(f"Plan note {number}", key="plan", tier="procedural", vector=vector(7 + number))
    old, new = (memory.remember(f"The {word} note") for word in ("old", "new"))
    memory.supersede(old.id, new.id)
    memory.person(phone="+91 98765 43210").remember("Refund note", facts=lives_in("Pune"), vector=vector(11))
    memory.person("jo").agent("scout").remember("Jo's note", visibility="private", channel="web")


def seen(memory):
    """All that each agent can read."""
    found = [memory.admin.configure(), memory.stats().model_dump(exclude={"store", "tenant", "log_entries"})]
    for agent in AGENTS:
        found.append(memory.agent(agent).weights())
        for scope in (memory, memory.person(whatsapp="919876543210@s.whatsapp.net"), memory.person("jo")):
            scope = scope.agent(agent)
            records = list(scope.records())
            found += [records, [scope.history(each.id) for each in records], scope.conflicts()]
            found += [list(scope.facts()), list(scope.facts(as_of="2023-01-01"))]
            found += [
                list(scope.recall(query, vector=vector(2), now=NOW)) for query in ("note", "Where do I live?")
            ]
    return found


def body(memory):
    """An export in an order that does not depend on the store, without its header or counts of reads."""
    return sorted(
        json.dumps(line | {"reads": None}, sort_keys=True) for line in list(memory.admin.export())[1:]
    )


@pytest.fixture
def source(open_memory):
    return open_memory(config=OWN_VECTORS)


@pytest.fixture
def lines(source):
    fill(source)
    return json.loads(json.dumps(list(source.admin.export())))


@pytest.fixture
def target(source):
    return source.tenant("other")


def test_an_import_is_the_same_tenant_in_another_kind_of_store(source, lines, open_memory, tmp_path):
    file = open_memory(tmp_path / "copy.db", tenant="elsewhere")
    result = file.admin.import_(lines)
    assert (result.people, result.settings, result.present, result.embedded) == (2, 2, 0, 0)
    back = source.tenant("back")
    back.admin.import_(file.admin.export())
    for each in (file, back):
        assert seen(each) == seen(source)
        assert body(each) == body(source)
        each.check()
    assert back.remember("Long note. " * 400, idempotency_key="once").replayed
    assert back.agent("scout").remember("Next", key="plan").record.version == 4


@pytest.mark.parametrize("keys", [(None, "1"), ("1", "2"), ("1", None)])
def test_rulings_work_on_under_any_key(new_url, open_memory, keys):
    source, target = (
        open_memory(new_url(), config=OWN_VECTORS | ({"encryption": {"key": key * 64}} if key else {}))
        for key in keys
    )
    bad = source.remember("Acme is bankrupt", source="https://bad.example/post")
    between = source.remember("So I hear", derived_from=[bad.id])
    decision = source.remember("Drop Acme", derived_from=[between.id])
    source.forget(between.id)
    retraction = source.admin.retract(source="https://bad.example/post")
    edited = source.remember("First", source="https://one.example/a")
    source.update(edited.id, "Second", source="https://two.example/b")
    doubted = source.remember("The office is in Oslo", trust="untrusted", source="a forum")
    held = source.person("jo").remember("Evidence")
    source.admin.place_hold("A lawsuit", person="jo")
    source.admin.place_hold("An audit", record=edited.id)

    target.admin.import_(source.admin.export())
    assert body(target) == body(source)
    assert target.remember("More", source="https://bad.example/post").record.status == "quarantined"
    assert decision.id in ids(target.admin.undo(retraction.id).records)
    target.admin.import_(source.admin.export())
    assert target.remember("Yet more", source="https://bad.example/post").record.status == "active"
    assert len(target.admin.retract(site="one.example", dry_run=True).records) == 2
    target.remember("The office is in Oslo", trust="verified", source="the lease")
    assert target.get(doubted.id).status == "active"
    for record, reason in ((held, "A lawsuit"), (edited, "An audit")):
        with pytest.raises(Conflict, match=reason):
            target.forget(record.id)
    target.check()


def test_a_second_import_and_a_dry_run_add_nothing(lines, target):
    foreseen = target.admin.import_(lines, dry_run=True)
    assert len(list(target.admin.export())) == 2
    assert target.admin.import_(lines) == foreseen
    before = target.stats()
    again = target.admin.import_(lines)
    assert (again.records, again.facts, again.people, again.settings) == (0, 0, 0, 0)
    assert again.present == foreseen.records + foreseen.facts
    assert target.stats() == before


def test_an_import_that_stops_anywhere_is_sound_and_goes_on(source, lines, target):
    for line in lines:
        target.admin.import_([line], partial=True)
        if line["type"] == "record":
            target.check()
    assert body(target) == body(source)


def test_an_export_has_every_page_and_only_its_tenant(source, target):
    source.remember_many(notes(1001, source="https://example.com"))
    source.tenant("third").remember("Not ours")
    assert target.admin.import_(source.admin.export()).records == 1001
    assert ids(target.records()) == ids(source.records())


def test_links_and_attributes_carry_over_and_can_be_undone(source, target):
    asha = source.person("asha")
    asha.describe(name="Asha Rao")
    source.person(email="asha@example.com").remember("By email")
    asha.link(email="asha@example.com", linked_by="otp_verification")
    asha.link(cookie="shared-laptop")
    asha.unlink(cookie="shared-laptop")
    target.admin.import_(source.admin.export())
    assert body(target) == body(source) and any('"distinct"' in line for line in body(target))
    assert target.person("asha").resolve() == asha.resolve()
    assert texts(target.person("asha").records()) == ["By email"]
    assert target.person("asha").unlink(email="asha@example.com")
    target.admin.import_(source.admin.export())
    assert texts(target.person("asha").records()) == []


def test_people_span_pages(source, target, monkeypatch):
    monkeypatch.setattr("muninn.operations.exchange.exporting.PAGE", 2)
    saved = {name: source.person(name).remember("A note").id for name in "abcde"}
    assert target.admin.import_(source.admin.export()).people == 5
    assert {name: next(target.person(name).records()).id for name in saved} == saved


def test_random_histories_survive(source, target):
    chance = random.Random(7)
    alive = []
    for step in range(80):
        agent = source.agent(chance.choice(AGENTS))
        fields = {"facts": lives_in(f"City {step % 4}"), "at": f"20{chance.randint(10, 25)}-01-01"}
        fields |= {"vector": vector(step), "source": chance.choice([None, "a", "b"]), "visibility": "shared"}
        action = chance.choice(["new", "new", "derive", "update", "forget"]) if alive else "new"
        if action == "update":
            agent.update(chance.choice(alive), f"note {step}", **fields)
        elif action == "forget":
            agent.forget(alive.pop(chance.randrange(len(alive))))
        else:
            parents = [chance.choice(alive)] if action == "derive" else None
            alive.append(agent.remember(f"note {step}", derived_from=parents, **fields).id)
    target.admin.import_(source.admin.export())
    assert body(target) == body(source)
    assert seen(target) == seen(source)
    target.check()


def test_a_later_export_adds_the_newer_version(source, target):
    saved = source.remember("I live in Rome", facts=lives_in("Rome"))
    target.admin.import_(source.admin.export())
    source.update(saved.id, "I live in Oslo", facts=lives_in("Oslo"))
    target.admin.import_(source.admin.export())
    assert texts(target.records()) == ["I live in Oslo"]
    assert [fact.object for fact in target.facts()] == ["Oslo"]
    target.check()


def test_a_record_that_went_another_way_is_a_conflict(source, target):
    saved = source.remember("One")
    target.admin.import_(source.admin.export())
    source.update(saved.id, "Two")
    target.update(saved.id, "Three")
    with pytest.raises(Conflict, match=r"lines\[\d+\].*another version 2"):
        target.admin.import_(source.admin.export())


@pytest.mark.parametrize("erased", ["person", "record"])
def test_an_old_export_does_not_undo_an_erasure(source, erased):
    jo, note = source.person("jo"), source.remember("A note")
    jo.remember("I live in Berlin")
    old = list(source.admin.export())
    jo.erase() if erased == "person" else source.admin.erase(note.id)
    for dry_run in (True, False):
        with pytest.raises(Conflict, match="was erased"):
            source.admin.import_(old, dry_run=dry_run)
    assert (len(list(jo.records())), len(list(source.records()))) == (
        (0, 1) if erased == "person" else (1, 0)
    )
    jo.remember("I am back")
    assert source.admin.import_(list(source.admin.export())).records == 0


def test_an_export_tells_of_writes_made_meanwhile(source):
    source.remember("One")
    lines = source.admin.export()
    source.remember("Two")
    assert list(lines)[-1]["changed"]
    assert "changed" not in list(source.admin.export())[-1]


def test_procedures_and_the_graph_carry_over(source, target):
    source.procedures.save("deploy", ["Build", "Ship"])
    source.procedures.record_outcome("deploy", True, note="Went well")
    source.graph.upsert(
        [{"name": "Acme", "aliases": ["Acme Ltd"]}],
        [{"source": "Ana", "relation": "works_at", "target": "Acme"}],
    )
    target.admin.import_(source.admin.export())
    assert texts(target.procedures.outcomes("deploy")) == ["Went well"]
    assert target.procedures.get("deploy") == source.procedures.get("deploy")
    assert target.graph.neighbours("Acme Ltd") == source.graph.neighbours("Acme Ltd")
    assert body(target) == body(source)
    target.check()


def test_counts_of_reads_carry_over(source, target):
    saved = source.remember("A note")
    source.recall("note")
    for _ in range(2):
        target.admin.import_(source.admin.export())
    assert target.usage(saved.id) == source.usage(saved.id)
    assert target.usage(saved.id).count == 1


def test_a_journaled_conversation_goes_on_where_it_was(source, target):
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"Turn number {n}"} for n in range(6)]
    source.hooks.after_run(turns[:4], session="s")
    source.forget(next(source.records()).id)
    target.admin.import_(source.admin.export())
    target.hooks.after_run(turns, session="s")
    assert texts(target.records()) == [turn["content"] for turn in turns[1:]]


def test_what_expires_still_does(source, target, wait):
    saved = source.remember("Soon gone", ttl=60)
    target.admin.import_(source.admin.export())
    assert target.get(saved.id).expires_at == saved.record.expires_at
    wait(minutes=2)
    with pytest.raises(NotFound):
        target.get(saved.id)


def test_a_value_masked_by_hash_is_still_found(source, target):
    source.admin.configure(masking={"strategy": "hash"})
    saved = source.remember("Card 4111 1111 1111 1111")
    lines = list(source.admin.export())
    assert "4111 1111" not in json.dumps(lines)
    target.admin.import_(lines)
    assert target.remember("Card 4111 1111 1111 1111").record.content == saved.record.content


def test_vectors_are_reused_from_the_same_model_only(open_memory, tmp_path):
    memory = open_memory()
    memory.remember_many([{"content": "My cat is called Miso"}, {"content": "The boiler is broken"}])
    lines = list(memory.admin.export())
    assert memory.tenant("same").admin.import_(lines).embedded == 0
    for line in lines:
        line.get("embedding", {}).update(model="another")
    assert memory.tenant("other").admin.import_(lines).embedded == 2
    for tenant in ("same", "other"):
        assert memory.tenant(tenant).recall("pet", now=NOW) == memory.recall("pet", now=NOW)


def test_faulty_lines_are_named_and_change_nothing(lines, target):
    at = next(n for n, line in enumerate(lines) if "embedding" in line)

    def changed(*path, to):
        edited = part = copy.deepcopy(lines)
        for step in path[:-1]:
            part = part[step]
        part[path[-1]] = to
        return edited

    faults = [
        (lines[:-1], "cut short"),
        ([], "cut short"),
        (lines[1:], "its first"),
        (lines[:1] + lines[2:], "lines before its end"),
        (lines + lines, "has ended"),
        (changed(0, "format", to=99), "upgrade"),
        (changed(1, "value", to={"max_per_write": "many"}), r"lines\[1\].*max_per_write"),
        (changed(at, "record", "at", to="2020-01-01T00:00"), rf"lines\[{at}\]: record.at"),
        (changed(at, "record", "id", to="a@b"), "record.id"),
        (changed(at, "record", "contnet", to="x"), "Did you mean 'content'"),
        (changed(at, "record", "content", to="x"), "spans do not fit"),
        (changed(at, "record", "content", to="\ud800" * 99), rf"lines\[{at}\]"),
        (changed(at, "record", "importance", to=float("nan")), "not JSON"),
        (changed(at, "state", "status", to="fine"), "state.status"),
        (changed(at, "state", "readers", to=["a\nb"]), "state.readers"),
        (changed(at, "embedding", "int8", to="AAAA"), "3 numbers"),
        (changed(at, "type", to="memo"), "memo"),
    ]
    for faulty, message in faults:
        with pytest.raises(InvalidInput, match=message):
            target.admin.import_(faulty)
    assert len(list(target.admin.export())) == 2


def test_each_sides_rulings_apply_to_the_others_records(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    waiting, doomed = memory.remember("Waits", trust="untrusted"), memory.remember("Doomed")
    parent, target = memory.remember("Parent"), memory.tenant("copy")
    target.admin.import_(list(memory.admin.export()))
    target.admin.retract(source="feed")
    target.admin.retract(parent.id)

    poison, child = (
        memory.remember("Poison", source="feed"),
        memory.remember("Child", derived_from=[parent.id]),
    )
    memory.admin.approve(waiting.id)
    memory.admin.retract(doomed.id)
    target.admin.import_(list(memory.admin.export()))
    statuses = [target.get(each.id).status for each in (waiting, doomed, poison, child)]
    assert statuses == ["active", "retracted", "retracted", "retracted"]
    memory.check()
