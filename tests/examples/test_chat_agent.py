import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.loopback import LoopbackServer

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat_agent.py"


def run(*arguments, said=""):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], input=said, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_example_remembers_with_and_without_a_model(tmp_path):
    agent = (EXAMPLE, "--store", tmp_path / "chat.db")
    assert run(*agent, said="I live in Lisbon\n") == "agent: Noted.\n"
    assert "I live in Lisbon" in run(*agent, said="Where do I live?\n")
    with LoopbackServer(models=("chat",), chat=lambda messages: "In Lisbon.") as server:
        assert (
            run(*agent, "--base-url", server.url, "--model", "chat", said="Where do I live?\n")
            == "agent: In Lisbon.\n"
        )
    system, block, _ = server.requests[0].body["messages"]
    assert "Lisbon" in system["content"]
    assert block["content"].startswith("<recall>")


@pytest.mark.slow
def test_the_commands_journal_and_recall(tmp_path):
    def muninn(*words, said=""):
        return run("-m", "muninn", *words, "--url", tmp_path / "memory.db", said=said)

    history = json.dumps({"messages": [{"role": "user", "content": "I live in Lisbon"}]})
    (saved,) = json.loads(muninn("hooks", "after-run", "--json", said=history))
    assert json.loads(muninn("context", "--json", "--channel", "sms"))["ids"] == [saved["id"]]
    question = json.dumps([{"role": "user", "content": "Where do I live?"}])
    assert "[1] user: I live in Lisbon" in muninn("hooks", "before-run", said=question)
    assert "Lisbon" in muninn("hooks", "build-agent")
    assert "Lisbon" in muninn("hooks", "compact")
