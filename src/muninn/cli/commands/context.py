"""Commands that write memories for a prompt, and that journal a chat."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from muninn.api import deferred
from muninn.cli import drawing, parsing
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.cli.output import note, paragraph
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.results import Context

History = Annotated[str, Argument(metavar="FILE", help="The messages as JSON, or - for the standard input.")]

group("hooks", "What an agent's runtime calls around each run.")


@command(
    "context",
    person=True,
    options_of=deferred.context.context,
    described={
        "session": "Add this session's working memory.",
        "type": "Only facts of this type.",
        "include_quarantined": "Your untrusted records too, marked.",
    },
)
def context(
    run: Invocation,
    query: Annotated[str | None, Argument(help="The question, or - for the standard input.")] = None,
    **options: Any,
) -> None:
    """Write what bears on a question as text for a prompt.

    With no question, it is a briefing on the user. With --json, `ids` has the record of each citation.
    """
    run.show(run.scope().context(query and parsing.text_or_stdin(query), **options), _draw)


@command("hooks build-agent", person=True, options_of=deferred.hooks.build_agent)
def build_agent(run: Invocation, **options: Any) -> None:
    """Write identity and profile, to add to a system prompt."""
    run.show(run.scope(create=True).hooks.build_agent(**options), _draw)


@command("hooks before-run", person=True, options_of=deferred.hooks.before_run)
def before_run(run: Invocation, history: History = "-", **options: Any) -> None:
    """Write a recall block for the user's last message, or nothing."""
    messages = _messages(history)
    run.show(run.scope(create=True).hooks.before_run(messages, **options), _draw)


@command(
    "hooks after-run",
    person=True,
    options_of=deferred.hooks.after_run,
    described={
        "at": "When the new turns were said.",
        "share_facts": "Let every agent read the turns' facts.",
        "tool_output": "Store what tools returned too, as untrusted.",
    },
)
def after_run(run: Invocation, history: History = "-", **options: Any) -> None:
    """Journal the turns of a history that are new."""
    messages = _messages(history)
    saved = run.scope(create=True).hooks.after_run(messages, **options)
    run.show_each(saved, lambda each: drawing.record_line(each.record), if_none="No turn is new.")


@command(
    "hooks compact", person=True, options_of=deferred.hooks.compact, described={"limit": "The most turns."}
)
def compact(run: Invocation, **options: Any) -> None:
    """Write the newest journaled turns, to add to a compaction prompt."""
    run.show(run.scope().hooks.compact(**options), _draw)


def _draw(found: Context) -> None:
    if found:
        paragraph(found.text)
    else:
        note("There is nothing to add.")


def _messages(file: str) -> Any:
    """A list, or a request that has one as "messages"."""
    import json

    name = "The standard input" if file == "-" else file
    try:
        found = json.loads(sys.stdin.buffer.read() if file == "-" else Path(file).expanduser().read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not valid JSON: {error}.") from None
    return found.get("messages", found) if isinstance(found, dict) else found
