"""Whatever the deployment page and the runbook tell an operator to type exists."""

import re

import pytest

from muninn.cli import main
from muninn.cli.declaration import COMMANDS
from muninn.config.sources import CONFIG_VARIABLE, KEYS, SECTIONS, VARIABLES


@pytest.fixture(params=["deployment.md", "runbook.md"])
def page(request, root):
    return (root / "docs" / request.param).read_text()


def test_commands_and_their_options_exist(page, capsys):
    lines = re.findall(r"(?:^|`|-- |exec \S+ )muninn ([a-z][^`#\n]*)", page, re.M)
    lines += re.findall(r"run --rm node-1 (.*)", page)
    assert lines
    for line in set(lines):
        words = tuple(line.split())
        name = words[:2] if words[:2] in COMMANDS else words[:1]
        assert name in COMMANDS, line
        assert main([*name, "--help"]) == 0
        options = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert {word for word in words if word.startswith("--")} <= set(options), line


def test_settings_exist(page):
    keys = set(re.findall(rf"`((?:{'|'.join(SECTIONS)})\.\w+)`", page))
    assert keys and keys <= set(KEYS)
    assert set(re.findall(r"MUNINN_(?!TEST_)\w+", page)) <= {CONFIG_VARIABLE, *VARIABLES}
