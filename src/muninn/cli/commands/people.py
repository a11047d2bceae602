"""Commands for people: who they are, their links, their channels and their export."""

from __future__ import annotations

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import drawing, output
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation, given
from muninn.cli.options import Replace
from muninn.cli.output import counted, say
from muninn.model.channels import CHANNELS, IdentifierKind
from muninn.model.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from muninn.model.people import Candidate, Identity, Received, Unlinked

group("person", "One person: identifiers, attributes, channels, export and erasure.")
group("people", "All of a tenant's people, and the candidate links between them.")

_KINDS = get_args(IdentifierKind)

Other = Annotated[
    str, Argument(metavar="KIND=VALUE", help="The other identifier: id, phone, whatsapp, email or cookie.")
]
CandidateId = Annotated[str, Argument(metavar="ID", help="The candidate link.")]


@command("person show", person=True)
def show(run: Invocation) -> None:
    """Show a person's id, identifiers, attributes and channels."""
    if (found := run.named_person().resolve()) is None:
        raise NotFound("There is no such person. One exists from their first write or link.")
    run.show(found, _identity)


@command("person describe", person=True)
def describe(
    run: Invocation,
    attributes: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Such as name=Asha. `name=` removes it.")
    ] = None,
) -> None:
    """Set a person's attributes, from which candidate links are proposed."""
    pairs = [each.partition("=") for each in attributes or ()]
    if not all(equals for _, equals, _ in pairs):
        raise InvalidInput("Give each attribute as KEY=VALUE.")
    run.show(
        run.named_person(create=True).describe(**{key: value or None for key, _, value in pairs}), _identity
    )


# The other identifier is an argument here. What remains of the operation's options are those of `confirm`.
@command("person link", person=True, options_of=deferred.candidates.confirm)
def link(run: Invocation, other: Other, **options: Any) -> None:
    """Make another identifier this person's too, with its history."""
    named = _identifier(other)
    run.show(run.named_person(create=True).link(**named, **options), _identity)


@command("person unlink", person=True)
def unlink(run: Invocation, other: Other) -> None:
    """Take an identifier from a person, with its history."""
    run.show(run.named_person().unlink(**_identifier(other)), _separated)


@command("person match", person=True)
def match(run: Invocation, other: Other) -> None:
    """Tell whether another identifier is this person's, or how alike the two people are."""
    run.show(run.named_person().match(**_identifier(other)))


@command(
    "person ingest",
    person=True,
    options_of=deferred.ingesting.ingest,
    described={
        "at": "For messages with no time of their own.",
    },
)
def ingest(
    run: Invocation,
    channel: Annotated[str, Argument(help=f"One of: {', '.join(CHANNELS)}.")],
    file: Annotated[str, Argument(help="The payload: text, JSON or a mail. - is the standard input.")],
    **options: Any,
) -> None:
    """Store what a channel delivered, as one episode a message."""
    payload = _payload(file)
    received = run.named_person(create=True).receive(payload=payload, **given(channel=channel), **options)
    run.show_each(received.saved, drawing.saved)
    _note_skipped(received)


@command(
    "people receive",
    options_of=deferred.ingesting.receive,
    described={"at": "For messages with no time of their own."},
)
def receive(
    run: Invocation,
    channel: Annotated[str, Argument(help="whatsapp, sms or voice.")],
    file: Annotated[str, Argument(help="The body of the provider's request. - is the standard input.")],
    **options: Any,
) -> None:
    """Store a webhook of WhatsApp or Twilio, each message in its own customer's memory."""

    def draw(received: Received) -> None:
        for saved in received.saved:
            drawing.saved(saved)
        _note_skipped(received)

    payload = _payload(file)
    run.show(run.memory(create=True).receive(payload=payload, **given(channel=channel), **options), draw)


def _payload(file: str) -> bytes:
    from muninn.operations.people.ingesting import MAX_PAYLOAD

    if file == "-":
        return sys.stdin.buffer.read(MAX_PAYLOAD + 1)
    with Path(file).expanduser().open("rb") as source:
        return source.read(MAX_PAYLOAD + 1)


def _note_skipped(received: Received) -> None:
    for each in received.skipped:
        output.note(f"skipped {each.item}: {each.reason}")
    if received.skipped:
        output.note(f"{counted(len(received.saved), 'message')} stored, {len(received.skipped):,} skipped.")


@command(
    "person timeline",
    person=True,
    options_of=deferred.history.timeline,
    described={"channel": "Only this channel."},
)
def timeline(
    run: Invocation,
    limit: Annotated[int, Option("--limit", "-n", metavar="N", min=1, max=1 << 31, help="How many.")] = 50,
    **options: Any,
) -> None:
    """List a person's episodes on every channel, the latest first."""
    found = islice(run.named_person().timeline(**options), limit)
    run.show_each(found, drawing.record_line, if_none="There are no episodes.")


@command("person export", person=True)
def export(
    run: Invocation,
    file: Annotated[str, Argument(help="Where to write it. - is the standard output.")] = "-",
    replace: Replace = False,
) -> None:
    """Write all that is held of a person, as JSON."""
    from muninn.cli.output import check_free, replacing

    check_free(file, replace=replace)
    found = run.named_person().export()
    with replacing(file) as target:
        target.write(output.json_escaped(found.model_dump_json(indent=1)).encode() + b"\n")
    output.note(
        f"Exported {counted(len(found.records), 'record')}." if found.person else "There is no such person."
    )


@command("people list")
def list_people(run: Invocation) -> None:
    """List every person, with their identifiers."""
    run.show_each(run.memory().people.list(), _identity_line, if_none="There are no people.")


@command("people candidates", person=True)
def candidates(
    run: Invocation, rejected: Annotated[bool, Option("--rejected", help="List the rejected ones.")] = False
) -> None:
    """List the pairs of people who may be one, best first. `muninn upkeep` proposes them."""
    holder = run.named_person() if run.identifiers else run.memory().people
    found = holder.candidates(status="rejected" if rejected else "proposed")
    run.show_each(found, _candidate, if_none="There are no candidate links.")


@command("people confirm", options_of=deferred.candidates.confirm)
def confirm(run: Invocation, id: CandidateId, **options: Any) -> None:
    """Link the two people of a candidate."""
    run.show(run.memory().people.confirm(id, **options), _identity)


@command("people reject")
def reject(run: Invocation, id: CandidateId) -> None:
    """Say that the two people of a candidate are two."""
    run.show(run.memory().people.reject(id), _candidate)


def _identifier(text: str) -> dict[str, Any]:
    kind, _, value = text.partition("=")
    if kind not in _KINDS or not value:
        raise InvalidInput(
            f"Give the other identifier as in email=asha@example.com. The kinds: {', '.join(_KINDS)}."
        )
    return {kind: value}


def _identity(found: Identity) -> None:
    seen = (
        [("channels", found.channels), ("last seen", drawing.when(found.last_seen))]
        if found.last_seen
        else []
    )
    known = [(each.kind, each.value) for each in found.identifiers]
    described = [
        (key, value)
        for key, latest in found.attributes.items()
        for value in (latest, *found.other_attributes.get(key, ()))
    ]
    output.table(None, [("person", found.id), *known, *described, *seen])


def _identity_line(found: Identity) -> None:
    say((found.id, "dim"), "  ", "  ".join(f"{each.kind}={each.value}" for each in found.identifiers))


def _separated(result: Unlinked) -> None:
    _identity_line(result.person)
    _identity_line(result.other)


def _candidate(found: Candidate) -> None:
    say((found.id, "dim"), f"  {found.status}  {found.score:.2f}  {' and '.join(found.people)}")
    say("    " + "; ".join(found.evidence))
