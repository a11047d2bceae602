import io
import json
import os
from unittest import mock

import pytest
from support.coding_agents import User

from muninn import Memory
from muninn.cli import main
from muninn.coding.events import LAST_FAILURE, Hooks
from muninn.coding.setup import Setup


@pytest.fixture(scope="session")
def model():
    """The users' own environments are offline."""
    with Memory(":memory:") as memory:
        memory.remember("Download the model")


@pytest.fixture
def user(model, tmp_path, monkeypatch):
    """This process has the user's environment too, and nothing else."""
    user = User(tmp_path / "a home")
    monkeypatch.chdir(user.home)
    with mock.patch.dict(os.environ, user.environment | {"PATH": ""}, clear=True):
        yield user


@pytest.fixture
def shop(user):
    return user.repository("shop")


@pytest.fixture
def muninn(user, capsys, monkeypatch):
    """Runs the command in this process, and gives all that it prints."""

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO())
        ended, printed = main([*map(str, arguments)]), "".join(capsys.readouterr())
        assert ended == status and "Unexpected" not in printed, printed
        return printed

    return run


class Session:
    """A client's session, with the hooks in this process. Each event gives the block that the model gets."""

    def __init__(self, hooks, state, folder, id, transcript=None):
        self.hooks, self.state = hooks, state
        self.fields = {
            "session_id": id,
            "cwd": str(folder),
            "transcript_path": transcript and str(transcript),
        }

    def output(self, event, **fields):
        lines = []
        self.hooks.answer(
            b"\0" + json.dumps({"hook_event_name": event} | self.fields | fields).encode(), lines.append
        )
        assert not (self.state / LAST_FAILURE).exists(), (self.state / LAST_FAILURE).read_text()
        return json.loads(lines[0].strip() or "{}")

    def __call__(self, event, **fields):
        return self.output(event, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self("SessionStart", source=source)

    def say(self, prompt, conclusion=None):
        block = self("UserPromptSubmit", prompt=prompt)
        self("Stop", last_assistant_message=conclusion)
        return block


@pytest.fixture
def store(user):
    with Memory(background=False) as memory:
        yield memory


@pytest.fixture
def session(user, store, shop):
    numbers = iter(range(1000))

    def new(folder=shop, client="claude-code", id=None, transcript=None):
        (setup := Setup(Setup.folder_of(client))).save()
        return Session(
            Hooks(setup, lambda: store), setup.folder, folder, id or f"s{next(numbers)}", transcript
        )

    return new
