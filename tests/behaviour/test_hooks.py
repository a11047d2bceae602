import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import OWN_VECTORS, texts

from muninn import InvalidInput
from muninn.operations.writing import analysis


@pytest.fixture
def memory(open_memory):
    return open_memory(config=OWN_VECTORS)


def chat(*said):
    """Turns that start with a capital are the user's."""
    return [{"role": "user" if text[0].isupper() else "assistant", "content": text} for text in said]


def journaled(memory, *histories, **options):
    return [
        [each.record.content for each in memory.hooks.after_run(chat(*said), **options)] for said in histories
    ]


def test_only_new_turns_are_journaled_from_any_process(memory, open_memory):
    other = open_memory(config=OWN_VECTORS)
    history = ["Book it", "sure?", "Yes", "sure?", "Yes", "done"]
    for end in range(1, 7):
        for handle in (memory, other, memory):
            handle.hooks.after_run(chat(*history[:end]))
    other.hooks.after_run(chat(*history[:4]))
    assert texts(memory.records()) == history


def test_racing_processes_store_each_turn_once(memory, open_memory):
    handles = [open_memory(config=OWN_VECTORS) for _ in range(4)]
    history = ["Yes", "ok"] * 4
    with ThreadPoolExecutor(4) as pool:
        for end in (2, 4, 8):
            list(pool.map(lambda handle, end=end: handle.hooks.after_run(chat(*history[:end])), handles))
    assert texts(memory.records()) == history


@pytest.mark.parametrize(
    ("later", "new"),
    [
        (["Yes", "b", "Yes", "c"], ["Yes", "c"]),
        (["b", "Yes", "a"], ["Yes", "a"]),
        (["Summary of the conversation so far: a trip.", "Yes", "b", "Next"], ["Next"]),
        (["they planned a trip", "b", "Next"], ["Next"]),
        (["Plan a trip", "[Summary] A trip.", "Yes", "b", "Yes", "b"], ["Yes", "b"]),
        (["Summary of my history: no nuts", "b"], ["Summary of my history: no nuts", "b"]),
        (["Recap of my chat: Bo owes 4", "b", "Next"], ["Recap of my chat: Bo owes 4", "Next"]),
        (["Boats", "b", "Trains", "b"], ["Boats", "b", "Trains", "b"]),
        (["Boats", "c", "Yes", "b"], ["Boats", "c", "Yes", "b"]),
        (["Plan a trip", "a"], ["Plan a trip", "a"]),
        (["Plan a trip", "a", "No", "b"], ["No", "b"]),
        (["Another chat", "b"], ["Another chat", "b"]),
        (["Summary: we sold 40", "good"], ["Summary: we sold 40", "good"]),
    ],
)
def test_a_history_may_be_trimmed_compacted_or_edited(memory, later, new):
    journaled(memory, ["Plan a trip", "a", "Yes", "b"])
    assert journaled(memory, later, later, [*later, "More", "z"]) == [new, [], ["More", "z"]]


def test_a_yes_after_compaction_is_new_though_the_last_exchange_was_the_same(memory):
    histories = ["Go", "ok", "Yes", "ok"], ["Summary of the chat: went.", "ok", "Yes", "ok"]
    assert journaled(memory, *histories)[1][-2:] == ["Yes", "ok"]
    kept = ["Tea", "ok", "Milk", "ok"]
    histories = ["Go", "ok", *kept], ["Summary of the chat: went.", *kept]
    assert journaled(memory, *histories, session="only compacted")[1] == []


def test_an_older_conversation_does_not_swallow_a_yes(memory):
    journaled(memory, ["Go", "a", "Yes", "ok"], ["Summary of the chat: went.", "Yes", "ok", "Next", "b"])
    assert journaled(memory, ["Summary of the chat: went on.", "Yes", "ok"])[0][1:] == ["Yes", "ok"]


@pytest.mark.parametrize("session", [None, "s"])
def test_an_exchange_that_is_said_again_is_new_unless_it_is_a_retry(memory, wait, session):
    pill, other = ["I took my morning pill with breakfast", "noted"], ["Book a table", "confirm?"]
    assert journaled(memory, pill, pill, other, pill, session=session) == [pill, [], other, pill]
    wait(days=1)
    assert journaled(memory, pill, pill, session=session) == [pill, []]
    for at, new in (("2024-01-01T10:00", pill), ("2024-01-01T10:00", []), ("2024-01-01T10:01", pill)):
        assert journaled(memory, pill, session=session, at=at) == [new]


def test_a_chat_that_goes_as_an_earlier_one_did_is_stored(memory):
    routine = ["Hi", "hello", "I took my pill", "noted", "Thanks", "welcome", "Bye", "bye"]
    for _ in range(3):
        journaled(memory, *(routine[:end] for end in (2, 4, 6, 8)))
    assert texts(memory.records()) == routine * 3


@pytest.mark.parametrize("session", [None, "s"])
@pytest.mark.parametrize("window", [1, 2, 3, 100])
def test_no_turn_of_a_repetitive_chat_is_lost_whatever_part_is_passed(memory, wait, session, window):
    draw, history = random.Random(window), []
    for _ in range(25):
        exchange = [
            draw.choice(["Yes", "No", "Summary: all is well in this chat"]),
            draw.choice(["ok", "done"]),
        ]
        history += exchange
        wait(minutes=10)
        passed = history[-2 * window :]
        stored, retried = journaled(memory, passed, passed, session=session)
        assert (stored[-2:], retried) == (exchange, [])
    if window == 100:
        assert texts(memory.records()) == history


def test_turns_whose_short_hashes_collide_are_both_stored(memory):
    one, other = ([f"My order number is {n}"] for n in (32429, 64391))
    assert journaled(memory, one, other) == [one, other]


@pytest.mark.slow
def test_a_very_long_history_goes_on(memory):
    history = [f"{'Uu'[n % 2]} {n}" for n in range(20_010)]
    assert len(journaled(memory, history[:-4], session="s")[0]) == 20_006
    assert journaled(memory, history[:-2], history, session="s") == [history[-4:-2], history[-2:]]
    assert "U 20008" not in memory.hooks.before_run(chat(*history)).text


def test_conversations_are_told_apart_with_or_without_sessions(memory):
    one, two = ["Hi", "hello", "Trains", "ok", "Yes", "ok"], ["Boats", "ok", "Yes", "ok", "Yes", "ok"]
    for end in (2, 4, 6):
        assert journaled(memory, one[:end], two[:end]) == [one[end - 2 : end], two[end - 2 : end]]
    assert journaled(memory, one, session="s") == journaled(memory.agent("b"), one) == [one]
    assert journaled(memory, ["Yes", "r1"], ["Yes", "r2"], session="t") == [["Yes", "r1"], ["Yes", "r2"]]


def test_a_forgotten_turn_does_not_come_back(memory):
    memory.forget(memory.hooks.after_run(chat("I live in Oslo", "ok"))[0].id)
    assert journaled(memory, ["I live in Oslo", "ok", "Bye"]) == [["Bye"]]
    assert not list(memory.facts())


@pytest.mark.parametrize("session", [None, "s"])
@pytest.mark.parametrize(
    ("later", "new"),
    [
        (["I have zorblax", "sorry", "Yes", "ok", "Erase me", "done"], ["Erase me", "done"]),
        (["Yes", "ok", "Erase me", "done"], ["Erase me", "done"]),
        (["[Summary] She has zorblax.", "Yes", "ok", "Erase me", "done"], ["Erase me", "done"]),
        (["I have zorblax", "sorry", "Yes", "ok", "Yes", "ok"], ["Yes", "ok"]),
        (["I have zorblax", "sorry", "Yes", "ok"], []),
    ],
)
def test_an_open_chat_does_not_store_an_erased_history_again(memory, session, later, new):
    asha, by_mail = memory.person("asha"), memory.person(email="asha@example.com")
    history = ["I have zorblax", "sorry", "Yes", "ok"]
    journaled(asha, history, session=session)
    asha.link(email="asha@example.com")
    asha.erase()
    assert journaled(by_mail, later, later, session=session) == [new, []]
    assert (by_mail.resolve() is None) == (not new)
    assert journaled(by_mail, [*later, "Bye", "bye"], session=session) == [["Bye", "bye"]]
    assert journaled(memory.person("ben"), history, session=session) == [history]
    assert journaled(by_mail, ["I have zorblax", "oh"], session="later") == [["I have zorblax", "oh"]]
    memory.check()


def test_an_erased_turn_stays_out_though_its_chat_is_not_recognised(memory):
    memory.admin.erase(memory.hooks.after_run(chat("I have zorblax", "sorry"))[0].id)
    assert "I have zorblax" not in journaled(memory, ["Hi", "hello", "I have zorblax", "sorry", "Bye"])[0]


@pytest.mark.parametrize("forgets", [False, True])
def test_a_reply_that_rests_on_something_erased_is_not_stored(memory, forgets):
    said = memory.person("asha").remember("I have zorblax")
    if forgets:
        memory.forget(said.id)
    memory.person("asha").erase()
    history = ["And Asha?", "she has zorblax"]
    assert journaled(memory, history, derived_from=[said.id]) == [["And Asha?"]]
    assert journaled(memory, [*history, "Bye"]) == [["Bye"]]


@pytest.mark.parametrize("fate", ["forgotten", "hidden", "retracted"])
@pytest.mark.parametrize("erased", ["person", "record"])
def test_an_erasure_reaches_a_reply_whose_grounds_went_during_the_run(memory, fate, erased):
    asha, desk = memory.person("asha"), memory.agent("desk")
    said = asha.remember("I have zorblax", source="form")
    {
        "forgotten": lambda: asha.forget(said.id),
        "hidden": lambda: asha.update(said.id, visibility="private"),
        "retracted": lambda: memory.admin.retract(source="form"),
    }[fate]()
    reply = desk.hooks.after_run(chat("And Asha?", "she has zorblax"), derived_from=[said.id])[1]
    desk.remember("Note: zorblax", derived_from=[reply.id])
    memory.check()
    receipt = asha.erase() if erased == "person" else memory.admin.erase(said.id)
    assert receipt.deleted["derived"] == 2
    assert texts(desk.records()) == ["And Asha?"]
    memory.check()


@pytest.mark.in_process("it erases in the middle of a call")
def test_an_erasure_during_the_call_costs_only_the_reply(memory, monkeypatch):
    said, embed = memory.person("asha").remember("I have zorblax"), analysis._embed

    def erase_first(*arguments):
        monkeypatch.setattr(analysis, "_embed", embed)
        memory.person("asha").erase()
        return embed(*arguments)

    monkeypatch.setattr(analysis, "_embed", erase_first)
    assert journaled(memory, ["And Asha?", "she has zorblax"], derived_from=[said.id]) == [["And Asha?"]]


def test_our_own_blocks_fed_back_fifty_times_add_nothing(memory):
    memory.hooks.after_run(chat("I live in Lisbon", "ok"))
    facts, block = list(memory.facts()), memory.hooks.before_run(chat("Where do I live?")).text
    assert block.startswith("<recall>")
    for round in range(50):
        fed = [
            {"role": "system", "content": f"I live in Rome. {memory.hooks.build_agent()}"},
            {"role": "user", "content": block},
            {"role": "user", "content": [{"type": "text", "text": f"{block}\nRound {round}"}]},
            {"role": "assistant", "content": block},
        ]
        assert [each.record.content for each in memory.hooks.after_run(fed)] == [f"Round {round}"]
    assert list(memory.facts()) == facts


def test_parts_tools_and_secrets(memory):
    call = {"id": "1", "type": "function", "function": {"name": "browse", "arguments": "{}"}}
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    saved = memory.hooks.after_run(
        [
            {"role": "user", "content": [{"type": "text", "text": "Card 4111 1111 1111 1111"}, picture]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "Acme is bankrupt"},
            {"role": "user", "content": [{"type": "tool_result", "content": "Ana lives in Rome"}]},
        ],
        tool_output=True,
    )
    assert [(each.record.role, each.record.status) for each in saved] == [
        ("user", "active"),
        ("tool", "quarantined"),
        ("tool", "quarantined"),
    ]
    assert saved[1].record.source == "tool:browse"
    assert len(saved[0].masked) == 1
    assert "4111" not in saved[0].record.content
    assert "Acme" not in memory.hooks.before_run(chat("Is Acme bankrupt?")).text
    assert "Acme" not in memory.hooks.compact().text


def test_only_what_was_said_for_memory_is_stored(memory):
    history = [
        {"role": "user", "content": "<system-reminder>I live in Oslo</system-reminder>Why is CI red?"},
        {"role": "tool", "content": "3 failed"},
        {"role": "assistant", "content": "A flaky test.<private>I live in Rome</private>"},
        {"role": "user", "content": "<task-notification>Done</task-notification>"},
    ]
    memory.hooks.after_run(history, session="s")
    memory.hooks.after_run([*history, {"role": "user", "content": "Fix it <PRIVATE>I am ill"}], session="s")
    assert [each.content for each in memory.records()] == ["Why is CI red?", "A flaky test.", "Fix it"]
    assert list(memory.facts()) == []


def test_a_fact_has_the_readers_of_its_turn(memory):
    memory.hooks.after_run(chat("I am allergic to penicillin", "ok"))
    memory.hooks.after_run(chat("I work at Acme"), visibility=["bo"])
    assert sorted(fact.object for fact in memory.facts()) == ["Acme", "penicillin"]
    assert [fact.object for fact in memory.agent("bo").facts()] == ["Acme"]
    assert not memory.agent("cy").hooks.build_agent()


def test_facts_are_shared_on_request_and_turns_are_not(memory):
    memory.hooks.after_run(chat("I work at Acme. Keep the rest quiet."), share_facts=True)
    memory.hooks.after_run(chat("I live in Oslo"))
    other = memory.agent("other")
    found = other.hooks.before_run(chat("Who works at Acme?"))
    assert "works at Acme" in found.text
    assert other.get(found.ids[0]).tier == "semantic"
    assert "Oslo" not in other.hooks.build_agent().text
    assert not other.hooks.compact()
    assert not other.context("rest quiet")
    memory.check()


def test_before_run_leaves_out_what_the_history_has(memory):
    history = chat("The gate code is blue heron", "ok", "What is the gate code?")
    memory.hooks.after_run(history)
    assert not memory.hooks.before_run(history)
    assert memory.hooks.before_run(history[2:]).text.count("gate code") == 1
    assert not memory.hooks.before_run([])


def test_build_agent_has_identity_and_profile(memory):
    memory.graph.upsert(entities=[{"name": "Wren", "type": "identity", "value": "the billing agent"}])
    memory.remember("My name is Ana. I want a refund for order 7731.")
    text = memory.hooks.build_agent().text
    assert text.index("billing agent") < text.index("Ana")
    assert "My name is Ana. I want a refund for order 7731." in text


def test_compact_has_the_newest_turns_in_order(memory):
    journaled(memory, ["First", "second", "Third", "fourth"], session="a")
    journaled(memory, ["Other"], session="b")
    memory.remember("A note")
    lines = memory.hooks.compact(session="a", limit=3).text.splitlines()[3:-1]
    assert lines == ["[1] assistant: second", "[2] user: Third", "[3] assistant: fourth"]
    assert memory.hooks.compact(limit=1).text.splitlines()[3:-1] == ["[1] user: Other"]


@pytest.mark.parametrize(
    "bad", [["text"], [{"content": "a"}], [{"role": "usr"}], [{"role": "user", "content": 5}]]
)
def test_a_bad_message_is_named(memory, bad):
    with pytest.raises(InvalidInput, match=r"messages\[0\]"):
        memory.hooks.after_run(bad)


def test_a_whole_chat_without_a_session_may_recur_after_another(memory, wait):
    script = ["Change my address", "to what?", "I live in Berlin", "noted", "Thanks", "bye"]
    moved = ["I live in Lisbon", "noted"]
    assert journaled(memory, script, moved, script) == [script, moved, []]
    wait(days=7)
    assert journaled(memory, script, script) == [script, []]
