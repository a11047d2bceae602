"""Importing past sessions. `test_real_agents.py` imports those that the real clients wrote."""

import json
import re
import shutil

import pytest

from muninn.repository import find_project

AT = "2026-03-01T10:00:00.000Z"
SAID = [
    ("user", "Why is CI red?"),
    ("assistant", "A flaky test."),
    ("user", "yes"),
    ("assistant", "Fixed it."),
]


def text(words, type="text"):
    return [{"type": type, "text": words}]


def claude_code(folder, session="s"):
    def line(type, content, **more):
        return {
            "type": type,
            "sessionId": session,
            "cwd": str(folder),
            "timestamp": AT,
            "message": {"content": content},
            **more,
        }

    return f".claude/projects/x/{session}.jsonl", [
        {"type": "queue-operation", "sessionId": session, "content": "Why is CI red?"},
        line("user", "Caveat", isMeta=True),
        line("user", "<command-name>/model</command-name>\n<command-args></command-args>"),
        line("user", [*text("<ide_opened_file>a.py</ide_opened_file>"), *text("Why is CI red?")]),
        line("assistant", text("Let me look.")),
        line("assistant", [{"type": "tool_use", "name": "Bash"}]),
        line("user", [{"type": "tool_result", "content": "3 failed"}]),
        line("assistant", text("Of a sub-agent"), isSidechain=True),
        line("assistant", text("A flaky test.")),
        line("user", "A summary", isCompactSummary=True),
        line("user", "yes"),
        line("assistant", text("Fixed it.")),
    ]


def codex(folder):
    def item(type, words):
        payload = {"type": "item_completed", "item": {"type": type, "content": text(words, "Text")}}
        return {"type": "event_msg", "timestamp": AT, "payload": payload}

    header = {"id": "s", "cwd": str(folder), "git": {"repository_url": "git@github.com:acme/shop.git"}}
    return ".codex/sessions/2026/03/01/rollout-s.jsonl", [
        {"type": "session_meta", "payload": header},
        {
            "type": "response_item",
            "payload": {"type": "message", "role": "user", "content": text("AGENTS.md")},
        },
        item("UserMessage", "Why is CI red?"),
        item("AgentMessage", "Let me look."),
        {"type": "response_item", "payload": {"type": "function_call"}},
        item("AgentMessage", "A flaky test."),
        {"type": "compacted", "payload": {"message": "A summary"}},
        item("UserMessage", "yes"),
        item("AgentMessage", "Fixed it."),
    ]


def gemini(folder):
    def line(id, type, content, **more):
        return {"id": id, "timestamp": AT, "type": type, "content": content, **more}

    return ".gemini/tmp/shop/chats/session-s.jsonl", [
        {"sessionId": "s", "projectHash": "0", "kind": "main"},
        line("0", "user", [{"text": f"<session_context>\n  - {folder}\n</session_context>"}]),
        line("1", "user", [{"text": "Why is CI red?"}, {"text": "<hook_context>Ours</hook_context>"}]),
        {"$set": {"lastUpdated": AT}},
        line("2", "gemini", "Let me look."),
        line("2", "gemini", "Let me look.", toolCalls=[{"name": "shell"}]),
        line("3", "user", [{"functionResponse": {"response": "3 failed"}}]),
        line("4", "gemini", "A fla"),
        line("4", "gemini", "A flaky test."),
        line("5", "user", [{"text": "A summary"}]),
        line("6", "gemini", [{"text": "Got it. Thanks for the additional context!"}]),
        line("7", "user", [{"text": "yes"}]),
        line("8", "gemini", "Fixed it."),
    ]


def cursor(folder):
    dashed = re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")
    wrapped = {"user": "<attached_files>a</attached_files><user_query>\n{}\n</user_query>", "assistant": "{}"}
    return f".cursor/projects/{dashed}/agent-transcripts/s/s.jsonl", [
        {"role": role, "message": {"content": text(wrapped[role].format(words))}} for role, words in SAID
    ]


WRITERS = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "cursor": cursor}


def save(user, name, lines):
    return user.write(name, "".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.parametrize("client", WRITERS)
def test_prompts_and_conclusions_go_to_their_project_once(user, muninn, shop, client):
    path = save(user, *WRITERS[client](shop))
    assert f"muninn import {client}" in muninn("install", client) and user.stored(shop) == []
    assert "Imported 4 turns" in muninn("install", client, "--import")
    assert "There already: 4" in muninn("import", client) and "There already: 4" in muninn("import", path)
    assert user.stored(shop) == SAID


@pytest.mark.parametrize("live_first", [True, False])
def test_importing_and_the_hooks_store_no_turn_twice(user, muninn, session, shop, live_first):
    live = session(id="s", transcript=(path := save(user, *claude_code(shop))))
    if not live_first:
        muninn("import", path)
    live.say("Why is CI red?", "A flaky test.")
    muninn("import", path)
    live.say("yes", "Fixed it.")
    assert user.stored(shop) == SAID


@pytest.mark.parametrize("is_live", [True, False])
def test_a_password_that_the_conclusion_repeats_is_masked(user, muninn, session, shop, is_live):
    said = {
        "user": "[WIP] log in as admin, pw Sunflower!88 and look. The db password is postgres",
        "assistant": "I used admin / Sunflower!88 and postgres is up.",
    }
    lines = [
        {"type": role, "sessionId": "s", "cwd": str(shop), "message": {"content": words}}
        for role, words in said.items()
    ]
    path = user.write("s.jsonl", "\n".join(map(json.dumps, lines)))
    if is_live:
        session(id="s", transcript=path).say(*said.values())
    muninn("import", path)
    assert user.stored(shop)[1:] == [("assistant", "I used admin / [PASSWORD] and postgres is up.")]


def test_a_resumed_session_goes_on_from_its_imported_turns(user, muninn, session, shop):
    muninn("import", path := save(user, *claude_code(shop)))
    (live := session(id="s", transcript=path)).start("resume")
    live.say("no", "A flaky test.")
    assert user.stored(shop) == [*SAID, ("user", "no"), ("assistant", "A flaky test.")]


def test_a_client_is_imported_into_the_store_that_its_hooks_use(user, muninn, shop):
    save(user, *codex(shop))
    muninn("install", "codex", "--url", "other.db")
    muninn("import", "codex")
    user.store = user.home / "other.db"
    assert user.stored(shop) == SAID


def test_a_forgotten_turn_stays_away(user, muninn, session, store, shop):
    session(id="s").say("Why is CI red?")
    project = store.project(find_project(shop).name)
    project.forget(next(iter(project.records())).id)
    muninn("import", save(user, *claude_code(shop)))
    assert user.stored(shop) == SAID[1:]


def test_a_project_with_capture_off_is_left_out(user, muninn, store, shop):
    store.project(find_project(shop).name).set_capture(False)
    assert "capture off: 4" in muninn("import", save(user, *claude_code(shop))) and user.stored(shop) == []


def test_a_session_with_capture_off_stays_out_once_capture_is_on_again(user, muninn, session, store, shop):
    (project := store.project(find_project(shop).name)).set_capture(False)
    session(id="s").say("Why is CI red?", "A flaky test.")
    project.set_capture(True)
    save(user, *claude_code(shop, "another"))
    assert "capture was off" in muninn("import", save(user, *claude_code(shop)).parent)
    assert user.stored(shop) == SAID


def test_the_sessions_of_a_moved_folder_stay_in_its_project(user, muninn, session, store, shop):
    session(id="s").say("Why is CI red?", "A flaky test.")
    moved = shop.rename(shop.with_name("moved"))
    muninn("import", save(user, *claude_code(shop, "before-the-install")))
    user.repository("shop")  # Another one takes its place.
    muninn("import", save(user, *claude_code(shop)))
    assert sorted(user.stored(moved)) == sorted(SAID * 2) and len(store.projects()) == 1


def test_the_sessions_of_a_deleted_folder_stay_out_of_the_general_memory(user, muninn, store, shop):
    paths = [save(user, *writer(shop)) for writer in (claude_code, codex)]
    shutil.rmtree(shop)
    for path in paths:
        muninn("import", path)
    assert list(store.records()) == []
    assert [each.name[:20].rpartition("-")[0] or each.name for each in store.projects()] == [
        "github.com/acme/shop",
        "shop",
    ]


def test_a_damaged_line_costs_only_itself(user, muninn, shop):
    name, lines = claude_code(shop)
    path = save(user, name, [*lines, {"type": "user", "message": 7}])
    path.write_text(path.read_text() + '{"type": "us')
    said = muninn("import", path, status=3)
    assert "line 13" in said and "line 14" in said and user.stored(shop) == SAID
