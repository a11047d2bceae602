"""Commands for working memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from muninn.cli import Invocation, command, group, output, parsing
from muninn.cli.invocation import given
from muninn.cli.parameters import Parents, Role, Source, Visibility

if TYPE_CHECKING:
    from muninn.model.records import Record

group("working", "An agent's short-lived notes for one session.")

SessionName = Annotated[str, Argument(help="The session's name.")]
EntryIds = Annotated[list[str] | None, Argument(help="Only these entries.")]


@command("working add", person=True)
def add(
    run: Invocation,
    session: SessionName,
    text: Annotated[str, Argument(help="The note, or - for the standard input.")],
    key: Annotated[str | None, Option(metavar="NAME", help="Replace the entry with this key.")] = None,
    role: Role = None,
    source: Source = None,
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
def entries(run: Invocation, session: SessionName) -> None:
    """Show a session's entries."""
    run.show_each(run.scope().working.entries(session), _draw_entry, if_none="The session has no entries.")


@command("working clear", person=True)
def clear(run: Invocation, session: SessionName, ids: EntryIds = None) -> None:
    """Delete a session's entries."""
    run.show({"deleted": run.scope().working.clear(session, ids or None)})


@command("working promote", person=True)
def promote(
    run: Invocation, session: SessionName, ids: EntryIds = None, visibility: Visibility = None
) -> None:
    """Keep a session's entries as episodes."""
    saved = run.scope().working.promote(session, ids or None, **given(visibility=visibility))
    run.show_each(saved, lambda each: _draw_entry(each.record), if_none="The session has no entries.")


def _draw_entry(record: Record) -> None:
    output.say(
        (f"{record.id}  ", "dim"), record.content, (" [untrusted]" * (record.trust == "untrusted"), "yellow")
    )
