"""Commands that store, change and remove records."""

import sys
from typing import Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, drawing, parsing
from muninn.cli.invocation import given
from muninn.cli.output import counted, say
from muninn.cli.parameters import At, Channel, Parents, Role, Session, Source, Trust, Ttl, Visibility
from muninn.model.errors import InvalidInput

Speaker = Annotated[str | None, Option(metavar="NAME", help="Who said it.")]
Facts = Annotated[
    list[str] | None,
    Option(
        "--fact", metavar="FACT", help="A sentence or a JSON object, in place of extracted facts. Repeatable."
    ),
]
Importance = Annotated[float | None, Option(metavar="NUMBER", help="From 0 to 1.")]
Pinned = Annotated[
    bool | None,
    Option(
        "--pinned/--not-pinned", help="Put it in every context block, or in none that does not ask for it."
    ),
]
Readers = Annotated[
    list[str] | None, Option("--share-with", metavar="AGENT", help="Share with this agent only. Repeatable.")
]
IfVersion = Annotated[int | None, Option(metavar="N", help="Refuse unless the record is at this version.")]
Metadata = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A field of metadata, or several as a JSON object. Repeatable."),
]
Vector = Annotated[str | None, Option(metavar="JSON", help="Your own vector, as a JSON array.")]


@command("remember", person=True)
def remember(
    run: Invocation,
    text: Annotated[str | None, Argument(help="What to remember. Default: the standard input.")] = None,
    speaker: Speaker = None,
    role: Role = None,
    session: Session = None,
    channel: Channel = None,
    at: At = None,
    tier: Annotated[
        str | None, Option(metavar="NAME", help="episodic (the default), semantic, procedural or working.")
    ] = None,
    facts: Facts = None,
    importance: Importance = None,
    pinned: Pinned = None,
    visibility: Visibility = None,
    readers: Readers = None,
    trust: Trust = None,
    source: Source = None,
    derived_from: Parents = None,
    key: Annotated[
        str | None, Option(metavar="NAME", help="Writing to it again makes a new version.")
    ] = None,
    if_version: IfVersion = None,
    ttl: Ttl = None,
    metadata: Metadata = None,
    vector: Vector = None,
    idempotency_key: Annotated[str | None, Option(metavar="KEY", help="Makes a retry harmless.")] = None,
    replaces: Annotated[
        list[str] | None, Option(metavar="ID", help="A record that this one supersedes. Repeatable.")
    ] = None,
    nearest: Annotated[int | None, Option(metavar="N", help="Show the N nearest earlier memories.")] = None,
) -> None:
    """Store one memory, and print its id."""
    if text is None and sys.stdin.isatty():
        raise InvalidInput("Give the text to remember, or pipe it in.")
    content = parsing.text_or_stdin("-" if text is None else text)
    fields = given(speaker=speaker, role=role, session=session, channel=channel, at=at, tier=tier, key=key)
    fields |= given(importance=importance, trust=trust, source=source, derived_from=derived_from)
    fields |= given(pinned=pinned, if_version=if_version, idempotency_key=idempotency_key)
    fields |= given(replaces=replaces, nearest=nearest)
    fields |= _parsed(facts, visibility, readers, ttl, metadata, vector)
    run.show(run.scope(create=True).remember(content, **fields), drawing.saved)


@command("update", person=True)
def update(
    run: Invocation,
    id: Annotated[str, Argument(help="The record to change.")],
    text: Annotated[str | None, Argument(help="Its new text, or - for the standard input.")] = None,
    speaker: Speaker = None,
    role: Role = None,
    session: Session = None,
    channel: Channel = None,
    at: At = None,
    facts: Facts = None,
    importance: Importance = None,
    pinned: Pinned = None,
    visibility: Visibility = None,
    readers: Readers = None,
    source: Source = None,
    derived_from: Parents = None,
    if_version: IfVersion = None,
    based_on: Annotated[int | None, Option(metavar="N", help="The version that you started from.")] = None,
    ttl: Ttl = None,
    metadata: Metadata = None,
    vector: Vector = None,
    clear: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Empty a field, such as ttl. Repeatable.")
    ] = None,
) -> None:
    """Make a record's next version.

    What is not given stays. Metadata is merged by name, and NAME=null removes one.
    """
    content = None if text is None else parsing.text_or_stdin(text)
    changes: dict[str, Any] = dict.fromkeys(clear or ())
    changes |= given(speaker=speaker, role=role, session=session, channel=channel, at=at, source=source)
    changes |= given(
        importance=importance,
        pinned=pinned,
        derived_from=derived_from,
        if_version=if_version,
        based_on=based_on,
    )
    changes |= _parsed(facts, visibility, readers, ttl, metadata, vector)
    run.show(run.scope().update(id, content, **changes), drawing.saved)


@command("forget", person=True)
def forget(run: Invocation, ids: Annotated[list[str], Argument(help="The records to delete.")]) -> None:
    """Delete records, with all their versions and facts.

    `erase` also deletes what was derived from them, and gives a receipt. `retract` can be undone.
    """
    gone = run.scope().forget(ids)
    summary = f"Forgot {counted(len(gone.ids), 'record')} and {counted(len(gone.facts), 'extracted fact')}."
    run.show(gone, lambda _: say(summary))


@command("supersede", person=True)
def supersede(
    run: Invocation,
    id: Annotated[str, Argument(help="The record that no longer holds.")],
    by: Annotated[str, Argument(help="The record that replaces it.")],
) -> None:
    """Mark a record as replaced by another, which settles a conflict."""
    run.show(run.scope().supersede(id, by), drawing.record_line)


def _parsed(
    facts: list[str] | None,
    visibility: str | None,
    readers: list[str] | None,
    ttl: str | None,
    metadata: list[str] | None,
    vector: str | None,
) -> dict[str, Any]:
    """The fields that `Memory` does not take as they are typed."""
    if visibility and readers:
        raise InvalidInput("Give --visibility or --share-with, and not both.")
    stated = facts and [
        parsing.json_option("--fact", fact) if fact.startswith("{") else fact for fact in facts
    ]
    return given(
        facts=stated or None,
        visibility=readers or visibility,
        ttl=parsing.duration("--ttl", ttl),
        metadata=parsing.pairs("--metadata", metadata),
        vector=parsing.json_option("--vector", vector),
    )
