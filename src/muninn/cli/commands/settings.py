"""Commands for what a tenant keeps in the store: weights, settings, the retention policy and legal holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.cli import drawing, parsing
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation, given
from muninn.cli.output import note, say
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.upkeep import Hold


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


group("holds", "Keep a record, a person or a tenant from being deleted.")
group("retention", "Set how long a tenant keeps its records.")
HoldId = Annotated[str, Argument(metavar="ID", help="The hold.")]
Rules = Annotated[
    list[str] | None,
    Argument(metavar="[KEY=VALUE]...", help="Such as episodic_days=90, or episodic_days=forever."),
]


@command("holds place", person=True)
def place_hold(
    run: Invocation,
    reason: Annotated[str, Argument(help="Why. An admin who tries to delete is told this.")],
    record: Annotated[str | None, Option(metavar="ID", help="Hold this record.")] = None,
    everything: Annotated[bool, Option("--everything", help="Hold the whole tenant.")] = False,
) -> None:
    """Place a legal hold, and print its id."""
    named = given(
        record=record,
        person=run.person,
        phone=run.phone,
        whatsapp=run.whatsapp,
        email=run.email,
        cookie=run.cookie,
    )
    if len(named) + everything != 1:
        raise InvalidInput("Name what to hold by one of --record, --everything, or --person and its kin.")
    run.show(run.memory().admin.place_hold(reason, tenant=everything, **named), lambda hold: say(hold.id))


@command("holds list")
def list_holds(run: Invocation) -> None:
    """List the legal holds in force."""
    run.show_each(run.memory().admin.holds(), _hold, if_none="Nothing is held.")


@command("holds show")
def show_hold(run: Invocation, id: HoldId) -> None:
    """List all that a hold keeps, with old versions and what has expired."""
    run.show_each(run.memory().admin.held_records(id), drawing.record_line)


@command("holds release")
def release_hold(run: Invocation, id: HoldId) -> None:
    """End a legal hold."""
    run.show(run.memory().admin.release_hold(id), lambda hold: note(f"Released hold {hold.id}."))


@command("retention preview")
def preview_retention(run: Invocation, rules: Rules = None) -> None:
    """Count what the policy would delete now, with these rules in place of its own."""
    run.show(run.memory().admin.preview_retention(_policy(rules)))


@command("retention set")
def set_retention(run: Invocation, rules: Rules = None) -> None:
    """Change the tenant's policy, and print the one in force. An empty value goes back to the configuration's."""
    run.show(run.memory().admin.configure(**given(retention=_policy(rules) or None))["retention"])


def _policy(rules: list[str] | None) -> dict[str, Any]:
    if any("=" not in rule for rule in rules or ()):
        raise InvalidInput("Write each rule as KEY=VALUE, as in episodic_days=90.")
    return {key: value or None for key, _, value in (rule.partition("=") for rule in rules or ())}


def _hold(hold: Hold) -> None:
    placed = (drawing.when(hold.placed_at), "cyan")
    by = drawing.acting(hold.placed_by, hold.key)
    say((hold.id, "dim"), "  ", placed, f"  {drawing.held(hold)}, by {by}: ", hold.reason)
