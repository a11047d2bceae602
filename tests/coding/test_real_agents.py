"""Claude Code, Codex and Gemini CLI themselves, each against a mock model in a network of its own."""

import time

import pytest
from support.coding_agents import SERVERS, real_agents

pytestmark = pytest.mark.slow

CLIENTS = ("claude-code", "codex", "gemini")


@pytest.fixture(scope="module")
def agents():
    """Before the environment is emptied, since it says whether they may be missing."""
    real_agents()


@pytest.fixture(autouse=True)
def installed(agents, user, muninn):
    user.point_agents_at_the_mock()
    muninn("install", *CLIENTS)


def test_what_is_said_in_one_client_reaches_the_others_and_no_other_repository(user, muninn, shop):
    (shop / "src").mkdir()
    things = dict(zip(CLIENTS, ("staging database", "payment sandbox", "image resizer"), strict=True))
    said = []
    for number, (client, thing) in enumerate(things.items()):
        prompt, conclusion = (
            f"The {thing} listens on port 554{number}.",
            f"I wrote that into settings{number}.toml.",
        )
        user.agent(
            client,
            shop,
            f"{prompt} <private>salary9000</private>",
            {"tool": "none", "arguments": {}},
            conclusion,
        )
        said += [("user", prompt), ("assistant", conclusion)]
    assert user.stored(shop) == said

    question = "Which ports do the staging database, the payment sandbox and the image resizer listen on?"
    elsewhere = user.repository("elsewhere/shop")
    for client in CLIENTS:
        request = user.agent(client, shop / "src", question)[0]
        assert all(f"port 554{number}" in request for number in range(3)), client
        assert "Where the last session stopped" in request and "salary9000" not in request
        assert "port 554" not in user.agent(client, elsewhere, question)[0]

    stored = user.stored(shop)
    for client in CLIENTS:
        assert "Imported 0 records" in (report := muninn("import", client)) and "There already: 6" in report
    assert user.stored(shop) == stored
    deadline = time.monotonic() + 30
    while user.processes():
        assert time.monotonic() < deadline, user.processes()
        time.sleep(0.2)


@pytest.mark.parametrize("client", CLIENTS)
def test_sessions_from_before_the_install_are_remembered_by_the_hooks_and_the_tools(
    user, muninn, shop, client
):
    muninn("uninstall", client)
    user.agent(client, shop, "Never deploy on Fridays.", "I will not.")
    user.agent(client, shop, "The staging port is 5544.", "Noted.", resume=True)
    muninn("install", client, "--import")
    if client == "gemini":  # Headless, it hides the tools that it would have to ask about.
        settings = user.read(SERVERS[client])
        settings["mcpServers"]["muninn"]["trust"] = True
        user.write(SERVERS[client], settings)
    if client == "codex":  # It does not wait for a server that is slow to start on a busy machine.
        user.write(SERVERS[client], (user.home / SERVERS[client]).read_text() + "required = true\n")
    recall = {"tool": "recall", "arguments": {"queries": ["staging port"]}}
    first, *_, last = user.agent(client, shop, "hello", recall, "Hello to you.")
    assert "Never deploy on Fridays." in first and last.count("5544") > first.count("5544")
    user.agent(client, shop, "And goodbye to you.", "Bye for now.", resume=True)
    assert "Imported 0 records" in muninn("import", client) and len(user.stored(shop)) == 8


def test_claude_code_is_briefed_again_after_a_compaction_and_a_fork_repeats_nothing(user, muninn, shop):
    user.agent("claude-code", shop, "Never deploy on Fridays.", "I will not.")
    user.agent("claude-code", shop, "/compact", "A summary.", resume=True)
    assert (
        "Conventions:"
        in user.agent("claude-code", shop, "What is next?", resume=True, options=["--fork-session"])[0]
    )
    assert "Imported 0 records" in muninn("import", "claude-code") and len(user.stored(shop)) == 4
