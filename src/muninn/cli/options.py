"""The options of commands: those that nearly all share, and those that derive from an operation's signature.

A signature gives an option's name, type, choices and default. This module adds what it cannot give: the help, and
how a value such as a filter or a duration is typed on a command line.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import Parameter
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from typer import Option

from muninn.cli import parsing

if TYPE_CHECKING:
    from muninn.operations.declaration import Operation


class Described(NamedTuple):
    """How an option is spelt and explained."""

    help: str = ""
    metavar: str | None = None
    flags: tuple[str, ...] = ()
    """By default the parameter's name, as in --as-of for `as_of`."""
    parse: Callable[[Any], Any] | None = None
    """Turns what was typed into what the operation takes."""
    repeatable: bool = False
    """Whether `parse` takes a list of all the values given, and not one."""


class Derived(NamedTuple):
    """An option that stands for the parameter `keyword` of an operation."""

    keyword: str
    parameter: Parameter
    parse: Callable[[Any], Any] | None


# The shared options may stand before or after the command. One with no metavar is a switch.
STORE = {
    "url": Described("A file, PostgreSQL or a server. Default: MUNINN_URL, else your data folder.", "URL"),
    "api_key": Described("For a server. Default: MUNINN_API_KEY, which others cannot see.", "KEY"),
    "api_key_file": Described("The same, from a file.", "FILE"),
    "tenant": Described("The tenant to work in, apart from all others.", "NAME"),
    "agent": Described("The agent to act as.", "NAME"),
}
PERSON = {
    "person": Described("Work in a person's memory, by your id for them.", "ID"),
    "phone": Described("The same, by phone number.", "NUMBER"),
    "whatsapp": Described("The same, by WhatsApp id.", "ID"),
    "email": Described("The same, by email address.", "ADDRESS"),
    "cookie": Described("The same, by cookie.", "VALUE"),
}
PROJECT = {"project": Described("Work in a project's memory. With . it is this repository's.", "NAME")}
ALWAYS = {
    "config": Described("The muninn.toml to read.", "FILE"),
    "json": Described("Print the result as JSON."),
    "debug": Described("Show the traceback of an error."),
}
SHARED = STORE | PERSON | PROJECT | ALWAYS

COMMON = {
    "all_projects": Described("Search every project, and the general memory."),
    "as_of": Described("What was true in the world at this time.", "TIME"),
    "at": Described("When it was said or happened, in ISO 8601.", "TIME"),
    "channel": Described("The channel of the conversation."),
    "customer": Described("The person's label in a transcript."),
    "deep": Described("Have a second model read the best candidates. Slower."),
    "derived_from": Described("A record that it rests on.", "ID"),
    "dry_run": Described("Show what it would do, and change nothing."),
    "facts": Described(
        "A sentence or a JSON object, in place of extracted facts.",
        "FACT",
        ("--fact",),
        parsing.facts,
        repeatable=True,
    ),
    "force": Described("Even if the two were marked as different people."),
    "idempotency_key": Described("Makes a retry harmless.", "KEY"),
    "if_version": Described("Refuse unless the record is at this version."),
    "importance": Described("From 0 to 1."),
    "include_workspace": Described(
        "With a person or a project, the general memory too, as a project's searches do by default.",
        flags=("--include-workspace/--no-include-workspace",),
    ),
    "known_at": Described("From what the store held at this time.", "TIME"),
    "limit": Described("The most to show.", flags=("--limit", "-n")),
    "linked_by": Described("Who or what made the link.", "HOW"),
    "metadata": Described(
        "A field of metadata, or several as a JSON object.",
        "NAME=VALUE",
        parse=partial(parsing.pairs, "--metadata"),
        repeatable=True,
    ),
    "newest_first": Described("Start with the latest."),
    "now": Described('What "last March" counts back from.', "TIME"),
    "pinned": Described(
        "Put it in every context block, or in none that does not ask for it.",
        flags=("--pinned/--not-pinned",),
    ),
    "preview": Described("Only look: the hits do not count as used."),
    "reason": Described("A code or a ticket's number, for the receipt.", "CODE"),
    "relation": Described("Only this type of relation.", "TYPE"),
    "role": Described("The speaker's role.", "ROLE"),
    "session": Described("The conversation that it is part of."),
    "since": Described("Only from this time on.", "TIME"),
    "source": Described("Where it came from, such as a URL.", "TEXT"),
    "speaker": Described("Who said it."),
    "tiers": Described("Only this tier; semantic gives facts themselves.", flags=("--tier",)),
    "tokens": Described("The most tokens to write."),
    "trust": Described("How far to trust it.", "LEVEL"),
    "ttl": Described(
        "Delete it after this long: 90s, 12h, 30d.", "DURATION", parse=partial(parsing.duration, "--ttl")
    ),
    "until": Described("Only up to this time.", "TIME"),
    "vector": Described(
        "Your own vector, as a JSON array.", "JSON", parse=partial(parsing.json_option, "--vector")
    ),
    "visibility": Described("Who may read it.", "WHO"),
    "weights": Described("A weight, or a profile.", "SIGNAL=NUMBER", parse=parsing.weights, repeatable=True),
    "where": Described(
        "Only with this metadata; or a filter as JSON.", "NAME=VALUE", parse=parsing.where, repeatable=True
    ),
}
"""By the name of an operation's parameter."""

# Options of several commands, with no operation behind them.
Counted = Annotated[int, Option("--limit", "-n", metavar="N", min=1, help="How many hits count.")]
Replace = Annotated[bool, Option("--replace", help="Replace the file if it exists.")]

_METAVARS = {int: "N", float: "NUMBER", bool: None}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def shared_parameter(name: str) -> Parameter:
    """A shared option, as typer takes it."""
    help, metavar, *_ = SHARED[name]
    option = Option(flag_of(name), metavar=metavar, help=help, show_default=False)
    return _parameter(name, str | None, option, None) if metavar else _parameter(name, bool, option, False)


def derive(operation: Operation[..., Any], described: Mapping[str, Described | str]) -> Iterator[Derived]:
    """An option for each keyword-only parameter. One that is not given is None, so the operation's default holds."""
    for keyword, hint, default in operation.arguments.keywords():
        common = COMMON.get(keyword, Described())
        own = described.get(keyword, common)
        help, metavar, flags, parse, repeatable = common._replace(help=own) if isinstance(own, str) else own
        kind, choices = _typed_as(hint)
        if parse:
            kind = list[str] if repeatable else str
        notes = {
            f"One of: {', '.join(choices)}.": choices,
            f"Default: {default}.": default is not None and kind is not bool,
            "Repeatable.": kind == list[str],
        }
        flag = flag_of(keyword)
        flags = flags or (f"{flag}/--no-{flag[2:]}" if default is True else flag,)
        option = Option(
            *flags,
            metavar=metavar or _METAVARS.get(kind, "NAME"),
            help=help and " ".join([help, *(note for note, applies in notes.items() if applies)]),
            show_default=False,
        )
        # Named after its flag, so that `agent` as --writer leaves the shared --agent in place.
        name = flags[0].partition("/")[0].removeprefix("--").replace("-", "_")
        yield Derived(keyword, _parameter(name, kind | None, option, None), parse)


def _typed_as(hint: Any) -> tuple[Any, tuple[str, ...]]:
    """The type that typer should read for an annotation, and the choices if it has any. The operation checks both."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _typed_as(arguments[0])
    if origin is Literal:
        return str, arguments
    if origin is list:
        return list[str], _typed_as(arguments[0])[1]
    if origin in (Union, UnionType):
        branches = [_typed_as(each) for each in arguments if each is not NoneType]
        choices = tuple(choice for _, some in branches for choice in some)
        return branches[0][0] if len(branches) == 1 else str, choices
    return hint if hint in _METAVARS else str, ()


def _parameter(name: str, kind: Any, option: Any, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])
