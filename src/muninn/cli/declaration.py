"""Declaring a command.

A command is a function of an `Invocation` and of its own parameters, written as typer takes them. The first
line of its docstring is its summary in `muninn --help`.
"""

import inspect
import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., None])


class Command(NamedTuple):
    function: Callable[..., None]
    store: bool
    person: bool

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]


COMMANDS: dict[tuple[str, ...], Command] = {}
"""By the words of their names."""
GROUPS: dict[tuple[str, ...], str] = {
    (): "Long-term memory for AI agents.\n\nTo start: `muninn demo`, then `remember`, `recall` and `ui`. "
    "For an agent: `mcp` or `serve`. `muninn COMMAND --help` says more of each."
}
"""The summary of each word that is followed by a command."""


def command(name: str, *, store: bool = True, person: bool = False) -> Callable[[F], F]:
    """Declare a command, such as "recall", or "keys create" in the group "keys".

    It takes --config and --json; with `store`, --url, --tenant and --agent; with `person`, --phone and its kin.
    """

    def declare(function: F) -> F:
        words = tuple(name.split())
        if words in COMMANDS:
            raise ValueError(f"There are two commands called {name!r}.")
        COMMANDS[words] = Command(function, store, person)
        GROUPS.setdefault(words[:-1], "")
        return function

    return declare


def group(name: str, summary: str) -> None:
    GROUPS[tuple(name.split())] = summary


def discover() -> None:
    package = import_module("muninn.cli.commands")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
