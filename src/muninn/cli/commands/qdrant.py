"""Commands for the Qdrant that holds the vectors of large spaces."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muninn.cli import Invocation, command, group
from muninn.cli.output import counted, say

if TYPE_CHECKING:
    from muninn.model.qdrant import QdrantStatus

group("qdrant", "See or rebuild what Qdrant holds of a tenant.")


@command("qdrant status")
def status(run: Invocation) -> None:
    """List the tenant's spaces that keep their vectors in Qdrant, and how far behind it is."""
    run.show_each(run.memory().admin.qdrant_status(), _fed, if_none="No space is large enough for Qdrant.")


@command("qdrant rebuild")
def rebuild(run: Invocation) -> None:
    """Drop the tenant's collections, and fill them again from the store.

    Recall goes on meanwhile, and may be degraded. If this is stopped, upkeep finishes it.
    """
    memory = run.memory()
    dropped = memory.admin.reset_qdrant()
    sent = memory.flush()["vectors"]
    behind = sum(feed.behind for feed in memory.admin.qdrant_status())
    summary = (
        f"Dropped {counted(dropped, 'collection')}, and sent {counted(sent, 'log entry', 'log entries')}."
    )
    left = f" Upkeep will send the other {behind:,}." if behind else ""
    run.show({"dropped": dropped, "sent": sent, "behind": behind}, lambda _: say(summary + left))


def _fed(feed: QdrantStatus) -> None:
    entries = counted(feed.entries, "log entry", "log entries")
    say(f"Space {feed.space} is in {feed.collection}, which lacks {feed.behind:,} of {entries}.")
