"""Commands for quarantine, lineage and retraction."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import drawing
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.cli.options import Described
from muninn.cli.output import Part, counted, note, say, table
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.records import Record
    from muninn.model.trust import Lineage, PastRetraction, Retraction, Undone

_SHOWN = 20
"""The records shown of each list in a report, which is about a screenful. --json has them all."""
_PREVIEW_CHARACTERS = 80
"""It is enough to recognise a record, and keeps a tree readable."""
_DEEPEST = 30
"""A longer chain goes on without moving further right."""

Ids = Annotated[list[str], Argument(help="The records.")]

group("quarantine", "Review untrusted records.")


@command(
    "quarantine list",
    options_of=deferred.quarantine.quarantined,
    described={
        "agent": Described("Only what this agent wrote.", "AGENT", ("--writer",)),
        "source": "Only what came from this source.",
    },
)
def list_(run: Invocation, **options: Any) -> None:
    """List the records that wait for review."""

    def draw(record: Record) -> None:
        say(*_label(record), (f"  from {record.source}" if record.source else "", "cyan"))

    run.show_each(run.memory().admin.quarantined(**options), draw, if_none="Nothing is in quarantine.")


@command(
    "quarantine approve",
    options_of=deferred.quarantine.approve,
    described={"if_version": "The version that you reviewed."},
)
def approve(run: Invocation, ids: Ids, **options: Any) -> None:
    """Promote records, which frees what was derived from them."""
    approved = run.memory().admin.approve(ids, **options)
    run.show(approved, lambda _: _section("Promoted", approved.records))


@command("quarantine reject")
def reject(run: Invocation, ids: Ids) -> None:
    """Retract quarantined records, and what was derived from them."""
    run.show(run.memory().admin.reject(ids), _retraction)


@command(
    "retract",
    options_of=deferred.retraction.retract,
    described={
        "version": "Only this version of the record.",
        "source": "All that came from this source.",
        "site": Described("All that came from this web site.", "DOMAIN"),
        "agent": Described("All that this agent wrote.", "AGENT", ("--writer",)),
        "since": "With --writer: from this time.",
        "until": "With --writer: up to this time.",
    },
)
def retract(
    run: Invocation,
    ids: Annotated[list[str] | None, Argument(help="The records to withdraw.")] = None,
    **options: Any,
) -> None:
    """Withdraw records, a source or an agent's work, with all that depends on it."""
    if bool(ids) + sum(bool(options.get(name)) for name in ("source", "site", "agent")) != 1:
        raise InvalidInput("Give exactly one of: record ids, --source, --site and --writer.")
    named = ids[0] if ids and len(ids) == 1 else ids or None
    run.show(run.memory().admin.retract(named, **options), _retraction)


@command("undo")
def undo(run: Invocation, id: Annotated[str, Argument(help="A retraction's id.")]) -> None:
    """Take back a retraction or a rejection."""

    def draw(undone: Undone) -> None:
        _section("Back", undone.records, even_if_none=True)
        _section("Out of quarantine", undone.released)

    run.show(run.memory().admin.undo(id), draw)


@command("retractions")
def retractions(run: Invocation) -> None:
    """List retractions and rejections."""

    def draw(found: list[PastRetraction]) -> None:
        lines = [
            (
                each.id,
                drawing.when(each.at),
                drawing.acting(each.actor, each.key),
                each.records,
                "undone" if each.undone_at else "in force",
                f"{each.kind} {each.target or ''}".strip(),
            )
            for each in found
        ]
        table(("id", "at", "by", "records", "status", "of"), lines)

    run.show(list(run.memory().admin.retractions()), draw)


@command("lineage")
def lineage(
    run: Invocation,
    id: Annotated[str, Argument(help="The record to trace.")],
    everything: Annotated[bool, Option("--all", help="As an admin: every agent's records.")] = False,
) -> None:
    """Draw where a record came from, and what came of it."""
    memory = run.memory()
    run.show(memory.admin.lineage(id) if everything else memory.lineage(id), _tree)


def _retraction(done: Retraction) -> None:
    _section("Withdrawn" if done.id else "Would withdraw", done.records, even_if_none=True)
    _section("Restored" if done.id else "Would restore", done.restored)
    _section("Back in quarantine" if done.id else "Would return to quarantine", done.quarantined)
    if done.same_site:
        say(
            (
                f"Left standing from the same site, which --site covers: {counted(len(done.same_site), 'page')}",
                "bold",
            )
        )
    for page in done.same_site[:_SHOWN]:
        say("  ", (page, "cyan"))
    note(f"To take it back: muninn undo {done.id}" if done.id else "A dry run: nothing was changed.")


def _section(title: str, records: Sequence[Record], *, even_if_none: bool = False) -> None:
    if records or even_if_none:
        say((f"{title}: {counted(len(records), 'record')}", "bold"))
    for record in records[:_SHOWN]:
        say("  ", *_label(record, with_status=False))
    if len(records) > _SHOWN:
        say(f"  and {len(records) - _SHOWN:,} more; --json lists them all")


def _label(record: Record, *, with_status: bool = True) -> list[Part]:
    text = " ".join(record.content.split())
    text = text if len(text) <= _PREVIEW_CHARACTERS else text[: _PREVIEW_CHARACTERS - 3] + "..."
    marks = {
        "fact": record.claim,
        f"v{record.version}": record.version > 1,
        record.status: with_status and record.status != "active",
    }
    shown = "".join(f"  [{mark}]" for mark, applies in marks.items() if applies)
    return [(record.id, "dim"), "  ", (record.author, "green"), (shown, "yellow"), "  ", text]


def _tree(traced: Lineage) -> None:
    labels = {record.id: _label(record) for record in traced.nodes}
    labels[traced.record.id].append(("  <- this record", "bold"))
    upstream = {record.id for record in (*traced.ancestors, traced.record)}
    children: defaultdict[str, list[str]] = defaultdict(list)
    derived = set()
    for edge in traced.edges:
        parent = edge.parent
        if edge.relationship == "source":
            if edge.child not in upstream:
                continue
            parent = "source " + parent
            labels[parent] = [(parent, "cyan")]
        children[parent].append(edge.child)
        derived.add(edge.child)
    # Records can be derived from each other's versions, so the record itself may be the only way in.
    _draw([*(node for node in labels if node not in derived), traced.record.id], children, labels)


def _draw(roots: Iterable[str], children: Mapping[str, list[str]], labels: Mapping[str, list[Part]]) -> None:
    """A record with several parents is drawn in full under the first."""
    unicode = sys.stdout.encoding.lower().startswith("utf")
    fork, last, stem = ("├─ ", "└─ ", "│  ") if unicode else ("|- ", "`- ", "|  ")
    drawn: set[str] = set()
    for root in roots:
        stack = [] if root in drawn else [(root, "", "")]
        while stack:
            node, branch, indent = stack.pop()
            if node in drawn:
                say((f"{branch}{node}  (see above)", "dim"))
                continue
            drawn.add(node)
            say((branch, "dim"), *labels[node])
            indent = indent[: 3 * _DEEPEST]
            for position, child in enumerate(reversed(children.get(node, []))):
                stack.append(
                    (child, indent + (fork if position else last), indent + (stem if position else "   "))
                )
