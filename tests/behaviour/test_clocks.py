"""What was said later counts as later, whatever the machine's clock does."""

from datetime import timedelta

import pytest

STEPS = [{"seconds": -5}, {"hours": -13}, {"days": -400}]


def homes(memory):
    return [fact.object for fact in memory.facts()]


@pytest.mark.parametrize("step", STEPS, ids=str)
@pytest.mark.parametrize("person", [None, "jo"])
def test_the_later_statement_wins_after_the_clock_steps_back(open_memory, wait, step, person):
    before, after = (each.person(person) if person else each for each in (open_memory(), open_memory()))
    berlin = before.remember("I live in Berlin")
    wait(**step)
    assert homes(before) == homes(after) == ["Berlin"]

    lisbon = after.remember("I moved to Lisbon")
    assert [fact.object for fact in lisbon.superseded] == ["Berlin"]
    assert homes(before) == ["Lisbon"]
    assert before.get(berlin.facts[0].id).status == "superseded"
    assert before.recall("Where do I live?")[0].id == lisbon.id
    after.remember("I moved to Porto")
    assert homes(before) == ["Porto"]

    wait(**{unit: -count for unit, count in step.items()})
    assert homes(before) == ["Porto"]
    after.forget(lisbon.id)
    assert homes(before) == ["Porto"]


def test_turns_keep_their_order_after_the_clock_steps_back(memory, wait):
    first = memory.remember("The parcel is late").record
    wait(hours=-3)
    second, third = (memory.remember(text).record for text in ("It has come", "It was broken"))
    assert first.at < second.at < third.at
    assert first.stored_at < second.stored_at < third.stored_at


def test_a_clock_that_was_far_ahead_does_not_date_later_records(memory, wait):
    wait(days=4000)
    memory.remember("I live in Berlin")
    now = wait(days=-4000)
    assert abs(memory.remember("Good morning").record.at - now) < timedelta(hours=1)
    memory.remember("I moved to Lisbon")
    assert homes(memory) == ["Lisbon"]


def test_a_time_that_is_given_is_kept(memory, wait):
    memory.remember("I live in Berlin")
    now = wait(hours=-3)
    assert memory.remember("I live in Rome", at=now).record.at == now
    memory.remember("I moved to Oslo", at=now + timedelta(days=30))
    memory.remember("I moved to Lisbon")
    assert homes(memory) == ["Lisbon"]
    wait(days=31)
    assert homes(memory) == ["Oslo"]
