"""From the arguments to one command, and from whatever goes wrong to one line and an exit status."""

import atexit
import gc
import inspect
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import typer

from muninn.api.deferred import resolved
from muninn.cli import commands, options  # noqa: F401 - importing the commands declares them
from muninn.cli.declaration import COMMANDS, GROUPS, Command
from muninn.cli.invocation import Invocation
from muninn.cli.output import note
from muninn.model.errors import Damaged, MuninnError, suggest

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

Words = tuple[str, ...]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours, and commands close what they open, so Python need not look for garbage as it exits.
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments and arguments[0].partition("=")[0] == "--socket":
        arguments = ["serve", *arguments]  # The walrus daemon 0.0.7 names no command.
    words: Words = ()
    try:
        words, rest = _split(arguments)
        status = _run(words, rest)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return _pipe_closed()
    except typer.TyperException as error:
        note(f"muninn: {error.format_message()} See `{' '.join(('muninn', *words))} --help`.")
        return MISUSED
    except Exception as error:
        if "--debug" in arguments:
            raise
        for line in _explain(error):
            note(line)
        return FAILED


def _explain(error: Exception) -> list[str]:
    if isinstance(error, Damaged):
        return f"muninn: {error}".splitlines()
    if isinstance(error, MuninnError):
        return [f"muninn: {error}"]
    if isinstance(error, typer.Abort):
        return ["muninn: Cancelled."]
    if isinstance(error, OSError) and error.strerror:
        return [f"muninn: {f'{error.filename}: ' if error.filename else ''}{error.strerror}."]
    return [f"muninn: Unexpected {type(error).__name__}: {error}. Add --debug for the traceback."]


def _pipe_closed() -> int:
    """Python flushes stdout once more as it exits, and would complain of that too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return PIPE_CLOSED


def _split(arguments: Sequence[str]) -> tuple[Words, list[str]]:
    """The words that name a command, and all the other arguments, shared options from before it included."""
    valued = {options.flag_of(name) for name, shared in options.SHARED.items() if shared.metavar}
    flags = {"-h", "--help", "--version", *map(options.flag_of, options.SHARED)}
    words: Words = ()
    before: list[str] = []
    rest = list(arguments)
    while rest and words not in COMMANDS:
        if rest[0].startswith("-"):
            if (flag := rest[0].partition("=")[0]) not in flags:
                raise typer.TyperException(f"{flag} is not an option that can come before the command.")
            count = 2 if rest[0] in valued else 1
            before, rest = before + rest[:count], rest[count:]
        elif rest[0] in (known := _below(words)):
            words = (*words, rest.pop(0))
        else:
            raise typer.TyperException(f"There is no command {rest[0]!r}. {suggest(rest[0], known)}")
    return words, before + rest


def _below(words: Words) -> dict[str, str]:
    """The summary of each command and group that may follow `words`."""
    summaries = GROUPS | {name: each.summary for name, each in COMMANDS.items()}
    return {name[-1]: summaries[name] for name in sorted(summaries) if name and name[:-1] == words}


def _run(words: Words, arguments: list[str]) -> int:
    if words not in COMMANDS and "--version" in arguments:
        from importlib.metadata import version

        print(f"muninn {version('muninn-memory')}")
        return 0
    helpful = arguments if arguments or words in COMMANDS else ["--help"]
    status = parser_of(words).main(helpful, " ".join(("muninn", *words)), standalone_mode=False)
    return status or 0


def parser_of(words: Words) -> Any:
    """Typer's form of a command or a group. Only that one is built, so start-up does not grow with their number."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    if words in COMMANDS:
        app.command(help=inspect.getdoc(COMMANDS[words].function))(_callback(COMMANDS[words]))
    else:
        shared = [options.shared_parameter(name) for name in options.STORE | options.ALWAYS]
        app.callback(help=GROUPS[words])(_with_parameters(lambda **_: None, shared))
        for name, summary in _below(words).items():
            app.command(name, short_help=summary)(lambda: None)
    return typer.main.get_command(app)


def _callback(command: Command) -> Callable[..., Any]:
    """The command as typer calls it. Its own parameters hide derived options, and both hide shared ones."""
    _, *declared = inspect.signature(command.function, eval_str=True).parameters.values()
    own = {each.name: each for each in declared if each.kind is not each.VAR_KEYWORD}
    derivable = options.derive(resolved(command.options_of), command.described) if command.options_of else ()
    derived = {each.parameter.name: each for each in derivable if each.parameter.name not in own}
    offered = (options.STORE if command.store else {}) | (options.PERSON if command.person else {})
    offered |= options.PROJECT if command.project else {}
    shared = [name for name in offered | options.ALWAYS if name not in own and name not in derived]

    def call(**given: Any) -> int:
        arguments = {name: given[name] for name in own}
        for name, option in derived.items():
            if (value := given[name]) is not None:
                arguments[option.keyword] = option.parse(value) if option.parse else value
        # Typer would turn a closed pipe into the status of a failure.
        try:
            with closing(Invocation(**{name: given[name] for name in shared})) as invocation:
                command.function(invocation, **arguments)
        except BrokenPipeError:
            return _pipe_closed()
        return 0

    parameters = [*own.values(), *(each.parameter for each in derived.values())]
    return _with_parameters(call, [*parameters, *map(options.shared_parameter, shared)])


def _with_parameters(function: Callable[..., Any], parameters: list[inspect.Parameter]) -> Callable[..., Any]:
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function
