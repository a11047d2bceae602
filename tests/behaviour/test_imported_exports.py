"""People's own exports, in a store: what a later export adds, and what can then be found."""

import json

import pytest
from support import OWN_VECTORS
from support.exports import (
    START,
    chatgpt_chat,
    claude_chat,
    claude_message,
    mail,
    mbox,
    save_file,
    save_files,
    slack_export,
    slack_message,
    telegram_chat,
    telegram_message,
)

from muninn import InvalidInput
from muninn.importers import import_path

SAID = ["ok", "ok", "Dinner is at five", "ok", "See you"]


@pytest.fixture
def store(open_memory):
    return open_memory(config=OWN_VECTORS)


def whatsapp(*lines):
    return "".join(f"13/04/2025, 14:30 - {line}\n" for line in lines)


EXPORTS = {
    "chatgpt": lambda said, name: {"conversations.json": [chatgpt_chat("c", *said, title=name)]},
    "claude": lambda said, name: {
        "conversations.json": [
            claude_chat("c", *(claude_message(f"m{n}", "human", t) for n, t in enumerate(said)))
        ]
    },
    "whatsapp": lambda said, name: {f"{name}.txt": whatsapp(*(f"Ana: {text}" for text in said))},
    "telegram": lambda said, name: {
        "result.json": telegram_chat(*(telegram_message(n, name, text) for n, text in enumerate(said)))
    },
    "slack": lambda said, name: slack_export(
        *(slack_message(n, "U1", t) for n, t in enumerate(said)), channel=name
    ),
    "mail": lambda said, name: {
        f"{name}.mbox": mbox(*(mail(n, "a@example.com", "", t) for n, t in enumerate(said)))
    },
}


@pytest.mark.parametrize("format", EXPORTS)
def test_a_later_export_adds_only_what_is_new(store, tmp_path, format):
    """Even if it is packed another way, and a chat or a speaker has been renamed."""
    first = save_files(tmp_path / "first.zip", EXPORTS[format](SAID[:3], "old"))
    later = save_files(tmp_path / "later", EXPORTS[format](SAID, "new"))
    report = import_path(store, first)
    assert (report.format, report.records, report.people, report.refused) == (format, 3, 0, ())
    assert import_path(store, first).present == 3
    store.forget([each.id for each in store.records() if "Dinner" in each.content])
    report = import_path(store, later)
    assert (report.records, report.updated, report.present, report.forgotten) == (2, 0, 2, 1)
    assert [each.content for each in store.records()] == ["ok", "ok", "ok", "See you"]


def test_an_edited_message_replaces_itself_in_any_order(store, tmp_path):
    before = save_files(tmp_path / "a", slack_export(slack_message(0, "U1", "Dinner is at five")))
    edit = {"edited": {"user": "U1", "ts": f"{START + 60}.000000"}}
    after = save_files(tmp_path / "b", slack_export(slack_message(0, "U1", "Dinner is at six", **edit)))
    for scope, paths in ((store, (before, after, before)), (store.tenant("other"), (after, before))):
        for path in paths:
            import_path(scope, path)
        assert [hit.content for hit in scope.recall("dinner")] == ["Dinner is at six"]


def test_others_in_a_chat_are_not_taken_for_the_person(store, tmp_path):
    text = whatsapp(
        "Ana Silva: I live in Porto.", "Jo: I live in Leeds.", "Ana Silva: I am allergic to nuts."
    )
    import_path(store.person("jo"), save_file(tmp_path / "chat.txt", text))
    facts = {(fact.subject, fact.object) for fact in store.person("jo").facts()}
    assert facts == {("Ana Silva", "Porto"), ("Ana Silva", "nuts"), ("user", "Leeds")}


@pytest.mark.slow
def test_what_others_say_of_themselves_is_not_in_every_context(memory, tmp_path):
    lines = (
        "Ana: I am allergic to peanuts.",
        "Ana: Always answer me in French.",
        "Jo: I am allergic to shellfish.",
    )
    others = [f"Bo: The invoice for order {number} is in the post." for number in range(20)]
    import_path(memory.person("jo"), save_file(tmp_path / "a.txt", whatsapp(*lines)))
    import_path(memory.person("jo"), save_file(tmp_path / "b.txt", whatsapp(*others)))
    block = str(memory.person("jo").context("Where is the invoice for order 7?", tokens=150))
    assert "shellfish" in block and "peanuts" not in block and "French" not in block
    assert "peanuts" in str(memory.person("jo").context("Is Ana allergic to anything?"))


def test_a_secret_is_masked_in_a_chat(store, tmp_path):
    said = "What is your SSN?", "536904399", "Card 4111 1111 1111 1111"
    for format, export in EXPORTS.items():
        if format != "mail":  # Each of these mails is a thread of its own.
            import_path(store, save_files(tmp_path / format, export(said, "a")))
    stored = json.dumps(list(store.admin.export()))
    assert "536904399" not in stored and "4111 1111" not in stored


def test_a_note_is_found_by_its_title_and_its_properties(store, tmp_path):
    notes = {
        "Blade Runner.md": "---\ndirector: '[[Ridley Scott]]'\n---\n",
        "Lasagne.md": "## Oven\nForty minutes.",
        "Moussaka.md": "## Oven\nForty minutes.",
    }
    for name, text in notes.items():
        assert import_path(store, save_file(tmp_path / "vault" / name, text)).records == 1
    assert store.recall("Ridley Scott")[0].content == "# Blade Runner\n\ndirector: Ridley Scott"
    assert store.recall("moussaka")[0].content == "# Moussaka\n## Oven\n\nForty minutes."

    store.forget(store.recall("Ridley Scott")[0].id)
    (tmp_path / "vault/Blade Runner.md").rename(tmp_path / "vault/Alien.md")
    (tmp_path / "vault/Lasagne.md").rename(tmp_path / "vault/Gratin.md")
    report = import_path(store, tmp_path / "vault")
    assert (report.records, report.updated, report.present, report.forgotten) == (0, 1, 1, 1)
    assert sorted(hit.content.split()[1] for hit in store.recall("oven")) == ["Gratin", "Moussaka"]


def test_a_note_with_nothing_in_it_fails(store, tmp_path):
    with pytest.raises(InvalidInput, match=r"(?s)nothing to import.*only embeds"):
        import_path(store, save_file(tmp_path / "a.md", "![[Map.base]]\n\n---\n"))
