"""The operations that are timed. A row says how to make up one call, and how to check it.

A check gets the reply as text, whatever the interface, and looks for ids in it or at the store.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from muninn import NotFound
from suite.data import TOPICS
from suite.stores import REGULAR, project, projects

BATCH = 100
_ID = re.compile(r"\b[0-9a-f]{26}\b")


@dataclass(frozen=True)
class Request:
    call: str
    """The operation's name, as in its HTTP route."""
    arguments: dict = field(default_factory=dict)
    person: str | None = None


@dataclass(frozen=True)
class Case:
    request: Request
    check: Callable[[str], object]
    before: "Case | None" = None
    """Sent through the same interface just before, and not timed."""


def ids_in(reply):
    return set(_ID.findall(reply))


def naming(ids):
    return lambda reply: ids_in(reply) >= set(ids)


def recall(scene, allowed=None, **options):
    def check(reply):
        found = [scene.stored[id] for id in ids_in(reply) if id in scene.stored]
        whole = len(ids_in(reply)) >= 10 and not re.search(r'degraded"?: ?true', reply)
        return whole and (not allowed or (len(found) >= 10 and all(map(allowed, found))))

    return Case(Request("recall", {"query": next(scene.questions), "limit": 10, **options}), check)


def recall_where(scene):
    topic = scene.random.randrange(TOPICS)
    return recall(scene, lambda record: record["metadata"]["topic"] == topic, where={"topic": topic})


def recall_period(scene):
    first = scene.random.randrange(scene.size * 9 // 10)
    since, until = (scene.stored[scene.ids[place]]["at"] for place in (first, first + scene.size // 10))
    period = {"since": since.isoformat(), "until": until.isoformat()}
    return recall(scene, lambda record: since <= record["at"] <= until, **period)


def recall_again(scene):
    case = recall(scene)
    return Case(case.request, case.check, before=case)


def recall_after_write(scene):
    case = recall(scene)
    return Case(case.request, case.check, before=remember(scene))


def context(scene, **arguments):
    return Case(Request("context", {"tokens": 1000, **arguments}), ids_in)


def _written(scene, count):
    """Checks that the reply names so many new episodes, and that the store has them."""

    def check(reply):
        found = filter(None, (_exists(scene, id) for id in ids_in(reply) - {*scene.written}))
        own = [each.id for each in found if each.tier == "episodic" and each.id not in scene.stored]
        scene.written += own
        return len(own) == count

    return check


def remember(scene):
    record = {"content": next(scene.new)["content"]}
    return Case(Request("remember", record), _written(scene, 1))


def remember_many(scene):
    records = scene.fresh(BATCH)
    return Case(Request("remember_many", {"records": records}), _written(scene, BATCH))


def get(scene):
    id = scene.random.choice(scene.ids)
    return Case(Request("get", {"id": id}), naming([id]))


def forget(scene):
    id = scene.memory.remember(**next(scene.new)).id
    return Case(Request("forget", {"id": id}), lambda reply: id in reply and not _exists(scene, id))


def _exists(scene, id):
    try:
        return scene.memory.get(id)
    except NotFound:
        return None


def _linked_projects(scene):
    number = scene.random.randrange(count := projects(scene.size))
    return project(number), lambda reply: re.search(rf"{project((number + 1) % count)}\b", reply)


def graph_neighbours(scene):
    name, check = _linked_projects(scene)
    return Case(Request("graph.neighbours", {"name": name}), check)


def graph_recall(scene):
    name, check = _linked_projects(scene)
    query = f"What does {name} depend on in {scene.name('release')}?"
    return Case(Request("graph.recall", {"queries": [query]}), check)


def graph_upsert(scene):
    name, target = scene.name("Service"), project(scene.random.randrange(projects(scene.size)))
    batch = {
        "entities": [{"name": name}],
        "relations": [{"source": name, "relation": "part_of", "target": target}],
    }
    return Case(
        Request("graph.upsert", batch),
        lambda reply: name in reply and scene.memory.graph.neighbours(name).neighbours[0].name == target,
    )


def resolve(scene):
    return Case(
        Request("person.resolve", person=REGULAR), lambda reply: REGULAR in reply and "voice" in reply
    )


def link(scene):
    cookie = scene.name("cookie")

    def check(reply):
        return cookie in reply and scene.memory.person(REGULAR).unlink(cookie=cookie)

    return Case(Request("person.link", {"cookie": cookie}, REGULAR), check)


def lineage(scene):
    family = scene.family()
    return Case(Request("lineage", {"id": family[-1]}), naming(family))


def retract(scene, by):
    name = scene.name(by)
    family = scene.family(**{by: name})

    def check(reply):
        return naming(family)(reply) and scene.memory.admin.lineage(family[-1]).record.status == "retracted"

    return Case(Request("admin.retract", {by: name}), check)


def erase_record(scene):
    scene.disown(family := scene.family())
    return Case(Request("admin.erase", {"id": family[0]}), lambda _: not _exists(scene, family[-1]))


def erase_person(scene):
    person = scene.memory.person(name := scene.name("visitor"))
    person.remember_many(scene.fresh(5))
    return Case(Request("person.erase", person=name), lambda _: person.resolve() is None)


def export_person(scene):
    return Case(
        Request("person.export", person=REGULAR), lambda reply: len(ids_in(reply)) >= scene.size // 10
    )


def import_(scene):
    ids, lines = scene.export

    def check(_):
        """Forgetting them makes room for the next call."""
        return all(_exists(scene, id) for id in ids) and scene.memory.forget(ids)

    return Case(Request("admin.import", {"lines": lines}), check)


def simply(call, check):
    return lambda scene: Case(Request(call), lambda reply: check(scene, reply))


def _names_all(scene, reply):
    return naming(scene.ids)(reply)


@dataclass(frozen=True)
class Operation:
    name: str
    group: str
    """Those of a group take turns."""
    case: Callable
    share: float = 1.0
    """Of the usual number of calls."""
    only: str | None = None
    """The one interface to time it through."""
    whole: bool = False
    """Its output grows with the store. It has no call to warm up."""


def _floor(name, group, call, arguments, share=1.0):
    def case(scene):
        return Case(Request(call, arguments(scene)), lambda reply: reply)

    return Operation(name, group, case, share, only="floor")


def _contents(records):
    return [record["content"] for record in records]


OPERATIONS = [
    _floor("bare embedding of a question", "search", "embed", lambda scene: {"text": next(scene.questions)}),
    Operation("empty call", "search", lambda scene: Case(Request("ping"), lambda reply: reply)),
    Operation("recall", "search", recall),
    Operation("recall, repeated query", "search", recall_again),
    Operation("recall, metadata filter", "search", recall_where),
    Operation("recall, time filter", "search", recall_period),
    Operation("recall after a write", "search", recall_after_write),
    Operation("recall, deep", "search", lambda scene: recall(scene, deep=True), 0.3),
    Operation("context", "search", lambda scene: context(scene, query=next(scene.remarks)), 0.5),
    Operation("context, no query", "search", context, 0.3),
    Operation("graph.recall", "search", graph_recall, 0.5),
    Operation("graph.neighbours", "read", graph_neighbours),
    Operation("get", "read", get),
    Operation("person.resolve", "read", resolve, 0.5),
    Operation("stats", "read", simply("stats", lambda scene, reply: "log_entries" in reply), 0.3, "library"),
    Operation("facts()", "list", simply("facts", lambda scene, reply: ids_in(reply)), 0, "library", True),
    Operation("records()", "list", simply("records", _names_all), 0, "library", True),
    Operation("person.export", "list", export_person, 0, whole=True),
    Operation("admin.export", "list", simply("admin.export", _names_all), 0, whole=True),
    _floor("bare fsync", "write", "fsync", lambda scene: {}),
    _floor(
        "bare embedding of a message", "write", "embed", lambda scene: {"text": next(scene.new)["content"]}
    ),
    Operation("remember", "write", remember),
    _floor(
        f"bare embedding of {BATCH}", "batch", "embed_many", lambda s: {"texts": _contents(s.fresh(BATCH))}, 0
    ),
    Operation(f"remember_many, {BATCH}", "batch", remember_many, 0),
    Operation("admin.import, 100", "batch", import_, 0),
    Operation("graph.upsert", "change", graph_upsert, 0.2),
    Operation("person.link", "change", link, 0.2),
    Operation("lineage", "change", lineage, 0.2),
    Operation("retract a source", "change", lambda scene: retract(scene, "source"), 0.1),
    Operation("retract an agent", "change", lambda scene: retract(scene, "agent"), 0.1),
    Operation("forget", "erase", forget, 0.2),
    Operation("erase a record", "erase", erase_record, 0.1),
    Operation("erase a person", "erase", erase_person, 0.1),
]
