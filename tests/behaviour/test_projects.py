import pytest
from support import ids

from muninn import Conflict, InvalidInput, NotFound

TURNS = [
    {"role": "user", "content": "The staging database listens on port 6543"},
    {"role": "assistant", "content": "Noted, staging is on 6543."},
]


@pytest.fixture
def shop(memory):
    return memory.project("shop")


@pytest.fixture
def blog(memory):
    return memory.project("blog")


def contents(found):
    return [each.content for each in found]


def objects(facts):
    return sorted(fact.object for fact in facts)


def test_a_project_reads_its_own_and_the_general_memory(memory, shop, blog):
    general = memory.remember("I want tests written before the code")
    own = shop.remember("Run the tests with pnpm vitest run")
    other = blog.remember("Run the tests with pytest -q")
    customer = memory.person("shop").remember("My blood tests came back fine")
    question = "how do I run the tests?"
    assert {hit.id: hit.project for hit in shop.recall(question)} == {own.id: "shop", general.id: None}
    assert ids(shop.recall(question, include_workspace=False)) == ids(shop.records()) == [own.id]
    assert ids(memory.recall(question)) == ids(memory.records()) == [general.id]
    assert ids(memory.project("new").recall(question)) == [general.id]
    asked = [{"role": "user", "content": question}]
    for text in (shop.context(question).text, shop.hooks.before_run(asked).text):
        assert "vitest" in text
        assert "pytest" not in text
    assert shop.get(general.id) == general.record
    for id in (other.id, customer.id):
        for attempt in (shop.get, shop.forget, shop.history):
            with pytest.raises(NotFound):
                attempt(id)


def test_what_stands_in_the_general_memory_is_in_a_projects_context(memory, shop):
    memory.remember("I'm severely allergic to peanuts", role="user")
    memory.remember("Always answer in British English", pinned=True)
    shop.remember("We decided to use arq for background jobs", role="user")
    for text in (shop.context().text, shop.hooks.build_agent().text, shop.context("background jobs").text):
        assert all(word in text for word in ("peanuts", "British", "arq"))


def test_a_block_marks_what_is_general_and_sees_no_dispute_with_it(memory, shop):
    for scope, name in ((shop, "vitest"), (memory, "pytest")):
        fact = {"subject": "tests", "predicate": "runner", "object": name, "exclusive": True}
        scope.remember(f"The test runner is {name}", tier="semantic", facts=[fact])
    for text in (shop.context().text, shop.context("Which test runner?").text):
        lines = {line.split()[-1]: line for line in text.splitlines()}
        assert ("(general)" in lines["vitest"], "(general)" in lines["pytest"]) == (False, True)
        assert "disputed" not in text
    assert "general" not in memory.context().text


def test_all_projects_are_searched_when_asked_and_each_hit_is_labelled(memory, shop, blog):
    expected = {
        memory.remember("I deploy only on weekdays").id: None,
        shop.remember("We deploy with Kamal").id: "shop",
        blog.remember("We deploy to Netlify").id: "journal",
    }
    blog.rename("journal")
    memory.person("ana").remember("I deploy to Heroku")
    shop.agent("other").remember("We deploy by hand")
    for handle in (memory, shop, memory.project("new")):
        assert {hit.id: hit.project for hit in handle.recall("deploy", all_projects=True)} == expected
    assert len(shop.recall("deploy")) == 2
    assert len(shop.recall("deploy", all_projects=True, include_workspace=False)) == 2
    with pytest.raises(InvalidInput, match="all_projects"):
        memory.person("ana").recall("deploy", all_projects=True)


def test_a_fact_ends_none_in_another_project_or_the_general_memory(memory, shop, blog):
    def runner(name):
        return [{"subject": "tests", "predicate": "runner", "object": name, "exclusive": True}]

    memory.remember("Tests run on tox", facts=runner("tox"), at="2024-01-01")
    shop.remember("Tests run on jest", facts=runner("jest"), at="2024-02-01")
    assert not blog.remember("Tests run on pytest", facts=runner("pytest"), at="2024-03-01").superseded
    changed = shop.remember("Tests run on vitest", facts=runner("vitest"), at="2024-04-01")
    assert objects(changed.superseded) == ["jest"]
    assert objects(memory.remember("Tests run on nox", facts=runner("nox")).superseded) == ["tox"]
    assert objects(shop.facts()) == ["nox", "vitest"]
    assert objects(blog.facts(include_workspace=False)) == ["pytest"]
    assert objects(memory.facts()) == ["nox"]
    hits = memory.recall("tests run on", all_projects=True)
    assert sorted(hit.content.split()[-1] for hit in hits if hit.facts[0].status == "active") == [
        "nox",
        "pytest",
        "vitest",
    ]


def test_one_text_in_two_projects_is_a_hit_in_each(memory, shop, blog):
    for project in (shop, shop, blog):
        project.remember("We lint with ruff")
    assert sorted(hit.project for hit in memory.recall("ruff", all_projects=True)) == ["blog", "shop"]


def test_a_change_in_words_updates_nothing_elsewhere(memory, shop, blog):
    old = "Decision: we use Celery for background jobs"
    new = "Dropped Celery. Background jobs now run on arq"
    shop.remember(old, role="user", at="2024-01-01")
    for scope in (memory, blog):
        scope.remember(new, role="user", at="2024-03-01")
    hits = shop.recall("what runs background jobs?", all_projects=True, for_prompt=True)
    assert [(hit.updated_by, hit.outdated) for hit in hits if hit.content == old] == [((), False)]


def test_a_key_is_each_projects_own_and_falls_back_to_the_general_one(memory, shop, blog):
    memory.remember("Renew the domain", key="todo")
    assert not shop.remember("Fix the cart", key="todo").superseded
    assert [scope.get(key="todo").content for scope in (memory, shop, blog)] == [
        "Renew the domain",
        "Fix the cart",
        "Renew the domain",
    ]
    read = blog.get(key="todo")
    blog.remember(f"{read.content}; write a post", key="todo", if_version=read.version)
    with pytest.raises(Conflict):
        blog.remember("A lost update", key="todo", if_version=read.version)
    assert (memory.get(key="todo").version, blog.get(key="todo").version) == (1, 2)
    memory.check()


def test_a_general_record_is_changed_only_by_its_id_and_never_superseded(memory, shop):
    general = memory.remember("I prefer tabs")
    with pytest.raises(Conflict, match="general memory"):
        shop.remember("I prefer spaces", replaces=[general.id])
    assert not shop.remember("I prefer spaces", nearest=3).nearest
    shop.update(general.id, "I prefer wide tabs")
    assert contents(memory.records()) == ["I prefer wide tabs"]
    shop.forget(general.id)
    assert not list(memory.records())


def test_a_project_follows_a_general_procedure_until_it_has_its_own(memory, shop):
    memory.procedures.save("release", ["tag", "push"])
    assert shop.procedures.record_outcome("release", True).successes == 1
    with pytest.raises(NotFound, match="general memory"):
        shop.procedures.delete("release")
    shop.procedures.save("release", ["run kamal"])
    assert [len(scope.procedures.get("release").steps) for scope in (memory, shop)] == [2, 1]


def test_a_project_reads_the_general_graph_and_deletes_only_from_its_own(memory, shop):
    memory.graph.upsert(
        [{"name": "Ana", "aliases": ["Annie"]}], [{"source": "Ana", "relation": "knows", "target": "Bo"}]
    )
    shop.graph.upsert(relations=[{"source": "Ana", "relation": "prefers", "target": "the cart"}])
    assert len(list(shop.graph.relations(entity="Ana"))) == 2
    with pytest.raises(NotFound):
        shop.graph.unalias("Annie")
    shop.graph.delete(["Ana"])
    assert [edge.relation for edge in shop.graph.relations(entity="Annie")] == ["knows"]


def test_a_project_is_no_person(memory, shop):
    saved = shop.remember("I live in Berlin", role="user", speaker="Ana")
    assert (saved.record.visibility, saved.facts[0].subject) == ("private", "Ana")
    assert memory.update(saved.id, "I live in Lisbon").facts[0].subject == "Ana"
    memory.person("shop").remember("A customer")
    assert [each.identifiers[0].kind for each in memory.people.list()] == ["id"]
    assert (memory.stats().people, memory.stats().projects) == (1, 1)
    told = {(event.project, bool(event.person)) for event in memory.events.read().events}
    assert told == {("shop", False), (None, True)}


def test_projects_are_listed_for_their_tenant_alone(memory, shop, blog):
    assert (shop.recall("anything"), shop.info().records, memory.projects()) == ([], 0, [])
    shop.remember("I live in Berlin", key="home")
    last = shop.remember("I live in Lisbon", key="home")
    blog.remember_many([{"content": "One"}, {"content": "Two"}])
    assert [(each.name, each.records) for each in memory.projects()] == [("blog", 2), ("shop", 1)]
    assert shop.info().last_stored == last.record.stored_at
    elsewhere = memory.tenant("other")
    assert (elsewhere.projects(), elsewhere.project("shop").recall("Lisbon")) == ([], [])


@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 513, None, 7])
def test_a_bad_name_is_refused(memory, name):
    with pytest.raises(InvalidInput, match="project"):
        memory.project(name)


def test_a_renamed_project_is_one_under_both_names(memory, shop, blog):
    first = shop.remember("Fix the cart", key="todo")
    shop.hooks.after_run(TURNS, session="s")
    assert shop.rename("store").other_names == ("shop",)
    store = memory.project("store")
    assert store.remember("Fix the search", key="todo").id == first.id
    assert store.hooks.after_run(TURNS, session="s") == []
    assert shop.recall("fix")[0].project == "store"
    assert [(each.name, each.records) for each in memory.projects()] == [("store", 3)]
    assert store.rename("shop").other_names == ("store",)
    assert store.remember("Fix the footer", key="todo").id == first.id
    with pytest.raises(NotFound):
        blog.rename("journal")
    blog.remember("A post")
    for taken in ("shop", "store"):
        with pytest.raises(Conflict, match="another project"):
            blog.rename(taken)
    memory.check()


def test_capture_is_turned_off_for_one_project_and_outlasts_a_rename_and_an_erasure(memory, shop, blog):
    assert not shop.set_capture(False).capture
    assert (shop.hooks.after_run(TURNS), len(blog.hooks.after_run(TURNS))) == ([], 2)
    shop.remember("Asked for")
    shop.rename("store")
    assert [each.capture for each in memory.projects()] == [True, False]
    shop.erase()
    assert shop.hooks.after_run(TURNS) == memory.project("store").hooks.after_run(TURNS) == []
    assert shop.set_capture(True).capture
    assert len(shop.hooks.after_run(TURNS)) == 2


def test_an_export_has_all_of_the_project_and_nothing_else(memory, shop, blog):
    memory.remember("General")
    blog.remember("Another project's")
    shop.remember("I live in Berlin", key="home")
    shop.remember("I live in Lisbon", key="home")
    shop.agent("other").remember("Private to another agent")
    shop.working.add("s", "In hand")
    held = shop.export()
    assert contents(held.records) == ["I live in Lisbon", "Private to another agent"]
    assert (contents(held.old_versions), contents(held.working)) == (["I live in Berlin"], ["In hand"])
    assert (held.project.name, objects(held.facts)) == ("shop", ["Berlin", "Lisbon"])
    assert memory.project("none").export().project is None


def test_an_erasure_takes_the_project_and_what_derives_from_it(memory, shop, blog):
    general, kept = memory.remember("General"), blog.remember("Another project's")
    secret = shop.remember("The codename is Marzipan", derived_from=[general.id])
    memory.remember("Marzipan ships in May", derived_from=[secret.id])
    shop.hooks.after_run(TURNS, session="s")
    shop.rename("store")
    receipt = memory.project("store").erase()
    assert (receipt.kind, receipt.deleted["records"], receipt.deleted["derived"]) == ("project", 3, 1)
    assert memory.admin.verify_receipt(receipt)
    assert not {"shop", "store"} & set(receipt.model_dump_json().split('"'))
    assert (ids(memory.records()), ids(blog.records()), list(shop.records())) == ([general.id], [kept.id], [])
    assert shop.hooks.after_run(TURNS, session="s") == []
    assert [each.name for each in memory.projects()] == ["blog"]
    with pytest.raises(NotFound, match="no project"):
        shop.erase()
    memory.check()


def test_a_legal_hold_stops_an_erasure(memory, shop):
    memory.admin.place_hold("Audit", record=shop.remember("Evidence").id)
    with pytest.raises(Conflict, match="legal hold"):
        shop.erase()
    assert shop.info().records == 1


def test_a_tenants_export_carries_its_projects(memory, shop, blog):
    first = shop.remember("Fix the cart", key="todo")
    shop.rename("store")
    shop.rename("shop")
    blog.remember("A post")
    blog.set_capture(False)
    copy = memory.tenant("copy")
    imported = copy.admin.import_(list(memory.admin.export()))
    assert (imported.people, imported.projects, copy.projects()) == (0, 2, memory.projects())
    assert copy.project("store").remember("Fix the search", key="todo").id == first.id
    lines = list(memory.admin.export())
    blog.erase()
    with pytest.raises(Conflict, match="erased here"):
        memory.admin.import_(lines)
