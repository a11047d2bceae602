"""Commands that look after a store as a whole: its soundness, model, encryption, Citus and Qdrant."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from muninn.cli import output
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.cli.output import counted, progress, say
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.upkeep import QdrantStatus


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


group("encryption", "Make a key, encrypt a store, or change its key.")


@command("encryption new-key", store=False)
def new_key(run: Invocation) -> None:
    """Print a new master key."""
    from muninn.config.master_keys import new_master_key

    run.show(new_master_key(), output.say)


@command("encryption enable")
def enable(run: Invocation) -> None:
    """Encrypt an existing store with the configured key."""
    scrubbed = run.memory().admin.encrypt()
    left = "" if scrubbed else " The database's write-ahead log may still hold plain text; see the manual."
    run.show({"scrubbed": scrubbed}, lambda _: output.say(f"The store is encrypted.{left}"))


@command("encryption rotate")
def rotate(run: Invocation) -> None:
    """Move the store from encryption.previous_key to encryption.key."""
    spaces = run.memory().admin.rotate_master_key()
    done = f"Moved the keys of {output.counted(spaces, 'space')}. The previous key can now be removed."
    run.show({"spaces": spaces}, lambda _: output.say(done))


@command("distribute")
def distribute(run: Invocation) -> None:
    """Spread a PostgreSQL store over the workers of Citus, by tenant. Writes wait until it ends."""
    from muninn.config import default_store_url, load_settings
    from muninn.store.database import POSTGRES
    from muninn.store.drivers import open_postgres

    settings = load_settings(run.config)
    url = default_store_url(settings) if run.url is None else run.url
    if not url.startswith(POSTGRES):
        raise InvalidInput(
            "Give the coordinator's postgresql:// URL. `muninn copy` brings any other store there."
        )
    if run.tenant is not None:
        raise InvalidInput("The whole store is distributed at once. Leave out --tenant.")
    with closing(open_postgres(url, settings.storage, check_tables=False)) as database:
        tables = database.distribute()
    said = (
        f"Distributed {counted(tables, 'table')} of" if tables else "There was nothing left to distribute in"
    )
    run.show({"store": database.name, "tables": tables}, lambda _: say(f"{said} {database.name}."))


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
