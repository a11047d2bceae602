"""No everyday call does more work in the database as the store grows.

Work is counted, and not timed: SQLite's virtual machine steps, and the rows that PostgreSQL's plan nodes read.
"""

import re
from collections import Counter

from support import OWN_VECTORS, notes, sql, vector

from muninn.store.database import EVERY_TENANT
from muninn.store.drivers import postgres, sqlite
from muninn.store.migrate import tenant_tables

RECORDS, PEOPLE = 600, 200
MOST_STEPS = 1000
MOST_ROWS = 100


def fill(memory):
    memory.remember_many(
        {
            "content": f"note {n}",
            "vector": vector(n),
            "source": f"feed {n}",
            "key": f"key {n}",
            "idempotency_key": f"try {n}",
            "facts": [{"subject": f"Firm {n}", "predicate": "uses", "object": "Figma"}] * (n % 3 == 0),
        }
        for n in range(RECORDS)
    )
    for n in range(PEOPLE):
        memory.person(f"user-{n}").remember("Hello")
    memory.person("regular").remember_many(
        {"content": f"turn {n}", "channel": ("voice", "web", None)[n % 3]} for n in range(RECORDS)
    )
    memory.flush()


def use(memory):
    scout, person = memory.agent("scout"), memory.person("user-7")
    saved = scout.remember("I live in Rome", key="k", idempotency_key="i", source="https://example.com/a")
    doubted = scout.remember("I live in Oslo", role="tool", derived_from=[saved.id])
    memory.remember("Acme is large", trust="verified")
    scout.update(saved.id, "I live in Bern")
    scout.get(key="k"), scout.history(saved.id), scout.lineage(saved.id), scout.conflicts()
    scout.recall("Bern"), list(scout.facts(subject="user")), scout.events.read(scout.events.cursor())
    memory.admin.approve([record.id for record in memory.admin.quarantined()])
    scout.supersede(doubted.id, saved.id)
    memory.admin.undo(memory.admin.retract(source="https://example.com/a").id)
    scout.forget(saved.id)
    person.remember("I like tea", session="s")
    person.recall("tea"), person.context("tea"), list(person.records())
    person.link(email="seven@example.com")
    person.export(), person.erase()
    regular = memory.person("regular")
    regular.resolve(), regular.link(cookie="c"), regular.describe(name="Asha"), regular.unlink(cookie="c")
    memory.admin.retract(agent="scout")
    other = memory.tenant("other")
    other.remember("A note to bring in")
    memory.admin.import_(other.admin.export())


def test_stats_read_no_more_as_records_are_added(open_memory, url, monkeypatch):
    memory = open_memory(config=OWN_VECTORS)
    memory.remember_many(notes(RECORDS))
    work = watch(url, monkeypatch)
    assert (memory.stats().records, memory.admin.agents()[0].records) == (RECORDS, RECORDS)
    assert max(work.values()) < 1


def steps_taken(connection, run, statement, parameters):
    ticks = []
    connection.raw.set_progress_handler(lambda: bool(ticks.append(1)), 100)
    found = run(connection, statement, parameters)
    connection.raw.set_progress_handler(None)
    return found, 100 * len(ticks) / MOST_STEPS


def rows_read(connection, run, statement, parameters):
    def most(node):
        own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        return max([own, *map(most, node.get("Plans", []))])

    work = 0
    if statement.lstrip().startswith("SELECT"):
        # A table this small is cheapest to scan, which the planner then does only where it has no index.
        connection.run_script("SET enable_seqscan = off; SET jit = off")
        # A statement with an empty list is not sent, and has no plan.
        for ((explained,),) in run(connection, f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters):
            work = most(explained["Plan"])
    return run(connection, statement, parameters), work / MOST_ROWS


def watch(url, monkeypatch):
    """The most work that each statement does from now on, as a share of what is allowed."""
    driver, measured = (postgres, rows_read) if "://" in url else (sqlite, steps_taken)
    if driver is postgres:
        sql(url, "ANALYZE")
    run, work = driver._Connection.query, Counter()

    def query(connection, statement, parameters):
        found, share = measured(connection, run, statement, parameters)
        work[statement] = max(work[statement], share)
        return found

    monkeypatch.setattr(driver._Connection, "query", query)
    return work


def test_no_everyday_statement_reads_through_a_table(open_memory, url, monkeypatch):
    memory = open_memory(config=OWN_VECTORS)
    fill(memory)
    memory.recall("note")
    work = watch(url, monkeypatch)
    use(memory)
    assert len(work) > 50
    assert {" ".join(statement.split()): share for statement, share in work.items() if share > 1} == {}


def test_citus_could_route_every_everyday_statement(open_memory, url, monkeypatch):
    """It must be told the tenant of each table that is read, and takes no subquery among the values of an INSERT."""
    memory, table = (
        open_memory(config=OWN_VECTORS),
        f"(?:FROM|JOIN|(?<!DO )UPDATE) (?:{'|'.join(tenant_tables())})\\b",
    )
    work = watch(url, monkeypatch)
    use(memory)
    statements = [" ".join(statement.split()) for statement in work if EVERY_TENANT not in statement]
    assert len(statements) > 50
    assert [each for each in statements if re.search(r"VALUES .*\(SELECT", each)] == []
    assert [each for each in statements if len(re.findall(table, each)) > each.count("tenant = ")] == []
