"""Commands that copy a store, and that show and move the tenants of its shards."""

from __future__ import annotations

from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from muninn.cli import Invocation, command
from muninn.cli.output import counted, note, progress, say, table
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.shards import Copied, ShardStatus


@command("copy")
def copy(
    run: Invocation,
    to: Annotated[
        str | None, Option(metavar="URL", help="The target: a file or a postgresql:// URL.")
    ] = None,
    to_config: Annotated[
        str | None, Option(metavar="FILE", help="The target's muninn.toml, which may hold its URL or shards.")
    ] = None,
    to_shard: Annotated[
        str | None, Option(metavar="ID", help="Move the tenant to this shard of the same store.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="First delete what the target has of each tenant that is copied.")
    ] = False,
    delete_source: Annotated[
        bool, Option("--delete-source", help="Delete each tenant from the source, once all are verified.")
    ] = False,
) -> None:
    """Copy the whole store, or with --tenant one tenant, and verify it.

    API keys, receipts of erasure and the audit go along. The log starts anew, and so do event cursors.
    Stop the source's writers first, except for --to-shard. A copy that was cut short can be run again.
    """
    from muninn.api import copying

    if (to is None and to_config is None) == (to_shard is None):
        raise InvalidInput("Name the target by --to or --to-config, or else by --to-shard.")
    if to_shard is not None and run.tenant is None:
        raise InvalidInput("--to-shard moves one tenant. Name it with --tenant.")
    source, options = run.memory(), {"replace": replace, "delete_source": delete_source}
    with progress("Copying") as advance:
        if to_shard is None:
            config = str(Path(to_config).expanduser()) if to_config else run.config
            target = changed(run, url=to, config=config).memory(create=True)
            results = copying.copy(source, target, tenant=run.tenant, advance=advance, **options)
        else:
            moved = copying.move(source, str(run.tenant), to_shard, advance=advance, **options)
            results = [moved] if moved else []
    nothing = "The tenant is on that shard." if to_shard else "The source has no tenants."
    run.show_each(results, _draw, if_none=nothing)
    if unmatched := sum(result.unmatched_sources for result in results):
        note(
            f"{counted(unmatched, 'edge')} of the lineage name a source that only the old store's key can match. "
            "Retract those sources again."
        )
    if results and to_shard and not delete_source:
        note("The old shard keeps an unused copy. To delete it, run this again with --delete-source.")


def _draw(copied: Copied) -> None:
    amounts = (
        counted(copied.records, "record"),
        counted(copied.facts, "extracted fact"),
        counted(copied.people, "person", "people"),
        counted(copied.keys, "key"),
        counted(copied.receipts, "receipt"),
    )
    deleted = " Deleted from the source." if copied.source_deleted else ""
    say(f"{copied.tenant}: copied and verified {', '.join(amounts)}.{deleted}")


@command("shards")
def shards(
    run: Invocation,
    remove: Annotated[
        str | None, Option(metavar="ID", help="First take this shard, which must be empty, out of the store.")
    ] = None,
) -> None:
    """List the shards of the store. With --json, each one's tenants too."""
    from muninn.api import copying

    memory = run.memory()
    if remove is not None:
        copying.remove_shard(memory, remove)
        note(f"The shard {remove} is removed. Take it out of storage.shards, and then drop its database.")
    run.show(copying.shards(memory), _draw_shards)


def _draw_shards(found: list[ShardStatus]) -> None:
    def remarks(shard: ShardStatus) -> str:
        groups = {"moving": shard.moving, "old copies": shard.left_behind}
        lists = [f"{label}: {', '.join(names)}" for label, names in groups.items() if names]
        return "; ".join(filter(None, ["home" * shard.home, *lists, shard.error and f"down: {shard.error}"]))

    table(
        ("Shard", "Database", "Tenants", "Notes"),
        [
            (each.id or "?", each.database, "?" if each.error else len(each.tenants), remarks(each))
            for each in found
        ],
    )
