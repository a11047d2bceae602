"""The points at which an agent's runtime calls its memory."""

from muninn.model.channels import Channel
from muninn.model.inputs import MAX_QUERY_CHARACTERS, Limit, Metadata, Name, Names, Readers
from muninn.model.results import Context, Messages, Saved, Tokens
from muninn.model.times import Moment
from muninn.operations.agents.journal import journal
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.finding.context import ContextBuilder
from muninn.operations.finding.context_sources import Sources
from muninn.operations.people.projects import info
from muninn.text.turns import read_turns

_QUERY_ENDS = MAX_QUERY_CHARACTERS // 64
"""A long message is searched by its two ends, where the request is."""


@operation("reader", "hooks")
def build_agent(
    call: Call, *, tokens: Tokens | None = None, include_workspace: bool | None = None
) -> Context:
    """An addition to the system prompt: the agent's identity, and a briefing on the user in their own words."""
    builder = ContextBuilder(Sources(call, include_workspace=include_workspace), tokens, None)
    builder.add_identity()
    builder.add_briefing()
    return builder.finish()


@operation("reader", "hooks")
def before_run(
    call: Call,
    messages: Messages,
    *,
    session: Name | None = None,
    tokens: Tokens | None = None,
    now: Moment | None = None,
    include_workspace: bool | None = None,
) -> Context:
    """A `<recall>` block for the user's last message, or nothing. It leaves out what `messages` hold already."""
    turns = read_turns(messages)
    builder = ContextBuilder(Sources(call, now=now, include_workspace=include_workspace), tokens, None)
    builder.leave_out(turn.text for turn in turns)
    if session is not None:
        builder.add_working_memory(session)
    if query := next((turn.text for turn in reversed(turns) if turn.role == "user"), None):
        long = len(query) > 2 * _QUERY_ENDS
        # Masked whole, since a cut could hide a secret from the masker.
        text = call.policy.masker.text(query)[0] if long else query
        builder.add_answers(f"{text[:_QUERY_ENDS]}\n{text[-_QUERY_ENDS:]}" if long else text)
    return builder.finish()


@operation("writer", "hooks")
def after_run(
    call: Call,
    messages: Messages,
    *,
    session: Name | None = None,
    channel: Channel | None = None,
    at: Moment | None = None,
    visibility: Readers | None = None,
    metadata: Metadata | None = None,
    derived_from: Names | None = None,
    share_facts: bool = False,
    tool_output: bool = False,
) -> list[Saved]:
    """Store each turn of the history that is new as an episode, and return those. Pass all that you have.

    Text inside `<private>` is left out. So is tool output, unless `tool_output` has it stored as untrusted.

    By default the episodes are private in the workspace and shared for a person. Their
    facts have the same readers, unless `share_facts` gives them to every agent. `derived_from` is what the
    assistant's last reply rests on, such as the `.ids` that `before_run` gave. If any of that has been erased
    meanwhile, the reply is not stored. In a project whose capture is off, nothing is.
    """
    if call.caller.project and not info.function(call).capture:
        return []
    return journal(
        call,
        read_turns(messages),
        {"session": session, "channel": channel, "at": at, "visibility": visibility, "metadata": metadata},
        derived_from or [],
        share_facts=share_facts,
        tool_output=tool_output,
    )


@operation("reader", "hooks")
def compact(
    call: Call, *, session: Name | None = None, limit: Limit = 20, tokens: Tokens | None = None
) -> Context:
    """An addition to a compaction prompt: the newest journaled turns, of one session or of all."""
    builder = ContextBuilder(Sources(call), tokens, None)
    builder.add_turns(limit, session)
    return builder.finish()
