"""Commands that write memories for a prompt, and that journal a chat."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.cli import Invocation, command, drawing, group, parsing
from muninn.cli.invocation import given
from muninn.cli.output import note, paragraph
from muninn.cli.parameters import AsOf, Channel, Deep, Now, Parents, Session, Visibility, Where, WithWorkspace
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.context import Context

Tokens = Annotated[int | None, Option(metavar="N", help="The most tokens to write.")]
History = Annotated[str, Argument(metavar="FILE", help="The messages as JSON, or - for the standard input.")]

group("hooks", "What an agent's runtime calls around each run.")


@command("context", person=True)
def context(
    run: Invocation,
    query: Annotated[str | None, Argument(help="The question, or - for the standard input.")] = None,
    tokens: Tokens = None,
    channel: Channel = None,
    session: Annotated[str | None, Option(metavar="NAME", help="Add this session's working memory.")] = None,
    type: Annotated[str | None, Option(metavar="NAME", help="Only such facts, as in preference.")] = None,
    where: Where = None,
    as_of: AsOf = None,
    now: Now = None,
    include_workspace: WithWorkspace = False,
    include_quarantined: Annotated[
        bool, Option("--include-quarantined", help="Your untrusted records too, marked.")
    ] = False,
    deep: Deep = False,
) -> None:
    """Write what bears on a question as text for a prompt.

    With no question, it has the most salient facts. With --json, `ids` has the record of each citation.
    """
    filter = parsing.where(where)
    options = given(
        tokens=tokens, channel=channel, session=session, type=type, where=filter, as_of=as_of, now=now
    )
    options |= given(include_workspace=include_workspace, include_quarantined=include_quarantined, deep=deep)
    run.show(run.scope().context(query and parsing.text_or_stdin(query), **options), _draw)


@command("hooks build-agent", person=True)
def build_agent(run: Invocation, tokens: Tokens = None, include_workspace: WithWorkspace = False) -> None:
    """Write identity and profile, to add to a system prompt."""
    hooks = run.scope(create=True).hooks
    run.show(hooks.build_agent(tokens=tokens, include_workspace=include_workspace), _draw)


@command("hooks before-run", person=True)
def before_run(
    run: Invocation,
    history: History = "-",
    session: Session = None,
    tokens: Tokens = None,
    now: Now = None,
    include_workspace: WithWorkspace = False,
) -> None:
    """Write a recall block for the user's last message, or nothing."""
    messages = _messages(history)
    options = given(session=session, tokens=tokens, now=now, include_workspace=include_workspace)
    run.show(run.scope(create=True).hooks.before_run(messages, **options), _draw)


@command("hooks after-run", person=True)
def after_run(
    run: Invocation,
    history: History = "-",
    session: Session = None,
    channel: Channel = None,
    at: Annotated[str | None, Option(metavar="TIME", help="When the new turns were said.")] = None,
    visibility: Visibility = None,
    derived_from: Parents = None,
    share_facts: Annotated[
        bool, Option("--share-facts", help="Let every agent read the turns' facts.")
    ] = False,
) -> None:
    """Journal the turns of a history that are new."""
    messages = _messages(history)
    options = given(session=session, channel=channel, at=at, visibility=visibility)
    saved = run.scope(create=True).hooks.after_run(
        messages, derived_from=derived_from, share_facts=share_facts, **options
    )
    run.show_each(saved, lambda each: drawing.record_line(each.record), if_none="No turn is new.")


@command("hooks compact", person=True)
def compact(
    run: Invocation,
    session: Session = None,
    limit: Annotated[int | None, Option("--limit", "-n", metavar="N", help="The most turns.")] = None,
    tokens: Tokens = None,
) -> None:
    """Write the newest journaled turns, to add to a compaction prompt."""
    run.show(run.scope().hooks.compact(**given(session=session, limit=limit, tokens=tokens)), _draw)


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
