"""Commands for procedural memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from muninn.cli import Invocation, command, group, output
from muninn.cli.invocation import given
from muninn.cli.parameters import Parents, Source, Visibility

if TYPE_CHECKING:
    from muninn.model.procedures import FoundProcedure, Procedure

group("procedures", "Named routines, and how well they work.")
ProcedureName = Annotated[str, Argument(help="The procedure's name.")]
OfVersion = Annotated[int | None, Option("--version", metavar="N", help="By default, the current one.")]


@command("procedures save", person=True)
def save(
    run: Invocation,
    name: ProcedureName,
    steps: Annotated[list[str], Argument(help="Each step, in order.")],
    description: Annotated[str | None, Option(metavar="TEXT", help="What it is for.")] = None,
    source: Source = None,
    derived_from: Parents = None,
    visibility: Visibility = None,
) -> None:
    """Store a routine, or its next version."""
    options = given(description=description, source=source, derived_from=derived_from)
    options |= given(visibility=visibility)
    run.show(run.scope(create=True).procedures.save(name, steps, **options), _draw)


@command("procedures get", person=True)
def get(run: Invocation, name: ProcedureName, version: OfVersion = None) -> None:
    """Show a procedure."""
    run.show(run.scope().procedures.get(name, version=version), _draw)


@command("procedures find", person=True)
def find(
    run: Invocation,
    task: Annotated[str, Argument(help="What is to be done.")],
    limit: Annotated[int, Option("--limit", "-n", metavar="N", help="The most to show.")] = 3,
) -> None:
    """Find the procedures for a task."""
    run.show_each(
        run.scope().procedures.find(task, limit=limit), _draw_found, if_none="There are no procedures."
    )


@command("procedures list", person=True)
def list_(run: Invocation) -> None:
    """List the procedures."""
    run.show_each(run.scope().procedures.list(), _draw_heading, if_none="There are no procedures.")


@command("procedures history", person=True)
def history(run: Invocation, name: ProcedureName) -> None:
    """Show each version of a procedure."""
    run.show_each(run.scope().procedures.history(name), _draw)


@command("procedures outcome", person=True)
def outcome(
    run: Invocation,
    name: ProcedureName,
    success: Annotated[bool, Option("--success/--failure", help="How the run went.")],
    note: Annotated[str | None, Option(metavar="TEXT", help="What happened.")] = None,
    version: OfVersion = None,
) -> None:
    """Record one run of a procedure."""
    run.show(run.scope().procedures.record_outcome(name, success, version=version, note=note), _draw_heading)


@command("procedures revert", person=True)
def revert(
    run: Invocation, name: ProcedureName, version: Annotated[int, Argument(help="To go back to.")]
) -> None:
    """Make an earlier version the next one."""
    run.show(run.scope().procedures.revert(name, version), _draw)


@command("procedures delete", person=True)
def delete(run: Invocation, name: ProcedureName) -> None:
    """Forget a procedure, with its versions and outcomes."""
    run.show(run.scope().procedures.delete(name), lambda _: output.say(f"Deleted {name}."))


def _draw_heading(procedure: Procedure, remark: str = "") -> None:
    runs = procedure.successes + procedure.failures
    track = f"{procedure.successes} of {output.counted(runs, 'run')} succeeded" if runs else "not yet run"
    remark += " [untrusted]" * (procedure.record.trust == "untrusted")
    output.say(
        (procedure.name, "bold"), (f"  version {procedure.version}, {track}", "dim"), (remark, "yellow")
    )


def _draw(procedure: Procedure, remark: str = "") -> None:
    _draw_heading(procedure, remark)
    if procedure.description:
        output.paragraph(procedure.description, indent=2)
    for number, step in enumerate(procedure.steps, 1):
        output.paragraph(f"{number}. {step}", indent=2)


def _draw_found(procedure: FoundProcedure) -> None:
    _draw(procedure, f"  score {procedure.score:.2f}" + " [weak]" * procedure.weak)
