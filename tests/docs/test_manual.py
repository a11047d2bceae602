"""The manual's site, and its generated references."""

import re
import subprocess
import sys

import pytest
from support.manual_examples import ROOT


@pytest.mark.parametrize("name", ["python", "commands", "settings", "routes"])
def test_the_code_describes_all_that_a_reference_lists(name, monkeypatch):
    """A call or a command has a docstring, an option its `help`, and a setting a docstring under its line."""
    monkeypatch.syspath_prepend(ROOT)
    from manual.hooks import REFERENCES

    reference = REFERENCES[name].reference()
    assert reference.text.count("\n") > 100
    assert reference.undescribed == []


@pytest.mark.slow
def test_the_site_builds_strictly_and_loads_nothing_from_elsewhere(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr

    pages = {page.name: page.read_text(encoding="utf-8") for page in tmp_path.glob("*.html")}
    assert "admin.retract" in pages["python.html"] and "--explain" in pages["cli.html"]
    assert "storage.pool_size" in pages["configuration.html"] and "/call/graph.upsert" in pages["http.html"]
    elsewhere = r'<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)="(?:https?:)?//[^"]*'
    assert [found for page in pages.values() for found in re.findall(elsewhere, page)] == []
