"""Commands for the weights and the settings that a tenant keeps in the store."""

from typing import Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, parsing
from muninn.model.errors import InvalidInput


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
