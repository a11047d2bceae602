"""Commands that look after a store as a whole."""

from muninn.cli import Invocation, command
from muninn.cli.output import counted, progress, say


@command("stats")
def stats(run: Invocation) -> None:
    """Count what the tenant holds."""
    run.show(run.memory().stats())


@command("check")
def check(run: Invocation) -> None:
    """Verify the database, the logs, and each record against its log."""
    checked = run.memory().check()
    amounts = f"{counted(checked.spaces, 'space')}, {counted(checked.entries, 'log entry', 'log entries')}"
    run.show(checked, lambda _: say(f"The store is sound: {amounts}."))


@command("reembed")
def reembed(run: Invocation) -> None:
    """Move the whole store to the configured embedding model.

    If it is stopped, run it again: it goes on where it was.
    """
    memory, count = run.memory(), 0
    with progress("Embedding") as advance:
        for step in memory.admin.reembed():
            count += step.records
            advance(step.records)
    model = memory.stats().model
    summary = f"Embedded {counted(count, 'record')}. The store's model is {model or 'not chosen yet'}."
    run.show({"records": count, "model": model}, lambda _: say(summary))
