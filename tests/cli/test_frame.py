import json
import os
import pty
import re
import signal
import subprocess
import sys
from functools import partial

import pytest
from support import OWN_VECTORS, notes, python

from muninn import Memory
from muninn.cli.declaration import COMMANDS
from muninn.cli.dispatch import parser_of

MUNINN = [sys.executable, "-m", "muninn"]
HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m [bold red]x[/] :smile: \u202eab\rcd\nline"


def test_every_command_has_help_and_json(muninn):
    for words, command in COMMANDS.items():
        assert command.summary and "--json" in muninn(*words, "--help")
        assert re.search(rf"^  {words[-1]} +\w", muninn(*words[:-1]), re.MULTILINE)


def test_every_option_has_help():
    """A new parameter of an operation is an option at once. Describe it in the command, or in `options.COMMON`."""
    assert [
        (words, each.name) for words in COMMANDS for each in parser_of(words).params if not each.help
    ] == []


def test_an_option_takes_its_choices_and_default_from_the_operation(muninn):
    shown = " ".join(muninn("graph", "neighbours", "--help").split())
    assert "--direction WAY Which way the relations point. One of: out, in, both. Default: both." in shown
    first, second = muninn("remember", "First"), muninn("remember", "Second")
    assert [each["id"] for each in muninn.json("list", "--newest-first")] == [second, first]


def test_help_imports_nothing_heavy():
    code = """if True:
        import sys, typer
        before = set(sys.modules)
        from muninn.cli import main
        main(["--help"])
        print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"typer"})
    """
    assert python(code).splitlines()[-1] == "{'muninn'}"


def test_shared_options_go_before_or_after(muninn):
    muninn(
        "--url", "other.db", "--tenant=t", "remember", "A note", "--agent", "a", "--email", "Jo@Example.com"
    )
    place = ("--url", "other.db", "--tenant", "t")
    assert muninn.json("--email", "jo@example.com", "list", *place)[0]["agent"] == "a"
    assert muninn.json("list", *place) == muninn.json("list", "--url", "other.db", "--person", "list") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recal"], "Did you mean 'recall'"),
        (["--tennant", "t", "list"], "--tennant"),
        (["recall"], "Missing argument"),
        (["recall", "x", "--limit", "many"], "--limit"),
        (["recall", "x", "--where", "{"], "--where is not valid JSON"),
        (["recall", "x", "--since", "soon"], "not a time"),
        (["stats", "--phone", "+4915123456789"], "--phone"),
        (["list", "--person", "a", "--cookie", "b"], "exactly one"),
        (["remember", "x", "--ttl", "1 month"], "duration"),
        (["remember", "x", "--tier", "deep"], "episodic"),
        (["remember"], "empty"),
        (["get", "a\u202eb"], "a\\u202eb"),
        (["list", "--config", "missing.toml"], "missing.toml"),
        (["configure", "facts=1"], "SECTION.KEY"),
        (["import", "missing.jsonl"], "missing.jsonl: No such file"),
    ],
)
def test_an_error_is_one_line(muninn, arguments, message):
    Memory("memory.db").close()
    assert message in muninn.error(*arguments)


def test_reading_creates_no_store(muninn, url, tmp_path):
    for command in (["recall", "x"], ["list"], ["stats"], ["check"], ["export", "out"], ["forget", "x"]) * 2:
        assert "There is no store" in muninn.error(*command, "--url", url)
    assert list(tmp_path.iterdir()) == []


def test_stored_text_does_not_act(muninn):
    id = muninn(
        "remember", HOSTILE, "--metadata", f"{HOSTILE}={HOSTILE}", "--source", HOSTILE, "--fact", HOSTILE
    )
    for command in (["list"], ["get", id], ["history", id], ["recall", "title"], ["facts"], ["export"]):
        for printed in (muninn(*command), muninn(*command, "--json")):
            assert "[bold red]x[/] :smile:" in printed
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^line", printed, re.MULTILINE)
    assert muninn.json("get", id)["content"] == HOSTILE

    reading, writing = pty.openpty()
    subprocess.run([*MUNINN, "history", id], stdout=writing, check=True, timeout=60)
    shown = re.sub(r"\x1b\[[0-9;]*m", "", os.read(reading, 9999).decode())
    os.close(reading), os.close(writing)
    assert "\\x1b[2J\\x9b31m [bold red]x[/] :smile:" in shown and "\x1b" not in shown


@pytest.mark.slow
def test_a_locale_that_is_not_utf8(muninn):
    Memory("memory.db", config=OWN_VECTORS).remember("First")
    locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(*arguments, stdin=b""):
        return subprocess.run(
            [*MUNINN, *arguments], input=stdin, env=locale, capture_output=True, check=True
        ).stdout

    assert json.loads(run("remember", "先确认", "--json"))["record"]["content"] == "先确认"
    assert json.loads(run("remember", "--json", stdin="再改★\n".encode()))["record"]["content"] == "再改★"
    assert b"\\u518d" in run("recall", "再改", "--explain")


@pytest.mark.parametrize("status", [130, 141])
@pytest.mark.slow
def test_an_interrupt_and_a_closed_pipe_are_quiet(muninn, status):
    with Memory("memory.db", config=OWN_VECTORS) as memory:
        memory.remember_many(notes(600))
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*MUNINN, "export"], preexec_fn=heed, **pipes) as process:
        process.stdout.readline()
        if status == 130:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", status)
