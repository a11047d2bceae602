"""Every example in the README and the manual is run, or checked by what would read it.

Shell examples are only parsed here. test_docs_shell.py runs them.
"""

import json
import re
import shlex
import subprocess
import tomllib

import pytest
from support.manual_examples import PAGES, ROOT, examples, pages_with

from muninn import Memory
from muninn.cli.declaration import COMMANDS
from muninn.cli.dispatch import parser_of
from muninn.config import load_settings
from muninn.config.sources import CONFIG_VARIABLE, VARIABLES
from muninn.evaluation.labelled import read_conversations
from muninn.model.settings import Settings


def by_name(value):
    return value.name


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_example_is_in_a_language_that_is_checked():
    checked = {"python", "sh", "toml", "json", "ini", "text"}
    assert [example.name for example in examples() if example.language not in checked] == []


@pytest.mark.parametrize("page", pages_with("python"), ids=by_name)
def test_python_runs_and_prints_what_is_shown(page, tmp_path, monkeypatch, capsys):
    """A page's examples run in order, as one program."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MUNINN_DATA_DIR", str(tmp_path))
    names = {"__name__": "__main__"}
    for example in examples("python", [page]):
        exec(compile(example.code, str(page), "exec"), names)
        printed = capsys.readouterr().out
        if example.shown is not None:
            example.check_output(printed)


def check_command(words):
    """Its options exist, and it has the arguments that it needs."""
    name = tuple(words[:2]) if tuple(words[:2]) in COMMANDS else tuple(words[:1])
    assert name in COMMANDS, words
    parser_of(name).make_context("muninn", words[len(name) :])


@pytest.mark.parametrize("page", pages_with("sh"), ids=by_name)
def test_shell_names_real_commands_and_variables(page):
    script = "".join(example.code for example in examples("sh", [page])).replace("\\\n", " ")
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert set(re.findall(r"MUNINN_(?!TEST_)\w+", script)) <= {CONFIG_VARIABLE, *VARIABLES}
    for line in re.findall(
        r"(?:^(?:\w+=\S+ )?|\| |\$\(|-- |exec \S+ )muninn ([a-z][^|&>)\n]*)", script, re.M
    ):
        check_command(shlex.split(line, comments=True))


@pytest.mark.parametrize("example", examples("toml"), ids=by_name)
def test_toml_loads(example, tmp_path):
    if example.code.startswith("# walrus.toml"):
        from muninn.serving.walrus.arguments import Config

        assert Config.model_validate(tomllib.loads(example.code)["services"]["memory"]["config"]) != Config()
        return
    (tmp_path / "embedding.key").write_text("key")
    (tmp_path / "muninn.toml").write_text(example.code, encoding="utf-8")
    assert load_settings(tmp_path / "muninn.toml") != Settings()


@pytest.mark.parametrize("example", examples("json"), ids=lambda example: example.page.name)
def test_json_is_what_its_reader_takes(example, tmp_path):
    """Output, such as a line of the log, need only be JSON."""
    match json.loads(example.code):
        case {"mcpServers": {"muninn": {"args": words}}}:
            check_command(words)
        case {"content": _} as record:
            with Memory(":memory:") as memory:
                assert memory.remember(**record).record.content == record["content"]
        case {"questions": _}:
            (tmp_path / "mine.jsonl").write_text(example.code, encoding="utf-8")
            assert len(list(read_conversations(tmp_path / "mine.jsonl"))) == 1


@pytest.mark.parametrize("example", examples("ini"), ids=by_name)
def test_compose_reads_each_variable(example):
    names = set(re.findall(r"^(?!COMPOSE_)(\w+)=", example.code, re.M))
    assert names and names <= set(re.findall(r"\$\{(\w+)", (ROOT / "compose.yaml").read_text()))


def test_every_extra_that_is_named_exists():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = {
        name
        for names in re.findall(r"(?:muninn-memory|'\.)\[([\w,-]+)]", manual)
        for name in names.split(",")
    }
    assert named and named <= extras.keys()
