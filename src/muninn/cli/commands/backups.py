"""Commands that back up, restore and copy a store, and that carry erasures across a restore."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from muninn.cli import output
from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation
from muninn.cli.output import counted, note, progress, say
from muninn.model.errors import Conflict, Damaged, InvalidInput

if TYPE_CHECKING:
    from muninn.model.receipts import Copied, Receipt, Replayed, Restored
    from muninn.model.settings import Settings

_OUTCOMES = {
    "erased": "erased again",
    "known": "already here",
    "absent": "for data that is not here",
    "foreign": "not signed by a tenant of this store, and ignored",
    "refused": "refused",
}


@command("backup")
def backup(
    run: Invocation,
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write the backup.")],
    replace: Annotated[bool, Option("--replace", help="Overwrite an earlier backup of that name.")] = False,
) -> None:
    """Copy the whole store to a file, while it is in use."""
    from muninn.operations.exchange.backups import back_up

    url, settings = whole_store(run)
    made = back_up(url, file.expanduser(), settings, replace=replace)
    kind = "encrypted" if made.encrypted else "not encrypted"
    kind += ", checked" if made.checked else "" if made.damage else ", not checked"
    run.show(
        made, lambda _: output.say(f"Backed up {made.store} to {made.file}: {made.bytes:,} bytes, {kind}.")
    )
    if made.damage:
        raise Damaged(f"{made.file} holds the store as it is, but cannot be restored. {made.damage}")


@command("restore")
def restore(
    run: Invocation,
    file: Annotated[Path, Argument(metavar="FILE", help="A backup, or a file that Litestream restored.")],
    receipts: Annotated[
        str | None, Option(metavar="FILE", help="Erase again what these exported receipts name.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Set aside a SQLite store that is not in use.")
    ] = False,
) -> None:
    """Make the store at --url from a backup, and check it."""
    from muninn.operations.exchange import backups

    url, settings = whole_store(run)
    given = [] if receipts is None else _read(receipts)
    restored = backups.restore(file.expanduser(), url, settings, receipts=given, replace=replace)
    run.show(restored, _restored)
    if restored.unread:
        output.note(
            f"Not taken over from the old store, which could not give them: {', '.join(restored.unread)}."
        )
    if receipts is None and not run.json and (not restored.set_aside or "receipts" in restored.unread):
        output.note("Whatever was erased after the backup is back, until you run `muninn receipts replay`.")
    if not run.json:
        output.note("Forgets, retractions and unlinks made after the backup are undone. Make them again.")
    _raise_if_refused(restored.replayed)


@command("receipts export")
def export(
    run: Invocation,
    file: Annotated[str, Argument(metavar="FILE", help="It keeps the receipts that it already has.")],
) -> None:
    """Add the receipts of every tenant, or of --tenant, to a file for `receipts replay`."""
    from muninn.cli.output import replacing

    admin = run.memory().admin
    # Run on a store that has just been restored, it must not lose the only list of what to erase again.
    kept = (
        {each.id: each for each in _read(file)} if file != "-" and Path(file).expanduser().is_file() else {}
    )
    before = len(kept)
    kept |= {each.id: each for each in (admin.receipts() if run.tenant else admin.all_receipts())}
    with replacing(file) as target:
        for id in sorted(kept):
            target.write(f"{kept[id].model_dump_json()}\n".encode())
    if file != "-":
        said = f"{file} has {output.counted(len(kept), 'receipt')}, {len(kept) - before:,} new."
        run.show({"receipts": len(kept), "new": len(kept) - before}, lambda _: output.say(said))


@command("receipts replay")
def replay(
    run: Invocation, file: Annotated[str, Argument(metavar="FILE", help="From `receipts export`.")]
) -> None:
    """Erase again what exported receipts name, after a restore or a failover."""
    receipts = [each for each in _read(file) if run.tenant in (None, each.tenant)]
    replayed = run.memory().admin.replay_erasures(receipts)
    run.show(replayed, _replayed)
    _raise_if_refused(replayed)


def whole_store(run: Invocation) -> tuple[str, Settings]:
    from muninn.config import default_store_url, load_settings

    if run.tenant is not None:
        raise InvalidInput(
            "This command is for the whole store. To move one tenant, use `muninn export` and `import`."
        )
    settings = load_settings(run.config)
    return default_store_url(settings) if run.url is None else run.url, settings


def _read(name: str) -> list[Receipt]:
    from pydantic import ValidationError

    from muninn.importers.files import opened
    from muninn.importers.json_values import objects
    from muninn.model.receipts import Receipt

    receipts = []
    with opened(name) as file:
        for number, line in objects(file):
            try:
                receipts.append(Receipt.model_validate(line))
            except ValidationError:
                raise file.fault("This is not a receipt of erasure.", number) from None
    return receipts


def _restored(restored: Restored) -> None:
    held = f"{output.counted(restored.tenants, 'tenant')}, {output.counted(restored.spaces, 'space')}"
    output.say(f"Restored and checked {restored.store}: {held}.")
    if restored.replayed:
        _replayed(restored.replayed)
    if restored.set_aside:
        output.note(
            f"The old store is in {restored.set_aside}. No erasure reaches it, so receipts stay pending until "
            "you delete it."
        )


def _replayed(replayed: Sequence[Replayed]) -> None:
    counts = Counter(each.outcome for each in replayed)
    parts = [f"{count:,} {_OUTCOMES[outcome]}" for outcome, count in counts.items()]
    output.say(f"{output.counted(len(replayed), 'receipt')}: {'; '.join(parts) or 'nothing to do'}.")


def _raise_if_refused(replayed: Sequence[Replayed]) -> None:
    if refused := [each for each in replayed if each.outcome == "refused"]:
        first = refused[0]
        raise Conflict(
            f"{output.counted(len(refused), 'receipt')} could not be replayed. The first is {first.id}, of the "
            f"tenant {first.tenant!r}: {first.cause} Then run `muninn receipts replay`."
        )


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
    run.show_each(results, _draw_copied, if_none="The source has no tenants to copy.")
    if unmatched := sum(result.unmatched_sources for result in results):
        note(
            f"{counted(unmatched, 'edge')} of the lineage name a source that only the old store's key can match. "
            "Retract those sources again."
        )
    if run.tenant is None:
        for name, state in copying.left_out(source, target).items():
            note(f"The tenant {name!r} {_LEFT_OUT[state]}")


def _draw_copied(copied: Copied) -> None:
    amounts = (
        counted(copied.records, "record"),
        counted(copied.facts, "extracted fact"),
        counted(copied.people, "person", "people"),
        counted(copied.keys, "key"),
        counted(copied.receipts, "receipt"),
    )
    deleted = " Deleted from the source." if copied.source_deleted else ""
    say(f"{copied.tenant}: copied and verified {', '.join(amounts)}.{deleted}")
