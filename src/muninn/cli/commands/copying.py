"""The command that copies a store."""

from __future__ import annotations

from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from muninn.cli import Invocation, command
from muninn.cli.output import counted, note, progress, say
from muninn.model.errors import InvalidInput

if TYPE_CHECKING:
    from muninn.model.copied import Copied

_LEFT_OUT = {
    "away": "had moved to another shard, so its old copy here was left out. If no other shard brings it, run this "
    "again with --tenant.",
    "arriving": "was still moving to this shard, so its unfinished copy was left out. Copy it from the shard that "
    "it came from.",
}


@command("copy")
def copy(
    run: Invocation,
    to: Annotated[
        str | None, Option(metavar="URL", help="The target: a file or a postgresql:// URL.")
    ] = None,
    to_config: Annotated[
        str | None, Option(metavar="FILE", help="The target's muninn.toml, which may hold its URL.")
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
    Stop the source's writers first. A copy that was cut short can be run again.
    """
    from muninn.api import copying

    if to is None and to_config is None:
        raise InvalidInput("Name the target by --to or --to-config.")
    source = run.memory()
    config = str(Path(to_config).expanduser()) if to_config else run.config
    target = changed(run, url=to, config=config).memory(create=True)
    with progress("Copying") as advance:
        results = copying.copy(
            source, target, tenant=run.tenant, replace=replace, delete_source=delete_source, advance=advance
        )
    run.show_each(results, _draw, if_none="The source has no tenants to copy.")
    if unmatched := sum(result.unmatched_sources for result in results):
        note(
            f"{counted(unmatched, 'edge')} of the lineage name a source that only the old store's key can match. "
            "Retract those sources again."
        )
    if run.tenant is None:
        for name, state in copying.left_out(source, target).items():
            note(f"The tenant {name!r} {_LEFT_OUT[state]}")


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
