"""The shape of the imports, beyond the layers that import-linter checks."""

import re
from pathlib import Path

import grimp

import muninn
from muninn.api.deferred import MODULES

ROOT = Path(muninn.__file__).parent
SOURCES = {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in ROOT.rglob("*.py")}


def files_with(pattern):
    return {name for name, text in SOURCES.items() if re.search(pattern, text, re.MULTILINE)}


def test_no_module_is_in_an_import_cycle():
    """Imports inside functions and for type checkers count too."""
    graph = grimp.build_graph("muninn", cache_dir=None)
    cyclic = {
        name
        for name in graph.modules
        if graph.find_upstream_modules(name) & graph.find_downstream_modules(name)
    }
    assert cyclic == set()


def test_no_module_is_found_by_searching_folders():
    assert files_with(r"\bpkgutil\b|glob\(.*\.py\b") == set()


def test_modules_are_imported_by_name_only_from_fixed_tables():
    """Such an import could hide a cycle. These two only defer what their own imports for type checkers show."""
    assert files_with(r"""(import_module|__import__)\((?!["'](?!muninn))""") == {
        "__init__.py",
        "api/deferred.py",
    }


def test_every_module_of_operations_and_commands_is_listed():
    listed = [(folder, name) for folder, names in MODULES.items() for name in names]
    assert {f"operations/{folder}/{name}.py" for folder, name in listed} == files_with(r"^@operation\(")
    assert len({name for _, name in listed}) == len(listed), "Two modules of operations have the same name."
    commands = re.findall(r"^    (\w+),$", SOURCES["cli/commands/__init__.py"], re.MULTILINE)
    assert {f"cli/commands/{name}.py" for name in commands} == files_with(r"^@command\(")
