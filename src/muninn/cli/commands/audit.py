"""Commands that show what has happened."""

from __future__ import annotations

from collections import deque
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from muninn.api import deferred
from muninn.cli import output
from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation
from muninn.cli.options import Described
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.audit import AuditEntry, Event, Heads

_IDS_SHOWN = 3
"""This many ids keep an entry on about one line. --json has them all."""


@command(
    "audit",
    options_of=deferred.audit.audit_,
    described={
        "kind": "Only entries of this kind.",
        "actor": Described("Only what this agent did.", "AGENT"),
        "key": Described("Only what this API key did.", "ID", ("--key-id",)),
        "person": Described("Only what concerns this person.", "ID", ("--about",)),
        "id": Described("Only what concerns this record.", "ID"),
        "action": "Only entries with this action, such as forget.",
        "reads": "Also reads, listings and previews, as by default.",
    },
)
def audit(
    run: Invocation,
    last: Annotated[
        int | None, Option("--last", "-n", metavar="N", min=1, help="Only the last so many.")
    ] = None,
    verify: Annotated[bool, Option("--verify", help="Verify every chain and record instead.")] = False,
    heads: Annotated[Path | None, Option(metavar="FILE", help="Verify against these exported heads.")] = None,
    export_heads: Annotated[bool, Option("--export-heads", help="Print the chains' heads, to keep.")] = False,
    **options: Any,
) -> None:
    """Show or verify the log, with reads and refusals."""
    memory = run.memory()
    if export_heads:
        output.json_value(memory.admin.heads())
    elif verify or heads:
        checked = memory.check(heads=_read_heads(heads) if heads else None)
        run.show(
            checked, lambda checked: output.say(f"Intact: {checked.entries:,} log entries and the audit.")
        )
    else:
        entries = memory.admin.audit(**options)
        if last:
            entries = islice(entries, last) if options.get("newest_first") else iter(deque(entries, last))
        run.show_each(entries, _draw_entry, if_none="Nothing has happened.")


@command("events", person=True)
def events(
    run: Invocation,
    cursor: Annotated[str | None, Option(metavar="CURSOR", help="Go on after this event.")] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="End after so long with none.")
    ] = None,
) -> None:
    """Follow the changes that this agent may see. As JSON, each event is one line."""
    import sys

    for event in run.scope().events.subscribe(cursor, timeout=timeout):
        run.show(event, _draw_event)
        sys.stdout.flush()


def _read_heads(file: Path) -> Heads:
    from pydantic import ValidationError

    from muninn.config.sources import read_text
    from muninn.model.audit import Heads

    try:
        return Heads.model_validate_json(read_text(file, str(file), most=1 << 28))
    except ValidationError:
        raise InvalidInput(f"{file} is not the output of `muninn audit --export-heads`.") from None


def _draw_entry(entry: AuditEntry) -> None:
    rest = len(entry.ids) - _IDS_SHOWN
    about = [*entry.ids[:_IDS_SHOWN], *([f"and {rest} more"] if rest > 0 else [])]
    about += [f"{name}={value}" for name, value in entry.detail.items() if isinstance(value, str | int)]
    when = (f"{entry.at:%Y-%m-%d %H:%M:%S}  ", "dim")
    output.say(when, f"{entry.kind:<8} {entry.actor}  ", (entry.action, "bold"), "  " + " ".join(about))


def _draw_event(event: Event) -> None:
    content = f"  {event.record.content[:80]}" if event.record else ""
    output.say((f"{event.cursor}  ", "dim"), (event.action, "bold"), f"  {event.actor}  {event.id}{content}")
