"""Declaring a command.

A command is a function of an `Invocation` and of its own parameters, written as typer takes them. If it names an
operation, it also takes that operation's options, as `**options`. The first line of its docstring is its summary in
`muninn --help`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from muninn.cli.options import Described
    from muninn.operations.declaration import Operation

F = TypeVar("F", bound=Callable[..., None])

_WITHOUT_PROJECTS = ("person", "people", "holds")


class Command(NamedTuple):
    function: Callable[..., None]
    store: bool
    person: bool
    project: bool
    options_of: Operation[..., Any] | None
    described: Mapping[str, Described | str]

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]


COMMANDS: dict[tuple[str, ...], Command] = {}
"""Every command, by the words of its name. Importing `muninn.cli` fills it."""
GROUPS: dict[tuple[str, ...], str] = {
    (): "Long-term memory for AI agents.\n\nTo start: `muninn demo`, then `remember`, `recall` and `ui`. "
    "For an agent: `mcp` or `serve`. `muninn COMMAND --help` says more of each."
}
"""The summary of each word that is followed by a command."""


def command(
    name: str,
    *,
    store: bool = True,
    person: bool = False,
    options_of: Operation[..., Any] | None = None,
    described: Mapping[str, Described | str] | None = None,
) -> Callable[[F], F]:
    """Declare a command, such as "recall", or "keys create" in the group "keys".

    It takes --config and --json; with `store`, --url, --tenant and --agent; with `person`, --phone and the like,
    and also --project unless its group is about people alone.

    `options_of` is an operation, from `api.deferred`. Each of its keyword-only parameters becomes an option, unless
    the function has a parameter of that name itself. `described` has the help of those options that
    `options.COMMON` lacks, or that mean something else here.
    """

    def declare(function: F) -> F:
        words = tuple(name.split())
        if words in COMMANDS:
            raise ValueError(f"There are two commands called {name!r}.")
        project = person and words[0] not in _WITHOUT_PROJECTS
        COMMANDS[words] = Command(function, store, person, project, options_of, described or {})
        GROUPS.setdefault(words[:-1], "")
        return function

    return declare


def group(name: str, summary: str) -> None:
    GROUPS[tuple(name.split())] = summary
