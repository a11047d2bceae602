"""The installed commands as real processes: the socket, faults, many sessions at once, and `muninn doctor`."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import apsw
import pytest
from support.coding_agents import HOOKS

from muninn.coding.setup import Setup

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def installed(muninn):
    muninn("install", "claude-code")


def test_with_a_server_the_hook_imports_almost_nothing_and_works_without_it_too(user, shop):
    with user.server(shop) as server:
        command = user.hook_command("claude-code").replace(" -S ", " -S -X importtime ")
        event = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": "s",
            "cwd": str(shop),
            "prompt": "先确认再改★ port 5544",
        }
        done = subprocess.run(command, shell=True, input=json.dumps(event), capture_output=True, text=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "_socket" in imported and not imported & {"muninn", "site", "re", "json", "enum", "typing"}

        server.send_signal(signal.SIGSTOP)
        try:
            assert "5544" in user.hook("SessionStart", shop, "while stopped")
        finally:
            server.kill()
    block = json.loads(user.hook("UserPromptSubmit", shop, "after a kill", prompt="which port was it?"))
    assert "先确认再改★ port 5544" in block["hookSpecificOutput"]["additionalContext"]
    assert user.sockets() == []


@pytest.mark.parametrize("ending", ["close", "terminate"])
def test_the_server_ends_with_its_client_and_leaves_no_socket(user, shop, ending):
    with user.server(shop) as server:
        server.stdin.close() if ending == "close" else server.terminate()
        assert server.wait(60) == 0
    assert user.sockets() == user.processes() == []


def test_a_repositorys_own_settings_and_modules_do_not_reach_the_hook(user, shop):
    (shop / "json.py").write_text("raise SystemExit(2)")
    user.environment |= {"MUNINN_URL": str(shop / "app.db"), "PYTHONPATH": str(shop)}
    user.hook("UserPromptSubmit", shop, prompt="The port is 5544")
    assert user.stored(shop) == [("user", "The port is 5544")] and not (shop / "app.db").exists()


def test_ten_sessions_at_once_lose_nothing_while_their_servers_come_and_go(user, shop):
    repositories = [shop, user.repository("other")]

    def turns(number):
        return [
            (f"Session {number} asks about step {step}", f"Step {step} of {number} is done")
            for step in range(4)
        ]

    def work(number):
        for step, (prompt, conclusion) in enumerate(turns(number)):
            if (number, step) == (0, 2):
                servers[0].terminate()
            user.hook("UserPromptSubmit", repositories[number % 2], f"s{number}", prompt=prompt)
            user.hook("Stop", repositories[number % 2], f"s{number}", last_assistant_message=conclusion)

    with ExitStack() as stack, ThreadPoolExecutor(10) as pool:
        servers = [stack.enter_context(user.server(each)) for each in repositories]
        list(pool.map(work, range(10)))
    with ThreadPoolExecutor(10) as pool:  # and with no server at all
        list(
            pool.map(
                lambda n: user.hook("UserPromptSubmit", repositories[n % 2], f"s{n}", prompt=f"Bye from {n}"),
                range(10),
            )
        )
    for first, repository in enumerate(repositories):
        said = [text for n in range(first, 10, 2) for text in (*sum(turns(n), ()), f"Bye from {n}")]
        assert sorted(text for _, text in user.stored(repository)) == sorted(said)
    assert user.processes() == []


def test_a_locked_store_still_gives_its_context(user, shop):
    user.hook("UserPromptSubmit", shop, prompt="The staging port is 5544")
    (holder := apsw.Connection(str(user.store))).execute("BEGIN IMMEDIATE")
    try:
        assert "5544" in user.hook("UserPromptSubmit", shop, "two", prompt="what is the staging port?")
    finally:
        holder.close()
    assert user.processes() == []


def damage_the_store(user):
    user.store.write_bytes(b"not a database" * 999)


def lose_the_model(user):
    setup = Setup.read(Setup.folder_of("claude-code"))
    setup.environment |= {"HF_HUB_CACHE": str(user.home / "empty"), "HF_HUB_OFFLINE": "1"}
    setup.save()


def lose_the_setup(user):
    (Setup.folder_of("claude-code") / "setup.json").unlink()


def lose_the_script(user):
    user.write(
        HOOKS["claude-code"], (user.home / HOOKS["claude-code"]).read_text().replace("hook.py", "hook.gone")
    )


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (damage_the_store, "memory.db"),
        (lose_the_model, "Connect to the internet"),
        (lose_the_setup, "muninn install claude-code"),
        (lose_the_script, "muninn install claude-code"),
    ],
)
def test_a_fault_never_blocks_the_agent_and_the_doctor_names_the_fix(user, muninn, shop, fault, fix):
    fault(user)
    assert user.hook("UserPromptSubmit", shop, prompt="The port is 5544") == ""
    assert any(fix in line for line in muninn("doctor", status=1).splitlines() if " failed " in line)


def test_input_that_is_no_event_is_ignored(user):
    done = subprocess.run(user.hook_command("claude-code"), shell=True, input=b"\xff[", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_the_doctor_tries_every_part_and_leaves_no_memory(user, muninn, store):
    findings = {each["check"]: each["status"] for each in json.loads(muninn("doctor", "--json"))}
    assert findings == {
        "settings": "ok",
        "server": "ok",
        "hook": "ok",
        "hook with no server": "ok",
        "use": "note",
    }
    assert list(store.records()) == store.projects() == user.processes() == []
