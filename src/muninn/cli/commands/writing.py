"""Commands that store, change and remove records."""

import sys
from typing import Annotated, Any

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import drawing, parsing
from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation, given
from muninn.cli.options import Described
from muninn.cli.output import counted, say
from muninn.model.errors import InvalidInput

Readers = Annotated[
    list[str] | None, Option("--share-with", metavar="AGENT", help="Share with this agent only. Repeatable.")
]


@command(
    "remember",
    person=True,
    options_of=deferred.remember.remember,
    described={
        "tier": "The kind of memory, by default episodic.",
        "key": "Writing to it again makes a new version.",
        "replaces": Described("A record that this one supersedes.", "ID"),
        "nearest": "Show the N nearest earlier memories.",
    },
)
def remember(
    run: Invocation,
    text: Annotated[str | None, Argument(help="What to remember. Default: the standard input.")] = None,
    readers: Readers = None,
    **options: Any,
) -> None:
    """Store one memory, and print its id."""
    if text is None and sys.stdin.isatty():
        raise InvalidInput("Give the text to remember, or pipe it in.")
    content = parsing.text_or_stdin("-" if text is None else text)
    fields = _shared_with(readers, options)
    run.show(run.scope(create=True).remember(content, **fields), drawing.saved)


@command(
    "update",
    person=True,
    options_of=deferred.update.update,
    described={"based_on": "The version that you started from."},
)
def update(
    run: Invocation,
    id: Annotated[str, Argument(help="The record to change.")],
    text: Annotated[str | None, Argument(help="Its new text, or - for the standard input.")] = None,
    readers: Readers = None,
    clear: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Empty a field, such as ttl. Repeatable.")
    ] = None,
    **options: Any,
) -> None:
    """Make a record's next version.

    What is not given stays. Metadata is merged by name, and NAME=null removes one.
    """
    content = None if text is None else parsing.text_or_stdin(text)
    changes = dict.fromkeys(clear or ()) | _shared_with(readers, options)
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


def _shared_with(readers: list[str] | None, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the agents that --share-with names as the visibility."""
    if readers and "visibility" in options:
        raise InvalidInput("Give --visibility or --share-with, and not both.")
    return options | given(visibility=readers)
