import json
import random
from contextlib import nullcontext

import pytest
from support import OWN_VECTORS

from muninn import InvalidInput, NotFound
from muninn.importers import chats, import_path, sending


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_ITEMS", 3)


@pytest.fixture
def name_chats_by(monkeypatch):
    """So that a short chat can span chunks."""
    return lambda turns: [monkeypatch.setattr(module, "NAMING_TURNS", turns) for module in (chats, sending)]


@pytest.fixture
def store(open_memory):
    return open_memory(config=OWN_VECTORS)


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        lines = data if isinstance(data, str) else "".join(f"{json.dumps(line)}\n" for line in data)
        path.write_text(lines, encoding="utf-8")
        return path

    return save


def counts(report):
    assert not report.refused
    names = ("records", "entities", "relations", "updated", "ended", "present", "forgotten")
    return {name: count for name in names if (count := getattr(report, name))}


def texts(scope):
    return sorted(record.content for record in scope.records() if record.status != "superseded")


def chat(*said):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(said)]


def test_mem0_memories_are_found_where_their_owners_look(memory, save):
    home = {"id": "a", "memory": "Lives in Lisbon", "user_id": "al", "agent_id": "guide", "run_id": "r"}
    home |= {"created_at": "2025-03-01T02:00:00-07:00", "updated_at": None, "metadata": {"n": 1}, "hash": "h"}
    items = [
        home,
        {"id": "b", "memory": "Is allergic to peanuts", "user_id": "bo"},
        {"id": "c", "memory": "Answer briefly", "agent_id": "guide"},
        {"id": "d", "memory": "Is in Rome this week", "user_id": "al", "expiration_date": "2020-01-01"},
    ]
    old = save("old.json", [{"results": items}])
    report = import_path(memory, old)
    assert (counts(report), report.people, len(report.skipped)) == ({"records": 3}, 2, 1)
    (hit,) = memory.person("al").recall("Where do I live?")
    record = hit.record
    assert (record.agent, record.session, record.metadata) == ("guide", "r", {"n": 1})
    assert (record.at.isoformat(), hit.facts[0].object) == (home["created_at"], "Lisbon")
    assert memory.person("bo").recall("food allergies")[0].content == "Is allergic to peanuts"
    assert memory.agent("guide").recall("how to answer")[0].content == "Answer briefly"

    moved = home | {"memory": "Lives in Oslo", "updated_at": "2025-09-01T00:00:00Z"}
    between = home | {"memory": "Lives in Bonn", "updated_at": "2025-06-01T00:00:00Z"}
    assert counts(import_path(memory, save("new.json", [[moved, moved]]))) == {"updated": 1, "present": 1}
    assert counts(import_path(memory, old)) == {"present": 3}
    assert counts(import_path(memory, save("late.json", [between]))) == {"present": 1}
    assert [fact.object for fact in memory.person("al").facts()] == ["Oslo"]
    assert [fact.object for fact in memory.person("al").facts(as_of="2025-04-01")] == ["Lisbon"]


def test_mem0_relations_go_to_the_one_user(store, save):
    relations = [{"source": "al", "relationship": "owns", "destination": "rex"}]
    one, other = ({"id": name, "memory": "A note", "user_id": name} for name in ("al", "bo"))
    report = import_path(store, save("two.json", [{"relations": relations, "results": [one, other]}]))
    assert "whose this relation is" in report.refused[0].cause
    import_path(store, save("one.json", [{"relations": relations, "results": [one]}]))
    assert [(edge.source, edge.target) for edge in store.person("al").graph.neighbours("rex").relations] == [
        ("user", "rex")
    ]
    assert not list(store.graph.relations())


def test_the_mcp_servers_graph_is_merged_and_what_is_deleted_stays_away(store, save):
    def file(*observations):
        ana = {"type": "entity", "name": "Ana", "entityType": "Co-worker", "observations": observations}
        rex = {"type": "entity", "name": "Rex", "entityType": "dog", "observations": []}
        ends = (("works_at", "Acme"), ("works_at", "Initech"), ("is afraid of", "Rex"))
        relations = [{"type": "relation", "from": "Ana", "relationType": kind, "to": to} for kind, to in ends]
        return save("memory.json", [relations[0], ana, rex, *relations[1:]])

    store.graph.upsert([{"name": "Ana Silva", "value": "Plays chess", "aliases": ["Ana"]}])
    store.graph.upsert([{"name": "Rex", "value": "A secret"}], visibility="private")
    first = file("Speaks Czech", "Her password is hunter2!")
    foreseen = counts(import_path(store, first, dry_run=True))
    assert foreseen == counts(import_path(store, first)) == {"entities": 1, "updated": 1, "relations": 3}
    other = store.agent("other").graph
    ana = other.get("Ana")
    assert ana.type == "Co-worker" and ana.value.startswith("Plays chess\nSpeaks Czech\nHer password")
    assert "hunter2" not in ana.value and other.get("Rex").value == ""
    assert {edge.target for edge in other.neighbours("Ana").relations} == {"Acme", "Initech", "Rex"}
    assert counts(import_path(store, first)) == {"present": 5}

    store.graph.upsert([{"name": "Ana", "value": "Plays chess"}])
    store.graph.delete(["Rex"])
    again = import_path(store, file("Has a boat", "Speaks Czech"))
    assert counts(again) == {"updated": 1, "present": 2, "forgotten": 2}
    assert other.get("Ana").value == "Plays chess\nHas a boat"
    with pytest.raises(NotFound):
        other.get("Rex")


def test_a_table_adds_nothing_when_saved_another_way(store, save, wait):
    rows = [
        "Tea,2025-04-13T14:30:15,12.50",
        "Tea,2025-04-13T14:30:15,12.50",
        "Milk,2025-03-04,3",
        "Undated,,",
    ]
    assert counts(import_path(store, save("a.csv", "\n".join(["text,date,unit price", *rows])))) == {
        "records": 4
    }
    wait(days=3)
    resaved = (
        "Report\n\nUnit Price;DATE;Text\n;;Undated\n3;4.3.2025;Milk\n" + "12,5;13.4.2025 14:30;Tea\n" * 3
    )
    assert counts(import_path(store, save("b.txt", resaved))) == {"present": 4, "records": 1}
    assert counts(import_path(store, save("c.csv", "text,date,unit price\nMilk,2025-03-04,4"))) == {
        "records": 1
    }


def test_chats_keep_their_repeats_and_grow(store, save):
    one, two = chat("Hi", "Hello", "yes", "Sure?", "yes"), chat("Help", "With what?", "yes")
    assert counts(import_path(store, save("a.jsonl", [one, {"messages": two}, one]))) == {"records": 13}
    assert counts(import_path(store, save("b.jsonl", [two, one, one]))) == {"present": 13}
    assert counts(import_path(store, save("c.jsonl", two + chat("Thanks")))) == {"present": 3, "records": 1}
    assert counts(import_path(store, save("d.json", [chat("Hi", "Good day", "yes")]))) == {"records": 3}
    sessions = {}
    for record in store.records():
        sessions.setdefault(record.session, []).append(record.content)
    assert sorted(map(len, sessions.values())) == [3, 4, 5, 5]
    assert ["Help", "With what?", "yes", "Thanks"] in sessions.values()


def sessions_of(store):
    sessions = {}
    for record in store.records():
        sessions.setdefault(record.session, []).append(record.content)
    return sorted(sessions.values())


def test_chats_that_open_alike_stay_apart_in_any_file_and_order(store, save):
    opening = ["hi", "How can I help?"]
    said = [[*opening, "Refund it", "Sure?", "yes"], [*opening, "Ship it", "Sure?", "yes"], opening]
    for number, turns in enumerate(said):
        assert counts(import_path(store, save(f"{number}.json", [chat(*turns)]))) == {"records": len(turns)}
    assert sessions_of(store) == sorted(said)
    assert counts(import_path(store, save("a.jsonl", [chat(*each) for each in said[::-1]]))) == {
        "present": 12
    }

    # The short one grows, and is then no longer the start of another.
    for ending, added in (("Cancel it", 1), ("Wrap it", 3)):
        assert import_path(store, save("b.json", [chat(*opening, ending)])).records == added
    assert sessions_of(store) == sorted([*said[:2], [*opening, "Cancel it"], [*opening, "Wrap it"]])


def test_a_mended_turn_joins_its_chat(store, save):
    turns = chat("hi", "Hello", "Refund it", "Done")
    assert import_path(store, save("a.json", [[*turns[:2], {"role": "user"}, turns[3]]])).records == 3
    assert counts(import_path(store, save("a.json", [turns]))) == {"records": 1, "present": 3}
    assert len(sessions_of(store)) == 1


def test_a_chat_longer_than_a_chunk_grows(store, save, name_chats_by):
    name_chats_by(4)
    for length, added in ((3, 3), (9, 6), (11, 2), (11, 0)):
        assert import_path(store, save("a.jsonl", chat(*"abababcdcde"[:length]))).records == added
    assert sessions_of(store) == [[*"abababcdcde"]]


def test_a_notes_old_name_can_be_used_again(store, save, tmp_path):
    old = save("notes/today.md", "# Plan\n\nBuy milk\n\n# Done\n\nSwam")
    import_path(store, tmp_path / "notes")
    old.rename(old.with_name("monday.md"))
    import_path(store, tmp_path / "notes")
    save("notes/today.md", "# Plan\n\nCall Ana")
    assert counts(import_path(store, tmp_path / "notes")) == {"records": 1, "present": 2}
    assert counts(import_path(store, tmp_path / "notes")) == {"present": 3}
    assert texts(store) == [
        "# monday\n# Done\n\nSwam",
        "# monday\n# Plan\n\nBuy milk",
        "# today\n# Plan\n\nCall Ana",
    ]


def test_a_system_prompt_is_no_memory_in_any_format(store, save):
    lines = [{"role": role, "content": f"From the {role}", "session": "s"} for role in ("system", "user")]
    for path in (save("a.jsonl", lines), save("a.csv", "role,text\nSystem,Be kind\nUser,From the user")):
        assert [each.what for each in import_path(store, path).skipped] == ["a system prompt"]
    assert texts(store) == ["From the user"] * 2


def test_secrets_are_masked_across_chunks_runs_and_columns(store, save):
    start = "text,ssn\nOne,536904398\nTwo,\nWhat is your SSN?,\n"
    import_path(store, save("a.csv", start))
    grown = save("a.csv", start.replace("One", "New") + "536904399,\n")
    assert counts(import_path(store, grown)) == {"records": 2, "present": 2}
    assert "53690439" not in json.dumps(list(store.admin.export()))


def test_what_was_forgotten_stays_away_even_in_a_copy(store, save, wait):
    lines = [{"content": "Kept"}, {"content": "Gone"}, {"content": "Keyed", "idempotency_key": "k"}]
    path = save("a.jsonl", [*lines, {"content": "Brief", "ttl": 60}])
    import_path(store.person("jo"), path)
    store.forget([each.id for each in store.person("jo").records() if each.content in ("Gone", "Keyed")])
    wait(minutes=2)
    store.tenant("copy").admin.import_(list(store.admin.export()))
    for each in (store, store.tenant("copy")):
        assert counts(import_path(each.person("jo"), path)) == {"present": 1, "forgotten": 3}
        assert texts(each.person("jo")) == ["Kept"]


def test_an_erased_person_does_not_return_with_an_old_file(store, save):
    lines = [{"content": "Kept"}, {"content": "Gone"}, {"content": "Keyed", "idempotency_key": "k"}]
    path, jo = save("a.jsonl", lines), store.person("jo")
    import_path(jo, path)
    jo.forget([each.id for each in jo.records() if each.content == "Gone"])
    jo.erase()
    store.tenant("copy").admin.import_(list(store.admin.export()))
    for each in (store, store.tenant("copy")):
        assert counts(import_path(each.person("jo"), path)) == {"forgotten": 3}
        assert each.person("jo").resolve() is None
    assert counts(import_path(store.person("al"), path)) == {"records": 3}
    import_path(jo, save("b.jsonl", [*lines, {"content": "I am back"}]))
    assert texts(jo) == ["I am back"]


@pytest.mark.in_process("It reopens the store with a key.")
def test_what_was_forgotten_stays_away_once_the_store_is_encrypted(store, open_memory, save):
    path = save("a.csv", "text\nKept\nGone\n")
    import_path(store, path)
    store.forget(list(store.records())[1].id)
    store.close()
    locked = open_memory(config=OWN_VECTORS | {"encryption": {"key": "1" * 64}})
    locked.admin.encrypt()
    assert counts(import_path(locked, path)) == {"present": 1, "forgotten": 1}


def test_an_import_that_stops_anywhere_goes_on(store, save, name_chats_by):
    name_chats_by(2)
    path = save("a.jsonl", [chat(*[f"Turn {n % 3}" for n in range(5)]) for _ in range(2)])

    def stopping_after(chunks):
        def advance(count):
            if not next(left):
                raise KeyboardInterrupt

        left = iter(range(chunks - 1, -1, -1))
        return lambda stage, total: nullcontext(advance if stage == "Importing" else lambda count: None)

    for chunks in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            import_path(store, path, progress=stopping_after(chunks))
    assert counts(import_path(store, path)) == {"present": 7, "records": 3}
    assert len({each.session for each in store.records()}) == 2


def test_rows_that_only_the_store_can_refuse_are_named(store, save):
    lines = [
        {"content": "a"},
        {"content": "b", "key": "k", "if_version": 3},
        {"content": "c", "phone": "98765 43210"},
    ]
    report = import_path(store, save("a.jsonl", [*lines, {"content": "\ud800"}, {"content": "e"}]))
    assert [each.line for each in report.refused] == [2, 3, 4] and texts(store) == ["a", "e"]
    with pytest.raises(InvalidInput, match="trust"):
        import_path(store, save("b.jsonl", lines), trust="high")


@pytest.mark.slow
def test_a_folder_follows_its_files(store, save, tmp_path):
    plan = "# Plan\nI live in Berlin.\n## Costs\nTen.\n## Risks\nRain.\n"
    save("notes/plan.md", plan)
    for name in ("a.txt", "sub/b.txt", ".hidden.md", "photo.png"):
        save(f"notes/{name}", "Likes tea")
    save("notes/binary.txt", "\0" * 9)
    folder = tmp_path / "notes"
    report = import_path(store, folder)
    assert counts(report) == {"records": 5}
    assert sorted(each.file.rpartition("/")[2] for each in report.skipped) == [
        ".hidden.md",
        "binary.txt",
        "photo.png",
    ]
    assert store.recall("rain")[0].record.source == str((folder / "plan.md").resolve())
    assert counts(import_path(store, folder / "plan.md")) == {"present": 3}

    save("notes/plan.md", "# Plan\n## Costs\nTwenty.\n## Risks\nRain.\n## Team\nAna.\n")
    change = {"records": 1, "updated": 1, "ended": 1, "present": 3}
    assert counts(import_path(store, folder, dry_run=True)) == counts(import_path(store, folder)) == change
    assert not list(store.facts(predicate="lives_in"))
    found = " ".join(hit.content for hit in store.recall("Berlin ten twenty", limit=20))
    assert "Twenty" in found and "Berlin" not in found and "Ten" not in found
    save("notes/plan.md", plan)
    assert counts(import_path(store, folder)) == change
    assert [fact.object for fact in store.facts(predicate="lives_in")] == ["Berlin"]

    store.forget(store.recall("rain")[0].id)
    store.update(store.recall("ten")[0].id, "Costs are eleven.")
    before = texts(store)
    folder = folder.rename(tmp_path / "renamed")
    assert counts(import_path(store, folder)) == {"present": 4, "forgotten": 1} and texts(store) == before
    save("renamed/sub/b.txt", "Likes coffee")
    assert counts(import_path(store, folder)) == {"updated": 1, "present": 3, "forgotten": 1}
    assert counts(import_path(store, save("other/a.txt", "Another a"))) == {"records": 1}
    store.check()


def test_a_faulty_note_costs_only_itself(store, save, tmp_path):
    save("notes/a.md", "---\ntitle: " + "long " * 20_000 + "\n---\nText")
    save("notes/b.md", "Fine").with_name("c.md").write_bytes(b"\nK\xf6ln")
    report = import_path(store, tmp_path / "notes", source="wiki")
    assert [(each.file[-4:], each.line) for each in report.refused] == [("a.md", 1), ("c.md", 2)]
    assert [each.source for each in store.records()] == ["wiki/b.md"]


@pytest.mark.slow
def test_after_random_edits_the_store_has_what_the_files_have(store, save, tmp_path):
    chance, names = random.Random(1), ["a.md", "b.md"]
    files = {"a.md": [], "b.md": [], "kept.md": ["# Z\n\nz"]}
    for step in range(20):
        name = chance.choice(names)
        if step % 5 == 4:
            names[names.index(name)] = new = f"{step}.md"
            (tmp_path / "notes" / name).rename(tmp_path / "notes" / new)
            files[new] = files.pop(name)
        else:
            files[name] = [
                f"# {chance.choice('XY')}\n\n{chance.choice('pqr')}" for _ in range(chance.randrange(5))
            ]
        for each, sections in files.items():
            save(f"notes/{each}", "\n".join(sections))
        import_path(store, tmp_path / "notes")
        titled = (f"# {name[:-3]}\n{section}" for name, sections in files.items() for section in sections)
        assert texts(store) == sorted(titled), step
        assert counts(import_path(store, tmp_path / "notes")).keys() <= {"present"}
    store.check()
