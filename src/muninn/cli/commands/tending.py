"""Commands that look after a store as a whole."""

from typing import Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, parsing
from muninn.cli.output import counted, progress, say
from muninn.model.errors import InvalidInput


@command("stats")
def stats(run: Invocation) -> None:
    """Count what the tenant holds."""
    run.show(run.memory().stats())


@command("check")
def check(run: Invocation) -> None:
    """Verify the database, the logs, and each record against its log."""
    checked = run.memory().check()
    amounts = f"{counted(checked.spaces, 'space')}, {counted(checked.entries, 'log entry', 'log entries')}"
    run.show(checked, lambda _: say(f"The store is sound: {amounts}."))


@command("reembed")
def reembed(run: Invocation) -> None:
    """Move the whole store to the configured embedding model.

    If it is stopped, run it again: it goes on where it was.
    """
    memory, count = run.memory(), 0
    with progress("Embedding") as advance:
        for step in memory.admin.reembed():
            count += step.records
            advance(step.records)
    model = memory.stats().model
    summary = f"Embedded {counted(count, 'record')}. The store's model is {model or 'not chosen yet'}."
    run.show({"records": count, "model": model}, lambda _: say(summary))


@command("weights")
def weights(
    run: Invocation,
    changes: Annotated[
        list[str] | None,
        Argument(metavar="[SIGNAL=NUMBER]...", help="Weights to change, or a profile's name."),
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the defaults.")] = False,
) -> None:
    """Show or change how an agent's recalls are ranked.

    Weights that are not named stay. Naming a profile, default or classic, starts again from it.
    """
    memory, given = run.memory(), parsing.weights(changes)
    if given and not reset and "profile" not in given:
        given = memory.weights(given)
    run.show(memory.admin.set_weights(given) if given or reset else memory.weights())


@command("configure")
def configure(
    run: Invocation,
    changes: Annotated[
        list[str] | None,
        Argument(metavar="[SECTION.KEY=VALUE]...", help="Settings to change. The value null removes one."),
    ] = None,
) -> None:
    """Show or change the settings that the tenant keeps in the store."""
    sections: dict[str, Any] = {}
    for name, value in (parsing.pairs("configure", changes) or {}).items():
        section, _, key = name.partition(".")
        if key:
            sections[section] = {**(sections.get(section) or {}), key: value}
        elif isinstance(value, dict | None):
            sections[section] = value
        else:
            raise InvalidInput(f"{name} names no key. Write SECTION.KEY=VALUE, as in facts.extract=false.")
    run.show(run.memory(create=bool(sections)).admin.configure(**sections))
