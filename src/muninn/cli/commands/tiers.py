"""Commands for working memory and for procedures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import output, parsing
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.cli.options import Described

if TYPE_CHECKING:
    from muninn.model.procedures import FoundProcedure, Procedure
    from muninn.model.records import Record

group("working", "An agent's short-lived notes for one session.")

SessionName = Annotated[str, Argument(help="The session's name.")]
EntryIds = Annotated[list[str] | None, Argument(help="Only these entries.")]


@command(
    "working add",
    person=True,
    options_of=deferred.working.add,
    described={"key": "Replace the entry with this key.", "ttl": "By default, working.ttl_hours."},
)
def add(
    run: Invocation,
    session: SessionName,
    text: Annotated[str, Argument(help="The note, or - for the standard input.")],
    **options: Any,
) -> None:
    """Note something for a session."""
    noted = run.scope(create=True).working.add(session, parsing.text_or_stdin(text), **options)
    run.show(noted, lambda noted: output.say(noted.id))
    if noted.evicted:
        output.note(f"It pushed out {output.counted(len(noted.evicted), 'entry', 'entries')}.")


@command("working list", person=True)
def entries(run: Invocation, session: SessionName) -> None:
    """Show a session's entries."""
    run.show_each(run.scope().working.entries(session), _draw_entry, if_none="The session has no entries.")


@command("working clear", person=True)
def clear(run: Invocation, session: SessionName, ids: EntryIds = None) -> None:
    """Delete a session's entries."""
    run.show({"deleted": run.scope().working.clear(session, ids or None)})


@command("working promote", person=True, options_of=deferred.working.promote)
def promote(run: Invocation, session: SessionName, ids: EntryIds = None, **options: Any) -> None:
    """Keep a session's entries as episodes."""
    saved = run.scope().working.promote(session, ids or None, **options)
    run.show_each(saved, lambda each: _draw_entry(each.record), if_none="The session has no entries.")


def _draw_entry(record: Record) -> None:
    output.say(
        (f"{record.id}  ", "dim"), record.content, (" [untrusted]" * (record.trust == "untrusted"), "yellow")
    )


group("procedures", "Named routines, and how well they work.")
ProcedureName = Annotated[str, Argument(help="The procedure's name.")]
_VERSION = {"version": "By default, the current one."}


@command(
    "procedures save",
    person=True,
    options_of=deferred.procedures.save,
    described={"description": Described("What it is for.", "TEXT")},
)
def save(
    run: Invocation,
    name: ProcedureName,
    steps: Annotated[list[str], Argument(help="Each step, in order.")],
    **options: Any,
) -> None:
    """Store a routine, or its next version."""
    run.show(run.scope(create=True).procedures.save(name, steps, **options), _draw)


@command("procedures get", person=True, options_of=deferred.procedures.get, described=_VERSION)
def get(run: Invocation, name: ProcedureName, **options: Any) -> None:
    """Show a procedure."""
    run.show(run.scope().procedures.get(name, **options), _draw)


@command("procedures find", person=True, options_of=deferred.procedures.find_)
def find(run: Invocation, task: Annotated[str, Argument(help="What is to be done.")], **options: Any) -> None:
    """Find the procedures for a task."""
    run.show_each(
        run.scope().procedures.find(task, **options), _draw_found, if_none="There are no procedures."
    )


@command("procedures list", person=True, options_of=deferred.procedures.list_)
def list_(run: Invocation, **options: Any) -> None:
    """List the procedures."""
    run.show_each(run.scope().procedures.list(**options), _draw_heading, if_none="There are no procedures.")


@command("procedures history", person=True)
def history(run: Invocation, name: ProcedureName) -> None:
    """Show each version of a procedure."""
    run.show_each(run.scope().procedures.history(name), _draw)


@command(
    "procedures outcome",
    person=True,
    options_of=deferred.procedures.record_outcome,
    described={**_VERSION, "note": Described("What happened.", "TEXT")},
)
def outcome(
    run: Invocation,
    name: ProcedureName,
    success: Annotated[bool, Option("--success/--failure", help="How the run went.")],
    **options: Any,
) -> None:
    """Record one run of a procedure."""
    run.show(run.scope().procedures.record_outcome(name, success, **options), _draw_heading)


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
