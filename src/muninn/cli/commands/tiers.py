"""Commands for working and procedural memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from muninn.cli import Invocation, command, output, parsing
from muninn.cli.commands.writing import Parents, Visibility
from muninn.cli.declaration import group
from muninn.cli.invocation import given

if TYPE_CHECKING:
    from muninn.model.procedures import FoundProcedure, Procedure
    from muninn.model.records import Record

group("working", "An agent's short-lived notes for one session.")
group("procedures", "Named routines, and how well they work.")

Session = Annotated[str, Argument(help="The session's name.")]
EntryIds = Annotated[list[str] | None, Argument(help="Only these entries.")]
ProcedureName = Annotated[str, Argument(help="The procedure's name.")]
OfVersion = Annotated[int | None, Option("--version", metavar="N", help="By default, the current one.")]


@command("working add", person=True)
def add(
    run: Invocation,
    session: Session,
    text: Annotated[str, Argument(help="The note, or - for the standard input.")],
    key: Annotated[str | None, Option(metavar="NAME", help="Replace the entry with this key.")] = None,
    role: Annotated[str | None, Option(metavar="NAME", help="user, assistant, system or tool.")] = None,
    source: Annotated[str | None, Option(metavar="URL", help="Where it comes from.")] = None,
    derived_from: Parents = None,
    ttl: Annotated[str | None, Option(metavar="DURATION", help="By default, working.ttl_hours.")] = None,
) -> None:
    """Note something for a session."""
    options = given(
        key=key, role=role, source=source, derived_from=derived_from, ttl=parsing.duration("--ttl", ttl)
    )
    noted = run.scope(create=True).working.add(session, parsing.text_or_stdin(text), **options)
    run.show(noted, lambda noted: output.say(noted.id))
    if noted.evicted:
        output.note(f"It pushed out {output.counted(len(noted.evicted), 'entry', 'entries')}.")


@command("working list", person=True)
def entries(run: Invocation, session: Session) -> None:
    """Show a session's entries."""
    run.show_each(run.scope().working.entries(session), _draw_entry, if_none="The session has no entries.")


@command("working clear", person=True)
def clear(run: Invocation, session: Session, ids: EntryIds = None) -> None:
    """Delete a session's entries."""
    run.show({"deleted": run.scope().working.clear(session, ids or None)})


@command("working promote", person=True)
def promote(run: Invocation, session: Session, ids: EntryIds = None, visibility: Visibility = None) -> None:
    """Keep a session's entries as episodes."""
    saved = run.scope().working.promote(session, ids or None, **given(visibility=visibility))
    run.show_each(saved, lambda each: _draw_entry(each.record), if_none="The session has no entries.")


@command("procedures save", person=True)
def save(
    run: Invocation,
    name: ProcedureName,
    steps: Annotated[list[str], Argument(help="Each step, in order.")],
    description: Annotated[str | None, Option(metavar="TEXT", help="What it is for.")] = None,
    source: Annotated[str | None, Option(metavar="URL", help="Where it comes from.")] = None,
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


def _draw_entry(record: Record) -> None:
    output.say(
        (f"{record.id}  ", "dim"), record.content, (" [untrusted]" * (record.trust == "untrusted"), "yellow")
    )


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
