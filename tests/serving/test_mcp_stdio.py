"""`muninn mcp`, as a real process."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from mcp import StdioServerParameters
from support.mcp_clients import connected, said

from muninn import Memory
from muninn.cli import main

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
STALLED_DOWNLOAD = """if True:
    import sys, threading
    from concurrent.futures import ThreadPoolExecutor
    from muninn.cli import main
    from muninn.serving import services
    from muninn.serving.mcp import stdio

    def download(memory):
        print("Downloading", flush=True)
        ThreadPoolExecutor().submit(threading.Event().wait).result()

    services.load_model, stdio.PATIENCE = download, 0.1
    sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(autouse=True)
def outside_any_repository(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def command(*arguments, **environment):
    words = ["-m", "muninn", "mcp", *map(str, arguments)]
    return StdioServerParameters(command=sys.executable, args=words, env=os.environ | environment)


@contextmanager
def piped(url, program=("-m", "muninn"), **environment):
    """Gives the process and a way to ask it, for tests of the bytes themselves."""
    words = [sys.executable, *program, "mcp", "--url", str(url)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, env=os.environ | environment, **pipes) as process:
        watchdog = threading.Timer(90, process.kill)  # so that a read fails, and does not hang
        watchdog.start()

        def send(**message):
            process.stdin.write(
                json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n"
            )
            process.stdin.flush()

        def ask(method, **params):
            send(id=1, method=method, params=params)
            return json.loads(process.stdout.readline().decode())["result"]

        try:
            assert ask("initialize", **HELLO)["serverInfo"]["name"] == "muninn"
            send(method="notifications/initialized")
            yield process, ask
        finally:
            watchdog.cancel()
            process.kill()


def test_two_servers_on_one_new_file_keep_every_write(tmp_path):
    def work(mode):
        with connected(command("--url", tmp_path / "m.db", "--person", "jo"), mode=mode) as agent:
            ids = [agent("remember", content=f"Note {number} by {mode}")["id"] for number in range(20)]
            assert said(agent.found(f"Note 7 by {mode}"))[0] == f"Note 7 by {mode}"
            return ids

    with ThreadPoolExecutor() as threads:
        written = [id for ids in threads.map(work, ["auto", "legacy"]) for id in ids]
    with Memory(tmp_path / "m.db", background=False) as memory:
        assert sorted(record.id for record in memory.person("jo").records()) == sorted(written)
        assert len(written) == 40 and memory.check()


def test_any_text_round_trips_under_an_ascii_locale(tmp_path):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    with piped(tmp_path / "m.db", **locale) as (process, ask):
        ask("tools/call", name="remember", arguments={"content": "先确认再改★"})
        found = ask("tools/call", name="recall", arguments={"queries": ["确认"]})
        assert said(found["structuredContent"]["results"][0]["memories"]) == ["先确认再改★"]
        assert "先确认再改★" in found["content"][0]["text"]
        assert process.communicate(timeout=60) == (b"", b"") and process.returncode == 0


def test_it_answers_and_can_leave_while_the_model_downloads(tmp_path):
    with piped(tmp_path / "m.db", program=("-c", STALLED_DOWNLOAD)) as (process, ask):
        assert len(ask("tools/list")["tools"]) == 5
        assert process.stderr.readline() == b"Downloading\n"
        early = ask("tools/call", name="remember", arguments={"content": "A note"})
        assert early["isError"] and "Nothing was done. Try again in" in early["content"][0]["text"]
        assert process.communicate(timeout=60) == (b"", b"") and process.returncode == 0


def test_a_store_that_cannot_be_opened_is_an_error_until_it_is_mended(tmp_path):
    (path := tmp_path / "m.db").write_text("This is not a database. " * 100)
    with piped(path) as (process, ask):
        failed = ask("tools/call", name="remember", arguments={"content": "A note"})
        assert failed["isError"] and str(path) in failed["content"][0]["text"]
        assert str(path).encode() in process.stderr.readline()
        path.unlink()
        assert not ask("tools/call", name="remember", arguments={"content": "A note"})["isError"]
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


def test_it_works_on_a_remote_server_as_a_writer_at_most(server, tenant):
    store = server.memory.tenant(tenant)
    rule = store.remember("Refunds take 14 days", trust="verified", visibility="shared")
    key = server.key(tenant, "admin", agent="desk")
    with connected(command("--url", server.url, MUNINN_API_KEY=key)) as agent:
        first, second = (agent("remember", content="I live in Lisbon")["id"] for _ in range(2))
        assert store.agent("desk").get(first).agent == "desk"
        assert agent.found("How long do refunds take?")[0]["marks"] == ["verified"]
        assert "Lisbon" in agent("context")["text"]
        assert agent("trace", answer="You live in Lisbon")["statements"][0]["memories"]
        assert agent("forget", ids=[first])["duplicates"] == [second]
        assert "Only an admin" in agent.error("forget", ids=[rule.id])
        server.revoke(tenant, key)
        assert "unauthenticated" in agent.error("recall", queries=["refunds"])


@pytest.mark.parametrize(
    "options", [["--people", "--person", "jo"], ["--person", "jo", "--email", "jo@example.com"]]
)
def test_options_that_disagree_are_refused(options, capsys):
    assert main(["mcp", *options]) == 1 and "only one of" in capsys.readouterr().err
