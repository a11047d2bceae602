"""The field `pinned` of a record. What it does to a context block is tested with the block."""


def test_it_is_kept_by_an_update_unless_set_and_none_clears_it(memory):
    saved = memory.remember("Always answer in French", pinned=True)
    assert memory.update(saved.id, "Always answer in Dutch").record.pinned is True
    assert memory.update(saved.id, pinned=False).record.pinned is False
    assert memory.update(saved.id, metadata={"a": 1}).record.pinned is False
    assert memory.update(saved.id, pinned=None).record.pinned is None
    assert [version.pinned for version in memory.history(saved.id)] == [True, True, False, False, None]


def test_it_survives_an_export(memory):
    values = [True, False, None]
    saved = memory.remember_many([{"content": f"Note {value}", "pinned": value} for value in values])
    copy = memory.tenant("copy")
    copy.admin.import_(list(memory.admin.export()))
    assert [copy.get(each.id).pinned for each in saved] == values


def test_decay_spares_a_pinned_record(memory, wait):
    memory.remember_many(
        [{"content": f"Note {value}", "importance": 0.1, "pinned": value} for value in (True, False, None)]
    )
    memory.admin.configure(retention={"unread_days": 30})
    wait(days=40)
    memory.flush()
    assert [record.content for record in memory.records()] == ["Note True"]


def test_the_facts_of_a_record_that_must_not_come_up_must_not_either(memory):
    saved = memory.remember("I live in Berlin", pinned=False)
    assert [fact.pinned for fact in memory.facts()] == [False]
    memory.update(saved.id, pinned=True)
    assert [fact.pinned for fact in memory.facts()] == [None]
