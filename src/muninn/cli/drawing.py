"""Records and hits, as people read them."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from muninn.cli.output import Part, fields, note, paragraph, say

if TYPE_CHECKING:
    from muninn.model.records import Record
    from muninn.model.results import Disagreement, Hit, Hits, Saved
    from muninn.model.upkeep import Hold

_BAR_CELLS = 24
"""A bar with its label fits an 80-column terminal."""
_LINE_CHARACTERS = 200
"""It shows most turns whole, and keeps a long document from filling the screen."""
_LEAST_SHARE = 0.0005
"""A share below this would print as 0.000."""


def when(moment: datetime) -> str:
    """Format a time, in the zone that it was given in."""
    return f"{moment:%Y-%m-%d %H:%M}"


def record_line(record: Record) -> None:
    """One line: the id, the time, anything unusual, and the start of the text."""
    text = " ".join(record.content.split())
    text = text if len(text) <= _LINE_CHARACTERS else text[: _LINE_CHARACTERS - 3] + "..."
    speaker = f"{record.speaker}: " if record.speaker and not record.claim else ""
    say((record.id, "dim"), "  ", (when(record.at), "cyan"), *_marks(_unusual(record)), "  ", speaker, text)


def whole_record(record: Record) -> None:
    shown = record.model_dump(mode="json", exclude={"content", "vector", "clock"}, exclude_none=True)
    fields({name: value for name, value in shown.items() if value != []})
    say()
    paragraph(record.content, indent=4)


def saved(result: Saved) -> None:
    """The id alone goes to stdout, so that a script can keep it."""
    say(result.id)
    if result.replayed:
        note("already stored: the idempotency key was used before")
    if result.record.status != "active":
        note(f"status: {result.record.status}")
    for fact in result.facts:
        note(f"fact: {fact.content}")
    for old in result.superseded:
        note(f"replaces: {old.content[:_LINE_CHARACTERS]}")
    for near in result.nearest:
        note(f"near {near.id}: {near.content[:_LINE_CHARACTERS]}")
    for conflict in result.conflicts:
        note(
            f"conflicts with {conflict.other.id} ({conflict.reason}): {conflict.other.content[:_LINE_CHARACTERS]}"
        )
    for masked in result.masked:
        note(f"masked: {masked.kind} in {masked.field}, now {masked.replacement}")
    for dropped in result.dropped:
        note(f"not kept as a fact ({dropped.reason}): {dropped.claim.text}")
    if result.degraded:
        note("It has no vector yet, and is found by keyword only.")


def disagreement(conflict: Disagreement) -> None:
    say((f"conflict ({conflict.reason})", "yellow"))
    record_line(conflict.record)
    record_line(conflict.other)
    say()


def hits(found: Hits, *, explain: bool = False) -> None:
    longest = max((abs(share) for each in found for share in each.breakdown.values()), default=0.0)
    for rank, each in enumerate(found, 1):
        hit(rank, each)
        if explain:
            breakdown(each, longest)
    if not found:
        note("Nothing was found.")
    if found.degraded:
        note("Some vectors are missing, so part of this search was by keyword only.")


def hit(rank: int, found: Hit) -> None:
    record = found.record
    marks = [name for name, on in (("weak", found.weak), ("outdated", found.outdated)) if on]
    marks += [mark for mark in _unusual(record) if mark != "superseded"]
    copies = f"  +{len(found.duplicates)} the same" if found.duplicates else ""
    say(
        (f"{rank:>2}. {found.score:.3f}", "bold"),
        "  ",
        (when(record.at), "cyan"),
        "  ",
        (found.id, "dim"),
        *_marks(marks),
        (copies, "dim"),
        (f"  in {found.project}" if found.project else "", "magenta"),
        (f"  from {record.source[:_LINE_CHARACTERS]}" if record.source else "", "cyan"),
    )
    speaker = f"{record.speaker}: " if record.speaker and not record.claim else ""
    paragraph(speaker + found.content, indent=4, style="dim" if found.weak else "")


def breakdown(found: Hit, longest: float, *, spare: float = 0) -> None:
    """A bar for each signal's share of the score, largest first. A share of `longest` fills the width.

    The smallest shares go in one bar, as far as they add up to less than `spare`.
    """
    shares = sorted(found.breakdown.items(), key=lambda pair: -abs(pair[1]))
    shown = [pair for pair in shares if abs(pair[1]) >= _LEAST_SHARE]
    while sum(abs(share) for _, share in shares[len(shown) - 1 :]) < spare and len(shown) > 1:
        shown.pop()
    if abs(rest := sum(share for _, share in shares[len(shown) :])) >= _LEAST_SHARE:
        shown.append(("others", rest))
    cell = "█" if sys.stdout.encoding.lower().startswith("utf") else "#"
    width = max(map(len, found.breakdown), default=0)
    for name, share in shown:
        bar = cell * round(_BAR_CELLS * min(abs(share) / longest, 1))
        say((f"      {name:<{width}} {share:+.3f} ", "dim"), (bar, "green" if share > 0 else "red"))


def _unusual(record: Record) -> Iterator[str]:
    if record.status != "active":
        yield record.status
    if record.trust != "standard":
        yield record.trust
    if record.pinned:
        yield "pinned"
    if record.version > 1:
        yield f"v{record.version}"


def _marks(marks: Iterable[str]) -> list[Part]:
    return [(f"  [{mark}]", "yellow") for mark in marks]


def acting(agent: str, key: str | None) -> str:
    return f"key {key} as {agent}" if key else agent


def held(hold: Hold) -> str:
    return "the tenant" if hold.kind == "tenant" else f"{hold.kind} {hold.record or hold.person}"
